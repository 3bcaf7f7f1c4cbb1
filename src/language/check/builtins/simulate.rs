//! The rules for `simulate`, and the checks of their arguments against one another and the model.

use std::sync::Arc;

use ebmc_core::bits::BitRows;
use ebmc_core::graph::{
    Action, Cues, Dynamics, Ladder, Layer, Minimization, Order, Role, Rule, Schedule, Simulation, Temperature, Term,
    TermKind, UnitKind,
};
use ebmc_core::limits::{KEPT_STATES, REPLICAS};
use ebmc_core::wording::grouped;

use super::order::{ASYNCHRONOUS_ORDERS, ORDERS, order};
use super::table::*;
use crate::check::diagnostics::if_given;
use crate::check::rows::{Purpose, StepEnv, common_row_count, examples, leading_inputs, partial_states};

#[derive(Clone, Copy, PartialEq)]
pub enum SimulateRule {
    Hopfield,
    Gibbs,
    Metropolis,
    Tempering,
    SwendsenWang,
    MeanField,
    Minimize,
}

#[rustfmt::skip]
pub static SIMULATE_RULES: Table<SimulateRule> = {
    const TEMPERATURE: Parameter = parameter("temperature", Type::Temperature, DefaultNumber(1.0), "T in exp(-E / T)");
    const ORDER: Parameter = parameter("order", Type::Order(&ASYNCHRONOUS_ORDERS), Optional("the planner's choice"), "update the units in index order, in a new random order for each sweep, or [as listed](language.md#the-order-of-updates)");
    const SWEEPS: Parameter = parameter("sweeps", Type::Count(1), DefaultNumber(1000.0), "the number of sweeps, including the warm-up. A sweep updates every free unit once");
    const WARMUP: Parameter = parameter("warmup", Type::Count(0), Optional("the first quarter"), "the number of sweeps before any average or sample is taken");
    const CHAINS: Parameter = parameter("chains", Type::Count(1), Optional("64, or 1 for each row"), "the number of independent chains. If `start` or `clamp` has rows, this is the number for each row");
    const SAMPLES: Parameter = parameter("samples", Type::Count(0), DefaultNumber(0.0), "the number of states kept for each chain, evenly spaced after the warm-up");
    const START: Parameter = parameter("start", Type::Start, DefaultChoice("random"), "the initial states. Unknown cells start at random");
    const CLAMP: Parameter = parameter("clamp", Type::Clamp, Optional("none"), "states whose known cells stay fixed");
    const TRACE: Parameter = parameter("trace", Type::Bool, DefaultBool(false), "print every update of the first chain");
    const CORRELATIONS: Parameter = parameter("correlations", Type::Bool, DefaultBool(false), "also estimate the mean of x_i x_j on each edge");
    const TARGET: Parameter = parameter("target", Type::Finite, Optional("none"), "stop once the measured energy of a chain is at or below this");
    const SECONDS: Parameter = parameter("seconds", Type::Positive, Optional("none"), "a time limit. The schedule and the warm-up are shortened to fit it");
    const OVERLAP: Parameter = parameter("overlap", Type::Bool, DefaultBool(false), "pair the chains, and measure [the overlap](physics.md#spin-glasses) of each pair");
    const LOCAL: &[Parameter] = &[TEMPERATURE, ORDER, SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, TRACE, CORRELATIONS, OVERLAP, TARGET, SECONDS];

    table("Rules for `simulate`", "a rule for `simulate`", &[
        builtin("hopfield", SimulateRule::Hopfield, "Each unit takes the value of lowest energy, which for a spin is the sign of its field, and keeps its own on a tie. It stops at a fixed point or a two-cycle.", &[
            parameter("order", Type::Order(&ORDERS), DefaultChoice("random"), "update the units in a new random order for each sweep, in index order, all at once, or [as listed](language.md#the-order-of-updates)"),
            SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, TRACE, CORRELATIONS, TARGET, SECONDS,
            parameter("patterns", Type::Data, Optional("those that a `learn` step stored"), "the rows that recall is scored against"),
        ], &[NETWORK, "data rows = random_patterns(2, 16)\nlearn hebbian on rows", "simulate hopfield(start = corrupt(rows, 0.1))"]),
        builtin("gibbs", SimulateRule::Gibbs, "Each unit flips with probability 1 / (1 + exp(ΔE / T)).", LOCAL, &[MAGNET, "simulate gibbs(temperature = 3, sweeps = 5000)"]),
        builtin("metropolis", SimulateRule::Metropolis, "Each unit flips with probability min(1, exp(-ΔE / T)), or 0.9 if ΔE = 0.", LOCAL, &[MAGNET, "simulate metropolis(temperature = 3)"]),
        builtin("tempering", SimulateRule::Tempering, "Parallel tempering: each chain runs `gibbs` at several temperatures, and swaps states between them.", &[
            parameter("from", Type::Positive, OptionalPositional("where `anneal` starts"), "the highest temperature"),
            parameter("to", Type::Positive, OptionalPositional("where `anneal` ends"), "the temperature whose results are reported"),
            parameter("replicas", Type::CountOrAuto(2), OptionalPositional("the integer part of √units, rounded up to a multiple of 8, and at most 64"), "the number of temperatures, which are spaced geometrically. `auto` finds their number and spacing from swap rates"),
            SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, CORRELATIONS, OVERLAP, TARGET, SECONDS,
        ], &[MAGNET, "simulate tempering(from = 4, to = 2)"]),
        builtin("swendsen_wang", SimulateRule::SwendsenWang, "Each sweep joins the units into random clusters, and [moves each as a whole](physics.md#cluster-updates). It takes pairs of spins or bits, or Potts terms.", &[
            parameter("temperature", Type::Temperature, OptionalPositional("1"), "T in exp(-E / T)"),
            SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, CORRELATIONS, OVERLAP, TARGET, SECONDS,
        ], &[MAGNET, "simulate swendsen_wang(2.27)"]),
        builtin("mean_field", SimulateRule::MeanField, "Each unit takes its mean, given the means of the others. At a fixed temperature, it stops when no mean changes.", &[
            TEMPERATURE, ORDER, SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, TRACE, CORRELATIONS, TARGET, SECONDS,
        ], &[MAGNET, "simulate mean_field(temperature = 3)"]),
        builtin("minimize", SimulateRule::Minimize, "Searches for the feasible states of lowest energy, and [chooses the methods itself](optimisation.md).", &[
            parameter("seconds", Type::Positive, Optional("until more work has ceased to help"), "the time to use"),
            parameter("sweeps", Type::Count(1), Optional("none"), "a budget of work in place of time, which can be replayed: about what `metropolis` does in this many sweeps"),
            parameter("target", Type::Finite, Optional("none"), "stop once the states to be kept are at or below this energy"),
            parameter("keep", Type::Count(1), DefaultNumber(1.0), "the number of distinct feasible states to return"),
            parameter("start", Type::Start, DefaultChoice("random"), "states to improve on. The result is never worse than one that is feasible"),
            parameter("clamp", Type::Clamp, Optional("none"), "states whose known cells stay fixed. Each row is a problem of its own"),
        ], &[NETWORK, "energy = -coupling(w, weights = normal(0, 1))", "simulate minimize(keep = 3)"]),
    ])
};

impl SimulateRule {
    /// Only the default step has `inputs`: the rows that it takes the values of the input layers from.
    pub fn lower(self, arguments: &Arguments, inputs: Option<&Located>, env: &mut StepEnv) -> Option<Action> {
        // `start = random` is the same as no start.
        let given =
            ["start", "clamp"].map(|name| arguments.get(name).filter(|cue| !matches!(cue.value, Value::Choice(_))));
        let [start, clamp] = given.map(|cue| cue.map(|cue| partial_states(cue, self == Self::MeanField, env)));
        let clamp = clamp.or_else(|| inputs.map(|rows| leading_inputs(rows, env)));
        let cues = Cues { start: if_given(start)?, clamp: if_given(clamp)? };
        let spans = given.into_iter().flatten().map(|cue| cue.span);
        common_row_count(cues.given().map(|states| states.known.rows()).zip(spans), env)?;
        let [target, seconds] = ["target", "seconds"].map(|name| arguments.optional(name, Arguments::number));
        if let [Term { kind: TermKind::Cut(_), factor: ..0.0, .. }] = env.graph.energy.terms[..]
            && !env.graph.has_formulas()
            && target > Some(env.graph.energy.constant)
        {
            let message = "`target` is an energy, and here that is minus the cut";
            let help = "put a minus in front of the cut that you want";
            env.diagnostics.emit(Code::Suspect, arguments.span_of("target"), message, help);
        }
        let local = |dynamics| Rule::Local(dynamics, arguments.temperature("temperature"));
        let rule = match self {
            Self::Hopfield => Rule::Local(Dynamics::Hopfield, Temperature::Given(Schedule::Constant(0.0))),
            Self::Gibbs => local(Dynamics::Gibbs),
            Self::Metropolis => local(Dynamics::Metropolis),
            Self::Tempering => Rule::Tempering(ladder(arguments, env)?),
            Self::SwendsenWang => Rule::Clusters(
                arguments
                    .optional("temperature", Arguments::temperature)
                    .unwrap_or(Temperature::Given(Schedule::Constant(1.0))),
            ),
            Self::MeanField => local(Dynamics::MeanField),
            Self::Minimize => {
                let (keep, sweeps) = (arguments.count("keep"), arguments.optional("sweeps", Arguments::count));
                let minimization = Minimization { cues, keep, target, seconds, sweeps };
                return check_minimization(&minimization, arguments, env)
                    .map(|()| Action::Minimize(minimization.into()));
            }
        };
        let overlap = arguments.optional("overlap", Arguments::flag) == Some(true);
        let is_by_row = given.into_iter().flatten().any(has_rows) || inputs.is_some();
        let default_chains = if is_by_row { 1 + usize::from(overlap) } else { 64 };
        let simulation = Simulation {
            rule,
            order: order(arguments, env)?,
            sweeps: arguments.count("sweeps"),
            warmup: warmup(arguments, env)?,
            chains_per_row: arguments.optional("chains", Arguments::count).unwrap_or(default_chains),
            samples: arguments.count("samples"),
            cues,
            patterns: if_given(arguments.get("patterns").map(|rows| patterns(rows, env)))?,
            trace: arguments.optional("trace", Arguments::flag) == Some(true),
            correlations: arguments.flag("correlations"),
            overlap,
            target,
            seconds,
        };
        check_against_model(&simulation, arguments, env)?;
        check_clusters(&simulation, arguments, env)?;
        check_overlap(&simulation, arguments, env)?;
        Some(Action::Simulate(Box::new(simulation)))
    }

    /// Whether it works on a Hebbian network that keeps its patterns instead of a weight matrix.
    pub fn runs_on_patterns(self, arguments: &Arguments) -> bool {
        let anneals = matches!(arguments.optional("temperature", Arguments::temperature), Some(Temperature::Anneal));
        match self {
            Self::Hopfield | Self::Gibbs | Self::Metropolis => !anneals && !arguments.flag("correlations"),
            Self::Tempering | Self::SwendsenWang | Self::MeanField | Self::Minimize => false,
        }
    }
}

fn patterns(rows: &Located, env: &mut StepEnv) -> Option<Arc<BitRows>> {
    if let Some(layer) = env.graph.layers.iter().find(|layer| !layer.kind.is_two_valued() || layer.role == Role::Hidden)
    {
        let message = format!("recall is scored on visible spins or bits, and `{}` is not such a layer", layer.name);
        return env.diagnostics.fail(Code::Model, rows.span, message, "write the overlap as a `measure`");
    }
    Some(Arc::new(examples(rows, Purpose::Scoring, env)?.bits(env.graph)))
}

/// False for a map that gives each layer a single value.
fn has_rows(cue: &Located) -> bool {
    let Value::Map(entries) = &cue.value else { return true };
    entries.iter().any(|(_, entry)| matches!(entry.value, Value::Data(_) | Value::List(_)))
}

/// The length of the warm-up, which must leave enough sweeps for the samples.
fn warmup(arguments: &Arguments, env: &StepEnv) -> Option<usize> {
    let (sweeps, samples) = (arguments.count("sweeps"), arguments.count("samples"));
    let warmup = arguments.optional("warmup", Arguments::count).unwrap_or(sweeps / 4);
    let (name, message, help) = if warmup >= sweeps {
        let message = format!("a warm-up of {warmup} leaves none of the {sweeps} sweeps");
        ("warmup", message, "`sweeps` counts the warm-up too; raise it")
    } else if samples > sweeps - warmup {
        let message =
            format!("{samples} samples need as many sweeps after the warm-up, and there are {}", sweeps - warmup);
        ("samples", message, "raise `sweeps`, or use more `chains`")
    } else {
        return Some(warmup);
    };
    env.diagnostics.fail(Code::Range, arguments.span_of(name), message, help)
}

fn ladder(arguments: &Arguments, env: &StepEnv) -> Option<Ladder> {
    let [from, to] = ["from", "to"].map(|end| arguments.optional(end, Arguments::number));
    let default_replicas = (env.graph.units().isqrt().max(1)).next_multiple_of(8).min(64);
    let given = arguments.get("replicas").map(Located::number);
    let replicas = given.flatten().map_or(default_replicas, |count| count as usize);
    let ratio = from.zip(to).map_or(1.0, |(from, to)| from / to);
    if ratio.max(ratio.recip()) > Ladder::MAX_RATIO {
        let message = format!("`from` and `to` differ by a factor of over {:e}", Ladder::MAX_RATIO);
        return env.diagnostics.fail(Code::Range, arguments.span_of("to"), message, "a factor of 10 suits most models");
    } else if replicas > REPLICAS {
        let message = format!("{} replicas are over the limit of {}", grouped(replicas), grouped(REPLICAS));
        return env.diagnostics.fail(
            Code::Limit,
            arguments.span_of("replicas"),
            message,
            "a few dozen suit most models",
        );
    } else if ratio < 1.0 {
        let message = "the results are those at `to`, which is the hotter end";
        env.diagnostics.emit(Code::Suspect, arguments.span_of("to"), message, "write the hot end first");
    }
    Some(Ladder { is_tuned: given == Some(None), ..Ladder::geometric(from, to, replicas) })
}

fn check_minimization(minimization: &Minimization, arguments: &Arguments, env: &StepEnv) -> Option<()> {
    let simulation = Simulation { cues: minimization.cues.clone(), ..Simulation::annealing() };
    if let Some(Layer { name, .. }) = env.graph.layers.iter().find(|layer| layer.kind == UnitKind::Gaussian) {
        let message = format!("`minimize` chooses among a unit's states, and `{name}` is gaussian");
        env.diagnostics.fail(Code::Model, arguments.span, message, "use `gibbs(temperature = anneal)`")
    } else if simulation.has_real_values(env.graph) {
        let message = "`minimize` needs states, and some inputs lie between them";
        env.diagnostics.fail(Code::Model, arguments.span_of("clamp"), message, "use `binarize`")
    } else if minimization.keep > KEPT_STATES {
        let message = format!("{} states are over the limit of {}", grouped(minimization.keep), grouped(KEPT_STATES));
        env.diagnostics.fail(
            Code::Limit,
            arguments.span_of("keep"),
            message,
            "`gibbs(samples = ...)` draws many low states",
        )
    } else {
        check_against_model(&simulation, arguments, env)
    }
}

fn check_against_model(simulation: &Simulation, arguments: &Arguments, env: &StepEnv) -> Option<()> {
    let (layers, clamp) = (&env.graph.layers, simulation.cues.clamp.as_ref());
    let is_clamped = |unit| clamp.is_some_and(|clamp| (0..clamp.known.rows()).all(|row| clamp.known.get(row, unit)));
    let is_unclamped_input = |layer: &&Layer| layer.role == Role::Input && !layer.units().all(is_clamped);
    let is_free_gaussian = |layer: &&Layer| layer.kind == UnitKind::Gaussian && layer.role != Role::Input;
    let is_hopfield = simulation.dynamics() == Dynamics::Hopfield;
    let has_infinite_temperature = simulation.schedule().is_some_and(|schedule| !schedule.is_finite());
    let refuse = |span, message: &str, help: &str| env.diagnostics.fail(Code::Model, span, message, help);
    let formulas = &env.graph.formulas;
    let is_bound = formulas.has_constraints() || formulas.has_exchanges();
    if is_hopfield && let Some(Layer { name, .. }) = layers.iter().find(|layer| layer.kind == UnitKind::Gaussian) {
        let message = format!("`hopfield` chooses among a unit's states, and `{name}` is gaussian");
        refuse(arguments.span, &message, "`gibbs(temperature = 0)` takes each unit to its lowest energy")
    } else if is_hopfield && simulation.has_real_values(env.graph) {
        let message = "`hopfield` needs states, and some inputs lie between them";
        refuse(arguments.span_of("clamp"), message, "use `binarize`, or `gibbs(temperature = 0)`")
    } else if formulas.general().is_some() && simulation.has_real_values(env.graph) {
        let message = "this model's formulas need states, and some inputs lie between them";
        refuse(arguments.span_of("clamp"), message, "use `binarize`")
    } else if is_bound && simulation.order == Order::Synchronous {
        let message = "units that all change at once could break a constraint, or spoil a permutation";
        refuse(arguments.span_of("order"), message, "use `random` or `sequential`")
    } else if let Some(Layer { name, .. }) = layers.iter().find(|layer| repeats_a_number(layer, &simulation.cues)) {
        let message = format!("`start` and `clamp` together give two units of `{name}` the same number");
        refuse(arguments.span_of("start"), &message, "make the start agree with the clamp")
    } else if formulas.has_exchanges() && simulation.trace {
        let message = "`trace` lists updates of single units, and here units exchange their values";
        refuse(arguments.span_of("trace"), message, "`samples` keeps whole states")
    } else if let Some(Layer { name, .. }) = layers.iter().find(is_unclamped_input) {
        let message = format!("`{name}` is an input, and some of its units are given no value");
        let help = format!("the model is of the other units given these; write `clamp = {{{name}: ROWS}}`");
        refuse(arguments.span_of("clamp"), &message, &help)
    } else if has_infinite_temperature && let Some(Layer { name, .. }) = layers.iter().find(is_free_gaussian) {
        let message = format!("`{name}` is gaussian, and has no distribution at T = inf");
        refuse(arguments.span_of("temperature"), &message, "its variance is T; use a finite one")
    } else {
        Some(())
    }
}

fn check_clusters(simulation: &Simulation, arguments: &Arguments, env: &StepEnv) -> Option<()> {
    let layers = &env.graph.layers;
    let is_potts =
        layers.iter().all(|layer| matches!(layer.kind, UnitKind::Categorical(_)) && layer.kind == layers[0].kind);
    if !simulation.moves_clusters() || (is_potts || env.graph.is_two_valued()) && !simulation.has_real_values(env.graph)
    {
        return Some(());
    }
    let message = "`swendsen_wang` takes spins and bits, or else categorical units with one number of classes";
    env.diagnostics.fail(Code::Model, arguments.span, message, "use `gibbs`")
}

fn check_overlap(simulation: &Simulation, arguments: &Arguments, env: &StepEnv) -> Option<()> {
    let (name, message, help) = match simulation.overlap {
        true if simulation.has_real_values(env.graph) => (
            "overlap",
            "`overlap` compares states, and some units hold real values",
            "keep `samples`, and compare those",
        ),
        true if simulation.chains_per_row % 2 == 1 => {
            ("chains", "`overlap` pairs the chains, and their number is odd", "use an even number")
        }
        _ => return Some(()),
    };
    env.diagnostics.fail(Code::Model, arguments.span_of(name), message, help)
}

fn repeats_a_number(layer: &Layer, cues: &Cues) -> bool {
    let repeats = |row| {
        let (mut given, mut is_taken) =
            (layer.units().filter_map(|unit| cues.value(row, unit, layer.kind)), vec![false; layer.size()]);
        given.any(|number| std::mem::replace(&mut is_taken[number as usize], true))
    };
    layer.kind.is_permutation() && (0..cues.rows()).any(repeats)
}
