//! Under tempering, the measurements at each temperature but the last, whose own are the step's.

use ebmc_core::bits::low_bits;
use ebmc_engine::Archive;

use super::Recorder;
use crate::sample::Sampled;
use crate::sample::group_state::GroupState;
use crate::sample::job::SimulationJob;
use crate::sample::series::Series;
use crate::sample::word::Word;

pub struct LadderRecorder {
    interval: usize,
    levels: Vec<Series>,
}

impl LadderRecorder {
    pub fn new(job: &SimulationJob, chains: usize) -> Option<Self> {
        let levels = vec![Series::new(job, chains); job.simulation.replicas() - 1];
        Some(Self { interval: job.plan.ladder_interval?, levels })
    }

    fn record<W: Word>(&mut self, current: &mut GroupState<W>) {
        let job = current.job;
        let lanes = low_bits(current.chains);
        let all = current.transition.read_ladder();
        for (series, words) in self.levels.iter_mut().zip(all.chunks(job.graph.slots())) {
            series.add(&current.engine.measure(words, current.chains), lanes);
            series.add_states(job, words, lanes, current.now.time);
        }
    }
}

impl<W: Word> Recorder<W> for LadderRecorder {
    fn after_sweep(&mut self, current: &mut GroupState<W>) {
        if current.is_due_every(self.interval) {
            self.record(current);
        }
    }

    fn archive(&mut self, archive: &mut Archive) {
        for series in &mut self.levels {
            series.archive(archive);
        }
    }

    fn archive_appendix(&mut self, archive: &mut Archive) {
        for series in &mut self.levels {
            series.archive_appendix(archive);
        }
    }

    fn merge_into(self: Box<Self>, all: &mut Sampled) {
        all.hotter.resize(self.levels.len(), Series::default());
        for (series, later) in all.hotter.iter_mut().zip(self.levels) {
            series.append(later);
        }
    }
}
