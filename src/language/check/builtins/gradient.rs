//! Checks the arguments of the gradient rules, and computes their defaults.

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::{
    Examples, Family, GradientRule, Graph, LayerData, Marginalisation, Role, Schedule, Temperature, Training, UnitKind,
};
use ebmc_core::limits;
use ebmc_core::model::overlapping_connections;

use super::table::*;
use crate::check::diagnostics::if_given;
use crate::check::rows::{Purpose, StepEnv, as_rows, examples, warn_of_large_sd};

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

const OPTIMIZERS: Choices<OptimizerKind> = &[("sgd", OptimizerKind::Sgd), ("adam", OptimizerKind::Adam)];
const KEEPS_BEST: Choices<bool> = &[("last", false), ("best", true)];
const POSITIVE_PHASES: Choices<PositivePhase> =
    &[("gibbs", PositivePhase::Gibbs), ("mean_field", PositivePhase::MeanField)];

declare! {
    pub K: Always<usize> = ("k", takes::count(1), DefaultNumber(1.0), "Gibbs sweeps for each update");
    pub EPOCHS: Maybe<usize> = ("epochs", takes::count(1), Optional("enough for 10,000 updates, and at least 20"), "passes over the rows");
    pub BATCH: Maybe<usize> = ("batch", takes::count(1), Optional("a fiftieth of the rows, but from 20 to 100"), "the maximum number of rows in one update");
    pub RATE: Maybe<Temperature> = ("rate", takes::TEMPERATURE, Optional("falls linearly to 0 from a value that is chosen for the model, and printed"), "the learning rate");
    pub OPTIMIZER: Always<OptimizerKind> = ("optimizer", takes::choice(&OPTIMIZERS), DefaultChoice("sgd"), "how the weights are updated from the gradient");
    pub MOMENTUM: Maybe<f64> = ("momentum", takes::FRACTION, Optional("0.8, or 0.9 for `adam`"), "the fraction of the past gradients that is kept");
    pub WEIGHT_DECAY: Maybe<f64> = ("weight_decay", takes::NON_NEGATIVE, Optional("0.03 / √rows, and at most 0.001; ten times that in an RBM of which `layerwise` doubles a layer. Under the default rate of `cd` and `pcd`, it is at least (edges / rows / 650)³, up to 0.1"), "the L2 penalty: this multiple of each weight is subtracted from its gradient");
    pub CENTERED: Maybe<bool> = ("centered", takes::BOOL, Optional("`true` if every layer has a bias"), "use the centred gradient, in which each unit's mean is subtracted from it");
    pub SAMPLED: Always<bool> = ("sampled", takes::BOOL, DefaultBool(false), "use sampled hidden states, as the textbook rule does, instead of their probabilities");
    pub POSITIVE: Maybe<PositivePhase> = ("positive", takes::choice(&POSITIVE_PHASES), Optional("`mean_field` for a DBM, or else `gibbs`"), "how the positive phase infers hidden units that are coupled to each other");
    pub VALIDATE: Maybe<Located> = ("validate", takes::located(Type::Rows), Optional("none"), "rows that are scored for the learning curve");
    pub KEEP: Always<bool> = ("keep", takes::choice(&KEEPS_BEST), DefaultChoice("last"), "`best` ends on the weights that scored best on the `validate` rows");
    pub PATIENCE: Maybe<usize> = ("patience", takes::count(1), Optional("none"), "stops after this many scores of the `validate` rows without a gain");
    pub RESTARTS: Always<usize> = ("restarts", takes::count(1), DefaultNumber(1.0), "the number of runs from different weights, of which that with the best score is kept");
    pub UNTIL: Maybe<f64> = ("until", takes::FRACTION, Optional("none"), "stops once the connected correlations of persistent chains have this Pearson correlation with the rows'. It changes [the other defaults](learning.md#stopping)");
    pub CHAINS: Maybe<usize> = ("chains", takes::count(1), Optional("the batch size, and at least 64; with inputs, one for each row"), "the number of persistent chains");
}

/// The training set, and the validation set if there is one.
type Splits = (Examples, Option<Examples>);

pub fn train(rule: GradientRule, arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Training> {
    let splits = splits(arguments, data, Purpose::Learning, env);
    check_learnable(arguments.span, env)?;
    let splits = splits?;
    for rows in splits.1.iter().chain([&splits.0]) {
        require_whole_inputs(rows, data.span, env)?;
    }
    let training = training(rule, arguments, env.graph, splits, env)?;
    match refusal_with_formulas(&training, arguments).filter(|_| env.graph.has_formulas_beyond_biases()) {
        Some((span, message)) => env.diagnostics.fail(
            Code::Model,
            span,
            format!("with formulas, {message}"),
            "leave it out, or use `learn fit`",
        ),
        None => Some(training),
    }
}

/// What the rules do only for built-in terms.
fn refusal_with_formulas(training: &Training, arguments: &Arguments) -> Option<(Span, &'static str)> {
    Some(if arguments.optional(CENTERED) == Some(true) {
        (arguments.span_of(CENTERED), "the gradient cannot be centred")
    } else if arguments.optional(POSITIVE) == Some(PositivePhase::MeanField) {
        (arguments.span_of(POSITIVE), "hidden units are always sampled")
    } else if training.until.is_some() {
        (arguments.span_of(UNTIL), "training cannot stop on the correlations")
    } else if training.rule == GradientRule::Exact && training.batch < training.data.count {
        (arguments.span_of(BATCH), "`exact` takes all the rows at once")
    } else if training.rule == GradientRule::Exact && training.data.has_means {
        (arguments.span, "`exact` needs states, and some cells lie between them")
    } else {
        return None;
    })
}

pub fn learning_rows(data: &Located, env: &mut StepEnv) -> Option<Examples> {
    let rows = examples(data, Purpose::Learning, env)?;
    require_whole_inputs(&rows, data.span, env)?;
    warn_of_large_sd(&rows, data.span, env);
    Some(rows)
}

/// Only a model of pairs takes an input between the two values of a spin or a bit.
pub fn require_whole_inputs(rows: &Examples, span: Span, env: &StepEnv) -> Option<()> {
    let inputs = env.graph.layers.iter().zip(&rows.layer_data).filter(|(layer, _)| layer.role == Role::Input);
    for (layer, data) in inputs.filter(|_| env.graph.formulas.general().is_some()) {
        if let Some(LayerData::Columns { rows, first }) = data
            && let Some((place, _)) = rows.find_in(*first..first + layer.size(), |cell| cell.fract() != 0.0)
        {
            let message = format!("this model's formulas need states, and {place} lies between them");
            return env.diagnostics.fail(Code::Model, span, message, "use `binarize`");
        }
    }
    Some(())
}

pub fn splits(arguments: &Arguments, data: &Located, purpose: Purpose, env: &mut StepEnv) -> Option<Splits> {
    env.record_training_rows(data);
    let training = examples(data, purpose, env);
    let validation = arguments.optional(VALIDATE).map(|rows| examples(&as_rows(&rows, env)?, purpose, env));
    warn_of_large_sd(training.as_ref()?, data.span, env);
    Some((training?, if_given(validation)?))
}

pub fn check_learnable(span: Span, env: &StepEnv) -> Option<()> {
    let graph = &env.graph;
    let (message, help) = if !env.is_graph_complete || env.diagnostics.has_errors() {
        // After an error, the energy may lack some of its terms.
        return None;
    } else if graph.has_formulas() && graph.parameter_count() == 0.0 {
        (NO_WEIGHTS.0.into(), "declare one with `weight`, and use it in the energy")
    } else if graph.edges() == 0
        && graph.parameter_count() == 0.0
        && !(0..graph.layers.len()).any(|layer| graph.has_bias(layer))
    {
        (NO_WEIGHTS.0.into(), NO_WEIGHTS.1)
    } else if graph.layers.iter().all(|layer| layer.role != Role::Visible) && graph.is_conditional() {
        (
            "no layer is visible, so there is nothing to predict from the inputs".into(),
            "declare a layer without `input` or `hidden`",
        )
    } else if graph.has_formulas() && graph.has_learned_variances() {
        (
            "variances cannot be learned together with formulas".into(),
            "use only built-in terms, or leave `variance` out",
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
    let optimizer = arguments.get(OPTIMIZER);
    let is_exact = rule == GradientRule::Exact;
    let is_adam = optimizer == OptimizerKind::Adam;
    let rows = data.count;
    let hidden = graph.hidden_layers();
    let until = arguments.optional(UNTIL);
    let has_large_updates = until.is_some() && hidden.is_empty();
    let (default_batch, updates) = match rule {
        GradientRule::Exact => (rows, EXACT_UPDATES),
        _ if has_large_updates => (UNTIL_BATCH, SAMPLED_UPDATES),
        _ => ((rows / 50).clamp(20, 100), SAMPLED_UPDATES),
    };
    let batch = arguments.optional(BATCH).unwrap_or(default_batch).min(rows);
    let batches = rows.div_ceil(batch);
    let default_chains = if has_large_updates { UNTIL_CHAINS } else { 64 };
    let are_hidden_coupled = hidden.iter().any(|&a| hidden.iter().any(|&b| graph.are_coupled(a, b)));
    let positive = arguments.optional(POSITIVE);
    let has_biases = graph.modelled_layers().into_iter().all(|layer| graph.has_bias(layer));
    let is_damped = matches!(rule, GradientRule::Cd | GradientRule::Pcd)
        && !arguments.has(RATE)
        && !graph.has_formulas_beyond_biases();
    let given_decay = arguments.optional(WEIGHT_DECAY);
    let undamped_decay = given_decay.unwrap_or(default_weight_decay(graph, data.effective_rows()));
    let training = Training {
        rule,
        k: arguments.optional(K).unwrap_or(0),
        chains: if graph.is_conditional() {
            rows
        } else {
            arguments.optional(CHAINS).unwrap_or(batch.max(default_chains))
        },
        is_sampled: arguments.optional(SAMPLED).unwrap_or(false),
        is_mean_field: are_hidden_coupled
            && !graph.has_formulas_beyond_biases()
            && matches!(rule, GradientRule::Cd | GradientRule::Pcd)
            && positive.map_or(graph.family(false) == Family::Dbm, |positive| positive == PositivePhase::MeanField),
        epochs: arguments.optional(EPOCHS).unwrap_or(updates.div_ceil(batches).max(20)),
        rate: match arguments.optional(RATE) {
            Some(Temperature::Given(rate)) if rate.is_finite() => rate,
            None => {
                // The more classes a unit has, the rarer each is, and the smaller its gradient.
                let classes = if is_adam { 1.0 } else { graph.slots() as f64 / graph.units() as f64 };
                let factor = if has_large_updates { (3.0 * classes).sqrt() } else { 1.0 };
                Schedule::Linear { from: factor * default_rate(graph, rule, optimizer, batches), to: 0.0 }
            }
            Some(_) => {
                let help = "write a finite number, or a schedule such as `linear(0.05, 0)`";
                return env.diagnostics.fail(Code::Range, arguments.span_of(RATE), "this is not a learning rate", help);
            }
        },
        momentum: arguments.optional(MOMENTUM).unwrap_or(if is_adam { 0.9 } else { 0.8 }),
        weight_decay: match given_decay {
            None if is_damped => undamped_decay.max(decay_against_noise(graph, data.effective_rows())),
            _ => undamped_decay,
        },
        undamped_decay,
        is_centered: arguments
            .optional(CENTERED)
            .unwrap_or(has_biases && rule != GradientRule::Backprop && !graph.has_formulas_beyond_biases()),
        is_damped,
        patience: arguments.optional(PATIENCE),
        keeps_best: arguments.get(KEEP),
        restarts: arguments.get(RESTARTS),
        until,
        is_adam,
        batch,
        data,
        validation,
    };
    let (code, span, message, help) = if training.momentum >= 1.0 {
        let message = "a momentum of 1 never forgets a gradient".into();
        (Code::Range, arguments.span_of(MOMENTUM), message, "use less, such as 0.9")
    } else if training.is_centered && !has_biases {
        let help = "give every layer a `bias` term, or leave `centered` out";
        (Code::Model, arguments.span_of(CENTERED), "centring moves the biases, and some layer has none".into(), help)
    } else if graph.is_conditional() && arguments.has(CHAINS) {
        let message = "with inputs, each row keeps a chain of its own".into();
        (Code::Model, arguments.span_of(CHAINS), message, "leave `chains` out")
    } else if training.validation.is_none() && (training.keeps_best || training.patience.is_some()) {
        let (name, span) = if training.keeps_best {
            ("keep", arguments.span_of(KEEP))
        } else {
            ("patience", arguments.span_of(PATIENCE))
        };
        let help = "add `validate = ROWS`, with rows that it does not learn from";
        (Code::Argument, span, format!("`{name}` needs rows to score"), help)
    } else if training.restarts > limits::RESTARTS {
        (Code::Limit, arguments.span_of(RESTARTS), format!("the limit is {} runs", limits::RESTARTS), "use fewer")
    } else if until.is_some()
        && let Some((message, help)) = correlation_fault(graph)
    {
        (Code::Model, arguments.span_of(UNTIL), message.into(), help)
    } else if is_exact && graph.has_learned_variances() {
        (Code::Model, arguments.span, "`exact` does not learn variances".into(), "use `fit`")
    } else if is_exact && let Some(sum) = intractable_sum(graph, &training, MAX_UPDATE_WORK) {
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
    // With formulas, each gradient is divided by its statistic's variance instead. That does not keep unbounded units and
    // hidden ones from forming a far mode, which the chains never visit.
    let range = if graph.has_formulas_beyond_biases() {
        if has(UnitKind::Gaussian) && !graph.hidden_layers().is_empty() { 2.0 } else { 1.0 }
    } else if has(UnitKind::Spin) || graph.couples_gaussians() {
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

/// With hundreds of edges for each row, the weights would fit the rows' noise.
fn decay_against_noise(graph: &Graph, rows: f64) -> f64 {
    (graph.edges() as f64 / rows / 650.0).powi(3).min(0.1)
}

/// Describes the sum that an exact update needs, if it is too large.
fn intractable_sum(graph: &Graph, Training { batch, data, .. }: &Training, max_work: f64) -> Option<String> {
    if graph.has_formulas_beyond_biases() {
        // Whether their states can be listed is found when the step runs.
        let is_real = |layer: &usize| graph.layers[*layer].kind.finite().is_none();
        return graph.modelled_layers().iter().any(is_real).then(|| "the real values of a gaussian unit".into());
    }
    let batch = *batch;
    let completions = data.completions(graph);
    let model = Marginalisation::of_model(graph);
    let hidden = Marginalisation::new(graph, graph.hidden_layers());
    let is_free = |(a, b)| [a, b].iter().all(|layer| graph.modelled_layers().contains(layer));
    let pairs = graph.coupled_layers().into_iter().filter(|&pair| is_free(pair));
    let weights: f64 = pairs.map(|(a, b)| graph.layers[a].width() as f64 * graph.layers[b].width() as f64).sum();
    let sums = if graph.is_conditional() { batch } else { 1 };
    let states = sums as f64 * model.states + batch as f64 * (hidden.states * completions - 1.0);
    let work = states * (weights.min(graph.weights()) + graph.slots() as f64) + model.work(0);
    let is_for_unknown = batch as f64 * completions > sums as f64 * model.states && data.has_unknown;
    if work > max_work {
        return Some(if is_for_unknown { unknown_sum(graph, data).into() } else { model.describe(graph) });
    }
    None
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
