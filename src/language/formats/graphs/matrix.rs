//! A whole square matrix Q, as the objective xᵀQx.

use ebmc_core::data::{DataError, Dataset, Direction, EdgeList, Halves, Loaded, TableOptions};
use ebmc_core::limits::MAGNITUDE;

use crate::formats::table;

const HELP: &str =
    "write a square table of plain numbers, such as -1250.5, with commas between them; or use `numpy.save`";

/// The shape settles whether a first row of numbers is a header.
pub fn parse(text: &str) -> Result<Loaded, DataError> {
    let read = |header| table::read(text, &TableOptions { header, ..TableOptions::default() });
    if let Ok(Loaded { rows, warnings }) = read(Some(false))
        && let Some(rows) = without_numbering(rows)
    {
        return Ok(Loaded { rows, warnings });
    }
    // The table's own remedies are arguments of `load`, which `graph` lacks.
    read(None).map_err(|error| DataError::new(error.message, HELP))
}

/// The square that remains without the header, and perhaps the index, by which pandas numbers the columns and rows.
fn without_numbering(table: Dataset) -> Option<Dataset> {
    let rows = table.rows();
    let width = table.width();
    let left = usize::from(table.cell(0, 0).is_nan());
    if rows == width && left == 0 {
        return Some(table);
    }
    let has_header = (left..width).all(|column| table.cell(0, column) == (column - left) as f64);
    let is_indexed = |row: usize| left == 0 || table.cell(row, 0) == (row - 1) as f64;
    let is_numbered = rows > 1 && rows - 1 == width - left && has_header && (1..rows).all(is_indexed);
    if !is_numbered {
        return None;
    }
    Some(table.select_rows(1..rows).select(&Vec::from_iter(left..width)))
}

pub fn read(Loaded { rows: matrix, warnings }: Loaded) -> Result<EdgeList, DataError> {
    let nodes = matrix.rows();
    if matrix.width() != nodes {
        return Err(DataError::new(
            format!("it is {nodes} x {}", matrix.width()),
            "the matrix of an objective is square",
        ));
    } else if let Some((place, _)) = matrix.find(|value| value.is_nan() || value.abs() > MAGNITUDE) {
        return Err(DataError::new(
            format!("{place} is unknown, or above {MAGNITUDE:e}"),
            "write 0 where there is no term",
        ));
    }
    let upper = (0..nodes).flat_map(|i| (i..nodes).map(move |j| (i, j)));
    let is_symmetric = upper.clone().all(|(i, j)| matrix.cell(i, j) == matrix.cell(j, i));
    let halves = if is_symmetric { Halves::Doubled } else { Halves::Summed };
    let mut list = EdgeList { nodes, halves, is_diagonal_squared: true, warnings, ..EdgeList::default() };
    let mut two_way = 0;
    for (i, j) in upper {
        let value = matrix.cell(i, j) + if i == j { 0.0 } else { matrix.cell(j, i) };
        if value != 0.0 {
            two_way += usize::from(i != j && matrix.cell(i, j) != 0.0 && matrix.cell(j, i) != 0.0);
            list.push(if matrix.cell(i, j) == 0.0 { [j, i] } else { [i, j] }.map(|node| node as u32), value);
        }
    }
    Ok(EdgeList { direction: Direction::of(list.pairs.len(), two_way), ..list })
}
