//! The rules for `evaluate`, and the choice between exact sums and estimates.

use ebmc_core::graph::{
    Action, CouplingRanking, Evaluation, Examples, Marginalisation, Method, MomentComparison, Role, Score,
};

use super::free_energy::{FREE_ENERGY_PARAMETERS, free_energy};
use super::gradient::{correlation_fault, require_whole_inputs, unknown_sum};
use super::table::*;
use crate::check::rows::{Purpose, StepEnv, examples};

/// The maximum number of units that an exact sum may visit: by default, and with `method = exact`.
const MAX_AUTO_WORK: f64 = 2e9;
const MAX_EXACT_WORK: f64 = 2e11;
const MAX_ELIMINATED_DEGREE: f64 = 10.0;

#[derive(Clone, Copy, PartialEq)]
pub enum EvaluateRule {
    Likelihood,
    Energy,
    Features,
    Stability,
    Accuracy,
    Moments,
    Couplings,
    FreeEnergy,
}

#[derive(Clone, Copy)]
enum Estimator {
    Auto,
    Exact,
    Ais,
    Bound,
}

const METHODS: Choices<Estimator> =
    &[("auto", Estimator::Auto), ("exact", Estimator::Exact), ("ais", Estimator::Ais), ("bound", Estimator::Bound)];

declare! {
    METHOD: Always<Estimator> = ("method", takes::choice(&METHODS), DefaultChoice("auto"), "`auto` is exact if that takes only seconds. `ais` estimates log Z, and `bound` uses mean field for the hidden units, even where an exact sum is feasible");
    AIS_CHAINS: Maybe<usize> = ("chains", takes::count(2), Optional("256; with inputs, 16 for each row"), "the number of AIS chains");
    AIS_STEPS: Maybe<usize> = ("steps", takes::count(1), Optional("raised until the error of log Z is 0.025, up to 100,000"), "the number of intermediate distributions in AIS");
    BRACKET: Always<bool> = ("bracket", takes::BOOL, DefaultBool(false), "adds a `conservative` estimate by reverse AIS, which tends to be too low where AIS tends to be too high");
    CHAINS: Always<usize> = ("chains", takes::count(2), DefaultNumber(2000.0), "the number of chains, each of which gives 10 samples");
    SWEEPS: Maybe<usize> = ("sweeps", takes::count(20), Optional("doubled until the chains have mixed"), "the length of each chain, of which the first half is not used");
    SEPARATION: Maybe<usize> = ("separation", takes::count(1), Optional("5 after learning from sequences, or else 1"), "how far apart the numbers of two units of one layer must be for their pair to be ranked");
}

#[rustfmt::skip]
pub static EVALUATE_RULES: BuiltinTable<EvaluateRule> = table("Rules for `evaluate`", "a rule for `evaluate`", &[
    builtin("likelihood", EvaluateRule::Likelihood, "The mean log-probability of the rows in nats, given any inputs. That of independent units is reported as a baseline.", parameters![METHOD, AIS_CHAINS, AIS_STEPS, BRACKET], &[RBM, LEARNED, "evaluate likelihood on rows"]),
    builtin("energy", EvaluateRule::Energy, "The energy of each row, or its free energy if there are hidden units.", &[], &[RBM, LEARNED, "evaluate energy on rows"]),
    builtin("features", EvaluateRule::Features, "The mean of each hidden unit, given each row.", &[], &[RBM, LEARNED, "evaluate features on rows"]),
    builtin("stability", EvaluateRule::Stability, "Reports for each row whether it is a fixed point of `hopfield`, its unstable bits, and its largest crosstalk.", &[], &[MEMORY, "learn hebbian on take(rows, 2)", "evaluate stability on rows"]),
    builtin("accuracy", EvaluateRule::Accuracy, "The fraction of the labels that the classifier predicts correctly. Without a classifier, the prediction is the model's most probable label given the row.", &[], &[CLASSIFIER, "learn backprop(init = random) on take(rows, 1500)", "evaluate accuracy on skip(rows, 1500)"]),
    builtin("moments", EvaluateRule::Moments, "Compares the connected correlations of the visible units in fresh Gibbs chains with those in the rows, by their Pearson correlation and slope.", parameters![CHAINS, SWEEPS], &[RBM, LEARNED, "evaluate moments on rows"]),
    builtin("couplings", EvaluateRule::Couplings, "Scores and ranks the pairs of units, and needs no rows. A pair's score is its weight or, for categorical units, the Frobenius norm of its weights in the zero-sum gauge, less the average product correction.", parameters![SEPARATION], &[MEMORY, "learn pseudolikelihood on rows", "evaluate couplings"]),
    builtin("free_energy", EvaluateRule::FreeEnergy, "[Sums over the states](inference.md) of any model of discrete units but wide integers, and needs no rows. It gives log Z, the mean energy, the entropy and each unit's mean.", FREE_ENERGY_PARAMETERS, &[MAGNET, "evaluate free_energy(temperature = [3, 2])"]),
]);

impl EvaluateRule {
    pub fn lower(self, arguments: &Arguments, data: Option<&Located>, env: &mut StepEnv) -> Option<Action> {
        if let Some((message, help)) = self.unmet_requirement(env) {
            return env.diagnostics.fail(Code::Model, arguments.span, message, help);
        }
        match self {
            Self::Likelihood | Self::Features if env.graph.formulas.general().is_some() => {
                of_formulas(self, arguments, data?, env)
            }
            Self::Likelihood => likelihood(arguments, data?, env),
            Self::Energy if env.graph.has_formulas() => per_row(Score::Energy, Purpose::Scoring, data?, env),
            Self::Energy => per_row(Score::Energy, Purpose::Marginalising, data?, env),
            Self::Features => per_row(Score::Features, Purpose::Features, data?, env),
            Self::Stability => Some(Action::Stability(examples(data?, Purpose::Scoring, env)?.bits(env.graph))),
            Self::Accuracy => per_row(Score::Accuracy, Purpose::Classification, data?, env),
            Self::Moments => {
                let data = examples(data?, Purpose::Learning, env)?;
                Some(Action::Moments(MomentComparison {
                    data,
                    chains: arguments.get(CHAINS),
                    sweeps: arguments.optional(SWEEPS),
                }))
            }
            Self::FreeEnergy => free_energy(arguments, env),
            Self::Couplings => {
                // Neighbours along a chain touch whatever its fold.
                let default = if env.graph.alphabet.is_some() { 5 } else { 1 };
                Some(Action::Couplings(CouplingRanking {
                    separation: arguments.optional(SEPARATION).unwrap_or(default),
                }))
            }
        }
    }

    /// Whether it works on a Hebbian network that keeps its patterns instead of a weight matrix.
    pub fn runs_on_patterns(self) -> bool {
        self == Self::Stability
    }

    /// The message and the hint, if the model cannot be evaluated this way.
    fn unmet_requirement(self, env: &StepEnv) -> Option<(String, &'static str)> {
        let graph = &env.graph;
        let (is_unmet, message, help) = match self {
            Self::Energy if graph.hidden_layers().is_empty() => return None,
            Self::FreeEnergy => return None,
            Self::Moments => {
                let (message, help) = correlation_fault(graph)?;
                (true, message, help)
            }
            Self::Couplings => {
                (graph.edges() == 0, "there is no coupling to score", "add a connection, such as `connect w = full(x)`")
            }
            Self::Stability if graph.formulas.has_constraints() => (
                true,
                "`stability` asks what single flips would do, and a constraint may forbid them",
                "`simulate hopfield(start = ROWS)` shows which rows stay as they are",
            ),
            _ if graph.formulas.has_squares() => (
                true,
                "this score takes each gaussian unit's own x²/2, and no other square",
                "`ebmc exact` and `simulate` take any square",
            ),
            Self::Energy => return None,
            Self::Stability => {
                let layer =
                    graph.layers.iter().find(|layer| !layer.kind.is_two_valued() || layer.role != Role::Visible)?;
                let message =
                    format!("`stability` needs visible spins or bits, and `{}` is not such a layer", layer.name);
                return Some((message, "`evaluate energy` scores the rows of any model"));
            }
            Self::Likelihood => (
                graph.is_conditional() && graph.layers.iter().all(|layer| layer.role != Role::Visible),
                "no layer is visible, so there is nothing to score",
                "declare a layer without `input` or `hidden`",
            ),
            Self::Features => (
                graph.hidden_layers().is_empty(),
                "features are the means of hidden units, and there are none",
                "declare a `hidden` layer",
            ),
            Self::Accuracy => (
                !env.has_classifier && graph.label_layer().is_none(),
                "nothing predicts a label",
                "put `learn backprop` before this step, or give the model one visible `categorical(k)` unit",
            ),
        };
        // In an incomplete graph, the missing layer may be one whose declaration has an error.
        if is_unmet && env.is_graph_complete { Some((message.into(), help)) } else { None }
    }
}

/// A score that needs no log Z.
fn per_row(score: Score, purpose: Purpose, data: &Located, env: &mut StepEnv) -> Option<Action> {
    let data = summable_examples(data, purpose, env)?;
    let is_large = Marginalisation::of_rows(env.graph, &data).exceeds_work(data.count, MAX_AUTO_WORK);
    Some(Action::Evaluate(Evaluation { is_variational: is_large && !data.has_unknown, ..Evaluation::new(score, data) }))
}

/// A likelihood or the features, for a model that is not one of pairs. The methods are chosen when the step runs.
fn of_formulas(rule: EvaluateRule, arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Action> {
    let rows = examples(data, Purpose::Marginalising, env)?;
    require_whole_inputs(&rows, data.span, env)?;
    let estimator = arguments.optional(METHOD).unwrap_or(Estimator::Auto);
    let refused = [
        (matches!(estimator, Estimator::Bound), "`bound`", arguments.span_of(METHOD)),
        (arguments.optional(BRACKET) == Some(true), "`bracket`", arguments.span_of(BRACKET)),
        (arguments.has(AIS_CHAINS), "`chains`", arguments.span_of(AIS_CHAINS)),
        (arguments.has(AIS_STEPS), "`steps`", arguments.span_of(AIS_STEPS)),
    ];
    if let Some((_, name, span)) = refused.into_iter().find(|refused| refused.0) {
        let message = format!("{name} takes only terms of one or two units, without constraints");
        return env.diagnostics.fail(
            Code::Model,
            span,
            message,
            "leave it out; log Z is found as `free_energy` finds it",
        );
    }
    let score = match (rule, estimator) {
        (EvaluateRule::Features, _) => Score::Features,
        (_, Estimator::Exact) => Score::Likelihood(Method::Exact),
        _ => Score::Likelihood(Method::Ais { chains: 0, steps: None }),
    };
    let may_eliminate = !matches!(estimator, Estimator::Ais);
    Some(Action::Evaluate(Evaluation { may_eliminate, ..Evaluation::new(score, rows) }))
}

/// Unknown cells are always summed over exactly.
fn summable_examples(data: &Located, purpose: Purpose, env: &mut StepEnv) -> Option<Examples> {
    let rows = examples(data, purpose, env)?;
    if rows.has_unknown && Marginalisation::of_rows(env.graph, &rows).work(rows.count) > MAX_EXACT_WORK / 10.0 {
        let message = format!("this would sum over {}", unknown_sum(env.graph, &rows));
        return env.diagnostics.fail(Code::Limit, data.span, message, "score whole rows, or use `evaluate moments`");
    }
    Some(rows)
}

fn likelihood(arguments: &Arguments, data: &Located, env: &mut StepEnv) -> Option<Action> {
    let data = summable_examples(data, Purpose::Marginalising, env)?;
    let graph = &*env.graph;
    let row_sum = Marginalisation::of_rows(graph, &data);
    let log_z_work = Marginalisation::normalising_work(graph, data.count);
    let default_chains = if graph.is_conditional() { 16 } else { 256 };
    let ais = Method::Ais {
        chains: arguments.optional(AIS_CHAINS).unwrap_or(default_chains),
        steps: arguments.optional(AIS_STEPS),
    };
    // Whether the graph is narrow enough is found when the step runs, so a dense one is ruled out here.
    let may_eliminate = log_z_work > MAX_AUTO_WORK
        && graph.mean_degree() <= MAX_ELIMINATED_DEGREE
        && graph.is_discrete()
        && !graph.is_conditional();
    let automatic = if log_z_work <= MAX_AUTO_WORK { Method::Exact } else { ais };
    let refuse = |what: &str, sum: Marginalisation| {
        let message = format!("an exact {what} would sum over {}", sum.describe(graph));
        env.diagnostics.fail(Code::Limit, arguments.span_of(METHOD), message, "use `method = ais`")
    };
    let (method, is_variational) = match arguments.get(METHOD) {
        Estimator::Auto => (automatic, row_sum.exceeds_work(data.count, MAX_AUTO_WORK)),
        Estimator::Ais => (ais, row_sum.exceeds_work(data.count, MAX_AUTO_WORK)),
        Estimator::Bound => (automatic, row_sum.exceeds_work(data.count, 0.0)),
        Estimator::Exact if log_z_work > MAX_EXACT_WORK && !may_eliminate => {
            return refuse("log Z", Marginalisation::of_model(graph));
        }
        Estimator::Exact if row_sum.exceeds_work(data.count, MAX_EXACT_WORK) => {
            return refuse("free energy for each row", row_sum);
        }
        Estimator::Exact => (Method::Exact, false),
    };
    let is_variational = is_variational && !data.has_unknown;
    let may_eliminate = may_eliminate && !matches!(arguments.get(METHOD), Estimator::Ais);
    let is_bracketed = arguments.get(BRACKET);
    Some(Action::Evaluate(Evaluation {
        score: Score::Likelihood(method),
        data,
        is_variational,
        is_bracketed,
        may_eliminate,
    }))
}
