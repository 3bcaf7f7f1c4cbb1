//! Lists of differing lengths, held end to end.

#[derive(Clone, Debug, Default)]
pub struct Rows<T> {
    offsets: Vec<usize>,
    entries: Vec<T>,
}

impl<T: Clone + Default> Rows<T> {
    /// `fill` is called twice, and must add the same entries to the same rows each time.
    #[inline]
    pub fn new(rows: usize, fill: impl Fn(&mut dyn FnMut(usize, T))) -> Self {
        // Shifted by two, so that filling row i advances offsets[i + 1] from the row's start to its end.
        let mut offsets = vec![0; rows + 2];
        fill(&mut |row, _| offsets[row + 2] += 1);
        for row in 2..offsets.len() {
            offsets[row] += offsets[row - 1];
        }
        let mut entries = vec![T::default(); offsets[rows + 1]];
        fill(&mut |row, entry| {
            entries[offsets[row + 1]] = entry;
            offsets[row + 1] += 1;
        });
        offsets.pop();
        Self { offsets, entries }
    }
}

impl<T> Rows<T> {
    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        &self.entries[self.offsets[row]..self.offsets[row + 1]]
    }

    pub fn into_entries(self) -> Vec<T> {
        self.entries
    }

    pub fn entries(&self) -> &[T] {
        &self.entries
    }
}

impl<T, R: IntoIterator<Item = T>> FromIterator<R> for Rows<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let (mut offsets, mut entries) = (vec![0], Vec::new());
        for row in rows {
            entries.extend(row);
            offsets.push(entries.len());
        }
        Self { offsets, entries }
    }
}
