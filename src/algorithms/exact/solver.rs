//! Chooses the cheapest exact method for a model, and runs it.

use ebmc_core::graph::Marginalisation;
use ebmc_core::graph::formula::PairTerms;
use ebmc_core::graph::{Graph, UnitKind};
use ebmc_core::limits::Memory;
use ebmc_core::model::{Model, PairModel};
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
        let is_enumerable = graph.is_two_valued() && (enumerate::LOW_UNITS..=MAX_ENUMERATED).contains(&graph.units());
        let splits = [Marginalisation::of_every_state(graph), Marginalisation::of_model(graph)].into_iter();
        let splits = splits.filter(|split| split.work(1) <= MAX_LAYERS_WORK).map(Self::Layers);
        is_enumerable.then_some(Self::Enumeration).into_iter().chain(splits).collect()
    }

    /// Whether it is worth looking for an elimination order. A graph of treewidth w has fewer than w edges per unit. A
    /// small dense graph is tried all the same, since many of its weights may be 0.
    pub fn may_eliminate(graph: &Graph) -> bool {
        let max_edges = (MAX_WIDTH as u64 * graph.units() as u64).max(1_000_000);
        graph.edges() <= max_edges && graph.layers.iter().all(|layer| layer.kind != UnitKind::Gaussian)
    }

    /// The cheapest feasible method. `has_edge` says which weights count as edges.
    pub fn choose(model: &PairModel, has_edge: impl Fn(f64) -> bool, memory: Memory) -> Option<Self> {
        /// Costs below this are ties, which go to the simplest method.
        const NEGLIGIBLE_COST: f64 = 1e6;
        let (graph, mut solvers) = (&model.graph, Self::by_structure(&model.graph));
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
