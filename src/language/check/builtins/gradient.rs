//! Checks the arguments of the gradient rules, and computes their defaults.

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::Marginalisation;
use ebmc_core::graph::{Examples, Family, GradientRule, Graph, Role, Schedule, Temperature, Training, UnitKind};
use ebmc_core::limits::RESTARTS;
use ebmc_core::model::overlapping_connections;

use super::table::*;
use crate::check::diagnostics::if_given;
use crate::check::rows::{Purpose, StepEnv, examples, warn_of_large_sd};

/// The maximum number of weights and units that one exact update may visit.
const MAX_UPDATE_WORK: f64 = 2e9;

/// The default number of epochs gives at least this many updates.
const SAMPLED_UPDATES: usize = 10_000;
const EXACT_UPDATES: usize = 1000;

/// With `until` and no hidden units, the rows and the chains of an update. They are many, so that its rate can be high.
const UNTIL_BATCH: usize = 1000;
const UNTIL_CHAINS: usize = 2000;

pub const NO_WEIGHTS: (&str, &str) =
    ("there are no weights to learn", "add a connection, such as `connect w = full(x)`, and its `coupling`");

#[derive(Clone, Copy, PartialEq)]
pub enum OptimizerKind {
    Sgd,
    Adam,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PositivePhase {
    Gibbs,
    MeanField,
}

pub const OPTIMIZERS: Choices<OptimizerKind> = &[("sgd", OptimizerKind::Sgd), ("adam", OptimizerKind::Adam)];
pub const KEEPS_BEST: Choices<bool> = &[("last", false), ("best", true)];
pub const POSITIVE_PHASES: Choices<PositivePhase> =
    &[("gibbs", PositivePhase::Gibbs), ("mean_field", PositivePhase::MeanField)];

/// The training set, and the validation set if there is one.
type Splits = (Examples, Option<Examples>);

pub fn train(rule: GradientRule, arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Training> {
    let splits = splits(arguments, data, Purpose::Learning, env);
    check_learnable(arguments.span, env)?;
    training(rule, arguments, env.graph, splits?, env)
}

pub fn splits(arguments: &Arguments, data: &Located, purpose: Purpose, env: &mut StepEnv) -> Option<Splits> {
    env.record_training_rows(data);
    let training = examples(data, purpose, env);
    let validation = arguments.get("validate").map(|rows| examples(rows, purpose, env));
    warn_of_large_sd(training.as_ref()?, data.span, env);
    Some((training?, if_given(validation)?))
}

pub fn check_learnable(span: Span, env: &StepEnv) -> Option<()> {
    let graph = &env.graph;
    let (message, help) = if !env.is_graph_complete || env.diagnostics.has_errors() {
        // After an error, the energy may lack some of its terms.
        return None;
    } else if graph.edges() == 0 && !(0..graph.layers.len()).any(|layer| graph.has_bias(layer)) {
        (NO_WEIGHTS.0.into(), NO_WEIGHTS.1)
    } else if graph.layers.iter().all(|layer| layer.role != Role::Visible) && graph.is_conditional() {
        (
            "no layer is visible, so there is nothing to predict from the inputs".into(),
            "declare a layer without `input` or `hidden`",
        )
    } else if let Some((a, b)) = overlapping_connections(graph, env.loader.context.seed) {
        (
            format!("`{a}` and `{b}` share an edge, which learning would count twice"),
            "remove one of them from the energy",
        )
    } else {
        return Some(());
    };
    env.diagnostics.fail(Code::Model, span, message, help)
}

/// `graph` is the model that learns. Under `layerwise` it is one RBM of the whole.
pub fn training(
    rule: GradientRule,
    arguments: &Arguments,
    graph: &Graph,
    (data, validation): Splits,
    env: &StepEnv,
) -> Option<Training> {
    let count = |name| arguments.optional(name, Arguments::count);
    let flag = |name| arguments.optional(name, Arguments::flag);
    let optimizer = arguments.choice("optimizer", OPTIMIZERS);
    let (is_exact, is_adam, rows) = (rule == GradientRule::Exact, optimizer == OptimizerKind::Adam, data.count);
    let (hidden, until) = (graph.hidden_layers(), arguments.optional("until", Arguments::number));
    let has_large_updates = until.is_some() && hidden.is_empty();
    let (default_batch, updates) = match rule {
        GradientRule::Exact => (rows, EXACT_UPDATES),
        _ if has_large_updates => (UNTIL_BATCH, SAMPLED_UPDATES),
        _ => ((rows / 50).clamp(20, 100), SAMPLED_UPDATES),
    };
    let batch = count("batch").unwrap_or(default_batch).min(rows);
    let (batches, default_chains) = (rows.div_ceil(batch), if has_large_updates { UNTIL_CHAINS } else { 64 });
    let are_hidden_coupled = hidden.iter().any(|&a| hidden.iter().any(|&b| graph.are_coupled(a, b)));
    let positive = arguments.optional_choice("positive", POSITIVE_PHASES);
    let has_biases = graph.modelled_layers().into_iter().all(|layer| graph.has_bias(layer));
    let training = Training {
        rule,
        k: count("k").unwrap_or(0),
        chains: if graph.is_conditional() { rows } else { count("chains").unwrap_or(batch.max(default_chains)) },
        is_sampled: flag("sampled").unwrap_or(false),
        is_mean_field: are_hidden_coupled
            && matches!(rule, GradientRule::Cd | GradientRule::Pcd)
            && positive.map_or(graph.family(false) == Family::Dbm, |positive| positive == PositivePhase::MeanField),
        epochs: count("epochs").unwrap_or(updates.div_ceil(batches).max(20)),
        rate: match arguments.optional("rate", Arguments::temperature) {
            Some(Temperature::Given(rate)) if rate.is_finite() => rate,
            None => {
                // The more classes a unit has, the rarer each is, and the smaller its gradient.
                let classes = if is_adam { 1.0 } else { graph.slots() as f64 / graph.units() as f64 };
                let factor = if has_large_updates { (3.0 * classes).sqrt() } else { 1.0 };
                Schedule::Linear { from: factor * default_rate(graph, rule, optimizer, batches), to: 0.0 }
            }
            Some(_) => {
                let help = "write a finite number, or a schedule such as `linear(0.05, 0)`";
                return env.diagnostics.fail(
                    Code::Range,
                    arguments.span_of("rate"),
                    "this is not a learning rate",
                    help,
                );
            }
        },
        momentum: arguments.optional("momentum", Arguments::number).unwrap_or(if is_adam { 0.9 } else { 0.8 }),
        weight_decay: arguments
            .optional("weight_decay", Arguments::number)
            .unwrap_or(default_weight_decay(graph, data.effective_rows())),
        is_centered: flag("centered").unwrap_or(has_biases && rule != GradientRule::Backprop),
        patience: count("patience"),
        keeps_best: arguments.choice("keep", KEEPS_BEST),
        restarts: arguments.count("restarts"),
        until,
        is_adam,
        batch,
        data,
        validation,
    };
    let (code, span, message, help) = if training.momentum >= 1.0 {
        let message = "a momentum of 1 never forgets a gradient".into();
        (Code::Range, arguments.span_of("momentum"), message, "use less, such as 0.9")
    } else if training.is_centered && !has_biases {
        let help = "give every layer a `bias` term, or leave `centered` out";
        (Code::Model, arguments.span_of("centered"), "centring moves the biases, and some layer has none".into(), help)
    } else if graph.is_conditional() && count("chains").is_some() {
        let message = "with inputs, each row keeps a chain of its own".into();
        (Code::Model, arguments.span_of("chains"), message, "leave `chains` out")
    } else if training.validation.is_none() && (training.keeps_best || training.patience.is_some()) {
        let name = if training.keeps_best { "keep" } else { "patience" };
        let help = "add `validate = ROWS`, with rows that it does not learn from";
        (Code::Argument, arguments.span_of(name), format!("`{name}` needs rows to score"), help)
    } else if training.restarts > RESTARTS {
        (Code::Limit, arguments.span_of("restarts"), format!("the limit is {RESTARTS} runs"), "use fewer")
    } else if let Some((message, help)) = until.and_then(|_| correlation_fault(graph)) {
        (Code::Model, arguments.span_of("until"), message.into(), help)
    } else if let Some(sum) = is_exact.then(|| intractable_sum(graph, &training)).flatten() {
        let help = "`pcd` estimates the same gradient by sampling";
        (Code::Limit, arguments.span, format!("an exact update would sum over {sum}"), help)
    } else {
        return Some(training);
    };
    env.diagnostics.fail(code, span, message, help)
}

/// The message and the hint, if the connected correlations of chains and of rows cannot be compared.
pub fn correlation_fault(graph: &Graph) -> Option<(&'static str, &'static str)> {
    let visible = graph.visible_layers().into_iter().map(|layer| graph.layers[layer].size());
    if graph.is_conditional() {
        Some((
            "with inputs, the model has no correlations of its own",
            "use the likelihood, or make the inputs visible",
        ))
    } else if visible.sum::<usize>() < 2 || graph.visible_slots() < 3 {
        Some(("there are too few visible units to have several correlations", "use the likelihood"))
    } else {
        None
    }
}

/// The initial value of the default learning rate.
fn default_rate(graph: &Graph, rule: GradientRule, optimizer: OptimizerKind, batches: usize) -> f64 {
    // A field sums the changes of many weights, so a larger model needs smaller steps.
    let size = (1000.0 / graph.slots() as f64).sqrt().min(2.5);
    // A weight between spins or gaussians has 4 times the effect of one between bits, and 4 times the gradient. Adam
    // normalises the gradient, so it divides by `range` only once. A doubled layer doubles the product of the two.
    let has = |kind| graph.layers.iter().any(|layer| layer.kind == kind);
    let range = if has(UnitKind::Spin) || graph.couples_gaussians() {
        4.0
    } else if has(UnitKind::Gaussian) {
        2.0
    } else {
        1.0
    };
    let range = range * if graph.has_doubled_layer() { 2f64.sqrt() } else { 1.0 };
    match (rule, optimizer) {
        (GradientRule::Exact, _) => 0.05 / (batches as f64).sqrt().min(5.0),
        (GradientRule::Backprop, OptimizerKind::Adam) => 0.004 * size,
        (GradientRule::Backprop, OptimizerKind::Sgd) => 0.1,
        (GradientRule::Cd | GradientRule::Pcd, OptimizerKind::Adam) => 0.003 * size / range,
        (GradientRule::Cd | GradientRule::Pcd, OptimizerKind::Sgd) => 0.02 * size / range.powi(2),
    }
}

/// With few rows, the weights grow until the chains no longer mix. A doubled layer makes this much worse.
fn default_weight_decay(graph: &Graph, rows: f64) -> f64 {
    (0.03 / rows.sqrt()).min(0.001) * if graph.has_doubled_layer() { 10.0 } else { 1.0 }
}

/// Describes the sum that an exact update needs, if it is too large.
fn intractable_sum(graph: &Graph, Training { batch, data, .. }: &Training) -> Option<String> {
    let (batch, completions) = (*batch, data.completions(graph));
    let (model, hidden) = (Marginalisation::of_model(graph), Marginalisation::new(graph, graph.hidden_layers()));
    let is_free = |(a, b)| [a, b].iter().all(|layer| graph.modelled_layers().contains(layer));
    let pairs = graph.coupled_layers().into_iter().filter(|&pair| is_free(pair));
    let weights: f64 = pairs.map(|(a, b)| graph.layers[a].width() as f64 * graph.layers[b].width() as f64).sum();
    let sums = if graph.is_conditional() { batch } else { 1 };
    let states = sums as f64 * model.states + batch as f64 * (hidden.states * completions - 1.0);
    let work = states * (weights.min(graph.weights()) + graph.slots() as f64) + model.work(0);
    let is_for_unknown = batch as f64 * completions > sums as f64 * model.states && data.has_unknown;
    (work > MAX_UPDATE_WORK)
        .then(|| if is_for_unknown { unknown_sum(graph, data).into() } else { model.describe(graph) })
}

/// Describes a sum over the unknown cells that is too large.
pub fn unknown_sum(graph: &Graph, data: &Examples) -> &'static str {
    let is_gaussian =
        |row| data.unknown_units(graph, row).into_iter().any(|unit| graph.kind_of(unit) == UnitKind::Gaussian);
    if (0..data.count).any(is_gaussian) {
        "the real values of an unknown gaussian cell"
    } else {
        "too many values of the unknown cells"
    }
}
