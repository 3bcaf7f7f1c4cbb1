//! Categorical and gaussian units, real-valued inputs and mean field obey their definitions.

use ebmc_algorithms::sample::Attractor;
use ebmc_core::graph::{Role, UnitKind};
use ebmc_core::model::{LocalFields, PairModel, sum_out};
use ebmc_core::statistics::Estimate;
use proptest::prelude::*;
use proptest::sample::select;

use super::brute_force::BruteForce;
use super::models::{WEIGHTS, inputs, medium, mixed, tiny, with_variances};
use super::oracle::{Subspace, fits};
use super::{Trial, changed, config};

const ORDERS: [&str; 3] = ["", "order = sequential, ", "order = random, "];

/// An energy has under 1,000 terms, each under 100, and their errors add like a random walk: √1000 x 1e5 x ε.
const F64_ROUNDING: f64 = 1e-9;
/// Fields are of order 1 and are summed in f32, which has steps of 1.2e-7.
const F32_ROUNDING: f64 = 1e-6;
/// The last sweep moves each mean by up to 2e-6. A field over T sums up to 390 such moves, with random signs and
/// factors of about ½: √390 x ½ x 2e-6.
const MEAN_TOLERANCE: f64 = 2e-5;

fn full_listing(model: &PairModel, temperature: f64) -> BruteForce {
    BruteForce::new(model, &vec![0.0; model.slots()], |_| true, temperature)
}

proptest! {
    #![proptest_config(config(32))]

    /// The states of the discrete units take a χ² test. Each mean and product must be within 6 standard errors, which a
    /// correct one exceeds with probability 2e-9.
    #[test]
    fn units_of_every_type_reach_the_boltzmann_distribution(
        model in mixed(&["", "hidden", "input"]).prop_map(with_variances), rule in select(&["gibbs", "metropolis"]), order in select(&ORDERS),
        temperature in 0.7..1.5f64,
    ) {
        // Metropolis mixes slowly where a field is near zero, so it takes longer.
        let sweeps = if rule == "gibbs" { 25 } else { 150 };
        let step = format!("simulate {rule}({order}{}temperature = {temperature}, sweeps = {sweeps}, warmup = {sweeps} - 1, chains = 3000)", inputs(&model.text));
        let trial = Trial::new(&(model.text + &step), model.seed);
        let (graph, size) = (&trial.model.graph, trial.model.slots());
        for backend in trial.value_backends() {
            let sampled = trial.run(backend);
            let drawn: Vec<Vec<f64>> = (0..3000).map(|chain| sampled.states.slots(graph, chain)).collect();
            let exact = BruteForce::new(&trial.model, &drawn[0], |layer| layer.role != Role::Input, temperature);
            let has_same_states = |a: &[f64], b: &[f64]| graph.slot_kinds().enumerate().all(|(slot, kind)| kind == UnitKind::Gaussian || a[slot] == b[slot]);
            let count = |(state, _): &(Vec<f64>, f64)| drawn.iter().filter(|drawn| has_same_states(drawn, state)).count() as f64;
            let (counts, probabilities): (Vec<f64>, Vec<f64>) = exact.states.iter().map(|entry| (count(entry), entry.1)).unzip();
            prop_assert_eq!((counts.iter().sum::<f64>(), fits(&counts, &probabilities)), (3000.0, Ok(())), "{:?}", backend);
            for i in graph.layers.iter().filter(|layer| layer.kind == UnitKind::Gaussian).flat_map(|layer| layer.slots()) {
                for j in 0..=size {
                    let Estimate { mean, stderr } = Estimate::of(&drawn.iter().map(|x| x[i] * x.get(j).unwrap_or(&1.0)).collect::<Vec<_>>());
                    let expected = if j < size { exact.product(i, j) } else { exact.mean(|state| state[i]) };
                    prop_assert!((mean - expected).abs() <= 6.0 * stderr + F64_ROUNDING, "{backend:?}: slots {i} and {j}, {mean} against {expected}");
                }
            }
            let reported = sampled.series.measurements[0].last().unwrap().energy;
            prop_assert!((reported - trial.model.energy_of(&drawn[0])).abs() < F64_ROUNDING, "{backend:?} misreports the energy");
        }
    }

    #[test]
    fn spins_and_bits_keep_their_rule_when_held_as_values(
        model in tiny(), rule in select(&["gibbs", "metropolis"]), temperature in select(&[0.3, 1.0, 4.0]),
    ) {
        let step = format!("simulate {rule}(order = sequential, temperature = {temperature}, sweeps = 1, chains = 10000)");
        let trial = Trial::new(&(model.text + &step), model.seed);
        let space = Subspace::new(&trial.model, |_| None);
        let target = space.after_sweep(space.uniform(), trial.simulation.dynamics(), temperature);
        for backend in trial.value_backends() {
            prop_assert_eq!(fits(&space.counts(&trial.run(backend).states.on), &target), Ok(()), "{:?}", backend);
        }
    }

    #[test]
    fn zero_temperature_descends_and_the_trace_follows_it(model in mixed(&["", "hidden"]).prop_map(with_variances), rule in select(&["gibbs", "metropolis"]), order in select(&ORDERS)) {
        let step = format!("simulate {rule}({order}temperature = 0, sweeps = 6, warmup = 0, trace = true)");
        let trial = Trial::new(&(model.text + &step), model.seed);
        for backend in trial.value_backends() {
            let sampled = trial.run(backend);
            let trace = sampled.trace.unwrap();
            let energies: Vec<f64> = [trace.start_energy].into_iter().chain(trace.updates.iter().map(|update| update.energy)).collect();
            prop_assert!(energies.windows(2).all(|pair| pair[1] <= pair[0] + F32_ROUNDING), "{backend:?}");
            prop_assert!((energies[energies.len() - 1] - sampled.series.measurements[0][5].energy).abs() < F64_ROUNDING, "{backend:?}");
        }
    }

    /// Medium models reach every width of tile.
    #[test]
    fn mean_field_ends_where_each_mean_follows_from_the_others(
        model in prop_oneof![mixed(&["", "hidden"]).prop_map(with_variances), medium(WEIGHTS.to_vec())], order in select(&ORDERS), temperature_factor in 1.0..2.0f64,
    ) {
        let temperature = temperature_factor * (model.units as f64).sqrt();
        let trial = Trial::new(&format!("{}simulate mean_field({order}temperature = {temperature}, chains = 1)", model.text), model.seed);
        let (fields, graph) = (trial.model.local_fields(), &trial.model.graph);
        for backend in trial.value_backends() {
            let sampled = trial.run(backend);
            let means = sampled.means.unwrap().slots;
            prop_assert_eq!(sampled.convergence[0].attractor, Attractor::FixedPoint, "{:?}", backend);
            for (layer, slots) in graph.layers.iter().flat_map(|layer| layer.units().map(move |unit| (layer, layer.slots_of(unit)))) {
                let scale = if layer.kind == UnitKind::Gaussian { trial.model.precision(slots.start) } else { temperature };
                let mut implied: Vec<f64> = slots.clone().map(|slot| fields.field(slot, &|other| means[other]) / scale).collect();
                sum_out(layer.kind, &mut implied);
                prop_assert!(implied.iter().zip(&means[slots]).all(|(a, b)| (a - b).abs() < MEAN_TOLERANCE), "{backend:?}");
            }
            if graph.units() <= 9 {
                let gap = sampled.free_energies[0] + temperature * full_listing(&trial.model, temperature).log_z;
                prop_assert!(gap > -F32_ROUNDING && (graph.edges() > 0 || gap < F32_ROUNDING), "{backend:?}: the bound is {gap} above -T ln Z");
            }
        }
    }

    /// The energy is bounded below if and only if the largest eigenvalue of W is below 1.
    #[test]
    fn only_a_positive_definite_energy_is_bounded(size in 2..40usize, factor in select(&[0.5, 0.999, 1.0, 1.001, 3.0]), seed: u64) {
        let text = format!("units x: gaussian[{size}]\nconnect c = full(x)\nenergy = coupling(c, weights = normal(0, 0.01))");
        let model = Trial::new(&text, seed).model;
        let largest = model.matrix().symmetric_eigenvalues().max();
        let model = changed(&model, |model| model.couplings[0].values_mut().iter_mut().for_each(|weight| *weight *= factor / largest));
        prop_assert_eq!(model.is_bounded(), factor < 1.0);
    }
}
