//! Chooses the cheapest exact method for a model, and runs it for the energy or for a measure.

use ebmc_core::graph::formula::{PairTerms, Terms};
use ebmc_core::graph::{Graph, Marginalisation};
use ebmc_core::limits::Memory;
use ebmc_core::model::{Model, PairModel, independent_mean};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_engine::SimdLevel;

use super::ordering::{EliminationOrder, MAX_WIDTH};
use super::solution::Exact;
use super::{eliminate, enumerate, layers};

/// The most spins and bits whose states are enumerated.
pub const MAX_ENUMERATED: usize = 36;

/// The limit on states x slots for [`Solver::Layers`].
const MAX_LAYERS_WORK: f64 = 4e10;

pub enum Solver {
    Enumeration,
    Layers(Marginalisation),
    Elimination(EliminationOrder),
}

impl Solver {
    /// The methods that are feasible whatever the weights are.
    pub fn by_structure(graph: &Graph) -> Vec<Self> {
        let mut solvers = Vec::new();
        if graph.is_two_valued() && (enumerate::LOW_UNITS..=MAX_ENUMERATED).contains(&graph.units()) {
            solvers.push(Self::Enumeration);
        }
        for split in [Marginalisation::of_every_state(graph), Marginalisation::of_model(graph)] {
            if split.work(1) <= MAX_LAYERS_WORK {
                solvers.push(Self::Layers(split));
            }
        }
        solvers
    }

    /// Whether it is worth looking for an elimination order. A graph of treewidth w has fewer than w edges per unit. A
    /// small dense graph is tried all the same, since many of its weights may be 0.
    pub fn may_eliminate(graph: &Graph) -> bool {
        let max_edges = (MAX_WIDTH as u64 * graph.units() as u64).max(1_000_000);
        graph.edges() <= max_edges && graph.is_discrete()
    }

    /// The cheapest feasible method. `has_edge` says which weights count as edges.
    pub fn choose(model: &PairModel, has_edge: impl Fn(f64) -> bool, memory: Memory) -> Option<Self> {
        /// Costs below this are ties, which go to the simplest method.
        const NEGLIGIBLE_COST: f64 = 1e6;
        let graph = &model.graph;
        let mut solvers = Self::by_structure(graph);
        if Self::may_eliminate(graph) {
            let fits = |ordering: &EliminationOrder| ordering.bytes() + 4.0 * Model::bytes_for(graph) <= memory.0;
            solvers.extend(EliminationOrder::find(model, has_edge).filter(fits).map(Self::Elimination));
        }
        solvers
            .into_iter()
            .min_by(|a, b| a.cost(graph).max(NEGLIGIBLE_COST).total_cmp(&b.cost(graph).max(NEGLIGIBLE_COST)))
    }

    /// Roughly, in nanoseconds.
    pub fn cost(&self, graph: &Graph) -> f64 {
        match self {
            Self::Enumeration => 2.0 * (graph.units() as f64).exp2(),
            Self::Layers(split) => 15.0 * split.work(1),
            Self::Elimination(ordering) => 30.0 * ordering.entries + 1000.0 * graph.units() as f64,
        }
    }

    /// `temperature` is positive.
    pub fn solve(
        &self,
        model: &PairModel,
        temperature: f64,
        simd: SimdLevel,
        observer: &dyn Observer,
    ) -> Result<Exact, Interrupted> {
        self.sum(model, None, temperature, simd, observer)
    }

    /// The mean of a measure. An order of elimination must have been chosen with the measure's edges.
    pub fn mean_of(
        &self,
        model: &PairModel,
        measure: &PairTerms,
        temperature: f64,
        simd: SimdLevel,
        observer: &dyn Observer,
    ) -> Result<f64, Interrupted> {
        Ok(self.sum(model, Some(measure), temperature, simd, observer)?.mean_energy)
    }

    /// With a measure, its mean is found in place of the energy's.
    fn sum(
        &self,
        model: &PairModel,
        measure: Option<&PairTerms>,
        temperature: f64,
        simd: SimdLevel,
        observer: &dyn Observer,
    ) -> Result<Exact, Interrupted> {
        let exact = match self {
            Self::Enumeration => enumerate::solve(model, measure, temperature, simd, observer),
            Self::Layers(split) => layers::solve(model, measure, split, temperature, observer),
            Self::Elimination(ordering) => eliminate::solve(model, measure, ordering, temperature, observer),
        };
        observer.end();
        exact
    }
}

/// The mean of a measure that is linear in the units, which does not depend on their correlations.
pub fn linear_mean(graph: &Graph, measure: &Terms, marginals: &[f64]) -> Option<f64> {
    let is_linear = measure.is_polynomial() && measure.polynomial.iter().all(|term| term.degree() <= 1);
    if is_linear { Some(independent_mean(graph, measure, marginals, 0.0)) } else { None }
}

/// The mean of a measure of pairs. `None` if it is not pairs, or if its pairs make the model intractable.
pub fn pair_mean(
    model: &PairModel,
    measure: &Terms,
    temperature: f64,
    (simd, memory): (SimdLevel, Memory),
    observer: &dyn Observer,
) -> Result<Option<f64>, Interrupted> {
    if !measure.is_polynomial() || measure.polynomial.iter().any(|term| term.degree() > 2) {
        return Ok(None);
    }
    let measure = PairTerms::new(measure.polynomial.iter(), &model.graph.layers);
    // Elimination must bring the two units of each measured pair into one table.
    let joined = model.plus(&measure);
    let Some(solver) = Solver::choose(&joined, |weight| weight != 0.0, memory) else { return Ok(None) };
    drop(joined);
    solver.mean_of(model, &measure, temperature, simd, observer).map(Some)
}
