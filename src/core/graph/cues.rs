//! The initial and clamped states of a simulation.

use std::sync::Arc;

use super::{Graph, LayerId, UnitKind};
use crate::bits::BitRows;

/// The `start` and `clamp` arguments. Each row is the cue of one or more chains.
#[derive(Clone, Debug, Default)]
pub struct Cues {
    pub start: Option<PartialStates>,
    pub clamp: Option<PartialStates>,
}

impl Cues {
    /// The start, then the clamp, which overrides it.
    pub fn given(&self) -> impl Iterator<Item = &PartialStates> {
        self.start.iter().chain(&self.clamp)
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.given().map(|states| states.known.rows()).max().unwrap_or(1)
    }

    /// Bit masks of the units that are known in a row, and of those that are on. `None` if there are no cues.
    pub fn row(&self, row: usize) -> Option<(Vec<u64>, Vec<u64>)> {
        let mut rows = self.given().map(|given| given.row(row));
        let (known, on) = rows.next()?;
        let mut known = known.to_vec();
        let mut on = on.to_vec();
        if let Some((clamped, clamped_on)) = rows.next() {
            for word in 0..known.len() {
                known[word] |= clamped[word];
                on[word] = on[word] & !clamped[word] | clamped_on[word];
            }
        }
        Some((known, on))
    }

    /// A unit's value in a row, if it is known.
    pub fn value(&self, row: usize, unit: usize, kind: UnitKind) -> Option<f64> {
        let value = |given: &PartialStates| match (given.cell(row, unit)?, &given.values) {
            (_, Some(values)) => Some(kind.decode(values[row % given.known.rows() * given.known.width() + unit])),
            (on, None) => Some(kind.value(on).into()),
        };
        self.given().filter_map(value).last()
    }

    /// For a model of discrete units: each one's state in a row, if it is clamped.
    pub fn clamped_states(&self, graph: &Graph, row: usize) -> Vec<Option<u16>> {
        let state = |(unit, kind): (usize, UnitKind)| match self.is_free(row, unit) {
            true => None,
            false => Some(kind.finite()?.state_of(self.value(row, unit, kind)?)),
        };
        graph.kinds().enumerate().map(state).collect()
    }

    #[inline]
    pub fn is_free(&self, row: usize, unit: usize) -> bool {
        self.clamp.as_ref().is_none_or(|clamp| clamp.cell(row, unit).is_none())
    }

    /// Whether a unit is on in a row, if it is known.
    #[inline]
    pub fn cell(&self, row: usize, unit: usize) -> Option<bool> {
        self.given().filter_map(|states| states.cell(row, unit)).last()
    }
}

/// Rows over all the model's units, some of which are unknown. A single row serves every chain.
#[derive(Clone, Debug)]
pub struct PartialStates {
    pub known: BitRows,
    pub on: BitRows,
    /// rows x units, [encoded](UnitKind::encode), if some known cell is neither on nor off.
    pub values: Option<Arc<[f32]>>,
    /// The layers that the data filled.
    pub layers: Vec<LayerId>,
}

impl PartialStates {
    /// Each row lists its known units, with their values. Without `holds_values`, only on and off are kept.
    pub fn of(graph: &Graph, rows: impl IntoIterator<Item: Iterator<Item = (usize, f64)>>, holds_values: bool) -> Self {
        let units = graph.units();
        let blank = BitRows::zeros(1, units);
        let mut known = BitRows::zeros(0, units);
        let mut on = BitRows::zeros(0, units);
        let mut values = Vec::new();
        for (row, cells) in rows.into_iter().enumerate() {
            known.append(&blank);
            on.append(&blank);
            if holds_values {
                values.resize((row + 1) * units, 0.0);
            }
            for (unit, value) in cells {
                known.set(row, unit, true);
                on.set(row, unit, value > 0.0);
                if holds_values {
                    values[row * units + unit] = graph.kind_of(unit).encode(value);
                }
            }
        }
        Self { known, on, values: holds_values.then(|| values.into()), layers: (0..graph.layers.len()).collect() }
    }

    pub fn first_row(&self) -> Self {
        let [known, on] = [&self.known, &self.on].map(|rows| {
            let mut first = BitRows::zeros(0, rows.width());
            first.push(rows.row(0));
            first
        });
        let values = self.values.as_ref().map(|values| values[..known.width()].into());
        Self { known, on, values, layers: self.layers.clone() }
    }

    /// Bit masks of the units that are known in a row, and of those that are on.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u64], &[u64]) {
        let row = row % self.known.rows();
        (self.known.row(row), self.on.row(row))
    }

    #[inline]
    pub fn cell(&self, row: usize, unit: usize) -> Option<bool> {
        let row = row % self.known.rows();
        self.known.get(row, unit).then(|| self.on.get(row, unit))
    }
}
