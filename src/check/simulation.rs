//! Checks the arguments of a `simulate` step against one another and the model.

use super::arguments::Arguments;
use super::value::{Located, Value};
use super::{Checker, if_given};
use crate::diagnostic::Code;
use crate::graph::{
    Cues, Dynamics, Ladder, Layer, Order, Role, Rule, Schedule, Simulation, Temperature, Term, TermKind, UnitKind,
};
use crate::limits::REPLICAS;
use crate::wording::grouped;

impl Checker<'_> {
    /// `inputs` are rows to take the inputs from, for a step that the spec did not write.
    pub(super) fn simulation(&mut self, arguments: &Arguments, inputs: Option<&Located>) -> Option<Simulation> {
        let dynamics = match arguments.builtin.name {
            "hopfield" => Dynamics::Hopfield,
            "gibbs" | "tempering" => Dynamics::Gibbs,
            "metropolis" => Dynamics::Metropolis,
            _ => Dynamics::MeanField,
        };
        let given = |name| arguments.get(name).filter(|given| !matches!(given.value, Value::Choice(_)));
        let [start, clamp] = ["start", "clamp"]
            .map(|name| given(name).map(|given| self.partial_states(given, dynamics == Dynamics::MeanField)));
        let clamp = clamp.or_else(|| inputs.map(|rows| self.first_inputs(rows)));
        let (sweeps, samples) = (arguments.count("sweeps"), arguments.count("samples"));
        let warmup = arguments.optional("warmup", Arguments::count).unwrap_or(sweeps / 4);
        if warmup >= sweeps {
            let message = format!("a warm-up of {warmup} leaves none of the {sweeps} sweeps");
            return self.fail(
                Code::Range,
                arguments.span_of("warmup"),
                message,
                "`sweeps` counts the warm-up too; raise it",
            );
        }
        if samples > sweeps - warmup {
            let message =
                format!("{samples} samples need as many sweeps after the warm-up, and there are {}", sweeps - warmup);
            return self.fail(
                Code::Range,
                arguments.span_of("samples"),
                message,
                "raise `sweeps`, or use more `chains`",
            );
        }

        let cues = Cues { start: if_given(start)?, clamp: if_given(clamp)? };
        let spans = ["start", "clamp"].into_iter().filter_map(given).map(|given| given.span);
        self.common_rows(cues.given().map(|states| states.known.rows()).zip(spans))?;
        let has_rows = ["start", "clamp"].into_iter().filter_map(given).any(|given| match &given.value {
            Value::Map(entries) => {
                entries.iter().any(|(_, entry)| matches!(entry.value, Value::Data(_) | Value::List(_)))
            }
            _ => true,
        });
        let simulation =
            Simulation {
                rule: match arguments.builtin.name {
                    "tempering" => Rule::Tempering(self.ladder(arguments)?),
                    "hopfield" => Rule::Local(dynamics, Temperature::Given(Schedule::Constant(0.0))),
                    _ => Rule::Local(dynamics, arguments.temperature("temperature")),
                },
                order: match arguments.optional("order", Arguments::choice) {
                    Some("sequential") => Order::Sequential,
                    Some("random") => Order::Random,
                    Some(_) => Order::Synchronous,
                    None => Order::Auto,
                },
                chains_per_row: arguments
                    .optional("chains", Arguments::count)
                    .unwrap_or(if has_rows || inputs.is_some() { 1 } else { 64 }),
                trace: arguments.optional("trace", Arguments::flag) == Some(true),
                correlations: arguments.flag("correlations"),
                target: arguments.optional("target", Arguments::number),
                seconds: arguments.optional("seconds", Arguments::number),
                sweeps,
                warmup,
                samples,
                cues,
            };
        if let [Term { kind: TermKind::Cut(_), factor: ..0.0, .. }] = self.graph.energy.terms[..]
            && simulation.target > Some(self.graph.energy.constant)
        {
            let message = "`target` is an energy, and here that is minus the cut";
            self.warn(
                Code::Suspect,
                arguments.span_of("target"),
                message,
                "put a minus in front of the cut that you want",
            );
        }
        self.refuse_meaningless_run(&simulation, arguments).map(|()| simulation)
    }

    fn ladder(&mut self, arguments: &Arguments) -> Option<Ladder> {
        let [from, to] = ["from", "to"].map(|end| arguments.optional(end, Arguments::number));
        let suited = (self.graph.units().isqrt().max(1)).next_multiple_of(8).min(64);
        let replicas = arguments.optional("replicas", Arguments::count).unwrap_or(suited);
        let ratio = from.zip(to).map_or(1.0, |(from, to)| from / to);
        if ratio.max(ratio.recip()) > Ladder::WIDEST_RATIO {
            let message = format!("`from` and `to` differ by a factor of over {:e}", Ladder::WIDEST_RATIO);
            return self.fail(Code::Range, arguments.span_of("to"), message, "a factor of 10 suits most models");
        } else if replicas > REPLICAS {
            let message = format!("{} replicas are over the limit of {}", grouped(replicas), grouped(REPLICAS));
            return self.fail(Code::Limit, arguments.span_of("replicas"), message, "a few dozen suit most models");
        } else if ratio < 1.0 {
            let message = "the results are those at `to`, which is the hotter end";
            self.warn(Code::Suspect, arguments.span_of("to"), message, "write the hot end first");
        }
        Some(Ladder { from, to, replicas, own_cues: Vec::new() })
    }

    fn refuse_meaningless_run(&mut self, simulation: &Simulation, arguments: &Arguments) -> Option<()> {
        let (layers, clamp) = (&self.graph.layers, simulation.cues.clamp.as_ref());
        let is_open = |layer: &&Layer| {
            let is_known =
                |unit| clamp.is_some_and(|clamp| (0..clamp.known.rows()).all(|row| clamp.known.get(row, unit)));
            layer.role == Role::Input && !layer.units().all(is_known)
        };
        let is_hopfield = simulation.dynamics() == Dynamics::Hopfield;
        let is_too_hot = simulation.schedule().is_some_and(|schedule| !schedule.is_finite());
        let (name, message, help) = if let Some(layer) =
            layers.iter().find(|layer| is_hopfield && !layer.kind.is_two_valued())
        {
            let message = format!(
                "`hopfield` gives each unit the sign of its field, and `{}` is {}, which has no two states to choose from",
                layer.name,
                layer.kind.name()
            );
            ("", message, "`gibbs(temperature = 0)` takes each unit to its lowest energy".into())
        } else if is_hopfield && simulation.needs_values(&self.graph) {
            (
                "clamp",
                "`hopfield` needs states, and some inputs lie between them".into(),
                "use `binarize`, or `gibbs(temperature = 0)`".into(),
            )
        } else if let Some(layer) = layers.iter().find(is_open) {
            let message = format!("`{}` is an input, and some of its units are given no value", layer.name);
            (
                "clamp",
                message,
                format!("the model is of the other units given these; write `clamp = {{{}: ROWS}}`", layer.name),
            )
        } else if let Some(layer) =
            layers.iter().find(|layer| is_too_hot && layer.kind == UnitKind::Gaussian && layer.role != Role::Input)
        {
            (
                "temperature",
                format!("`{}` is gaussian, and has no distribution at T = inf", layer.name),
                "its variance is T; use a finite one".into(),
            )
        } else {
            return Some(());
        };
        self.fail(Code::Model, arguments.span_of(name), message, help)
    }
}
