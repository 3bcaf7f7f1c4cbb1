//! The best distinct feasible states so far. Each is checked, and its energy found, by the model's plain reference.

use std::time::Instant;

use super::outcome::Improvement;
use super::problem::{Problem, State};
use super::search::Method;
use crate::model::Failure;
use crate::sample::reaches;

pub struct Archive<'a> {
    problem: &'a Problem<'a>,
    began: Instant,
    /// Lowest first. Of two that tie, the one found first leads.
    pub kept: Vec<(f64, State)>,
    /// While none is kept: the state of least violation, with that violation.
    pub nearest: Option<(f64, State)>,
    pub improvements: Vec<Improvement>,
    /// How often it has changed for the better.
    pub gains: usize,
}

impl<'a> Archive<'a> {
    pub fn new(problem: &'a Problem, began: Instant) -> Self {
        Self { problem, began, kept: Vec::new(), nearest: None, improvements: Vec::new(), gains: 0 }
    }

    pub fn best_energy(&self) -> Option<f64> {
        self.kept.first().map(|(energy, _)| *energy)
    }

    pub fn capacity(&self) -> usize {
        self.problem.keep
    }

    /// The energy that a state must be below, to be kept.
    pub fn threshold(&self) -> f64 {
        self.kept.get(self.problem.keep - 1).map_or(f64::INFINITY, |(energy, _)| energy - 1e-12 * energy.abs())
    }

    /// Whether it is full of states at or below this energy.
    pub fn is_full_at(&self, goal: f64) -> bool {
        self.kept.get(self.problem.keep - 1).is_some_and(|(energy, _)| reaches(*energy, goal))
    }

    /// Keeps a state if it is feasible, new and low enough. Returns its energy, if it is feasible.
    pub fn offer(&mut self, state: &State, method: Method) -> Result<Option<f64>, Failure> {
        let Problem { model, graph, keep, .. } = self.problem;
        let slots = graph.by_slot(self.problem.values(state));
        if model.broken_constraint(&slots).is_some() {
            self.offer_nearest(f64::INFINITY, state);
            return Ok(None);
        }
        let energy = model.energy_of(&slots) + 0.0;
        if !energy.is_finite() {
            return Err(Failure::not_finite(
                graph,
                &self.problem.values(state).map(|value| value as f32).collect::<Vec<_>>(),
            ));
        }
        let place = self.kept.partition_point(|(kept, _)| *kept <= energy);
        let mut ties = self.kept[..place].iter().rev().take_while(|(kept, _)| *kept == energy);
        if energy < self.threshold() && ties.all(|(_, kept)| kept != state) {
            if self.best_energy().is_none_or(|best| !reaches(best, energy)) {
                self.improvements.push(Improvement { seconds: self.began.elapsed().as_secs_f64(), energy, method });
            }
            self.kept.insert(place, (energy, state.clone()));
            self.kept.truncate(*keep);
            (self.nearest, self.gains) = (None, self.gains + 1);
        }
        Ok(Some(energy))
    }

    pub fn offer_nearest(&mut self, violation: f64, state: &State) {
        if self.kept.is_empty() && self.nearest.as_ref().is_none_or(|(least, _)| violation < 0.999_999 * least) {
            (self.nearest, self.gains) = (Some((violation, state.clone())), self.gains + 1);
        }
    }
}
