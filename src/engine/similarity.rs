//! Finds the rows that nearly agree, by comparing 64 cells at a time.

use std::collections::BTreeMap;

use ebmc_core::data::Dataset;
use fearless_simd::dispatch;

use super::SimdLevel;

/// The rows whose words lie side by side.
const BLOCK: usize = 32;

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
    let stride = planes * rows.width().div_ceil(64);
    let mut blocks = vec![[0; BLOCK]; stride * rows.rows().div_ceil(BLOCK)];
    for (row, cells) in cells.chunks(rows.width()).enumerate() {
        let words = cells.chunks(64).flat_map(|cells| (0..planes).map(move |plane| word(cells, plane)));
        for (word, block) in words.zip(&mut blocks[row / BLOCK * stride..]) {
            block[row % BLOCK] = word;
        }
    }
    let weights: Vec<f64> = (0..rows.rows()).map(|row| rows.weight(row)).collect();
    let mut totals = weights.clone();
    let limit = max_differences as u64;
    // The dispatch lets the compiler compare a block of rows at once.
    dispatch!(simd.level, _simd => for row in 0..rows.rows() {
        let own: Vec<u64> = blocks[row / BLOCK * stride..][..stride].iter().map(|block| block[row % BLOCK]).collect();
        'blocks: for (block, first) in blocks.chunks_exact(stride).zip((0..row).step_by(BLOCK)) {
            let mut differences = [0u64; BLOCK];
            for (own, block) in own.chunks_exact(planes).zip(block.chunks_exact(planes)) {
                let mut differ = [0u64; BLOCK];
                let mut fewest = u64::MAX;
                for (own, theirs) in own.iter().zip(block) {
                    for lane in 0..BLOCK {
                        differ[lane] |= own ^ theirs[lane];
                    }
                }
                for lane in 0..BLOCK {
                    differences[lane] += u64::from(differ[lane].count_ones());
                    fewest = fewest.min(differences[lane]);
                }
                if fewest > limit {
                    continue 'blocks;
                }
            }
            for other in (first..row.min(first + BLOCK)).filter(|other| differences[other - first] <= limit) {
                totals[row] += weights[other];
                totals[other] += weights[row];
            }
        }
    });
    totals
}
