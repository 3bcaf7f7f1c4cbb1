//! Finds when each chain of a Hopfield or mean-field run has reached a fixed point or a cycle.

use ebmc_core::bits::{low_bits, ones};
use ebmc_engine::Archive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attractor {
    FixedPoint,
    /// Two states that follow each other for ever.
    Cycle,
    /// The sweeps ran out first.
    Unsettled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Convergence {
    pub attractor: Attractor,
    /// The sweeps that it ran, including the one that showed it had converged.
    pub sweeps: usize,
}

pub struct ConvergenceCheck {
    running: u64,
    convergence: Vec<Convergence>,
    /// The states one sweep ago and two sweeps ago.
    history: [Vec<u64>; 2],
    /// From this sweep on, the last two sweeps had the same passes, so a return to a state proves a cycle.
    first_comparable: usize,
}

impl ConvergenceCheck {
    /// If `states` is empty, as it is for real values, cycles are not detected.
    pub fn new(states: &[u64], chains: usize, is_first_sweep_ordinary: bool) -> Self {
        Self {
            running: low_bits(chains),
            convergence: vec![Convergence { attractor: Attractor::Unsettled, sweeps: 0 }; chains],
            history: [states.to_vec(), states.to_vec()],
            first_comparable: match (states, is_first_sweep_ordinary) {
                ([], _) => usize::MAX,
                (_, true) => 2,
                (_, false) => 3,
            },
        }
    }

    /// Returns the lanes of the chains that are still running. A chain in a cycle keeps changing in the engine, so the
    /// `states` of chains that have ended are reset to their last.
    pub fn update(&mut self, sweep: usize, changed: u64, states: &mut [u64]) -> u64 {
        let [last, before_last] = &mut self.history;
        let mut differs_from_before_last = if sweep < self.first_comparable { u64::MAX } else { 0 };
        for ((state, last), before_last) in states.iter_mut().zip(last).zip(before_last) {
            *state = *state & self.running | *last & !self.running;
            differs_from_before_last |= *state ^ *before_last;
            *before_last = std::mem::replace(last, *state);
        }
        for lane in ones(self.running) {
            let attractor = match (changed >> lane & 1, differs_from_before_last >> lane & 1) {
                (0, _) => Attractor::FixedPoint,
                (_, 0) => Attractor::Cycle,
                _ => Attractor::Unsettled,
            };
            self.convergence[lane] = Convergence { attractor, sweeps: sweep };
        }
        self.running &= changed & differs_from_before_last;
        self.running
    }

    pub fn archive(&mut self, archive: &mut Archive) {
        const ATTRACTORS: [Attractor; 3] = [Attractor::FixedPoint, Attractor::Cycle, Attractor::Unsettled];
        archive.value(&mut self.running);
        for states in &mut self.history {
            archive.list(states);
        }
        for Convergence { attractor, sweeps } in &mut self.convergence {
            let mut index = ATTRACTORS.iter().position(|other| other == attractor).unwrap_or_default();
            archive.count(&mut index);
            archive.count(sweeps);
            *attractor = ATTRACTORS[index];
        }
    }

    pub fn finish(self) -> Vec<Convergence> {
        self.convergence
    }
}
