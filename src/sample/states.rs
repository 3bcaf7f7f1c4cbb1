//! States of the whole model, one in each row.

use crate::bits::BitRows;
use crate::graph::Graph;

#[derive(Clone, Debug, PartialEq)]
pub struct States {
    /// For a value that is not a bit, whether it is above the middle of its range.
    pub on: BitRows,
    /// rows x units, where bits are too little. A categorical unit's value is its class.
    pub values: Vec<f32>,
}

impl States {
    pub fn none(units: usize) -> Self {
        Self { on: BitRows::zeros(0, units), values: Vec::new() }
    }

    pub fn rows(&self) -> usize {
        self.on.rows()
    }

    pub fn append(&mut self, other: &Self) {
        self.on.append(&other.on);
        self.values.extend(&other.values);
    }

    pub fn push(&mut self, other: &Self, row: usize) {
        self.on.push(other.on.row(row));
        self.values.extend(other.values.chunks(other.on.width()).nth(row).unwrap_or_default());
    }

    /// Each unit's own value.
    pub fn row<'s>(&'s self, graph: &'s Graph, row: usize) -> impl Iterator<Item = f32> + 's {
        graph.kinds().enumerate().map(move |(unit, kind)| match self.values.get(row * self.on.width() + unit) {
            Some(&value) => value,
            None => kind.value(self.on.get(row, unit)).into(),
        })
    }
}
