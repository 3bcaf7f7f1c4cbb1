//! What a model learns, as one vector: its weights in the order of its edges, and then its biases.

use ebmc_core::graph::Graph;
use ebmc_core::model::{Coupling, PairModel};
use nalgebra::DVector;

/// The slots whose biases are learned.
pub fn learned_biases(graph: &Graph) -> impl Iterator<Item = usize> {
    let layers = graph.modelled_layers().into_iter().filter(|&layer| graph.has_bias(layer));
    layers.flat_map(|layer| graph.layers[layer].slots())
}

/// `biases` has a value for every slot.
pub fn flatten(graph: &Graph, couplings: &[Coupling], biases: &[f64]) -> DVector<f64> {
    let mut values = Vec::new();
    couplings.iter().for_each(|coupling| coupling.for_each_edge(graph, &mut |_, _, weight| values.push(weight)));
    values.extend(learned_biases(graph).map(|slot| biases[slot]));
    values.into()
}

pub fn unflatten(values: &DVector<f64>, model: &mut PairModel) {
    let mut values = values.as_slice().iter();
    let mut next = || *values.next().expect("there is a value for each parameter");
    model.couplings.iter_mut().for_each(|coupling| coupling.update(&model.graph, |_, _, _| next()));
    learned_biases(&model.graph).for_each(|slot| model.bias[slot] = next());
}
