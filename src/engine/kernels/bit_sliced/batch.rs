//! The update of each batch.

use fearless_simd::prelude::*;

use super::decide::{Levels, MAX_PLANES, full_add, increment};
use super::layout::{BatchLayout, UnitBatch};
use super::probabilities::FlipProbabilities;
use super::sfc::Sfc;

/// Input bits are read from `before`, if it is given. Returns the lanes of the chains that change.
#[inline(always)]
#[allow(unsafe_code)]
pub fn sweep<S: Simd>(
    simd: S,
    layout: &BatchLayout,
    probabilities: &FlipProbabilities,
    words: &mut [u64],
    before: Option<&[u64]>,
    free: &[u64],
    rng: &mut Sfc<S>,
) -> u64 {
    let width = S::u64s::LEN;
    let zero = S::u64s::splat(simd, 0);
    assert!(
        layout.width == width
            && words.len() == 2 * layout.size
            && before.is_none_or(|before| before.len() == words.len())
    );
    let mut changed = zero;
    let mut inputs = layout.inputs.as_slice();
    let mut levels = Levels::<S, 64>::new(simd);
    for ((batch, place), free) in layout.batches.iter().zip((0..).step_by(width)).zip(free.chunks_exact(width)) {
        let own_inputs;
        (own_inputs, inputs) = inputs.split_at(4 * width * usize::from(batch.quads));
        let source = before.unwrap_or(words);
        let on = S::u64s::from_slice(simd, &words[place..][..width]);
        let load_bits = {
            #[inline(always)]
            |indices: &[u32]| {
                S::u64s::from_fn(
                    simd,
                    // SAFETY: a layout's indices are below twice its size, which is asserted to be `source.len()`.
                    #[inline(always)]
                    |lane| unsafe { *source.get_unchecked(indices[lane] as usize) },
                )
            }
        };
        let count = probabilities.levels.min(batch.levels.into());
        let odd = if batch.class > 0 { !zero } else { zero };
        match batch.levels {
            ..=4 => levels.classify(margin::<S, 3>(simd, batch, own_inputs, load_bits), odd, count),
            5..=16 => levels.classify(margin::<S, 5>(simd, batch, own_inputs, load_bits), odd, count),
            _ => levels.classify(margin::<S, MAX_PLANES>(simd, batch, own_inputs, load_bits), odd, count),
        }
        let flips = levels.flips(probabilities, batch.class, on, S::u64s::from_slice(simd, free), rng);
        changed |= flips;
        (on ^ flips).store_slice(&mut words[place..][..width]);
        (!(on ^ flips)).store_slice(&mut words[layout.size + place..][..width]);
    }
    changed.as_slice().iter().fold(0, |all, lanes| all | lanes)
}

#[inline(always)]
fn margin<S: Simd, const PLANES: usize>(
    simd: S,
    batch: &UnitBatch,
    inputs: &[u32],
    load_bits: impl Fn(&[u32]) -> S::u64s,
) -> [S::u64s; PLANES] {
    let width = S::u64s::LEN;
    let zero = S::u64s::splat(simd, 0);
    let mut margin = [zero; PLANES];
    for (plane, &lanes) in margin.iter_mut().zip(&batch.start) {
        *plane = S::mask64s::from_bitmask(simd, lanes.into()).select(!zero, zero);
    }
    // Not `map`: an iterator's `next` may stay out of line, where it is compiled without the vector instructions.
    for four in inputs.chunks_exact(4 * width) {
        let a = load_bits(four);
        let b = load_bits(&four[width..]);
        let c = load_bits(&four[2 * width..]);
        let d = load_bits(&four[3 * width..]);
        let (sum, first) = full_add(a, b, margin[0]);
        let (sum, second) = full_add(c, d, sum);
        let (twos, carry) = full_add(first, second, margin[1]);
        margin[0] = sum;
        margin[1] = twos;
        increment::<S>(&mut margin[2..], carry);
    }
    margin
}
