//! The laws that every kernel must obey, tested on random models at every SIMD level that the host can run.

mod boltzmann;
mod brute_force;
mod chains;
mod clusters;
mod continuing;
mod crossings;
mod descent;
mod equivalence;
mod exactness;
mod expressions;
mod formatting;
mod formulas;
mod inference;
mod learning;
mod minimizing;
mod mixed;
mod models;
mod numbers;
mod oracle;
mod presolving;
mod proofs;
mod reproducibility;
mod resuming;
mod robustness;
mod samples;
mod specialised;
mod stacks;
mod trial;
mod verification;
mod weights;

use trial::{Backend, Trial, changed, config, is_thorough};
