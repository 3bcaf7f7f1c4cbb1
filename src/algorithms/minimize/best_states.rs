//! The best distinct feasible states so far. Each is checked, and its energy found, by the model's plain reference.

use std::time::Instant;

use ebmc_core::model::Failure;
use ebmc_core::precise::Precise;
use ebmc_engine::formula::Evaluator;

use super::outcome::Improvement;
use super::presolve::repeats_a_number;
use super::problem::Problem;
use super::search::SearchMethod;
use super::state::State;

/// What each broken constraint counts as in a state that was taken to be feasible: more than any that a search measures.
const UNMEASURED_VIOLATION: f64 = 1e100;

pub struct BestStates<'a> {
    pub problem: &'a Problem<'a>,
    began: Instant,
    /// Lowest first. Of two that tie, the one found first leads.
    pub kept: Vec<(Precise, State)>,
    /// While none is kept: the state of least violation, with that violation.
    pub nearest: Option<(f64, State)>,
    pub improvements: Vec<Improvement>,
    /// How often it has changed for the better.
    pub gains: usize,
    /// The threshold in the searches' terms, and the gains that it was found at.
    search_threshold: (f64, usize),
}

impl<'a> BestStates<'a> {
    pub fn new(problem: &'a Problem, began: Instant) -> Self {
        Self {
            problem,
            began,
            kept: Vec::new(),
            nearest: None,
            improvements: Vec::new(),
            gains: 0,
            search_threshold: (f64::INFINITY, 0),
        }
    }

    pub fn best_energy(&self) -> Option<f64> {
        self.kept.first().map(|(energy, _)| energy.value() + 0.0)
    }

    /// The energy that a state must be below, to be kept. `None` while there is room.
    pub fn threshold(&self) -> Option<Precise> {
        self.kept.get(self.problem.keep - 1).map(|(energy, _)| *energy)
    }

    /// The same as the searches see it, for the states beside their best.
    pub fn search_threshold(&mut self) -> f64 {
        let problem = self.problem;
        if let Some((_, last)) = self.kept.get(problem.keep - 1)
            && problem.keep > 1
            && self.search_threshold.1 != self.gains
        {
            let energy = Evaluator::new(problem.simd).evaluate(problem.terms(), &problem.in_every_lane(last)).0[0];
            self.search_threshold = (energy - problem.resolution.tie(energy), self.gains);
        }
        self.search_threshold.0
    }

    /// Whether it is full of states at or below this energy.
    pub fn is_full_at(&self, target: f64) -> bool {
        self.threshold().is_some_and(|energy| self.problem.ties.reaches(energy.value(), target))
    }

    /// Keeps a state if it is feasible, new and low enough. Returns its energy, if it is feasible.
    pub fn offer(&mut self, state: &State, method: SearchMethod) -> Result<Option<Precise>, Failure> {
        let Problem { reference, keep, .. } = self.problem;
        // A relaxation may repeat a number.
        if repeats_a_number(self.problem.graph, |unit| Some(state[unit])) {
            return Ok(None);
        }
        let values = self.problem.written_values(state);
        let slots = reference.graph().by_slot(values.iter().copied());
        let energy = match reference.feasible_energy(&slots) {
            Ok(energy) => energy,
            Err(broken) => {
                self.offer_nearest(UNMEASURED_VIOLATION * broken.len() as f64, state);
                return Ok(None);
            }
        };
        if !energy.value().is_finite() {
            return Err(Failure::not_finite(reference.graph(), &reference.graph().encoded(&values)));
        }
        let place = self.kept.partition_point(|(kept, _)| *kept <= energy);
        let mut ties = self.kept[..place].iter().rev().take_while(|(kept, _)| *kept == energy);
        let is_below = |other: Precise| self.problem.is_lower(energy, other);
        if self.threshold().is_none_or(is_below) && ties.all(|(_, kept)| kept != state) {
            if self.kept.first().is_none_or(|(best, _)| is_below(*best)) {
                let seconds = self.began.elapsed().as_secs_f64();
                self.improvements.push(Improvement { seconds, energy: energy.value() + 0.0, method });
            }
            self.kept.insert(place, (energy, state.clone()));
            self.kept.truncate(*keep);
            self.nearest = None;
            self.gains += 1;
        }
        Ok(Some(energy))
    }

    pub fn offer_nearest(&mut self, violation: f64, state: &State) {
        if self.kept.is_empty() && self.nearest.as_ref().is_none_or(|(least, _)| violation < 0.999_999 * least) {
            self.nearest = Some((violation, state.clone()));
            self.gains += 1;
        }
    }
}
