//! Aligned sequences, as rows of classes.

use super::Dataset;

#[derive(Clone)]
pub struct Alignment {
    pub rows: Dataset,
    /// For each sequence that was left out: its line, and its first letter that is not in the alphabet.
    pub left_out: Vec<(usize, char)>,
}
