//! Shows that the best state is the lowest, where that is quick: by a bound, by elimination, or by enumeration.
//!
//! The first two work in f64, and so need a model whose rounding is far below its smallest term.

use ebmc_core::graph::formula::{Bounds, Literal, Monomial};
use ebmc_core::limits::Memory;
use ebmc_core::model::{Failure, Model, PairModel};
use ebmc_core::observer::Unobserved;
use ebmc_core::precise::Precise;

use super::best_states::BestStates;
use super::budget::Budget;
use super::enumeration::Enumeration;
use super::ising::Reduced;
use super::problem::{Problem, State};
use super::search::SearchMethod;
use crate::exact::Solver;

/// In cycles. An exact method that takes longer is never tried, since it cannot be stopped.
const MAX_COST: f64 = 4e9;
/// Looking for an exact method costs up to about this much for each free unit, so a large model waits for it.
const PLANNING_COST: f64 = 1e5;
const MAX_UNITS: usize = 20_000;
/// The terms of a model of pairs are read for a bound only up to this many weights.
const MAX_WEIGHTS: f64 = 1e6;
const MEMORY: Memory = Memory(5e8);

pub struct Proof<'p> {
    problem: &'p Problem<'p>,
    reduced: Option<&'p Reduced>,
    /// The lowest energy, once it is known.
    lowest: Option<Precise>,
    /// Whether every state has been tried.
    is_exhaustive: bool,
    stage: ProofStage<'p>,
    /// The gains of the best states, when the first of them was last held to the bound.
    bounded_at: usize,
}

enum ProofStage<'p> {
    Unplanned,
    /// With its cost.
    Planned(ExactMethod<'p>, f64),
    Over,
}

enum ExactMethod<'p> {
    Enumeration(Enumeration<'p>),
    Elimination(&'p PairModel, Solver),
}

impl<'p> Proof<'p> {
    pub fn new(problem: &'p Problem, reduced: Option<&'p Reduced>) -> Self {
        Self { problem, reduced, lowest: None, is_exhaustive: false, stage: ProofStage::Unplanned, bounded_at: 0 }
    }

    pub fn proves_best(&self) -> bool {
        self.is_exhaustive || self.lowest.is_some()
    }

    /// Whether no search could better any of the states that are kept.
    pub fn is_complete(&self, best_states: &BestStates) -> bool {
        let last = best_states.threshold();
        self.is_exhaustive || self.lowest.zip(last).is_some_and(|(lowest, last)| !self.problem.is_lower(lowest, last))
    }

    /// A state in which every term is at its lowest is the best.
    pub fn try_bound(&mut self, best_states: &BestStates) {
        let Some((energy, state)) = best_states.kept.first() else { return };
        let is_new = std::mem::replace(&mut self.bounded_at, best_states.gains) != best_states.gains;
        let is_quick = self.problem.graph.weights() <= MAX_WEIGHTS;
        if is_new && is_quick && self.can_work_in_f64() && has_every_term_at_its_lowest(self.problem, state) {
            self.lowest = Some(*energy);
        }
    }

    fn can_work_in_f64(&self) -> bool {
        self.problem.is_resolved() && self.problem.search_keeps_order
    }

    /// An exact method runs once the searches have had as much work as it needs, so it at most doubles a run. With
    /// `is_last_chance`, it runs if it is quick.
    pub fn try_when_due(
        &mut self,
        budget: &Budget,
        is_last_chance: bool,
        best_states: &mut BestStates,
    ) -> Result<(), Failure> {
        let free = match self.reduced {
            Some(Reduced { model, .. }) => model.as_ref().map_or(0, Model::units),
            None => self.problem.clamped.iter().filter(|clamped| clamped.is_none()).count(),
        };
        let is_due =
            |cost: f64| cost <= budget.left() / budget.workers as f64 && (cost <= budget.spent || is_last_chance);
        self.try_bound(best_states);
        if self.is_complete(best_states) {
            return Ok(());
        }
        if let ProofStage::Unplanned = self.stage
            && (free == 0 || free <= MAX_UNITS && is_due(PLANNING_COST * free as f64))
        {
            self.stage = self.plan(best_states)?;
        }
        if let ProofStage::Planned(exact, cost) = &self.stage
            && (free == 0 || is_due(*cost))
        {
            match exact {
                ExactMethod::Enumeration(enumeration) => self.is_exhaustive = enumeration.run(*cost, best_states)?,
                ExactMethod::Elimination(model, solver) => {
                    let ground = solver.solve(model, 1.0, self.problem.simd, &Unobserved)?.ground_state;
                    self.take_ground_state(ground.iter().map(|&value| value as u16).collect(), best_states)?
                }
            }
            self.stage = ProofStage::Over;
        }
        Ok(())
    }

    fn plan(&mut self, best_states: &mut BestStates) -> Result<ProofStage<'p>, Failure> {
        let Problem { graph, clamped, keep, .. } = self.problem;
        let pairs = match self.reduced {
            Some(Reduced { model: None, .. }) => {
                self.take_ground_state(Vec::new(), best_states)?;
                None
            }
            Some(Reduced { model: Some(model), .. }) => model.pairs(),
            None => self.problem.searched.pairs().filter(|_| clamped.iter().all(Option::is_none)),
        };
        let elimination = pairs.and_then(|pairs| {
            let solver = Solver::choose(pairs, |weight| weight != 0.0, MEMORY)?;
            Some((4.0 * solver.cost(&pairs.graph), ExactMethod::Elimination(pairs, solver)))
        });
        // Without constraints to prune it, the tree has at least 2^n leaves.
        let may_enumerate =
            graph.formulas.has_constraints() || clamped.iter().filter(|clamped| clamped.is_none()).count() < 30;
        let mut enumeration = None;
        if may_enumerate && !self.is_complete(best_states) {
            let states = Enumeration::new(self.problem);
            enumeration = Some((states.cost(MAX_COST), ExactMethod::Enumeration(states)));
        }
        // Only enumeration proves the states after the first, or a model that f64 does not resolve.
        let needs_enumeration = *keep > 1 || !self.can_work_in_f64();
        let rank = |(cost, exact): &(f64, ExactMethod)| {
            if needs_enumeration && matches!(exact, ExactMethod::Enumeration(_)) { 0.0 } else { *cost }
        };
        let affordable = elimination.into_iter().chain(enumeration).filter(|(cost, _)| *cost <= MAX_COST);
        Ok(affordable
            .min_by(|a, b| rank(a).total_cmp(&rank(b)))
            .map_or(ProofStage::Over, |(cost, exact)| ProofStage::Planned(exact, cost)))
    }

    /// `state` is of the reduced model, if there is one.
    fn take_ground_state(&mut self, state: State, best_states: &mut BestStates) -> Result<(), Failure> {
        let state = match self.reduced {
            Some(reduced) => reduced.expand(|unit| state[unit] == 1),
            None => state,
        };
        let energy = best_states.offer(&state, SearchMethod::Elimination)?;
        if self.can_work_in_f64() {
            self.lowest = energy;
        }
        Ok(())
    }
}

/// False unless the energy is a polynomial.
fn has_every_term_at_its_lowest(problem: &Problem, state: &State) -> bool {
    let terms = problem.terms();
    let has_functions = terms.sums.iter().any(|sum| !sum.functions.is_empty());
    let domain_of = |literal: &Literal| problem.graph.kind_of(literal.unit as usize).expect_finite();
    let is_at_lowest = |term: &Monomial| {
        let mut value = term.weight;
        let mut bounds = Bounds::exactly(term.weight);
        for literal in &term.literals {
            value *= literal.at(domain_of(literal).value_of(state[literal.unit as usize].into()));
            bounds = bounds.times(literal.equals.map_or(Bounds::of_finite(domain_of(literal)), |_| Bounds::BIT));
        }
        value <= bounds.low
    };
    !has_functions && terms.outputs.is_empty() && terms.lookups.is_empty() && terms.polynomial.iter().all(is_at_lowest)
}
