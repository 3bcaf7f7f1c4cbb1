//! Reading and writing files, with one format in each module.

pub mod alignment;
mod array;
mod cached;
mod cell;
pub mod clauses;
mod columns;
mod dialect;
mod files;
pub mod graphs;
mod gzip;
mod header;
mod idx;
pub mod image;
mod image_folder;
pub mod labels;
mod layout;
pub mod npy;
mod patterns;
mod records;
pub mod spreadsheet;
mod stamps;
mod table;
pub mod tensors;
mod text;

pub use cached::CachedFiles;
pub use files::{Files, hex, read_bytes};
pub use stamps::Stamps;
pub use text::{decode, decode_lossy, line_after, line_end};
