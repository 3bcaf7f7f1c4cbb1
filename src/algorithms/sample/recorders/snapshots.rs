//! The snapshots of the watched chains, at each temperature.

use std::ops::Range;

use ebmc_core::bits::{BitRows, LANES};
use ebmc_engine::Archive;

use super::Recorder;
use crate::sample::Sampled;
use crate::sample::group_state::GroupState;
use crate::sample::job::SimulationJob;
use crate::sample::watch::{MIN_SNAPSHOTS, Watch, indicators};
use crate::sample::word::Word;

/// In a long step, snapshots are at least this many sweeps apart, and this many cycles for each slot of each 64 chains.
/// So they take a small share of its time.
const MIN_INTERVAL: usize = 9;
const CYCLES_PER_SLOT: f64 = 60.0;

pub struct SnapshotRecorder {
    /// Those of the watched chains.
    lanes: Vec<usize>,
    /// For each temperature, and each of those chains, a row for each snapshot.
    levels: Vec<Vec<BitRows>>,
    /// For each snapshot, the sweeps that were then left.
    sweeps_left: Vec<u64>,
    /// It is odd, since under Metropolis a unit with no field alternates.
    interval: usize,
    capacity: usize,
}

impl SnapshotRecorder {
    pub fn new(job: &SimulationJob, chains: Range<usize>) -> Option<Self> {
        let simulation = job.simulation;
        let watch = Watch::of(job)?;
        let lanes: Vec<usize> = (0..chains.len()).filter(|lane| watch.has(chains.start + lane)).collect();
        if lanes.is_empty() {
            return None;
        }
        let span = simulation.sweeps - simulation.warmup;
        // A step that may stop at any time starts with close snapshots, and thins them.
        let spacing = if simulation.has_stops() { 1 } else { span.div_ceil(watch.snapshots) };
        let slots = job.graph.slots() * (simulation.chains() * simulation.replicas()).div_ceil(LANES);
        let affordable = MIN_INTERVAL.max((CYCLES_PER_SLOT * slots as f64 / job.plan.costs.sweep) as usize);
        let interval = spacing.max(affordable.min(span / MIN_SNAPSHOTS)) | 1;
        let levels = vec![vec![BitRows::zeros(0, indicators(job.graph)); lanes.len()]; simulation.replicas()];
        Some(Self { lanes, levels, sweeps_left: Vec::new(), interval, capacity: watch.snapshots })
    }

    fn record<W: Word>(&mut self, current: &mut GroupState<W>) {
        let graph = current.job.graph;
        self.sweeps_left.push((current.job.simulation.sweeps - current.now.sweeps) as u64);
        let ladder = current.transition.read_ladder();
        let states = if ladder.is_empty() { &*current.states() } else { &ladder };
        for (chains, words) in self.levels.iter_mut().zip(states.chunks(graph.slots())) {
            let rows = BitRows::from_lanes(&W::indicators(graph, words), self.lanes[self.lanes.len() - 1] + 1);
            for (chain, &lane) in chains.iter_mut().zip(&self.lanes) {
                chain.push(rows.row(lane));
            }
        }
    }

    /// Keeps every third snapshot.
    fn thin(&mut self) {
        self.interval *= 3;
        let is_kept = |left: &u64| left.is_multiple_of(self.interval as u64);
        for chain in self.levels.iter_mut().flatten() {
            let mut kept = BitRows::zeros(0, chain.width());
            for (row, _) in chain.iter().zip(&self.sweeps_left).filter(|(_, left)| is_kept(left)) {
                kept.push(row);
            }
            *chain = kept;
        }
        self.sweeps_left.retain(is_kept);
    }
}

impl<W: Word> Recorder<W> for SnapshotRecorder {
    fn after_sweep(&mut self, current: &mut GroupState<W>) {
        if current.is_due_every(self.interval) {
            self.record(current);
        }
        if self.sweeps_left.len() > self.capacity {
            self.thin();
        }
    }

    fn archive(&mut self, _: &mut Archive) {}

    fn archive_appendix(&mut self, archive: &mut Archive) {
        archive.count(&mut self.interval);
        archive.list(&mut self.sweeps_left);
        for chain in self.levels.iter_mut().flatten() {
            archive.bits(chain);
        }
    }

    fn merge_into(self: Box<Self>, all: &mut Sampled) {
        all.snapshots.resize(self.levels.len(), Vec::new());
        for (chains, later) in all.snapshots.iter_mut().zip(self.levels) {
            chains.extend(later);
        }
    }
}
