//! Adjacency lists in compressed sparse row (CSR) form. Each edge has an entry in the rows of both its ends.

#[derive(Debug)]
pub struct Adjacency<T> {
    offsets: Vec<usize>,
    entries: Vec<T>,
}

impl<T: Copy + Default> Adjacency<T> {
    /// `edges` is called twice, and must visit the same edges each time. `entry` takes a neighbour and a weight.
    pub fn new(units: usize, edges: impl Fn(&mut dyn FnMut(usize, usize, f64)), entry: impl Fn(u32, f64) -> T) -> Self {
        // Shifted by two, so that filling row i advances offsets[i + 1] from the row's start to its end.
        let mut offsets = vec![0; units + 2];
        edges(&mut |i, j, _| {
            offsets[i + 2] += 1;
            offsets[j + 2] += 1;
        });
        for unit in 2..offsets.len() {
            offsets[unit] += offsets[unit - 1];
        }
        let mut entries = vec![T::default(); offsets[units + 1]];
        edges(&mut |i, j, weight| {
            for (unit, neighbour) in [(i, j), (j, i)] {
                entries[offsets[unit + 1]] = entry(neighbour as u32, weight);
                offsets[unit + 1] += 1;
            }
        });
        offsets.pop();
        Self { offsets, entries }
    }

    #[inline(always)]
    pub fn rows(&self) -> AdjacencyRows<'_, T> {
        AdjacencyRows { offsets: &self.offsets, entries: &self.entries }
    }

    pub fn row(&self, unit: usize) -> &[T] {
        self.rows().row(unit)
    }
}

/// A borrowed [`Adjacency`], which a hot loop can keep in registers.
#[derive(Clone, Copy)]
pub struct AdjacencyRows<'a, T> {
    offsets: &'a [usize],
    entries: &'a [T],
}

impl<'a, T> AdjacencyRows<'a, T> {
    #[inline(always)]
    pub fn row(self, unit: usize) -> &'a [T] {
        &self.entries[self.offsets[unit]..self.offsets[unit + 1]]
    }
}
