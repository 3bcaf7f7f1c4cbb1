//! Lists of differing lengths, held end to end.

#[derive(Clone, Debug)]
pub struct Rows<T> {
    offsets: Vec<usize>,
    entries: Vec<T>,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Self { offsets: vec![0], entries: Vec::new() }
    }
}

/// Filling more rows than this at random would miss the cache at each entry. So the entries go first to *blocks* of
/// 2^BLOCK_BITS rows, and each block is then sorted by row.
const MAX_DIRECT_ROWS: usize = 1 << 15;
const BLOCK_BITS: usize = 11;

impl<T: Clone + Default> Rows<T> {
    /// `fill` is called twice, and must add the same entries to the same rows each time.
    #[inline]
    pub fn new(rows: usize, fill: impl Fn(&mut RowFiller<T>)) -> Self {
        let shift = if rows > MAX_DIRECT_ROWS { BLOCK_BITS } else { 0 };
        let blocks = rows.div_ceil(1 << shift);
        // Shifted by two, so that filling block i advances offsets[i + 1] from the block's start to its end.
        let empty = Self { offsets: vec![0; blocks + 2], entries: Vec::new() };
        let mut filler = RowFiller { blocks: empty, shift, rows_in_block: Vec::new(), is_counting: true };
        fill(&mut filler);
        let Self { offsets, entries } = &mut filler.blocks;
        for block in 2..offsets.len() {
            offsets[block] += offsets[block - 1];
        }
        *entries = vec![T::default(); offsets[blocks + 1]];
        filler.is_counting = false;
        filler.rows_in_block = vec![0; if shift > 0 { entries.len() } else { 0 }];
        fill(&mut filler);
        filler.blocks.offsets.pop();
        if shift > 0 { filler.blocks.into_sorted_rows(rows, &filler.rows_in_block) } else { filler.blocks }
    }

    /// A stable counting sort of each block.
    fn into_sorted_rows(mut self, rows: usize, rows_in_block: &[u16]) -> Self {
        let mut offsets = vec![0];
        let mut unsorted = Vec::new();
        for ends in self.offsets.windows(2) {
            let places = ends[0]..ends[1];
            let mut next = [0; 1 << BLOCK_BITS];
            for &row in &rows_in_block[places.clone()] {
                next[usize::from(row)] += 1;
            }
            for next in &mut next {
                let start = offsets[offsets.len() - 1];
                offsets.push(start + std::mem::replace(next, start));
            }
            unsorted.extend_from_slice(&self.entries[places.clone()]);
            for (entry, &row) in unsorted.drain(..).zip(&rows_in_block[places]) {
                self.entries[next[usize::from(row)]] = entry;
                next[usize::from(row)] += 1;
            }
        }
        offsets.truncate(rows + 1);
        Self { offsets, entries: self.entries }
    }
}

pub struct RowFiller<T> {
    /// Each is one row if `shift` is 0.
    blocks: Rows<T>,
    shift: usize,
    /// For each entry. It is empty if `shift` is 0.
    rows_in_block: Vec<u16>,
    is_counting: bool,
}

impl<T> RowFiller<T> {
    #[inline(always)]
    pub fn add(&mut self, row: usize, entry: T) {
        let Rows { offsets, entries } = &mut self.blocks;
        let block = row >> self.shift;
        if !self.is_counting {
            entries[offsets[block + 1]] = entry;
            if let Some(row_in_block) = self.rows_in_block.get_mut(offsets[block + 1]) {
                *row_in_block = (row % (1 << BLOCK_BITS)) as u16;
            }
        }
        offsets[block + 1 + usize::from(self.is_counting)] += 1;
    }
}

/// Borrowed [`Rows`], which a hot loop can keep in registers.
#[derive(Clone, Copy)]
pub struct RowsView<'r, T> {
    offsets: &'r [usize],
    entries: &'r [T],
}

impl<'r, T> RowsView<'r, T> {
    #[inline(always)]
    pub fn row(self, row: usize) -> &'r [T] {
        &self.entries[self.offsets[row]..self.offsets[row + 1]]
    }
}

impl<T> Rows<T> {
    #[inline(always)]
    pub fn view(&self) -> RowsView<'_, T> {
        RowsView { offsets: &self.offsets, entries: &self.entries }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        self.view().row(row)
    }

    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.entries[self.offsets[row]..self.offsets[row + 1]]
    }

    /// The number of rows.
    #[inline]
    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn clear(&mut self) {
        self.offsets.truncate(1);
        self.entries.clear();
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.entries.extend(row);
        self.offsets.push(self.entries.len());
    }

    #[inline]
    pub fn entries(&self) -> &[T] {
        &self.entries
    }
}

impl<T, R: IntoIterator<Item = T>> FromIterator<R> for Rows<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut all = Self::default();
        for row in rows {
            all.push(row);
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_DIRECT_ROWS, Rows};

    #[test]
    fn each_row_has_its_entries_in_the_order_that_they_were_added() {
        for count in [0, 7, MAX_DIRECT_ROWS, MAX_DIRECT_ROWS + 1, 2 * MAX_DIRECT_ROWS] {
            let entries = || (0..3 * count).map(|entry| (entry * entry % count, entry));
            let rows = Rows::new(count, |rows| entries().for_each(|(row, entry)| rows.add(row, entry)));
            let mut expected = vec![vec![]; count];
            for (row, entry) in entries() {
                expected[row].push(entry);
            }
            assert!((0..rows.count()).map(|row| rows.row(row)).eq(&expected));
        }
    }
}
