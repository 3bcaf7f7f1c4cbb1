//! Checks `learn pseudolikelihood`.

use ebmc_core::graph::Pseudolikelihood;

use super::gradient::check_learnable;
use super::table::*;
use crate::check::rows::{Purpose, StepEnv, examples, warn_of_large_sd};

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
    let l1 = arguments.number("l1");
    let default = if l1 > 0.0 { 0.0 } else { 0.4 * neighbours / rows.effective_rows() };
    Some(Pseudolikelihood { l2: arguments.optional("l2", Arguments::number).unwrap_or(default), l1, data: rows })
}
