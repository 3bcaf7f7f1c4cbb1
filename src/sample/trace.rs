//! The first chain's every update. A pass visits each unit once, so its updates can be replayed from its two ends,
//! and tracing changes nothing in the run.

use super::word::Word;
use crate::engine::{Manner, Pass, Start};
use crate::graph::{Graph, UnitKind, unit_value};
use crate::model::BitForm;

/// The most updates that are recorded.
pub const TRACE_LIMIT: usize = 100_000;

#[derive(Clone, Debug)]
pub struct Update {
    /// Numbered from 1.
    pub sweep: usize,
    pub unit: usize,
    /// For a categorical unit, that of its new class.
    pub field: f64,
    /// For a categorical unit, that of each class.
    pub class_fields: Vec<f64>,
    pub was: f64,
    pub value: f64,
    /// ΔE, given what the unit saw.
    pub rise: f64,
    /// After this update or, where units update together, after all of them.
    pub energy: f64,
}

pub struct Trace {
    /// A value for each unit.
    pub start: Vec<f64>,
    pub start_energy: f64,
    pub updates: Vec<Update>,
}

pub struct Tracer {
    /// One for each slot.
    values: Vec<f64>,
    free: Vec<bool>,
    energy: f64,
    trace: Trace,
}

pub fn lane_values(graph: &Graph, words: &[impl Word], lane: usize) -> Vec<f64> {
    graph.slot_kinds().zip(words).map(|(kind, word)| word.value(kind, lane)).collect()
}

impl Tracer {
    pub fn new(form: &BitForm, start: &Start<impl Word>) -> Self {
        let graph = &form.model.graph;
        let values = lane_values(graph, &start.states, 0);
        let free = (0..graph.units()).map(|unit| start.free.as_ref().is_none_or(|free| free[unit] & 1 == 1)).collect();
        let energy = form.model.energy_of(&values);
        Self {
            trace: Trace { start: graph.by_unit(&values), start_energy: energy, updates: Vec::new() },
            values,
            free,
            energy,
        }
    }

    pub fn is_full(&self) -> bool {
        self.trace.updates.len() >= TRACE_LIMIT
    }

    pub fn replay(&mut self, form: &BitForm, sweep: usize, pass: &Pass, after: &[impl Word]) {
        let graph = &form.model.graph;
        let (after, together) =
            (lane_values(graph, after, 0), (pass.manner == Manner::Together).then(|| self.values.clone()));
        if together.is_some() {
            self.energy = form.model.energy_of(&after);
        }
        let free_units = pass.units.iter().map(|&unit| unit as usize).filter(|&unit| self.free[unit]);
        for unit in free_units.take(TRACE_LIMIT - self.trace.updates.len()) {
            let layer = &graph.layers[graph.layer_of(unit)];
            let (slots, seen) = (layer.slots_of(unit), together.as_ref().unwrap_or(&self.values));
            let fields: Vec<f64> = slots.clone().map(|slot| form.field(slot, |other| seen[other])).collect();
            let (was, mut rise) = (unit_value(&self.values[slots.clone()]), 0.0);
            let value = unit_value(&after[slots.clone()]);
            for (slot, field) in slots.zip(&fields) {
                let (old, new) = (std::mem::replace(&mut self.values[slot], after[slot]), after[slot]);
                let own_pull = if layer.kind == UnitKind::Gaussian { (new + old) / 2.0 } else { 0.0 };
                rise -= (field - own_pull) * (new - old);
            }
            self.energy += if together.is_some() { 0.0 } else { rise };
            let (field, class_fields) =
                if let [field] = fields[..] { (field, Vec::new()) } else { (fields[value as usize], fields) };
            self.trace.updates.push(Update { sweep, unit, field, class_fields, was, value, rise, energy: self.energy });
        }
    }

    pub fn finish(self) -> Trace {
        self.trace
    }
}
