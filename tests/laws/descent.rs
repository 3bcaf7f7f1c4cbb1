//! Updates at T = 0 never raise the energy, and Hopfield dynamics reach a fixed point.

use std::collections::BTreeMap;

use ebmc_algorithms::sample::{Attractor, Sampled};
use ebmc_core::bits::BitRows;
use proptest::prelude::*;
use proptest::sample::select;

use super::models::{RandomModel, WEIGHTS, WIDE_WEIGHTS, chains, medium};
use super::oracle::{energy_rounding, flip_delta_energies, rounding};
use super::{Backend, Trial, config};

fn any_model() -> impl Strategy<Value = RandomModel> {
    medium([WEIGHTS.as_slice(), &WIDE_WEIGHTS].concat())
}

/// Checks every update of the first chain, and every sweep of every chain.
fn never_rises(trial: &Trial, sampled: &Sampled) -> bool {
    let downhill = |field: f64, value: f64| field * if value == 1.0 { 1.0 } else { -1.0 } >= 0.0;
    let tolerance = rounding(&trial.model);
    let updates = &sampled.trace.as_ref().unwrap().updates;
    !updates.is_empty()
        && updates.iter().all(|update| downhill(update.field, update.value))
        && sampled
            .series
            .measurements
            .iter()
            .all(|chain| chain.windows(2).all(|pair| pair[1].energy <= pair[0].energy + tolerance))
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn asynchronous_hopfield_descends_to_a_fixed_point(
        model in any_model(), chains in chains(), order in select(&["random", "sequential"]),
    ) {
        let trial = Trial::new(&format!("{}simulate hopfield(order = {order}, chains = {chains}, trace = true)", model.text), model.seed).at_one_level();
        let tolerance = rounding(&trial.model);
        let energy_tolerance = energy_rounding(&trial.model);
        // Most backends end in the same states, so each state is judged once.
        let mut judged = BTreeMap::new();
        for backend in trial.bit_backends_and_reference() {
            let sampled = trial.run(backend);
            prop_assert!(never_rises(&trial, &sampled), "{backend:?}");
            prop_assert!(sampled.trace.as_ref().unwrap().updates.iter().all(|update| update.field != 0.0 || update.value == update.old_value), "{backend:?} flipped a tie");
            for chain in 0..chains {
                prop_assert_eq!(sampled.convergence[chain].attractor, Attractor::FixedPoint, "{:?}", backend);
                let is_on = |unit| sampled.states.on.get(chain, unit);
                let (is_minimum, energy) = *judged.entry(sampled.states.on.row(chain).to_vec()).or_insert_with(|| {
                    let is_minimum = flip_delta_energies(&trial.model, is_on).iter().all(|&delta_energy| delta_energy >= -tolerance);
                    (is_minimum, trial.model.energy(is_on))
                });
                prop_assert!(is_minimum, "{backend:?} stopped early");
                let reported = sampled.series.measurements[chain].last().unwrap().energy;
                prop_assert!((reported - energy).abs() <= energy_tolerance, "{backend:?} misreports the energy");
            }
        }
    }

    #[test]
    fn zero_temperature_never_raises_the_energy(
        model in any_model(), chains in chains(), rule in select(&["gibbs", "metropolis"]),
        order in select(&["", "order = sequential, ", "order = random, "]),
    ) {
        let step = format!("simulate {rule}({order}temperature = 0, chains = {chains}, sweeps = 8, warmup = 0, trace = true)");
        let trial = Trial::new(&(model.text + &step), model.seed).at_one_level();
        for backend in trial.bit_backends_and_reference() {
            prop_assert!(never_rises(&trial, &trial.run(backend)), "{backend:?}");
        }
    }

    /// Hopfield updates are deterministic, so every kernel must follow the reference bit for bit.
    #[test]
    fn every_kernel_ends_where_the_reference_does(
        model in any_model(), rows in chains(), order in select(&["random", "sequential", "synchronous"]), erased in 0.5..=1.0,
    ) {
        let clamp = format!("erase(random_patterns({rows}, {}), {erased})", model.units);
        let trial = Trial::new(&format!("{}simulate hopfield(order = {order}, clamp = {clamp})", model.text), model.seed).at_one_level();
        let reference = trial.run(Backend::reference());
        prop_assert!(reference.convergence.iter().all(|convergence| convergence.attractor != Attractor::Unsettled));
        for backend in trial.bit_backends() {
            let sampled = trial.run(backend);
            prop_assert!(sampled.states == reference.states && sampled.convergence == reference.convergence, "{backend:?}");
        }
    }

    /// 1/d is not a binary fraction, so these ties exist only in whole counts.
    #[test]
    fn hebbian_ties_keep_their_value(units in select(&[11usize, 35, 99, 131]), count in select(&[2, 4, 6]), seed: u64) {
        let text = format!(
            "units x: spin[{units}]\nconnect w = full(x)\nlearn hebbian on random_patterns({count}, {units})\n\
             simulate hopfield(order = synchronous, start = random_patterns(70, {units}), sweeps = 1)"
        );
        let trial = Trial::new(&text, seed);
        let counts = trial.model.matrix().map(|weight| (weight * units as f64).round() as i64);
        let mut expected = BitRows::zeros(70, units);
        for chain in 0..70 {
            let was_on: Vec<bool> = (0..units).map(|unit| trial.simulation.cues.cell(chain, unit).unwrap()).collect();
            for unit in 0..units {
                let field: i64 = (0..units).map(|other| counts[(other, unit)] * if was_on[other] { 1 } else { -1 }).sum();
                expected.set(chain, unit, if field == 0 { was_on[unit] } else { field > 0 });
            }
        }
        for backend in trial.bit_backends_and_reference() {
            prop_assert!(trial.run(backend).states.on == expected, "{backend:?}");
        }
    }
}

/// Gaps of 127 steps are the widest that bytes hold, and 128 must go to floats.
#[test]
fn gaps_at_the_edge_of_a_byte_keep_their_sign() {
    for (leaves, weight) in [(127, 1), (128, 1), (127, -1), (128, -1), (129, -1)] {
        let text = format!(
            "units hub: spin\nunits leaves: spin[{leaves}]\nconnect c = bipartite(hub, leaves)\n\
             energy = -coupling(c, weights = {weight})\nsimulate hopfield(clamp = {{leaves: 1}})"
        );
        let trial = Trial::new(&text, 0);
        for backend in trial.bit_backends() {
            let states = trial.run(backend).states.on;
            assert!((0..states.rows()).all(|chain| states.get(chain, 0) == (weight > 0)), "{leaves} on {backend:?}");
        }
    }
}
