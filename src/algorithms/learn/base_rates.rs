//! What every gradient rule takes from its rows before it starts.

use ebmc_core::graph::{Examples, Initializer, Role, TermKind};
use ebmc_core::model::Model;

/// Records the base rates and the scaling of the rows. In a model that has not learned yet, it also starts the visible
/// biases that the spec leaves unset at the base rates: ln(p / (1 - p)) for a bit.
pub fn start_from_base_rates(model: &mut Model, data: &Examples) {
    let graph = model.graph().clone();
    for id in graph.layers_where(|layer| layer.role == Role::Visible && !layer.kind.is_permutation()) {
        let layer = &graph.layers[id];
        let rates = data.base_rates(&graph, id);
        let mut terms = graph.energy.terms.iter().filter(|term| term.kind == TermKind::Bias(id));
        let is_unset = graph.has_bias(id) && terms.all(|term| matches!(term.values, Initializer::Unset));
        if is_unset && !model.parameters().are_learned {
            for (bias, &rate) in model.parameters_mut().biases_mut()[layer.slots()].iter_mut().zip(&rates) {
                *bias += layer.kind.field_for(rate.into());
            }
        }
        model.learned.base_rates[id] = Some(rates);
    }
    model.learned.scaling = data.scaling();
    model.parameters_mut().are_learned = true;
}
