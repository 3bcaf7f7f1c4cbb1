//! What the methods of `learn fit` share.

use ebmc_core::model::Model;
use ebmc_core::observer::Observer;
use nalgebra::DVector;
use rand::RngExt;

use crate::learn::formulas::{Choices, Conditions, Dependent, LinearEnergy, Profile};
use crate::partition::PartitionJob;

pub struct Problem<'p> {
    /// Its model has the parameters from before the step.
    pub job: PartitionJob<'p>,
    pub energy: &'p LinearEnergy,
    pub profiles: Vec<Profile>,
    /// The parameters, with those last that are to be held if some cannot be told apart.
    pub order: Vec<usize>,
    pub conditions: Conditions,
    /// The part of the negative log-likelihood that is summed exactly. The rest is sampled.
    pub listed: Choices,
    pub are_inputs_listed: bool,
    /// Whether the rows that leave some unit free are listed too, if there are any.
    pub are_rows_listed: bool,
}

impl Problem<'_> {
    pub fn observer(&self) -> &dyn Observer {
        self.job.observer
    }

    pub fn model_at(&self, point: &DVector<f64>) -> Model {
        let mut model = self.job.model.clone();
        model.parameters_mut().set_vector(point);
        model
    }

    /// A random step in some parameters, each of which changes a term by `size`.
    pub fn perturbation(&self, parameters: &[Dependent], size: f64, attempt: usize) -> DVector<f64> {
        let mut stream = self.job.key.child("perturbation").stream(attempt);
        let mut step = DVector::zeros(self.energy.count);
        for &Dependent { parameter, .. } in parameters {
            step[parameter] = if stream.random() { size } else { -size } / self.profiles[parameter].step;
        }
        step
    }

    /// Where every search starts: at 0, except in a weight that the energy does not use.
    pub fn origin(&self) -> DVector<f64> {
        let given = self.job.model.parameters().to_vector();
        given.map_with_location(|index, _, value| if self.profiles[index].step.is_finite() { 0.0 } else { value })
    }
}

/// A file of weights holds f32, and so does a checkpoint.
pub fn rounded(point: DVector<f64>) -> DVector<f64> {
    point.map(|value| f64::from(value as f32))
}
