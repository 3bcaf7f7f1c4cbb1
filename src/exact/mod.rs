//! Exact answers, by whichever way the model's structure makes cheapest.

mod boltzmann;
mod eliminate;
mod enumerate;
mod layers;
mod marginal;
mod marginalisation;
mod ordering;
mod sums;
mod walk;

pub use boltzmann::BoltzmannWeights;
pub use layers::listed_states;
pub use marginal::Moments;
pub use marginalisation::Marginalisation;
pub use ordering::Ordering;
pub use walk::{Walk, Wiring};

use crate::engine::SimdLevel;
use crate::graph::{Graph, UnitKind};
use crate::limits::Memory;
use crate::model::{Model, PairModel};
use crate::observer::{Interrupted, Observer};

pub const MAX_ENUMERATED: usize = 36;

/// The most states x slots that are visited with layers summed out.
const MOST_VISITS: f64 = 4e10;

pub enum Solver {
    Enumeration,
    Layers(Marginalisation),
    Elimination(Ordering),
}

impl Solver {
    /// Those that are within reach whatever the weights are.
    pub fn by_structure(graph: &Graph) -> Vec<Self> {
        let is_enumerable = graph.is_two_valued() && (enumerate::LOW_UNITS..=MAX_ENUMERATED).contains(&graph.units());
        let splits = [Marginalisation::of_every_state(graph), Marginalisation::of_model(graph)].into_iter();
        let splits = splits.filter(|split| split.work(1) <= MOST_VISITS).map(Self::Layers);
        is_enumerable.then_some(Self::Enumeration).into_iter().chain(splits).collect()
    }

    /// A graph has fewer edges for each unit than its treewidth. A small matrix is searched for zeros all the same.
    pub fn may_eliminate(graph: &Graph) -> bool {
        let most_edges = (ordering::WIDEST as u64 * graph.units() as u64).max(1_000_000);
        graph.edges() <= most_edges && graph.layers.iter().all(|layer| layer.kind != UnitKind::Gaussian)
    }

    /// The cheapest that is within reach. `has_edge` says which weights count as edges.
    pub fn choose(model: &PairModel, has_edge: impl Fn(f64) -> bool, memory: Memory) -> Option<Self> {
        /// Below this, the plainest way will do.
        const NEGLIGIBLE: f64 = 1e6;
        let (graph, mut solvers) = (&model.graph, Self::by_structure(&model.graph));
        if Self::may_eliminate(graph) {
            let fits = |ordering: &Ordering| ordering.bytes() + 4.0 * Model::bytes_for(graph) <= memory.0;
            solvers.extend(Ordering::find(model, has_edge).filter(fits).map(Self::Elimination));
        }
        solvers.into_iter().min_by(|a, b| a.cost(graph).max(NEGLIGIBLE).total_cmp(&b.cost(graph).max(NEGLIGIBLE)))
    }

    /// Roughly, in nanoseconds.
    fn cost(&self, graph: &Graph) -> f64 {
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
        let exact = match self {
            Self::Enumeration => enumerate::solve(model, temperature, simd, observer),
            Self::Layers(split) => layers::solve(model, split, temperature, observer),
            Self::Elimination(ordering) => eliminate::solve(model, ordering, temperature, observer),
        };
        observer.end();
        exact
    }
}

pub struct Exact {
    pub temperature: f64,
    pub log_z: f64,
    pub mean_energy: f64,
    /// Each slot's mean.
    pub marginals: Vec<f64>,
    pub ground_energy: f64,
    /// A value for each unit.
    pub ground_state: Vec<f64>,
    /// ln Z + ground_energy / T, which is finite at any temperature.
    log_relative: f64,
}

impl Exact {
    /// `ground` has a value for each slot.
    fn new(
        model: &PairModel,
        temperature: f64,
        ground: &[f64],
        log_relative: f64,
        mean_energy: f64,
        marginals: Vec<f64>,
    ) -> Self {
        let (ground_energy, ground_state) = (model.energy_of(ground), model.graph.by_unit(ground));
        let log_z = log_relative - ground_energy / temperature;
        Self { temperature, log_z, mean_energy, marginals, ground_energy, ground_state, log_relative }
    }

    pub fn probability(&self, energy: f64) -> f64 {
        ((self.ground_energy - energy).min(0.0) / self.temperature - self.log_relative).exp()
    }
}
