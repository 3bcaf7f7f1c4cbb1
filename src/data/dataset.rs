//! A table of numbers, in which NaN is an unknown cell.

use std::ops::Range;

/// Cells in the narrowest storage that holds them all exactly. Pixels and states take a quarter of the room of f64.
#[derive(Clone, Debug)]
pub enum Cells {
    Whole(Vec<i16>),
    Real(Vec<f64>),
}

const UNKNOWN: i16 = i16::MIN;

impl Default for Cells {
    fn default() -> Self {
        Self::Whole(Vec::new())
    }
}

impl Cells {
    #[inline]
    pub fn push(&mut self, value: f64) {
        match self {
            Self::Whole(cells) if f64::from(value as i16) == value && value as i16 != UNKNOWN => {
                cells.push(value as i16)
            }
            Self::Whole(cells) if value.is_nan() => cells.push(UNKNOWN),
            Self::Whole(_) => self.widen(value),
            Self::Real(cells) => cells.push(value),
        }
    }

    #[cold]
    fn widen(&mut self, next: f64) {
        let Self::Whole(whole) = &self else { return };
        let mut cells = Vec::with_capacity(whole.capacity());
        cells.extend((0..self.len()).map(|index| self.get(index)).chain([next]));
        *self = Self::Real(cells);
    }

    pub fn with_capacity(count: usize) -> Self {
        Self::Whole(Vec::with_capacity(count))
    }

    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        match self {
            Self::Whole(cells) if cells[index] == UNKNOWN => f64::NAN,
            Self::Whole(cells) => cells[index].into(),
            Self::Real(cells) => cells[index],
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Whole(cells) => cells.len(),
            Self::Real(cells) => cells.len(),
        }
    }
}

impl FromIterator<f64> for Cells {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let values = values.into_iter();
        let mut cells = Self::with_capacity(values.size_hint().0);
        values.for_each(|value| cells.push(value));
        cells
    }
}

#[derive(Clone, Debug)]
pub struct Dataset {
    cells: Cells,
    width: usize,
    /// The height and width of a row, if the rows are pictures.
    pub picture: Option<[usize; 2]>,
    /// Whether it joins rows of 0/1 with rows of -1/+1, so that 0 and -1 both mean off.
    pub(super) joins_codings: bool,
}

impl Dataset {
    /// `width` is positive and divides the number of cells.
    pub fn new(cells: Cells, width: usize) -> Self {
        debug_assert!(width > 0 && cells.len().is_multiple_of(width));
        Self { cells, width, picture: None, joins_codings: false }
    }

    pub fn rows(&self) -> usize {
        self.cells.len() / self.width
    }

    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> f64 {
        self.cells.get(row * self.width + column)
    }

    #[inline]
    pub fn flat(&self, index: usize) -> f64 {
        self.cells.get(index)
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = f64> {
        (0..self.cells.len()).map(|index| self.cells.get(index))
    }

    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = f64> {
        (0..self.width).map(move |column| self.cell(row, column))
    }

    /// Copies a row's cells from `column` on, none of which is unknown.
    #[inline]
    pub fn read_row(&self, row: usize, column: usize, out: &mut [f32]) {
        let first = row * self.width + column;
        match &self.cells {
            Cells::Whole(cells) => out.iter_mut().zip(&cells[first..]).for_each(|(out, &cell)| *out = cell.into()),
            Cells::Real(cells) => out.iter_mut().zip(&cells[first..]).for_each(|(out, &cell)| *out = cell as f32),
        }
    }

    pub fn select(self, columns: &[usize]) -> Self {
        if columns.iter().copied().eq(0..self.width) {
            return self;
        }
        let mut cells = Cells::with_capacity(self.rows() * columns.len());
        (0..self.rows()).for_each(|row| columns.iter().for_each(|&column| cells.push(self.cell(row, column))));
        Self::new(cells, columns.len())
    }

    /// The first cell that meets a condition, as "row 2, column 3", and its value.
    pub fn find(&self, condition: impl Fn(f64) -> bool) -> Option<(String, f64)> {
        let index = self.values().position(condition)?;
        Some((format!("row {}, column {}", index / self.width + 1, index % self.width + 1), self.flat(index)))
    }

    /// Rows of the same kind, with other values.
    pub fn with_values(&self, values: impl IntoIterator<Item = f64>) -> Self {
        Self { cells: values.into_iter().collect(), ..*self }
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.with_values((rows.start * self.width..rows.end * self.width).map(|index| self.flat(index)))
    }

    /// The rows of both, which have one width.
    pub fn followed_by(&self, other: &Self) -> Self {
        Self {
            picture: self.picture.or(other.picture),
            joins_codings: self.coding().is_ok() && other.coding().is_ok(),
            ..self.with_values(self.values().chain(other.values()))
        }
    }
}
