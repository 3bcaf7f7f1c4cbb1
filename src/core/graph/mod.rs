//! The validated model: its structure, and initializers for its weights. One type serves every family.

mod connection;
mod cues;
mod declared;
mod domain;
mod energy;
mod examples;
pub mod formula;
mod layer;
mod marginalisation;
mod pair_index;
mod patterns;
mod schedule;
mod stack;
mod step;
mod training;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use connection::{Connection, ConnectionId, Topology, lattice_axes};
pub use cues::{Cues, PartialStates};
pub use declared::DeclaredWeight;
pub use domain::{Domain, Finite, Interval};
pub use energy::{Energy, Initializer, Term, TermKind, WeightTable};
pub use examples::{Examples, LayerData};
pub use layer::{Conditional, Layer, LayerId, Role, UnitKind, argmax, unit_value};
pub use marginalisation::Marginalisation;
pub use pair_index::PairIndex;
pub use patterns::{Patterns, StorageRule};
pub use schedule::{Ladder, Schedule, Temperature};
pub use stack::Stack;
pub use step::{Action, Dynamics, FreeEnergy, Minimization, Order, RecallPatterns, Rule, Simulation, Step, Summation};
pub use training::{
    Backprop, CouplingRanking, Evaluation, Fit, GradientRule, Layerwise, Method, MomentComparison, Pseudolikelihood,
    Score, Stage, Training,
};

use self::formula::{Bounds, Formulas, Literal, PairBlock, PairTerms, Resolution};
use crate::data::Labels;
use crate::wording::printable;

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub layers: Vec<Layer>,
    pub connections: Vec<Connection>,
    pub declared: Vec<DeclaredWeight>,
    /// The built-in terms.
    pub energy: Energy,
    /// The rest of the energy, the constraints and the measures.
    pub formulas: Arc<Formulas>,
    /// The names of the classes, in order. Empty if no step has met a label.
    pub labels: Vec<String>,
    /// For a layer whose shape is `count(DATA)`: the labels of those rows, which name its units in a solution.
    pub unit_labels: BTreeMap<LayerId, Arc<Labels>>,
    /// The header of the first training rows that had one.
    pub columns: Vec<String>,
    /// The letter of each state of the visible units, if they have learned from sequences.
    pub alphabet: Option<Arc<str>>,
    pub storage: WeightStorage,
}

/// What a model is called in reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    Hopfield,
    Boltzmann,
    Rbm,
    Dbm,
}

/// How the model will hold its weights. The checker chooses, so that memory is known before any is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WeightStorage {
    #[default]
    Explicit,
    /// A Hebbian network keeps only its patterns, from which the weights follow.
    Patterns,
}

impl Graph {
    #[inline]
    pub fn units(&self) -> usize {
        self.layers.last().map_or(0, |layer| layer.units().end)
    }

    #[inline]
    pub fn slots(&self) -> usize {
        self.layers.last().map_or(0, |layer| layer.slots().end)
    }

    /// The numbers in all the declared weights.
    pub fn declared_count(&self) -> usize {
        self.declared.last().map_or(0, |weight| weight.positions().end)
    }

    /// Each schedule that the formulas use, with its weight.
    pub fn schedules(&self) -> impl Iterator<Item = (&DeclaredWeight, &Schedule)> {
        self.declared.iter().filter_map(|weight| Some((weight, weight.schedule.as_ref()?)))
    }

    /// Whether a schedule changes the energy during a step.
    pub fn is_driven(&self) -> bool {
        self.schedules().next().is_some()
    }

    /// The declared weight that holds a position.
    pub fn declared_at(&self, position: usize) -> &DeclaredWeight {
        &self.declared[self.declared.partition_point(|weight| weight.positions().end <= position)]
    }

    /// All the numbers that learning changes.
    pub fn parameter_count(&self) -> f64 {
        let weights = self.active_connections().map(|(_, connection)| connection.weight_count(&self.layers));
        let biased = self.modelled_layers().into_iter().filter(|&layer| self.has_bias(layer));
        let biases: usize = biased.map(|layer| self.layers[layer].width()).sum();
        let variances: usize = self.layers.iter().filter(|layer| layer.has_learned_variance).map(Layer::width).sum();
        weights.sum::<f64>() + (biases + variances + self.declared_count()) as f64
    }

    /// Appends a layer, and sets its `start` and `first_slot`.
    #[inline]
    pub fn add_layer(&mut self, layer: Layer) -> LayerId {
        self.layers.push(Layer { start: self.units(), first_slot: self.slots(), ..layer });
        self.layers.len() - 1
    }

    #[inline]
    pub fn layer_of_slot(&self, slot: usize) -> LayerId {
        self.layers.partition_point(|layer| layer.slots().end <= slot)
    }

    #[inline]
    pub fn layer_of(&self, unit: usize) -> LayerId {
        self.layers.partition_point(|layer| layer.units().end <= unit)
    }

    #[inline]
    pub fn kind_of(&self, unit: usize) -> UnitKind {
        self.layers[self.layer_of(unit)].kind
    }

    /// The name of its column, or else "x[2, 0]", as a formula writes it.
    pub fn unit_name(&self, unit: usize) -> String {
        let layer = &self.layers[self.layer_of(unit)];
        match self.column_name(unit) {
            Some(name) => printable(name),
            None if layer.shape.is_empty() => layer.name.clone(),
            None => format!("{}{:?}", layer.name, layer.indices_of(unit - layer.start)),
        }
    }

    /// That of the column which the unit has learned from, unless it is blank or another has it too.
    fn column_name(&self, unit: usize) -> Option<&str> {
        let id = self.layer_of(unit);
        let name = &self.columns_of(id)?[unit - self.layers[id].start];
        let is_unique = self.columns.iter().filter(|other| *other == name).count() == 1;
        (is_unique && !name.trim().is_empty()).then_some(name)
    }

    /// The same for every unit.
    pub fn column_names(&self) -> Vec<Option<&str>> {
        let mut counts = BTreeMap::new();
        for name in &self.columns {
            *counts.entry(name.as_str()).or_insert(0) += 1;
        }
        let mut names = vec![None; self.units()];
        for (id, layer) in self.layers.iter().enumerate() {
            for (own, name) in names[layer.units()].iter_mut().zip(self.columns_of(id).unwrap_or_default()) {
                *own = Some(name.as_str()).filter(|name| counts[name] == 1 && !name.trim().is_empty());
            }
        }
        names
    }

    fn columns_of(&self, id: LayerId) -> Option<&[String]> {
        let width = |layers: &[LayerId]| layers.iter().map(|&layer| self.layers[layer].size()).sum::<usize>();
        let mut layers = self.observed_layers();
        if width(&layers) != self.columns.len() {
            layers.retain(|&layer| Some(layer) != self.label_layer());
        }
        let place = layers.iter().position(|&layer| layer == id).filter(|_| width(&layers) == self.columns.len())?;
        Some(&self.columns[width(&layers[..place])..][..self.layers[id].size()])
    }

    /// The type of every unit, in order.
    pub fn kinds(&self) -> impl Iterator<Item = UnitKind> {
        self.layers.iter().flat_map(|layer| std::iter::repeat_n(layer.kind, layer.size()))
    }

    /// The domain of every unit of a discrete model, in order.
    pub fn finite_domains(&self) -> impl Iterator<Item = Finite> {
        self.layers.iter().flat_map(|layer| std::iter::repeat_n(layer.kind.expect_finite(), layer.size()))
    }

    /// The most states that a discrete unit has.
    pub fn max_states(&self) -> usize {
        self.layers.iter().filter_map(|layer| layer.kind.finite()).map(Finite::states).max().unwrap_or(0)
    }

    pub fn is_discrete(&self) -> bool {
        self.layers.iter().all(|layer| layer.kind.finite().is_some())
    }

    /// Whether every unit's values are whole numbers.
    pub fn is_whole(&self) -> bool {
        self.layers.iter().all(|layer| Bounds::of_unit(layer.kind).is_whole)
    }

    /// The first of integers, real units or angles.
    pub fn interval_layer(&self) -> Option<&Layer> {
        self.layers.iter().find(|layer| layer.kind.interval().is_some())
    }

    /// The first whose units have too many values to list.
    pub fn unlisted_layer(&self) -> Option<&Layer> {
        self.layers.iter().find(|layer| layer.kind.is_unlisted())
    }

    /// The type of every slot's unit, in order.
    pub fn slot_kinds(&self) -> impl Iterator<Item = UnitKind> {
        self.layers.iter().flat_map(|layer| std::iter::repeat_n(layer.kind, layer.width()))
    }

    /// The literal that each slot holds: its unit's value, or the test for its class.
    pub fn slot_literals(&self) -> Vec<Literal> {
        let of_unit = |(kind, unit): (UnitKind, u32)| {
            (0..kind.slots()).map(move |class| match kind.slots() {
                1 => Literal::value_of(unit, kind),
                _ => Literal::test(unit, kind, class as f64),
            })
        };
        self.kinds().zip(0..).flat_map(of_unit).collect()
    }

    pub fn is_two_valued(&self) -> bool {
        self.layers.iter().all(|layer| layer.kind.is_two_valued())
    }

    pub fn has_doubled_layer(&self) -> bool {
        self.layers.iter().any(|layer| layer.copies > 1)
    }

    pub fn layers_where(&self, condition: impl Fn(&Layer) -> bool) -> Vec<LayerId> {
        (0..self.layers.len()).filter(|&layer| condition(&self.layers[layer])).collect()
    }

    /// The layers that a row of data fills.
    pub fn observed_layers(&self) -> Vec<LayerId> {
        self.layers_where(|layer| layer.role != Role::Hidden)
    }

    pub fn visible_layers(&self) -> Vec<LayerId> {
        self.layers_where(|layer| layer.role == Role::Visible)
    }

    pub fn visible_slots(&self) -> usize {
        self.visible_layers().into_iter().map(|layer| self.layers[layer].width()).sum()
    }

    pub fn hidden_layers(&self) -> Vec<LayerId> {
        self.layers_where(|layer| layer.role == Role::Hidden)
    }

    /// The layers whose distribution the model gives.
    pub fn modelled_layers(&self) -> Vec<LayerId> {
        self.layers_where(|layer| layer.role != Role::Input)
    }

    pub fn is_conditional(&self) -> bool {
        self.layers.iter().any(|layer| layer.role == Role::Input)
    }

    /// Sets every slot of a state to 0, except those of the inputs.
    pub fn inputs_of(&self, mut state: Vec<f64>) -> Vec<f64> {
        for layer in self.layers.iter().filter(|layer| layer.role != Role::Input) {
            state[layer.slots()].fill(0.0);
        }
        state
    }

    /// The layer that takes a row's label: a single categorical unit that is visible, if there is exactly one.
    #[inline]
    pub fn label_layer(&self) -> Option<LayerId> {
        let takes_label = |layer: &Layer| layer.role == Role::Visible && layer.size() == 1 && layer.width() > 1;
        if let [layer] = self.layers_where(takes_label)[..] { Some(layer) } else { None }
    }

    /// How many classes a label may name.
    #[inline]
    pub fn classes(&self) -> usize {
        self.label_layer().map_or(self.labels.len(), |label| self.layers[label].width())
    }

    /// Turns a value for each slot into a value for each unit. A categorical unit gets the class of its largest slot.
    pub fn by_unit(&self, slots: &[f64]) -> Vec<f64> {
        self.layers.iter().flat_map(|layer| slots[layer.slots()].chunks(layer.kind.slots()).map(unit_value)).collect()
    }

    /// Each unit's value as chains hold it.
    pub fn encoded(&self, values: &[f64]) -> Vec<f32> {
        self.kinds().zip(values).map(|(kind, &value)| kind.encode(value)).collect()
    }

    /// Turns a value for each unit into a value for each slot.
    pub fn by_slot(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let one_hot = |(kind, value): (UnitKind, f64)| {
            (0..kind.slots()).map(move |slot| if kind.slots() > 1 { f64::from(slot == value as usize) } else { value })
        };
        self.kinds().zip(values).flat_map(one_hot).collect()
    }

    pub fn has_bias(&self, layer: LayerId) -> bool {
        self.energy.terms.iter().any(|term| term.kind == TermKind::Bias(layer))
    }

    /// Whether the spec gives a layer's biases their values.
    pub fn has_stated_bias(&self, layer: LayerId) -> bool {
        self.energy.terms.iter().any(|term| term.kind == TermKind::Bias(layer) && !term.awaits_learning)
    }

    /// The connections that have a term in the energy. The others take no part in the model.
    pub fn active_connections(&self) -> impl Iterator<Item = (ConnectionId, &Connection)> {
        let is_active = |id| self.energy.terms.iter().any(|term| term.connection() == Some(id));
        self.connections.iter().enumerate().filter(move |&(id, _)| is_active(id))
    }

    /// Edges of overlapping connections count once for each.
    pub fn edges(&self) -> u64 {
        self.active_connections()
            .map(|(_, connection)| connection.edge_count(&self.layers))
            .chain(self.formula_blocks().map(|block| block.edges))
            .fold(0, u64::saturating_add)
    }

    /// The mean number of a unit's neighbours.
    #[inline]
    pub fn mean_degree(&self) -> f64 {
        2.0 * self.edges() as f64 / self.units() as f64
    }

    /// The bytes of the narrowest signed integer that holds every value of the units that are whole.
    pub fn value_bytes(&self) -> usize {
        let bounds = self.layers.iter().map(|layer| Bounds::of_unit(layer.kind)).filter(|bounds| bounds.is_whole);
        let largest = bounds.map(|bounds| bounds.high.max(-1.0 - bounds.low)).fold(0.0, f64::max);
        match largest {
            ..128.0 => 1,
            ..32_768.0 => 2,
            _ => 4,
        }
    }

    /// Whether there is more to the distribution, or to its parameters, than the built-in terms.
    #[inline]
    pub fn has_formulas(&self) -> bool {
        self.formulas.text.is_some() || self.formulas.general().is_some() || !self.declared.is_empty()
    }

    /// Whether they do more than add a constant and [fixed biases](Self::fixed_biases), which any rule can learn beside.
    pub fn has_formulas_beyond_biases(&self) -> bool {
        let has_only_biases = |pairs: &PairTerms| pairs.blocks.is_empty() && pairs.squares.is_empty();
        !self.declared.is_empty() || !self.formulas.pairs().is_some_and(has_only_biases)
    }

    /// What formulas add to the bias of each slot, if the whole model is one of pairs. It may be empty.
    pub fn fixed_biases(&self) -> &[f64] {
        self.formulas.pairs().map_or(&[], |pairs| &pairs.bias)
    }

    /// The weights that formulas give, if the whole model is one of pairs.
    pub fn formula_blocks(&self) -> impl Iterator<Item = &PairBlock> {
        self.formulas.pairs().into_iter().flat_map(|pairs| &pairs.blocks)
    }

    /// That of the built-in terms as the spec states them, before any two are added up.
    pub fn resolution_of_built_in_terms(&self) -> Resolution {
        let of_term = |term: &Term| {
            let (count, list) = match term.kind {
                TermKind::Bias(layer) => (self.layers[layer].width() as f64, None),
                TermKind::Coupling(id) | TermKind::Cut(id) | TermKind::Quadratic(id) => {
                    (self.connections[id].weight_count(&self.layers), self.connections[id].edge_list())
                }
            };
            let values = match &term.values {
                Initializer::Unset => Resolution::default(),
                Initializer::Constant(value) => Resolution::of_term(*value, 1.0).chosen(count),
                Initializer::Normal { mean: a, sd: b } | Initializer::Uniform { low: a, high: b } => {
                    Resolution::of_real(a.abs().max(b.abs())).chosen(count)
                }
                Initializer::Choice(values) => Resolution::of(values.iter().copied()).chosen(count),
                Initializer::List(data) => Resolution::of(data.values()),
                Initializer::Matrix(table) => Resolution::of(table.data.values()),
                Initializer::ByClass(table) => Resolution::of(table.data.values()).chosen(count),
                Initializer::FromGraph => Resolution::of(list.iter().flat_map(|list| &list.values).copied()),
            };
            let diagonal = list.iter().filter(|_| matches!(term.kind, TermKind::Quadratic(_)));
            let diagonal = Resolution::of(diagonal.flat_map(|list| &list.diagonal).map(|&(_, value)| value));
            values.plus(diagonal).scaled(term.factor).times(self.resolution_of_values(term))
        };
        self.energy.terms.iter().map(of_term).fold(Resolution::default(), Resolution::plus)
    }

    /// That of what one weight of a built-in term multiplies.
    fn resolution_of_values(&self, term: &Term) -> Resolution {
        let of_layer = |id: LayerId| match self.layers[id].kind {
            kind @ UnitKind::Integer(_) => Resolution::of_term(1.0, kind.reach()),
            UnitKind::Real(_) | UnitKind::Angle => Resolution::of_real(1.0),
            _ => Resolution::of_term(1.0, 1.0),
        };
        match term.kind {
            TermKind::Bias(layer) => of_layer(layer),
            TermKind::Coupling(id) | TermKind::Cut(id) | TermKind::Quadratic(id) => {
                let pairs = self.connections[id].layer_pairs().into_iter();
                pairs
                    .map(|(a, b)| of_layer(a).times(of_layer(b)))
                    .fold(Resolution::default(), Resolution::plus)
                    .chosen(1.0)
            }
        }
    }

    pub fn has_learned_variances(&self) -> bool {
        self.layers.iter().any(|layer| layer.has_learned_variance)
    }

    /// Assumes that no two connections share an edge.
    #[inline]
    pub fn is_fully_connected(&self) -> bool {
        self.edges() == self.units() as u64 * (self.units() as u64 - 1) / 2
    }

    /// Whether the sum of a state's overlaps with this many patterns always fits an `i32`.
    #[inline]
    pub fn overlaps_fit(patterns: usize, units: usize) -> bool {
        patterns.saturating_mul(units) <= 1 << 30
    }

    /// The number of weights: one for each pair of slots that an edge joins.
    #[inline]
    pub fn weights(&self) -> f64 {
        let connected = self.active_connections().map(|(_, connection)| connection.weight_count(&self.layers));
        connected.sum::<f64>() + self.formulas.pairs().map_or(0, PairTerms::weights) as f64
    }

    /// Those between two different layers, the lower first. A connection is taken to join every pair of their slots.
    pub fn weights_between(&self, a: LayerId, b: LayerId) -> f64 {
        let mut connected = self.active_connections().flat_map(|(_, connection)| connection.layer_pairs());
        if connected.any(|pair| pair == (a, b) || pair == (b, a)) {
            return self.layers[a].width() as f64 * self.layers[b].width() as f64;
        }
        self.formula_blocks().filter(|block| block.layers == [a, b]).map(|block| block.weights.len() as f64).sum()
    }

    #[inline]
    pub fn are_coupled(&self, a: LayerId, b: LayerId) -> bool {
        self.layer_pairs().any(|pair| pair == (a, b) || pair == (b, a))
    }

    fn layer_pairs(&self) -> impl Iterator<Item = (LayerId, LayerId)> {
        let connected = self.active_connections().flat_map(|(_, connection)| connection.layer_pairs());
        connected.chain(self.formula_blocks().map(|block| block.layers.into()))
    }

    /// The pairs of layers, lower first, that some weight joins. A layer may pair with itself.
    pub fn coupled_layers(&self) -> Vec<(LayerId, LayerId)> {
        let mut pairs: Vec<_> = self.layer_pairs().map(|(a, b)| (a.min(b), a.max(b))).collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// A Hopfield network differs from a Boltzmann machine only in being used as a memory.
    pub fn family(&self, is_memory: bool) -> Family {
        let hidden = self.layers.len() - self.observed_layers().len();
        let pairs = self.coupled_layers();
        let is_layered = self.formulas.pairs().is_some() && !pairs.is_empty() && pairs.iter().all(|(a, b)| a != b);
        match hidden {
            0 if is_memory => Family::Hopfield,
            1 if is_layered => Family::Rbm,
            2.. if is_layered => Family::Dbm,
            _ => Family::Boltzmann,
        }
    }
}
