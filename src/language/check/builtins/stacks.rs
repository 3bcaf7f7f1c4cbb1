//! Checks `layerwise` and `backprop`, which need the layers to form a stack.

use ebmc_core::graph::{Backprop, GradientRule, Layerwise, Stack, Stage, UnitKind};

use super::gradient::{check_learnable, splits, training};
use super::table::*;
use crate::check::diagnostics::collect_all;
use crate::check::rows::{Purpose, StepEnv};

const MODEL_IS_DBM: Choices<bool> = &[("dbm", true), ("stack", false)];
const INIT_IS_PRETRAINED: Choices<bool> = &[("pretrained", true), ("random", false)];
/// Each activation function gives the mean of this type of unit.
const ACTIVATIONS: Choices<UnitKind> = &[("sigmoid", UnitKind::Binary), ("tanh", UnitKind::Spin)];

declare! {
    pub RULE: Always<(GradientRule, Arguments)> = ("rule", takes::GRADIENT_RULE, Required, "what each RBM learns by");
    pub MODEL: Always<bool> = ("model", takes::choice(&MODEL_IS_DBM), DefaultChoice("dbm"), "`dbm` compensates for each middle layer later getting input from both its neighbours; `stack` keeps the plain RBMs");
    pub ACTIVATION: Always<UnitKind> = ("activation", takes::choice(&ACTIVATIONS), DefaultChoice("sigmoid"), "the activation function of the hidden units");
    pub INIT: Always<bool> = ("init", takes::choice(&INIT_IS_PRETRAINED), DefaultChoice("pretrained"), "whether it starts from the model's weights or from random ones");
    pub DROPOUT: Always<f64> = ("dropout", takes::FRACTION, DefaultNumber(0.0), "the fraction of the hidden units that is dropped for each row of an update");
    pub INPUT_DROPOUT: Always<f64> = ("input_dropout", takes::FRACTION, DefaultNumber(0.0), "the fraction of each row's cells that is dropped");
}

pub fn layerwise(arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Layerwise> {
    let (rule, rule_arguments) = arguments.get(RULE);
    let is_dbm = arguments.get(MODEL);
    let splits = splits(&rule_arguments, data, Purpose::Learning, env);
    check_learnable(arguments.span, env)?;
    let stack = stack(arguments, env)?;
    let splits = splits?;
    if stack.hidden.is_empty() {
        let help = format!("declare one, or use `{}` alone", rule_arguments.callee);
        return env.diagnostics.fail(Code::Model, arguments.span, "there is no hidden layer to pretrain", help);
    }
    let stages = (0..stack.hidden.len()).map(|level| {
        let (rbm, layers) = stack.rbm(env.graph, level, is_dbm);
        let training = training(rule, &rule_arguments, &rbm, splits.clone(), env)?;
        Some(Stage { training, rbm: Arc::new(rbm), layers })
    });
    Some(Layerwise { stages: collect_all(stages)?, is_dbm })
}

pub fn backprop(arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Backprop> {
    let splits = splits(arguments, data, Purpose::Classification, env);
    let stack = stack(arguments, env)?;
    let is_pretrained = arguments.get(INIT);
    let training = training(GradientRule::Backprop, arguments, env.graph, splits?, env)?;
    let dropout = arguments.get(DROPOUT);
    let input_dropout = arguments.get(INPUT_DROPOUT);
    let multivalued = stack.hidden.iter().map(|&id| &env.graph.layers[id]).find(|layer| !layer.kind.is_two_valued());
    let (span, message, help) = if is_pretrained && let Some(layer) = multivalued {
        let kind = layer.kind.name();
        let message = format!("`{}` is {kind}, so its weights cannot start a sigmoid or tanh layer", layer.name);
        (arguments.span, message, "make it `binary` or `spin`, or use `init = random`")
    } else if env.graph.classes() < 2 {
        let message = "every row has the same label, so there is nothing to tell apart".into();
        (arguments.span, message, "check the column that `labels` names")
    } else if dropout.max(input_dropout) >= 1.0 {
        let span = arguments.span_of(if dropout >= 1.0 { DROPOUT } else { INPUT_DROPOUT });
        (span, "this leaves out every unit".into(), "use less, such as 0.2")
    } else {
        let activation = arguments.get(ACTIVATION);
        return Some(Backprop { training, stack, activation, is_pretrained, dropout, input_dropout });
    };
    env.diagnostics.fail(Code::Model, span, message, help)
}

fn stack(arguments: &Arguments, env: &StepEnv) -> Option<Stack> {
    if !env.is_graph_complete || env.diagnostics.has_errors() {
        return None;
    }
    match Stack::of(env.graph) {
        Ok(stack) => Some(stack),
        Err(reason) => {
            let message = format!("`{}` needs a stack of layers, and {reason}", arguments.callee);
            let help = "join each layer to the next alone, as `layered(v, h1, h2)` does";
            env.diagnostics.fail(Code::Model, arguments.span, message, help)
        }
    }
}
