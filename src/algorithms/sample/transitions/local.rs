//! Updates of one unit at a time, at the temperature of the schedule.

use std::ops::Range;

use ebmc_core::graph::Dynamics;
use ebmc_core::random::Stream;
use ebmc_engine::{Archive, Chains, Measurement, Pass};

use super::transition::{Transition, archive_chains};
use crate::sample::connecting::{ConnectingMoves, Lane};
use crate::sample::job::SimulationJob;
use crate::sample::word::Word;

pub struct Local<'j, W> {
    job: &'j SimulationJob<'j>,
    /// Those of its chains within the step.
    numbers: Range<usize>,
    pub chains: Box<dyn Chains<W> + 'j>,
}

impl<'j, W: Word> Local<'j, W> {
    pub fn new(job: &'j SimulationJob, numbers: Range<usize>, chains: Box<dyn Chains<W> + 'j>) -> Self {
        Self { job, numbers, chains }
    }

    /// Mean field converges to a symmetric point while it is hot, and only noise moves it off once cooling has made that
    /// point a saddle. The last tenth of the schedule has no noise, so that it can converge.
    pub fn prepare(&mut self, time: usize, connecting: Option<(&ConnectingMoves, Stream)>) {
        let simulation = self.job.simulation;
        if simulation.dynamics() == Dynamics::MeanField
            && self.job.temperatures.schedule.fixed().is_none()
            && (1..simulation.sweeps * 9 / 10).contains(&time)
        {
            self.chains.perturb();
        }
        let temperature = self.job.temperature_at(time);
        if let Some((moves, mut stream)) = connecting.filter(|_| temperature > 0.0) {
            let lanes = self.numbers.clone().map(|chain| Lane { row: simulation.row_of(chain), temperature });
            moves.apply(&mut *self.chains, &Vec::from_iter(lanes), &mut stream);
        }
    }
}

impl<W: Word> Transition<W> for Local<'_, W> {
    fn begin_sweep(&mut self, time: usize) {
        self.prepare(time, self.job.connecting_at(time, self.numbers.start));
    }

    fn update(&mut self, pass: &Pass, time: usize) -> u64 {
        self.chains.update(pass, self.job.simulation.dynamics(), self.job.temperature_at(time))
    }

    fn read(&mut self, states: &mut [W]) {
        self.chains.read(states);
    }

    fn fault(&self) -> Option<&[f32]> {
        self.chains.fault()
    }

    fn archive(&mut self, archive: &mut Archive, with_chains: bool) {
        if with_chains {
            archive_chains(&mut *self.chains, self.job.graph.slots(), archive);
        }
    }

    fn measure_in_place(&self) -> Option<Vec<Measurement>> {
        self.chains.measure_in_place()
    }
}
