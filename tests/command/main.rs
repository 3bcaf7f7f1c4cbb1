//! The command, as users run it.

mod diagnostics;
mod explain;
mod labels;
mod language;
mod learning;
mod mistakes;
mod outputs;
mod reading;
mod recall;
mod resuming;
mod sandbox;
mod shipped;
mod stacks;
mod units;
