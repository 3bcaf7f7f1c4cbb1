//! Sums and means over the free layers, with the others held fixed.

use rayon::prelude::*;

use super::walk::{Gaussians, Walk, Walker};
use crate::model::{Coupling, PairModel};

/// Sums of x_i, and of x_i x_j in the place of each weight.
pub struct Moments {
    pub slots: Vec<f64>,
    pub products: Vec<Coupling>,
}

impl Moments {
    pub fn zeros(model: &PairModel) -> Self {
        Self { slots: vec![0.0; model.slots()], products: model.couplings.iter().map(Coupling::zeroed).collect() }
    }

    fn values_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        self.products.iter_mut().map(Coupling::values_mut).chain([self.slots.as_mut_slice()])
    }

    pub fn add(&mut self, factor: f64, other: &Self) {
        let terms = other.products.iter().map(Coupling::values).chain([other.slots.as_slice()]);
        self.values_mut().zip(terms).for_each(|(sums, terms)| add_scaled(sums, factor, terms));
    }
}

fn add_scaled(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

/// Weighted sums in units of exp(peak), which cannot overflow.
struct Running {
    peak: f64,
    weight: f64,
    moments: Moments,
}

impl Running {
    /// Raises the peak if it must, and gives exp(log_weight) in its units.
    fn admit(&mut self, log_weight: f64) -> f64 {
        if log_weight > self.peak {
            let factor = (std::mem::replace(&mut self.peak, log_weight) - log_weight).exp();
            self.moments.values_mut().flatten().chain([&mut self.weight]).for_each(|sum| *sum *= factor);
        }
        (log_weight - self.peak).exp()
    }

    fn plus(mut self, other: Self) -> Self {
        let factor = self.admit(other.peak);
        self.weight += factor * other.weight;
        self.moments.add(factor, &other.moments);
        self
    }
}

impl Walk<'_> {
    /// ln Σ exp(-E)
    pub fn log_sum(&self, origin: &Walker) -> f64 {
        let total = self.sum(origin, 0, &[]);
        total.peak + total.weight.ln()
    }

    /// The mean of every slot.
    pub fn means(&self, origin: &Walker) -> Vec<f64> {
        let total = self.sum(origin, self.wiring.model.slots(), &[]);
        total.moments.slots.iter().map(|sum| sum / total.weight).collect()
    }

    /// Adds a multiple of the means of x_i and x_i x_j.
    pub fn add_moments(&self, origin: &Walker, factor: f64, sums: &mut Moments) {
        let (model, split) = (self.wiring.model, &self.split);
        // Beside a fixed slot, the mean of a product is the product of the means.
        let is_free = |layer| split.summed.contains(&layer) || split.enumerated.contains(&layer);
        let varies = |coupling: &Coupling| coupling.layers().into_iter().all(is_free);
        let varying: Vec<&Coupling> = model.couplings.iter().filter(|coupling| varies(coupling)).collect();
        let Running { weight, moments: Moments { slots, products }, .. } = self.sum(origin, model.slots(), &varying);
        let (means, mut products) = (slots.iter().map(|sum| sum / weight).collect::<Vec<_>>(), products.iter());
        add_scaled(&mut sums.slots, factor, &means);
        for sums in &mut sums.products {
            let Some(products) = varies(sums).then(|| products.next()).flatten() else {
                sums.add_products(&model.graph, factor, &means);
                continue;
            };
            add_scaled(sums.values_mut(), factor / weight, products.values());
            if let Some(Gaussians { slots, covariance, .. }) = &self.gaussians {
                sums.update(&model.graph, |i, j, sum| match (slots.binary_search(&i), slots.binary_search(&j)) {
                    (Ok(i), Ok(j)) => sum + factor * covariance[(i, j)],
                    _ => sum,
                });
            }
        }
    }

    /// Keeps sums for the first `slots` slots, and for some couplings.
    fn sum(&self, origin: &Walker, slots: usize, couplings: &[&Coupling]) -> Running {
        let part = |states| {
            let moments = Moments {
                slots: vec![0.0; slots],
                products: couplings.iter().map(|coupling| coupling.zeroed()).collect(),
            };
            let mut total = Running { peak: f64::NEG_INFINITY, weight: 0.0, moments };
            self.for_each(origin, states, |log_weight, means, _| {
                let weight = total.admit(log_weight);
                total.weight += weight;
                add_scaled(&mut total.moments.slots, weight, means);
                total
                    .moments
                    .products
                    .iter_mut()
                    .for_each(|sums| sums.add_products(&self.wiring.model.graph, weight, means));
            });
            total
        };
        let parts: Vec<Running> = self.parts().into_par_iter().map(part).collect();
        parts.into_iter().reduce(Running::plus).expect("there is a state")
    }
}
