//! Labels, from a column of text or from a file of their own.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use super::cell;
use super::records::Records;
use crate::data::{DataError, Dataset, Decimal, Labels, to_nfc};
use crate::wording::{counted, excerpt};

const ONE_COLUMN: &str = "give a file with one column, which holds each row's label";

const MAX_HEADINGS: usize = 5;

/// Among words, `none` and `NA` may well be names, so only an empty cell and `?` are unknown there.
pub fn from_cells(cells: &[impl AsRef<str>], decimal: Decimal) -> Labels {
    let numbers: Option<Vec<f64>> = cells.iter().map(|text| cell::parse(text.as_ref(), decimal)).collect();
    let word = |text: &str| (!["", "?"].contains(&text)).then(|| to_nfc(text));
    match numbers {
        Some(numbers) => from_numbers(numbers.into_iter()),
        None => Labels::new(&cells.iter().map(|text| word(text.as_ref())).collect::<Vec<_>>()),
    }
}

pub fn from_numbers(numbers: impl Iterator<Item = f64>) -> Labels {
    Labels::new(&numbers.map(Labels::name_of).collect::<Vec<_>>())
}

/// A column, or a single row.
pub fn from_array(array: &Dataset) -> Result<Labels, DataError> {
    if array.rows().min(array.width()) > 1 {
        return Err(DataError::new(format!("it is {} x {}", array.rows(), array.width()), ONE_COLUMN));
    }
    Ok(from_numbers(array.values()))
}

/// One label on each line, under a title and a header or not, or all of them on one.
pub fn from_text(text: &str, rows: usize) -> Result<Labels, DataError> {
    let read = |records: Records| {
        let mut lines: Vec<Vec<String>> = Vec::new();
        records.try_for_each(|record| {
            let used = record.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
            lines.push(record.cells[..used].iter().map(|&cell| cell.into()).collect());
            ControlFlow::<()>::Continue(())
        });
        lines
    };
    let records = Records::new(text, None).keeping_comments();
    let mut lines = read(records);
    if records.delimiter == b' ' && (lines.len() > 1 || rows == 1) {
        // Blanks are part of a label that has a line to itself.
        lines = read(Records::new(text, Some(b'\t')).keeping_comments());
    }
    let mut cells: Vec<&String> = match &lines[..] {
        [line] if rows > 1 => line.iter().collect(),
        // pandas and R put an unnamed index first.
        [header, ..] if header[0].is_empty() && header.len() == 2 => {
            lines.iter().filter_map(|line| line.last()).collect()
        }
        [.., last] if lines.iter().rev().take(rows).any(|line| line.len() > 1) => {
            let line = lines.iter().rfind(|line| line.len() > 1).unwrap_or(last).join(",");
            return Err(DataError::new(
                format!("its lines have several columns, as {} does", excerpt(&line)),
                ONE_COLUMN,
            ));
        }
        _ => lines.iter().map(|line| &line[0]).collect(),
    };
    // A title or a header is a word that no row has as its label.
    let (above, labels) = cells.split_at(cells.len().saturating_sub(rows));
    let is_number = |text: &&String| cell::parse(text, Decimal::Point).is_some();
    let is_heading = |text: &&String| !is_number(text) && !labels.contains(text);
    let has_classes = || labels.iter().all(is_number) || labels.iter().collect::<BTreeSet<_>>().len() < labels.len();
    if above.len() <= MAX_HEADINGS && above.iter().all(is_heading) && (above.len() < 2 || has_classes()) {
        cells.drain(..above.len());
    }
    Ok(from_cells(&cells, Decimal::Point))
}

pub fn one_for_each(labels: Labels, rows: usize) -> Result<Labels, DataError> {
    if labels.count() == rows {
        return Ok(labels);
    }
    let message = format!("it has {}, for {}", counted(labels.count(), "label"), counted(rows, "row"));
    Err(DataError::new(message, "give the labels that belong to these rows, one on each line"))
}
