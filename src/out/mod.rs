//! The `--out` folder, and the files in it that a later run reads.

mod chains;
pub mod checkpoints;
pub mod fingerprint;
pub mod folder;
pub mod points;
pub mod run_file;
mod sealed;
mod write;

pub use write::write_file;
