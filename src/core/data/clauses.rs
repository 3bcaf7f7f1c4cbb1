//! A Boolean formula in conjunctive normal form, with weights.

use crate::rows::Rows;

#[derive(Clone, Debug)]
pub struct Clauses {
    pub variables: usize,
    /// For each clause: k for variable k, from 1, and -k for its negation.
    pub literals: Rows<i32>,
    /// `None` for a hard clause.
    pub weights: Vec<Option<f64>>,
}
