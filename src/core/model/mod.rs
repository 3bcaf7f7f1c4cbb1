//! The model: a graph with its parameters in f64, and the form that their energy takes.

mod adjacency;
mod bit_form;
mod bounded;
mod capping;
mod colouring;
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
mod pair_weights;
mod parameters;
mod recoding;
mod rounding;
mod symmetry;
mod unit;

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

pub use adjacency::Adjacency;
pub use bit_form::BitForm;
pub use bounded::UNBOUNDED;
pub use colouring::greedy_colours;
pub use coupling::Coupling;
pub use edges::{overlapping_connections, sparse_edges, unit_edges};
pub use failure::Failure;
pub use fields::{FieldTerms, LocalFields};
pub use formula::{Broken, FormulaModel};
pub use gauge::in_zero_sum_gauge;
pub use hebbian::HebbianModel;
pub use learned::{Affine, Classifier, Learned, TemperingPath};
pub use lower::matrix_offsets;
pub use pair::PairModel;
pub use pair_weights::PairWeights;
pub use parameters::{NamedTensor, Parameters};
pub use recoding::Recoding;
pub use rounding::Ties;
pub use symmetry::{Distribution, Invariant, Invariants};
pub use unit::{independent_mean, mean_field_entropy, sum_out, sum_out_gaussian, sum_out_two_valued};

use crate::bits::BitRows;
use crate::graph::formula::{Lowered, Terms};
use crate::graph::{Graph, Patterns, Schedule, StorageRule, WeightStorage};
use crate::precise::Precise;
use crate::random::Key;

/// A graph and its parameters. Its methods hold for every kind of term, however the weights are stored.
#[derive(Clone, Debug)]
pub struct Model {
    parameters: Parameters,
    pub learned: Learned,
    /// Found on first use, and again after the parameters have changed.
    form: OnceLock<Form>,
    /// The same for the measures, if they use declared weights.
    measured: OnceLock<Vec<Terms>>,
}

/// The whole energy and the constraints, in the most specialised shape that holds them.
#[derive(Clone, Debug)]
pub enum Form {
    Pairs(PairModel),
    Hebbian(HebbianModel),
    Formula(Box<FormulaModel>),
}

impl Form {
    /// The one place where the parameters and the formulas are joined.
    fn find(parameters: &Parameters) -> Self {
        let graph = parameters.graph();
        match (&graph.formulas.lowered, graph.storage) {
            (Lowered::General(formulas), _) => Self::Formula(FormulaModel::new(parameters, formulas).into()),
            (Lowered::Pairs(formulas), WeightStorage::Explicit) => Self::Pairs(PairModel::new(parameters, formulas)),
            (Lowered::Pairs(formulas), WeightStorage::Patterns) => {
                assert!(formulas.is_empty(), "a model with formulas holds its weights");
                let patterns = parameters.patterns.clone().expect("only a storage rule changes this model");
                Self::Hebbian(HebbianModel { graph: graph.clone(), patterns, constant: parameters.weights().constant })
            }
        }
    }
}

/// Evaluates one expression on whichever form the model has.
macro_rules! for_any_form {
    ($self:ident, $model:ident => $body:expr) => {
        match $self.form() {
            Form::Pairs($model) => $body,
            Form::Hebbian($model) => $body,
            Form::Formula($model) => $body,
        }
    };
}

impl Model {
    pub fn new(parameters: Parameters) -> Self {
        Self {
            learned: Learned::empty(parameters.graph()),
            parameters,
            form: OnceLock::new(),
            measured: OnceLock::new(),
        }
    }

    /// With the parameters that the spec gives.
    pub fn lower(graph: Arc<Graph>, seed: Key) -> Self {
        Self::new(Parameters::initial(graph, seed))
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    pub fn parameters_mut(&mut self) -> &mut Parameters {
        self.form.take();
        self.measured.take();
        &mut self.parameters
    }

    pub fn form(&self) -> &Form {
        self.form.get_or_init(|| Form::find(&self.parameters))
    }

    /// A copy with another energy, which stands in for the model in a search. Its parameters must not be changed.
    pub fn with_form(&self, form: Form) -> Self {
        Self {
            parameters: self.parameters.clone(),
            learned: self.learned.clone(),
            form: form.into(),
            measured: OnceLock::new(),
        }
    }

    /// A copy in which each schedule of the formulas has the value that `value_of` gives it.
    pub fn with_schedules_at(&self, value_of: impl Fn(&Schedule) -> f64) -> Self {
        let mut declared = self.parameters.declared.to_vec();
        for (weight, schedule) in self.graph().schedules() {
            declared[weight.first] = value_of(schedule);
        }
        let mut parameters = self.parameters.clone();
        parameters.declared = declared.into();
        Self::new(parameters)
    }

    /// A stand-in whose whole energy is these weights, whatever formulas their graph has.
    pub fn of_pairs(weights: PairWeights) -> Self {
        let mut parameters = Parameters::of_weights(weights);
        parameters.are_learned = true;
        let form = Form::Pairs(PairModel::of_built_in_terms(&parameters));
        Self { form: form.into(), ..Self::new(parameters) }
    }

    /// The memory that it will take.
    pub fn bytes_for(graph: &Graph) -> f64 {
        let weights = match graph.storage {
            WeightStorage::Explicit => PairWeights::weight_bytes(graph),
            WeightStorage::Patterns => 0.0,
        };
        // Beside formulas, each built-in weight is also held as a monomial, or in a second set of weights.
        let copies = match &graph.formulas.lowered {
            Lowered::General(_) => 48.0 * graph.weights(),
            Lowered::Pairs(formulas) if formulas.is_empty() => 0.0,
            Lowered::Pairs(_) => weights,
        };
        weights + copies + graph.formulas.bytes() + 9.0 * graph.slots() as f64
    }

    /// `None` unless the energy is pairwise, with explicit weights.
    pub fn pairs(&self) -> Option<&PairModel> {
        match self.form() {
            Form::Pairs(pairs) => Some(pairs),
            Form::Hebbian(_) | Form::Formula(_) => None,
        }
    }

    /// The energy and the constraints by kind of term. `None` for a network that is held as its patterns.
    pub fn terms(&self) -> Option<Cow<'_, Terms>> {
        match self.form() {
            Form::Pairs(model) => Some(Cow::Owned(model.terms())),
            Form::Hebbian(_) => None,
            Form::Formula(model) => Some(Cow::Borrowed(&model.terms)),
        }
    }

    /// Every item of every measure, in order.
    pub fn measured(&self) -> Vec<&Terms> {
        let graph = self.graph();
        match &graph.formulas.weighted_measures {
            Some(written) => {
                self.measured.get_or_init(|| written.at(&self.parameters.declared, &graph.layers)).iter().collect()
            }
            None => graph.formulas.measured().collect(),
        }
    }

    /// The [precise energy](Self::precise_energy) of a state, or the constraints that it breaks.
    pub fn feasible_energy(&self, values: &[f64]) -> Result<Precise, Vec<Broken>> {
        if let Form::Formula(model) = self.form() {
            model.feasible_energy(values)
        } else {
            Ok(self.precise_energy(values))
        }
    }

    /// Those that a state breaks, given a value for each slot.
    pub fn broken_constraints(&self, values: &[f64]) -> Vec<Broken> {
        if let Form::Formula(model) = self.form() { model.broken_constraints(values) } else { Vec::new() }
    }

    /// The first of them, in words.
    pub fn broken_constraint(&self, values: &[f64]) -> Option<String> {
        let first = self.broken_constraints(values).into_iter().next()?;
        Some(self.graph().formulas.constraints()[first.constraint].describe(first.turn))
    }

    pub fn graph(&self) -> &Arc<Graph> {
        self.parameters.graph()
    }

    pub fn units(&self) -> usize {
        self.graph().units()
    }

    pub fn slots(&self) -> usize {
        self.graph().slots()
    }

    /// The patterns, if the weights come from a storage rule.
    pub fn patterns(&self) -> Option<&Patterns> {
        self.parameters.patterns.as_ref()
    }

    /// The patterns, if the energy is nothing but the weights that Hebb's rule gives to every pair of units.
    pub fn hebbian_patterns(&self) -> Option<&Patterns> {
        let patterns = self.patterns().filter(|patterns| patterns.rule == StorageRule::Hebbian)?;
        let has_biases = self.pairs().is_some_and(|model| model.bias.iter().any(|&bias| bias != 0.0));
        (self.graph().is_fully_connected() && !self.graph().has_formulas() && !has_biases).then_some(patterns)
    }

    /// Whether every state is known to have the same energy.
    pub fn is_flat(&self) -> bool {
        self.pairs().is_some_and(|model| model.is_flat())
    }

    /// The energy from its definition, given a value for each slot.
    pub fn energy_of(&self, values: &[f64]) -> f64 {
        for_any_form!(self, model => model.energy_of(values))
    }

    /// Gives the field of one slot at a time.
    pub fn local_fields(&self) -> Box<dyn LocalFields + '_> {
        for_any_form!(self, model => Box::new(model.local_fields()))
    }

    /// For a model of spins and bits: every unit's field in each of the `chosen` states.
    pub fn fields_of_rows(&self, states: &BitRows, chosen: &[usize]) -> Vec<Vec<f64>> {
        for_any_form!(self, model => model.fields_of_rows(states, chosen))
    }

    /// Roughly the operations that [`fields_of_rows`](Self::fields_of_rows) takes for one state.
    pub fn field_work(&self) -> u64 {
        for_any_form!(self, model => model.field_work())
    }

    /// For each unit, what bounds the rounding of its field.
    pub fn field_terms(&self) -> Vec<FieldTerms> {
        for_any_form!(self, model => model.field_terms())
    }
}
