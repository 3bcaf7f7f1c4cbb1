//! What is kept of a run. Each recorder watches one group of chains, and fills its own fields of the result.

mod animation;
mod free_energy;
mod ladder;
mod means;
mod measurements;
mod recorder;
mod snapshots;
mod states;
mod trace;

use std::ops::Range;

use ebmc_engine::Start;

pub use animation::animated_layer;
pub use recorder::Recorder;
pub use trace::MAX_TRACE_UPDATES;

use super::job::SimulationJob;
use super::word::Word;

/// The recorders that a step needs for these chains, in the order in which they are called.
pub fn for_group<'j, W: Word>(
    job: &'j SimulationJob,
    chains: Range<usize>,
    start: &Start<W>,
) -> Vec<Box<dyn Recorder<W> + 'j>> {
    fn boxed<'j, W>(recorder: impl Recorder<W> + 'j) -> Box<dyn Recorder<W> + 'j> {
        Box::new(recorder)
    }
    let recorders = [
        Some(boxed(states::StateRecorder::new(job))),
        Some(boxed(measurements::MeasurementRecorder::new(job, chains.len()))),
        ladder::LadderRecorder::new(job, chains.len()).map(boxed),
        means::MeanRecorder::new(job, chains.clone()).map(boxed),
        free_energy::FreeEnergyRecorder::new(job, chains.clone()).map(boxed),
        trace::TraceRecorder::new(job, chains.clone(), start).map(boxed),
        animation::AnimationRecorder::new(job, chains.clone(), start).map(boxed),
        snapshots::SnapshotRecorder::new(job, chains).map(boxed),
    ];
    recorders.into_iter().flatten().collect()
}
