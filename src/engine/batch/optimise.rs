//! One step of gradient ascent.

use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*};

use super::{Kernels, Matrix};
use crate::engine::Strip;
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

    /// What turns each of Adam's sums into a mean. The first has the rate in it.
    fn adam_scales(self) -> [f32; 2] {
        let unbias = |kept: f32| (1.0 - kept) / (1.0 - kept.powf(self.count as f32));
        [self.rate * unbias(self.momentum), unbias(SQUARES_KEPT)]
    }

    /// With g = gradient - decay x parameter and m = momentum x m + g, SGD moves by rate x m.
    #[inline(always)]
    fn take<S: Simd>(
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
                let slope = parameter.mul_add(-self.decay, gradient.0[part].load(simd));
                let mut step = slope * self.rate;
                if self.momentum > 0.0 || adam.is_some() {
                    let sum = flushed(simd, first.0[part].load(simd).mul_add(self.momentum, slope));
                    first.0[part].store(sum);
                    step = sum * self.rate;
                    if let Some((second, [first_scale, second_scale])) = &mut adam {
                        let squares =
                            flushed(simd, second[strip].0[part].load(simd).mul_add(SQUARES_KEPT, slope * slope));
                        second[strip].0[part].store(squares);
                        step = sum * *first_scale / ((squares * *second_scale).sqrt() + ADAM_FLOOR);
                    }
                }
                bounded &= (parameter + step).abs().simd_lt(LARGEST);
                parameters.0[part].store(parameter + step);
                gradient.0[part].store(step);
            }
        }
        bounded.all_true()
    }
}

impl Kernels {
    /// Moves the parameters, with their transpose if there is one, and replaces the gradient with the move. Returns
    /// whether they are all still finite.
    pub fn ascend(
        self,
        stride: Stride,
        parameters: &mut Matrix,
        transposed: Option<&mut Matrix>,
        gradient: &mut Matrix,
        moments: &mut Moments,
    ) -> bool {
        let length = if transposed.is_some() { parameters.rows() } else { parameters.rows().max(256) };
        let mut transposes = transposed.map(Matrix::squares_across).into_iter().flatten();
        let mut seconds = moments.second.iter_mut().flat_map(|second| second.strips.chunks_mut(length));
        let cycles = 24 * parameters.strips.len();
        let parts = (parameters.strips.chunks_mut(length).zip(gradient.strips.chunks_mut(length)))
            .zip(moments.first.strips.chunks_mut(length))
            .map(|((parameters, gradient), first)| (parameters, gradient, first, seconds.next(), transposes.next()));
        let (is_finite, scales) = (AtomicBool::new(true), stride.adam_scales());
        self.for_each(cycles, parts, |(parameters, gradient, first, second, transposes)| {
            let (mut seconds, mut transposes) =
                (second.into_iter().flat_map(|second| second.chunks_mut(64)), transposes.into_iter().flatten());
            // Each square is transposed while it is in the fastest cache.
            for ((parameters, gradient), first) in
                parameters.chunks_mut(64).zip(gradient.chunks_mut(64)).zip(first.chunks_mut(64))
            {
                let second = seconds.next().map(|second| (second, scales));
                if !dispatch!(self.simd.level, simd => stride.take(simd, parameters, gradient, first, second)) {
                    is_finite.store(false, Ordering::Relaxed);
                }
                transposes.next().into_iter().for_each(|square| self.transpose_square(parameters, square));
            }
        });
        is_finite.into_inner()
    }
}

/// A moment that decays unfed would become subnormal, which some CPUs handle very slowly.
#[inline(always)]
fn flushed<S: Simd>(simd: S, values: f32x16<S>) -> f32x16<S> {
    values.abs().simd_lt(1e-30).select(f32x16::splat(simd, 0.0), values)
}
