//! Sixteen xoshiro128+ generators side by side (Blackman and Vigna). Its weak bits are the lowest, which carry a
//! weight of 2^-28 in a uniform draw.

use bytemuck::{Pod, Zeroable};
use ebmc_core::random::Stream;
use fearless_simd::{prelude::*, u32x16};
use rand::Rng;

/// The generators in memory.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct XoshiroState([[u32; 16]; 4]);

impl XoshiroState {
    /// How many 32-bit words of a stream [`all_from`](Self::all_from) takes.
    pub const WORDS: usize = 64;
    /// No lane is seeded.
    pub const IDLE: Self = Self([[1; 16]; 4]);

    /// Lane `l` is seeded from `streams[l]`. Lanes past the last stream idle.
    pub fn from_streams(streams: &mut [Stream]) -> Self {
        let mut rng_state = Self::IDLE;
        for (lane, stream) in streams.iter_mut().enumerate() {
            rng_state.seed_lane(lane, stream);
        }
        rng_state
    }

    pub fn all_from(stream: &mut Stream) -> Self {
        let mut rng_state = Self::IDLE;
        for lane in 0..16 {
            rng_state.seed_lane(lane, stream);
        }
        rng_state
    }

    fn seed_lane(&mut self, lane: usize, stream: &mut Stream) {
        self.set_lane(lane, std::array::from_fn(|_| stream.next_u32()));
    }

    #[inline]
    pub fn set_lane(&mut self, lane: usize, seed: [u32; 4]) {
        for (word, seed) in self.0.iter_mut().zip(seed) {
            word[lane] = seed;
        }
        // A state of all zeros would stay so.
        self.0[0][lane] |= 1;
    }
}

/// The generators in registers.
#[derive(Clone, Copy)]
pub struct Xoshiro<S: Simd>([u32x16<S>; 4]);

impl<S: Simd> Xoshiro<S> {
    #[inline(always)]
    pub fn simd(&self) -> S {
        self.0[0].simd
    }

    #[inline(always)]
    pub fn load(simd: S, XoshiroState([a, b, c, d]): &XoshiroState) -> Self {
        Self([(*a).simd_into(simd), (*b).simd_into(simd), (*c).simd_into(simd), (*d).simd_into(simd)])
    }

    #[inline(always)]
    pub fn save(self) -> XoshiroState {
        let [a, b, c, d] = self.0;
        XoshiroState([*a, *b, *c, *d])
    }

    #[inline(always)]
    pub fn next(&mut self) -> u32x16<S> {
        let [a, b, c, d] = self.0;
        let mixed = b ^ d;
        self.0 = [a ^ mixed, a ^ b ^ c, a ^ c ^ (b << 9), (mixed << 11) | (mixed >> 21)];
        a + d
    }
}

#[cfg(test)]
mod tests {
    use ebmc_core::random::Key;
    use fearless_simd::dispatch;
    use rand::SeedableRng;
    use rand_xoshiro::Xoshiro128Plus;

    use super::*;
    use crate::SimdLevel;

    #[test]
    fn every_lane_follows_the_published_generator() {
        let rng_state = XoshiroState::all_from(&mut Key::from_seed(1).stream(0));
        for level in SimdLevel::available() {
            let draws: Vec<[u32; 16]> = dispatch!(level.level, simd => {
                let mut lanes = Xoshiro::load(simd, &rng_state);
                (0..100).map(|_| *lanes.next()).collect()
            });
            for lane in 0..16 {
                let bytes = rng_state.0.map(|word| word[lane].to_le_bytes()).concat();
                let mut reference = Xoshiro128Plus::from_seed(bytes.try_into().unwrap());
                assert!(draws.iter().all(|draw| draw[lane] == reference.next_u32()), "{}", level.name);
            }
        }
    }
}
