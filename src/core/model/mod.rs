//! The lowered model: a graph with its weights and biases, in f64.

mod adjacency;
mod bit_form;
mod bounded;
mod capping;
mod coupling;
mod edges;
mod failure;
mod fields;
mod formula;
mod gauge;
mod hebbian;
mod learned;
mod lower;
mod objective;
mod pair;
mod rounding;
mod symmetry;
mod unit;

use std::borrow::Cow;
use std::sync::Arc;

pub use adjacency::Adjacency;
pub use bit_form::BitForm;
pub use bounded::UNBOUNDED;
pub use coupling::Coupling;
pub use edges::{overlapping_connections, sparse_edges, unit_edges};
pub use failure::Failure;
pub use fields::{FieldTerms, LocalFields};
pub use formula::{Broken, FormulaModel};
pub use gauge::in_zero_sum_gauge;
pub use hebbian::HebbianModel;
pub use learned::{Affine, Classifier, Learned};
pub use lower::matrix_offsets;
pub use pair::PairModel;
pub use rounding::Ties;
pub use symmetry::{Distribution, Invariant, Invariants};
pub use unit::{independent_mean, mean_field_entropy, sum_out, sum_out_two_valued};

use crate::bits::BitRows;
use crate::graph::formula::Terms;
use crate::graph::{Graph, Patterns, StorageRule, WeightStorage};
use crate::random::Key;

/// Any model. Its methods hold for every kind of term, however the weights are stored.
#[derive(Clone, Debug)]
pub enum Model {
    Pairs(PairModel),
    Hebbian(HebbianModel),
    Formula(Box<FormulaModel>),
}

/// Evaluates one expression on whichever kind of model it is.
macro_rules! for_any_kind {
    ($self:ident, $model:ident => $body:expr) => {
        match $self {
            Model::Pairs($model) => $body,
            Model::Hebbian($model) => $body,
            Model::Formula($model) => $body,
        }
    };
}

impl Model {
    pub fn lower(graph: Arc<Graph>, seed: Key) -> Self {
        Self::of_built_in_terms(graph, seed).with_formulas()
    }

    /// Call once, on what [`of_built_in_terms`](Self::of_built_in_terms) gave, after any weights have been loaded.
    pub fn with_formulas(self) -> Self {
        match self {
            Self::Pairs(model) if model.graph.formulas.general().is_some() => {
                Self::Formula(FormulaModel::new(model).into())
            }
            Self::Pairs(model) => Self::Pairs(model.with_pair_terms()),
            Self::Hebbian(_) | Self::Formula(_) => self,
        }
    }

    pub fn of_built_in_terms(graph: Arc<Graph>, seed: Key) -> Self {
        match graph.storage {
            WeightStorage::Explicit => Self::Pairs(PairModel::lower(graph, seed)),
            WeightStorage::Patterns => Self::Hebbian(HebbianModel::empty(graph)),
        }
    }

    /// The memory that it will take.
    pub fn bytes_for(graph: &Graph) -> f64 {
        let weights = match graph.storage {
            WeightStorage::Explicit => PairModel::weight_bytes(graph),
            WeightStorage::Patterns => 0.0,
        };
        // A model of formulas also holds each built-in weight as a monomial.
        let copies = if graph.formulas.general().is_some() { 48.0 * graph.weights() } else { 0.0 };
        weights + copies + graph.formulas.bytes() + 9.0 * graph.slots() as f64
    }

    /// `None` unless the energy is pairwise, with explicit weights.
    pub fn pairs(&self) -> Option<&PairModel> {
        match self {
            Self::Pairs(pairs) => Some(pairs),
            Self::Hebbian(_) | Self::Formula(_) => None,
        }
    }

    pub fn pairs_mut(&mut self) -> Option<&mut PairModel> {
        match self {
            Self::Pairs(pairs) => Some(pairs),
            Self::Hebbian(_) | Self::Formula(_) => None,
        }
    }

    /// The energy and the constraints by kind of term. `None` for a network that is held as its patterns.
    pub fn terms(&self) -> Option<Cow<'_, Terms>> {
        match self {
            Self::Pairs(model) => Some(Cow::Owned(model.terms())),
            Self::Hebbian(_) => None,
            Self::Formula(model) => Some(Cow::Borrowed(&model.terms)),
        }
    }

    /// Those that a state breaks, given a value for each slot.
    pub fn broken_constraints(&self, values: &[f64]) -> Vec<Broken> {
        if let Self::Formula(model) = self { model.broken_constraints(values) } else { Vec::new() }
    }

    /// The first of them, in words.
    pub fn broken_constraint(&self, values: &[f64]) -> Option<String> {
        let first = self.broken_constraints(values).into_iter().next()?;
        Some(self.graph().formulas.constraints()[first.constraint].describe(first.turn))
    }

    pub fn graph(&self) -> &Arc<Graph> {
        for_any_kind!(self, model => &model.graph)
    }

    pub fn units(&self) -> usize {
        self.graph().units()
    }

    pub fn slots(&self) -> usize {
        self.graph().slots()
    }

    pub fn learned(&self) -> &Learned {
        for_any_kind!(self, model => &model.learned)
    }

    pub fn learned_mut(&mut self) -> &mut Learned {
        for_any_kind!(self, model => &mut model.learned)
    }

    /// The patterns, if the weights come from a storage rule.
    pub fn patterns(&self) -> Option<&Patterns> {
        match self {
            Self::Pairs(model) => model.patterns.as_ref(),
            Self::Hebbian(model) => Some(&model.patterns),
            Self::Formula(model) => model.patterns(),
        }
    }

    /// The patterns, if the energy is nothing but the weights that Hebb's rule gives to every pair of units.
    pub fn hebbian_patterns(&self) -> Option<&Patterns> {
        let patterns = self.patterns().filter(|patterns| patterns.rule == StorageRule::Hebbian)?;
        let has_biases = self.pairs().is_some_and(|model| model.bias.iter().any(|&bias| bias != 0.0));
        (self.graph().is_fully_connected() && !self.graph().has_formulas() && !has_biases).then_some(patterns)
    }

    /// Whether every state is known to have the same energy.
    pub fn is_flat(&self) -> bool {
        self.pairs().is_some_and(PairModel::is_flat)
    }

    /// The energy from its definition, given a value for each slot.
    pub fn energy_of(&self, values: &[f64]) -> f64 {
        for_any_kind!(self, model => model.energy_of(values))
    }

    /// Gives the field of one slot at a time.
    pub fn local_fields(&self) -> Box<dyn LocalFields + '_> {
        for_any_kind!(self, model => Box::new(model.local_fields()))
    }

    /// For a model of spins and bits: every unit's field in each of the `chosen` states.
    pub fn fields_of_rows(&self, states: &BitRows, chosen: &[usize]) -> Vec<Vec<f64>> {
        for_any_kind!(self, model => model.fields_of_rows(states, chosen))
    }

    /// Roughly the operations that [`fields_of_rows`](Self::fields_of_rows) takes for one state.
    pub fn field_work(&self) -> u64 {
        for_any_kind!(self, model => model.field_work())
    }

    /// For each unit, what bounds the rounding of its field.
    pub fn field_terms(&self) -> Vec<FieldTerms> {
        for_any_kind!(self, model => model.field_terms())
    }
}
