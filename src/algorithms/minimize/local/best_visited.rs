//! The best states that a chain has passed through.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ebmc_engine::incremental::{Chain, Change};

use crate::minimize::search::{Findings, StateScore};
use crate::minimize::state::State;

pub struct BestVisited {
    /// The feasible state of lowest energy or, until there is one, the state of least violation.
    pub best: State,
    score: StateScore,
    is_unreported: bool,
    /// The units that may have changed since the chain was in that state, so that a new best needs no whole copy.
    changed: Vec<u32>,
    is_changed: Vec<bool>,
    runners_up: Option<RunnersUp>,
    /// A feasible state whose energy is not finite. The reference turns it into an error.
    fault: Option<State>,
}

/// The states that are wanted beside the best.
struct RunnersUp {
    keep: usize,
    threshold: f64,
    /// Those of this round, lowest first, each with its hash.
    found: Vec<(f64, u64, State)>,
    hashes: HashSet<u64>,
    cycles: usize,
}

#[inline(always)]
pub fn score(chain: &Chain) -> StateScore {
    if chain.is_feasible() {
        StateScore::feasible(chain.energy().unwrap_or(f64::INFINITY), &chain.layout.resolution)
    } else {
        StateScore::infeasible(chain.violation())
    }
}

impl BestVisited {
    pub fn new(state: &[u16], keep: usize) -> Self {
        let runners_up =
            RunnersUp { keep, threshold: f64::INFINITY, found: Vec::new(), hashes: HashSet::new(), cycles: 0 };
        Self {
            best: state.into(),
            score: StateScore::WORST,
            is_unreported: false,
            changed: Vec::new(),
            is_changed: vec![false; state.len()],
            runners_up: (keep > 1).then_some(runners_up),
            fault: None,
        }
    }

    pub fn is_feasible(&self) -> bool {
        self.score.energy.is_finite()
    }

    pub fn begin_round(&mut self, threshold: f64) {
        if let Some(runners_up) = &mut self.runners_up {
            runners_up.threshold = threshold;
        }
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
                self.best[unit] = chain.states()[unit];
                self.is_changed[unit] = false;
            }
            self.score = score;
            self.is_unreported = true;
        }
        if chain.energy().is_none() && chain.is_feasible() {
            self.fault.get_or_insert_with(|| chain.states().into());
        }
        if let Some(runners_up) = self.runners_up.as_mut().filter(|runners_up| score.energy < runners_up.threshold) {
            runners_up.add(chain, score.energy);
        }
    }

    /// What is new since the last call.
    pub fn findings(&mut self, cycles: usize) -> Findings {
        let mut findings = Findings { cycles: cycles as f64, ..Findings::default() };
        if std::mem::take(&mut self.is_unreported) {
            if self.score.violation > 0.0 {
                findings.nearest = Some((self.score.violation, self.best.clone()));
            } else {
                findings.states.push(self.best.clone());
            }
        }
        if let Some(runners_up) = &mut self.runners_up {
            findings.states.extend(runners_up.found.drain(..).map(|(.., state)| state));
        }
        findings.states.extend(self.fault.take());
        findings
    }
}

impl RunnersUp {
    /// Hashing and copying states takes at most half of the chain's work.
    fn add(&mut self, chain: &mut Chain, energy: f64) {
        if 2 * self.cycles > chain.cycles {
            return;
        }
        let cycles = 100 + chain.states().len();
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(chain.states());
        self.cycles += cycles;
        chain.cycles += cycles;
        if self.hashes.insert(hash) {
            self.found.insert(
                self.found.partition_point(|(other, ..)| *other <= energy),
                (energy, hash, chain.states().into()),
            );
            if self.found.len() > self.keep
                && let Some((_, hash, _)) = self.found.pop()
            {
                self.hashes.remove(&hash);
            }
            self.threshold = self.found.get(self.keep - 1).map_or(self.threshold, |(worst, ..)| *worst);
        }
    }
}
