//! The command, as users run it.

mod annealing;
mod architecture;
mod couplings;
mod diagnostics;
mod error_bars;
mod exact;
mod explain;
mod kernels;
mod labels;
mod language;
mod learning;
mod mistakes;
mod outputs;
mod pictures;
mod process;
mod reading;
mod recall;
mod resuming;
mod sampling;
mod sandbox;
mod scans;
mod shipped;
mod stacks;
mod stored;
mod tools;
mod units;
