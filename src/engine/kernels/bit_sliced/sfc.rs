//! Doty-Humphrey's SFC64 generators side by side. Each chain takes one bit of a draw, so the generator must have no
//! weak bits.

use bytemuck::{Pod, Zeroable};
use ebmc_core::random::Stream;
use fearless_simd::prelude::*;
use rand::Rng;

/// Three words and a counter, for as many lanes as a vector may have.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct SfcState([[u64; 8]; 4]);

impl From<&mut Stream> for SfcState {
    fn from(stream: &mut Stream) -> Self {
        Self(std::array::from_fn(|_| std::array::from_fn(|_| stream.next_u64())))
    }
}

pub struct Sfc<S: Simd>([S::u64s; 4]);

impl<S: Simd> Sfc<S> {
    #[inline(always)]
    pub fn load(simd: S, SfcState(rng_state): &SfcState) -> Self {
        let mut words = [S::u64s::splat(simd, 0); 4];
        for (word, rng_state) in words.iter_mut().zip(rng_state) {
            *word = S::u64s::from_slice(simd, &rng_state[..S::u64s::LEN]);
        }
        Self(words)
    }

    #[inline(always)]
    pub fn save(self, SfcState(rng_state): &mut SfcState) {
        for (word, rng_state) in self.0.into_iter().zip(rng_state) {
            word.store_slice(&mut rng_state[..S::u64s::LEN]);
        }
    }

    #[inline(always)]
    pub fn next(&mut self) -> S::u64s {
        let [a, b, c, counter] = self.0;
        let draw = a + b + counter;
        self.0 = [b ^ (b >> 11), c + (c << 3), ((c << 24) | (c >> 40)) + draw, counter + 1];
        draw
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::SimdLevel;

    /// The draws are NumPy's, from the state 1, 2, 3, 4.
    #[test]
    fn every_lane_follows_the_published_generator() {
        for level in SimdLevel::available() {
            let draws: Vec<Vec<u64>> = dispatch!(level.level, simd => {
                let mut lanes = Sfc::load(simd, &SfcState([[1; 8], [2; 8], [3; 8], [4; 8]]));
                (0..40).map(|_| lanes.next().as_slice().to_vec()).collect()
            });
            for (index, draw) in [(0, 7), (1, 34), (39, 11_157_907_765_158_674_422)] {
                assert!(draws[index].iter().all(|&lane| lane == draw), "{}", level.name);
            }
        }
    }
}
