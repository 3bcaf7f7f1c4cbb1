//! What the planner asks of a kernel: whether it applies to a step, what it would cost, and to compile it.

use std::borrow::Cow;
use std::fmt::Debug;
use std::sync::OnceLock;

use ebmc_core::bits::LANES;
use ebmc_core::graph::formula::Terms;
use ebmc_core::graph::{Graph, LayerId, Order, Simulation, WeightStorage};
use ebmc_core::model::{BitForm, Model};
use serde::{Deserialize, Serialize};

use super::integer_couplings::IntegerCouplings;
use super::scale::Scale;
use super::term_kinds::TermKinds;
use super::{Engine, OneHot, SimdLevel, Vector};

pub trait Kernel: Debug + Sync {
    fn kind(&self) -> EngineKind;

    /// Whether it holds a value or a class for each unit, and not a bit. It may then find the signs of fields in f32.
    fn holds_values(&self) -> bool {
        false
    }

    fn sums_in_f64(&self) -> bool {
        false
    }

    /// Roughly the largest error that f32 leaves in a ΔE. It is 0 before the weights exist.
    fn field_error(&self, work: &Workload) -> f64 {
        if self.sums_in_f64() { 0.0 } else { work.scale().map_or(0.0, |scale| scale.likely_error) }
    }

    /// `None` if it cannot run the step, or if it needs the weights to decide and `work.model` is `None`.
    fn costs(&self, work: &Workload) -> Option<Costs>;

    /// Must return `Some` whenever `costs` does and the weights exist.
    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>>;
}

pub enum AnyEngine<'w> {
    Bits(Box<dyn Engine + 'w>),
    Values(Box<dyn Engine<Vector> + 'w>),
    Classes(Box<dyn Engine<OneHot> + 'w>),
}

/// The two families of kernel, between which `--engine` chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    Dense,
    Sparse,
}

impl EngineKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Dense => "dense",
            Self::Sparse => "sparse",
        }
    }
}

/// The estimated cost of a step on one kernel. Cycle counts ignore the CPU and the threads, so every machine chooses the
/// same kernel.
#[derive(Clone, Debug)]
pub struct Costs {
    /// False if it can run the step, but is meant for others.
    pub is_suited: bool,
    /// Its name, and why it suits, for `explain`.
    pub layout: &'static str,
    pub reason: Option<String>,
    /// Cycles for one sweep of every replica of every chain.
    pub sweep: f64,
    /// Cycles to measure every chain, and to measure every replica.
    pub measurement: [f64; 2],
    /// Cycles to start one slot of one chain.
    pub start: f64,
    pub grouping: Grouping,
    /// Whether it wants uncoupled units next to each other in the sweep, if the order is left to the planner.
    pub wants_colouring: bool,
    /// Bytes for its copy of the weights, for each set of lanes that is running, and for each chain in such a set.
    pub weight_bytes: f64,
    pub set_bytes: f64,
    pub chain_bytes: f64,
}

/// The sizes of group that a kernel runs well.
#[derive(Clone, Copy, Debug)]
pub enum Grouping {
    Any,
    /// 16, 32 or 64.
    WholeVectors,
    /// Always this many, because a chain's results depend on its group.
    Fixed(usize),
}

/// A step, and as much of its model as is known.
pub struct Workload<'w> {
    pub graph: &'w Graph,
    pub simulation: &'w Simulation,
    /// `None` before the weights exist.
    pub model: Option<&'w Model>,
    bit_form: OnceLock<BitForm<'w>>,
    scale: OnceLock<Scale>,
    integer_couplings: OnceLock<Option<IntegerCouplings>>,
    terms: OnceLock<Option<Cow<'w, Terms>>>,
    term_kinds: OnceLock<TermKinds>,
}

impl<'w> Workload<'w> {
    pub fn of_graph(graph: &'w Graph, simulation: &'w Simulation) -> Self {
        Self {
            graph,
            simulation,
            model: None,
            bit_form: OnceLock::new(),
            scale: OnceLock::new(),
            integer_couplings: OnceLock::new(),
            terms: OnceLock::new(),
            term_kinds: OnceLock::new(),
        }
    }

    pub fn of_model(model: &'w Model, simulation: &'w Simulation) -> Self {
        Self { model: Some(model), ..Self::of_graph(model.graph(), simulation) }
    }

    /// `None` unless the model is a pair model, and its weights exist.
    pub fn bit_form(&self) -> Option<&BitForm<'w>> {
        let pairs = self.model?.pairs()?;
        Some(self.bit_form.get_or_init(|| BitForm::new(pairs)))
    }

    /// That of the [`bit_form`](Self::bit_form).
    pub(super) fn scale(&self) -> Option<Scale> {
        let form = self.bit_form()?;
        Some(*self.scale.get_or_init(|| Scale::of(form)))
    }

    pub(super) fn integer_couplings(&self) -> Option<&IntegerCouplings> {
        let find = || {
            let are_possible = IntegerCouplings::are_possible(self.model?.pairs()?);
            if are_possible { IntegerCouplings::of(self.bit_form()?) } else { None }
        };
        self.integer_couplings.get_or_init(find).as_ref()
    }

    /// Those of a model of spins and bits. Before the weights exist, they show only the structure.
    pub(super) fn term_kinds(&self) -> &TermKinds {
        self.term_kinds.get_or_init(|| match self.graph.formulas.general() {
            Some(general) => TermKinds::of(self.graph, self.terms().unwrap_or(&general.terms), &general.moves),
            None => TermKinds::default(),
        })
    }

    /// `None` unless the weights exist, and are explicit.
    pub fn terms(&self) -> Option<&Terms> {
        let model = self.model?;
        self.terms.get_or_init(|| model.terms()).as_deref()
    }

    /// Roughly the [size](Terms::size) of those terms.
    pub(super) fn terms_size(&self) -> f64 {
        let formulas = self.graph.formulas.general().map_or(0, |general| general.terms.size());
        formulas as f64 + 3.0 * self.graph.weights() + self.graph.slots() as f64
    }

    /// The terms and operations that one update reads, other than those of a pair model.
    pub(super) fn formula_reads(&self) -> f64 {
        self.graph.formulas.general().iter().flat_map(|general| &general.costs).map(|cost| cost.per_update).sum()
    }

    /// Whether the model is, or will be, a [`PairModel`](ebmc_core::model::PairModel).
    pub(super) fn is_pairs(&self) -> bool {
        self.graph.storage == WeightStorage::Explicit && self.graph.formulas.pairs().is_some()
    }

    /// Whether one bit holds each unit.
    pub(super) fn is_bits(&self) -> bool {
        !self.simulation.needs_values(self.graph)
    }

    pub(super) fn is_order_free(&self) -> bool {
        self.simulation.order == Order::Auto
    }

    /// Over all the chains.
    pub(super) fn replicas(&self) -> usize {
        self.simulation.chains().saturating_mul(self.simulation.replicas())
    }

    pub(super) fn units(&self) -> f64 {
        self.graph.units() as f64
    }

    pub(super) fn edges(&self) -> f64 {
        self.graph.edges() as f64
    }

    /// A [`Costs::measurement`], from the cycles for any number of chains.
    pub(super) fn measurement(&self, cycles: impl Fn(usize) -> f64) -> [f64; 2] {
        [self.simulation.chains(), self.replicas()].map(cycles)
    }

    /// That of [`measure`](super::measure::measure), which most kernels for bits use.
    pub(super) fn measurement_by_edges(&self) -> [f64; 2] {
        self.measurement(|chains| {
            let per_term = (chains.min(LANES).div_ceil(8) as f64).max(2.0);
            chains.div_ceil(LANES) as f64 * per_term * (2.0 * self.units() + self.edges()) + 40.0 * chains as f64
        })
    }

    /// A layer's slots, rounded up to whole blocks of 64.
    pub(super) fn padded_width(&self, layer: LayerId) -> f64 {
        self.graph.layers[layer].width().next_multiple_of(64) as f64
    }

    /// For an f32 matrix in each direction between each two coupled layers.
    pub(super) fn matrix_bytes(&self) -> f64 {
        let bytes = |(a, b)| self.padded_width(a) * self.padded_width(b) * if a == b { 4.0 } else { 8.0 };
        self.graph.coupled_layers().into_iter().map(bytes).sum()
    }
}
