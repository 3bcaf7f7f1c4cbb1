//! Chooses the cheapest exact method for a model, and runs it.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use ebmc_core::graph::formula::{PairTerms, Terms};
use ebmc_core::graph::{Graph, Marginalisation};
use ebmc_core::model::{Failure, Model, PairModel, independent_mean};
use ebmc_core::observer::Observer;
use ebmc_engine::SimdLevel;

use super::formulas::FormulaEnumerator;
use super::solution::{Exact, Thermal};
use super::state_list::listed_states;
use super::{eliminate, enumerate, layers};
use crate::factors::{BucketTree, EliminationPlan, FactorGraph, Limits, is_far_too_wide};

/// The most spins and bits whose states are enumerated.
pub const MAX_ENUMERATED: usize = 36;

/// The limit on states x slots for [`Solver::Layers`].
const MAX_LAYERS_WORK: f64 = 4e10;
/// In nanoseconds. Costs below this are ties, which go to the simplest method.
const NEGLIGIBLE_COST: f64 = 1e6;
/// Up to this, a formula's states are listed, since that evaluates it as it stands.
const QUICK_LISTING_COST: f64 = 1e8;

pub enum Solver {
    /// These two take a model of pairs, without a clamp.
    Enumeration,
    Layers(Marginalisation),
    /// Evaluates each feasible state.
    Listing,
    Elimination(Arc<BucketTree>),
}

impl Solver {
    /// The methods for a model of pairs that are feasible whatever the weights are, each with its nanoseconds.
    pub fn by_structure(graph: &Graph) -> Vec<(Self, f64)> {
        let mut solvers = Vec::new();
        if graph.is_two_valued() && (enumerate::LOW_UNITS..=MAX_ENUMERATED).contains(&graph.units()) {
            solvers.push((Self::Enumeration, 2.0 * (graph.units() as f64).exp2()));
        }
        for split in [Marginalisation::of_every_state(graph), Marginalisation::of_model(graph)] {
            let work = split.work(1);
            if work <= MAX_LAYERS_WORK {
                solvers.push((Self::Layers(split), 15.0 * work));
            }
        }
        solvers
    }

    /// Whether it is worth looking for an elimination order. A graph of treewidth w has fewer than w edges per unit. A
    /// small dense graph is tried all the same, since many of its weights may be 0, or all the same.
    pub fn may_eliminate(graph: &Graph) -> bool {
        const MAX_WIDTH: u64 = 30;
        graph.edges() <= (MAX_WIDTH * graph.units() as u64).max(1_000_000) && graph.is_discrete()
    }
}

/// A model under one row of a clamp.
pub struct ExactProblem<'p> {
    model: &'p Model,
    /// Each unit's state, if it is clamped.
    clamped: &'p [Option<u16>],
    simd: SimdLevel,
    limits: Limits,
    terms: OnceLock<Cow<'p, Terms>>,
}

impl<'p> ExactProblem<'p> {
    /// The model's weights are explicit.
    pub fn new(model: &'p Model, clamped: &'p [Option<u16>], simd: SimdLevel, limits: Limits) -> Self {
        Self { model, clamped, simd, limits, terms: OnceLock::new() }
    }

    fn terms(&self) -> &Terms {
        self.terms.get_or_init(|| self.model.terms().expect("the checker keeps the weights explicit"))
    }

    /// `None` if it has a clamp, or terms that are not pairs.
    fn pairs(&self) -> Option<&PairModel> {
        self.model.pairs().filter(|_| self.clamped.iter().all(Option::is_none))
    }

    /// `None` if some unit has no list of states.
    pub fn enumerator(&self) -> Option<FormulaEnumerator<'_>> {
        FormulaEnumerator::new(self.model, self.terms(), self.clamped)
    }

    /// The simplified graph of the energy and some measures. `None` if it would be too large.
    pub fn factor_graph(&self, measures: &[&Terms]) -> Result<Option<FactorGraph>, Failure> {
        /// The graph is copied a few times on its way to an elimination.
        const BYTES_PER_ENTRY: f64 = 48.0;
        const MAX_ENTRIES: f64 = 2e8;
        let graph = self.model.graph();
        if !Solver::may_eliminate(graph) || self.pairs().is_some_and(is_far_too_wide) {
            return Ok(None);
        }
        let max_entries = (self.limits.bytes / BYTES_PER_ENTRY).min(MAX_ENTRIES);
        let factors = FactorGraph::of(graph, self.terms(), measures, self.clamped, max_entries);
        factors.map(|factors| factors.simplified().ok_or(Failure::Infeasible)).transpose()
    }

    /// The cheapest method within the limits that also finds the means of some measures.
    pub fn choose(&self, measures: &[&Terms]) -> Result<Option<Solver>, Failure> {
        let graph = self.model.graph();
        let mut solvers = Vec::new();
        if self.pairs().is_some() && measures.iter().all(|measure| is_of_degree(measure, 2)) {
            let passes = measures.len().max(1) as f64;
            solvers.extend(Solver::by_structure(graph).into_iter().map(|(solver, cost)| (solver, cost * passes)));
        } else if let Some(cost) = self.enumerator().and_then(|enumerator| enumerator.nanoseconds()) {
            let needs_digits = graph.formulas.has_wide_arguments || !self.model.resolution().bears_rounding();
            let is_preferred = (cost <= QUICK_LISTING_COST || needs_digits) && cost <= self.limits.nanoseconds;
            solvers.push((Solver::Listing, if is_preferred { 0.0 } else { cost }));
        }
        solvers.retain(|(_, cost)| *cost <= self.limits.nanoseconds);
        let best = solvers.into_iter().min_by(|a, b| a.1.max(NEGLIGIBLE_COST).total_cmp(&b.1.max(NEGLIGIBLE_COST)));
        let to_beat = best.as_ref().map_or(f64::INFINITY, |(_, cost)| *cost);
        if to_beat > NEGLIGIBLE_COST
            && let Some(factors) = self.factor_graph(measures)?
            // It takes a few passes.
            && let limits = (Limits { nanoseconds: self.limits.nanoseconds.min(to_beat) / 3.0, ..self.limits })
            && let Some(plan) = EliminationPlan::exact(&factors, limits)
        {
            return Ok(Some(Solver::Elimination(plan.into_tree())));
        }
        Ok(best.map(|(solver, _)| solver))
    }

    /// All but the measures, of which only a listing finds any. `temperature` is positive.
    pub fn solve(&self, solver: &Solver, temperature: f64, observer: &dyn Observer) -> Result<Exact, Failure> {
        let mut exact = self.solve_for(solver, None, temperature, observer)?;
        if let Some(pairs) = self.pairs() {
            exact.list(listed_states(pairs));
        }
        Ok(exact)
    }

    /// The same without the ground states, which may be quicker.
    pub fn sum(&self, solver: &Solver, temperature: f64, observer: &dyn Observer) -> Result<Thermal, Failure> {
        match solver {
            Solver::Elimination(tree) => Ok(eliminate::sum(self.model, tree, 0, temperature, self.simd, observer)?.0),
            _ => Ok(self.solve_for(solver, None, temperature, observer)?.into()),
        }
    }

    /// With a measure, a method for pairs finds its mean in place of the energy's.
    fn solve_for(
        &self,
        solver: &Solver,
        measure: Option<&PairTerms>,
        temperature: f64,
        observer: &dyn Observer,
    ) -> Result<Exact, Failure> {
        const CHOSEN: &str = "the solver was chosen for this problem";
        let exact = match solver {
            Solver::Enumeration => {
                enumerate::solve(self.pairs().expect(CHOSEN), measure, temperature, self.simd, observer)?
            }
            Solver::Layers(split) => layers::solve(self.pairs().expect(CHOSEN), measure, split, temperature, observer)?,
            Solver::Listing => self.enumerator().expect(CHOSEN).solve(temperature, self.simd, observer)?,
            Solver::Elimination(tree) => {
                eliminate::solve((self.model, self.terms()), tree, temperature, self.simd, observer)?
            }
        };
        observer.end();
        Ok(exact)
    }

    /// The means of the measures for which the solver was chosen. A listing finds all the spec's.
    pub fn means_by(
        &self,
        solver: &Solver,
        measures: &[&Terms],
        temperature: f64,
        observer: &dyn Observer,
    ) -> Result<Vec<f64>, Failure> {
        let mean_of = |measure: &&Terms| {
            let measure = PairTerms::new(measure.polynomial.iter(), &self.model.graph().layers);
            Ok(self.solve_for(solver, Some(&measure), temperature, observer)?.mean_energy)
        };
        match solver {
            Solver::Enumeration | Solver::Layers(_) => measures.iter().map(mean_of).collect(),
            Solver::Listing => Ok(self.solve(solver, temperature, observer)?.measures.into_iter().flatten().collect()),
            Solver::Elimination(tree) => {
                Ok(eliminate::sum(self.model, tree, measures.len(), temperature, self.simd, observer)?.1)
            }
        }
    }

    /// Adds to a solution the mean of each of the spec's measures that is within reach.
    pub fn add_measures(&self, exact: &mut Exact, observer: &dyn Observer) -> Result<(), Failure> {
        let all = self.model.measured();
        if exact.measures.len() == all.len() {
            return Ok(());
        }
        exact.measures = all.iter().map(|measure| linear_mean(self.model, measure, &exact.marginals)).collect();
        // A group that is too entangled to be summed at once is halved.
        let mut groups = vec![Vec::from_iter((0..all.len()).filter(|&item| exact.measures[item].is_none()))];
        while let Some(group) = groups.pop().filter(|group| !group.is_empty()) {
            let measures: Vec<&Terms> = group.iter().map(|&item| all[item]).collect();
            let Some(solver) = self.choose(&measures)? else {
                groups.extend(group.chunks(group.len().div_ceil(2)).filter(|_| group.len() > 1).map(<[usize]>::to_vec));
                continue;
            };
            let means = self.means_by(&solver, &measures, exact.temperature, observer)?;
            if let Solver::Listing = solver {
                exact.measures = means.into_iter().map(Some).collect();
                break;
            }
            group.into_iter().zip(means).for_each(|(item, mean)| exact.measures[item] = Some(mean));
        }
        Ok(())
    }
}

fn is_of_degree(measure: &Terms, degree: usize) -> bool {
    measure.is_polynomial() && measure.polynomial.iter().all(|term| term.degree() <= degree)
}

/// The mean of a measure that is linear in the slots, which does not depend on their correlations.
fn linear_mean(model: &Model, measure: &Terms, marginals: &[f64]) -> Option<f64> {
    let mean =
        is_of_degree(measure, 1).then(|| independent_mean(model.parameters().weights(), measure, marginals, 0.0));
    // The slot of a permutation's unit holds only its mean number.
    mean.filter(|mean| !mean.is_nan())
}
