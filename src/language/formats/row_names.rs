//! What the names of a table's rows show: a spreadsheet's total, or a matrix whose rows are out of order.

use std::collections::BTreeMap;

use ebmc_core::data::{DataError, Dataset};
use ebmc_core::wording::excerpt;

use super::column_names::is_total;

/// A row that has a name such as `Total`.
pub struct NamedTotal {
    pub row: usize,
    pub line: usize,
    pub name: String,
}

/// Leaves out a last row that is named as a total and sums the others, unless they are states.
/// `named` are the first rows with such a name.
pub fn leave_out_total(rows: Dataset, named: &[NamedTotal], warnings: &mut Vec<DataError>) -> Dataset {
    let last = rows.rows() - 1;
    match named {
        [NamedTotal { row, line, name }] if *row == last && last > 0 && sums(&rows, last) && rows.coding().is_err() => {
            let message = format!("line {line}, {}, sums the rows above it, and is left out", excerpt(name));
            warnings.push(DataError::new(message, "delete it; if it is a row like the others, rename it"));
            // Its label goes with it.
            let mut kept = rows.select_rows(0..last);
            kept.labels = kept.labels.map(|labels| labels.without_unused_names());
            return kept;
        }
        [] if rows.rows() > 3 && rows.width() > 1 && is_unnamed_total(&rows) => {
            let message = "its last row is the sum of the rows above it, and is read as a row";
            warnings.push(DataError::new(message, "if it is a spreadsheet's total, delete it"));
        }
        _ => {
            // It may hold a mean or a rounded sum, or be the first of several subtotals.
            let is_suspect = |total: &&NamedTotal| {
                let is_lone = named.len() == 1 && total.name.to_lowercase().contains("total");
                is_lone || total.row > 1 && sums(&rows, total.row)
            };
            if let Some(NamedTotal { line, name, .. }) = named.iter().find(is_suspect) {
                let message = format!("line {line}, {}, looks like a total, and is read as a row", excerpt(name));
                warnings.push(DataError::new(message, "delete it; if it is a row like the others, rename it"));
            }
        }
    }
    rows
}

/// Whether each known cell of a row is the sum of those above it, and one of them is not 0.
fn sums(rows: &Dataset, row: usize) -> bool {
    let is_sum = |column: usize| {
        let above = (0..row).map(|above| rows.cell(above, column)).filter(|cell| !cell.is_nan());
        let total = rows.cell(row, column);
        // A sheet sums the digits that it does not show, too.
        let are_whole = above.clone().all(|cell| cell.fract() == 0.0);
        let slack = if are_whole { 0.0 } else { 1e-3 * above.clone().map(f64::abs).sum::<f64>() };
        total.is_nan() || (above.sum::<f64>() - total).abs() <= slack
    };
    rows.row(row).any(|cell| cell.abs() > 0.0) && (0..rows.width()).all(is_sum)
}

/// The last row of a table of bits, or of any other small numbers, may be the sum by chance.
fn is_unnamed_total(rows: &Dataset) -> bool {
    let last = rows.rows() - 1;
    let is_largest = |column| (0..last).all(|row| rows.cell(row, column) < rows.cell(last, column));
    (0..rows.width()).filter(|&column| is_largest(column)).count() > 1 && sums(rows, last)
}

/// If the rows have the columns' names in another order, puts them in the columns' order.
pub fn align_with_columns(rows: Dataset, row_names: &[String], warnings: &mut Vec<DataError>) -> Dataset {
    let mut row_of: BTreeMap<&String, usize> = row_names.iter().take(rows.rows()).zip(0..).collect();
    let order: Option<Vec<usize>> =
        rows.names.iter().filter(|name| !is_total(name)).map(|name| row_of.remove(name)).collect();
    let Some(order) = order.filter(|order| order.len() == rows.rows() && !order.is_sorted()) else { return rows };
    let message = "its rows have the names of its columns in another order, and are put in the columns' order";
    warnings.push(DataError::new(message, "give both one order, which is then the order of any other data about them"));
    rows.select_rows(order.into_iter())
}
