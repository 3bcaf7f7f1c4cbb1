//! Reading and writing files, with one format in each module.

mod array;
mod cell;
mod columns;
mod files;
pub mod graphs;
mod idx;
pub mod image;
mod image_folder;
mod labels;
pub mod npy;
mod patterns;
mod records;

pub mod spreadsheet;
mod table;
pub mod tensors;
mod text;

pub use files::{Files, hex, read_bytes};
pub use text::{decode, line_after};
