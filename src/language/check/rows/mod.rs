//! Maps the rows of a step's data onto the model's units.

mod columns;
mod cues;
mod env;
mod examples;
mod joined;
mod labels;
mod networks;
mod warnings;

pub use cues::{common_row_count, leading_inputs, partial_states};
pub use env::{FinalStates, StepEnv};
pub use examples::{Purpose, examples};
pub use joined::as_rows;
pub use labels::collect_labels;
pub use warnings::{warn_of_large_sd, warn_of_reordered_columns};
