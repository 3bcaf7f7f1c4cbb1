//! Gradient ascent on the log-likelihood, one update at a time.
//!
//! Each update's draws are keyed by its number, so a [`Snapshot`] taken between any two is all that resuming needs.

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::ascent::Ascent;
use super::gradient::{Gradient, infer};
use crate::engine::SimdLevel;
use crate::engine::batch::{Kernels, Matrix};
use crate::graph::{GradientRule, Graph, Training};
use crate::model::Model;
use crate::random::Key;
use crate::sample::{Network, Particles};

/// A point of the learning curve.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Epoch {
    /// From 1.
    pub epoch: usize,
    /// The mean log p of the validation rows, or else of the training rows.
    pub likelihood: f64,
}

pub struct Snapshot {
    /// How many updates are done.
    pub updates: usize,
    /// Row-major, by name.
    pub arrays: Vec<(String, Vec<f32>)>,
}

pub struct Trainer<'t> {
    training: &'t Training,
    network: Network<'t>,
    ascent: Ascent,
    gradient: Gradient,
    /// The persistent chains. Other rules keep a single one, unused.
    chains: Particles,
    /// The epoch whose order the rows are in.
    order: Option<(usize, Vec<usize>)>,
    key: Key,
    pub updates: usize,
}

impl<'t> Trainer<'t> {
    pub fn new(graph: &'t Graph, model: &Model, training: &'t Training, simd: SimdLevel, key: Key) -> Self {
        let kernels = Kernels { simd, is_threaded: true };
        let network = Network::new(graph, model, kernels);
        let mut stream = key.child("chains").stream(0);
        let count = if training.rule == GradientRule::Pcd { training.chains } else { 1 };
        let rows: Vec<usize> =
            (0..count).map(|_| rand::RngExt::random_range(&mut stream, 0..training.data.count())).collect();
        let chains = infer(&network, training, &rows, kernels, &mut stream);
        let (ascent, gradient) = (Ascent::new(&network, training, kernels), Gradient::zeros(&network));
        Self { training, network, ascent, gradient, chains, order: None, key, updates: 0 }
    }

    pub fn write_to(&self, model: &mut Model) {
        self.network.write_to(model);
    }

    /// Returns whether every parameter is still finite. The exact rule uses `model` to work in f64.
    pub fn update(&mut self, model: &mut Model) -> bool {
        let training = self.training;
        let (epoch, batch) = (self.updates / training.batches(), self.updates % training.batches());
        self.order.take_if(|(shuffled_for, _)| *shuffled_for != epoch);
        let (_, order) = self.order.get_or_insert_with(|| {
            let mut order: Vec<usize> = (0..training.data.count()).collect();
            order.shuffle(&mut self.key.child("rows").stream(epoch));
            (epoch, order)
        });
        // Batches differ in size by at most one row, so that no stray few get a whole update.
        let boundary = |batch: usize| (batch as u128 * order.len() as u128 / training.batches() as u128) as usize;
        let rows = &order[boundary(batch)..boundary(batch + 1)];
        if training.rule == GradientRule::Exact {
            self.network.write_to(model);
            self.gradient = Gradient::exact(&self.network, model, &training.data, rows);
        } else {
            self.gradient.sample(&self.network, training, rows, &mut self.chains, &mut self.key.stream(self.updates));
        }
        self.updates += 1;
        self.ascent.step(&mut self.network, &mut self.gradient, training, self.updates - 1)
    }

    /// Visits everything that changes, under the name that checkpoints keep it by.
    fn for_each_array(&mut self, mut visit: impl FnMut(String, &mut Matrix)) {
        for (index, link) in self.network.links.iter_mut().enumerate() {
            visit(format!("weights.{index}"), &mut link.weights);
        }
        for (layer, (biases, offsets)) in self.network.biases.iter_mut().zip(&mut self.ascent.offsets).enumerate() {
            visit(format!("biases.{layer}"), biases);
            visit(format!("offsets.{layer}"), offsets);
            visit(format!("chains.{layer}"), self.chains.values_mut(layer));
        }
        for (index, moments) in self.ascent.moments.iter_mut().enumerate() {
            visit(format!("first_moments.{index}"), &mut moments.first);
            moments.second.iter_mut().for_each(|second| visit(format!("second_moments.{index}"), second));
        }
    }

    pub fn snapshot(&mut self) -> Snapshot {
        let mut arrays = Vec::new();
        self.for_each_array(|name, matrix| arrays.push((name, matrix.values().collect())));
        Snapshot { updates: self.updates, arrays }
    }

    /// Fails with the name of an array that is missing or has another size.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), String> {
        let mut result = Ok(());
        self.for_each_array(|name, matrix| match snapshot.arrays.iter().find(|(stored, _)| *stored == name) {
            Some((_, values)) if values.len() == matrix.rows() * matrix.columns() => {
                *matrix = Matrix::from_values(matrix.rows(), matrix.columns(), values.iter().copied());
            }
            _ => result = Err(name),
        });
        self.network.links.iter_mut().for_each(|link| link.refresh(self.chains.kernels));
        self.updates = snapshot.updates;
        result
    }
}
