//! Adjacency lists in compressed sparse row (CSR) form. Each edge has an entry in the rows of both its ends.

use crate::rows::{Rows, RowsView};

#[derive(Debug, Clone)]
pub struct Adjacency<T>(Rows<T>);

impl<T: Copy + Default> Adjacency<T> {
    /// `edges` is called twice, and must visit the same edges each time. `entry` takes a neighbour and a weight.
    pub fn new(units: usize, edges: impl Fn(&mut dyn FnMut(usize, usize, f64)), entry: impl Fn(u32, f64) -> T) -> Self {
        Self(Rows::new(units, |rows| {
            edges(&mut |i, j, weight| {
                rows.add(i, entry(j as u32, weight));
                rows.add(j, entry(i as u32, weight));
            })
        }))
    }

    pub fn into_rows(self) -> Rows<T> {
        self.0
    }

    /// `rewrite` is given each row, and a list to append what replaces it to.
    pub fn rewrite_rows(&mut self, mut rewrite: impl FnMut(&mut [T], &mut Vec<T>)) {
        let mut rows = Rows::default();
        let mut new = Vec::new();
        for row in 0..self.0.count() {
            rewrite(self.0.row_mut(row), &mut new);
            rows.push(new.drain(..));
        }
        self.0 = rows;
    }

    #[inline(always)]
    pub fn rows(&self) -> RowsView<'_, T> {
        self.0.view()
    }

    #[inline]
    pub fn row(&self, unit: usize) -> &[T] {
        self.0.row(unit)
    }
}
