//! Rows of numbers and lists of edges, wherever they came from.

mod dataset;
mod derive;
mod labels;
mod scaling;
mod source;
mod states;

pub use dataset::{Cells, Dataset};
pub use derive::{bars_and_stripes, corrupt, erase_masked, erase_share, random_patterns, shuffle};
pub use labels::{Labels, composed};
pub use scaling::Scaling;
pub use source::{Column, DataError, Decimal, FileFormat, GraphFormat, Source, TableOptions};

/// A weighted graph, with nodes numbered from 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EdgeList {
    pub nodes: usize,
    /// No pair is listed twice, and none joins a node to itself.
    pub pairs: Vec<[u32; 2]>,
    pub values: Vec<f64>,
    /// The values that the file gives between a node and itself.
    pub diagonal: Vec<(u32, f64)>,
}
