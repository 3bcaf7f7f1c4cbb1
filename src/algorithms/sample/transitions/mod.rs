//! The rules that move a group's chains.

mod clusters;
mod local;
mod tempering;
mod transition;

use std::ops::Range;

use ebmc_core::graph::Rule;
use ebmc_engine::{Engine, Start};

pub use transition::{Swaps, Transition, swap_rates};

use super::job::SimulationJob;
use super::word::Word;

pub fn for_group<'j, W: Word>(
    job: &'j SimulationJob,
    engine: &'j dyn Engine<W>,
    chains: Range<usize>,
    start: Start<W>,
) -> Box<dyn Transition<W> + 'j> {
    match &job.simulation.rule {
        Rule::Local(..) | Rule::Draw(_) => Box::new(local::Local {
            job,
            dynamics: job.simulation.dynamics(),
            numbers: chains,
            chains: engine.start(start),
        }),
        Rule::Tempering(ladder) => Box::new(tempering::Tempering::new(job, engine, ladder, chains)),
        Rule::Clusters(_) => {
            Box::new(clusters::Clusters::new(job, job.bonds.as_ref().expect("the step has found its bonds"), start))
        }
    }
}
