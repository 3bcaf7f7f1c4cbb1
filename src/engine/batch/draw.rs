//! Draws the states of units from their means.

use std::ops::Range;

use ebmc_core::graph::{Conditional, UnitKind};
use ebmc_core::random::Stream;
use fearless_simd::{dispatch, f32x16, prelude::*};
use rand::SeedableRng;

use super::{BatchContext, Matrix};
use crate::math::{normal, uniform};
use crate::xoshiro::{Xoshiro, XoshiroState};

/// One generator for each row of a batch, so that a row's draws do not depend on which thread takes it.
#[derive(Clone)]
pub struct RowRngs(pub(super) Vec<XoshiroState>);

impl RowRngs {
    /// Each row is seeded from its own fixed position in `stream`, which must be unused.
    pub fn new(mut stream: Stream, rows: Range<usize>) -> Self {
        stream.set_word_pos((XoshiroState::WORDS * rows.start) as u128);
        Self(rows.map(|_| XoshiroState::all_from(&mut stream)).collect())
    }
}

/// Replaces the means of one unit with a state, given its noise from [`BatchContext::fill_with_noise`].
#[inline]
pub fn draw_unit(kind: UnitKind, noise: f32, slots: &mut [f32]) {
    match kind.conditional() {
        Conditional::Normal => slots[0] += noise,
        Conditional::Categorical => {
            let target = noise * slots.iter().sum::<f32>();
            let mut after = 0.0;
            for slot in slots {
                let before = after;
                after += *slot;
                *slot = (before < target && target <= after).into();
            }
        }
        Conditional::Bernoulli => {
            slots[0] = kind.value(kind.low() as f32 + kind.span() as f32 * noise < slots[0]).into()
        }
    }
}

/// Fills each vector of 16 cells with `$body`, which is given the row's generator and the vector's position.
macro_rules! for_each_vector {
    ($context:expr, $rngs:expr, $matrix:expr, |$simd:ident, $rng:ident, $strip:ident, $part:ident| $body:expr) => {{
        let rows = $matrix.rows();
        let vectors = $matrix.columns().div_ceil(16);
        dispatch!($context.simd.level, $simd => for (row, seeds) in $rngs.0.iter_mut().enumerate() {
            let mut $rng = Xoshiro::load($simd, seeds);
            for vector in 0..vectors {
                let $strip = vector / 4 * rows + row;
                let $part = vector % 4;
                let value = $body;
                $matrix.strips[$strip].0[$part].store(value);
            }
            *seeds = $rng.save();
        });
        $matrix.clear_padding();
    }};
}

impl BatchContext {
    /// A new stream for each row, seeded from its generator.
    pub fn streams(self, rngs: &mut RowRngs) -> Vec<Stream> {
        let mut streams = Vec::with_capacity(rngs.0.len());
        for state in &mut rngs.0 {
            let words: [u32; 16] = dispatch!(self.simd.level, simd => {
                let mut rng = Xoshiro::load(simd, state);
                let words = *rng.next();
                *state = rng.save();
                words
            });
            let [seed, _]: [[u8; 32]; 2] = bytemuck::cast(words);
            streams.push(Stream::from_seed(seed));
        }
        streams
    }

    /// Normal draws for gaussians, and uniform ones for the other types.
    pub fn fill_with_noise(self, kind: UnitKind, noise: &mut Matrix, rngs: &mut RowRngs) {
        for_each_vector!(self, rngs, noise, |simd, rng, _strip, _part| match kind.conditional() {
            Conditional::Normal => normal(rng.next(), rng.next()),
            Conditional::Bernoulli | Conditional::Categorical => uniform(rng.next()),
        });
    }

    /// Fills `states` with draws that have these means. Each is the sum of `copies` units.
    pub fn draw(self, kind: UnitKind, copies: u8, means: &Matrix, states: &mut Matrix, rngs: &mut RowRngs) {
        let low = kind.low() as f32;
        let span = kind.span() as f32;
        let count = f32::from(copies);
        match kind.conditional() {
            Conditional::Categorical => {
                let mut noise = Matrix::zeros(means.rows(), means.columns());
                self.fill_with_noise(kind, &mut noise, rngs);
                self.draw_one_hot(kind.slots(), copies, means, &noise, states);
            }
            Conditional::Normal => for_each_vector!(self, rngs, states, |simd, rng, strip, part| {
                normal(rng.next(), rng.next()).mul_add(count.sqrt(), means.strips[strip].0[part].load(simd))
            }),
            Conditional::Bernoulli => for_each_vector!(self, rngs, states, |simd, rng, strip, part| {
                let mean = means.strips[strip].0[part].load(simd);
                let mut sum = f32x16::splat(simd, count * low);
                for _ in 0..copies {
                    sum = uniform(rng.next()).mul_add(count * span, count * low).simd_lt(mean).select(sum + span, sum);
                }
                sum
            }),
        }
    }

    /// Each cell is 0 with probability `rate`, and otherwise 1 / (1 - rate).
    pub fn fill_with_dropout(self, rate: f32, mask: &mut Matrix, rngs: &mut RowRngs) {
        for_each_vector!(self, rngs, mask, |simd, rng, _strip, _part| {
            let dropped = f32x16::splat(simd, 0.0);
            let kept = f32x16::splat(simd, (1.0 - rate).recip());
            uniform(rng.next()).simd_lt(rate).select(dropped, kept)
        });
    }
}
