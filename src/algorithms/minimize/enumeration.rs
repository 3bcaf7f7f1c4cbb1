//! Tries every state. The sorted terms rule out most of them in f64, and the reference judges those that are left.

use ebmc_core::bits::ones;
use ebmc_core::graph::formula::Terms;
use ebmc_core::model::Failure;
use ebmc_core::precise::Precise;
use ebmc_engine::formula::Evaluator;

use super::best_states::BestStates;
use super::problem::Problem;
use super::search::SearchMethod;
use super::state::{State, state_of};
use crate::exact::{StateBatch, StateTree, Visit};

pub struct Enumeration<'p> {
    problem: &'p Problem<'p>,
    terms: &'p Terms,
    tree: StateTree<'p>,
    /// The cycles that the reference takes for one state.
    judging_cost: f64,
}

/// One run through the states.
struct Screening<'r, 'a> {
    enumeration: &'r Enumeration<'r>,
    best_states: &'r mut BestStates<'a>,
    evaluator: Evaluator,
    /// A state whose terms come to this or more cannot be kept.
    ceiling: f64,
    /// The two lowest energies that the judged states could have, within the reference's errors.
    floors: Vec<(Precise, State)>,
    cycles: f64,
}

impl<'p> Enumeration<'p> {
    pub fn new(problem: &'p Problem) -> Self {
        let graph = problem.graph;
        let terms = problem.screening_terms();
        let tree = StateTree::new(graph, terms, |unit| problem.clamped[unit]);
        let reference = problem.reference.graph();
        let written = reference.formulas.general().map_or(0, |general| general.written.size());
        let judging_cost = 1000.0 + 100.0 * (written + reference.slots()) as f64 + 10.0 * reference.weights();
        Self { problem, terms, tree, judging_cost }
    }

    /// In cycles. Past `limit`, it may be too low.
    pub fn cost(&self, limit: f64) -> f64 {
        let (nanoseconds, states) = self.tree.nanoseconds(self.terms, self.terms.size(), limit / 4.0);
        let judged = if self.problem.graph.formulas.has_wide_arguments { states } else { 0.0 };
        4.0 * nanoseconds + judged * self.judging_cost
    }

    /// Offers the lowest of the feasible states. Returns false if that proves nothing: because `cost` was far too low
    /// an estimate, or because even the reference cannot tell which is lowest.
    pub fn run(&self, cost: f64, best_states: &mut BestStates) -> Result<bool, Failure> {
        const CYCLES_PER_PULSE: f64 = 1e8;
        let units = self.problem.graph.units();
        let per_state = 100.0 + (self.terms.size() + 8 * units) as f64;
        let evaluator = Evaluator::new(self.problem.simd);
        let mut screening =
            Screening { enumeration: self, best_states, evaluator, ceiling: 0.0, floors: Vec::new(), cycles: 0.0 };
        screening.update_ceiling();
        let mut batch = StateBatch::new(units);
        let visited = self.tree.for_each(&[], units, |visit| {
            if let Visit::Path { values, .. } = visit {
                screening.cycles += per_state;
                batch.push(values);
                if batch.is_full() {
                    screening.screen(&batch).map_err(Some)?;
                    batch.clear();
                }
            } else {
                screening.cycles += CYCLES_PER_PULSE;
            }
            if screening.cycles < 4.0 * cost + 4.0 * CYCLES_PER_PULSE { Ok(()) } else { Err(None) }
        });
        match visited {
            Ok(()) => screening.screen(&batch).map(|()| screening.is_beyond_doubt()),
            Err(failure) => failure.map_or(Ok(false), Err),
        }
    }
}

impl Screening<'_, '_> {
    fn update_ceiling(&mut self) {
        let Enumeration { problem, terms, .. } = self.enumeration;
        let Some((_, last)) = self.best_states.kept.get(problem.keep - 1) else {
            self.ceiling = f64::INFINITY;
            return;
        };
        let energy = self.evaluator.evaluate(terms, &problem.in_every_lane(last)).0[0];
        self.ceiling = if problem.graph.formulas.has_wide_arguments {
            f64::INFINITY
        } else if problem.is_resolved() {
            energy - problem.resolution.tie(energy)
        } else {
            energy + 4.0 * problem.resolution.rounding()
        };
    }

    fn screen(&mut self, batch: &StateBatch) -> Result<(), Failure> {
        let (energies, feasible) = batch.evaluate(self.enumeration.terms, &mut self.evaluator);
        for lane in ones(feasible) {
            if energies[lane] < self.ceiling || !energies[lane].is_finite() {
                self.judge(state_of(self.enumeration.problem.graph, batch.state(lane).map(f64::from)))?;
            }
        }
        Ok(())
    }

    fn judge(&mut self, state: State) -> Result<(), Failure> {
        self.cycles += self.enumeration.judging_cost;
        let gains = self.best_states.gains;
        let Some(energy) = self.best_states.offer(&state, SearchMethod::Enumeration)? else { return Ok(()) };
        if self.best_states.gains > gains {
            self.update_ceiling();
        }
        let floor = energy - Precise::exactly(energy.error);
        self.floors.insert(self.floors.partition_point(|(other, _)| *other <= floor), (floor, state));
        self.floors.truncate(2);
        Ok(())
    }

    /// Whether no other state could be lower than the best, by a difference that counts.
    fn is_beyond_doubt(&self) -> bool {
        let problem = self.enumeration.problem;
        if problem.is_resolved() {
            return true;
        }
        let Some((best, best_state)) = self.best_states.kept.first() else { return true };
        let resolution = problem.resolution;
        let allowed =
            if resolution.is_wide() { resolution.negligible() } else { resolution.negligible_beside_huge_terms() };
        let mut rivals = self.floors.iter().filter(|(_, state)| state != best_state);
        problem.reference.keeps_every_term()
            && rivals.all(|&(floor, _)| (*best - floor).value() + best.error <= allowed)
    }
}
