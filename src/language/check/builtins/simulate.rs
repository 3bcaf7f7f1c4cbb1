//! The rules for `simulate`, and the checks of their arguments against one another and the model.

use ebmc_core::graph::{
    Action, Cues, Dynamics, Ladder, Layer, Minimization, Order, RecallPatterns, Role, Rule, Schedule, Simulation,
    Temperature, Term, TermKind, UnitKind,
};
use ebmc_core::limits::{self, KEPT_STATES};
use ebmc_core::wording::grouped;

use super::order::{ANY_ORDER, ORDER, order};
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
    Draw,
}

declare! {
    TEMPERATURE: Always<Temperature> = ("temperature", takes::TEMPERATURE, DefaultNumber(1.0), "T in exp(-E / T)");
    SCHEDULE_NAME: Maybe<Option<String>> = ("temperature", takes::SCHEDULE_NAME, Optional("1"), "");
    SWEEPS: Always<usize> = ("sweeps", takes::count(1), DefaultNumber(1000.0), "the number of sweeps, including the warm-up. A sweep updates every free unit once");
    WARMUP: Maybe<usize> = ("warmup", takes::count(0), Optional("the first quarter"), "the number of sweeps before any average or sample is taken");
    CHAINS: Maybe<usize> = ("chains", takes::count(1), Optional("64, or 1 for each row"), "the number of independent chains. If `start` or `clamp` has rows, this is the number for each row");
    SAMPLES: Always<usize> = ("samples", takes::count(0), DefaultNumber(0.0), "the number of states kept for each chain, evenly spaced after the warm-up");
    pub START: Always<Located> = ("start", takes::located(Type::Start), DefaultChoice("random"), "the initial states, or the name of an earlier step whose final states they are. Unknown cells start at random");
    pub CLAMP: Maybe<Located> = ("clamp", takes::located(Type::Clamp), Optional("none"), "states whose known cells stay fixed");
    TRACE: Always<bool> = ("trace", takes::BOOL, DefaultBool(false), "print every update of the first chain");
    pub CORRELATIONS: Always<bool> = ("correlations", takes::BOOL, DefaultBool(false), "also estimate the mean of x_i x_j on each edge");
    TARGET: Maybe<f64> = ("target", takes::FINITE, Optional("none"), "stop once the measured energy of a chain is at or below this");
    SECONDS: Maybe<f64> = ("seconds", takes::POSITIVE, Optional("none"), "a time limit. The schedule and the warm-up are shortened to fit it");
    OVERLAP: Always<bool> = ("overlap", takes::BOOL, DefaultBool(false), "pair the chains, and measure [the overlap](sampling.md#spin-glasses) of each pair");
    PATTERNS: Maybe<Located> = ("patterns", takes::located(Type::Data), Optional("those that a `learn` step stored"), "the rows that recall is scored against");
    FROM: Maybe<f64> = ("from", takes::POSITIVE, OptionalPositional("where `anneal` starts"), "the highest temperature");
    TO: Maybe<f64> = ("to", takes::POSITIVE, OptionalPositional("where `anneal` ends"), "the temperature whose results are reported");
    REPLICAS: Maybe<Located> = ("replicas", takes::located(Type::CountOrAuto(2)), OptionalPositional("the integer part of √units, rounded up to a multiple of 8, and at most 64"), "the number of temperatures, which are spaced geometrically. `auto` finds their number and spacing from swap rates");
    CLUSTER_TEMPERATURE: Maybe<Temperature> = ("temperature", takes::TEMPERATURE, OptionalPositional("1"), "T in exp(-E / T)");
    WORK: Maybe<usize> = ("sweeps", takes::count(1), Optional("none"), "a budget of work in place of time, which can be replayed: about what `metropolis` does in this many sweeps");
    COUNT: Always<usize> = ("count", takes::count(1), DefaultNumber(1000.0), "the number of states. If `clamp` has rows, this is the number for each row");
    DRAW_TEMPERATURE: Always<f64> = ("temperature", takes::POSITIVE, DefaultNumber(1.0), "T in exp(-E / T)");
    KEEP: Always<usize> = ("keep", takes::count(1), DefaultNumber(1.0), "the number of distinct feasible states to return");
}

#[rustfmt::skip]
pub static SIMULATE_RULES: BuiltinTable<SimulateRule> = {
    const LOCAL: &[Parameter] = parameters![TEMPERATURE, ORDER, SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, TRACE, CORRELATIONS, OVERLAP, TARGET, SECONDS];

    table("Rules for `simulate`", "a rule for `simulate`", &[
        builtin("hopfield", SimulateRule::Hopfield, "Each unit takes the value of lowest energy, which for a spin is the sign of its field, and keeps its own on a tie. A unit that [moves by steps](specs.md#integers-real-units-and-angles) descends to the nearest minimum. It stops at a fixed point or a two-cycle.", parameters![
            ANY_ORDER, SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, TRACE, CORRELATIONS, TARGET, SECONDS, PATTERNS,
        ], &[NETWORK, "data rows = random_patterns(2, 16)\nlearn hebbian on rows", "simulate hopfield(start = corrupt(rows, 0.1))"]),
        builtin("gibbs", SimulateRule::Gibbs, "Each unit is drawn given the others, so a spin or a bit flips with probability 1 / (1 + exp(ΔE / T)).", LOCAL, &[MAGNET, "simulate gibbs(temperature = 3, sweeps = 5000)"]),
        builtin("metropolis", SimulateRule::Metropolis, "Each unit is offered a flip, another class or [a step](specs.md#integers-real-units-and-angles), and takes it with probability min(1, exp(-ΔE / T)), or 0.9 if a flip has ΔE = 0.", LOCAL, &[MAGNET, "simulate metropolis(temperature = 3)"]),
        builtin("tempering", SimulateRule::Tempering, "Parallel tempering: each chain samples at several temperatures, and swaps states between them.", parameters![
            FROM, TO, REPLICAS, SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, CORRELATIONS, OVERLAP, TARGET, SECONDS,
        ], &[MAGNET, "simulate tempering(from = 4, to = 2)"]),
        builtin("swendsen_wang", SimulateRule::SwendsenWang, "Each sweep joins the units into random clusters, and [moves each as a whole](sampling.md#cluster-updates). It takes pairs of spins or bits, or Potts terms.", parameters![
            CLUSTER_TEMPERATURE, SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, CORRELATIONS, OVERLAP, TARGET, SECONDS,
        ], &[MAGNET, "simulate swendsen_wang(2.27)"]),
        builtin("mean_field", SimulateRule::MeanField, "Each unit takes its mean, given the means of the others. At a fixed temperature, it stops when no mean changes.", parameters![
            TEMPERATURE, ORDER, SWEEPS, WARMUP, CHAINS, SAMPLES, START, CLAMP, TRACE, CORRELATIONS, TARGET, SECONDS,
        ], &[MAGNET, "simulate mean_field(temperature = 3)"]),
        builtin("draw", SimulateRule::Draw, "Draws states from the model's distribution, as near to independent as it can, and [chooses the method itself](sampling.md#drawing-states).", parameters![
            COUNT, DRAW_TEMPERATURE, CLAMP,
            SECONDS.with_presence(Optional("until the states are independent, or about a minute's work")).with_doc("the most time to use"),
        ], &[MAGNET, "simulate draw(count = 100, temperature = 3)"]),
        builtin("minimize", SimulateRule::Minimize, "Searches for the feasible states of lowest energy, and [chooses the methods itself](optimisation.md).", parameters![
            SECONDS.with_presence(Optional("until more work has ceased to help")).with_doc("the time to use"),
            WORK,
            TARGET.with_doc("stop once the states to be kept are at or below this energy"),
            KEEP,
            START.with_doc("states to improve on. The result is never worse than one that is feasible"),
            CLAMP.with_doc("states whose known cells stay fixed. Each row is a problem of its own"),
        ], &[NETWORK, "energy = -coupling(w, weights = normal(0, 1))", "simulate minimize(keep = 3)"]),
    ])
};

impl SimulateRule {
    /// Only the default step has `inputs`: the rows that it takes the values of the input layers from.
    pub fn lower(self, arguments: &Arguments, inputs: Option<&Located>, env: &mut StepEnv) -> Option<Action> {
        // `start = random` is the same as no start.
        let start = arguments.optional(START).filter(|start| !matches!(start.value, Value::Choice(_)));
        let clamp = arguments.optional(CLAMP);
        let given = [start.as_ref(), clamp.as_ref()];
        let [start, clamp] = given.map(|cue| cue.map(|cue| partial_states(cue, self == Self::MeanField, env)));
        let clamp = clamp.or_else(|| inputs.map(|rows| leading_inputs(rows, env)));
        let cues = Cues { start: if_given(start)?, clamp: if_given(clamp)? };
        let spans = given.into_iter().flatten().map(|cue| cue.span);
        common_row_count(cues.given().map(|states| states.known.rows()).zip(spans), env)?;
        let target = arguments.optional(TARGET);
        let seconds = arguments.optional(SECONDS);
        if let [Term { kind: TermKind::Cut(_), factor: ..0.0, .. }] = env.graph.energy.terms[..]
            && !env.graph.has_formulas()
            && target > Some(env.graph.energy.constant)
        {
            let message = "`target` is an energy, and here that is minus the cut";
            let help = "put a minus in front of the cut that you want";
            env.diagnostics.emit(Code::Suspect, arguments.span_of(TARGET), message, help);
        }
        let local = |dynamics| Rule::Local(dynamics, arguments.get(TEMPERATURE));
        let rule = match self {
            Self::Hopfield => Rule::Local(Dynamics::Hopfield, Temperature::Given(Schedule::Constant(0.0))),
            Self::Gibbs => local(Dynamics::Gibbs),
            Self::Metropolis => local(Dynamics::Metropolis),
            Self::Tempering => Rule::Tempering(ladder(arguments, env)?),
            Self::SwendsenWang => Rule::Clusters(
                arguments.optional(CLUSTER_TEMPERATURE).unwrap_or(Temperature::Given(Schedule::Constant(1.0))),
            ),
            Self::MeanField => local(Dynamics::MeanField),
            Self::Draw => {
                let rule = Rule::Draw(Temperature::Given(Schedule::Constant(arguments.get(DRAW_TEMPERATURE))));
                let simulation =
                    Simulation { rule, chains_per_row: arguments.get(COUNT), cues, seconds, ..Simulation::annealing() };
                check_against_model(&simulation, arguments, env)?;
                return Some(Action::Simulate(simulation.into()));
            }
            Self::Minimize => {
                let keep = arguments.get(KEEP);
                let sweeps = arguments.optional(WORK);
                let minimization = Minimization { cues, keep, target, seconds, sweeps };
                check_minimization(&minimization, arguments, env)?;
                return Some(Action::Minimize(minimization.into()));
            }
        };
        let overlap = arguments.optional(OVERLAP) == Some(true);
        let is_by_row = given.into_iter().flatten().any(has_rows) || inputs.is_some();
        let default_chains = if is_by_row { 1 + usize::from(overlap) } else { 64 };
        let simulation = Simulation {
            rule,
            order: order(arguments, env)?,
            sweeps: arguments.get(SWEEPS),
            warmup: warmup(arguments, env)?,
            chains_per_row: arguments.optional(CHAINS).unwrap_or(default_chains),
            samples: arguments.get(SAMPLES),
            cues,
            patterns: if_given(arguments.optional(PATTERNS).map(|rows| patterns(&rows, env)))?,
            trace: arguments.optional(TRACE) == Some(true),
            correlations: arguments.get(CORRELATIONS),
            overlap,
            target,
            seconds,
            is_driven: env.graph.is_driven(),
            schedule_name: arguments.optional(SCHEDULE_NAME).flatten(),
        };
        check_against_model(&simulation, arguments, env)?;
        check_clusters(&simulation, arguments, env)?;
        check_overlap(&simulation, arguments, env)?;
        Some(Action::Simulate(Box::new(simulation)))
    }

    /// Whether it works on a Hebbian network that keeps its patterns instead of a weight matrix.
    pub fn runs_on_patterns(self, arguments: &Arguments) -> bool {
        let anneals = matches!(arguments.optional(TEMPERATURE), Some(Temperature::Anneal));
        match self {
            Self::Hopfield | Self::Gibbs | Self::Metropolis => !anneals && !arguments.get(CORRELATIONS),
            Self::Tempering | Self::SwendsenWang | Self::MeanField | Self::Minimize | Self::Draw => false,
        }
    }
}

fn patterns(rows: &Located, env: &mut StepEnv) -> Option<Arc<RecallPatterns>> {
    let are_bits = env.graph.layers.first()?.kind.is_two_valued();
    let is_alike = |kind: UnitKind| match kind {
        UnitKind::Integer(_) | UnitKind::Real(_) => !are_bits,
        _ => are_bits && kind.is_two_valued(),
    };
    if let Some(layer) = env.graph.layers.iter().find(|layer| !is_alike(layer.kind) || layer.role == Role::Hidden) {
        let message = format!(
            "recall is scored on visible spins or bits, or else on integers and real units, and `{}` is not such a layer",
            layer.name
        );
        return env.diagnostics.fail(Code::Model, rows.span, message, "write the overlap as a `measure`");
    }
    let rows = examples(rows, Purpose::Scoring, env)?;
    let values = (0..rows.count).flat_map(|row| rows.state(env.graph, row));
    Some(Arc::new(if are_bits {
        RecallPatterns::Bits(rows.bits(env.graph))
    } else {
        RecallPatterns::Values(values.collect())
    }))
}

/// False for a map that gives each layer a single value.
fn has_rows(cue: &Located) -> bool {
    let Value::Map(entries) = &cue.value else { return true };
    entries.iter().any(|(_, entry)| matches!(entry.value, Value::Data(_) | Value::List(_)))
}

/// The length of the warm-up, which must leave enough sweeps for the samples.
fn warmup(arguments: &Arguments, env: &StepEnv) -> Option<usize> {
    let sweeps = arguments.get(SWEEPS);
    let samples = arguments.get(SAMPLES);
    let warmup = arguments.optional(WARMUP).unwrap_or(sweeps / 4);
    let (span, message, help) = if warmup >= sweeps {
        let message = format!("a warm-up of {warmup} leaves none of the {sweeps} sweeps");
        (arguments.span_of(WARMUP), message, "`sweeps` counts the warm-up too; raise it")
    } else if samples > sweeps - warmup {
        let message =
            format!("{samples} samples need as many sweeps after the warm-up, and there are {}", sweeps - warmup);
        (arguments.span_of(SAMPLES), message, "raise `sweeps`, or use more `chains`")
    } else {
        return Some(warmup);
    };
    env.diagnostics.fail(Code::Range, span, message, help)
}

fn ladder(arguments: &Arguments, env: &StepEnv) -> Option<Ladder> {
    let from = arguments.optional(FROM);
    let to = arguments.optional(TO);
    let default_replicas = (env.graph.units().isqrt().max(1)).next_multiple_of(8).min(64);
    let (replicas, is_tuned) = match arguments.optional(REPLICAS).map(|given| given.value) {
        Some(Value::Number(count)) => (count as usize, false),
        Some(_auto) => (default_replicas, true),
        None => (default_replicas, false),
    };
    let ratio = from.zip(to).map_or(1.0, |(from, to)| from / to);
    if ratio.max(ratio.recip()) > Ladder::MAX_RATIO {
        let message = format!("`from` and `to` differ by a factor of over {:e}", Ladder::MAX_RATIO);
        return env.diagnostics.fail(Code::Range, arguments.span_of(TO), message, "a factor of 10 suits most models");
    } else if replicas > limits::REPLICAS {
        let message = format!("{} replicas are over the limit of {}", grouped(replicas), grouped(limits::REPLICAS));
        return env.diagnostics.fail(Code::Limit, arguments.span_of(REPLICAS), message, "a few dozen suit most models");
    } else if ratio < 1.0 {
        let message = "the results are those at `to`, which is the hotter end";
        env.diagnostics.emit(Code::Suspect, arguments.span_of(TO), message, "write the hot end first");
    }
    Some(Ladder { is_tuned, ..Ladder::geometric(from, to, replicas) })
}

fn check_minimization(minimization: &Minimization, arguments: &Arguments, env: &StepEnv) -> Option<()> {
    if minimization.keep > KEPT_STATES {
        let message = format!("{} states are over the limit of {}", grouped(minimization.keep), grouped(KEPT_STATES));
        let help = "`gibbs(samples = ...)` draws many low states";
        return env.diagnostics.fail(Code::Limit, arguments.span_of(KEEP), message, help);
    }
    check_states(&minimization.cues, "use `gibbs(temperature = anneal)`", arguments, env)
}

/// For a rule that takes only discrete states. `gaussian_help` says what to use for other units.
pub fn check_states(cues: &Cues, gaussian_help: &str, arguments: &Arguments, env: &StepEnv) -> Option<()> {
    let simulation = Simulation { cues: cues.clone(), ..Simulation::annealing() };
    let rule = arguments.callee;
    if let Some(Layer { name, .. }) = env.graph.layers.iter().find(|layer| layer.kind == UnitKind::Gaussian) {
        let message = format!("`{rule}` chooses among a unit's states, and `{name}` is gaussian");
        env.diagnostics.fail(Code::Model, arguments.span, message, gaussian_help)
    } else if simulation.has_means(env.graph) {
        let message = format!("`{rule}` needs states, and some inputs lie between them");
        env.diagnostics.fail(Code::Model, arguments.span_of(CLAMP), message, "use `binarize`")
    } else {
        check_against_model(&simulation, arguments, env)
    }
}

fn check_against_model(simulation: &Simulation, arguments: &Arguments, env: &StepEnv) -> Option<()> {
    let layers = &env.graph.layers;
    let clamp = simulation.cues.clamp.as_ref();
    let is_clamped = |unit| clamp.is_some_and(|clamp| (0..clamp.known.rows()).all(|row| clamp.known.get(row, unit)));
    let is_unclamped_input = |layer: &&Layer| layer.role == Role::Input && !layer.units().all(is_clamped);
    let is_free_gaussian = |layer: &&Layer| layer.kind == UnitKind::Gaussian && layer.role != Role::Input;
    let is_hopfield = simulation.dynamics() == Dynamics::Hopfield;
    let has_infinite_temperature = simulation.schedule().is_some_and(|schedule| !schedule.is_finite());
    let refuse = |span, message: &str, help: &str| env.diagnostics.fail(Code::Model, span, message, help);
    let formulas = &env.graph.formulas;
    let is_bound = formulas.rules_out_states();
    if is_hopfield && let Some(Layer { name, .. }) = layers.iter().find(|layer| layer.kind == UnitKind::Gaussian) {
        let message = format!("`hopfield` chooses among a unit's states, and `{name}` is gaussian");
        refuse(arguments.span, &message, "`gibbs(temperature = 0)` takes each unit to its lowest energy")
    } else if is_hopfield && simulation.has_means(env.graph) {
        let message = "`hopfield` needs states, and some inputs lie between them";
        refuse(arguments.span_of(CLAMP), message, "use `binarize`, or `gibbs(temperature = 0)`")
    } else if formulas.general().is_some() && simulation.has_means(env.graph) {
        let message = "this model's formulas need states, and some inputs lie between them";
        refuse(arguments.span_of(CLAMP), message, "use `binarize`")
    } else if let Some(Layer { name, .. }) = layers.iter().find(|layer| layer.kind.moves_by_steps())
        && simulation.order == Order::Synchronous
    {
        let message = format!("`{name}` moves by steps, which are taken one unit at a time");
        refuse(arguments.span_of(ORDER), &message, "use `random` or `sequential`")
    } else if let Some(Layer { name, kind, .. }) = env.graph.interval_layer()
        && simulation.trace
    {
        let message = format!("`trace` lists each unit's field, and `{name}` is {}, which has none", kind.name());
        refuse(arguments.span_of(TRACE), &message, "`samples` keeps whole states")
    } else if is_bound && simulation.order == Order::Synchronous {
        let message = "units that all change at once could break a constraint, or spoil a permutation";
        refuse(arguments.span_of(ORDER), message, "use `random` or `sequential`")
    } else if let Some(Layer { name, .. }) = layers.iter().find(|layer| repeats_a_number(layer, &simulation.cues)) {
        let message = format!("`start` and `clamp` together give two units of `{name}` the same number");
        refuse(arguments.span_of(START), &message, "make the start agree with the clamp")
    } else if simulation.is_driven && simulation.trace {
        let message = "`trace` follows one energy, and a schedule changes this one";
        refuse(arguments.span_of(TRACE), message, "`samples` keeps whole states")
    } else if formulas.has_exchanges() && simulation.trace {
        let message = "`trace` lists updates of single units, and here units exchange their values";
        refuse(arguments.span_of(TRACE), message, "`samples` keeps whole states")
    } else if let Some(Layer { name, .. }) = layers.iter().find(is_unclamped_input) {
        let message = format!("`{name}` is an input, and some of its units are given no value");
        let help = format!("the model is of the other units given these; write `clamp = {{{name}: ROWS}}`");
        refuse(arguments.span_of(CLAMP), &message, &help)
    } else if has_infinite_temperature && let Some(Layer { name, .. }) = layers.iter().find(is_free_gaussian) {
        let message = format!("`{name}` is gaussian, and has no distribution at T = inf");
        refuse(arguments.span_of(TEMPERATURE), &message, "its variance is T; use a finite one")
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
    if simulation.overlap && simulation.has_real_values(env.graph) {
        let message = "`overlap` compares states, and some units hold real values or wide integers";
        env.diagnostics.fail(Code::Model, arguments.span_of(OVERLAP), message, "keep `samples`, and compare those")
    } else if simulation.overlap && simulation.chains_per_row % 2 == 1 {
        let message = "`overlap` pairs the chains, and their number is odd";
        env.diagnostics.fail(Code::Model, arguments.span_of(CHAINS), message, "use an even number")
    } else {
        Some(())
    }
}

fn repeats_a_number(layer: &Layer, cues: &Cues) -> bool {
    let repeats = |row| {
        let mut given = layer.units().filter_map(|unit| cues.value(row, unit, layer.kind));
        let mut is_taken = vec![false; layer.size()];
        given.any(|number| std::mem::replace(&mut is_taken[number as usize], true))
    };
    layer.kind.is_permutation() && (0..cues.rows()).any(repeats)
}
