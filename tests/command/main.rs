//! The command, as users run it.

mod architecture;
mod couplings;
mod diagnostics;
mod exact;
mod explain;
mod kernels;
mod labels;
mod language;
mod learning;
mod mistakes;
mod outputs;
mod pictures;
mod reading;
mod recall;
mod resuming;
mod sampling;
mod sandbox;
mod scans;
mod shipped;
mod stacks;
mod tools;
mod units;
