//! Rows of numbers and lists of edges, wherever they came from.

mod dataset;
mod derive;
mod edge_list;
mod labels;
mod scaling;
mod source;
mod states;

pub use dataset::{Cells, Dataset};
pub use derive::{bars_and_stripes, corrupt, erase_masked, erase_share, random_patterns, shuffle};
pub use edge_list::{EdgeList, Vartype};
pub use labels::{Labels, composed};
pub use scaling::Scaling;
pub use source::{Column, DataError, Decimal, FileFormat, GraphFormat, Source, TableOptions};
