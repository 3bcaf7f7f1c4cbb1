//! Finds the weights and biases that have no finite estimate, because the fit improves for ever as they grow.

mod separation;
mod support;

pub use separation::Criterion;

use ebmc_core::graph::{Examples, Graph, Role, UnitKind};
use ebmc_core::model::PairModel;
use ebmc_core::observer::{Interrupted, Observer};

use self::support::Support;
use super::pairs::ParameterSlots;

/// A unit, and one of its states.
pub type UnitState = [usize; 2];

/// By cause.
#[derive(Default)]
pub struct InfiniteEstimates {
    /// The states that no row has.
    pub unseen_states: Listed<UnitState>,
    /// The states of two coupled units that no row has together.
    pub unseen_pairs: Listed<[UnitState; 2]>,
    /// The parameters that grow without bound for some other reason.
    pub separated: Listed<ParameterSlots>,
}

/// The first few of some items, and the number of them all.
pub struct Listed<T> {
    pub first: Vec<T>,
    pub count: usize,
}

impl<T> Default for Listed<T> {
    fn default() -> Self {
        Self { first: Vec::new(), count: 0 }
    }
}

impl<T> Listed<T> {
    fn push(&mut self, item: T) {
        const MAX_KEPT: usize = 3;
        self.count += 1;
        if self.first.len() < MAX_KEPT {
            self.first.push(item);
        }
    }
}

impl InfiniteEstimates {
    /// `is_penalised` is whether the weights have a penalty.
    pub fn find(
        model: &PairModel,
        data: &Examples,
        criterion: Criterion,
        is_penalised: bool,
        observer: &dyn Observer,
    ) -> Result<Self, Interrupted> {
        let graph = &*model.graph;
        let mut found = Self::default();
        // Every alignment lacks some letters, and pictures have blank corners. A penalty is the usual answer to both.
        if is_penalised && graph.alphabet.is_some() {
            return Ok(found);
        }
        let has_hidden = !graph.hidden_layers().is_empty();
        let is_watched = |layer: usize| !(is_penalised && has_hidden && graph.layers[layer].shape.len() > 1);
        let support = Support::of(graph, data, is_watched);
        found.add_unseen_states(graph, &support);
        found.add_unseen_pairs(model, &support);
        if found.unseen_states.count + found.unseen_pairs.count == 0 {
            let separated = separation::diverging(model, data, criterion, observer)?;
            for parameter in separated {
                found.separated.push(parameter);
            }
        }
        Ok(found)
    }

    fn add_unseen_states(&mut self, graph: &Graph, support: &Support) {
        for id in graph.visible_layers().into_iter().filter(|&id| graph.has_bias(id)) {
            let layer = &graph.layers[id];
            let Some(domain) = layer.kind.finite() else { continue };
            let states = layer.units().flat_map(|unit| (0..domain.states()).map(move |state| [unit, state]));
            for state in states.filter(|&state| support.lacks(state)) {
                self.unseen_states.push(state);
            }
        }
    }

    /// With both biases, a weight can forbid any one pair of states. Without them it can only favour one product.
    fn add_unseen_pairs(&mut self, model: &PairModel, support: &Support) {
        let graph = &*model.graph;
        let couplings = model.couplings.iter().filter(|coupling| coupling.layers().iter().all(|&id| support.has(id)));
        for coupling in couplings {
            coupling.for_each_edge(graph, &mut |i, j, _| {
                let ends = [i.min(j), i.max(j)].map(|slot| WeightEnd::of(graph, slot));
                if ends.iter().all(|end| end.is_input) {
                    return;
                }
                let pairs = || ends[0].states().flat_map(|a| ends[1].states().map(move |b| [a, b]));
                let is_unseen = |pair: &[UnitState; 2]| support.lacks_pair(*pair);
                if ends.iter().all(|end| end.has_bias || end.is_input) {
                    let is_new = |pair: &[UnitState; 2]| !pair.iter().any(|&state| support.lacks(state));
                    for pair in pairs().filter(is_unseen).filter(is_new) {
                        self.unseen_pairs.push(pair);
                    }
                    return;
                }
                let product = |pair: &[UnitState; 2]| ends[0].value(pair[0]) * ends[1].value(pair[1]);
                for value in [-1.0, 1.0] {
                    let with_value: Vec<_> = pairs().filter(|pair| product(pair) == value).collect();
                    let is_input_missing = with_value
                        .iter()
                        .all(|pair| ends.iter().zip(pair).any(|(end, &state)| end.is_input && support.lacks(state)));
                    if with_value.iter().all(is_unseen) && !is_input_missing {
                        for pair in with_value {
                            self.unseen_pairs.push(pair);
                        }
                    }
                }
            });
        }
    }
}

/// One slot of a weight.
struct WeightEnd {
    unit: usize,
    kind: UnitKind,
    class: usize,
    has_bias: bool,
    is_input: bool,
}

impl WeightEnd {
    fn of(graph: &Graph, slot: usize) -> Self {
        let id = graph.layer_of_slot(slot);
        let layer = &graph.layers[id];
        Self {
            unit: layer.start + (slot - layer.first_slot) / layer.kind.slots(),
            kind: layer.kind,
            class: layer.class_of(slot),
            has_bias: graph.has_bias(id),
            is_input: layer.role == Role::Input,
        }
    }

    /// Those that the slot stands for.
    fn states(&self) -> impl Iterator<Item = UnitState> {
        let states = if self.kind.is_two_valued() { 0..2 } else { self.class..self.class + 1 };
        states.map(|state| [self.unit, state])
    }

    fn value(&self, [_, state]: UnitState) -> f64 {
        if self.kind.is_two_valued() { self.kind.value(state == 1).into() } else { (state == self.class).into() }
    }
}
