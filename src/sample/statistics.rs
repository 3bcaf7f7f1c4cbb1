//! Means, their standard errors, and what follows from the fluctuations about them.

use rayon::prelude::*;

use super::mixing::{Halves, mean_and_variance};
use crate::engine::Measurement;

/// Chains whose R-hat is above this have not mixed.
pub const HIGHEST_RHAT: f64 = 1.05;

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

    /// The mean of chains of one length, one after another, with an error that allows for their autocorrelation.
    fn along(values: &[f64], chains: usize) -> Self {
        let (mean, variance) = mean_and_variance(values);
        let Some(halves) = Halves::of(values, chains) else {
            let means: Vec<f64> = values.chunks(values.len() / chains).map(|chain| Self::of(chain).mean).collect();
            return Self::of(&means);
        };
        Self { mean, stderr: (variance / halves.effective_size()).sqrt() }
    }

    /// The mean of independent estimates.
    pub fn pooled(parts: impl ExactSizeIterator<Item = Self>) -> Self {
        let count = parts.len() as f64;
        let (sum, squares) =
            parts.fold((0.0, 0.0), |(sum, squares), part| (sum + part.mean, squares + part.stderr.powi(2)));
        Self { mean: sum / count, stderr: f64::sqrt(squares) / count }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { mean: self.mean * factor, stderr: self.stderr * factor }
    }

    /// It covers the truth 95% of the time.
    pub fn interval(self) -> [f64; 2] {
        [-1.96, 1.96].map(|errors| self.mean + errors * self.stderr)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Mixing {
    /// NaN if the quantity never changed.
    pub rhat: f64,
    pub effective_size: f64,
}

impl Mixing {
    fn of(values: &[f64], chains: usize) -> Option<Self> {
        let (rhat, effective_size) = Halves::of(values, chains).filter(|_| !values[0].is_nan())?.by_rank();
        Some(Self { rhat, effective_size })
    }

    /// R-hat is pooled as a root mean square, since the largest of many would be large by chance.
    fn pooled(parts: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let parts: Vec<Self> = parts.collect::<Option<_>>()?;
        let squares: Vec<f64> = parts.iter().map(|part| part.rhat.powi(2)).filter(|square| !square.is_nan()).collect();
        Some(Self {
            rhat: (squares.iter().sum::<f64>() / squares.len() as f64).sqrt(),
            effective_size: parts.iter().map(|part| part.effective_size).sum(),
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    pub energy: Estimate,
    pub magnetization: Estimate,
    pub absolute_magnetization: Estimate,
    pub m2: f64,
    pub m4: f64,
    /// Of the energy and of the absolute magnetisation. `None` if too few sweeps were averaged to tell.
    pub mixing: [Option<Mixing>; 2],
    /// The variances of those two.
    pub variances: [Estimate; 2],
    /// 1 - m4 / (3 m2²)
    pub binder: Estimate,
}

impl Statistics {
    /// Over every measurement of a stationary run, and otherwise over the final states.
    ///
    /// The chains fall into equal runs, one for each of `conditions`, and the spread between those is no error.
    pub fn new(chains: &[Vec<Measurement>], is_stationary: bool, conditions: usize) -> Self {
        let chains: Vec<&[Measurement]> =
            chains.iter().map(|chain| if is_stationary { chain } else { &chain[chain.len() - 1..] }).collect();
        let parts: Vec<Self> = chains.par_chunks(chains.len() / conditions).map(Self::of_one_distribution).collect();
        let pooled = |estimate: &dyn Fn(&Self) -> Estimate| Estimate::pooled(parts.iter().map(estimate));
        Self {
            energy: pooled(&|part| part.energy),
            magnetization: pooled(&|part| part.magnetization),
            absolute_magnetization: pooled(&|part| part.absolute_magnetization),
            m2: parts.iter().map(|part| part.m2).sum::<f64>() / conditions as f64,
            m4: parts.iter().map(|part| part.m4).sum::<f64>() / conditions as f64,
            mixing: [0, 1].map(|index| Mixing::pooled(parts.iter().map(|part| part.mixing[index]))),
            variances: [0, 1].map(|index| pooled(&|part| part.variances[index])),
            binder: pooled(&|part| part.binder),
        }
    }

    fn of_one_distribution(chains: &[&[Measurement]]) -> Self {
        let series = |quantity: &dyn Fn(&Measurement) -> f64| -> Vec<f64> {
            chains.iter().flat_map(|chain| chain.iter().map(quantity)).collect()
        };
        let along = |values: &[f64]| Estimate::along(values, chains.len());
        let judged = |values: Vec<f64>| {
            let estimate = along(&values);
            let squares: Vec<f64> = values.iter().map(|value| (value - estimate.mean).powi(2)).collect();
            (estimate, Mixing::of(&values, chains.len()), along(&squares))
        };
        let [m2, m4] = [2, 4].map(|power| mean_and_variance(&series(&|state| state.magnetization.powi(power))).0);
        // How far one draw moves the cumulant, to first order.
        let influence = |m: f64| (2.0 * m4 / m2 - m * m) * m * m / (3.0 * m2 * m2);
        let ((energy, magnetization), (absolute, binder)) = rayon::join(
            || (judged(series(&|state| state.energy)), along(&series(&|state| state.magnetization))),
            || {
                let absolute = judged(series(&|state| state.magnetization.abs()));
                (absolute, along(&series(&|state| influence(state.magnetization))))
            },
        );
        Self {
            energy: energy.0,
            magnetization,
            absolute_magnetization: absolute.0,
            m2,
            m4,
            mixing: [energy.1, absolute.1],
            variances: [energy.2, absolute.2],
            binder: Estimate { mean: 1.0 - m4 / (3.0 * m2 * m2), ..binder },
        }
    }

    /// `None` if there is no telling.
    pub fn is_mixed(&self) -> Option<bool> {
        const FEWEST_EFFECTIVE: f64 = 100.0;
        let is_enough = self.mixing.iter().flatten().all(|mixing| mixing.effective_size >= FEWEST_EFFECTIVE);
        if self.rhat() > HIGHEST_RHAT { Some(false) } else { (is_enough && !self.rhat().is_nan()).then_some(true) }
    }

    /// The higher R-hat.
    pub fn rhat(&self) -> f64 {
        self.mixing.iter().flatten().map(|mixing| mixing.rhat).fold(f64::NAN, f64::max)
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
        let statistics = Statistics::new(&chains(&stuck), true, 1);
        // Ten independent values would have an error of 1, and their twenty halves one of 0.69.
        assert!(statistics.energy.mean == 4.0 && (0.69..=1.0).contains(&statistics.energy.stderr));
        assert_eq!(statistics.rhat(), f64::INFINITY);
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
