//! Every exact method agrees with a listing of the states.

use ebmc_algorithms::exact::{Exact, ExactProblem, Solver};
use ebmc_algorithms::factors::{EliminationPlan, Limits};
use ebmc_core::graph::formula::Terms;
use ebmc_core::model::{Model, PairModel, PairWeights};
use ebmc_core::observer::Unobserved;
use ebmc_engine::SimdLevel;
use proptest::prelude::*;
use proptest::sample::select;

use super::brute_force::BruteForce;
use super::models::{WEIGHTS, mixed, tiny, with_variances};
use super::{Trial, config};

const LIMITS: Limits = Limits { nanoseconds: f64::INFINITY, bytes: 1e9 };

/// What every method that applies finds. Only enumeration is written for each SIMD level, so only it runs at them all.
fn by_every_method<T>(model: &PairModel, measures: &[&Terms], find: impl Fn(&ExactProblem, &Solver) -> T) -> Vec<T> {
    let model = Model::of_pairs(PairWeights::clone(model));
    let unclamped = vec![None; model.units()];
    let problem = |simd| ExactProblem::new(&model, &unclamped, simd, LIMITS);
    let mut solvers = Vec::from_iter(Solver::by_structure(model.graph()).into_iter().map(|(solver, _)| solver));
    let factors = problem(SimdLevel::best()).factor_graph(measures).unwrap();
    solvers.extend(factors.map(|it| Solver::Elimination(EliminationPlan::exact(&it, LIMITS).unwrap().into_tree())));
    let levels = |solver: &Solver| match solver {
        Solver::Enumeration => SimdLevel::available(),
        Solver::Layers(_) | Solver::Listing | Solver::Elimination(_) => vec![SimdLevel::best()],
    };
    let mut found = Vec::new();
    for solver in &solvers {
        found.extend(levels(solver).into_iter().map(|simd| find(&problem(simd), solver)));
    }
    found
}

fn answers(model: &PairModel, temperature: f64) -> Vec<Exact> {
    by_every_method(model, &[], |problem, solver| problem.solve(solver, temperature, &Unobserved).unwrap())
}

/// An energy is a sum of many f64 terms, good to about 1e-13, and T = 0.01 multiplies that error by 100.
fn is_close(a: f64, b: f64) -> bool {
    a == b || (a - b).abs() < 1e-10
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn every_method_agrees_with_the_listing(model in prop_oneof![mixed(&["", "hidden"]).prop_map(with_variances), tiny()], temperature in 0.2..3.0f64) {
        let model = Trial::new(&model.text, model.seed).model;
        let brute_force = |temperature| BruteForce::new(&model, &vec![0.0; model.slots()], |_| true, temperature);
        // The mean energy is T² d(ln Z)/dT.
        const STEP: f64 = 1e-5;
        let [colder, truth, warmer] = [-STEP, 0.0, STEP].map(|by| brute_force(temperature + by));
        let lowest = truth.states.iter().map(|(state, _)| model.energy_of(state)).fold(f64::INFINITY, f64::min);
        for exact in answers(&model, temperature) {
            prop_assert!(is_close(exact.log_z, truth.log_z) && is_close(exact.ground_energy, lowest));
            // The central difference is off by about STEP² E / T², which is 1e-7 at T = 0.2 and E = 40.
            prop_assert!((exact.mean_energy - temperature.powi(2) * (warmer.log_z - colder.log_z) / (2.0 * STEP)).abs() < 1e-6);
            prop_assert!(exact.marginals.iter().enumerate().all(|(slot, &mean)| is_close(mean, truth.mean(|state| state[slot]))));
        }
    }

    /// The mean of m is the slope of the free energy in t, where the energy is E + t m.
    #[test]
    fn every_method_finds_the_mean_of_a_measure_of_pairs(
        x in select(&["spin[7]", "binary[7]", "categorical(3)[4]"]),
        y in select(&["spin[4]", "binary[4]", "categorical(3)[2]", "gaussian[2]"]),
        temperature in 0.5..3.0f64, seed: u64,
    ) {
        const STEP: f64 = 1e-5;
        let [lower, model, higher] = [-STEP, 0.0, STEP].map(|tilt| {
            let text = format!(
                "units x: {x}\nunits y: {y}\nconnect c = lattice(x)\nconnect d = bipartite(x, y)\n\
                 measure m = x[0] * x[2] - 2 * x[1] * y[0] + y[0] * y[1] + y[1]\n\
                 energy = coupling(c, weights = normal(0, 0.5)) + coupling(d, weights = normal(0, 0.5)) + {tilt} * m"
            );
            Trial::new(&text, seed).model
        });
        let log_z = |model: &PairModel| answers(model, temperature)[0].log_z;
        let slope = temperature * (log_z(&lower) - log_z(&higher)) / (2.0 * STEP);
        let measures = [&model.graph.formulas.measures[0].items[0]];
        for mean in by_every_method(&model, &measures, |problem, solver| problem.means_by(solver, &measures, temperature, &Unobserved).unwrap()[0]) {
            // The central difference is off by STEP² / (6 T²) times the third cumulant of m, which is under 10^4.
            prop_assert!((mean - slope).abs() < 1e-6, "{mean} for {slope}");
        }
    }

    /// Decimal weights tie only to rounding. Every energy is a multiple of 0.005, so the listing's ties are beyond doubt.
    #[test]
    fn every_method_counts_the_ground_states(
        x in select(&["spin[7]", "binary[7]", "categorical(3)[4]"]),
        y in select(&["spin[4]", "binary[4]", "categorical(3)[2]", "gaussian[2]"]),
        weights in select(&["choice([-1, 0, 1])", "choice([-0.3, 0, 0, 0.1, 0.2])", "choice([0, 0, 0, 0.7])"]),
        has_biases: bool, seed: u64,
    ) {
        let biases = if has_biases { weights } else { "0" };
        let text = format!(
            "units x: {x}\nunits y: {y}\nconnect c = lattice(x)\nconnect d = bipartite(x, y)\n\
             energy = coupling(c, weights = {weights}) + coupling(d, weights = {weights}) + bias(x, values = {biases})"
        );
        let model = Trial::new(&text, seed).model;
        let brute_force = BruteForce::new(&model, &vec![0.0; model.slots()], |_| true, 1.0);
        let energies: Vec<f64> = brute_force.states.iter().map(|(state, _)| model.energy_of(state)).collect();
        let lowest = energies.iter().copied().fold(f64::INFINITY, f64::min);
        let ties = energies.iter().filter(|&&energy| is_close(energy, lowest)).count() as u64;
        for exact in answers(&model, 1.0) {
            prop_assert_eq!(exact.degeneracy.exact(), Some(ties));
        }
    }

    /// These models are large enough for `Solver::Enumeration`, and for elimination orders to differ.
    #[test]
    fn the_methods_agree_on_larger_models_at_any_temperature(
        kind in select(&["spin", "binary"]), size in 5..10usize, degree in 0..5usize, weights in select(&WEIGHTS),
        temperature in select(&[0.01, 0.7, 4.0, f64::INFINITY]), seed: u64,
    ) {
        let text = format!(
            "units x: {kind}[{size}]\nunits y: spin[5]\nconnect c = random(x, {degree})\nconnect d = bipartite(y, x)\n\
             energy = 3 - coupling(c, weights = {weights}) + bias(x, values = {weights}) + coupling(d, weights = choice([0, 0, 0.5]))"
        );
        let answers = answers(&Trial::new(&text, seed).model, temperature);
        let figures = |exact: &Exact| [&[exact.log_z, exact.mean_energy, exact.ground_energy, exact.degeneracy.value()][..], &exact.marginals].concat();
        prop_assert!(answers.len() >= 4);
        for other in &answers[1..] {
            prop_assert!(figures(&answers[0]).into_iter().zip(figures(other)).all(|(a, b)| is_close(a, b)));
        }
    }
}

/// An odd ring of n antiferromagnetic bonds has 2n ground states.
#[test]
fn ground_states_are_counted_at_the_coldest_temperature() {
    let model = Trial::new("units x: spin[11]\nconnect c = lattice(x)\nenergy = coupling(c, weights = 1)", 0).model;
    for exact in answers(&model, 1e-320) {
        assert!(is_close(exact.probability(-9.0), 1.0 / 22.0) && is_close(exact.mean_energy, -9.0));
        assert!(exact.marginals.iter().all(|&mean| is_close(mean, 0.0)));
        assert_eq!(exact.degeneracy.exact(), Some(22));
    }
}
