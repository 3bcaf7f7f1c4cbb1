//! Formulas of the units: as they were written, and sorted into the kinds of term that run quickly.

mod bounds;
mod build;
mod conditions;
mod cost;
mod expand;
mod joint_state;
mod logarithm;
mod lowered;
mod moves;
mod nodes;
mod operators;
mod pairs;
mod polynomial;
mod range;
mod reference;
mod resolution;
mod sort;
mod sort_weighted;
mod terms;
mod tolerance;
mod weighted;
mod weights;

pub use bounds::Bounds;
pub use cost::{Kind, KindCost};
pub use joint_state::JointState;
pub use lowered::{Constraint, Formulas, General, Lowered, Measure, Summary, WrittenMeasures};
pub use moves::Moves;
pub use nodes::{Dependence, Formula, Growth, NodeId, Op, Operand};
pub use operators::{Binary, Relation, Tolerance, Unary, log_sum_exp, zero_within_rounding};
pub use pairs::{PairBlock, PairTerms};
pub use polynomial::{Literal, Monomial, Reading, merge, resolution_of};
pub use resolution::{NodeResolutions, Resolution, greatest_common_divisor};
pub use sort::Sorter;
pub use terms::{Function, Index, KeptSum, Lookup, Terms, violation_of};
pub use weighted::{WeightId, WeightedFunction, WeightedSum, WeightedTerms};
pub use weights::WeightedTerm;
