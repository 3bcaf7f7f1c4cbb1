//! The code that updates units. This is the only place for SIMD and `unsafe`.
//!
//! A *kernel* is one way to lay out a model and sum its fields. Compiled for a model, it gives an *engine*, which
//! starts *chains* in groups of up to 64. A chain's arithmetic does not depend on its group, or else the groups have a
//! fixed size, so the number of threads changes no result.

mod archive;
pub mod batch;
mod bonds;
mod chains;
mod classes;
pub mod clusters;
mod enumeration;
pub mod formula;
mod gaps;
pub mod incremental;
mod integer_couplings;
mod kernel;
mod kernels;
mod level;
mod math;
mod measure;
mod partners;
mod scale;
mod segments;
mod similarity;
mod soft_minimum;
mod term_kinds;
mod threshold;
mod vector;
mod xoshiro;

pub use archive::Archive;
pub use bonds::Bonds;
pub use chains::{Chains, Engine, Measurement, Pass, Start, Unsupported, UpdateMode};
pub use classes::{ClassTable, OneHot};
pub use enumeration::{add_weights, fill_energies};
pub use kernel::{AnyEngine, Costs, EngineKind, Grouping, Kernel, Workload};
pub use kernels::reference::{Reference, flip_probability};
pub use kernels::{KERNELS, factor_gaps, violation_engine};
pub use level::SimdLevel;
pub use scale::has_exact_gaps;
pub use similarity::similar_weights;
pub use soft_minimum::{soft_minima, to_probabilities};
use vector::Strip;
pub use vector::{VALUE_LANES, Vector};
