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
    /// The chains fall into equal runs, one for each of `conditions`, and the spread between those is no error.
    pub fn new(chains: &[Vec<Measurement>], is_stationary: bool, conditions: usize) -> Self {
        let chains: Vec<&[Measurement]> =
            chains.iter().map(|chain| if is_stationary { chain } else { &chain[chain.len() - 1..] }).collect();
        let estimate = |quantity: Quantity| {
            let parts: Vec<Estimate> =
                chains.chunks(chains.len() / conditions).map(|alike| estimate(alike, quantity)).collect();
            Estimate {
                mean: parts.iter().map(|part| part.mean).sum::<f64>() / conditions as f64,
                stderr: parts.iter().map(|part| part.stderr.powi(2)).sum::<f64>().sqrt() / conditions as f64,
            }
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

type Quantity = fn(&Measurement) -> f64;

fn estimate(chains: &[&[Measurement]], quantity: Quantity) -> Estimate {
    let length = chains[0].len();
    let mean = |stretch: &[Measurement]| stretch.iter().map(quantity).sum::<f64>() / stretch.len() as f64;
    let over_stretches = |count: usize| {
        let means = chains
            .iter()
            .flat_map(|chain| (0..count).map(|k| mean(&chain[k * length / count..(k + 1) * length / count])));
        Estimate::of(&means.collect::<Vec<_>>())
    };
    Estimate { stderr: over_stretches(FEWEST_MEANS.div_ceil(chains.len()).min(length)).stderr, ..over_stretches(1) }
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
        let statistics = Statistics::new(&chains(&stuck), true, 1);
        assert_eq!((statistics.energy.mean, statistics.energy.stderr), (4.0, 1.0));
        assert_eq!((statistics.absolute_magnetization.mean, statistics.m2, statistics.m4), (0.5, 0.25, 0.0625));
    }

    #[test]
    fn the_difference_between_clamps_is_no_error() {
        let energy = Statistics::new(&chains(&[&[0.0], &[6.0], &[100.0], &[108.0]]), false, 2).energy;
        assert_eq!((energy.mean, energy.stderr), (53.5, 2.5));
    }

    #[test]
    fn annealing_counts_only_the_final_states() {
        let energy = Statistics::new(&chains(&[&[9.0, 1.0], &[9.0, 3.0]]), false, 1).energy;
        assert_eq!((energy.mean, energy.stderr), (2.0, 1.0));
        assert!(Statistics::new(&chains(&[&[9.0, 1.0]]), false, 1).energy.stderr.is_nan());
    }
}
