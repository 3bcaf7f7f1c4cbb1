//! The rules for `learn`.

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::{Action, GradientRule, Patterns, Pseudolikelihood, Role, StorageRule, UnitKind};
use ebmc_core::limits::STORKEY_REPEATS;
use ebmc_core::wording::grouped;

use super::fit::{FIT_PARAMETERS, fit};
use super::gradient::*;
use super::stacks::{self, backprop, layerwise};
use super::table::*;
use crate::check::binding::bind_arguments;
use crate::check::rows::{Purpose, StepEnv, examples, warn_of_large_sd};

#[derive(Clone, Copy, PartialEq)]
pub enum LearnRule {
    Store(StorageRule),
    /// A rule that maximises the likelihood. Only these may be given to `layerwise`.
    Gradient(GradientRule),
    Fit,
    Pseudolikelihood,
    Layerwise,
    Backprop,
}

declare! {
    L2: Maybe<f64> = ("l2", takes::NON_NEGATIVE, Optional("0.4 x a unit's mean number of neighbours / the effective rows; 0 if `l1` is given"), "subtracts l2/2 Σ w² from that mean");
    L1: Always<f64> = ("l1", takes::NON_NEGATIVE, DefaultNumber(0.0), "subtracts l1 Σ |w|, which sets weak weights to exactly 0");
}

#[rustfmt::skip]
pub static LEARN_RULES: BuiltinTable<LearnRule> = {
    const ADAM_OPTIMIZER: Always<OptimizerKind> = OPTIMIZER.with_presence(DefaultChoice("adam"));

    table("Rules for `learn`", "a rule for `learn`", &[
        builtin("fit", LearnRule::Fit, "[Finds the best weights](fitting.md), with nothing to tune. Where the rows determine them, these are the maximum-likelihood estimates, with their standard errors.", FIT_PARAMETERS, &[BITS, "weight ones", "energy = -ones * sum(x)", "learn fit on [[1, 1, 0, 1, 0, 1], [0, 1, 1, 1, 0, 1]]"]),
        builtin("hebbian", LearnRule::Store(StorageRule::Hebbian), "Stores the rows in spin units by Hebb's rule: w_ij = (1/d) Σ x_i x_j on every edge. It learns no biases.", &[], &[NETWORK, "learn hebbian on random_patterns(2, 16)"]),
        builtin("storkey", LearnRule::Store(StorageRule::Storkey), "Stores the rows one at a time, correcting each for the fields that the earlier rows give it. Its capacity is higher than that of `hebbian`.", &[], &[NETWORK, "learn storkey on random_patterns(3, 16)"]),
        builtin("projection", LearnRule::Store(StorageRule::Projection), "Sets the weights to the matrix that projects onto the span of the rows, with a zero diagonal. Every row is a fixed point, even if the rows are correlated.", &[], &[NETWORK, "learn projection on random_patterns(6, 16)"]),
        builtin("exact", LearnRule::Gradient(GradientRule::Exact), "Gradient ascent on the log-likelihood, with the positive and negative phases both summed exactly.", parameters![
            EPOCHS.with_presence(Optional("enough for 1,000 updates, and at least 20")),
            BATCH.with_presence(Optional("all")),
            RATE, ADAM_OPTIMIZER, MOMENTUM,
            WEIGHT_DECAY.with_presence(DefaultNumber(0.0)),
            CENTERED, VALIDATE, KEEP, PATIENCE, RESTARTS,
        ], &[RBM, "learn exact(epochs = 500) on rows"]),
        builtin("cd", LearnRule::Gradient(GradientRule::Cd), "Contrastive divergence: the negative phase runs k Gibbs sweeps that start at the rows.", parameters![
            K, EPOCHS, BATCH, RATE, OPTIMIZER, MOMENTUM, WEIGHT_DECAY, CENTERED, SAMPLED, POSITIVE, VALIDATE, KEEP,
            PATIENCE, RESTARTS, UNTIL,
        ], &[RBM, "learn cd(k = 5) on rows"]),
        builtin("pcd", LearnRule::Gradient(GradientRule::Pcd), "Persistent contrastive divergence: the negative phase uses chains that continue from one update to the next.", parameters![
            K, EPOCHS, BATCH, RATE, OPTIMIZER, MOMENTUM, WEIGHT_DECAY, CENTERED, SAMPLED, POSITIVE, VALIDATE, KEEP,
            PATIENCE, RESTARTS, UNTIL, CHAINS,
        ], &[RBM, "learn pcd(epochs = 2000) on rows"]),
        builtin("pseudolikelihood", LearnRule::Pseudolikelihood, "Maximises the mean of Σ log p(unit | the other units), for a model without hidden units. It needs no chains, and runs until it converges.", parameters![L2, L1], &[MEMORY, "learn pseudolikelihood on rows"]),
        builtin("layerwise", LearnRule::Layerwise, "Trains each hidden layer of a stack as an RBM, from the bottom up, with the lower layers fixed.", parameters![stacks::RULE, stacks::MODEL], &[RBM, "learn layerwise(pcd(epochs = 500)) on rows"]),
        builtin("backprop", LearnRule::Backprop, "Trains a feedforward classifier, shaped like the stack of layers, on the rows' labels. The model's own weights do not change.", parameters![
            stacks::ACTIVATION, stacks::INIT, EPOCHS, BATCH, RATE, ADAM_OPTIMIZER, MOMENTUM,
            WEIGHT_DECAY.with_presence(DefaultNumber(0.00001)),
            stacks::DROPOUT, stacks::INPUT_DROPOUT,
            VALIDATE.with_doc("rows whose accuracy is tracked as the learning curve"),
            KEEP, PATIENCE, RESTARTS,
        ], &[CLASSIFIER, LEARNED, "learn backprop(epochs = 20) on rows"]),
    ])
};

impl LearnRule {
    pub fn lower(self, arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Action> {
        Some(match self {
            Self::Store(rule) => Action::Store(store(rule, arguments, data, env)?),
            Self::Gradient(rule) => Action::Train(Box::new(train(rule, arguments, data, env)?)),
            Self::Fit => Action::Fit(Box::new(fit(arguments, data, &pcd_defaults(env)?, env)?)),
            Self::Pseudolikelihood => Action::Pseudolikelihood(pseudolikelihood(arguments, data, env)?),
            Self::Layerwise => Action::Layerwise(layerwise(arguments, data, env)?),
            Self::Backprop => Action::Backprop(Box::new(backprop(arguments, data, env)?)),
        })
    }
}

fn pcd_defaults(env: &StepEnv) -> Option<Arguments> {
    let builtin =
        LEARN_RULES.entries.iter().find(|builtin| builtin.lowering == LearnRule::Gradient(GradientRule::Pcd))?;
    bind_arguments(&builtin.signature, &[], Span::default(), env.loader, |_, _| None)
}

fn store(rule: StorageRule, arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Patterns> {
    let can_store = check_can_store(rule, arguments.span, env);
    let rows = examples(data, Purpose::Scoring, env)?;
    if rule == StorageRule::Storkey && rows.effective_rows() > (rows.count + STORKEY_REPEATS) as f64 {
        let message = format!(
            "`storkey` repeats a row as often as its weight says, up to {} times in all",
            grouped(STORKEY_REPEATS)
        );
        return env.diagnostics.fail(Code::Limit, data.span, message, "use smaller weights, or `hebbian`");
    }
    can_store?;
    Some(Patterns::weighted(rule, rows.bits(env.graph), rows.weights))
}

fn check_can_store(rule: StorageRule, span: Span, env: &StepEnv) -> Option<()> {
    let name = rule.name();
    let graph = &env.graph;
    let (message, help) = if let Some(layer) = graph.layers.iter().find(|layer| layer.kind != UnitKind::Spin) {
        let help = "declare the layer as `spin`; data of 0 and 1 serves spins too";
        (format!("`{name}` stores patterns in spins, and `{}` is {}", layer.name, layer.kind.name()), help)
    } else if let Some(layer) = graph.layers.iter().find(|layer| layer.role == Role::Hidden) {
        (format!("`{name}` needs a value for every unit, and `{}` is hidden", layer.name), "make the layer visible")
    } else if let Some(layer) = graph.layers.iter().find(|layer| layer.role == Role::Input) {
        (format!("`{name}` stores whole patterns, and `{}` is an input", layer.name), "make the layer visible")
    } else if graph.edges() == 0 && !env.diagnostics.has_errors() {
        (NO_WEIGHTS.0.into(), NO_WEIGHTS.1)
    } else if rule == StorageRule::Projection && !graph.is_fully_connected() && env.is_graph_complete {
        (
            "`projection` needs one edge between every two units".into(),
            "use a single `full` connection, or `learn storkey`",
        )
    } else {
        return check_learnable(span, env);
    };
    env.diagnostics.fail(Code::Model, span, message, help)
}

fn pseudolikelihood(arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Pseudolikelihood> {
    env.record_training_rows(data);
    let rows = examples(data, Purpose::Scoring, env);
    check_learnable(arguments.span, env)?;
    let graph = &*env.graph;
    let rows = rows?;
    if let Some(&layer) = graph.hidden_layers().first() {
        let message =
            format!("`pseudolikelihood` needs every unit's value, and `{}` is hidden", graph.layers[layer].name);
        return env.diagnostics.fail(Code::Model, arguments.span, message, "use `pcd`");
    }
    if let Some(layer) = graph.layers.iter().find(|it| it.kind == UnitKind::Gaussian && it.role == Role::Visible)
        && graph.has_formulas_beyond_biases()
    {
        let message =
            format!("with formulas, `pseudolikelihood` takes only discrete units, and `{}` is gaussian", layer.name);
        return env.diagnostics.fail(Code::Model, arguments.span, message, "use `pcd`");
    }
    if graph.has_learned_variances() {
        let message = "`pseudolikelihood` does not learn variances";
        return env.diagnostics.fail(Code::Model, arguments.span, message, "use `fit`");
    }
    require_whole_inputs(&rows, data.span, env)?;
    warn_of_large_sd(&rows, data.span, env);
    // A gaussian prior under which a field's variance does not grow with its number of terms. In the units of the sum
    // over the rows, it is the penalty 0.2 (L - 1) Σ w² of Kamisetty, Ovchinnikov and Baker (2013).
    let neighbours = graph.mean_degree();
    let l1 = arguments.get(L1);
    let default = if l1 > 0.0 { 0.0 } else { 0.4 * neighbours / rows.effective_rows() };
    Some(Pseudolikelihood { l2: arguments.optional(L2).unwrap_or(default), l1, data: rows })
}
