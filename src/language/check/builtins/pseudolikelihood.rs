//! Checks `learn pseudolikelihood`.

use ebmc_core::graph::Pseudolikelihood;

use super::gradient::check_learnable;
use super::table::*;
use crate::check::rows::{Purpose, StepEnv, examples, warn_of_large_sd};

declare! {
    pub L2: Maybe<f64> = ("l2", takes::NON_NEGATIVE, Optional("0.4 x a unit's mean number of neighbours / the effective rows; 0 if `l1` is given"), "subtracts l2/2 Σ w² from that mean");
    pub L1: Always<f64> = ("l1", takes::NON_NEGATIVE, DefaultNumber(0.0), "subtracts l1 Σ |w|, which sets weak weights to exactly 0");
}

pub fn pseudolikelihood(arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Pseudolikelihood> {
    env.record_training_rows(data);
    let rows = examples(data, Purpose::Scoring, env);
    check_learnable(arguments.span, env)?;
    let (graph, rows) = (&*env.graph, rows?);
    if let Some(&layer) = graph.hidden_layers().first() {
        let message =
            format!("`pseudolikelihood` needs every unit's value, and `{}` is hidden", graph.layers[layer].name);
        return env.diagnostics.fail(Code::Model, arguments.span, message, "use `pcd`");
    }
    warn_of_large_sd(&rows, data.span, env);
    // A gaussian prior under which a field's variance does not grow with its number of terms. In the units of the sum
    // over the rows, it is the penalty 0.2 (L - 1) Σ w² of Kamisetty, Ovchinnikov and Baker (2013).
    let neighbours = graph.mean_degree();
    let l1 = arguments.get(L1);
    let default = if l1 > 0.0 { 0.0 } else { 0.4 * neighbours / rows.effective_rows() };
    Some(Pseudolikelihood { l2: arguments.optional(L2).unwrap_or(default), l1, data: rows })
}
