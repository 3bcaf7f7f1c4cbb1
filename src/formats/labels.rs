//! Labels, from a column of text or from a file of their own.

use super::{cell, numbered_lines};
use crate::data::{DataError, Dataset, Decimal, Labels, composed};
use crate::wording::{counted, excerpt};

const ONE_COLUMN: &str = "give a file with one column, which holds each row's label";

/// Among words, `none` and `NA` may well be names, so only an empty cell and `?` are unknown there.
pub fn from_cells(cells: &[impl AsRef<str>], decimal: Decimal) -> Labels {
    let numbers: Option<Vec<f64>> = cells.iter().map(|text| cell::parse(text.as_ref(), decimal)).collect();
    let word = |text: &str| (!["", "?"].contains(&text)).then(|| composed(text));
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

/// One label on each line, under a header or not, or all of them on one.
pub fn from_text(text: &str, rows: usize) -> Result<Labels, DataError> {
    const MARKS: [char; 3] = [',', ';', '\t'];
    let mut cells: Vec<&str> =
        numbered_lines(text).map(|(_, line)| line).filter(|line| !line.trim().is_empty()).collect();
    match cells[..] {
        [line] if rows > 1 && line.contains(MARKS) => cells = line.split(MARKS).collect(),
        [line] if rows > 1 => cells = line.split_whitespace().collect(),
        // pandas and R put an unnamed index first.
        [header, ..] if header.trim_start_matches('"').starts_with(MARKS) => {
            cells.iter_mut().for_each(|line| *line = line.split_once(MARKS).map_or(line, |(_, label)| label));
        }
        _ => {}
    }
    cells.iter_mut().for_each(|text| *text = text.trim().trim_end_matches(MARKS));
    let has_columns = |line: &&str| line.split('"').step_by(2).any(|unquoted| unquoted.contains(MARKS));
    if let Some(line) = cells.last().filter(|_| cells.iter().all(has_columns)) {
        return Err(DataError::new(format!("its lines have several columns, as {} does", excerpt(line)), ONE_COLUMN));
    }
    cells.iter_mut().for_each(|text| *text = text.trim_matches('"').trim());
    // A header is a word that no row has as its label.
    let is_header = |first: &str| cell::parse(first, Decimal::Point).is_none() && !cells[1..].contains(&first);
    let has_header = cells.len() == rows + 1 && is_header(cells[0]);
    Ok(from_cells(&cells[usize::from(has_header)..], Decimal::Point))
}

pub fn one_for_each(labels: Labels, rows: usize) -> Result<Labels, DataError> {
    if labels.count() == rows {
        return Ok(labels);
    }
    let message = format!("it has {}, for {}", counted(labels.count(), "label"), counted(rows, "row"));
    Err(DataError::new(message, "give the labels that belong to these rows, one on each line"))
}
