//! Every update of the first chain. A pass visits each unit once, so its updates follow from the states before and
//! after it, and tracing changes nothing in the run.

use std::ops::Range;

use ebmc_core::graph::{UnitKind, unit_value};
use ebmc_core::model::LocalFields;
use ebmc_engine::{Archive, Pass, Start, UpdateMode};

use super::Recorder;
use crate::sample::group_state::GroupState;
use crate::sample::job::SimulationJob;
use crate::sample::word::Word;
use crate::sample::{Sampled, Trace, Update};

/// The most updates that are recorded.
pub const MAX_TRACE_UPDATES: usize = 100_000;

pub struct TraceRecorder<'j> {
    fields: Box<dyn LocalFields + 'j>,
    /// The chain's current value in each slot.
    values: Vec<f64>,
    free: Vec<bool>,
    energy: f64,
    trace: Trace,
}

impl<'j> TraceRecorder<'j> {
    pub fn new<W: Word>(job: &'j SimulationJob, chains: Range<usize>, start: &Start<W>) -> Option<Self> {
        if !job.simulation.trace || chains.start != 0 {
            return None;
        }
        let values = W::slot_values(job.graph, &start.states, 0);
        let is_free = |unit| start.free.as_ref().is_none_or(|free| free[unit] & 1 == 1);
        let free = (0..job.graph.units()).map(is_free).collect();
        let energy = job.model.energy_of(&values);
        let trace = Trace { start: job.graph.by_unit(&values), start_energy: energy, updates: Vec::new() };
        Some(Self { fields: job.model.local_fields(), values, free, energy, trace })
    }
}

impl<W: Word> Recorder<W> for TraceRecorder<'_> {
    fn after_pass(&mut self, current: &mut GroupState<W>, pass: &Pass) {
        let SimulationJob { graph, model, .. } = current.job;
        let remaining = MAX_TRACE_UPDATES - self.trace.updates.len();
        if current.running & 1 == 0 || remaining == 0 {
            return;
        }
        let sweep = current.now.sweeps + 1;
        let after = W::slot_values(graph, current.states(), 0);
        let before_pass = (pass.mode == UpdateMode::Synchronous).then(|| self.values.clone());
        if before_pass.is_some() {
            self.energy = model.energy_of(&after);
        }
        for unit in pass.units.iter().map(|&unit| unit as usize).filter(|&unit| self.free[unit]).take(remaining) {
            let layer = &graph.layers[graph.layer_of(unit)];
            let slots = layer.slots_of(unit);
            let inputs = before_pass.as_ref().unwrap_or(&self.values);
            let fields: Vec<f64> = slots.clone().map(|slot| self.fields.field(slot, &|other| inputs[other])).collect();
            let [old_value, value] = [&self.values, &after].map(|values| unit_value(&values[slots.clone()]));
            let mut delta_energy = 0.0;
            for (slot, field) in slots.zip(&fields) {
                let new = after[slot];
                let old = std::mem::replace(&mut self.values[slot], new);
                // A gaussian's x²/2 changes by (new + old) / 2 x (new - old).
                let midpoint = if layer.kind == UnitKind::Gaussian {
                    model.parameters().weights().precision(slot) * (new + old) / 2.0
                } else {
                    0.0
                };
                // The field towards a state that a constraint forbids may be NaN.
                delta_energy -= if new == old { 0.0 } else { (field - midpoint) * (new - old) };
            }
            self.energy += if before_pass.is_some() { 0.0 } else { delta_energy };
            let (field, class_fields) =
                if let [field] = fields[..] { (field, Vec::new()) } else { (fields[value as usize], fields) };
            let energy = self.energy;
            self.trace.updates.push(Update {
                sweep,
                unit,
                field,
                class_fields,
                old_value,
                value,
                delta_energy,
                energy,
            });
        }
    }

    fn archive(&mut self, archive: &mut Archive) {
        archive.list(&mut self.values);
        archive.value(&mut self.energy);
        archive.each(&mut self.trace.updates, Update::default, |archive, update| {
            let Update { sweep, unit, field, class_fields, old_value, value, delta_energy, energy } = update;
            for count in [sweep, unit] {
                archive.count(count);
            }
            for number in [field, old_value, value, delta_energy, energy] {
                archive.value(number);
            }
            archive.list(class_fields);
        });
    }

    fn merge_into(self: Box<Self>, all: &mut Sampled) {
        all.trace = Some(self.trace);
    }
}
