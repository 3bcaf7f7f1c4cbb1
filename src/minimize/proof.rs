//! Shows that the best state is the lowest, where that is quick: by a bound, by elimination, or by enumeration.

use super::archive::Archive;
use super::budget::Budget;
use super::ising::Reduced;
use super::problem::{Problem, State};
use super::search::Method;
use crate::bits::{low_bits, ones};
use crate::engine::formula::Evaluator;
use crate::engine::{VALUE_LANES, Vector};
use crate::exact::{Solver, StateTree, Visit};
use crate::graph::formula::{Bounds, Literal};
use crate::limits::Memory;
use crate::model::{Failure, Model, PairModel};
use crate::observer::Unobserved;
use crate::sample::reaches;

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
    /// No state's energy is below this.
    bound: f64,
    /// Whether every state has been tried.
    is_exhaustive: bool,
    stage: Stage<'p>,
}

enum Stage<'p> {
    Unplanned,
    /// With its cost.
    Planned(Exact<'p>, f64),
    Over,
}

enum Exact<'p> {
    Enumeration(StateTree<'p>),
    Elimination(&'p PairModel, Solver),
}

impl<'p> Proof<'p> {
    pub fn new(problem: &'p Problem, reduced: Option<&'p Reduced>) -> Self {
        let bound = if problem.graph.weights() <= MAX_WEIGHTS { lower_bound(problem) } else { f64::NEG_INFINITY };
        Self { problem, reduced, bound, is_exhaustive: false, stage: Stage::Unplanned }
    }

    pub fn proves_best(&self, archive: &Archive) -> bool {
        self.is_exhaustive || archive.best_energy().is_some_and(|best| reaches(best, self.bound))
    }

    /// Whether no search could better any of the states that are kept.
    pub fn is_complete(&self, archive: &Archive) -> bool {
        self.is_exhaustive || archive.is_full_at(self.bound)
    }

    /// An exact method runs once the searches have had as much work as it needs, so it at most doubles a run. With
    /// `is_last_chance`, it runs if it is quick.
    pub fn try_when_due(
        &mut self,
        budget: &Budget,
        is_last_chance: bool,
        archive: &mut Archive,
    ) -> Result<(), Failure> {
        let free = match self.reduced {
            Some(Reduced { model, .. }) => model.as_ref().map_or(0, Model::units),
            None => self.problem.clamped.iter().filter(|clamped| clamped.is_none()).count(),
        };
        let is_due =
            |cost: f64| cost <= budget.left() / budget.workers as f64 && (cost <= budget.spent || is_last_chance);
        if self.is_complete(archive) {
            return Ok(());
        }
        if let Stage::Unplanned = self.stage
            && (free == 0 || free <= MAX_UNITS && is_due(PLANNING_COST * free as f64))
        {
            self.stage = self.plan(archive)?;
        }
        if let Stage::Planned(exact, cost) = &self.stage
            && (free == 0 || is_due(*cost))
        {
            match exact {
                Exact::Enumeration(tree) => self.is_exhaustive = enumerate(self.problem, tree, *cost, archive)?,
                Exact::Elimination(model, solver) => {
                    let ground = solver.solve(model, 1.0, self.problem.simd, &Unobserved)?.ground_state;
                    self.take_ground_state(ground.iter().map(|&value| value as u16).collect(), archive)?
                }
            }
            self.stage = Stage::Over;
        }
        Ok(())
    }

    fn plan(&mut self, archive: &mut Archive) -> Result<Stage<'p>, Failure> {
        let Problem { model, graph, clamped, keep, .. } = self.problem;
        let pairs = match self.reduced {
            Some(Reduced { model: None, .. }) => self.take_ground_state(Vec::new(), archive).map(|()| None)?,
            Some(Reduced { model: Some(model), .. }) => model.pairs(),
            None => model.pairs().filter(|_| clamped.iter().all(Option::is_none)),
        };
        let elimination = pairs.and_then(|pairs| {
            let solver = Solver::choose(pairs, |weight| weight != 0.0, MEMORY)?;
            Some((4.0 * solver.cost(&pairs.graph), Exact::Elimination(pairs, solver)))
        });
        // Without constraints to prune it, the tree has at least 2^n leaves.
        let may_enumerate =
            graph.formulas.has_constraints() || clamped.iter().filter(|clamped| clamped.is_none()).count() < 30;
        let enumeration = (may_enumerate && !self.is_complete(archive)).then(|| {
            let terms = self.problem.terms();
            let tree = StateTree::new(graph, terms, |unit| clamped[unit].map(f32::from));
            (4.0 * tree.nanoseconds(terms, terms.size(), MAX_COST / 4.0).0, Exact::Enumeration(tree))
        });
        // Only enumeration proves the states after the first.
        let rank = |(cost, exact): &(f64, Exact)| {
            if *keep > 1 && matches!(exact, Exact::Enumeration(_)) { 0.0 } else { *cost }
        };
        let affordable = elimination.into_iter().chain(enumeration).filter(|(cost, _)| *cost <= MAX_COST);
        Ok(affordable
            .min_by(|a, b| rank(a).total_cmp(&rank(b)))
            .map_or(Stage::Over, |(cost, exact)| Stage::Planned(exact, cost)))
    }

    /// `state` is of the reduced model, if there is one.
    fn take_ground_state(&mut self, state: State, archive: &mut Archive) -> Result<(), Failure> {
        let state = match self.reduced {
            Some(reduced) => reduced.expand(|unit| state[unit] == 1),
            None => state,
        };
        self.bound = archive.offer(&state, Method::Elimination)?.unwrap_or(self.bound);
        Ok(())
    }
}

/// The sum of each term's lowest value. It is -∞ unless the energy is a polynomial.
fn lower_bound(problem: &Problem) -> f64 {
    let terms = problem.terms();
    let has_functions = terms.sums.iter().any(|sum| !sum.functions.is_empty());
    let of_literal = |literal: &Literal| {
        literal.equals.map_or(Bounds::of_unit(problem.graph.kind_of(literal.unit as usize)), |_| Bounds::BIT)
    };
    let of_terms = terms
        .polynomial
        .iter()
        .map(|term| term.literals.iter().map(of_literal).fold(Bounds::exactly(term.weight), Bounds::times).low);
    if has_functions || !terms.outputs.is_empty() || !terms.lookups.is_empty() {
        f64::NEG_INFINITY
    } else {
        of_terms.sum()
    }
}

/// Offers the lowest of the feasible states. Returns false if it gave up, because `cost` was far too low an estimate.
fn enumerate(problem: &Problem, tree: &StateTree, cost: f64, archive: &mut Archive) -> Result<bool, Failure> {
    let (terms, units) = (problem.terms(), problem.graph.units());
    let (mut batch, mut filled, mut evaluator) = (vec![Vector::ZERO; units], 0, Evaluator::new(problem.simd));
    let mut offer = |batch: &[Vector], filled: usize| {
        let (energies, feasible) = evaluator.evaluate(terms, batch);
        for lane in ones(feasible & low_bits(filled)) {
            if energies[lane] < archive.threshold() || !energies[lane].is_finite() {
                archive.offer(&batch.iter().map(|values| values.0[lane] as u16).collect(), Method::Enumeration)?;
            }
        }
        Ok(())
    };
    let (per_state, per_pulse) = (100.0 + (terms.size() + 8 * units) as f64, 1e8);
    let mut left = 4.0 * cost + 2.0 * per_pulse;
    let visited = tree.for_each(&[], units, |visit| {
        left -= if let Visit::Path { .. } = visit { per_state } else { per_pulse };
        if let Visit::Path { values, .. } = visit {
            batch.iter_mut().zip(values).for_each(|(lanes, &value)| lanes.0[filled] = value);
            filled = (filled + 1) % VALUE_LANES;
            if filled == 0 {
                offer(&batch, VALUE_LANES).map_err(Some)?;
            }
        }
        if left > 0.0 { Ok(()) } else { Err(None) }
    });
    match visited {
        Ok(()) => offer(&batch, filled).map(|()| true),
        Err(failure) => failure.map_or(Ok(false), Err),
    }
}
