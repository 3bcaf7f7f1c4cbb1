//! Which bits of a vector flip, given their margins. A number is held in bit planes: a vector for each of its bits,
//! lowest first.
//!
//! A unit's *margin* is its number of set input bits minus ⌈offset / 2⌉. Its *level* is |gap| in whole steps.

use std::ops::{BitAnd, BitOr, BitXor};

use ebmc_core::bits::{low_bits, ones};
use fearless_simd::prelude::*;

use super::probabilities::{DIGITS, DigitTable, FlipProbabilities};
use super::sfc::Sfc;

/// The most bits that a margin takes, with its sign.
pub const MAX_PLANES: usize = 7;

/// This many random digits are always drawn, because fewer almost never decide every bit.
const ALWAYS_DRAWN: usize = 8;

/// The bits of a vector, by their gaps. It holds up to `N` levels.
pub struct Levels<S: Simd, const N: usize> {
    /// The bits at each level. Only the first `count` are of use.
    masks: [S::u64s; N],
    count: usize,
    is_negative: S::u64s,
}

/// Adds three bits in every position, and gives the sum and the carry.
#[inline(always)]
pub fn full_add<T: Copy + BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T>>(a: T, b: T, c: T) -> (T, T) {
    (a ^ b ^ c, (a & b) | ((a ^ b) & c))
}

/// Adds a bit to a number.
#[inline(always)]
pub fn increment<S: Simd>(planes: &mut [S::u64s], mut carry: S::u64s) {
    for plane in planes {
        (*plane, carry) = (*plane ^ carry, *plane & carry);
    }
}

impl<S: Simd, const N: usize> Levels<S, N> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let zero = S::u64s::splat(simd, 0);
        Self { masks: [zero; N], count: 0, is_negative: zero }
    }

    /// Finds the bits at the first `count` levels. Where the offset `is_odd`, the gap ends in half a step.
    #[inline(always)]
    pub fn classify<const PLANES: usize>(&mut self, margin: [S::u64s; PLANES], is_odd: S::u64s, count: usize) {
        // The level of a margin t below 0 is -t, or -t - 1 where the gap is t + ½.
        let sign = margin[PLANES - 1];
        let mut level = margin;
        for plane in &mut level[..PLANES - 1] {
            *plane ^= sign;
        }
        increment::<S>(&mut level[..PLANES - 1], sign & !is_odd);
        let lows = [!level[0] & !level[1], level[0] & !level[1], !level[0] & level[1], level[0] & level[1]];
        let groups = if PLANES == 3 { 1 } else { count.div_ceil(4).max(1) };
        for (group, masks) in self.masks.as_chunks_mut::<4>().0.iter_mut().enumerate().take(groups) {
            let mut high = S::u64s::splat(sign.token(), u64::MAX);
            for (bit, &plane) in level[2..PLANES - 1].iter().enumerate() {
                high &= if group >> bit & 1 == 1 { plane } else { !plane };
            }
            *masks = [lows[0] & high, lows[1] & high, lows[2] & high, lows[3] & high];
        }
        self.count = count;
        self.is_negative = sign;
    }

    /// The `free` bits that flip. They must all be of one class.
    #[inline(always)]
    pub fn flips(
        &self,
        probabilities: &FlipProbabilities,
        class: u8,
        on: S::u64s,
        free: S::u64s,
        rng: &mut Sfc<S>,
    ) -> S::u64s {
        let mut downhill = !(on ^ self.is_negative);
        if class == 0 {
            downhill &= !self.masks[0];
        }
        let drawing = if probabilities.is_symmetric { free } else { free & !downhill };
        let class = usize::from(class);
        let mut flips = downhill & free;
        if class < 2 {
            return flips ^ self.drawn(&probabilities.tables[class], drawing, rng);
        }
        let mut side = drawing & !self.is_negative;
        for table in &probabilities.tables[2 * class - 2..2 * class] {
            flips ^= self.drawn(table, side, rng);
            side ^= drawing;
        }
        flips
    }

    /// Each of the `drawing` bits is set with the probability for its level.
    #[inline(always)]
    fn drawn(&self, table: &DigitTable, drawing: S::u64s, rng: &mut Sfc<S>) -> S::u64s {
        let zero = S::u64s::splat(drawing.token(), 0);
        let masks = &self.masks;
        let count = self.count.min(table.levels).min(N);
        match count {
            0 => zero,
            _ if !table.lanes.is_empty() => draw(
                drawing,
                rng,
                #[inline(always)]
                |digit| {
                    let mut bits = zero;
                    for (masks, lanes) in masks.as_chunks::<4>().0.iter().zip(&table.lanes[..count.div_ceil(4)]) {
                        for level in 0..4 {
                            bits |= masks[level] & lanes[digit][level];
                        }
                    }
                    bits
                },
            ),
            // With few levels, their unions are precomputed.
            1..=3 => {
                let [a, b, c] = [masks[0], masks[1], masks[2]];
                let unions = [zero, a, b, a | b, c, a | c, b | c, a | b | c];
                draw(
                    drawing,
                    rng,
                    #[inline(always)]
                    |digit| unions[table.digits[digit] as usize % 8],
                )
            }
            4 => {
                let lower = [zero, masks[0], masks[1], masks[0] | masks[1]];
                let upper = [zero, masks[2], masks[3], masks[2] | masks[3]];
                draw(
                    drawing,
                    rng,
                    #[inline(always)]
                    |digit| lower[table.digits[digit] as usize % 4] | upper[table.digits[digit] as usize / 4 % 4],
                )
            }
            _ => draw(
                drawing,
                rng,
                #[inline(always)]
                |digit| {
                    let mut bits = zero;
                    for level in ones(table.digits[digit] & low_bits(count)) {
                        bits |= masks[level % N];
                    }
                    bits
                },
            ),
        }
    }
}

/// The `undecided` bits whose random number is below their probability. `at` gives one digit of each probability.
#[inline(always)]
fn draw<S: Simd>(mut undecided: S::u64s, rng: &mut Sfc<S>, at: impl Fn(usize) -> S::u64s) -> S::u64s {
    let mut below = S::u64s::splat(undecided.token(), 0);
    for digit in 0..ALWAYS_DRAWN {
        compare::<S>(at(digit), rng.next(), &mut undecided, &mut below);
    }
    for pair in ALWAYS_DRAWN / 2..DIGITS / 2 {
        compare::<S>(at(2 * pair), rng.next(), &mut undecided, &mut below);
        compare::<S>(at(2 * pair + 1), rng.next(), &mut undecided, &mut below);
        if undecided.simd_eq(0).all_true() {
            break;
        }
    }
    below
}

/// A random digit is the `same` as the probability's half the time. The first that differs decides the comparison.
#[inline(always)]
fn compare<S: Simd>(digit: S::u64s, same: S::u64s, undecided: &mut S::u64s, below: &mut S::u64s) {
    *below |= *undecided & !same & digit;
    *undecided &= same;
}
