//! Chooses how to run a step. The kind of engine and the memory follow from structure alone, before any weight exists.
//! The weights may then allow a faster kernel.

mod changing;
mod memory;
mod order;
mod precision;
mod quench;
mod simulation;
mod temperatures;

pub use changing::KernelPlan;
pub use memory::{array_bytes, step_bytes};
pub use order::{SweepOrder, shuffled};
pub use simulation::{Detail, MAX_MEANS_SHOWN, Plan, Settings};
pub use temperatures::{Temperatures, range_of_formulas, typical_field};
