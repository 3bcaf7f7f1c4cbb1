//! The form of a model that is learning.

use ebmc_core::model::{Model, PairModel, Parameters};

/// A slot, and a weight's second slot.
pub type ParameterSlots = (usize, Option<usize>);

/// The rules take a gradient for each weight of this form, so it must hold only the parameters and fixed biases.
pub fn learning_pairs(model: &Model) -> &PairModel {
    let pairs = model.pairs().filter(|pairs| !pairs.graph.has_formulas_beyond_biases());
    pairs.expect("the checker lets only explicit weights of built-in terms learn")
}

/// The weights and then the learned biases, as in the vector of parameters.
pub fn parameter_slots(model: &PairModel) -> Vec<ParameterSlots> {
    let weights = model.edges().into_iter().map(|[i, j]| (i as usize, Some(j as usize)));
    weights.chain(Parameters::learned_biases(&model.graph).map(|slot| (slot, None))).collect()
}
