//! Sums over the states of some layers, with the others summed out in closed form in each. Units may be of any type.
//!
//! Given the other units, the gaussians lie about the point of lowest energy, with a covariance that only T changes. So
//! they count as that point, times one constant.

use std::ops::Range;

use rayon::prelude::*;

use super::boltzmann::BoltzmannWeights;
use super::sums::Sums;
use super::walk::Walker;
use super::{Exact, Marginalisation, Walk, Wiring};
use crate::graph::{Layer, UnitKind};
use crate::model::{PairModel, sum_out_two_valued};
use crate::observer::{Interrupted, Observer};

/// The most states that are listed.
const MOST_LISTED: f64 = 64.0;

pub fn solve(
    model: &PairModel,
    split: &Marginalisation,
    temperature: f64,
    observer: &dyn Observer,
) -> Result<Exact, Interrupted> {
    let (wiring, layers) = (Wiring::new(model), &model.graph.layers);
    let (gaussian, discrete): (Vec<_>, Vec<_>) =
        split.summed.iter().partition(|&&id| layers[id].kind == UnitKind::Gaussian);
    let summing = Summing {
        walk: Walk::new(&wiring, split.summing_only(gaussian)),
        origin: wiring.walker(&vec![0.0; model.slots()]),
        discrete: discrete.into_iter().map(|id| &layers[id]).collect(),
        temperature,
    };
    let (first_weight, first, _) = summing.state(0);
    let log_volume = first_weight + model.energy_of(&first);
    observer.begin("exact", split.states as u64);
    let parts = summing.walk.parts().into_par_iter().map(|states| summing.sum(states, log_volume, observer));
    let parts: Vec<Sums> = parts.collect::<Result<_, _>>()?;
    let sums = parts.into_iter().reduce(|all, part| all.plus(part, temperature)).expect("there is a state");
    let gaussians = model.graph.kinds().filter(|&kind| kind == UnitKind::Gaussian).count() as f64;
    let [log_spread, spread_energy] =
        [temperature.ln(), temperature].map(|x| if gaussians > 0.0 { gaussians * x / 2.0 } else { 0.0 });
    let (log_relative, mean_energy) =
        (sums.log_relative() + log_volume + log_spread, sums.energy / sums.weight + spread_energy);
    let marginals = sums.values.iter().map(|sum| sum / sums.weight).collect();
    Ok(Exact::new(model, temperature, &summing.lowest_state(sums.ground_state), log_relative, mean_energy, marginals))
}

struct Summing<'s> {
    /// It integrates the gaussians out, and leaves the other summed layers at 0.
    walk: Walk<'s>,
    origin: Walker,
    discrete: Vec<&'s Layer>,
    temperature: f64,
}

impl Summing<'_> {
    /// What the walk gives for one state.
    fn state(&self, index: u64) -> (f64, Vec<f64>, Vec<f64>) {
        let mut found = (0.0, Vec::new(), Vec::new());
        self.walk.for_each(&self.origin, index..index + 1, |log_weight, values, fields| {
            found = (log_weight, values.to_vec(), fields.to_vec());
        });
        found
    }

    fn units(&self) -> impl Iterator<Item = (UnitKind, Range<usize>)> {
        self.discrete.iter().flat_map(|layer| layer.units().map(|unit| (layer.kind, layer.slots_of(unit))))
    }

    fn lowest_state(&self, index: u64) -> Vec<f64> {
        let (_, mut values, fields) = self.state(index);
        for (kind, slots) in self.units() {
            let mut boltzmann = BoltzmannWeights::default();
            boltzmann.weigh(kind.energies(&fields[slots.clone()]).map(|energy| (energy, 0.0)), self.temperature);
            kind.write(boltzmann.best, &mut values[slots]);
        }
        values
    }

    fn sum(&self, states: Range<u64>, log_volume: f64, observer: &dyn Observer) -> Result<Sums, Interrupted> {
        const STRETCH: u64 = 4096;
        let slots = self.walk.wiring.model.slots();
        let (mut sums, mut means, mut boltzmann) = (Sums::none(slots), vec![0.0; slots], BoltzmannWeights::default());
        for first in states.clone().step_by(STRETCH as usize) {
            let (mut number, end) = (first, states.end.min(first + STRETCH));
            self.walk.for_each(&self.origin, first..end, |log_weight, values, fields| {
                means.copy_from_slice(values);
                let (mut lowest, mut log_relative, mut relative) = (log_volume - log_weight, 0.0, 1.0);
                let mut energy = lowest;
                for (kind, slots) in self.units() {
                    let (fields, means) = (&fields[slots.clone()], &mut means[slots]);
                    let (least, total) = if let ([field], [mean]) = (fields, &mut *means) {
                        *mean = field / self.temperature;
                        (-field.max(kind.low() * field), sum_out_two_valued(kind, mean).1)
                    } else {
                        let total =
                            boltzmann.weigh(kind.energies(fields).map(|energy| (energy, 0.0)), self.temperature);
                        kind.write_means(&boltzmann.chances, means);
                        (boltzmann.lowest, total)
                    };
                    (lowest, relative) = (lowest + least, relative * total);
                    // Many units share one logarithm.
                    if relative > 1e290 {
                        log_relative += std::mem::replace(&mut relative, 1.0).ln();
                    }
                    energy -= fields.iter().zip(means).map(|(field, mean)| field * *mean).sum::<f64>();
                }
                let factor = sums.admit(lowest, number, log_relative + relative.ln(), self.temperature);
                sums.add(factor, 1.0, energy, &means);
                number += 1;
            });
            observer.advance(end - first)?;
        }
        Ok(sums)
    }
}

/// Each state of a model that has few, with its energy, in the order of a truth table: the last unit changes fastest.
pub fn listed_states(model: &PairModel) -> Vec<(Vec<f64>, f64)> {
    let (split, mut listed) = (Marginalisation::of_every_state(&model.graph), Vec::new());
    if split.states <= MOST_LISTED && split.summed.is_empty() {
        let (wiring, states) = (Wiring::new(model), split.states as u64);
        Walk::new(&wiring, split).for_each(&wiring.walker(&vec![0.0; model.slots()]), 0..states, |_, values, _| {
            listed.push((model.graph.by_unit(values), model.energy_of(values)));
        });
    }
    listed.sort_by(|a, b| a.0.partial_cmp(&b.0).expect("states are whole numbers"));
    listed
}
