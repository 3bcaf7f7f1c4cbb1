//! Each chain's energy and magnetisation over the run.

use super::Recorder;
use crate::bits::ones;
use crate::engine::Measurement;
use crate::sample::Sampled;
use crate::sample::group_state::GroupState;
use crate::sample::job::Job;
use crate::sample::sampled::SweepCount;
use crate::sample::word::Word;

pub struct MeasurementRecorder {
    chains: Vec<Vec<Measurement>>,
    measured_at: Vec<SweepCount>,
    start_energies: Vec<f64>,
}

impl MeasurementRecorder {
    pub fn new(chains: usize) -> Self {
        Self { chains: vec![Vec::new(); chains], measured_at: Vec::new(), start_energies: Vec::new() }
    }

    fn record(&mut self, current: &mut GroupState<impl Word>) {
        let measured = current.measure();
        ones(current.running).for_each(|lane| self.chains[lane].push(measured[lane]));
        self.measured_at.push(current.now);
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
        all.start_energies.extend(self.start_energies);
        if self.measured_at.len() > all.measured_at.len() {
            all.measured_at = self.measured_at;
        }
    }
}
