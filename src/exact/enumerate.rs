//! Sums over every state of a model of spins and bits.
//!
//! The units are split into low and high ones. The energy among the low units is tabled once; each state of the high
//! units only adds a linear term to that table.

use nalgebra::DMatrix;
use rayon::prelude::*;

use super::Exact;
use crate::bits::ones;
use crate::model::{BitForm, Model};
use crate::observer::{Interrupted, Observer};

pub const MOST_ENUMERATED: usize = 30;

const MOST_LOW_UNITS: usize = 11;

/// The high states are cut into at most this many parts, whatever the number of threads, and joined in order.
const PARTS: u64 = 256;

pub fn enumerate(model: &Model, temperature: f64, observer: &dyn Observer) -> Result<Exact, Interrupted> {
    let form = BitForm::new(model);
    let table = Table::new(&form, temperature);
    let high_states = 1u64 << (form.units() - table.low_units);
    let length = high_states.div_ceil(PARTS);
    observer.begin("exact", high_states);
    let parts = (0..high_states / length).into_par_iter().map(|part| {
        let sums = table.sum(part * length..(part + 1) * length);
        observer.advance(length).map(|()| sums)
    });
    let parts: Result<Vec<Sums>, _> = parts.collect();
    observer.end();
    let sums = parts?.into_iter().reduce(|all, part| all.plus(part, temperature)).expect("there is a state");
    let marginal = |(kind, on): (&crate::graph::UnitKind, &f64)| kind.low() + kind.span() * on / sums.weight;
    Ok(Exact {
        temperature,
        log_z: sums.weight.ln() - sums.ground_energy / temperature,
        mean_energy: sums.energy / sums.weight,
        marginals: form.kinds.iter().zip(&sums.on).map(marginal).collect(),
        ground_energy: model.energy(|unit| sums.ground_state >> unit & 1 == 1),
        ground_state: form
            .kinds
            .iter()
            .enumerate()
            .map(|(unit, kind)| kind.value(sums.ground_state >> unit & 1 == 1).into())
            .collect(),
        relative_z: sums.weight,
    })
}

/// Sums over some states, each weighed by exp(-(E - ground_energy) / T), which cannot overflow.
pub struct Sums {
    pub ground_energy: f64,
    /// Its number.
    pub ground_state: u64,
    pub weight: f64,
    pub energy: f64,
    /// For each slot, the weight of the states in which it is on, or the weighted sum of its values.
    pub on: Vec<f64>,
}

impl Sums {
    pub fn none(slots: usize) -> Self {
        Self { ground_energy: f64::INFINITY, ground_state: 0, weight: 0.0, energy: 0.0, on: vec![0.0; slots] }
    }

    pub fn add(&mut self, energy: f64, state: u64, values: &[f64], temperature: f64) {
        if energy < self.ground_energy {
            let factor = if self.weight > 0.0 { ((energy - self.ground_energy) / temperature).exp() } else { 0.0 };
            self.on.iter_mut().chain([&mut self.weight, &mut self.energy]).for_each(|sum| *sum *= factor);
            (self.ground_energy, self.ground_state) = (energy, state);
        }
        let weight = ((self.ground_energy - energy) / temperature).exp();
        self.weight += weight;
        self.energy += weight * energy;
        self.on.iter_mut().zip(values).for_each(|(sum, value)| *sum += weight * value);
    }

    pub fn plus(self, other: Self, temperature: f64) -> Self {
        let (mut lower, higher) = if other.ground_energy < self.ground_energy { (other, self) } else { (self, other) };
        let factor = ((lower.ground_energy - higher.ground_energy) / temperature).exp();
        lower.weight += factor * higher.weight;
        lower.energy += factor * higher.energy;
        for (sum, on) in lower.on.iter_mut().zip(higher.on) {
            *sum += factor * on;
        }
        lower
    }
}

struct Table<'f> {
    form: &'f BitForm<'f>,
    couplings: DMatrix<f64>,
    temperature: f64,
    low_units: usize,
    /// The energy of each state of the low units, with the high ones off, less the constant.
    low_energies: Vec<f64>,
}

impl<'f> Table<'f> {
    fn new(form: &'f BitForm, temperature: f64) -> Self {
        let couplings =
            form.model.matrix().map_with_location(|i, j, w| w * form.kinds[i].span() * form.kinds[j].span());
        let low_units = form.units().min(MOST_LOW_UNITS);
        let mut table = Self { form, couplings, temperature, low_units, low_energies: Vec::new() };
        table.low_energies = (0..1 << low_units).map(|state| table.energy(state)).collect();
        table
    }

    fn pull(&self, unit: usize, state: u64) -> f64 {
        ones(state).map(|other| self.couplings[(other, unit)]).sum()
    }

    fn energy(&self, state: u64) -> f64 {
        -ones(state).map(|unit| self.form.linear[unit] + self.pull(unit, state) / 2.0).sum::<f64>()
    }

    fn sum(&self, high_states: std::ops::Range<u64>) -> Sums {
        let mut scratch = vec![0.0; self.low_energies.len()];
        let blocks = high_states.map(|high| self.sum_over_low(high << self.low_units, &mut scratch));
        blocks.reduce(|all, block| all.plus(block, self.temperature)).expect("a part has a state")
    }

    fn sum_over_low(&self, high: u64, values: &mut [f64]) -> Sums {
        // The energy that involves the high units, by doubling: turning on a low unit lowers it by that unit's pull.
        values[0] = self.form.constant + self.energy(high);
        for unit in 0..self.low_units {
            let (off, on) = values.split_at_mut(1 << unit);
            let pull = self.pull(unit, high);
            on.iter_mut().zip(off).for_each(|(on, off)| *on = *off - pull);
        }
        let (mut ground_energy, mut ground_state) = (f64::INFINITY, 0);
        for (low, (value, low_energy)) in values.iter_mut().zip(&self.low_energies).enumerate() {
            *value += low_energy;
            if *value < ground_energy {
                (ground_energy, ground_state) = (*value, high | low as u64);
            }
        }
        let mut energy = 0.0;
        for value in values.iter_mut() {
            let weight = ((ground_energy - *value) / self.temperature).exp();
            energy += weight * std::mem::replace(value, weight);
        }
        // Folding the table in half sums out its top unit.
        let mut on = vec![0.0; self.form.units()];
        for unit in (0..self.low_units).rev() {
            let (off_half, on_half) = values[..2 << unit].split_at_mut(1 << unit);
            on[unit] = on_half.iter().sum();
            off_half.iter_mut().zip(on_half).for_each(|(off, on)| *off += *on);
        }
        ones(high).for_each(|unit| on[unit] = values[0]);
        Sums { ground_energy, ground_state, weight: values[0], energy, on }
    }
}
