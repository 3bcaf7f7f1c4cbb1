//! Generated data sets, and noise applied to data sets.

use rand::RngExt;
use rand::seq::SliceRandom;

use super::{DataError, Dataset};
use crate::random::Key;

pub fn random_patterns(count: usize, size: usize, key: Key) -> Dataset {
    let row = |row| {
        let mut rng = key.stream(row);
        (0..size).map(move |_| if rng.random() { 1.0 } else { -1.0 })
    };
    Dataset::new((0..count).flat_map(row).collect(), size)
}

pub fn corrupt(data: &Dataset, fraction: f64, key: Key) -> Result<Dataset, DataError> {
    let off = data.coding()?.off;
    Ok(change_fraction(data, fraction, key, |cell| if cell == 1.0 { off } else { 1.0 }))
}

pub fn erase_fraction(data: &Dataset, fraction: f64, key: Key) -> Dataset {
    change_fraction(data, fraction, key, |_| f64::NAN)
}

/// Changes round(fraction x n) of the n known cells in each row.
fn change_fraction(data: &Dataset, fraction: f64, key: Key, change: impl Fn(f64) -> f64) -> Dataset {
    data.with_values((0..data.rows()).flat_map(|row| {
        let mut cells: Vec<f64> = data.row(row).collect();
        let mut known: Vec<usize> = (0..cells.len()).filter(|&column| !cells[column].is_nan()).collect();
        let count = (fraction * known.len() as f64).round() as usize;
        for &mut column in known.partial_shuffle(&mut key.stream(row), count).0 {
            cells[column] = change(cells[column]);
        }
        cells
    }))
}

/// Erases the cells that are on in the mask, which has one row, or one for each row of the data.
pub fn erase_masked(data: &Dataset, mask: &Dataset) -> Result<Dataset, DataError> {
    if mask.width() != data.width() || ![1, data.rows()].contains(&mask.rows()) {
        let [mask, data] = [mask, data].map(|table| format!("{} x {}", table.rows(), table.width()));
        let help = "give a mask as wide as the data, with one row or one for each row";
        return Err(DataError::new(format!("the mask is {mask}, and the data is {data}"), help));
    }
    mask.coding().map_err(|error| error.within("the mask"))?;
    let is_erased = |index: usize| mask.flat(index % mask.values().len()) == 1.0;
    Ok(data.with_values(data.values().enumerate().map(|(index, cell)| if is_erased(index) { f64::NAN } else { cell })))
}

pub fn shuffle(data: &Dataset, key: Key) -> Dataset {
    let mut order: Vec<usize> = (0..data.rows()).collect();
    order.shuffle(&mut key.stream(0));
    data.select_rows(order.into_iter())
}

/// All pictures of horizontal stripes, then those of vertical bars that are not blank or full: 2^(side + 1) - 2 in all.
pub fn bars_and_stripes(side: usize) -> Dataset {
    let picture = |lines: usize, is_vertical: bool| {
        (0..side * side).map(move |cell| {
            let line = if is_vertical { cell % side } else { cell / side };
            (lines >> line & 1) as f64
        })
    };
    let horizontal = (0..1 << side).flat_map(|lines| picture(lines, false));
    let vertical = (1..(1 << side) - 1).flat_map(|lines| picture(lines, true));
    let mut rows = Dataset::new(horizontal.chain(vertical).collect(), side * side);
    rows.picture = Some([side; 2]);
    rows
}
