//! Tables of numbers in text: CSV, TSV or separated by blanks.

use std::ops::ControlFlow::{Break, Continue};

use super::records::{Record, Records};
use super::{cell, columns, labels};
use crate::data::{Cells, DataError, Dataset, Decimal, TableOptions, to_nfc};
use crate::wording::{counted, excerpt};

pub fn read(text: &str, options: &TableOptions) -> Result<Dataset, DataError> {
    if text.contains('\0') {
        return Err(DataError::new(
            "it is neither text nor a .npy array",
            "save it as CSV in UTF-8, or with `numpy.save`",
        ));
    }
    let records = Records::new(text, options.delimiter);
    let decimal = options.decimal.map_or_else(|| detect_decimal(records), Ok)?;
    let mut table = Table {
        decimal,
        options,
        chosen: Vec::new(),
        is_chosen: Vec::new(),
        label_column: None,
        labels: Vec::new(),
        names: Vec::new(),
        cells: Cells::default(),
        width: 0,
        first_line: 0,
        padding: usize::MAX,
    };
    match records.try_for_each(|record| table.add(&record).map_or_else(Break, Continue)) {
        Some(error) => Err(error),
        None => table.finish(),
    }
}

/// The first cell that only one mark can explain settles it.
fn detect_decimal(records: Records) -> Result<Decimal, DataError> {
    let mut doubtful = None;
    let settled = records.try_for_each(|record| {
        for (column, text) in
            record.cells.iter().enumerate().filter(|(_, text)| text.bytes().any(|byte| b".,".contains(&byte)))
        {
            match (cell::parse(text, Decimal::Point), cell::parse(text, Decimal::Comma)) {
                (Some(_), None) => return Break(Decimal::Point),
                (None, Some(_)) => return Break(Decimal::Comma),
                // Where a point sets thousands apart, files are written with semicolons.
                (Some(a), Some(b)) if doubtful.is_none() && (text.contains(',') || records.delimiter == b';') => {
                    let message = format!(
                        "line {}, column {} holds {}, which may be {a} or {b}",
                        record.line(),
                        column + 1,
                        excerpt(text)
                    );
                    doubtful = Some(DataError::new(message, "say which, with `decimal = \".\"` or `decimal = \",\"`"));
                }
                _ => {}
            }
        }
        Continue(())
    });
    settled.map_or_else(|| doubtful.map_or(Ok(Decimal::Point), Err), Ok)
}

struct Table<'o> {
    decimal: Decimal,
    options: &'o TableOptions,
    /// The columns to keep, and the same as a flag for each. The others may hold words.
    chosen: Vec<usize>,
    is_chosen: Vec<bool>,
    label_column: Option<usize>,
    labels: Vec<String>,
    names: Vec<String>,
    cells: Cells,
    /// Zero until the first row of data.
    width: usize,
    first_line: usize,
    /// How many cells are empty at the end of every row.
    padding: usize,
}

impl Table<'_> {
    fn add(&mut self, record: &Record) -> Result<(), DataError> {
        if self.width == 0 {
            if self.is_above_data(record)? {
                self.names = record.cells.iter().map(|name| to_nfc(name)).collect();
                return Ok(());
            }
            (self.width, self.first_line) = (record.cells.len(), record.line());
            if self.names.len() != self.width {
                self.names.clear();
            }
            (self.chosen, self.label_column) = columns::chosen(self.options, &self.names, self.width)?;
            // pandas and R put an unnamed index first.
            if self.options.columns.is_none() && self.names.first().is_some_and(String::is_empty) {
                self.chosen.retain(|&column| column > 0);
            }
            self.is_chosen = vec![false; self.width];
            self.chosen.iter().for_each(|&column| self.is_chosen[column] = true);
        }
        if record.cells.len() != self.width {
            let values = counted(record.cells.len(), "value");
            let message =
                format!("line {} has {values}, and line {} has {}", record.line(), self.first_line, self.width);
            return Err(DataError::new(
                message,
                "give every row the same length, with `?` for an unknown cell; or set `delimiter`",
            ));
        }
        if let [text] = record.cells
            && text.len() > 1
            && text.starts_with('0')
            && text.bytes().all(|digit| b"01".contains(&digit))
        {
            let message = format!("line {} holds {}, whose bits run together", record.line(), excerpt(text));
            return Err(DataError::new(message, "put a comma or a space between the cells"));
        }
        self.labels.extend(self.label_column.map(|column| record.cells[column].into()));
        self.padding = self.padding.min(record.cells.iter().rev().take_while(|text| text.is_empty()).count());
        for (column, text) in record.cells.iter().enumerate() {
            let value = if self.is_chosen[column] { cell::parse(text, self.decimal) } else { Some(0.0) };
            self.cells.push(value.ok_or_else(|| self.not_a_number(record, column))?);
        }
        Ok(())
    }

    /// Titles and headers hold words and no numbers.
    fn is_above_data(&self, record: &Record) -> Result<bool, DataError> {
        let values: Vec<Option<f64>> = record.cells.iter().map(|text| cell::parse(text, self.decimal)).collect();
        let is_words = values.contains(&None) && values.iter().flatten().all(|value| value.is_nan());
        // pandas numbers columns that have no names, and leaves the cell above its index empty.
        let numbers = values.iter().skip(usize::from(record.cells[0].is_empty()));
        let is_counting =
            numbers.len() > 2 && numbers.zip(0..).all(|(value, position)| *value == Some(position.into()));
        match self.options.header {
            Some(false) => Ok(false),
            _ if is_words => Ok(true),
            // Then it is this row, unless more than a title stands above it.
            Some(true) => Ok(self.names.get(values.len().min(2) - 1).is_none_or(String::is_empty)),
            None if is_counting && record.cells[0].is_empty() => Ok(true),
            None if is_counting && self.names.len() != values.len() => Err(DataError::new(
                format!("line {} counts up from 0, so it may be a header or a row", record.line()),
                "say which, with `header = true` or `header = false`",
            )),
            None => Ok(false),
        }
    }

    fn not_a_number(&self, record: &Record, column: usize) -> DataError {
        let message = format!(
            "line {}, column {} holds {}, which is not a number",
            record.line(),
            column + 1,
            excerpt(record.cells[column])
        );
        let help = if self.cells.len() < self.width && self.names.is_empty() {
            "correct it; if this row names the columns, add `header = true`"
        } else {
            "correct it, write `?` for an unknown cell, or leave its column out with `columns`; `delimiter` and `decimal` say how numbers are written"
        };
        DataError::new(message, help)
    }

    fn finish(self) -> Result<Dataset, DataError> {
        if self.chosen.is_empty() {
            return Err(DataError::new(
                "it holds no row of numbers",
                "write one row on each line, with `,` between the values, which are numbers, or TRUE and FALSE for yes and no",
            ));
        }
        // Spreadsheets pad rows with empty cells.
        let is_padding =
            |column: usize| column >= self.width - self.padding && self.names.get(column).is_none_or(String::is_empty);
        let kept: Vec<usize> = self
            .chosen
            .iter()
            .copied()
            .filter(|&column| self.options.columns.is_some() || !is_padding(column))
            .collect();
        let kept = if kept.is_empty() { &self.chosen } else { &kept };
        let mut rows = Dataset::new(self.cells, self.width).select(kept);
        rows.names = kept.iter().filter_map(|&column| self.names.get(column).cloned()).collect();
        rows.labels = self.label_column.map(|_| labels::from_cells(&self.labels, self.decimal));
        Ok(rows)
    }
}
