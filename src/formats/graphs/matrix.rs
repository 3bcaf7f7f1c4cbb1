//! A whole square matrix Q, as the objective xᵀQx.

use crate::data::{DataError, Dataset, EdgeList};
use crate::limits::MAGNITUDE;

pub fn read(matrix: &Dataset) -> Result<EdgeList, DataError> {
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
    let mut list = EdgeList { nodes, ..EdgeList::default() };
    for (i, j) in (0..nodes).flat_map(|i| (i..nodes).map(move |j| (i, j))) {
        let value = matrix.cell(i, j) + if i == j { 0.0 } else { matrix.cell(j, i) };
        if value != 0.0 {
            list.push([i as u32, j as u32], value);
        }
    }
    Ok(list)
}
