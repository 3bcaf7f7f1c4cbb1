//! One step of SGD with momentum, or of Adam (Kingma and Ba 2015). Both maximise.

use std::sync::atomic::{AtomicBool, Ordering};

use ebmc_core::graph::Training;
use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*};

use super::{BatchContext, Matrix};
use crate::Strip;

const ADAM_BETA2: f32 = 0.999;
const ADAM_EPSILON: f32 = 1e-8;

/// Larger parameters count as not finite, since a field summed from them could overflow f32 unnoticed.
const MAX_PARAMETER: f32 = 1e30;

/// The optimiser's state for one matrix of parameters: decaying sums of the gradient and of its square.
#[derive(Clone)]
pub struct OptimizerState {
    pub first: Matrix,
    /// Only for Adam.
    pub second: Option<Matrix>,
}

impl OptimizerState {
    pub fn zeros(like: &Matrix, is_adam: bool) -> Self {
        let first = Matrix::zeros(like.rows(), like.columns());
        Self { second: is_adam.then(|| first.clone()), first }
    }

    /// Visits each matrix with its name in a checkpoint.
    pub fn for_each_array(&mut self, index: usize, visit: &mut dyn FnMut(String, &mut Matrix)) {
        visit(format!("first_moments.{index}"), &mut self.first);
        if let Some(second) = &mut self.second {
            visit(format!("second_moments.{index}"), second);
        }
    }
}

/// The hyperparameters of one update.
#[derive(Clone, Copy)]
pub struct StepSettings {
    pub rate: f32,
    pub momentum: f32,
    pub weight_decay: f32,
    /// The number of the update, from 1, for Adam's bias correction.
    pub timestep: usize,
}

impl StepSettings {
    /// `update` counts from 0.
    pub fn of(training: &Training, update: usize) -> Self {
        let rate = training.rate_at(update) as f32;
        let momentum = training.momentum as f32;
        let weight_decay = training.weight_decay as f32;
        Self { rate, momentum, weight_decay, timestep: update + 1 }
    }

    /// The factors that turn Adam's sums into bias-corrected means. The first includes the learning rate.
    fn adam_scales(self) -> [f32; 2] {
        let correction = |beta: f32| (1.0 - beta) / (1.0 - beta.powf(self.timestep as f32));
        [self.rate * correction(self.momentum), correction(ADAM_BETA2)]
    }

    /// With g = gradient - weight_decay x parameter and m = momentum x m + g, SGD adds rate x m to the parameter.
    #[inline(always)]
    fn apply<S: Simd>(
        self,
        simd: S,
        parameters: &mut [Strip],
        gradient: &mut [Strip],
        first: &mut [Strip],
        mut adam: Option<(&mut [Strip], [f32; 2])>,
    ) -> bool {
        let mut bounded = mask32x16::splat(simd, true);
        for (strip, ((parameters, gradient), first)) in parameters.iter_mut().zip(gradient).zip(first).enumerate() {
            for part in 0..4 {
                let parameter = parameters.0[part].load(simd);
                let regularised = parameter.mul_add(-self.weight_decay, gradient.0[part].load(simd));
                let mut step = regularised * self.rate;
                if self.momentum > 0.0 || adam.is_some() {
                    let sum = flush_to_zero(simd, first.0[part].load(simd).mul_add(self.momentum, regularised));
                    first.0[part].store(sum);
                    step = sum * self.rate;
                    if let Some((second, [first_scale, second_scale])) = &mut adam {
                        let squares = flush_to_zero(
                            simd,
                            second[strip].0[part].load(simd).mul_add(ADAM_BETA2, regularised * regularised),
                        );
                        second[strip].0[part].store(squares);
                        step = sum * *first_scale / ((squares * *second_scale).sqrt() + ADAM_EPSILON);
                    }
                }
                bounded &= (parameter + step).abs().simd_lt(MAX_PARAMETER);
                parameters.0[part].store(parameter + step);
                gradient.0[part].store(step);
            }
        }
        bounded.all_true()
    }
}

impl BatchContext {
    /// Updates the parameters and their transpose, if given, and replaces the gradient with the change that was made.
    /// Returns whether every parameter is still finite.
    pub fn optimizer_step(
        self,
        settings: StepSettings,
        parameters: &mut Matrix,
        transposed: Option<&mut Matrix>,
        gradient: &mut Matrix,
        moments: &mut OptimizerState,
    ) -> bool {
        let length = if transposed.is_some() { parameters.rows() } else { parameters.rows().max(256) };
        let mut transposes = transposed.map(Matrix::destination_tiles).into_iter().flatten();
        let mut seconds = moments.second.iter_mut().flat_map(|second| second.strips.chunks_mut(length));
        let cycles = 24 * parameters.strips.len();
        let parts = (parameters.strips.chunks_mut(length).zip(gradient.strips.chunks_mut(length)))
            .zip(moments.first.strips.chunks_mut(length))
            .map(|((parameters, gradient), first)| (parameters, gradient, first, seconds.next(), transposes.next()));
        let is_finite = AtomicBool::new(true);
        let scales = settings.adam_scales();
        self.for_each(cycles, parts, |(parameters, gradient, first, second, transposes)| {
            let mut seconds = second.into_iter().flat_map(|second| second.chunks_mut(64));
            let mut transposes = transposes.into_iter().flatten();
            // Each tile is transposed while it is still in the L1 cache.
            for ((parameters, gradient), first) in
                parameters.chunks_mut(64).zip(gradient.chunks_mut(64)).zip(first.chunks_mut(64))
            {
                let second = seconds.next().map(|second| (second, scales));
                if !dispatch!(self.simd.level, simd => settings.apply(simd, parameters, gradient, first, second)) {
                    is_finite.store(false, Ordering::Relaxed);
                }
                if let Some(tile) = transposes.next() {
                    self.transpose_tile(parameters, tile);
                }
            }
        });
        is_finite.into_inner()
    }
}

/// A moment whose gradient stays 0 would decay to a subnormal number, which some CPUs handle very slowly.
#[inline(always)]
fn flush_to_zero<S: Simd>(simd: S, values: f32x16<S>) -> f32x16<S> {
    values.abs().simd_lt(1e-30).select(f32x16::splat(simd, 0.0), values)
}
