//! Each chain's energy and magnetisation over the run.

use super::Recorder;
use crate::bits::ones;
use crate::engine::{Engine, Measurement, Start};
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
    pub fn new<W>(job: &Job, engine: &dyn Engine<W>, start: &Start<W>) -> Self {
        let chains = start.streams.len();
        let starts =
            (job.plan.pictures && !job.simulation.is_stationary()).then(|| engine.measure(&start.states, chains));
        let start_energies = starts.into_iter().flatten().map(|start| start.energy).collect();
        Self { chains: vec![Vec::new(); chains], measured_at: Vec::new(), start_energies }
    }

    fn record(&mut self, current: &mut GroupState<impl Word>) {
        let measured = current.measure();
        ones(current.running).for_each(|lane| self.chains[lane].push(measured[lane]));
        self.measured_at.push(current.now);
    }
}

impl<W: Word> Recorder<W> for MeasurementRecorder {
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
