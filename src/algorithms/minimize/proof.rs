//! Shows that the best state is the lowest, where that is quick: by a bound, by elimination, or by enumeration.
//!
//! The first two work in f64, and so need a model whose rounding is far below its smallest term.

use std::sync::OnceLock;

use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Unobserved;
use ebmc_core::precise::Precise;

use super::best_states::BestStates;
use super::bound::{Bound, MAX_BYTES};
use super::budget::Budget;
use super::enumeration::Enumeration;
use super::ising::Reduced;
use super::methods::Methods;
use super::problem::Problem;
use super::search::SearchMethod;
use super::state::State;
use crate::exact::{ExactProblem, Solver};
use crate::factors::{Blocks, Elimination, EliminationPlan, FactorGraph, Limits};

/// In cycles. An exact method that takes longer is never tried, since it cannot be stopped. Nor is such a bound.
const MAX_COST: f64 = 4e9;
const MAX_BOUND_COST: f64 = 1.2e10;
/// Looking for an exact method costs up to about this much for each free unit, so a large model waits for it.
const PLANNING_COST: f64 = 1e5;
const MAX_UNITS: usize = 20_000;
/// The terms of a model of pairs are read only up to this many weights, and tabulated up to this many entries.
const MAX_WEIGHTS: f64 = 1e6;
const MAX_ENTRIES: f64 = 1e7;
/// Each bound from mini-buckets takes this many times as long as the last.
const GROWTH: f64 = 4.0;
/// While they are far from the best state, they take only this share of the time.
const SLOW_SHARE: f64 = 1.0 / 16.0;

pub struct Proof<'p> {
    problem: &'p Problem<'p>,
    reduced: Option<&'p Reduced>,
    blocks: &'p OnceLock<Blocks>,
    /// The lowest energy, once it is known.
    lowest: Option<Precise>,
    /// Whether every state has been tried or ruled out.
    is_exhaustive: bool,
    stage: ProofStage<'p>,
    /// That of the terms one by one, and the highest so far.
    first_bound: Option<Bound>,
    bound: Option<Bound>,
    /// The cycles of the next bound from mini-buckets, and the share of the time that it may take.
    bounding: (f64, f64),
}

enum ProofStage<'p> {
    Unplanned,
    /// With its cost.
    Planned(ExactMethod<'p>, f64),
    Over,
}

enum ExactMethod<'p> {
    Enumeration(Enumeration<'p>),
    /// For a dense model of pairs.
    Summation(&'p Model, Solver),
    Elimination(Box<EliminationPlan>),
}

impl<'p> Proof<'p> {
    pub fn new(problem: &'p Problem, methods: &'p Methods) -> Self {
        let is_quick = problem.graph.weights() <= MAX_WEIGHTS && !problem.graph.formulas.has_wide_arguments;
        let bound = is_quick.then(|| Bound::of_terms(problem.graph, problem.screening_terms()));
        let bound = bound.filter(|bound| bound.floor().is_finite());
        // The annealing of bits is seldom bettered, and a tour gains nothing from mini-buckets.
        let share = if methods.suits_blocks() { 1.0 } else { SLOW_SHARE };
        Self {
            problem,
            reduced: methods.reduced.as_ref(),
            blocks: &methods.blocks,
            lowest: None,
            is_exhaustive: false,
            stage: if problem.graph.is_discrete() { ProofStage::Unplanned } else { ProofStage::Over },
            first_bound: bound,
            bound,
            bounding: (GROWTH * PLANNING_COST * problem.graph.units().max(50) as f64, share),
        }
    }

    pub fn proves_best(&self) -> bool {
        self.is_exhaustive || self.lowest.is_some()
    }

    /// Whether no search could better any of the states that are kept.
    pub fn is_complete(&self, best_states: &BestStates) -> bool {
        let last = best_states.threshold();
        self.is_exhaustive || self.lowest.zip(last).is_some_and(|(lowest, last)| !self.problem.is_lower(lowest, last))
    }

    /// An energy that no feasible state is below.
    pub fn bound(&self, best_states: &BestStates) -> Option<f64> {
        match best_states.best_energy() {
            best if self.proves_best() => best,
            Some(best) => Some(best - self.gap(best_states)?),
            None => Some(self.bound?.floor() + self.problem.model.constant().value()),
        }
    }

    /// The best energy, without the constant.
    fn goal(&self, best_states: &BestStates) -> Option<f64> {
        Some((best_states.kept.first()?.0 - self.problem.model.constant()).value())
    }

    /// How far below the best state another may be. Whole energies differ by whole numbers.
    fn gap(&self, best_states: &BestStates) -> Option<f64> {
        let gap = (self.goal(best_states)? - self.bound?.floor()).max(0.0);
        Some(if self.problem.resolution.is_whole() && self.problem.is_resolved() { gap.floor() } else { gap })
    }

    /// A state that meets the bound is the best.
    pub fn try_bound(&mut self, best_states: &BestStates) {
        if let Some((gap, bound)) = self.gap(best_states).zip(self.bound)
            && gap <= (2.0 * bound.rounding).min(self.problem.resolution.negligible())
            && self.problem.is_resolved()
        {
            self.lowest = Some(best_states.kept[0].0);
        }
    }

    /// Whether the factor graph has the model's own energies, and not those of the searches.
    fn has_true_factors(&self) -> bool {
        !self.problem.resolution.is_wide() && !self.problem.graph.formulas.has_wide_arguments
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
        let workers = budget.workers as f64;
        let is_due = |cost: f64| cost <= budget.left() / workers && (cost <= budget.spent || is_last_chance);
        self.try_bound(best_states);
        if self.is_complete(best_states) {
            return Ok(());
        }
        if let ProofStage::Unplanned = self.stage
            && (free == 0 || free <= MAX_UNITS && is_due(PLANNING_COST * free as f64))
        {
            self.stage = self.plan(best_states)?;
        }
        if matches!(self.stage, ProofStage::Planned(_, cost) if free == 0 || is_due(cost))
            && let ProofStage::Planned(exact, cost) = std::mem::replace(&mut self.stage, ProofStage::Over)
        {
            self.run(exact, cost, best_states)?;
        }
        while let (Some(blocks), (cycles, share)) = (self.blocks.get(), self.bounding)
            && !self.proves_best()
            && cycles <= MAX_BOUND_COST.min(budget.left() / workers)
            && (cycles <= share * budget.spent / workers || is_last_chance && share > SLOW_SHARE)
        {
            self.raise_bound(&blocks.graph, cycles, best_states)?;
        }
        Ok(())
    }

    fn raise_bound(&mut self, factors: &FactorGraph, cycles: f64, best_states: &mut BestStates) -> Result<(), Failure> {
        /// A gap under this fraction of the first may soon be closed.
        const NEAR: f64 = 0.05;
        let gains = best_states.gains;
        let before = self.gap(best_states);
        self.bounding = (f64::INFINITY, SLOW_SHARE);
        let found = Bound::of_mini_buckets(self.problem, factors, self.goal(best_states), cycles);
        let Some((bound, states)) = self.unless_infeasible(found)?.flatten() else { return Ok(()) };
        for state in states {
            best_states.offer(&state, SearchMethod::Beam)?;
        }
        if self.has_true_factors()
            && bound.floor().is_finite()
            && self.bound.is_none_or(|old| bound.floor() > old.floor())
        {
            self.bound = Some(bound);
        }
        self.try_bound(best_states);
        let first_gap = self.goal(best_states).zip(self.first_bound).map(|(goal, first)| goal - first.floor());
        let is_closing = match (self.gap(best_states), before, first_gap) {
            (Some(gap), Some(before), Some(first)) => gap < NEAR * first && gap < 0.8 * before,
            _ => !factors.has_sums(),
        };
        let has_gained = best_states.gains > gains && !best_states.kept.is_empty();
        self.bounding = (GROWTH * cycles, if has_gained || is_closing { 1.0 } else { SLOW_SHARE });
        Ok(())
    }

    /// `None` if the work has shown that no state is feasible.
    fn unless_infeasible<T>(&mut self, result: Result<T, Failure>) -> Result<Option<T>, Failure> {
        match result {
            Err(Failure::Infeasible) => {
                self.is_exhaustive = !self.problem.graph.formulas.has_wide_arguments;
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    fn factor_graph(&self) -> Result<Option<FactorGraph>, Failure> {
        let problem @ Problem { graph, clamped, .. } = self.problem;
        if graph.weights() > MAX_WEIGHTS || graph.units() > 10 * MAX_UNITS {
            return Ok(None);
        }
        let terms = if self.has_true_factors() { problem.screening_terms() } else { problem.terms() };
        let factors = FactorGraph::of(graph, terms, &[], clamped, MAX_ENTRIES);
        factors.map(|factors| factors.simplified().ok_or(Failure::Infeasible)).transpose()
    }

    fn plan(&mut self, best_states: &mut BestStates) -> Result<ProofStage<'p>, Failure> {
        let Problem { graph, clamped, keep, .. } = self.problem;
        let mut methods = Vec::new();
        let model = match self.reduced {
            Some(Reduced { model: None, .. }) => {
                self.take_ground_state(Vec::new(), best_states)?;
                None
            }
            Some(Reduced { model: Some(model), .. }) => Some(model),
            None => {
                Some(&*self.problem.searched).filter(|it| it.pairs().is_some() && clamped.iter().all(Option::is_none))
            }
        };
        if let Some(model) = model {
            let solvers = Solver::by_structure(model.graph()).into_iter();
            methods.extend(solvers.map(|(solver, cost)| (4.0 * cost, ExactMethod::Summation(model, solver))));
        }
        if !self.is_complete(best_states)
            && let Some(factors) = self.unless_infeasible(self.factor_graph())?.flatten()
        {
            let limits = Limits { nanoseconds: MAX_COST / 4.0, bytes: MAX_BYTES };
            let plan = EliminationPlan::by_heuristics(&factors, limits.nanoseconds).filter(|plan| plan.fits(limits));
            let of_beam = 1000.0 * (*keep * factors.variable_count()) as f64;
            methods
                .extend(plan.map(|plan| (4.0 * plan.nanoseconds() + of_beam, ExactMethod::Elimination(plan.into()))));
            self.blocks.get_or_init(|| Blocks::new(factors));
        }
        // Without constraints to prune it, the tree has at least 2^n leaves.
        let may_enumerate =
            graph.formulas.has_constraints() || clamped.iter().filter(|clamped| clamped.is_none()).count() < 30;
        if may_enumerate && !self.is_complete(best_states) {
            let states = Enumeration::new(self.problem);
            methods.push((states.cost(MAX_COST), ExactMethod::Enumeration(states)));
        }
        // A method that can prove all that is asked goes before any that cannot.
        let falls_short = |exact: &ExactMethod| match exact {
            ExactMethod::Enumeration(_) => false,
            ExactMethod::Summation(..) => *keep > 1 || !self.can_sum_in_f64(),
            ExactMethod::Elimination(_) => !self.can_eliminate_in_f64(),
        };
        methods.retain(|(cost, _)| *cost <= MAX_COST);
        let best =
            methods.into_iter().min_by(|a, b| falls_short(&a.1).cmp(&falls_short(&b.1)).then(a.0.total_cmp(&b.0)));
        Ok(best.map_or(ProofStage::Over, |(cost, exact)| ProofStage::Planned(exact, cost)))
    }

    fn can_sum_in_f64(&self) -> bool {
        self.problem.is_resolved() && self.problem.search_keeps_order
    }

    fn can_eliminate_in_f64(&self) -> bool {
        self.can_sum_in_f64() || self.problem.is_resolved() && self.has_true_factors()
    }

    fn run(&mut self, exact: ExactMethod, cost: f64, best_states: &mut BestStates) -> Result<(), Failure> {
        let Problem { simd, keep, clamped, .. } = self.problem;
        match exact {
            ExactMethod::Enumeration(enumeration) => self.is_exhaustive = enumeration.run(cost, best_states)?,
            ExactMethod::Summation(model, solver) => {
                let unclamped = vec![None; model.units()];
                let problem =
                    ExactProblem::new(model, &unclamped, *simd, Limits { nanoseconds: cost, bytes: MAX_BYTES });
                let ground = problem.solve(&solver, 1.0, &Unobserved)?.ground_state;
                self.take_ground_state(ground.iter().map(|&value| value as u16).collect(), best_states)?;
            }
            ExactMethod::Elimination(plan) => {
                let elimination = Elimination::minimizing(&plan.into_tree(), *simd, &Unobserved);
                let Some(elimination) = self.unless_infeasible(elimination)? else { return Ok(()) };
                let (particles, _) = elimination.lowest_states(*keep);
                let mut are_feasible = true;
                for particle in 0..particles.count {
                    let state = particles.state(particle, clamped.len());
                    are_feasible &= best_states.offer(&state, SearchMethod::Elimination)?.is_some();
                }
                self.is_exhaustive = are_feasible && self.can_eliminate_in_f64();
            }
        }
        Ok(())
    }

    /// `state` is of the reduced model, if there is one.
    fn take_ground_state(&mut self, state: State, best_states: &mut BestStates) -> Result<(), Failure> {
        let state = match self.reduced {
            Some(reduced) => reduced.expand(|unit| state[unit] == 1),
            None => state,
        };
        let energy = best_states.offer(&state, SearchMethod::Elimination)?;
        if self.can_sum_in_f64() {
            self.lowest = energy;
        }
        Ok(())
    }
}
