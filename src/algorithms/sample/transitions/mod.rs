//! The rules that move a group's chains.

mod clusters;
mod driven;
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
        Rule::Local(..) if job.simulation.is_driven => driven::for_group(job, engine, chains, start),
        Rule::Local(..) | Rule::Draw(_) => Box::new(local::Local::new(job, chains, engine.start(start))),
        Rule::Tempering(ladder) => Box::new(tempering::Tempering::new(job, engine, ladder, chains)),
        Rule::Clusters(_) => {
            Box::new(clusters::Clusters::new(job, job.bonds.as_ref().expect("the step has found its bonds"), start))
        }
    }
}
