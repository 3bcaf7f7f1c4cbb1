//! The rules for `learn`.

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::{Action, GradientRule, Patterns, Role, StorageRule, UnitKind};
use ebmc_core::limits::STORKEY_REPEATS;
use ebmc_core::wording::grouped;

use super::gradient::{KEEPS_BEST, NO_WEIGHTS, OPTIMIZERS, POSITIVE_PHASES, check_learnable, train};
use super::pseudolikelihood::pseudolikelihood;
use super::stacks::{ACTIVATIONS, INIT_IS_PRETRAINED, MODEL_IS_DBM, backprop, layerwise};
use super::table::*;
use crate::check::rows::{Purpose, StepEnv, examples};

#[derive(Clone, Copy, PartialEq)]
pub enum LearnRule {
    Store(StorageRule),
    /// A rule that maximises the likelihood. Only these may be given to `layerwise`.
    Gradient(GradientRule),
    Pseudolikelihood,
    Layerwise,
    Backprop,
}

#[rustfmt::skip]
pub static LEARN_RULES: Table<LearnRule> = {
    const DECAY_DOC: &str = "the L2 penalty: this multiple of each weight is subtracted from its gradient";
    const K: Parameter = parameter("k", Type::Count(1), DefaultNumber(1.0), "Gibbs sweeps for each update");
    const EPOCHS: Parameter = parameter("epochs", Type::Count(1), Optional("enough for 10,000 updates, and at least 20"), "passes over the rows");
    const BATCH: Parameter = parameter("batch", Type::Count(1), Optional("a fiftieth of the rows, but from 20 to 100"), "the maximum number of rows in one update");
    const RATE: Parameter = parameter("rate", Type::Temperature, Optional("falls linearly to 0 from a value that is chosen for the model, and printed"), "the learning rate");
    const OPTIMIZER: Parameter = parameter("optimizer", Type::Choice(&OPTIMIZERS), DefaultChoice("sgd"), "how the weights are updated from the gradient");
    const ADAM_OPTIMIZER: Parameter = Parameter { presence: DefaultChoice("adam"), ..OPTIMIZER };
    const MOMENTUM: Parameter = parameter("momentum", Type::Fraction, Optional("0.8, or 0.9 for `adam`"), "the fraction of the past gradients that is kept");
    const WEIGHT_DECAY: Parameter = parameter("weight_decay", Type::NonNegative, Optional("0.03 / √rows, and at most 0.001; ten times that in an RBM of which `layerwise` doubles a layer"), DECAY_DOC);
    const CENTERED: Parameter = parameter("centered", Type::Bool, Optional("`true` if every layer has a bias"), "use the centred gradient, in which each unit's mean is subtracted from it");
    const SAMPLED: Parameter = parameter("sampled", Type::Bool, DefaultBool(false), "use sampled hidden states, as the textbook rule does, instead of their probabilities");
    const POSITIVE: Parameter = parameter("positive", Type::Choice(&POSITIVE_PHASES), Optional("`mean_field` for a DBM, or else `gibbs`"), "how the positive phase infers hidden units that are coupled to each other");
    const VALIDATE: Parameter = parameter("validate", Type::Data, Optional("none"), "rows that are scored for the learning curve");
    const KEEP: Parameter = parameter("keep", Type::Choice(&KEEPS_BEST), DefaultChoice("last"), "`best` ends on the weights that scored best on the `validate` rows");
    const PATIENCE: Parameter = parameter("patience", Type::Count(1), Optional("none"), "stops after this many scores of the `validate` rows without a gain");
    const RESTARTS: Parameter = parameter("restarts", Type::Count(1), DefaultNumber(1.0), "the number of runs from different weights, of which that with the best score is kept");
    const UNTIL: Parameter = parameter("until", Type::Fraction, Optional("none"), "stops once the connected correlations of persistent chains have this Pearson correlation with the rows'. It changes [the other defaults](samples.md#stopping)");

    table("Rules for `learn`", "a rule for `learn`", &[
        builtin("hebbian", LearnRule::Store(StorageRule::Hebbian), "Stores the rows in spin units by Hebb's rule: w_ij = (1/d) Σ x_i x_j on every edge. It learns no biases.", &[], &[NETWORK, "learn hebbian on random_patterns(2, 16)"]),
        builtin("storkey", LearnRule::Store(StorageRule::Storkey), "Stores the rows one at a time, correcting each for the fields that the earlier rows give it. Its capacity is higher than that of `hebbian`.", &[], &[NETWORK, "learn storkey on random_patterns(3, 16)"]),
        builtin("projection", LearnRule::Store(StorageRule::Projection), "Sets the weights to the matrix that projects onto the span of the rows, with a zero diagonal. Every row is a fixed point, even if the rows are correlated.", &[], &[NETWORK, "learn projection on random_patterns(6, 16)"]),
        builtin("exact", LearnRule::Gradient(GradientRule::Exact), "Gradient ascent on the log-likelihood, with the positive and negative phases both summed exactly.", &[
            Parameter { presence: Optional("enough for 1,000 updates, and at least 20"), ..EPOCHS },
            Parameter { presence: Optional("all"), ..BATCH },
            RATE, ADAM_OPTIMIZER, MOMENTUM,
            Parameter { presence: DefaultNumber(0.0), ..WEIGHT_DECAY },
            CENTERED, VALIDATE, KEEP, PATIENCE, RESTARTS,
        ], &[RBM, "learn exact(epochs = 500) on rows"]),
        builtin("cd", LearnRule::Gradient(GradientRule::Cd), "Contrastive divergence: the negative phase runs k Gibbs sweeps that start at the rows.", &[
            K, EPOCHS, BATCH, RATE, OPTIMIZER, MOMENTUM, WEIGHT_DECAY, CENTERED, SAMPLED, POSITIVE, VALIDATE, KEEP, PATIENCE, RESTARTS, UNTIL,
        ], &[RBM, "learn cd(k = 5) on rows"]),
        builtin("pcd", LearnRule::Gradient(GradientRule::Pcd), "Persistent contrastive divergence: the negative phase uses chains that continue from one update to the next.", &[
            K, EPOCHS, BATCH, RATE, OPTIMIZER, MOMENTUM, WEIGHT_DECAY, CENTERED, SAMPLED, POSITIVE, VALIDATE, KEEP, PATIENCE, RESTARTS, UNTIL,
            parameter("chains", Type::Count(1), Optional("the batch size, and at least 64; with inputs, one for each row"), "the number of persistent chains"),
        ], &[RBM, "learn pcd(epochs = 2000) on rows"]),
        builtin("pseudolikelihood", LearnRule::Pseudolikelihood, "Maximises the mean of Σ log p(unit | the other units), for a model without hidden units. It needs no chains, and runs until it converges.", &[
            parameter("l2", Type::NonNegative, Optional("0.4 x a unit's mean number of neighbours / the effective rows; 0 if `l1` is given"), "subtracts l2/2 Σ w² from that mean"),
            parameter("l1", Type::NonNegative, DefaultNumber(0.0), "subtracts l1 Σ |w|, which sets weak weights to exactly 0"),
        ], &[MEMORY, "learn pseudolikelihood on rows"]),
        builtin("layerwise", LearnRule::Layerwise, "Trains each hidden layer of a stack as an RBM, from the bottom up, with the lower layers fixed.", &[
            parameter("rule", Type::GradientRule, Required, "what each RBM learns by"),
            parameter("model", Type::Choice(&MODEL_IS_DBM), DefaultChoice("dbm"), "`dbm` compensates for each middle layer later getting input from both its neighbours; `stack` keeps the plain RBMs"),
        ], &[RBM, "learn layerwise(pcd(epochs = 500)) on rows"]),
        builtin("backprop", LearnRule::Backprop, "Trains a feedforward classifier, shaped like the stack of layers, on the rows' labels. The model's own weights do not change.", &[
            parameter("activation", Type::Choice(&ACTIVATIONS), DefaultChoice("sigmoid"), "the activation function of the hidden units"),
            parameter("init", Type::Choice(&INIT_IS_PRETRAINED), DefaultChoice("pretrained"), "whether it starts from the model's weights or from random ones"),
            EPOCHS, BATCH, RATE, ADAM_OPTIMIZER, MOMENTUM,
            Parameter { presence: DefaultNumber(0.00001), ..WEIGHT_DECAY },
            parameter("dropout", Type::Fraction, DefaultNumber(0.0), "the fraction of the hidden units that is dropped for each row of an update"),
            parameter("input_dropout", Type::Fraction, DefaultNumber(0.0), "the fraction of each row's cells that is dropped"),
            Parameter { doc: "rows whose accuracy is tracked as the learning curve", ..VALIDATE },
            KEEP, PATIENCE, RESTARTS,
        ], &[CLASSIFIER, LEARNED, "learn backprop(epochs = 20) on rows"]),
    ])
};

impl LearnRule {
    pub fn lower(self, arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Action> {
        Some(match self {
            Self::Store(rule) => Action::Store(store(rule, arguments, data, env)?),
            Self::Gradient(rule) => Action::Train(Box::new(train(rule, arguments, data, env)?)),
            Self::Pseudolikelihood => Action::Pseudolikelihood(pseudolikelihood(arguments, data, env)?),
            Self::Layerwise => Action::Layerwise(layerwise(arguments, data, env)?),
            Self::Backprop => Action::Backprop(Box::new(backprop(arguments, data, env)?)),
        })
    }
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
    can_store.map(|()| Patterns::weighted(rule, rows.bits(env.graph), rows.weights))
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
