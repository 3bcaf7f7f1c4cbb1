//! The `--out` folder, and the files in it that a later run reads.

pub mod checkpoints;
mod fingerprint;
pub mod folder;
pub mod run_file;
mod write;

pub use write::write_file;
