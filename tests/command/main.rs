//! The command, as users run it.

mod diagnostics;
mod exact;
mod explain;
mod labels;
mod language;
mod learning;
mod mistakes;
mod outputs;
mod reading;
mod recall;
mod resuming;
mod sampling;
mod sandbox;
mod scans;
mod shipped;
mod stacks;
mod units;
