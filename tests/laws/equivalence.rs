//! A spin model and its binary equivalent are one model.

use proptest::prelude::*;
use proptest::sample::select;

use super::oracle::{Subspace, fits};
use super::{Trial, config};

const UNITS: usize = 5;
/// An energy is about 30 terms whose sizes add up to under 100, and 30 x 100 x 2.2e-16 is less than this.
const ROUNDING: f64 = 1e-12;

/// With x = 2s - 1, the binary model has weights 4w, biases 2b - 2 Σ_j w, and the constant Σ b - Σ_{i<j} w.
fn both_forms(upper: [[f64; UNITS]; UNITS], bias: [f64; UNITS]) -> [String; 2] {
    let weights: [[f64; UNITS]; UNITS] =
        std::array::from_fn(|i| std::array::from_fn(|j| if i == j { 0.0 } else { upper[i.min(j)][i.max(j)] }));
    let row_sums = weights.map(|row| row.iter().sum::<f64>());
    let binary_bias: [f64; UNITS] = std::array::from_fn(|i| 2.0 * (bias[i] - row_sums[i]));
    let constant = bias.iter().sum::<f64>() - row_sums.iter().sum::<f64>() / 2.0;
    [("spin", 1, bias, 0.0), ("binary", 4, binary_bias, constant)].map(|(kind, factor, bias, constant)| {
        format!(
            "units x: {kind}[{UNITS}]\nconnect c = full(x)\n\
             energy = {constant} - {factor} * coupling(c, weights = {weights:?}) - bias(x, values = {bias:?})\n"
        )
    })
}

fn value() -> impl Strategy<Value = f64> {
    prop_oneof![-0.5..0.5f64, select(&[-0.5, 0.0, 0.25])]
}

proptest! {
    #![proptest_config(config(16))]

    #[test]
    fn spins_and_bits_agree(
        upper in prop::array::uniform(prop::array::uniform(value())), bias in prop::array::uniform(value()),
        rule in select(&["gibbs", "metropolis"]), seed: u64,
    ) {
        let forms = both_forms(upper, bias);
        let trials = |step: &str| forms.clone().map(|form| Trial::new(&(form + step), seed));
        let sampling = trials(&format!("simulate {rule}(order = sequential, sweeps = 2, chains = 10000)")).map(Trial::at_one_level);
        let [spins, bits] = sampling.each_ref().map(|trial| Subspace::new(&trial.model, |_| None));
        prop_assert!(spins.0.energies.iter().zip(&bits.0.energies).all(|(a, b)| (a + spins.0.offset - b - bits.0.offset).abs() < ROUNDING));

        let target = (0..2).fold(spins.uniform(), |probabilities, _| spins.after_sweep(probabilities, sampling[0].simulation.dynamics(), 1.0));
        let descending = trials("simulate hopfield");
        for trial in &sampling {
            for backend in trial.bit_backends_and_reference() {
                prop_assert_eq!(fits(&spins.counts(&trial.run(backend).states.on), &target), Ok(()), "{:?}", backend);
            }
        }
        for backend in descending[0].bit_backends_and_reference() {
            let [a, b] = descending.each_ref().map(|trial| trial.run(backend));
            prop_assert!(a.states == b.states && (a.best.energy - b.best.energy).abs() < ROUNDING, "{backend:?}");
        }
    }

    #[test]
    fn a_cut_counts_the_edges_whose_ends_differ(kinds in prop::array::uniform2(select(&["spin", "binary"])), state in 0..32usize) {
        let weights = [[1.0, -2.0, 4.0], [0.5, 8.0, 16.0]];
        let text = format!(
            "units a: {}[2]\nunits b: {}[3]\nconnect c = bipartite(a, b)\nenergy = 3 * cut(c, weights = {weights:?})",
            kinds[0], kinds[1]
        );
        let is_on = |unit: usize| state >> unit & 1 == 1;
        let pairs = (0..2).flat_map(|i| (0..3).map(move |j| (i, j)));
        let cut: f64 = pairs.filter(|&(i, j)| is_on(i) != is_on(2 + j)).map(|(i, j)| weights[i][j]).sum();
        prop_assert_eq!(Trial::new(&text, 0).model.energy(is_on), 3.0 * cut);
    }
}
