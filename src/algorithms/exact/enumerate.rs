//! Sums over every state of a model of spins and bits.
//!
//! The units are split into low and high ones. The energy among the low units is tabulated once, and each state of the
//! high units adds only a linear term to that table.

use std::ops::Range;

use ebmc_core::bits::ones;
use ebmc_core::graph::formula::PairTerms;
use ebmc_core::model::{BitForm, PairModel};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_engine::{SimdLevel, add_weights, fill_energies};
use nalgebra::DMatrix;
use rayon::prelude::*;

use super::ground::TieTolerance;
use super::solution::Exact;
use super::sums::BoltzmannSums;

/// Three tables over the states of this many units fit in the L1 cache.
pub const LOW_UNITS: usize = 10;
const LOW_STATES: usize = 1 << LOW_UNITS;

/// The high states are cut into at most this many parts, whatever the number of threads, and joined in order.
const MAX_PARTS: u64 = 1024;

/// An energy is a sum of sums over at most 36 units, and bits have up to 4 times the weights of spins.
const ROUNDINGS: f64 = 256.0;

/// The model has at least [`LOW_UNITS`] units.
pub fn solve(
    model: &PairModel,
    measure: Option<&PairTerms>,
    temperature: f64,
    simd: SimdLevel,
    observer: &dyn Observer,
) -> Result<Exact, Interrupted> {
    let form = BitForm::new(model);
    let table = EnergyTable::new(&form, temperature, simd);
    let measure = measure.map(|measure| model.of_pair_terms(measure));
    let measured_form = measure.as_ref().map(BitForm::new);
    let measured_table = measured_form.as_ref().map(|form| EnergyTable::new(form, temperature, simd));
    let high_states = 1u64 << (form.units() - LOW_UNITS);
    let length = high_states.div_ceil(MAX_PARTS);
    observer.begin("exact", high_states);
    let parts = (0..high_states / length).into_par_iter().map(|part| {
        let sums = table.sum(part * length..(part + 1) * length, measured_table.as_ref());
        observer.advance(length).map(|()| sums)
    });
    let parts: Vec<BoltzmannSums> = parts.collect::<Result<_, _>>()?;
    let sums = parts.into_iter().reduce(|all, part| all.merge(part, temperature)).expect("there is a state");
    let units = form.model.graph.kinds().zip(&sums.values);
    let marginals = units.map(|(kind, on)| kind.low() + kind.span() * on / sums.weight).collect();
    let units = form.model.graph.kinds().enumerate();
    let ground: Vec<f64> = units.map(|(unit, kind)| kind.value(sums.ground_state >> unit & 1 == 1).into()).collect();
    Ok(Exact::new(
        model,
        temperature,
        &ground,
        sums.ground_level.degeneracy,
        sums.shifted_log_z(),
        sums.energy / sums.weight,
        marginals,
    ))
}

struct EnergyTable<'f> {
    form: &'f BitForm<'f>,
    couplings: DMatrix<f64>,
    temperature: f64,
    simd: SimdLevel,
    tolerance: TieTolerance,
    /// The energy of each state of the low units, with the high ones off, less the constant.
    low_energies: Vec<f64>,
}

impl<'f> EnergyTable<'f> {
    fn new(form: &'f BitForm, temperature: f64, simd: SimdLevel) -> Self {
        let couplings = form.model.matrix().map_with_location(|i, j, w| w * form.kind(i).span() * form.kind(j).span());
        let tolerance = TieTolerance::new(form.model, ROUNDINGS);
        let mut table = Self { form, couplings, temperature, simd, tolerance, low_energies: Vec::new() };
        table.low_energies = (0..LOW_STATES as u64).map(|state| table.energy(state)).collect();
        table
    }

    fn field(&self, unit: usize, state: u64) -> f64 {
        ones(state).map(|other| self.couplings[(other, unit)]).sum()
    }

    fn energy(&self, state: u64) -> f64 {
        -ones(state).map(|unit| self.form.linear[unit] + self.field(unit, state) / 2.0).sum::<f64>()
    }

    /// The energy that the state `high` adds to each state of the low units from `first` on. It is `all_off` where
    /// those are all 0, and turning one on subtracts its field.
    fn linear_energies<const STATES: usize>(&self, first: usize, high: u64, all_off: f64) -> [f64; STATES] {
        let mut energies = [all_off; STATES];
        for bit in 0..STATES.ilog2() as usize {
            let (off, on) = energies.split_at_mut(1 << bit);
            let field = self.field(first + bit, high);
            on.iter_mut().zip(off).for_each(|(on, off)| *on = *off - field);
        }
        energies
    }

    /// Fills in the energy of each state of the low units, beside the state `high`. Returns the lowest.
    fn fill(&self, high: u64, energies: &mut [f64]) -> f64 {
        let coarse = self.linear_energies::<{ LOW_STATES / 64 }>(6, high, self.form.constant + self.energy(high));
        fill_energies(self.simd, energies, &self.low_energies, &coarse, &self.linear_energies(0, high, 0.0))
    }

    /// The `values` of the result are, for each unit, the total weight of the states in which it is on.
    fn sum(&self, high_states: Range<u64>, measure: Option<&Self>) -> BoltzmannSums {
        let units = self.form.units();
        // During the loop, `values` also holds the weight of each low state, after those of the units.
        let mut sums = BoltzmannSums::zeros(units + LOW_STATES, self.tolerance);
        let mut energies = vec![0.0; LOW_STATES];
        for high in high_states.map(|high| high << LOW_UNITS) {
            let min_energy = self.fill(high, &mut energies);
            sums.ground_level.add(min_energy, || self.tolerance.count_ties(min_energy, energies.iter().copied()));
            if min_energy < sums.ground_energy {
                let low = energies.iter().position(|&energy| energy == min_energy).unwrap_or(0);
                sums.rescale_for(min_energy, high | low as u64, 0.0, self.temperature);
            }
            let [weight, mut energy] =
                add_weights(self.simd, &mut sums.values[units..], &energies, sums.ground_energy, self.temperature);
            if let Some(measure) = measure {
                let mut weights = [0.0; LOW_STATES];
                add_weights(self.simd, &mut weights, &energies, sums.ground_energy, self.temperature);
                measure.fill(high, &mut energies);
                energy = weights.iter().zip(&energies).map(|(weight, value)| weight * value).sum();
            }
            sums.add(1.0, weight, energy, &[]);
            ones(high).for_each(|unit| sums.values[unit] += weight);
        }
        for (low, weight) in sums.values.split_off(units).into_iter().enumerate() {
            ones(low as u64).for_each(|unit| sums.values[unit] += weight);
        }
        sums
    }
}
