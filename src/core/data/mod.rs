//! Rows of numbers and lists of edges, wherever they came from.

mod alignment;
mod cache;
mod cells;
mod clauses;
mod dataset;
mod edge_list;
mod error;
mod given;
mod labels;
mod scaling;
mod source;
mod states;
mod synthetic;
mod weights;

pub use alignment::Alignment;
pub use cache::Cache;
pub use cells::Cells;
pub use clauses::Clauses;
pub use dataset::{Dataset, Scaling};
pub use edge_list::{Direction, EdgeList, Halves, Vartype};
pub use error::DataError;
pub use given::Given;
pub use labels::{Labels, to_nfc};
pub use source::{Column, Decimal, Delimiter, FileFormat, GraphFormat, ImageOptions, Loaded, Source, TableOptions};
pub use synthetic::{bars_and_stripes, corrupt, erase_fraction, erase_masked, random_patterns, shuffle};
