//! The statistics of a step's energy and magnetisation.

use ebmc_core::statistics::{ChainMean, Estimate, Mixing, binder, mean_and_variance};
use ebmc_engine::Measurement;
use rayon::prelude::*;

use super::observables::Observable;
use super::overlap::Overlap;

/// Chains whose R-hat is above this have not mixed.
pub const MAX_RHAT: f64 = 1.05;
/// Vehtari and others (2021) trust chains only with an R-hat up to this, and an effective size of `MIN_EFFECTIVE_SIZE`.
pub const GOOD_RHAT: f64 = 1.01;
pub const MIN_EFFECTIVE_SIZE: f64 = 400.0;
/// Stationary chains drift by more standard errors than this in under one run in a thousand.
const MAX_DRIFT: f64 = 4.0;

#[derive(Clone, Debug, Default)]
pub struct Statistics {
    pub energy: Estimate,
    pub magnetization: Estimate,
    /// In this, and in all that follow from m, a bit n is read as the spin 2n - 1.
    pub absolute_magnetization: Estimate,
    pub m2: f64,
    pub m4: f64,
    /// R-hat and ESS of the energy and of |m|. `None` if too few sweeps were averaged to tell.
    pub mixing: [Option<Mixing>; 2],
    /// Those of m. `None` also if it has only one sign, or if chains differ in it as a symmetry allows.
    pub signed_mixing: Option<Mixing>,
    /// The highest R-hat among the units' means, less what chance and the model's symmetries explain.
    pub unit_rhat: Option<f64>,
    /// The 95% confidence intervals of the means of the energy and of |m|.
    pub intervals: [Option<[f64; 2]>; 2],
    /// The variances of the energy and of |m|.
    pub variances: [Estimate; 2],
    /// The Binder cumulant, 1 - m4 / (3 m2²).
    pub binder: Estimate,
    /// Each item of each of the spec's own measures.
    pub measures: Vec<Observable>,
    pub overlap: Option<Overlap>,
    /// If the states come from no chain: whether they are as good as independent.
    pub are_independent: Option<bool>,
}

/// The statistics of one quantity, in chains of one distribution.
struct Analysis {
    mean: ChainMean,
    mixing: Option<Mixing>,
    variance: Estimate,
}

impl Analysis {
    fn of(values: &[f64], chains: usize) -> Self {
        let mean = ChainMean::of(values, chains);
        let squares: Vec<f64> = values.iter().map(|value| (value - mean.estimate.mean).powi(2)).collect();
        Self { mean, mixing: Mixing::of(values, chains), variance: ChainMean::of(&squares, chains).estimate }
    }
}

impl Statistics {
    /// Over every measurement of a stationary run, and otherwise over the final states. `spins` has each chain's
    /// magnetisations in those, with bits read as spins.
    ///
    /// The chains are in equal blocks, one for each of `conditions` clamps. Differences between blocks are not error.
    pub fn new(chains: &[Vec<Measurement>], spins: &[Vec<f64>], is_stationary: bool, conditions: usize) -> Self {
        let chains: Vec<&[Measurement]> =
            chains.iter().map(|chain| if is_stationary { chain } else { &chain[chain.len() - 1..] }).collect();
        let block = chains.len() / conditions;
        let blocks = chains.par_chunks(block).zip(spins.par_chunks(block));
        let (parts, means): (Vec<Self>, Vec<[ChainMean; 2]>) =
            blocks.map(|(chains, spins)| Self::of_one_distribution(chains, spins)).unzip();
        let pooled = |estimate: &dyn Fn(&Self) -> Estimate| Estimate::pooled(parts.iter().map(estimate));
        Self {
            energy: pooled(&|part| part.energy),
            magnetization: pooled(&|part| part.magnetization),
            absolute_magnetization: pooled(&|part| part.absolute_magnetization),
            m2: parts.iter().map(|part| part.m2).sum::<f64>() / conditions as f64,
            m4: parts.iter().map(|part| part.m4).sum::<f64>() / conditions as f64,
            mixing: [0, 1].map(|index| Mixing::pooled(parts.iter().map(|part| part.mixing[index]))),
            intervals: [0, 1].map(|index| ChainMean::pooled(means.iter().map(|means| means[index])).interval()),
            variances: [0, 1].map(|index| pooled(&|part| part.variances[index])),
            binder: pooled(&|part| part.binder),
            ..Self::default()
        }
    }

    /// Also returns the means of the energy and of |m|, from which the intervals are found.
    fn of_one_distribution(chains: &[&[Measurement]], spins: &[Vec<f64>]) -> (Self, [ChainMean; 2]) {
        let series = |quantity: &dyn Fn(&Measurement) -> f64| -> Vec<f64> {
            chains.iter().flat_map(|chain| chain.iter().map(quantity)).collect()
        };
        let of_spins = |quantity: &dyn Fn(f64) -> f64| -> Vec<f64> {
            spins.iter().flatten().map(|&magnetization| quantity(magnetization)).collect()
        };
        let estimate_of = |values: &[f64]| ChainMean::of(values, chains.len()).estimate;
        let analysed = |values: Vec<f64>| Analysis::of(&values, chains.len());
        let [m2, m4] = [2, 4].map(|power| mean_and_variance(&of_spins(&|m| m.powi(power))).0);
        let ((energy, magnetization), (absolute, binder)) = rayon::join(
            || (analysed(series(&|state| state.energy)), estimate_of(&series(&|state| state.magnetization))),
            || {
                let absolute = analysed(of_spins(&f64::abs));
                (absolute, estimate_of(&of_spins(&|m| binder::influence([m2, m4], m))))
            },
        );
        let statistics = Self {
            energy: energy.mean.estimate,
            magnetization,
            absolute_magnetization: absolute.mean.estimate,
            m2,
            m4,
            mixing: [energy.mixing, absolute.mixing],
            variances: [energy.variance, absolute.variance],
            binder: Estimate { mean: binder::cumulant([m2, m4]), ..binder },
            ..Self::default()
        };
        (statistics, [energy.mean, absolute.mean])
    }

    /// `None` if the chains show no fault, but are too short to be trusted.
    pub fn is_mixed(&self) -> Option<bool> {
        if self.are_independent.is_some() {
            return self.are_independent;
        }
        if self.rhat() > MAX_RHAT || self.is_drifting() {
            return Some(false);
        }
        (self.rhat() <= GOOD_RHAT && self.has_enough_samples()).then_some(true)
    }

    /// Whether one quantity would leave the verdict that the chains agree.
    pub(super) fn is_trusted(Mixing { rhat, effective_size, drift }: Mixing) -> bool {
        rhat <= GOOD_RHAT && effective_size >= MIN_EFFECTIVE_SIZE && drift.abs() <= MAX_DRIFT
    }

    fn all_mixing(&self) -> impl Iterator<Item = Mixing> {
        self.mixing.into_iter().chain([self.signed_mixing, self.worst_of_measures(), self.overlap_mixing()]).flatten()
    }

    pub fn overlap_mixing(&self) -> Option<Mixing> {
        self.overlap?.mixing
    }

    /// Per unit, at a fixed temperature: the heat capacity var(E) / (N T²), and the susceptibility N var(|m|) / T.
    pub fn heat_capacity_and_susceptibility(&self, temperature: f64, units: usize) -> [Estimate; 2] {
        let [energy, magnetization] = self.variances;
        let units = units as f64;
        [energy.scaled(1.0 / (units * temperature * temperature)), magnetization.scaled(units / temperature)]
    }

    /// The highest R-hat, the lowest ESS and the largest drift among the measures that are not constant.
    pub fn worst_of_measures(&self) -> Option<Mixing> {
        let varying = self.measures.iter().filter_map(|item| item.mixing).filter(|mixing| !mixing.rhat.is_nan());
        // The largest of n normal draws is near √(2 ln n) by chance alone.
        let discount = (1.0 + 2.0 * (varying.clone().count() as f64).ln() / MAX_DRIFT.powi(2)).sqrt();
        let worst = varying.reduce(|a, b| Mixing {
            rhat: a.rhat.max(b.rhat),
            effective_size: a.effective_size.min(b.effective_size),
            drift: a.drift.abs().max(b.drift.abs()),
        })?;
        Some(Mixing { drift: worst.drift / discount, ..worst })
    }

    /// The lowest among all that is watched. It is NaN if that is nothing.
    pub fn effective_size(&self) -> f64 {
        self.all_mixing().map(|mixing| mixing.effective_size).fold(f64::NAN, f64::min)
    }

    pub fn has_enough_samples(&self) -> bool {
        self.all_mixing().all(|mixing| mixing.effective_size >= MIN_EFFECTIVE_SIZE)
    }

    pub fn is_drifting(&self) -> bool {
        self.all_mixing().any(|mixing| mixing.drift.abs() > MAX_DRIFT)
    }

    /// The highest R-hat. The snapshots are too few for the units' means alone to show that the chains agree.
    pub fn rhat(&self) -> f64 {
        let of_units = self.unit_rhat.filter(|&rhat| rhat > GOOD_RHAT);
        self.all_mixing().map(|mixing| mixing.rhat).chain(of_units).fold(f64::NAN, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(energies: &[&[f64]], is_stationary: bool, conditions: usize) -> Statistics {
        let measurement = |&energy: &f64| Measurement { energy, magnetization: -0.5 };
        let chains: Vec<Vec<_>> = energies.iter().map(|chain| chain.iter().map(measurement).collect()).collect();
        let spins = vec![vec![-0.5; if is_stationary { energies[0].len() } else { 1 }]; energies.len()];
        Statistics::new(&chains, &spins, is_stationary, conditions)
    }

    #[test]
    fn chains_that_are_stuck_apart_give_a_wide_error() {
        let stuck: Vec<&[f64]> = [[1.0; 100].as_slice(), &[7.0; 100]].repeat(5);
        let statistics = of(&stuck, true, 1);
        // Ten independent values would have an error of 1, and their twenty halves one of 0.69.
        assert!(statistics.energy.mean == 4.0 && (0.69..=1.0).contains(&statistics.energy.stderr));
        assert_eq!(statistics.rhat(), f64::INFINITY);
        assert_eq!((statistics.absolute_magnetization.mean, statistics.m2, statistics.m4), (0.5, 0.25, 0.0625));
    }

    #[test]
    fn the_difference_between_clamps_is_no_error() {
        let energy = of(&[&[0.0], &[6.0], &[100.0], &[108.0]], false, 2).energy;
        assert_eq!((energy.mean, energy.stderr), (53.5, 2.5));
    }

    #[test]
    fn annealing_counts_only_the_final_states() {
        let energy = of(&[&[9.0, 1.0], &[9.0, 3.0]], false, 1).energy;
        assert_eq!((energy.mean, energy.stderr), (2.0, 1.0));
        assert!(of(&[&[9.0, 1.0]], false, 1).energy.stderr.is_nan());
    }
}
