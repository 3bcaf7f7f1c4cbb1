//! The `--out` folder, and the files in it that a later run reads.

mod chains;
mod checkpoint_file;
mod checkpoints;
mod checksum;
mod claim;
mod encoding;
mod fingerprint;
mod folder;
mod found;
mod lock;
mod manifest;
mod migration;
pub mod names;
mod outputs;
mod points;
mod root;
mod safeguards;
mod shards;
mod signature;
mod unlisted;
mod write;

pub use checkpoints::Checkpoints;
pub use claim::{Claim, PointClaim, ScanClaim};
pub use folder::Folder;
pub use points::save_point;
pub use root::Root;
pub use safeguards::Safeguards;
pub use write::write_file;
