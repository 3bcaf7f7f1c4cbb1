//! The kernels that sweep chains. Each module says when its kernel applies, what it costs and how it runs.

mod bit_sliced;
mod categorical;
mod colours;
mod dense;
mod formula;
mod lanes;
pub mod reference;
mod values;

pub use formula::violation_engine;
pub use lanes::factor_gaps;

use super::Kernel;

/// The planner chooses among these, and the laws run on them all. Of two that cost the same, the earlier is chosen.
pub const KERNELS: &[&dyn Kernel] = &[
    &lanes::SparseRows,
    &bit_sliced::BitSliced,
    &bit_sliced::ShiftedWords,
    &colours::Colours,
    &dense::CachedGaps,
    &lanes::SmallMatrix,
    &lanes::Overlaps,
    &values::Values(values::WeightLayout::Rows),
    &values::Values(values::WeightLayout::Matrices),
    &values::Values(values::WeightLayout::RowsInF64),
    &categorical::Categorical(super::EngineKind::Sparse),
    &categorical::Categorical(super::EngineKind::Dense),
    &lanes::Factors,
    &formula::Formulas { holds_values: false },
    &formula::Formulas { holds_values: true },
];
