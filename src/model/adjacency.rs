//! Adjacency lists in compressed sparse row (CSR) form. Each edge has an entry in the rows of both its ends.

use crate::rows::{Rows, RowsView};

#[derive(Debug)]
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

    #[inline(always)]
    pub fn rows(&self) -> RowsView<'_, T> {
        self.0.view()
    }

    pub fn row(&self, unit: usize) -> &[T] {
        self.0.row(unit)
    }
}
