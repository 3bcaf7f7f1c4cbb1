//! Means and their standard errors.

use crate::engine::Measurement;

/// With fewer chains than this, each is cut into stretches, to have this many means to compare.
const FEWEST_MEANS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub mean: f64,
    /// NaN if there is only one value.
    pub stderr: f64,
}

impl Estimate {
    /// The mean of values that are taken to be independent.
    pub fn of(values: &[f64]) -> Self {
        let count = values.len() as f64;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        Self { mean, stderr: (squares / (count - 1.0) / count).sqrt() }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    pub energy: Estimate,
    pub magnetization: Estimate,
    pub absolute_magnetization: Estimate,
    pub m2: f64,
    pub m4: f64,
}

impl Statistics {
    /// Over every measurement of a stationary run, and otherwise over the final states.
    ///
    /// The error comes from the spread between independent chains, so it holds however slowly each one moves.
    pub fn new(chains: &[Vec<Measurement>], is_stationary: bool) -> Self {
        let chains: Vec<&[Measurement]> =
            chains.iter().map(|chain| if is_stationary { chain } else { &chain[chain.len() - 1..] }).collect();
        let stretches = FEWEST_MEANS.div_ceil(chains.len()).min(chains[0].len());
        let estimate = |quantity: fn(&Measurement) -> f64| {
            let mean = |stretch: &[Measurement]| stretch.iter().map(quantity).sum::<f64>() / stretch.len() as f64;
            let means = |count: usize| -> Vec<f64> {
                let cut = |chain: &[Measurement], k: usize| k * chain.len() / count;
                chains
                    .iter()
                    .flat_map(|chain| (0..count).map(move |k| mean(&chain[cut(chain, k)..cut(chain, k + 1)])))
                    .collect()
            };
            let whole = Estimate::of(&means(1));
            if stretches == 1 { whole } else { Estimate { stderr: Estimate::of(&means(stretches)).stderr, ..whole } }
        };
        Self {
            energy: estimate(|state| state.energy),
            magnetization: estimate(|state| state.magnetization),
            absolute_magnetization: estimate(|state| state.magnetization.abs()),
            m2: estimate(|state| state.magnetization.powi(2)).mean,
            m4: estimate(|state| state.magnetization.powi(4)).mean,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chains(energies: &[&[f64]]) -> Vec<Vec<Measurement>> {
        let measurement = |&energy: &f64| Measurement { energy, magnetization: -0.5 };
        energies.iter().map(|chain| chain.iter().map(measurement).collect()).collect()
    }

    #[test]
    fn chains_that_are_stuck_apart_give_a_wide_error() {
        let stuck: Vec<&[f64]> = [[1.0; 100].as_slice(), &[7.0; 100]].repeat(5);
        let statistics = Statistics::new(&chains(&stuck), true);
        assert_eq!((statistics.energy.mean, statistics.energy.stderr), (4.0, 1.0));
        assert_eq!((statistics.absolute_magnetization.mean, statistics.m2, statistics.m4), (0.5, 0.25, 0.0625));
    }

    #[test]
    fn annealing_counts_only_the_final_states() {
        let energy = Statistics::new(&chains(&[&[9.0, 1.0], &[9.0, 3.0]]), false).energy;
        assert_eq!((energy.mean, energy.stderr), (2.0, 1.0));
        assert!(Statistics::new(&chains(&[&[9.0, 1.0]]), false).energy.stderr.is_nan());
    }
}
