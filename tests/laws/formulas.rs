//! Every kind of term, held to an independent evaluation of random formulas and constraints.

use std::collections::BTreeSet;

use ebmc::run::{self, Machine, Request, Spec};
use ebmc_algorithms::exact::FormulaEnumerator;
use ebmc_algorithms::plan::{Detail, Plan, Settings};
use ebmc_algorithms::sample::{self, Sampled, States};
use ebmc_algorithms::verify::{Check, ChiSquaredTest, Law, Subject};
use ebmc_core::graph::formula::{Function, Moves, Terms};
use ebmc_core::graph::{Action, Simulation, UnitKind};
use ebmc_core::model::{Form, Model};
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_engine::formula::{FormulaBlock, Incidence};
use ebmc_engine::{KERNELS, SimdLevel, Vector, Workload, factor_gaps};
use ebmc_language::check::Selection;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::expressions::{RandomFormula, formulas, polynomials};
use super::verification::CYCLES_PER_CHECK;
use super::{Backend, config, is_thorough};

struct Case {
    model: Model,
    simulation: Simulation,
    seed: u64,
}

impl Case {
    fn new(text: &str, seed: u64) -> Self {
        let (spec, options) = (Spec::from_text(text).unwrap(), Request::default());
        let (compiled, diagnostics) = run::compile(&spec, &options, Selection::ALL, Machine::detect(Some(1)));
        let mut compiled = compiled.unwrap_or_else(|| panic!("{text}\n{diagnostics:#?}"));
        let Action::Simulate(simulation) = compiled.steps.remove(0).step.action else { panic!("{text}") };
        Self { model: compiled.model().unwrap(), simulation: *simulation, seed }
    }

    fn of(formula: &RandomFormula, step: &str) -> Self {
        Self::new(&format!("{}simulate {step}", formula.text()), formula.seed)
    }

    /// Every kernel that can run the step, at the SIMD level that the seed picks.
    fn backends(&self) -> Vec<Backend> {
        let (work, levels) = (Workload::of_model(&self.model, &self.simulation), SimdLevel::available());
        let kernels = KERNELS.iter().filter(|kernel| kernel.costs(&work).is_some());
        kernels.map(|&kernel| Backend { kernel, simd: levels[self.seed as usize % levels.len()] }).collect()
    }

    fn run(&self, Backend { kernel, simd }: Backend, threads: usize) -> Sampled {
        let settings = Settings { engine: None, threads, detail: Detail::Summary };
        let plan = Plan::with_kernel(&Workload::of_model(&self.model, &self.simulation), settings, kernel).unwrap();
        sample::simulate(
            &self.model,
            &self.simulation,
            &plan,
            sample::Context { simd, key: Key::from_seed(self.seed), observer: &Unobserved, store: None },
        )
        .unwrap()
    }

    fn rows(&self, states: &States) -> Vec<Vec<f64>> {
        (0..states.rows()).map(|row| states.row(self.model.graph(), row).collect()).collect()
    }

    fn failures(&self, Backend { kernel, simd }: Backend) -> Vec<Check> {
        let (model, simulation, key) = (&self.model, &self.simulation, Key::from_seed(self.seed));
        let checks = Subject { model, simulation, kernel, simd, key, cycles: CYCLES_PER_CHECK, observer: &Unobserved }
            .checks(false)
            .unwrap();
        checks.into_iter().filter(Check::is_failure).collect()
    }
}

/// The Boltzmann probability of each state, and ln Z.
fn boltzmann(formula: &RandomFormula, states: &[Vec<f64>], temperature: f64) -> (Vec<f64>, f64) {
    let lowest = states.iter().map(|state| formula.energy(state)).fold(f64::INFINITY, f64::min);
    let weights: Vec<f64> = states.iter().map(|state| ((lowest - formula.energy(state)) / temperature).exp()).collect();
    let total: f64 = weights.iter().sum();
    (weights.iter().map(|weight| weight / total).collect(), total.ln() - lowest / temperature)
}

/// A third of the range of the energy, at which states differ twentyfold in probability and yet the chains mix.
fn warm(formula: &RandomFormula) -> f64 {
    let energies: Vec<f64> = formula.feasible_states().iter().map(|state| formula.energy(state)).collect();
    let [low, high] = [f64::min, f64::max].map(|extreme| energies.iter().copied().fold(f64::NAN, extreme));
    ((high - low) / 3.0).max(0.1)
}

/// A change of one unit, or an exchange within a layer, as each unit with its new value in each lane.
fn random_move(
    formula: &RandomFormula,
    states: &[Vec<f64>],
    rng: &mut ebmc_core::random::Stream,
) -> Vec<(usize, Vector)> {
    let layer = rng.random_range(0..formula.layers.0.len());
    let (first, (_, kind, size)) =
        (formula.layers.0[..layer].iter().map(|layer| layer.2).sum::<usize>(), formula.layers.0[layer]);
    let (unit, column) =
        (rng.random_range(0..size), |unit: usize| Vector(std::array::from_fn(|lane| states[lane][unit] as f32)));
    if size > 1 && (kind.is_permutation() || rng.random()) {
        let other = (unit + rng.random_range(1..size)) % size;
        return vec![(first + unit, column(first + other)), (first + other, column(first + unit))];
    }
    let domain = kind.expect_finite();
    vec![(first + unit, Vector(std::array::from_fn(|_| domain.value_of(rng.random_range(0..domain.states())) as f32)))]
}

proptest! {
    #![proptest_config(config(300))]

    /// Moves are kept in some lanes and undone in the rest, so this also tests that the kept sums and nodes follow.
    #[test]
    fn a_change_in_energy_is_the_difference_of_two_evaluations(formula in formulas()) {
        let (Case { model, .. }, feasible, rounding) = (Case::of(&formula, "gibbs"), formula.feasible_states(), formula.rounding());
        let (graph, terms, key) = (model.graph(), model.terms().unwrap(), Key::from_seed(formula.seed));
        let (incidence, moves) = (Incidence::new(graph, &terms), Moves::new(&terms, &graph.layers));
        for simd in SimdLevel::available() {
            let mut rng = key.stream(0);
            let mut states: Vec<Vec<f64>> = (0..16).map(|_| feasible.choose(&mut rng).unwrap().clone()).collect();
            let values = (0..graph.units()).map(|unit| Vector(std::array::from_fn(|lane| states[lane][unit] as f32))).collect();
            let mut block = FormulaBlock::new(&incidence, &moves, simd, values, None, &mut vec![key.stream(1); 16]);
            for _ in 0..30 {
                let (changes, kept) = (random_move(&formula, &states, &mut rng), rng.random::<u64>());
                for (lane, (state, delta_energy)) in states.iter_mut().zip(block.try_move(&changes, 0xFFFF, kept)).enumerate() {
                    let mut moved = state.clone();
                    changes.iter().for_each(|(unit, value)| moved[*unit] = value.0[lane].into());
                    let slots = graph.by_slot(moved.iter().copied());
                    prop_assert_eq!(model.broken_constraint(&slots).is_none(), formula.is_feasible(&moved));
                    prop_assert!((model.energy_of(&slots) - formula.energy(&moved)).abs() <= rounding, "{}", formula.text());
                    if !formula.is_feasible(&moved) {
                        prop_assert_eq!(delta_energy, f64::INFINITY, "{}", formula.text());
                        continue;
                    }
                    let expected = formula.energy(&moved) - formula.energy(state);
                    prop_assert!((delta_energy - expected).abs() <= rounding, "{delta_energy} for {expected}:\n{}", formula.text());
                    if kept >> lane & 1 == 1 {
                        *state = moved;
                    }
                }
            }
        }
    }

    #[test]
    fn the_gap_of_a_factor_is_the_difference_of_two_evaluations(formula in polynomials()) {
        let (Case { model, .. }, mut rng) = (Case::of(&formula, "gibbs"), Key::from_seed(formula.seed).stream(0));
        let (graph, words) = (model.graph(), (0..model.units()).map(|_| rng.random()).collect::<Vec<u64>>());
        let energy = |lane: usize, unit: usize, is_on: bool| {
            let value = |(other, kind): (usize, UnitKind)| f64::from(kind.value(if other == unit { is_on } else { words[other] >> lane & 1 == 1 }));
            formula.energy(&graph.kinds().enumerate().map(value).collect::<Vec<_>>())
        };
        let rounding = formula.rounding();
        for simd in SimdLevel::available() {
            let (gaps, in_f32) = factor_gaps(graph, &model.terms().unwrap(), simd, &words);
            for (unit, lane) in (0..model.units()).flat_map(|unit| (0..64).step_by(7).map(move |lane| (unit, lane))) {
                let expected = energy(lane, unit, false) - energy(lane, unit, true);
                prop_assert!((gaps[unit][lane] - expected).abs() <= rounding + in_f32, "{}", formula.text());
            }
        }
    }

    #[test]
    fn enumeration_gives_the_sums_over_the_feasible_states(formula in formulas()) {
        let (Case { model, .. }, states, temperature) = (Case::of(&formula, "gibbs"), formula.feasible_states(), warm(&formula));
        let terms = model.terms().unwrap();
        let exact = FormulaEnumerator::new(&model, &terms, &vec![None; model.units()]).unwrap().solve(temperature, SimdLevel::best(), &Unobserved).unwrap();
        let (probabilities, log_z) = boltzmann(&formula, &states, temperature);
        let mean = |quantity: &dyn Fn(&[f64]) -> f64| states.iter().zip(&probabilities).map(|(state, p)| p * quantity(state)).sum::<f64>();
        // The error of an energy, over T, is the relative error of a probability.
        let rounding = formula.rounding();
        let relative = 1e-12 + 2.0 * rounding / temperature;
        let measure = |state: &[f64]| formula.measure.value(state);
        prop_assert_eq!(exact.feasible_states.unwrap().exact(), Some(states.len() as u64));
        prop_assert!((exact.log_z - log_z).abs() <= relative && (exact.marginals[0] - mean(&|state| state[0])).abs() <= relative);
        prop_assert!((exact.measures[0].unwrap() - mean(&measure)).abs() <= relative * (1.0 + mean(&|state| measure(state).abs())), "{}", formula.text());
        prop_assert!(formula.is_feasible(&exact.ground_state) && states.iter().all(|state| formula.energy(state) >= exact.ground_energy - rounding));
    }
}

proptest! {
    #![proptest_config(config(100))]

    #[test]
    fn no_sweep_raises_the_energy_at_zero_temperature(
        formula in formulas(), rule in select(&["hopfield(", "gibbs(temperature = 0, ", "metropolis(temperature = 0, "]),
    ) {
        let (case, rounding) = (Case::of(&formula, &format!("{rule}sweeps = 5, warmup = 0, samples = 5, chains = 20)")), formula.rounding());
        // The kernels for pairs that hold values are as exact as f32.
        let is_exact = |backend: &Backend| !format!("{:?}", backend.kernel).starts_with("Values");
        for backend in case.backends().into_iter().filter(is_exact) {
            let sampled = case.run(backend, 1);
            for (chain, measured) in case.rows(&sampled.samples).chunks(5).zip(&sampled.series.measurements) {
                prop_assert!(chain.iter().all(|state| formula.is_feasible(state)));
                prop_assert!(chain.windows(2).all(|pair| formula.energy(&pair[1]) <= formula.energy(&pair[0]) + rounding), "{backend:?}");
                prop_assert!((measured[measured.len() - 1].energy - formula.energy(&chain[4])).abs() <= rounding, "{backend:?}");
            }
            prop_assert!(case.run(backend, 3).samples == sampled.samples, "{backend:?}");
        }
    }
}

proptest! {
    #![proptest_config(config(40))]

    /// Each chain gives one draw.
    #[test]
    fn the_samplers_reach_the_exact_distribution(formula in formulas(), rule in 0..3usize, pick: prop::sample::Index) {
        let (states, temperature) = (formula.feasible_states(), warm(&formula));
        let rule = ["gibbs(temperature = T", "metropolis(temperature = T", "tempering(3 * T, T, 2"][rule];
        let case = Case::of(&formula, &format!("{}, sweeps = 60, warmup = 59, chains = 4000)", rule.replace('T', &temperature.to_string())));
        let sampled = case.run(*pick.get(&case.backends()), 1);
        let mut counts = vec![0.0; states.len()];
        for state in case.rows(&sampled.states) {
            counts[states.binary_search_by(|other| other.partial_cmp(&state).unwrap()).expect("it is feasible")] += 1.0;
        }
        let test = ChiSquaredTest::of(&counts, &boltzmann(&formula, &states, temperature).0);
        prop_assert!(test.statistic <= test.threshold(), "{test:?}:\n{}", formula.text());
    }
}

/// Random formulas have only three classes, and seldom come to pairs of them.
#[test]
fn gibbs_sampling_draws_among_any_number_of_classes() {
    for classes in 2..=6 {
        let model = format!("units c: categorical({classes})[2]\nenergy = c[0] - 1.5 * (c[0] == c[1]) - c[1] / 2");
        let case =
            Case::new(&format!("{model}\nsimulate gibbs(sweeps = 12, warmup = 11, chains = 30000)"), classes as u64);
        let energy = |a: f64, b: f64| a - 1.5 * f64::from(a == b) - b / 2.0;
        let weights: Vec<f64> = (0..classes * classes)
            .map(|state| (-energy((state / classes) as f64, (state % classes) as f64)).exp())
            .collect();
        let probabilities: Vec<f64> = weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect();
        for backend in case.backends() {
            let mut counts = vec![0.0; classes * classes];
            case.rows(&case.run(backend, 1).states)
                .iter()
                .for_each(|state| counts[classes * state[0] as usize + state[1] as usize] += 1.0);
            let test = ChiSquaredTest::of(&counts, &probabilities);
            assert!(test.statistic <= test.threshold(), "{classes} classes on {backend:?}: {test:?}");
        }
    }
}

#[test]
fn tables_of_counts_keep_the_laws() {
    const SHARED: &str = "sum(y[i, k] * y[j, k] for k in range(5))";
    for (seed, (units, term)) in [
        ("x: binary[9]", "V[sum(x)] + 0.4 * x[0] * x[1] * x[2]"),
        ("x: binary[4]", "V[sum(x) + 2 * x[0] + x[1] * x[2] * x[3]] - V[4 - sum(x)]"),
        ("s: spin[8]", "V[sum(s[i] == s[i + 1] for i in range(7))] + V[sum(s[i] * s[i + 4] for i in range(4)) + 4]"),
        ("y: binary[pairs(5)]", &format!("sum(y[i, j] * V[{SHARED}] for i in range(5) for j in range(i))")),
        (
            "y: binary[pairs(5)]",
            &format!("V[0] * sum(y[i, j] * (1 - 0.3^{SHARED}) for i in range(5) for j in range(i))"),
        ),
    ]
    .into_iter()
    .enumerate()
    {
        let text = format!("units {units}\nweight V[10] = normal(0, 0.7)\nenergy = {term}\nsimulate gibbs");
        let case = Case::new(&text, seed as u64);
        let is_factors = |backend: &Backend| format!("{:?}", backend.kernel) == "Factors";
        let mut backends = case.backends();
        backends.retain(|backend| is_factors(backend) || is_thorough());
        assert!(backends.iter().any(is_factors), "{text}");
        for backend in backends {
            assert!(case.failures(backend).is_empty(), "{backend:?}:\n{text}");
        }
    }
}

/// Each model has one more kind of term that the kernel for spins and bits sums in its own way, and the last has them all.
const MIXED_TERMS: [(&str, &str); 9] = [
    ("constraint c = sum(s) == 0", "constraints on sums"),
    ("constraint c = -3 <= sum((i + 1) * s[i] for i in range(8)) <= 9", "constraints on sums"),
    ("constraint c = s[i] + s[i + 1] <= 0 for i in range(7)\nconstraint d = sum(b) == 2", "constraints on sums"),
    ("constraint c = s[0] * s[1] + s[2] * s[3] >= 0", "other terms in f64"),
    ("energy += 0.7 * abs(sum(s)) + sqrt(1 + sum(b))", "tables of counts"),
    ("energy += max(sum(s[i] * b[i % 4] for i in range(8)), 0.3 * sum(s))", "other terms in f64"),
    ("data p = random_patterns(70, 8)\nenergy += -0.001 * sum(dot(row, s)^3 for row in p)", "powers of sums"),
    (
        "data p = [[normal(0, 0.3) for i in range(8)] for j in range(70)]\nenergy += 0.01 * sum(dot(row, s)^5 for row in p)",
        "powers of sums",
    ),
    (
        "constraint c = sum(s) == 2\nconstraint d = b[0] + s[1] >= 0\ndata p = random_patterns(70, 8)\n\
         energy += abs(sum(s) + sum(b)) + max(0.3 * sum(s), sum(b)) - 0.001 * sum(dot(row, s)^3 for row in p)",
        "other terms in f64",
    ),
];

fn mixed_terms(more: &str, step: &str, seed: usize) -> (Case, Backend) {
    let (statements, term) = more.split_once("energy += ").unwrap_or((more, "0"));
    let pairs =
        "sum(cos(i) * s[i] * s[(i + 1) % 8] for i in range(8)) + sum(0.4 * s[i] * b[i] - 0.2 * b[i] for i in range(4))";
    let text =
        format!("units s: spin[8]\nunits b: binary[4]\n{statements}\nenergy = {pairs} + {term}\nsimulate {step}");
    let case = Case::new(&text, seed as u64);
    let backend =
        case.backends().into_iter().find(|backend| format!("{:?}", backend.kernel) == "Factors").expect(&text);
    (case, backend)
}

#[test]
fn each_kind_of_term_keeps_the_laws_beside_pairs() {
    let steps = ["gibbs(temperature = 1.5)", "metropolis(temperature = 0.8)", "tempering(3, 1, 3)"];
    for (index, (more, layout)) in MIXED_TERMS.into_iter().enumerate() {
        // Unless the run is thorough, the models take turns at the steps.
        for turn in 0..if is_thorough() { steps.len() } else { 1 } {
            let (case, backend) = mixed_terms(more, steps[(index + turn) % steps.len()], index + turn);
            let costs = backend.kernel.costs(&Workload::of_model(&case.model, &case.simulation)).unwrap();
            assert!(costs.layout.ends_with(layout), "{more}: {}", costs.layout);
            let failures = case.failures(backend);
            assert!(failures.is_empty(), "{more}: {failures:#?}");
        }
    }
}

/// The chains are enough for four vectors and for two groups, and some of their units are clamped.
#[test]
fn each_kind_of_term_gives_true_energies_and_the_same_chains_on_any_threads() {
    for (index, (more, _)) in MIXED_TERMS.into_iter().enumerate() {
        let clamp = "clamp = {b: [[?, ?, ?, 1], [?, ?, ?, ?]]}";
        let (case, backend) = mixed_terms(more, &format!("metropolis(chains = 45, sweeps = 40, {clamp})"), index);
        let sampled = case.run(backend, 1);
        assert!(case.run(backend, 5).states == sampled.states, "{more}");
        for (state, measured) in case.rows(&sampled.states).iter().zip(&sampled.series.measurements) {
            assert!(case.model.broken_constraint(state).is_none(), "{more}");
            // Each energy has under 1,000 terms, whose sizes come to under 1,000.
            assert!((measured[measured.len() - 1].energy - case.model.energy_of(state)).abs() < 1e-9, "{more}");
        }
    }
}

/// Near 1,000 spins, a fourth power's change no longer fits 32 bits, and a cube's total never did.
#[test]
fn large_powers_descend_as_the_formula_does() {
    for (units, power) in [(1400, 3), (500, 4), (900, 4)] {
        let text = format!(
            "data p = random_patterns(40, {units})\nunits s: spin[{units}]\nenergy = -sum(dot(row, s)^{power} for row in p)\n\
             simulate hopfield(start = corrupt(take(p, 3), 0.45), order = sequential, sweeps = 3)"
        );
        let case = Case::new(&text, units);
        let [in_lanes, in_f64] = case.backends()[..] else { panic!("{text}") };
        let [in_lanes, in_f64] = [in_lanes, in_f64].map(|backend| case.run(backend, 1));
        assert!(in_lanes.states == in_f64.states && in_lanes.best.energy == in_f64.best.energy, "{text}");
    }
}

/// The terms are whole numbers of tenths, which f64 cannot hold.
#[test]
fn ties_among_tables_powers_and_exchanges_are_not_taken_for_descents() {
    for (units, more) in [(30, ""), (14, "constraint c = sum(s) == 2")] {
        let text = format!(
            "data p = random_patterns(40, {units})\nunits s: spin[{units}]\n{more}\n\
             energy = 0.3 * sum(s[i] * s[i + 1] for i in range({units} - 1)) + 0.1 * abs(sum(s)) - 0.1 * sum(dot(row, s)^3 for row in p)\n\
             simulate hopfield(order = sequential)"
        );
        let case = Case::new(&text, 1);
        let [in_lanes, in_f64] = case.backends()[..] else { panic!("{text}") };
        assert!(in_lanes.kernel.costs(&Workload::of_model(&case.model, &case.simulation)).unwrap().is_suited);
        assert!(case.run(in_lanes, 1).states == case.run(in_f64, 1).states, "{text}");
    }
}

/// The pairs set the kernel's unit of energy, and the other terms are far from it.
#[test]
fn terms_of_any_size_keep_their_weight_beside_each_other() {
    for (pairs, others) in [(1e-30, 1.0), (1e-12, 1e12), (1e12, 1e12), (1e-25, 1e-25)] {
        for term in ["max(sum(s) / 2, s[0] + s[1])", "abs(sum(s) - 1)"] {
            let text = format!(
                "units s: spin[7]\nconstraint c = sum(s) >= -3\n\
                 energy = {pairs:e} * sum(s[i] * s[i + 1] for i in range(6)) + {others:e} * {term}\n\
                 simulate metropolis(temperature = {others:e})"
            );
            let case = Case::new(&text, 1);
            let failures = case.failures(case.backends()[0]);
            assert!(failures.is_empty(), "{text}: {failures:#?}");
        }
    }
}

/// Each large term is the same after a move, or is cancelled by another, so the pairs decide.
#[test]
fn large_terms_that_cancel_leave_the_pairs_their_weight() {
    for more in [
        "1e8 * abs(sum(x) - 4)\nconstraint c = sum(x) == 4",
        "1e8 * (x[0] + x[1] + x[2] + x[3] + x[4] != 2)\nconstraint c = sum(x) == 4",
        "1e4 * sum(x)^6\nconstraint c = sum(x) == 4",
        "1e8 * (abs(sum(x) - 3) - abs(1.5 * sum(x) - 4.5) / 1.5) + 0.3 * sqrt(sum(x))",
    ] {
        let pairs = "-0.73 * sum(x[i] * x[(i + 1) % 9] for i in range(9))";
        let case = Case::new(&format!("units x: binary[9]\nenergy = {pairs} + {more}\nsimulate gibbs()"), 1);
        let settings = Settings { engine: None, threads: 1, detail: Detail::Summary };
        let failures = case.failures(Backend::of(Plan::for_model(&case.model, &case.simulation, settings).kernel));
        assert!(failures.is_empty(), "{more}: {failures:#?}");
    }
}

#[test]
fn the_random_formulas_come_to_every_kind_of_term() {
    let (mut runner, mut met) = (TestRunner::new(config(1)), BTreeSet::new());
    for _ in 0..100 {
        let Case { model, .. } = Case::of(&formulas().new_tree(&mut runner).unwrap().current(), "gibbs");
        let terms = model.terms().unwrap();
        let functions = || terms.sums.iter().flat_map(|sum| &sum.functions);
        let kinds = [
            ("pairs", model.pairs().is_some()),
            ("factors", terms.polynomial.iter().any(|term| term.degree() > 2)),
            ("look-ups", !terms.lookups.is_empty()),
            ("powers", functions().any(|(_, function)| matches!(function, Function::Power(_)))),
            ("functions", functions().any(|(_, function)| matches!(function, Function::Other(_)))),
            ("bounded sums", terms.sums.iter().any(|sum| sum.allowed.is_some())),
            ("general terms", !terms.outputs.is_empty()),
            ("general conditions", !terms.conditions.is_empty()),
        ];
        met.extend(kinds.into_iter().filter(|(_, is_met)| *is_met).map(|(name, _)| name));
    }
    assert_eq!(met.len(), 8, "{met:?}");
}

/// The kernels run the sorted terms, and `verify` holds them to the formulas as they were written.
#[test]
fn verification_catches_a_bug_that_is_planted_in_each_kind() {
    const FACTORS: &str = "units s: spin[5]\nenergy = sum(s[i] * s[i + 1] * s[i + 2] for i in range(3))";
    const LOOKUP: &str = "data d = [[0, 1, 2], [3, 0, 1], [1, 1, 0]]\nunits p: permutation[3]\nenergy = d[p[0], p[1]]";
    const SUM: &str =
        "units x: binary[7]\nconstraint few = sum(x) <= 3\nenergy = abs(sum((i + 1) * x[i] for i in range(7)) - 5)";
    const GENERAL: &str = "units x: binary[7]\nenergy = max(sum(x), sum(i * x[i] for i in range(7)) / 3)";
    type Bug = fn(&mut Terms);
    let planted: [(&str, Bug, Law); 5] = [
        (FACTORS, |terms| terms.polynomial[0].weight *= 0.8, Law::Invariance),
        (LOOKUP, |terms| terms.lookups[0].weight *= 0.8, Law::Invariance),
        (SUM, |terms| terms.sums[0].functions[0].0 *= 0.8, Law::Invariance),
        (SUM, |terms| terms.sums[1].allowed = Some([0.0, 4.0]), Law::Feasibility),
        (GENERAL, |terms| terms.outputs[0].factor *= 0.8, Law::Updates),
    ];
    for (index, (text, bug, law)) in planted.into_iter().enumerate() {
        let mut case = Case::new(text, 1);
        assert!(case.failures(case.backends()[0]).is_empty(), "{text}");
        let Form::Formula(mut model) = case.model.form().clone() else { panic!("{text}") };
        bug(&mut model.terms);
        case.model = case.model.with_form(Form::Formula(model));
        assert!(case.failures(case.backends()[0]).iter().any(|check| check.law == law), "bug {index}");
    }
}
