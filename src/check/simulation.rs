//! Checks the arguments of a `simulate` step against one another and the model.

use super::arguments::Arguments;
use super::value::Value;
use super::{Checker, if_given};
use crate::diagnostic::Code;
use crate::graph::{Cues, Dynamics, Order, Schedule, Simulation, Temperature};

impl Checker<'_> {
    pub(super) fn simulation(&mut self, arguments: &Arguments) -> Option<Simulation> {
        let given = |name| arguments.get(name).filter(|given| !matches!(given.value, Value::Choice(_)));
        let [start, clamp] = ["start", "clamp"].map(|name| given(name).map(|given| self.partial_states(given)));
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
            Value::Map(entries) => entries.iter().any(|(_, entry)| !matches!(entry.value, Value::Number(_))),
            _ => true,
        });
        Some(Simulation {
            dynamics: match arguments.builtin.name {
                "hopfield" => Dynamics::Hopfield,
                "gibbs" => Dynamics::Gibbs,
                _ => Dynamics::Metropolis,
            },
            temperature: (arguments.optional("temperature", Arguments::temperature))
                .unwrap_or(Temperature::Given(Schedule::Constant(0.0))),
            order: match arguments.optional("order", Arguments::choice) {
                Some("sequential") => Order::Sequential,
                Some("random") => Order::Random,
                Some(_) => Order::Synchronous,
                None => Order::Auto,
            },
            chains_per_row: arguments.optional("chains", Arguments::count).unwrap_or(if has_rows { 1 } else { 64 }),
            trace: arguments.flag("trace"),
            sweeps,
            warmup,
            samples,
            cues,
        })
    }
}
