//! The best states that a chain has passed through.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ebmc_engine::incremental::{Chain, Change};

use crate::minimize::problem::State;
use crate::minimize::search::{Findings, Score};

pub struct Record {
    /// The feasible state of lowest energy or, until there is one, the state of least violation.
    pub best: State,
    score: Score,
    is_unreported: bool,
    /// The units that may have changed since the chain was in that state, so that a new best needs no whole copy.
    changed: Vec<u32>,
    is_changed: Vec<bool>,
    others: Option<Others>,
    /// A feasible state whose energy is not finite. The reference turns it into an error.
    fault: Option<State>,
}

/// The states that are wanted beside the best.
struct Others {
    keep: usize,
    threshold: f64,
    /// Those of this round, lowest first, each with its hash.
    found: Vec<(f64, u64, State)>,
    hashes: HashSet<u64>,
    cycles: usize,
}

#[inline(always)]
pub fn score(chain: &Chain) -> Score {
    if chain.is_feasible() {
        Score::feasible(chain.energy().unwrap_or(f64::INFINITY), &chain.layout.resolution)
    } else {
        Score::infeasible(chain.violation())
    }
}

impl Record {
    pub fn new(state: &[u16], keep: usize) -> Self {
        let others = Others { keep, threshold: f64::INFINITY, found: Vec::new(), hashes: HashSet::new(), cycles: 0 };
        Self {
            best: state.into(),
            score: Score::WORST,
            is_unreported: false,
            changed: Vec::new(),
            is_changed: vec![false; state.len()],
            others: (keep > 1).then_some(others),
            fault: None,
        }
    }

    pub fn is_feasible(&self) -> bool {
        self.score.energy.is_finite()
    }

    pub fn begin_round(&mut self, threshold: f64) {
        self.others.iter_mut().for_each(|others| others.threshold = threshold);
    }

    /// Call after each move that the chain makes.
    #[inline(always)]
    pub fn note(&mut self, chain: &mut Chain, changes: impl IntoIterator<Item = Change>) {
        for (unit, _) in changes {
            if !std::mem::replace(&mut self.is_changed[unit], true) {
                self.changed.push(unit as u32);
            }
        }
        let score = score(chain);
        if score.is_better_than(self.score) {
            for unit in self.changed.drain(..).map(|unit| unit as usize) {
                (self.best[unit], self.is_changed[unit]) = (chain.states()[unit], false);
            }
            (self.score, self.is_unreported) = (score, true);
        }
        if chain.energy().is_none() && chain.is_feasible() {
            self.fault.get_or_insert_with(|| chain.states().into());
        }
        if let Some(others) = self.others.as_mut().filter(|others| score.energy < others.threshold) {
            others.add(chain, score.energy);
        }
    }

    /// What is new since the last call.
    pub fn findings(&mut self, cycles: usize) -> Findings {
        let best = std::mem::take(&mut self.is_unreported).then(|| self.best.clone());
        let (best, nearest) = if self.score.violation > 0.0 {
            (None, best.map(|state| (self.score.violation, state)))
        } else {
            (best, None)
        };
        let others = self.others.iter_mut().flat_map(|others| others.found.drain(..)).map(|(.., state)| state);
        Findings {
            cycles: cycles as f64,
            states: best.into_iter().chain(others).chain(self.fault.take()).collect(),
            nearest,
        }
    }
}

impl Others {
    /// Hashing and copying states takes at most half of the chain's work.
    fn add(&mut self, chain: &mut Chain, energy: f64) {
        if 2 * self.cycles > chain.cycles {
            return;
        }
        let (cycles, hash) =
            (100 + chain.states().len(), BuildHasherDefault::<DefaultHasher>::default().hash_one(chain.states()));
        (self.cycles, chain.cycles) = (self.cycles + cycles, chain.cycles + cycles);
        if self.hashes.insert(hash) {
            self.found.insert(
                self.found.partition_point(|(other, ..)| *other <= energy),
                (energy, hash, chain.states().into()),
            );
            if self.found.len() > self.keep {
                self.found.pop().into_iter().for_each(|(_, hash, _)| _ = self.hashes.remove(&hash));
            }
            self.threshold = self.found.get(self.keep - 1).map_or(self.threshold, |(worst, ..)| *worst);
        }
    }
}
