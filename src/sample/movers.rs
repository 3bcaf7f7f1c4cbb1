//! What moves a group's chains: an engine's own, or ladders of them.

use std::ops::Range;

use super::Job;
use super::tempering::{Ladders, Swaps};
use super::word::Word;
use crate::engine::{Chains, Measurement, Pass, Sampler, Start};
use crate::graph::Dynamics;

pub enum Movers<'a, E: Sampler> {
    Plain(Box<dyn Chains<E::Word> + 'a>),
    Tempered(Ladders<'a, E>),
}

impl<'a, E: Sampler<Word: Word>> Movers<'a, E> {
    pub fn new(job: &'a Job, engine: &'a E, chains: Range<usize>, start: Start<E::Word>) -> Self {
        match job.simulation.ladder() {
            Some(ladder) => Self::Tempered(Ladders::new(job, engine, ladder, chains)),
            None => Self::Plain(engine.start(start)),
        }
    }

    /// Returns the lanes of the chains that may have changed.
    pub fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        match self {
            Self::Plain(chains) => chains.update(pass, dynamics, temperature),
            Self::Tempered(ladders) => {
                ladders.update(pass);
                u64::MAX
            }
        }
    }

    pub fn jostle(&mut self) {
        if let Self::Plain(chains) = self {
            chains.jostle();
        }
    }

    pub fn read(&mut self, states: &mut [E::Word]) {
        match self {
            Self::Plain(chains) => chains.read(states),
            Self::Tempered(ladders) => ladders.read(states),
        }
    }

    pub fn measure_in_place(&self) -> Option<Vec<Measurement>> {
        if let Self::Plain(chains) = self { chains.measure_in_place() } else { None }
    }

    pub fn swaps(self) -> Swaps {
        if let Self::Tempered(ladders) = self { ladders.swaps } else { Vec::new() }
    }
}
