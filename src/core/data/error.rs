//! The error for data that cannot be read or used.

/// What is wrong or doubtful in some data, and where.
#[derive(Clone, Debug, PartialEq)]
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
