//! Sums over every state of a model of spins and bits.
//!
//! The units are split into low and high ones. The energy among the low units is tabled once; each state of the high
//! units only adds a linear term to that table.

use std::ops::Range;

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Exact;
use super::sums::Sums;
use crate::bits::ones;
use crate::engine::{SimdLevel, add_weights, fill_energies};
use crate::model::{BitForm, PairModel};
use crate::observer::{Interrupted, Observer};

/// Three tables of their states fit the fastest cache.
pub const LOW_UNITS: usize = 10;
const LOW_STATES: usize = 1 << LOW_UNITS;

/// The high states are cut into at most this many parts, whatever the number of threads, and joined in order.
const PARTS: u64 = 1024;

/// The model has at least [`LOW_UNITS`] units.
pub fn solve(
    model: &PairModel,
    temperature: f64,
    simd: SimdLevel,
    observer: &dyn Observer,
) -> Result<Exact, Interrupted> {
    let form = BitForm::new(model);
    let table = Table::new(&form, temperature, simd);
    let high_states = 1u64 << (form.units() - LOW_UNITS);
    let length = high_states.div_ceil(PARTS);
    observer.begin("exact", high_states);
    let parts = (0..high_states / length).into_par_iter().map(|part| {
        let sums = table.sum(part * length..(part + 1) * length);
        observer.advance(length).map(|()| sums)
    });
    let parts: Vec<Sums> = parts.collect::<Result<_, _>>()?;
    let sums = parts.into_iter().reduce(|all, part| all.plus(part, temperature)).expect("there is a state");
    let units = form.kinds.iter().zip(&sums.values);
    let marginals = units.map(|(kind, on)| kind.low() + kind.span() * on / sums.weight).collect();
    let units = form.kinds.iter().enumerate();
    let ground: Vec<f64> = units.map(|(unit, kind)| kind.value(sums.ground_state >> unit & 1 == 1).into()).collect();
    Ok(Exact::new(model, temperature, &ground, sums.log_relative(), sums.energy / sums.weight, marginals))
}

struct Table<'f> {
    form: &'f BitForm<'f>,
    couplings: DMatrix<f64>,
    temperature: f64,
    simd: SimdLevel,
    /// The energy of each state of the low units, with the high ones off, less the constant.
    low_energies: Vec<f64>,
}

impl<'f> Table<'f> {
    fn new(form: &'f BitForm, temperature: f64, simd: SimdLevel) -> Self {
        let couplings =
            form.model.matrix().map_with_location(|i, j, w| w * form.kinds[i].span() * form.kinds[j].span());
        let mut table = Self { form, couplings, temperature, simd, low_energies: Vec::new() };
        table.low_energies = (0..LOW_STATES as u64).map(|state| table.energy(state)).collect();
        table
    }

    fn pull(&self, unit: usize, state: u64) -> f64 {
        ones(state).map(|other| self.couplings[(other, unit)]).sum()
    }

    fn energy(&self, state: u64) -> f64 {
        -ones(state).map(|unit| self.form.linear[unit] + self.pull(unit, state) / 2.0).sum::<f64>()
    }

    /// What the high units add to each state of the low units from `first` on. Turning one on takes off its pull.
    fn pulls<const STATES: usize>(&self, first: usize, high: u64, all_off: f64) -> [f64; STATES] {
        let mut energies = [all_off; STATES];
        for bit in 0..STATES.ilog2() as usize {
            let ((off, on), pull) = (energies.split_at_mut(1 << bit), self.pull(first + bit, high));
            on.iter_mut().zip(off).for_each(|(on, off)| *on = *off - pull);
        }
        energies
    }

    /// Its values are the weight of the states in which each unit is on.
    fn sum(&self, high_states: Range<u64>) -> Sums {
        let units = self.form.units();
        // Until the end, the weight of each low state follows those.
        let (mut sums, mut energies) = (Sums::none(units + LOW_STATES), vec![0.0; LOW_STATES]);
        for high in high_states.map(|high| high << LOW_UNITS) {
            let coarse = self.pulls::<{ LOW_STATES / 64 }>(6, high, self.form.constant + self.energy(high));
            let lowest =
                fill_energies(self.simd, &mut energies, &self.low_energies, &coarse, &self.pulls(0, high, 0.0));
            if lowest < sums.ground_energy {
                let low = energies.iter().position(|&energy| energy == lowest).unwrap_or(0);
                sums.admit(lowest, high | low as u64, 0.0, self.temperature);
            }
            let [weight, energy] =
                add_weights(self.simd, &mut sums.values[units..], &energies, sums.ground_energy, self.temperature);
            sums.add(1.0, weight, energy, &[]);
            ones(high).for_each(|unit| sums.values[unit] += weight);
        }
        for (low, weight) in sums.values.split_off(units).into_iter().enumerate() {
            ones(low as u64).for_each(|unit| sums.values[unit] += weight);
        }
        sums
    }
}
