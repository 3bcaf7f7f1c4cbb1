//! The first chain's every update. A pass visits each unit once, so its updates can be replayed from its two ends,
//! and tracing changes nothing in the run.

use crate::engine::{Manner, Pass, Start};
use crate::model::BitForm;

/// The most updates that are recorded.
pub const TRACE_LIMIT: usize = 100_000;

#[derive(Clone, Copy, Debug)]
pub struct Update {
    /// Numbered from 1.
    pub sweep: usize,
    pub unit: usize,
    pub field: f64,
    pub value: i8,
    pub flipped: bool,
    /// After this update or, where units update together, after all of them.
    pub energy: f64,
}

pub struct Trace {
    pub start: Vec<bool>,
    pub start_energy: f64,
    pub updates: Vec<Update>,
}

pub struct Tracer {
    on: Vec<bool>,
    free: Vec<bool>,
    energy: f64,
    trace: Trace,
}

impl Tracer {
    pub fn new(form: &BitForm, start: &Start) -> Self {
        let first_lane = |lanes: &Vec<u64>| lanes.iter().map(|lanes| lanes & 1 == 1).collect::<Vec<_>>();
        let on = first_lane(&start.states);
        let free = start.free.as_ref().map_or_else(|| vec![true; on.len()], first_lane);
        let energy = form.model.energy(|unit| on[unit]);
        Self { trace: Trace { start: on.clone(), start_energy: energy, updates: Vec::new() }, on, free, energy }
    }

    pub fn is_full(&self) -> bool {
        self.trace.updates.len() >= TRACE_LIMIT
    }

    pub fn replay(&mut self, form: &BitForm, sweep: usize, pass: &Pass, after: &[u64]) {
        let together = (pass.manner == Manner::Together).then(|| self.on.clone());
        if together.is_some() {
            self.energy = form.model.energy(|unit| after[unit] & 1 == 1);
        }
        let free_units = pass.units.iter().map(|&unit| unit as usize).filter(|&unit| self.free[unit]);
        for unit in free_units.take(TRACE_LIMIT - self.trace.updates.len()) {
            let seen = together.as_ref().unwrap_or(&self.on);
            let field = form.field(unit, |other| seen[other]);
            let now_on = after[unit] & 1 == 1;
            let was_on = std::mem::replace(&mut self.on[unit], now_on);
            let [old, value] = [was_on, now_on].map(|on| form.kinds[unit].value(on));
            if together.is_none() {
                self.energy -= field * f64::from(value - old);
            }
            self.trace.updates.push(Update {
                sweep,
                unit,
                field,
                value,
                flipped: was_on != now_on,
                energy: self.energy,
            });
        }
    }

    pub fn finish(self) -> Trace {
        self.trace
    }
}
