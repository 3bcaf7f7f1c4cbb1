//! Hebbian weights computed from the p patterns ξ. With d units and overlaps m_k = ξ_k · x, the field is
//! h_i = (Σ_k ξ_ki m_k - p x_i) / d.

use std::sync::Arc;

use super::fields::FieldSum;
use super::{FieldTerms, LocalFields};
use crate::bits::{BitRows, bit, spin_product};
use crate::graph::{Graph, Patterns};

/// A fully connected network of spins that holds its patterns and no weights.
#[derive(Clone, Debug)]
pub struct HebbianModel {
    pub graph: Arc<Graph>,
    pub patterns: Patterns,
    pub constant: f64,
}

impl HebbianModel {
    pub(super) fn energy_of(&self, values: &[f64]) -> f64 {
        let mut state = BitRows::zeros(1, values.len());
        for (unit, &value) in values.iter().enumerate() {
            state.set(0, unit, value > 0.0);
        }
        self.constant + self.patterns.energy(state.row(0))
    }

    pub(super) fn local_fields(&self) -> &Patterns {
        &self.patterns
    }

    pub(super) fn fields_of_rows(&self, states: &BitRows, chosen: &[usize]) -> Vec<Vec<f64>> {
        chosen.iter().map(|&row| self.patterns.fields(states.row(row))).collect()
    }

    pub(super) fn field_work(&self) -> u64 {
        (self.patterns.rows.rows() * self.graph.units() / 4) as u64
    }

    pub(super) fn field_terms(&self) -> Vec<FieldTerms> {
        vec![FieldTerms { neighbours: (self.graph.units() - 1) as f64, magnitude: 0.0 }; self.graph.units()]
    }
}

impl LocalFields for &Patterns {
    fn field(&self, unit: usize, value: &dyn Fn(usize) -> f64) -> f64 {
        let mut field = FieldSum::new(0.0);
        for other in (0..self.rows.width()).filter(|&other| other != unit) {
            field.add(self.weight(unit, other) * value(other));
        }
        field.total()
    }
}

impl Patterns {
    /// The overlaps m_k of a state that is packed in bits.
    pub fn overlaps(&self, state: &[u64]) -> impl Iterator<Item = i64> {
        self.rows.iter().map(|row| spin_product(row, state, self.rows.width()))
    }

    /// -(Σ m_k² - p d) / 2d
    pub fn energy(&self, state: &[u64]) -> f64 {
        let units = self.rows.width() as i64;
        -self.overlaps(state).map(|overlap| overlap * overlap - units).sum::<i64>() as f64 / (2 * units) as f64
    }

    /// Every unit's field in a state. For each eight patterns, a table holds Σ ±m_k for all 256 choices of sign.
    pub fn fields(&self, state: &[u64]) -> Vec<f64> {
        let overlaps: Vec<i64> = self.overlaps(state).collect();
        let units = self.rows.width();
        let sum = |eight: &[i64], signs: usize| {
            eight.iter().enumerate().map(|(k, m)| if signs >> k & 1 == 1 { *m } else { -m }).sum()
        };
        let tables: Vec<[i64; 256]> =
            overlaps.chunks(8).map(|eight| std::array::from_fn(|signs| sum(eight, signs))).collect();
        let field = |(unit, signs): (usize, &[u64])| {
            let terms = tables.iter().zip(signs.iter().flat_map(|word| word.to_le_bytes()));
            let self_coupling = overlaps.len() as i64 * if bit(state, unit) { 1 } else { -1 };
            (terms.map(|(table, byte)| table[usize::from(byte)]).sum::<i64>() - self_coupling) as f64 / units as f64
        };
        self.by_unit.iter().enumerate().map(field).collect()
    }

    /// w_ij = (1/d) Σ_k ξ_ki ξ_kj, for i ≠ j.
    pub fn weight(&self, i: usize, j: usize) -> f64 {
        spin_product(self.by_unit.row(i), self.by_unit.row(j), self.by_unit.width()) as f64 / self.rows.width() as f64
    }
}
