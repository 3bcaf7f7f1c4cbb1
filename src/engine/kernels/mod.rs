//! The kernels for `simulate` steps. Each module says when its kernel applies, what it costs and how it runs.

mod bit_sliced;
mod colours;
mod dense;
mod lanes;
pub mod reference;
mod values;

use super::Kernel;

/// The planner chooses among these, and the laws run on them all. Of two that cost the same, the earlier is chosen.
pub static KERNELS: &[&dyn Kernel] = &[
    &lanes::SparseRows,
    &bit_sliced::BitSliced,
    &colours::Colours,
    &dense::CachedGaps,
    &lanes::SmallMatrix,
    &lanes::Overlaps,
    &values::Values(super::EngineKind::Sparse),
    &values::Values(super::EngineKind::Dense),
];
