//! Random streams keyed by names, so that adding a statement to a spec leaves the draws of the others as they were.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

pub type Stream = ChaCha8Rng;

/// A node in the tree of keys that grows from the seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key([u8; 32]);

impl Key {
    pub fn from_seed(seed: u64) -> Self {
        Self(Sha256::digest(seed.to_le_bytes()).into())
    }

    pub fn child(&self, name: &str) -> Self {
        self.child_of_bytes(name.as_bytes())
    }

    pub fn child_of_bytes(&self, name: &[u8]) -> Self {
        Self(Sha256::new().chain_update(self.0).chain_update(name).finalize().into())
    }

    /// One of this key's independent streams.
    pub fn stream(&self, index: usize) -> Stream {
        let mut stream = Stream::from_seed(self.0);
        stream.set_stream(index as u64);
        stream
    }
}

/// The fractional part of `index` times the golden ratio. These spread evenly from 0 to 1, as do those of every nth index.
pub fn golden_fraction(index: usize) -> f64 {
    (index as f64 * 0.618_033_988_749_895).fract()
}
