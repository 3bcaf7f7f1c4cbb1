//! How the checker asks for files without knowing how they are read.

use std::path::Path;

use super::{Dataset, EdgeList};

pub trait Source {
    fn rows(&self, path: &Path, format: FileFormat) -> Result<Dataset, DataError>;

    fn graph(&self, path: &Path, format: GraphFormat) -> Result<EdgeList, DataError>;
}

#[derive(Clone, Copy, Debug)]
pub enum FileFormat {
    /// Delimited text or `.npy`.
    Table(TableOptions),
    /// Pictures drawn in text.
    Patterns,
}

/// Settles what a text table leaves ambiguous.
#[derive(Clone, Copy, Debug, Default)]
pub struct TableOptions {
    pub header: Option<bool>,
    /// A space stands for any run of blanks.
    pub delimiter: Option<u8>,
    pub decimal: Option<Decimal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug)]
pub enum GraphFormat {
    Gset,
}

/// What is wrong with some data, and where in it.
#[derive(Clone, Debug)]
pub struct DataError {
    pub message: String,
    pub help: String,
}

impl DataError {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into() }
    }

    /// Names the file or data set.
    pub fn within(self, place: impl std::fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}
