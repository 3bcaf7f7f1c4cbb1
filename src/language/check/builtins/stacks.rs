//! Checks `layerwise` and `backprop`, which need the layers to form a stack.

use std::sync::Arc;

use ebmc_core::graph::{Backprop, GradientRule, Layerwise, Stack, Stage, UnitKind};

use super::gradient::{check_learnable, splits, training};
use super::table::*;
use crate::check::diagnostics::collect_all;
use crate::check::rows::{Purpose, StepEnv};

pub const MODEL_IS_DBM: Choices<bool> = &[("dbm", true), ("stack", false)];
pub const INIT_IS_PRETRAINED: Choices<bool> = &[("pretrained", true), ("random", false)];
/// Each activation function gives the mean of this type of unit.
pub const ACTIVATIONS: Choices<UnitKind> = &[("sigmoid", UnitKind::Binary), ("tanh", UnitKind::Spin)];

pub fn layerwise(arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Layerwise> {
    let (rule, rule_arguments) = arguments.rule("rule");
    let is_dbm = arguments.choice("model", MODEL_IS_DBM);
    let splits = splits(rule_arguments, data, Purpose::Learning, env);
    check_learnable(arguments.span, env)?;
    let (stack, splits) = (stack(arguments, env)?, splits?);
    if stack.hidden.is_empty() {
        let help = format!("declare one, or use `{}` alone", rule_arguments.callee);
        return env.diagnostics.fail(Code::Model, arguments.span, "there is no hidden layer to pretrain", help);
    }
    let stages = (0..stack.hidden.len()).map(|level| {
        let (rbm, layers) = stack.rbm(env.graph, level, is_dbm);
        let training = training(rule, rule_arguments, &rbm, splits.clone(), env)?;
        Some(Stage { training, rbm: Arc::new(rbm), layers })
    });
    Some(Layerwise { stages: collect_all(stages)?, is_dbm })
}

pub fn backprop(arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Backprop> {
    let splits = splits(arguments, data, Purpose::Classification, env);
    let (stack, is_pretrained) = (stack(arguments, env)?, arguments.choice("init", INIT_IS_PRETRAINED));
    let training = training(GradientRule::Backprop, arguments, env.graph, splits?, env)?;
    let [dropout, input_dropout] = ["dropout", "input_dropout"].map(|name| arguments.number(name));
    let multivalued = stack.hidden.iter().map(|&id| &env.graph.layers[id]).find(|layer| !layer.kind.is_two_valued());
    let (span, message, help) = if let Some(layer) = multivalued.filter(|_| is_pretrained) {
        let kind = layer.kind.name();
        let message = format!("`{}` is {kind}, so its weights cannot start a sigmoid or tanh layer", layer.name);
        (arguments.span, message, "make it `binary` or `spin`, or use `init = random`")
    } else if env.graph.classes() < 2 {
        let message = "every row has the same label, so there is nothing to tell apart".into();
        (arguments.span, message, "check the column that `labels` names")
    } else if dropout.max(input_dropout) >= 1.0 {
        let span = arguments.span_of(if dropout >= 1.0 { "dropout" } else { "input_dropout" });
        (span, "this leaves out every unit".into(), "use less, such as 0.2")
    } else {
        let activation = arguments.choice("activation", ACTIVATIONS);
        return Some(Backprop { training, stack, activation, is_pretrained, dropout, input_dropout });
    };
    env.diagnostics.fail(Code::Model, span, message, help)
}

fn stack(arguments: &Arguments, env: &StepEnv) -> Option<Stack> {
    if !env.is_graph_complete || env.diagnostics.has_errors() {
        return None;
    }
    let refuse = |reason| {
        let message = format!("`{}` needs a stack of layers, and {reason}", arguments.callee);
        let help = "join each layer to the next alone, as `layered(v, h1, h2)` does";
        env.diagnostics.fail(Code::Model, arguments.span, message, help)
    };
    Stack::of(env.graph).map_or_else(refuse, Some)
}
