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

impl<T: Clone + Default> Rows<T> {
    /// `fill` is called twice, and must add the same entries to the same rows each time.
    #[inline]
    pub fn new(rows: usize, fill: impl Fn(&mut RowFiller<T>)) -> Self {
        // Shifted by two, so that filling row i advances offsets[i + 1] from the row's start to its end.
        let mut filler =
            RowFiller { rows: Self { offsets: vec![0; rows + 2], entries: Vec::new() }, is_counting: true };
        fill(&mut filler);
        let Self { offsets, entries } = &mut filler.rows;
        for row in 2..offsets.len() {
            offsets[row] += offsets[row - 1];
        }
        (*entries, filler.is_counting) = (vec![T::default(); offsets[rows + 1]], false);
        fill(&mut filler);
        filler.rows.offsets.pop();
        filler.rows
    }
}

pub struct RowFiller<T> {
    rows: Rows<T>,
    is_counting: bool,
}

impl<T> RowFiller<T> {
    #[inline(always)]
    pub fn add(&mut self, row: usize, entry: T) {
        let Rows { offsets, entries } = &mut self.rows;
        if !self.is_counting {
            entries[offsets[row + 1]] = entry;
        }
        offsets[row + 1 + usize::from(self.is_counting)] += 1;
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

    pub fn row_mut(&mut self, row: usize) -> &mut [T] {
        &mut self.entries[self.offsets[row]..self.offsets[row + 1]]
    }

    /// The number of rows.
    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.entries.extend(row);
        self.offsets.push(self.entries.len());
    }

    pub fn entries(&self) -> &[T] {
        &self.entries
    }
}

impl<T, R: IntoIterator<Item = T>> FromIterator<R> for Rows<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut all = Self::default();
        rows.into_iter().for_each(|row| all.push(row));
        all
    }
}
