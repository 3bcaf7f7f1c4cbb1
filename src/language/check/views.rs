//! Data, edges and the entries of a `let`, as a formula indexes them and loops over them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::Arc;

use ebmc_core::data::Dataset;
use ebmc_core::graph::formula::{Bounds, Operand};

pub struct DataTable {
    pub data: Arc<Dataset>,
    pub rows: usize,
    /// By first and last row, and first and last column.
    known_bounds: RefCell<BTreeMap<[usize; 4], Bounds>>,
}

impl DataTable {
    pub fn new(data: Arc<Dataset>) -> Rc<Self> {
        Rc::new(Self { rows: data.rows(), data, known_bounds: RefCell::default() })
    }

    /// Those of a block of cells, or else the row and the column of one that is unknown.
    pub fn bounds(&self, rows: RangeInclusive<usize>, columns: RangeInclusive<usize>) -> Result<Bounds, [usize; 2]> {
        let key = [*rows.start(), *rows.end(), *columns.start(), *columns.end()];
        if let Some(&bounds) = self.known_bounds.borrow().get(&key) {
            return Ok(bounds);
        }
        let mut places = rows.flat_map(|row| columns.clone().map(move |column| [row, column]));
        let cells = places.clone().map(|[row, column]| self.data.cell(row, column));
        if let Some(unknown) = places.find(|&[row, column]| self.data.cell(row, column).is_nan()) {
            return Err(unknown);
        }
        let bounds = Bounds::covering(cells.clone(), cells.clone().all(|cell| cell.fract() == 0.0));
        self.known_bounds.borrow_mut().insert(key, bounds);
        Ok(bounds)
    }
}

pub enum Edges {
    /// With a weight for each, if they are a graph's.
    Listed(Vec<[u32; 2]>, Option<Vec<f64>>),
    /// Among this many units.
    Complete(usize),
    Bipartite([usize; 2]),
}

impl Edges {
    pub fn count(&self) -> usize {
        match self {
            Self::Listed(pairs, _) => pairs.len(),
            Self::Complete(units) => units * (units - 1) / 2,
            Self::Bipartite([first, second]) => first * second,
        }
    }

    /// The two ends of an edge, and its weight. Within one layer the lower end is first, unless it is an arc.
    pub fn get(&self, index: usize) -> ([usize; 2], Option<f64>) {
        match self {
            Self::Listed(pairs, weights) => {
                (pairs[index].map(|end| end as usize), weights.as_ref().map(|weights| weights[index]))
            }
            Self::Complete(units) => {
                // Counted from the last edge, number a (a - 1) / 2 + b joins the a-th unit from the end to the b-th.
                let from_end = self.count() - 1 - index;
                let a = (8 * from_end as u128 + 1).isqrt().div_ceil(2) as usize;
                ([units - 1 - a, units - 1 - (from_end - a * (a - 1) / 2)], None)
            }
            Self::Bipartite([_, second]) => ([index / second, index % second], None),
        }
    }
}

/// It grows while its `let` is evaluated.
#[derive(Default)]
pub struct Entries {
    pub name: String,
    /// For each axis, one more than its highest index.
    pub shape: RefCell<Vec<usize>>,
    /// In the order of the loops.
    pub operands: RefCell<Vec<Operand>>,
    positions: RefCell<BTreeMap<Vec<usize>, usize>>,
    pub is_complete: Cell<bool>,
}

impl Entries {
    pub fn new(name: &str, axes: usize) -> Self {
        Self { name: name.into(), shape: vec![0; axes].into(), ..Self::default() }
    }

    pub fn get(&self, indices: &[usize]) -> Option<Operand> {
        Some(self.operands.borrow()[*self.positions.borrow().get(indices)?])
    }

    pub fn push(&self, indices: Vec<usize>, operand: Operand) {
        for (length, index) in self.shape.borrow_mut().iter_mut().zip(&indices) {
            *length = (index + 1).max(*length);
        }
        self.positions.borrow_mut().insert(indices, self.operands.borrow().len());
        self.operands.borrow_mut().push(operand);
    }
}
