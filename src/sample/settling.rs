//! Finds when each chain of a Hopfield or mean-field run has come to rest.

use crate::bits::{low_bits, ones};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    FixedPoint,
    /// Two states that follow each other for ever.
    Cycle,
    /// The sweeps ran out first.
    Unsettled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ending {
    pub rest: Rest,
    /// The sweeps that it ran, with the one that showed it to be at rest.
    pub sweeps: usize,
}

pub struct Settling {
    running: u64,
    endings: Vec<Ending>,
    /// The states one sweep ago and two sweeps ago.
    history: [Vec<u64>; 2],
    /// From this sweep on, the last two sweeps were alike, so a return to a state is a cycle.
    first_comparable: usize,
}

impl Settling {
    /// Without `states`, it finds no cycles.
    pub fn new(states: &[u64], chains: usize, is_first_sweep_ordinary: bool) -> Self {
        Self {
            running: low_bits(chains),
            endings: vec![Ending { rest: Rest::Unsettled, sweeps: 0 }; chains],
            history: [states.to_vec(), states.to_vec()],
            first_comparable: match (states, is_first_sweep_ordinary) {
                ([], _) => usize::MAX,
                (_, true) => 2,
                (_, false) => 3,
            },
        }
    }

    pub fn running(&self) -> u64 {
        self.running
    }

    /// Notes a sweep. Chains that had already ended are put back as they were then, since a cycle does not stop itself.
    pub fn note(&mut self, sweep: usize, changed: u64, states: &mut [u64]) {
        let [last, before_last] = &mut self.history;
        let mut differs_from_before_last = if sweep < self.first_comparable { u64::MAX } else { 0 };
        for ((state, last), before_last) in states.iter_mut().zip(last).zip(before_last) {
            *state = *state & self.running | *last & !self.running;
            differs_from_before_last |= *state ^ *before_last;
            *before_last = std::mem::replace(last, *state);
        }
        for lane in ones(self.running) {
            let rest = match (changed >> lane & 1, differs_from_before_last >> lane & 1) {
                (0, _) => Rest::FixedPoint,
                (_, 0) => Rest::Cycle,
                _ => Rest::Unsettled,
            };
            self.endings[lane] = Ending { rest, sweeps: sweep };
        }
        self.running &= changed & differs_from_before_last;
    }

    pub fn endings(self) -> Vec<Ending> {
        self.endings
    }
}
