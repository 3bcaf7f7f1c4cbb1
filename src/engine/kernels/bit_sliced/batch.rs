//! The update of each batch. A number is held in bit planes: a vector for each of its bits, lowest first.

use std::ops::{BitAnd, BitOr, BitXor};

use ebmc_core::bits::{low_bits, ones};
use fearless_simd::prelude::*;

use super::layout::{BatchLayout, UnitBatch};
use super::probabilities::{DigitTable, FlipProbabilities};
use super::sfc::Sfc;

/// This many random digits are always drawn, because fewer almost never decide every chain.
const ALWAYS_DRAWN: usize = 8;

/// Adds three bits in every position, and gives the sum and the carry.
#[inline(always)]
pub fn full_add<T: Copy + BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T>>(a: T, b: T, c: T) -> (T, T) {
    (a ^ b ^ c, (a & b) | ((a ^ b) & c))
}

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
    let mut masks = [zero; 64];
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
        let table = &probabilities.tables[usize::from(batch.is_odd)];
        let levels = table.levels.min(batch.levels.into());
        let prefers_off = match batch.levels {
            ..=4 => classify::<S, 3>(simd, batch, own_inputs, load_bits, levels, &mut masks),
            5..=16 => classify::<S, 5>(simd, batch, own_inputs, load_bits, levels, &mut masks),
            _ => classify::<S, 7>(simd, batch, own_inputs, load_bits, levels, &mut masks),
        };
        let downhill = !(on ^ prefers_off) & if batch.is_odd { !zero } else { !masks[0] };
        let free = S::u64s::from_slice(simd, free);
        let drawing = if probabilities.is_symmetric { free } else { free & !downhill };
        let present = low_bits(levels);
        let drawn = match levels {
            0 => zero,
            // With few levels, all their unions are precomputed.
            1..=3 => {
                let [a, b, c] = [masks[0], masks[1], masks[2]];
                let unions = [zero, a, b, a | b, c, a | c, b | c, a | b | c];
                draw(
                    table,
                    drawing,
                    rng,
                    #[inline(always)]
                    |wanted| unions[wanted as usize % 8],
                )
            }
            _ => draw(
                table,
                drawing,
                rng,
                #[inline(always)]
                |wanted| union::<S>(zero, &masks, wanted & present),
            ),
        };
        let flips = (downhill & free) ^ drawn;
        changed |= flips;
        (on ^ flips).store_slice(&mut words[place..][..width]);
        (!(on ^ flips)).store_slice(&mut words[layout.size + place..][..width]);
    }
    changed.as_slice().iter().fold(0, |all, lanes| all | lanes)
}

/// Counts the input bits, and fills the first `levels` masks with the chains at each level. Returns the chains whose
/// gap is negative.
#[inline(always)]
fn classify<S: Simd, const PLANES: usize>(
    simd: S,
    batch: &UnitBatch,
    inputs: &[u32],
    load_bits: impl Fn(&[u32]) -> S::u64s,
    levels: usize,
    masks: &mut [S::u64s; 64],
) -> S::u64s {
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
        let (twos, mut carry) = full_add(first, second, margin[1]);
        margin[0] = sum;
        margin[1] = twos;
        for plane in &mut margin[2..] {
            (*plane, carry) = (*plane ^ carry, *plane & carry);
        }
    }
    // The level of a margin t below 0 is -t, or -t - 1 where the gap is t + ½.
    let sign = margin[PLANES - 1];
    let mut level = margin;
    let mut carry = if batch.is_odd { zero } else { sign };
    for plane in &mut level[..PLANES - 1] {
        (*plane, carry) = (*plane ^ sign ^ carry, (*plane ^ sign) & carry);
    }
    let lows = [!level[0] & !level[1], level[0] & !level[1], !level[0] & level[1], level[0] & level[1]];
    let groups = if PLANES == 3 { 1 } else { levels.div_ceil(4).max(1) };
    for (group, masks) in masks.as_chunks_mut::<4>().0.iter_mut().enumerate().take(groups) {
        let mut high = !zero;
        for (bit, &plane) in level[2..PLANES - 1].iter().enumerate() {
            high &= if group >> bit & 1 == 1 { plane } else { !plane };
        }
        *masks = [lows[0] & high, lows[1] & high, lows[2] & high, lows[3] & high];
    }
    sign
}

/// The `undecided` chains whose random number is below the probability for their level. `at` gives the chains whose
/// level is in a set.
#[inline(always)]
fn draw<S: Simd>(table: &DigitTable, mut undecided: S::u64s, rng: &mut Sfc<S>, at: impl Fn(u64) -> S::u64s) -> S::u64s {
    let mut below = S::u64s::splat(undecided.token(), 0);
    for &digit in &table.digits[..ALWAYS_DRAWN] {
        compare::<S>(at(digit), rng.next(), &mut undecided, &mut below);
    }
    for digits in table.digits[ALWAYS_DRAWN..].as_chunks::<2>().0 {
        for &digit in digits {
            compare::<S>(at(digit), rng.next(), &mut undecided, &mut below);
        }
        if undecided.simd_eq(0).all_true() {
            break;
        }
    }
    below
}

#[inline(always)]
fn union<S: Simd>(mut chains: S::u64s, masks: &[S::u64s; 64], levels: u64) -> S::u64s {
    for level in ones(levels) {
        chains |= masks[level % 64];
    }
    chains
}

/// A random digit is the `same` as the probability's half the time. The first that differs decides the comparison.
#[inline(always)]
fn compare<S: Simd>(digit: S::u64s, same: S::u64s, undecided: &mut S::u64s, below: &mut S::u64s) {
    *below |= *undecided & !same & digit;
    *undecided &= same;
}
