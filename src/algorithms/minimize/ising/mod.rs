//! Sparse models of pairs of spins or bits: made smaller exactly, and recombined piece by piece.

mod recombine;
mod reduce;
mod spin_glass;

pub use recombine::Recombiner;
pub use reduce::Reduced;
