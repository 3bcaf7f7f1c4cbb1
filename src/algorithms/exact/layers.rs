//! Enumerates the states of some layers, and sums out the other layers in closed form. It takes any model of pairs.
//!
//! Given the other units, the gaussians are normal about the point of lowest energy, with a covariance that depends
//! only on T. So their integral is the weight of that point times a constant.

use std::ops::Range;

use ebmc_core::graph::formula::PairTerms;
use ebmc_core::graph::{Finite, Layer, Marginalisation, UnitKind};
use ebmc_core::model::{PairModel, sum_out_two_valued};
use ebmc_core::observer::{Interrupted, Observer};
use rayon::prelude::*;

use super::boltzmann::BoltzmannWeights;
use super::fields::{StateWithFields, WeightColumns};
use super::ground::TieTolerance;
use super::marginaliser::{Gaussians, Marginaliser};
use super::solution::Exact;
use super::sums::BoltzmannSums;
use crate::factors::Count;

/// The energy is updated from one state to the next, and so gathers rounding, for this many states at a time.
const CHUNK: u64 = 4096;

pub fn solve(
    model: &PairModel,
    measure: Option<&PairTerms>,
    split: &Marginalisation,
    temperature: f64,
    observer: &dyn Observer,
) -> Result<Exact, Interrupted> {
    let columns = WeightColumns::new(model);
    let layers = &model.graph.layers;
    let (gaussian, discrete): (Vec<_>, Vec<_>) =
        split.summed.iter().partition(|&&id| layers[id].kind == UnitKind::Gaussian);
    let layer_sum = LayerSum {
        marginaliser: Marginaliser::new(&columns, split.summing_only(gaussian)),
        clamped: columns.state(&vec![0.0; model.slots()]),
        discrete: discrete.into_iter().map(|id| &layers[id]).collect(),
        measure,
        temperature,
        tolerance: TieTolerance::new(model, split.states.clamp(256.0, CHUNK as f64)),
    };
    let (first_weight, first, _) = layer_sum.state(0);
    // The log of the constant that the integral over the gaussians contributes at T = 1.
    let log_volume = first_weight + model.energy_of(&first);
    observer.begin("exact", split.states as u64);
    let parts =
        layer_sum.marginaliser.parts().into_par_iter().map(|states| layer_sum.sum(states, log_volume, observer));
    let parts: Vec<BoltzmannSums> = parts.collect::<Result<_, _>>()?;
    let sums = parts.into_iter().reduce(|all, part| all.merge(part, temperature)).expect("there is a state");
    let gaussians = model.graph.kinds().filter(|&kind| kind == UnitKind::Gaussian).count() as f64;
    // At other temperatures each gaussian adds ln(T) / 2 to ln Z. Each adds T / 2 to the mean energy.
    let half_for_each = |x: f64| if gaussians > 0.0 { gaussians * x / 2.0 } else { 0.0 };
    let thermal_log_z = half_for_each(temperature.ln());
    let thermal_energy = measure.map_or(half_for_each(temperature), |measure| layer_sum.covariance_part(measure));
    let shifted_log_z = sums.shifted_log_z() + log_volume + thermal_log_z;
    let mean_energy = sums.energy / sums.weight + thermal_energy;
    let marginals = sums.values.iter().map(|sum| sum / sums.weight).collect();
    let ground = layer_sum.ground_state(sums.ground_state);
    Ok(Exact::new(model, temperature, &ground, sums.ground_level.degeneracy, shifted_log_z, mean_energy, marginals))
}

struct LayerSum<'s> {
    /// It integrates out the gaussians, and leaves the `discrete` summed layers at 0.
    marginaliser: Marginaliser<'s>,
    clamped: StateWithFields,
    discrete: Vec<&'s Layer>,
    /// What is averaged in place of the energy.
    measure: Option<&'s PairTerms>,
    temperature: f64,
    tolerance: TieTolerance,
}

impl LayerSum<'_> {
    /// The log weight, the values and the fields of one enumerated state.
    fn state(&self, index: u64) -> (f64, Vec<f64>, Vec<f64>) {
        let mut found = (0.0, Vec::new(), Vec::new());
        self.marginaliser.for_each(&self.clamped, index..index + 1, |log_weight, values, fields| {
            found = (log_weight, values.to_vec(), fields.to_vec());
        });
        found
    }

    /// What the gaussians' spread about their means adds to the mean of a measure.
    fn covariance_part(&self, measure: &PairTerms) -> f64 {
        let covariance = |i: usize, j: usize| match &self.marginaliser.gaussians {
            Some(Gaussians { slots, covariance, .. }) => match (slots.binary_search(&i), slots.binary_search(&j)) {
                (Ok(i), Ok(j)) => self.temperature * covariance[(i, j)],
                _ => 0.0,
            },
            None if i == j => self.temperature / self.marginaliser.columns.model.precision(i),
            None => 0.0,
        };
        let squares = measure.squares.iter().enumerate().filter(|(_, factor)| **factor != 0.0);
        let of_squares: f64 = squares.map(|(slot, factor)| factor * covariance(slot, slot)).sum();
        of_squares - measure.edges().map(|([i, j], weight)| weight * covariance(i, j)).sum::<f64>()
    }

    fn units(&self) -> impl Iterator<Item = (Finite, Range<usize>)> {
        self.discrete
            .iter()
            .flat_map(|layer| layer.units().map(|unit| (layer.kind.expect_finite(), layer.slots_of(unit))))
    }

    fn ground_state(&self, index: u64) -> Vec<f64> {
        let (_, mut values, fields) = self.state(index);
        for (domain, slots) in self.units() {
            let mut boltzmann = BoltzmannWeights::default();
            boltzmann
                .set_weights(domain.energies(&fields[slots.clone()]).map(|energy| (energy, 0.0)), self.temperature);
            domain.write(boltzmann.best, &mut values[slots]);
        }
        values
    }

    /// How many states of the summed layers have the lowest energy, given their fields.
    fn degeneracy(&self, fields: &[f64]) -> Count {
        self.units().fold(Count::ONE, |product, (domain, slots)| {
            let energies = domain.energies(&fields[slots]);
            product * self.tolerance.count_ties(energies.clone().fold(f64::INFINITY, f64::min), energies)
        })
    }

    fn sum(&self, states: Range<u64>, log_volume: f64, observer: &dyn Observer) -> Result<BoltzmannSums, Interrupted> {
        let slots = self.marginaliser.columns.model.slots();
        let mut sums = BoltzmannSums::zeros(slots, self.tolerance);
        let mut means = vec![0.0; slots];
        let mut boltzmann = BoltzmannWeights::default();
        for first in states.clone().step_by(CHUNK as usize) {
            let mut index = first;
            let end = states.end.min(first + CHUNK);
            self.marginaliser.for_each(&self.clamped, first..end, |log_weight, values, fields| {
                means.copy_from_slice(values);
                let mut min_energy = log_volume - log_weight;
                let mut shifted_log_z = 0.0;
                let mut product = 1.0;
                let mut energy = min_energy;
                for (domain, slots) in self.units() {
                    let fields = &fields[slots.clone()];
                    let means = &mut means[slots];
                    let (unit_min_energy, total) = if let ([field], [mean]) = (fields, &mut *means) {
                        *mean = field / self.temperature;
                        (-field.max(domain.value_of(0) * field), sum_out_two_valued(domain, mean).1)
                    } else {
                        let total = boltzmann
                            .set_weights(domain.energies(fields).map(|energy| (energy, 0.0)), self.temperature);
                        domain.write_means(&boltzmann.probabilities, means);
                        (boltzmann.min_energy, total)
                    };
                    min_energy += unit_min_energy;
                    product *= total;
                    // Multiplying is cheaper than taking logarithms, so take one only before the product overflows.
                    if product > 1e290 {
                        shifted_log_z += std::mem::replace(&mut product, 1.0).ln();
                    }
                    energy -= fields.iter().zip(means).map(|(field, mean)| field * *mean).sum::<f64>();
                }
                let factor = sums.rescale_for(min_energy, index, shifted_log_z + product.ln(), self.temperature);
                // The summed units are independent, so the mean of a product is the product of their means.
                sums.add(factor, 1.0, self.measure.map_or(energy, |measure| measure.value(&means)), &means);
                sums.ground_level.add(min_energy, || self.degeneracy(fields));
                index += 1;
            });
            observer.advance(end - first)?;
        }
        Ok(sums)
    }
}
