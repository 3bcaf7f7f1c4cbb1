//! The `--out` folder, and the files in it that a later run reads.

mod chains;
mod checkpoint_file;
pub mod checkpoints;
mod checksum;
mod claim;
mod context;
pub mod fingerprint;
mod folder;
mod found;
mod lock;
mod manifest;
pub mod names;
mod outputs;
pub mod points;
mod root;
pub mod run_file;
mod sealed;
pub mod shards;
mod signature;
mod unlisted;
mod write;

pub use claim::Claim;
pub use context::Context;
pub use folder::Folder;
pub use outputs::Outputs;
pub use root::{Root, ScanClaim};
pub use write::write_file;
