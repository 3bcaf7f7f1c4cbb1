//! A table of numbers, in which NaN is an unknown cell.

use std::ops::Range;
use std::sync::Arc;

use super::{Labels, Scaling};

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

    /// The first among some cells that meets a condition, counted from the first of them.
    #[inline]
    fn position(&self, among: Range<usize>, condition: impl Fn(f64) -> bool) -> Option<usize> {
        match self {
            // Most rows hold nothing but 0, 1 and -1, which a vectorised pass can tell.
            Self::Whole(cells) => {
                let is_suspect = [-1.0, 0.0, 1.0].map(&condition);
                let suspects = cells[among.clone()].iter().fold(false, |any, &cell| {
                    any | (cell.unsigned_abs() > 1)
                        | (cell == -1) & is_suspect[0]
                        | (cell == 0) & is_suspect[1]
                        | (cell == 1) & is_suspect[2]
                });
                suspects.then(|| among.map(|index| self.get(index)).position(condition))?
            }
            Self::Real(cells) => cells[among].iter().copied().position(condition),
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
    pub labels: Option<Labels>,
    /// Of the columns. Empty without a header.
    pub names: Arc<[String]>,
    pub is_binarized: bool,
    /// What `standardize` did to it.
    pub scaling: Option<Arc<Scaling>>,
    /// Whether it joins rows of 0/1 with rows of -1/+1, so that 0 and -1 both mean off.
    pub(super) joins_codings: bool,
}

impl Dataset {
    /// `width` is positive and divides the number of cells.
    pub fn new(cells: Cells, width: usize) -> Self {
        debug_assert!(width > 0 && cells.len().is_multiple_of(width));
        Self {
            cells,
            width,
            picture: None,
            labels: None,
            names: Arc::default(),
            is_binarized: false,
            scaling: None,
            joins_codings: false,
        }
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

    /// Reads one cell in each of a row's cache lines.
    #[inline]
    pub fn fetch(&self, row: usize) {
        fn touch<T: Copy>(cells: &[T]) {
            cells.iter().step_by(64 / size_of::<T>()).for_each(|&cell| _ = std::hint::black_box(cell));
        }
        match &self.cells {
            Cells::Whole(cells) => touch(&cells[row * self.width..][..self.width]),
            Cells::Real(cells) => touch(&cells[row * self.width..][..self.width]),
        }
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
        Self { labels: self.labels, ..Self::new(cells, columns.len()) }
    }

    /// The first cell that meets a condition, as "row 2, column 3", and its value.
    pub fn find(&self, condition: impl Fn(f64) -> bool) -> Option<(String, f64)> {
        self.find_in(0..self.width, condition)
    }

    pub fn find_in(&self, columns: Range<usize>, condition: impl Fn(f64) -> bool) -> Option<(String, f64)> {
        (0..self.rows()).find_map(|row| {
            let cells = row * self.width + columns.start..row * self.width + columns.end;
            let column = columns.start + self.cells.position(cells, &condition)?;
            Some((format!("row {}, column {}", row + 1, column + 1), self.cell(row, column)))
        })
    }

    /// Rows of the same kind, with other values.
    pub fn with_values(&self, values: impl IntoIterator<Item = f64>) -> Self {
        Self {
            cells: values.into_iter().collect(),
            labels: self.labels.clone(),
            names: self.names.clone(),
            scaling: self.scaling.clone(),
            ..*self
        }
    }

    /// These rows, in this order.
    pub fn picked(&self, rows: impl Iterator<Item = usize> + Clone) -> Self {
        fn copy<T: Copy>(cells: &[T], rows: impl Iterator<Item = usize>, width: usize) -> Vec<T> {
            rows.map(|row| &cells[row * width..][..width]).collect::<Vec<_>>().concat()
        }
        let cells = match &self.cells {
            Cells::Whole(cells) => Cells::Whole(copy(cells, rows.clone(), self.width)),
            Cells::Real(cells) => Cells::Real(copy(cells, rows.clone(), self.width)),
        };
        let labels = self.labels.as_ref().map(|labels| labels.picked(rows));
        Self { cells, labels, names: self.names.clone(), scaling: self.scaling.clone(), ..*self }
    }

    /// The rows of both, which have one width.
    pub fn followed_by(&self, other: &Self) -> Self {
        Self {
            picture: self.picture.or(other.picture),
            labels: Labels::joined([self, other].map(|part| (part.labels.as_ref(), part.rows()))),
            scaling: self.scaling.clone().filter(|_| self.scaling == other.scaling),
            is_binarized: self.is_binarized || other.is_binarized,
            joins_codings: self.coding().is_ok() && other.coding().is_ok(),
            ..self.with_values(self.values().chain(other.values()))
        }
    }
}
