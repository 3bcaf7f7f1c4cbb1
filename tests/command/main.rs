//! The command, as users run it.

mod diagnostics;
mod explain;
mod language;
mod outputs;
mod reading;
mod recall;
mod sandbox;
mod shipped;
