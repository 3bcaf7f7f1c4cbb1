//! States of the whole model, one in each row.

use ebmc_core::bits::BitRows;
use ebmc_core::graph::{Graph, UnitKind};
use ebmc_engine::Archive;

#[derive(Clone, Debug, PartialEq)]
pub struct States {
    /// It has a meaning only for spins and bits.
    pub on: BitRows,
    /// rows x units, [encoded](UnitKind::encode), or empty if `on` holds the whole state. A categorical unit's is its class.
    pub values: Vec<f32>,
}

impl States {
    pub fn empty(units: usize) -> Self {
        Self { on: BitRows::zeros(0, units), values: Vec::new() }
    }

    pub(super) fn archive(&mut self, archive: &mut Archive) {
        archive.bits(&mut self.on);
        archive.list(&mut self.values);
    }

    pub fn rows(&self) -> usize {
        self.on.rows()
    }

    pub fn append(&mut self, other: &Self) {
        self.on.append(&other.on);
        self.values.extend(&other.values);
    }

    pub fn push(&mut self, other: &Self, row: usize) {
        self.on.push(other.on.row(row));
        self.values.extend(other.values.chunks(other.on.width()).nth(row).unwrap_or_default());
    }

    /// The value of each unit.
    pub fn row<'s>(&'s self, graph: &'s Graph, row: usize) -> impl Iterator<Item = f64> + 's {
        graph.kinds().enumerate().map(move |(unit, kind)| self.value_as(kind, row, unit))
    }

    pub fn value(&self, graph: &Graph, row: usize, unit: usize) -> f64 {
        self.value_as(graph.kind_of(unit), row, unit)
    }

    fn value_as(&self, kind: UnitKind, row: usize, unit: usize) -> f64 {
        let held = self.values.get(row * self.on.width() + unit).copied();
        held.map_or_else(|| kind.value(self.on.get(row, unit)).into(), |held| kind.decode(held))
    }

    /// A value for each slot.
    pub fn slots(&self, graph: &Graph, row: usize) -> Vec<f64> {
        graph.by_slot(self.row(graph, row))
    }
}
