//! Finds the rows that nearly agree, by comparing 64 cells at a time.

use std::collections::BTreeMap;

use fearless_simd::dispatch;

use super::SimdLevel;
use crate::data::Dataset;

/// For each row, the total weight of the rows that differ from it in at most `max_differences` cells. That includes
/// itself. An unknown cell equals only another unknown cell.
pub fn similar_weights(rows: &Dataset, max_differences: usize, simd: SimdLevel) -> Vec<f64> {
    let mut codes = BTreeMap::new();
    let mut code_of = |cell: f64| {
        let next = codes.len();
        *codes.entry(if cell.is_nan() { u64::MAX } else { (cell + 0.0).to_bits() }).or_insert(next)
    };
    let cells: Vec<usize> = rows.values().map(&mut code_of).collect();
    // Each 64 cells take one word for each bit of their codes.
    let planes = codes.len().next_power_of_two().ilog2().max(1) as usize;
    let word = |cells: &[usize], plane| cells.iter().fold(0, |word, code| word << 1 | (code >> plane & 1) as u64);
    let words = cells.chunks(rows.width()).flat_map(|row| row.chunks(64));
    let words: Vec<u64> = words.flat_map(|cells| (0..planes).map(move |plane| word(cells, plane))).collect();
    let weights: Vec<f64> = (0..rows.rows()).map(|row| rows.weight(row)).collect();
    let (mut totals, stride) = (weights.clone(), words.len() / rows.rows());
    // The dispatch enables the CPU's instruction that counts bits.
    dispatch!(simd.level, _simd => for (row, own) in words.chunks_exact(stride).enumerate() {
        'others: for (other, theirs) in words[..row * stride].chunks_exact(stride).enumerate() {
            let (mut differences, mut first) = (0, 0);
            while first < stride {
                let pairs = own[first..first + planes].iter().zip(&theirs[first..]);
                differences += pairs.fold(0, |differ, (a, b)| differ | (a ^ b)).count_ones() as usize;
                if differences > max_differences {
                    continue 'others;
                }
                first += planes;
            }
            totals[row] += weights[other];
            totals[other] += weights[row];
        }
    });
    totals
}
