//! The form of a model that is learning.

use ebmc_core::model::{Model, PairModel};

/// The rules take a gradient for each weight of this form, so it must hold the parameters and nothing else.
pub fn learning_pairs(model: &Model) -> &PairModel {
    let pairs = model.pairs().filter(|pairs| !pairs.graph.has_formulas());
    pairs.expect("the checker lets only explicit weights of built-in terms learn")
}
