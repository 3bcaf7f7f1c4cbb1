//! The two packings of two-valued states, in which a set bit is a unit that is on.
//!
//! *Rows* hold one state after another. *Lanes* hold one `u64` for each unit, whose bit `c` belongs to chain `c`.

/// How many chains fit in the lanes of one word.
pub const LANES: usize = 64;

/// A word with its lowest `count` bits set.
#[inline]
pub fn low_bits(count: usize) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// The positions of a word's set bits, lowest first.
#[inline(always)]
pub fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        position
    })
}

/// Moves bit `c` of word `r` to bit `r` of word `c`, by swapping ever smaller off-diagonal blocks.
pub fn transpose(square: &mut [u64; 64]) {
    let mut keep = low_bits(32);
    for half in [32, 16, 8, 4, 2, 1] {
        for block in square.chunks_exact_mut(2 * half) {
            let (upper, lower) = block.split_at_mut(half);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let differ = ((*upper >> half) ^ *lower) & keep;
                *upper ^= differ << half;
                *lower ^= differ;
            }
        }
        keep ^= keep << (half / 2);
    }
}

/// Up to this many rows are moved to or from lanes a bit at a time, which is faster than a whole transposition.
pub const FEW_ROWS: usize = 6;

/// Rows of bits of one width. The spare bits of each row's last word are zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BitRows {
    width: usize,
    words: Vec<u64>,
}

impl BitRows {
    #[inline]
    pub fn zeros(rows: usize, width: usize) -> Self {
        Self { width, words: vec![0; rows * width.div_ceil(64)] }
    }

    /// Makes a row of each of the first `chains` lanes.
    pub fn from_lanes(lanes: &[u64], chains: usize) -> Self {
        let mut rows = Self::zeros(chains, lanes.len());
        for (word, units) in lanes.chunks(64).enumerate() {
            if chains <= FEW_ROWS {
                for chain in 0..chains {
                    rows.row_mut(chain)[word] = lane_bits(units, chain);
                }
                continue;
            }
            let mut square = [0; 64];
            square[..units.len()].copy_from_slice(units);
            transpose(&mut square);
            for (chain, &bits) in square[..chains].iter().enumerate() {
                rows.row_mut(chain)[word] = bits;
            }
        }
        rows
    }

    /// Makes a lane of each row. There must be at most [`LANES`] rows.
    pub fn to_lanes(&self) -> Vec<u64> {
        let mut lanes = vec![0; self.width];
        let has_few_rows = self.rows() <= FEW_ROWS;
        for (word, units) in lanes.chunks_mut(64).enumerate() {
            if has_few_rows {
                for (chain, row) in self.iter().enumerate() {
                    let mut bits = row[word];
                    for unit in units.iter_mut() {
                        *unit |= (bits & 1) << chain;
                        bits >>= 1;
                    }
                }
                continue;
            }
            let mut square = [0; 64];
            for (bits, row) in square.iter_mut().zip(self.iter()) {
                *bits = row[word];
            }
            transpose(&mut square);
            units.copy_from_slice(&square[..units.len()]);
        }
        lanes
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// Whole rows may be added or removed.
    pub fn words_mut(&mut self) -> &mut Vec<u64> {
        &mut self.words
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.words.len() / self.stride()
    }

    fn stride(&self) -> usize {
        self.width.div_ceil(64).max(1)
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.stride()..][..self.stride()]
    }

    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [u64] {
        let stride = self.stride();
        &mut self.words[row * stride..][..stride]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u64]> {
        self.words.chunks_exact(self.stride())
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> bool {
        bit(self.row(row), column)
    }

    /// A row read as -1 and +1.
    pub fn spins(&self, row: usize) -> impl Iterator<Item = f64> {
        (0..self.width).map(move |column| if self.get(row, column) { 1.0 } else { -1.0 })
    }

    #[inline]
    pub fn set(&mut self, row: usize, column: usize, on: bool) {
        let word = &mut self.row_mut(row)[column / 64];
        *word = *word & !(1 << (column % 64)) | u64::from(on) << (column % 64);
    }

    #[inline]
    pub fn push(&mut self, row: &[u64]) {
        assert_eq!(row.len(), self.stride());
        self.words.extend_from_slice(row);
    }

    #[inline]
    pub fn append(&mut self, other: &Self) {
        assert_eq!(self.width, other.width);
        self.words.extend_from_slice(&other.words);
    }

    pub fn transposed(&self) -> Self {
        let mut columns = Self::zeros(self.width, self.rows());
        for (word, rows) in self.words.chunks(64 * self.stride()).enumerate() {
            let lanes = Self { width: self.width, words: rows.to_vec() }.to_lanes();
            for (column, lanes) in lanes.into_iter().enumerate() {
                columns.row_mut(column)[word] = lanes;
            }
        }
        columns
    }
}

/// One lane of up to 64 words, as the bits of one.
#[inline]
pub fn lane_bits(words: &[u64], lane: usize) -> u64 {
    let of_eight = |words: &[u64]| (0..).zip(words).fold(0, |bits, (index, word)| bits | (word >> lane & 1) << index);
    let (eights, rest) = words.as_chunks::<8>();
    let mut bits = 0;
    for (index, eight) in eights.iter().enumerate() {
        bits |= of_eight(eight) << (8 * index);
    }
    if rest.is_empty() { bits } else { bits | of_eight(rest) << (8 * eights.len()) }
}

#[inline]
pub fn bit(row: &[u64], column: usize) -> bool {
    row[column / 64] >> (column % 64) & 1 == 1
}

/// The dot product of two rows of `width` bits, read as -1 and +1.
pub fn spin_product(a: &[u64], b: &[u64], width: usize) -> i64 {
    let differing: u32 = a.iter().zip(b).map(|(a, b)| (a ^ b).count_ones()).sum();
    width as i64 - 2 * i64::from(differing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_and_lanes_hold_the_same_bits() {
        for (chains, width) in [(1, 1), (3, 63), (64, 64), (17, 130)] {
            let lanes: Vec<u64> =
                (1..=width).map(|unit| 0x9E37_79B9_7F4A_7C15u64.wrapping_mul(unit) & low_bits(chains)).collect();
            let rows = BitRows::from_lanes(&lanes, chains);
            for (unit, word) in lanes.iter().enumerate() {
                assert!((0..chains).all(|chain| rows.get(chain, unit) == (word >> chain & 1 == 1)));
            }
            assert_eq!(rows.to_lanes(), lanes);
        }
    }
}
