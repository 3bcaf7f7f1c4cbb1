//! Cluster updates reach the Boltzmann distribution, with any signs, biases and clamps.

use ebmc_algorithms::verify::Subsystem;
use proptest::prelude::*;
use proptest::sample::select;

use super::models::tiny;
use super::oracle::fits;
use super::{Trial, config};

/// Every state of the free units is listed, from the definition of the energy. Each chain gives one draw.
fn reaches_boltzmann(trial: &Trial, temperature: f64) -> Result<(), TestCaseError> {
    let (model, graph, cues) = (trial.whole.clone(), &trial.model.graph, &trial.simulation.cues);
    let (free, clamped): (Vec<usize>, Vec<usize>) = (0..graph.units()).partition(|&unit| cues.is_free(0, unit));
    for backend in trial.backends().into_iter().take(2) {
        let states = trial.run(backend).states;
        let subsystem = Subsystem::new(&model, states.slots(graph, 0), &free);
        let mut counts = vec![0.0; subsystem.energies.len()];
        for row in 0..states.rows() {
            let value = |unit| states.value(graph, row, unit);
            prop_assert!(clamped.iter().all(|&unit| Some(value(unit)) == cues.value(0, unit, graph.kind_of(unit))));
            counts[subsystem.number(value)] += 1.0;
        }
        prop_assert_eq!(fits(&counts, &subsystem.boltzmann(temperature)), Ok(()), "{:?}", backend);
    }
    Ok(())
}

fn step(temperature: f64, more: &str) -> String {
    format!("simulate swendsen_wang({temperature}, chains = 3000, sweeps = 100, warmup = 99{more})")
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn spins_and_bits(model in tiny(), temperature in 2.0..4.0f64) {
        reaches_boltzmann(&Trial::new(&(model.text + &step(temperature, "")), model.seed), temperature)?;
    }

    #[test]
    fn potts_terms(
        classes in 2..6usize, couplings in select(&["1", "uniform(0.2, 1.5)", "-1", "normal(0, 1)"]),
        bias in select(&["", " + bias(x, values = normal(0, 0.7))"]), clamp in select(&["", ", clamp = [?, 1, ?, ?]"]),
        seed in any::<u64>(),
    ) {
        let model = format!(
            "units x: categorical({classes})[4]\nenergy = -sum({couplings} * (x[i] == x[j]) for i in range(4) for j in range(i)){bias}\n"
        );
        reaches_boltzmann(&Trial::new(&(model + &step(1.2, clamp)), seed), 1.2)?;
    }
}

#[test]
fn spins_without_fields_and_with_a_clamp() {
    for (weights, clamp) in
        [("1", ""), ("choice([-1, 1])", ""), ("normal(0, 1)", ", clamp = [1, ?, ?, ?, -1, ?, ?, ?, ?]")]
    {
        let model =
            format!("units x: spin[3, 3]\nconnect c = lattice(x)\nenergy = -coupling(c, weights = {weights})\n");
        reaches_boltzmann(&Trial::new(&(model + &step(2.5, clamp)), 1), 2.5).unwrap();
    }
}
