//! Each chain's energy, magnetisation, measures and overlap over the run.

use ebmc_engine::Archive;

use super::Recorder;
use crate::sample::Sampled;
use crate::sample::group_state::GroupState;
use crate::sample::job::SimulationJob;
use crate::sample::sampled::SweepCount;
use crate::sample::series::Series;
use crate::sample::word::Word;

pub struct MeasurementRecorder {
    series: Series,
    measured_at: Vec<SweepCount>,
    start_energies: Vec<f64>,
}

impl MeasurementRecorder {
    pub fn new(job: &SimulationJob, chains: usize) -> Self {
        Self { series: Series::new(job, chains), measured_at: Vec::new(), start_energies: Vec::new() }
    }

    fn record(&mut self, current: &mut GroupState<impl Word>) {
        let job = current.job;
        let lanes = current.running;
        let now = current.now;
        self.series.add(&current.measure(), lanes);
        self.measured_at.push(now);
        if self.series.needs_states() {
            self.series.add_states(job, current.states(), lanes, now.time);
        }
    }
}

impl<W: Word> Recorder<W> for MeasurementRecorder {
    /// A state that the user gave can be the best one. Random ones are measured only for the plot.
    fn at_start(&mut self, current: &mut GroupState<W>) {
        let SimulationJob { simulation, plan, .. } = current.job;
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

    fn archive(&mut self, archive: &mut Archive) {
        self.series.archive(archive);
        archive.each(&mut self.measured_at, SweepCount::default, |archive, moment| moment.archive(archive));
    }

    fn archive_appendix(&mut self, archive: &mut Archive) {
        self.series.archive_appendix(archive);
    }

    fn merge_into(self: Box<Self>, all: &mut Sampled) {
        all.series.append(self.series);
        all.start_energies.extend(self.start_energies);
        if self.measured_at.len() > all.measured_at.len() {
            all.measured_at = self.measured_at;
        }
    }
}
