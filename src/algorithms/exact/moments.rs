//! The partition function and the moments of the free layers at T = 1, with the other layers clamped.

use ebmc_core::model::{Coupling, PairModel};
use rayon::prelude::*;

use super::fields::StateWithFields;
use super::marginaliser::{Gaussians, Marginaliser};

/// Sums of x_i for each slot, and of x_i x_j laid out as the weights are.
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

/// Weighted sums divided by exp(log_scale), so that they cannot overflow.
struct ScaledSums {
    log_scale: f64,
    weight: f64,
    moments: Moments,
}

impl ScaledSums {
    /// Raises the scale to `log_weight` if that is larger, and returns exp(log_weight - log_scale).
    fn rescale_for(&mut self, log_weight: f64) -> f64 {
        if log_weight > self.log_scale {
            let factor = (std::mem::replace(&mut self.log_scale, log_weight) - log_weight).exp();
            self.moments.values_mut().flatten().chain([&mut self.weight]).for_each(|sum| *sum *= factor);
        }
        (log_weight - self.log_scale).exp()
    }

    fn merge(mut self, other: Self) -> Self {
        let factor = self.rescale_for(other.log_scale);
        self.weight += factor * other.weight;
        self.moments.add(factor, &other.moments);
        self
    }
}

impl Marginaliser<'_> {
    /// ln Σ exp(-E)
    pub fn log_sum(&self, clamped: &StateWithFields) -> f64 {
        let total = self.sum(clamped, 0, &[]);
        total.log_scale + total.weight.ln()
    }

    /// The mean of every slot.
    pub fn means(&self, clamped: &StateWithFields) -> Vec<f64> {
        let total = self.sum(clamped, self.columns.model.slots(), &[]);
        total.moments.slots.iter().map(|sum| sum / total.weight).collect()
    }

    /// Adds a multiple of the means of x_i and x_i x_j.
    pub fn add_moments(&self, clamped: &StateWithFields, factor: f64, sums: &mut Moments) {
        let model = self.columns.model;
        // If either slot is clamped, the mean of the product is the product of the means.
        let varies = |coupling: &Coupling| coupling.layers().into_iter().all(|layer| self.is_free(layer));
        let varying: Vec<&Coupling> = model.couplings.iter().filter(|coupling| varies(coupling)).collect();
        let ScaledSums { weight, moments: Moments { slots, products }, .. } =
            self.sum(clamped, model.slots(), &varying);
        let means = slots.iter().map(|sum| sum / weight).collect::<Vec<_>>();
        let mut products = products.iter();
        add_scaled(&mut sums.slots, factor, &means);
        for sums in &mut sums.products {
            if !varies(sums) {
                sums.add_products(&model.graph, factor, &means);
                continue;
            }
            let products = products.next().expect("each coupling that varies has its sums");
            add_scaled(sums.values_mut(), factor / weight, products.values());
            if let Some(Gaussians { slots, covariance, .. }) = &self.gaussians {
                sums.update(&model.graph, |i, j, sum| match (slots.binary_search(&i), slots.binary_search(&j)) {
                    (Ok(i), Ok(j)) => sum + factor * covariance[(i, j)],
                    _ => sum,
                });
            }
        }
    }

    /// Sums over the states, with the moments of only the first `slots` slots and of `couplings`.
    fn sum(&self, clamped: &StateWithFields, slots: usize, couplings: &[&Coupling]) -> ScaledSums {
        let part = |states| {
            let moments = Moments {
                slots: vec![0.0; slots],
                products: couplings.iter().map(|coupling| coupling.zeroed()).collect(),
            };
            let mut total = ScaledSums { log_scale: f64::NEG_INFINITY, weight: 0.0, moments };
            self.for_each(clamped, states, |log_weight, means, _| {
                let weight = total.rescale_for(log_weight);
                total.weight += weight;
                add_scaled(&mut total.moments.slots, weight, means);
                for sums in &mut total.moments.products {
                    sums.add_products(&self.columns.model.graph, weight, means);
                }
            });
            total
        };
        let parts: Vec<ScaledSums> = self.parts().into_par_iter().map(part).collect();
        parts.into_iter().reduce(ScaledSums::merge).expect("there is a state")
    }
}
