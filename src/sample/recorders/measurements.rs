//! Each chain's energy, magnetisation and measures over the run.

use super::Recorder;
use crate::bits::{low_bits, ones};
use crate::engine::formula::Evaluator;
use crate::engine::{Measurement, VALUE_LANES};
use crate::graph::Dynamics;
use crate::model::independent_mean;
use crate::sample::Sampled;
use crate::sample::group_state::GroupState;
use crate::sample::job::Job;
use crate::sample::sampled::SweepCount;
use crate::sample::word::Word;

pub struct MeasurementRecorder {
    chains: Vec<Vec<Measurement>>,
    measured: Vec<Vec<f64>>,
    measured_at: Vec<SweepCount>,
    start_energies: Vec<f64>,
}

impl MeasurementRecorder {
    pub fn new(chains: usize) -> Self {
        Self {
            chains: vec![Vec::new(); chains],
            measured: Vec::new(),
            measured_at: Vec::new(),
            start_energies: Vec::new(),
        }
    }

    fn record(&mut self, current: &mut GroupState<impl Word>) {
        let measured = current.measure();
        ones(current.running).for_each(|lane| self.chains[lane].push(measured[lane]));
        self.measured_at.push(current.now);
        if !current.job.graph.formulas.measures.is_empty() {
            self.record_measures(current);
        }
    }

    fn record_measures(&mut self, current: &mut GroupState<impl Word>) {
        let (graph, mut evaluator) = (current.job.graph, Evaluator::new(current.job.simd));
        self.measured.resize(current.chains, Vec::new());
        if current.job.simulation.dynamics() == Dynamics::MeanField {
            let temperature = current.job.temperature_at(current.now.time.saturating_sub(1));
            for lane in ones(current.running) {
                let means = Word::slot_values(graph, current.states(), lane);
                self.measured[lane]
                    .extend(graph.formulas.measured().map(|item| independent_mean(graph, item, &means, temperature)));
            }
            return;
        }
        for first in (0..current.chains).step_by(VALUE_LANES) {
            let values = evaluator.unpack(graph, current.states(), first);
            for item in graph.formulas.measured() {
                let (results, _) = evaluator.evaluate(item, &values);
                ones(current.running >> first & low_bits(VALUE_LANES))
                    .for_each(|lane| self.measured[first + lane].push(results[lane]));
            }
        }
    }
}

impl<W: Word> Recorder<W> for MeasurementRecorder {
    /// A state that the user gave can be the best one. Random ones are measured only for the plot.
    fn at_start(&mut self, current: &mut GroupState<W>) {
        let Job { simulation, plan, .. } = current.job;
        let measured = if simulation.cues.start.is_some() {
            current.measure()
        } else if plan.pictures && !simulation.is_stationary() {
            current.measure_only()
        } else {
            Vec::new()
        };
        self.start_energies = measured.iter().map(|start| start.energy).collect();
    }

    fn after_sweep(&mut self, current: &mut GroupState<W>) {
        if current.is_measurement_due() {
            self.record(current);
        }
    }

    fn at_end(&mut self, current: &mut GroupState<W>) {
        if self.measured_at.last().is_none_or(|last| last.sweeps != current.now.sweeps) {
            self.record(current);
        }
    }

    fn merge_into(self: Box<Self>, all: &mut Sampled) {
        all.measurements.extend(self.chains);
        all.measured.extend(self.measured);
        all.start_energies.extend(self.start_energies);
        if self.measured_at.len() > all.measured_at.len() {
            all.measured_at = self.measured_at;
        }
    }
}
