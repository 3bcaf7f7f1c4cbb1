//! Data that the caller holds in memory.

use std::sync::Arc;

use super::{Dataset, EdgeList};

#[derive(Clone, Debug)]
pub enum Given {
    Rows(Arc<Dataset>),
    Graph(Arc<EdgeList>),
}
