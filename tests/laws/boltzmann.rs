//! Sampled frequencies match the exact distribution. Each chain gives one draw, so the draws are independent.

use ebmc_core::bits::BitRows;
use proptest::prelude::*;
use proptest::sample::select;

use super::models::{WEIGHTS, medium, tiny, tiny_hebbian_models};
use super::oracle::{Subspace, fits};
use super::{Trial, config};

const RULES: [&str; 2] = ["gibbs", "metropolis"];
const ORDERS: [&str; 3] = ["", "order = sequential, ", "order = random, "];

/// A clamp that leaves free the units named.
fn clamp_row(units: usize, free: &[usize], values: u64) -> String {
    let cell = |unit: usize| if free.contains(&unit) { "?" } else { ["0", "1"][(values >> (unit % 64) & 1) as usize] };
    format!("clamp = [{}], ", (0..units).map(cell).collect::<Vec<_>>().join(", "))
}

fn subspace(trial: &Trial) -> Subspace {
    Subspace::new(&trial.model, |unit| trial.simulation.cues.cell(0, unit))
}

/// Runs for twice as long as the exact dynamics take to come within 0.001 of equilibrium. That leaves a bias of about
/// 1e-6, which 10,000 draws cannot see.
fn reaches_boltzmann(mut trial: Trial, temperature: f64, max_sweeps: usize) -> Result<(), TestCaseError> {
    let space = subspace(&trial);
    let target = space.boltzmann(temperature);
    let step = |probabilities: &Vec<f64>| {
        Some(space.after_sweep(probabilities.clone(), trial.simulation.dynamics(), temperature))
    };
    let is_near =
        |probabilities: Vec<f64>| probabilities.iter().zip(&target).map(|(a, b)| (a - b).abs()).sum::<f64>() < 1e-3;
    let sweeps = std::iter::successors(step(&space.uniform()), step).take(max_sweeps / 2).position(is_near);
    prop_assume!(sweeps.is_some());
    trial.simulation.sweeps = 2 * (sweeps.unwrap() + 1);
    trial.simulation.warmup = trial.simulation.sweeps - 1;
    for backend in trial.bit_backends_and_reference() {
        let states = trial.final_states(backend);
        let kept_its_clamp = |unit| {
            trial
                .simulation
                .cues
                .cell(0, unit)
                .is_none_or(|on| (0..states.rows()).all(|row| states.get(row, unit) == on))
        };
        prop_assert!((0..states.width()).all(kept_its_clamp), "{backend:?} moved a clamped unit");
        prop_assert_eq!(fits(&space.counts(&states), &target), Ok(()), "{:?}", backend);
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(32))]

    #[test]
    fn free_units_reach_the_boltzmann_distribution(
        model in tiny(), rule in select(&RULES), order in select(&ORDERS), temperature in 0.7..3.0f64,
    ) {
        let step = format!("simulate {rule}({order}temperature = {temperature}, chains = 10000)");
        reaches_boltzmann(Trial::new(&(model.text + &step), model.seed).at_one_level(), temperature, 40)?;
    }

    /// This pins the rule itself, ties and T = 0 included, and not only where it leads.
    #[test]
    fn one_sweep_moves_probability_as_the_rule_says(
        model in tiny(), rule in select(&RULES), temperature in select(&[0.0, 0.3, 1.0, 4.0]),
    ) {
        let step = format!("simulate {rule}(order = sequential, temperature = {temperature}, sweeps = 1, chains = 20000)");
        let trial = Trial::new(&(model.text + &step), model.seed).at_one_level();
        let space = subspace(&trial);
        let target = space.after_sweep(space.uniform(), trial.simulation.dynamics(), temperature);
        for backend in trial.bit_backends_and_reference() {
            prop_assert_eq!(fits(&space.counts(&trial.final_states(backend)), &target), Ok(()), "{:?}", backend);
        }
    }

    #[test]
    fn tempering_reaches_the_boltzmann_distribution(
        model in prop_oneof![3 => tiny(), 1 => tiny_hebbian_models()], replicas in select(&[2, 3, 5]), temperature in 2.0..3.0f64,
    ) {
        let step = format!("simulate tempering(20, {temperature}, {replicas}, chains = 1000, sweeps = 40, warmup = 39)");
        let trial = Trial::new(&(model.text + &step), model.seed).at_one_level();
        let space = subspace(&trial);
        for backend in trial.backends() {
            prop_assert_eq!(fits(&space.counts(&trial.final_states(backend)), &space.boltzmann(temperature)), Ok(()), "{:?}", backend);
        }
    }
}

proptest! {
    #![proptest_config(config(16))]

    /// A few free units anywhere in a larger model, so that every block and tile of the kernels takes part.
    #[test]
    fn clamped_models_reach_the_conditional_distribution(
        model in medium(WEIGHTS.to_vec()), free in any::<[usize; 5]>(), values in any::<u64>(),
        rule in select(&RULES), order in select(&ORDERS), temperature_factor in 0.5..1.5f64,
    ) {
        let clamp = clamp_row(model.units, &free.map(|unit| unit % model.units), values);
        let temperature = temperature_factor * (model.units as f64).sqrt();
        let step = format!("simulate {rule}({order}{clamp}temperature = {temperature}, chains = 2000)");
        reaches_boltzmann(Trial::new(&(model.text + &step), model.seed).at_one_level(), temperature, 24)?;
    }
}

/// Ties that always flipped would only move the domain walls of a ring along, and the chain would not be ergodic.
#[test]
fn metropolis_samples_a_ring_without_fields() {
    let text = "units x: spin[6]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = 0.1)\n\
                simulate metropolis(order = sequential, temperature = 0.2, chains = 4000, sweeps = 200, start = [1, 1, -1, -1, 1, 1])";
    let trial = Trial::new(text, 1);
    let space = Subspace::new(&trial.model, |_| None);
    for backend in trial.bit_backends_and_reference() {
        assert_eq!(fits(&space.counts(&trial.final_states(backend)), &space.boltzmann(0.2)), Ok(()), "{backend:?}");
    }
}

#[test]
fn infinite_temperature_forgets_the_start_in_one_sweep() {
    for rule in RULES {
        let step = format!("simulate {rule}(temperature = inf, sweeps = 1, chains = 4000, start = [1, 1, 1, 1])");
        let trial = Trial::new(
            &format!("units x: spin[4]\nconnect c = full(x)\nenergy = -coupling(c, weights = 9)\n{step}"),
            2,
        );
        let space = Subspace::new(&trial.model, |_| None);
        for backend in trial.bit_backends_and_reference() {
            assert_eq!(fits(&space.counts(&trial.final_states(backend)), &space.uniform()), Ok(()), "{backend:?}");
        }
    }
}

/// Almost uncoupled units are fair coins. Two chains, or two units, that shared their draws would always agree.
#[test]
fn no_two_chains_or_units_share_their_draws() {
    let text = "units x: spin[70]\nconnect c = lattice(x)\nenergy = coupling(c, weights = 1e-9)\n\
                simulate gibbs(start = {x: 1}, chains = 130, sweeps = 40, warmup = 0, samples = 40)";
    let trial = Trial::new(text, 3);
    for backend in trial.bit_backends() {
        let samples = trial.run(backend).samples.on;
        let mut by_chain = BitRows::zeros(130, 40 * 70);
        for (row, unit) in (0..samples.rows()).flat_map(|row| (0..70).map(move |unit| (row, unit))) {
            by_chain.set(row / 40, row % 40 * 70 + unit, samples.get(row, unit));
        }
        for draws in [by_chain, samples.transposed()] {
            for (a, b) in (0..draws.rows()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                // Hoeffding: a product beyond 7 √n has a probability under 5e-11.
                let product = ebmc_core::bits::spin_product(draws.row(a), draws.row(b), draws.width());
                assert!((product.abs() as f64) < 7.0 * (draws.width() as f64).sqrt(), "{backend:?}: {a} and {b}");
            }
        }
    }
}
