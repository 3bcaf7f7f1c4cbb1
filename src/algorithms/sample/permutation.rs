//! Completes a permutation at random.

use rand::Rng;
use rand::seq::SliceRandom;

/// The numbers below `size` that are not `taken`, in a random order.
pub fn shuffled_rest(size: usize, taken: impl Iterator<Item = usize>, rng: &mut impl Rng) -> Vec<usize> {
    let mut is_left = vec![true; size];
    for number in taken {
        is_left[number] = false;
    }
    let mut left: Vec<usize> = (0..size).filter(|&number| is_left[number]).collect();
    left.shuffle(rng);
    left
}
