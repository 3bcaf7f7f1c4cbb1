//! Hebbian weights among all the units, through the patterns alone: d h_i = Σ_k ξ_ki m_k - p x_i, where m_k = ξ_k · x.

use super::Model;
use crate::bits::{BitRows, bit, spin_product};
use crate::graph::{Patterns, Storing};

impl Model {
    /// The patterns, if the weights are Hebb's on every pair of units.
    pub fn hebbian_patterns(&self) -> Option<&Patterns> {
        self.patterns.as_ref().filter(|patterns| patterns.rule == Storing::Hebbian && self.graph.is_fully_connected())
    }

    /// The same, if it holds no weights beside them.
    pub fn bare_patterns(&self) -> Option<&Patterns> {
        self.patterns.as_ref().filter(|_| self.graph.is_held_as_patterns)
    }
}

impl Patterns {
    /// Each m_k, for a state as bits.
    pub fn overlaps(&self, state: &[u64]) -> impl Iterator<Item = i64> {
        self.rows.iter().map(|row| spin_product(row, state, self.rows.width()))
    }

    /// -(Σ m_k² - p d) / 2d
    pub fn energy(&self, state: &[u64]) -> f64 {
        let units = self.rows.width() as i64;
        -self.overlaps(state).map(|overlap| overlap * overlap - units).sum::<i64>() as f64 / (2 * units) as f64
    }

    /// Every unit's field in a state. Each eight patterns share a table of their sums.
    pub fn fields(&self, state: &[u64]) -> Vec<f64> {
        let (overlaps, units): (Vec<i64>, _) = (self.overlaps(state).collect(), self.rows.width());
        let sum = |eight: &[i64], signs: usize| {
            eight.iter().enumerate().map(|(k, m)| if signs >> k & 1 == 1 { *m } else { -m }).sum()
        };
        let tables: Vec<[i64; 256]> =
            overlaps.chunks(8).map(|eight| std::array::from_fn(|signs| sum(eight, signs))).collect();
        let field = |(unit, signs): (usize, &[u64])| {
            let terms = tables.iter().zip(signs.iter().flat_map(|word| word.to_le_bytes()));
            let own = overlaps.len() as i64 * if bit(state, unit) { 1 } else { -1 };
            (terms.map(|(table, byte)| table[usize::from(byte)]).sum::<i64>() - own) as f64 / units as f64
        };
        self.by_unit.iter().enumerate().map(field).collect()
    }

    /// w_ij = (1/d) Σ_k ξ_ki ξ_kj, for two units that differ.
    pub fn weight(&self, i: usize, j: usize) -> f64 {
        spin_product(self.by_unit.row(i), self.by_unit.row(j), self.by_unit.width()) as f64 / self.rows.width() as f64
    }
}

/// Spins as a single row of bits.
pub fn packed(values: &[f64]) -> BitRows {
    let mut state = BitRows::zeros(1, values.len());
    values.iter().enumerate().for_each(|(unit, &value)| state.set(0, unit, value > 0.0));
    state
}
