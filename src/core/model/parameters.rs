//! The numbers of a model that learning or a file of weights may change.

use std::sync::Arc;

use nalgebra::DVector;

use super::{Coupling, PairWeights};
use crate::bits::BitRows;
use crate::graph::{Connection, Graph, Patterns, StorageRule, Topology, WeightStorage};
use crate::random::Key;

#[derive(Clone, Debug)]
pub struct Parameters {
    /// Those of the built-in terms. A network that is held as its patterns has no couplings here.
    weights: Arc<PairWeights>,
    /// The numbers of the `weight` statements, end to end.
    pub declared: Arc<[f64]>,
    /// The patterns, if the weights come from a storage rule.
    pub patterns: Option<Patterns>,
    /// Whether the weights come from learning or from a file, and not from the spec.
    pub are_learned: bool,
}

/// The array that holds one of the couplings, outside ebmc. The couplings of a `full` connection share one.
pub struct NamedTensor<'g> {
    pub connection: &'g Connection,
    pub name: String,
    pub shape: Vec<usize>,
}

impl Parameters {
    /// As the spec gives them.
    pub fn initial(graph: Arc<Graph>, seed: Key) -> Self {
        let mut declared = Vec::new();
        for weight in &graph.declared {
            let mut rng = seed.child("declared").child(&weight.name).stream(0);
            declared.extend((0..weight.size()).map(|position| weight.start.value(position, &mut rng)));
        }
        let parameters = match graph.storage {
            WeightStorage::Explicit => Self::of_weights(PairWeights::lower(graph, seed)),
            WeightStorage::Patterns => {
                let patterns = Patterns::new(StorageRule::Hebbian, BitRows::zeros(0, graph.units()));
                let mut weights = PairWeights::zero(graph);
                weights.set_constant(weights.graph.energy.constant);
                Self { patterns: Some(patterns), ..Self::of_weights(weights) }
            }
        };
        Self { declared: declared.into(), ..parameters }
    }

    /// Any declared weights are 0.
    pub fn of_weights(weights: PairWeights) -> Self {
        let declared = vec![0.0; weights.graph.declared_count()].into();
        Self { weights: Arc::new(weights), declared, patterns: None, are_learned: false }
    }

    pub fn graph(&self) -> &Arc<Graph> {
        &self.weights.graph
    }

    pub fn weights(&self) -> &PairWeights {
        &self.weights
    }

    /// It forgets the patterns, which would no longer describe the weights.
    pub fn weights_mut(&mut self) -> &mut PairWeights {
        self.patterns = None;
        Arc::make_mut(&mut self.weights)
    }

    pub fn biases_mut(&mut self) -> &mut [f64] {
        &mut Arc::make_mut(&mut self.weights).bias
    }

    pub(super) fn shared_weights(&self) -> Arc<PairWeights> {
        self.weights.clone()
    }

    /// One for each coupling, in order.
    pub fn tensors(graph: &Graph) -> Vec<NamedTensor<'_>> {
        let width = |layer: usize| graph.layers[layer].width();
        let mut tensors = Vec::new();
        for (_, connection) in graph.active_connections() {
            for (index, (a, b)) in connection.layer_pairs().into_iter().enumerate() {
                let name = match connection.topology {
                    Topology::Layered(_) => format!("{}.{index}", connection.name),
                    _ => connection.name.clone(),
                };
                let shape = match &connection.topology {
                    Topology::Layered(_) | Topology::Bipartite(..) => vec![width(a), width(b)],
                    Topology::Full(layers) => vec![layers.iter().map(|&layer| width(layer)).sum(); 2],
                    Topology::Lattice { .. } | Topology::Random { .. } | Topology::Edges { .. } => {
                        vec![connection.weight_count(&graph.layers) as usize]
                    }
                };
                tensors.push(NamedTensor { connection, name, shape });
            }
        }
        tensors
    }

    /// The slots whose biases are learned.
    pub fn learned_biases(graph: &Graph) -> impl Iterator<Item = usize> {
        let layers = graph.modelled_layers().into_iter().filter(|&layer| graph.has_bias(layer));
        layers.flat_map(|layer| graph.layers[layer].slots())
    }

    /// All that is learned: the declared weights, those of the built-in terms in the order of the edges, and the biases.
    pub fn to_vector(&self) -> DVector<f64> {
        let built_in = Self::vector_of(self.graph(), &self.weights.couplings, &self.weights.bias);
        [&self.declared, built_in.as_slice()].concat().into()
    }

    /// The built-in part of that, for anything that has a value for each weight and for each slot, such as a gradient.
    pub fn vector_of(graph: &Graph, couplings: &[Coupling], slots: &[f64]) -> DVector<f64> {
        let mut values = Vec::new();
        for coupling in couplings {
            coupling.for_each_edge(graph, &mut |_, _, weight| values.push(weight));
        }
        values.extend(Self::learned_biases(graph).map(|slot| slots[slot]));
        values.into()
    }

    pub fn set_vector(&mut self, values: &DVector<f64>) {
        let (declared, built_in) = values.as_slice().split_at(self.declared.len());
        self.declared = declared.into();
        let PairWeights { graph, couplings, bias, .. } = self.weights_mut();
        let mut values = built_in.iter();
        let mut next = || *values.next().expect("there is a value for each parameter");
        for coupling in couplings {
            coupling.update(graph, |_, _, _| next());
        }
        for slot in Self::learned_biases(graph) {
            bias[slot] = next();
        }
    }
}
