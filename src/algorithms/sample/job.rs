//! What every group of a step shares.

use std::borrow::Cow;
use std::time::Instant;

use ebmc_core::graph::{Graph, Simulation};
use ebmc_core::model::Model;
use ebmc_core::observer::Observer;
use ebmc_core::random::{Key, Stream};
use ebmc_engine::{Bonds, Engine, SimdLevel, Workload};

use super::checkpoint::ChainStore;
use super::connecting::ConnectingMoves;
use super::start::FeasibleStarts;
use super::word::Word;
use crate::plan::{Plan, SweepOrder, Temperatures};

pub struct SimulationJob<'j> {
    pub model: &'j Model,
    pub graph: &'j Graph,
    pub simulation: &'j Simulation,
    pub plan: &'j Plan,
    pub order: SweepOrder,
    pub temperatures: Temperatures,
    pub starts: Option<FeasibleStarts>,
    /// For cluster updates.
    pub bonds: Option<Bonds>,
    /// With the sweeps between their uses.
    pub connecting: Option<(ConnectingMoves<'j>, usize)>,
    pub store: Option<&'j dyn ChainStore>,
    pub simd: SimdLevel,
    pub key: Key,
    pub observer: &'j dyn Observer,
    pub began: Instant,
}

impl SimulationJob<'_> {
    /// The rows of the clamp, each of which gives a distribution to an equal block of the chains.
    pub fn conditions(&self) -> usize {
        self.simulation.cues.clamp.as_ref().map_or(1, |clamp| clamp.known.rows())
    }

    /// The connecting moves, if sweep `time` begins with them, and their draws for the group that has this first chain.
    /// The sweep is in their key, so that a checkpoint needs no state of theirs.
    pub fn connecting_at(&self, time: usize, first_chain: usize) -> Option<(&ConnectingMoves<'_>, Stream)> {
        let (moves, _) = self.connecting.as_ref().filter(|(_, interval)| time.is_multiple_of(*interval))?;
        Some((moves, self.key.child(&format!("connecting {time}")).stream(first_chain)))
    }

    /// The model in sweep `time`, counted from 0.
    pub fn model_at(&self, time: usize) -> Cow<'_, Model> {
        if !self.simulation.is_driven {
            return Cow::Borrowed(self.model);
        }
        Cow::Owned(self.model.with_schedules_at(|schedule| schedule.at(time, self.simulation.sweeps)))
    }

    /// Calls `run` with the step's kernel, compiled for another model of the same graph.
    pub fn with_engine<W: Word, R>(&self, model: &Model, run: impl FnOnce(&dyn Engine<W>) -> R) -> R {
        let work = Workload::of_model(model, self.simulation);
        let engine = self.plan.kernel.compile(&work, self.simd).expect("the kernel was chosen from the structure");
        run(W::engine(&engine).expect("a kernel has one kind of word"))
    }

    /// In sweep `time` of the schedule, counted from 0.
    pub fn temperature_at(&self, time: usize) -> f64 {
        self.temperatures.schedule.at(time, self.simulation.sweeps)
    }
}
