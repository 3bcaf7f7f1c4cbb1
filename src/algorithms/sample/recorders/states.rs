//! Each chain's final state, and its `samples`.

use ebmc_engine::Archive;

use super::Recorder;
use crate::sample::group_state::GroupState;
use crate::sample::job::SimulationJob;
use crate::sample::word::Word;
use crate::sample::{Sampled, States};

pub struct StateRecorder {
    /// The states of all the chains, for each sample so far.
    kept: Vec<States>,
    last: States,
}

impl StateRecorder {
    pub fn new(job: &SimulationJob) -> Self {
        Self { kept: Vec::new(), last: States::empty(job.graph.units()) }
    }
}

fn read<W: Word>(current: &mut GroupState<W>) -> States {
    let graph = current.job.graph;
    let chains = current.chains;
    W::states(graph, current.states(), chains)
}

impl<W: Word> Recorder<W> for StateRecorder {
    /// Samples are evenly spaced after the warm-up, and the last is the final state.
    fn after_sweep(&mut self, current: &mut GroupState<W>) {
        let simulation = current.job.simulation;
        let span = (simulation.sweeps - simulation.warmup) as u128;
        let next = || simulation.warmup + (span * (self.kept.len() as u128 + 1) / simulation.samples as u128) as usize;
        if self.kept.len() < simulation.samples && current.now.time >= next() {
            self.kept.push(read(current));
        }
    }

    fn at_end(&mut self, current: &mut GroupState<W>) {
        self.last = read(current);
        // A chain that has converged would have stayed as it is. One that was stopped has only the samples it reached.
        if current.job.simulation.stops_at_fixed_point() {
            self.kept.resize(current.job.simulation.samples, self.last.clone());
        }
    }

    fn archive(&mut self, archive: &mut Archive) {
        let blank = || States::empty(self.last.on.width());
        archive.each(&mut self.kept, blank, |archive, states| states.archive(archive));
    }

    fn merge_into(self: Box<Self>, all: &mut Sampled) {
        all.states.append(&self.last);
        for chain in 0..self.last.rows() {
            for states in &self.kept {
                all.samples.push(states, chain);
            }
        }
    }
}
