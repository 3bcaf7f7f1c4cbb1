//! What every gradient rule takes from its rows before it starts.

use ebmc_core::graph::{Examples, Graph, Initializer, LayerId, Role, TermKind};
use ebmc_core::model::{Model, PairWeights};

/// Whether a layer has biases, and the spec gives them no values.
pub fn has_unset_biases(graph: &Graph, layer: LayerId) -> bool {
    let mut terms = graph.energy.terms.iter().filter(|term| term.kind == TermKind::Bias(layer));
    graph.has_bias(layer) && terms.all(|term| matches!(term.values, Initializer::Unset))
}

/// Records the base rates and the scaling of the rows. In a model that has not learned yet, it also starts the visible
/// biases that the spec leaves unset at the base rates, which is ln(p / (1 - p)) for a bit, and the variances at the rows'.
pub fn start_from_base_rates(model: &mut Model, data: &Examples) {
    let graph = model.graph().clone();
    let is_new = !model.parameters().are_learned;
    for id in graph.layers_where(|layer| layer.role == Role::Visible && layer.kind.suits_pairs()) {
        let layer = &graph.layers[id];
        let rates = data.base_rates(&graph, id);
        if layer.has_learned_variance {
            let variances = data.variances(&graph, id);
            if is_new {
                start_from_variances(model.parameters_mut().weights_mut(), id, &rates, &variances);
            }
            model.learned.base_variances[id] = Some(variances);
        }
        if is_new && has_unset_biases(&graph, id) {
            for (slot, &rate) in layer.slots().zip(&rates) {
                let precision = model.parameters().weights().precisions.get(slot).copied().unwrap_or(1.0);
                model.parameters_mut().biases_mut()[slot] += precision * layer.kind.field_for(rate.into());
            }
        }
        model.learned.base_rates[id] = Some(rates);
    }
    model.learned.scaling = data.scaling();
    model.learned.path = None;
    model.parameters_mut().are_learned = true;
}

/// Gives a layer the rows' variances. Its first weights are taken to be those of the standardised rows.
fn start_from_variances(weights: &mut PairWeights, layer: LayerId, means: &[f32], variances: &[f32]) {
    let PairWeights { graph, couplings, bias, precisions, .. } = weights;
    let slots = graph.layers[layer].slots();
    for (slot, &variance) in slots.clone().zip(variances) {
        precisions[slot] = f64::from(variance).recip();
    }
    for coupling in couplings {
        coupling.update(graph, |i, j, mut weight| {
            for slot in [i, j].into_iter().filter(|slot| slots.contains(slot)) {
                weight *= precisions[slot].sqrt();
            }
            for (slot, other) in [(i, j), (j, i)] {
                if slots.contains(&slot) && graph.has_bias(graph.layer_of_slot(other)) {
                    bias[other] -= weight * f64::from(means[slot - slots.start]);
                }
            }
            weight
        });
    }
}
