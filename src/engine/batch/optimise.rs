//! One step of gradient ascent.

use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::{dispatch, f32x16, prelude::*};

use super::{Kernels, Matrix};
use crate::graph::Training;

/// Adam's memory of squared gradients, and the floor under their root (Kingma and Ba 2015).
const SQUARES_KEPT: f32 = 0.999;
const ADAM_FLOOR: f32 = 1e-8;

/// Fields summed from larger parameters could overflow f32 unseen, so these count as not finite.
const LARGEST: f32 = 1e30;

/// What the optimiser remembers about one matrix of parameters.
#[derive(Clone)]
pub struct Moments {
    pub first: Matrix,
    /// Only for Adam.
    pub second: Option<Matrix>,
}

impl Moments {
    pub fn zeros(like: &Matrix, is_adam: bool) -> Self {
        let first = Matrix::zeros(like.rows(), like.columns());
        Self { second: is_adam.then(|| first.clone()), first }
    }

    /// Under the names that checkpoints keep them by.
    pub fn for_each_array(&mut self, index: usize, visit: &mut dyn FnMut(String, &mut Matrix)) {
        visit(format!("first_moments.{index}"), &mut self.first);
        self.second.iter_mut().for_each(|second| visit(format!("second_moments.{index}"), second));
    }
}

#[derive(Clone, Copy)]
pub struct Stride {
    pub rate: f32,
    pub momentum: f32,
    pub decay: f32,
    /// Which update this is, from 1.
    pub count: usize,
}

impl Stride {
    /// That of update number `update`, from 0.
    pub fn of(training: &Training, update: usize) -> Self {
        let rate = training.rate.at(update, training.updates()) as f32;
        Self { rate, momentum: training.momentum as f32, decay: training.weight_decay as f32, count: update + 1 }
    }
}

impl Kernels {
    /// Moves the parameters, and replaces the gradient with the move. Returns whether they are all still finite.
    ///
    /// With g = gradient - decay x parameter and m = momentum x m + g, SGD moves by rate x m.
    pub fn ascend(self, stride: Stride, parameters: &mut Matrix, gradient: &mut Matrix, moments: &mut Moments) -> bool {
        let Stride { rate, momentum, decay, count } = stride;
        let unbias = |kept: f32| (1.0 - kept) / (1.0 - kept.powf(count as f32));
        let (first_scale, second_scale) = (rate * unbias(momentum), unbias(SQUARES_KEPT));
        let length = parameters.rows().max(256);
        let mut seconds = moments.second.as_mut().map(|second| second.strips.chunks_mut(length));
        let cycles = 16 * parameters.strips.len();
        let parts = (parameters.strips.chunks_mut(length).zip(gradient.strips.chunks_mut(length)))
            .zip(moments.first.strips.chunks_mut(length))
            .map(|((parameters, gradient), first)| {
                (parameters, gradient, first, seconds.as_mut().and_then(Iterator::next))
            });
        let is_finite = AtomicBool::new(true);
        self.for_each(cycles, parts, |(parameters, gradient, first, mut second)| {
            let mut bounded = u64::MAX;
            dispatch!(self.simd.level, simd => for (strip, part) in (0..4 * parameters.len()).map(|index| (index / 4, index % 4)) {
                let parameter = parameters[strip].0[part].load(simd);
                let slope = parameter.mul_add(-decay, gradient[strip].0[part].load(simd));
                let mut step = slope * rate;
                if momentum > 0.0 || second.is_some() {
                    let sum = flushed(simd, first[strip].0[part].load(simd).mul_add(momentum, slope));
                    first[strip].0[part].store(sum);
                    step = sum * rate;
                    if let Some(second) = &mut second {
                        let squares = flushed(simd, second[strip].0[part].load(simd).mul_add(SQUARES_KEPT, slope * slope));
                        second[strip].0[part].store(squares);
                        step = sum * first_scale / ((squares * second_scale).sqrt() + ADAM_FLOOR);
                    }
                }
                bounded &= (parameter + step).abs().simd_lt(LARGEST).to_bitmask();
                parameters[strip].0[part].store(parameter + step);
                gradient[strip].0[part].store(step);
            });
            is_finite.fetch_and(bounded as u16 == u16::MAX, Ordering::Relaxed);
        });
        is_finite.into_inner()
    }
}

/// A moment that decays unfed would become subnormal, which some CPUs handle very slowly.
#[inline(always)]
fn flushed<S: Simd>(simd: S, values: f32x16<S>) -> f32x16<S> {
    values.abs().simd_lt(1e-30).select(f32x16::splat(simd, 0.0), values)
}
