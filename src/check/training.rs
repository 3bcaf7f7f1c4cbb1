//! Checks the gradient rules and the `evaluate` rules, and works out their defaults.

use super::arguments::Arguments;
use super::value::Located;
use super::{Checker, if_given};
use crate::diagnostic::{Code, Span};
use crate::exact::Split;
use crate::graph::{Evaluation, GradientRule, Method, Schedule, Score, Temperature, Training, UnitKind};
use crate::plan::likelihood_work;

/// Units visited: the most for `method = auto` to be exact, and the most that is ever attempted.
const QUICK_WORK: f64 = 2e9;
const MOST_WORK: f64 = 2e11;
/// Edges and units visited for one exact update.
const MOST_UPDATE_WORK: f64 = 2e9;

/// By default, enough epochs for this many updates.
const SAMPLED_UPDATES: usize = 10_000;
const EXACT_UPDATES: usize = 1000;

impl Checker<'_> {
    pub(super) fn training(&mut self, arguments: &Arguments, data: &Located) -> Option<Training> {
        let (data, validation) =
            (self.examples(data, true), arguments.get("validate").map(|rows| self.examples(rows, false)));
        self.refuse_unlearnable(arguments.span)?;
        let (data, validation, graph) = (data?, if_given(validation)?, &self.graph);
        let rule = match arguments.builtin.name {
            "exact" => GradientRule::Exact,
            "cd" => GradientRule::Cd,
            _ => GradientRule::Pcd,
        };
        let (is_exact, is_adam, rows) =
            (rule == GradientRule::Exact, arguments.choice("optimizer") == "adam", data.count());
        let count = |name| arguments.optional(name, Arguments::count);
        let batch = count("batch").unwrap_or(if is_exact { rows } else { (rows / 50).clamp(20, 100) }).min(rows);
        let updates = if is_exact { EXACT_UPDATES } else { SAMPLED_UPDATES };
        // The more units hear a change, the smaller it must be. Between spins a weight has 4 times the effect,
        // and 4 times the slope, which Adam does not see.
        let size = (1000.0 / graph.units() as f64).sqrt().min(2.5);
        let range = if graph.layers.iter().any(|layer| layer.kind == UnitKind::Spin) { 4.0f64 } else { 1.0 };
        let first_rate = if is_exact {
            0.05
        } else if is_adam {
            0.003 * size / range
        } else {
            0.02 * size / range.powi(2)
        };
        let every_layer_has_bias = (0..graph.layers.len()).all(|layer| graph.has_bias(layer));
        let training = Training {
            rule,
            k: count("k").unwrap_or(0),
            chains: count("chains").unwrap_or(batch.max(64)),
            is_sampled: arguments.optional("sampled", Arguments::flag).unwrap_or(false),
            epochs: count("epochs").unwrap_or(updates.div_ceil(rows.div_ceil(batch)).max(20)),
            rate: match arguments.optional("rate", Arguments::temperature) {
                Some(Temperature::Given(rate)) if rate.is_finite() => rate,
                None => Schedule::Linear { from: first_rate, to: 0.0 },
                Some(_) => {
                    return self.fail(
                        Code::Range,
                        arguments.span_of("rate"),
                        "this is not a learning rate",
                        "write a finite number, or a schedule such as `linear(0.05, 0)`",
                    );
                }
            },
            momentum: arguments.optional("momentum", Arguments::number).unwrap_or(if is_adam { 0.9 } else { 0.8 }),
            weight_decay: arguments.number("weight_decay"),
            is_centered: arguments.optional("centered", Arguments::flag).unwrap_or(every_layer_has_bias),
            is_adam,
            batch,
            data,
            validation,
        };
        let states = Split::of_all(graph).states() + batch as f64 * Split::of_hidden(graph).states();
        if training.momentum >= 1.0 {
            self.fail(
                Code::Range,
                arguments.span_of("momentum"),
                "a momentum of 1 never forgets a gradient",
                "use less, such as 0.9",
            )
        } else if training.is_centered && !every_layer_has_bias {
            let help = "give every layer a `bias` term, or leave `centered` out";
            self.fail(
                Code::Model,
                arguments.span_of("centered"),
                "centring moves the biases, and some layer has none",
                help,
            )
        } else if is_exact && states * (graph.edges() as f64 + graph.units() as f64) > MOST_UPDATE_WORK {
            let message = format!("an exact update would sum over 2^{} states", states.log2().floor());
            self.fail(Code::Limit, arguments.span, message, "`pcd` estimates the same gradient by sampling")
        } else {
            let validated =
                training.validation.as_ref().map(|rows| self.admit_rows(rows.count(), arguments.span_of("validate")));
            if_given(validated).map(|_| training)
        }
    }

    pub(super) fn evaluation(&mut self, arguments: &Arguments, data: &Located) -> Option<Evaluation> {
        let name = arguments.builtin.name;
        let data = self.examples(data, name == "features")?;
        self.admit_rows(data.count(), arguments.span)?;
        let whole = Split::of_all(&self.graph);
        let score = match (name, arguments.optional("method", Arguments::choice)) {
            ("energy", _) => Score::Energy,
            ("features", _) if self.graph.hidden_layers().is_empty() => {
                return self.fail(
                    Code::Model,
                    arguments.span,
                    "features are the means of hidden units, and there are none",
                    "declare a `hidden` layer",
                );
            }
            ("features", _) => Score::Features,
            (_, Some("exact")) if whole.work() > MOST_WORK => {
                let message = format!("an exact log Z would sum over 2^{} states", whole.enumerated_units);
                return self.fail(Code::Limit, arguments.span_of("method"), message, "use `method = ais`");
            }
            (_, Some("exact")) => Score::Likelihood(Method::Exact),
            (_, Some("auto")) if whole.work() <= QUICK_WORK => Score::Likelihood(Method::Exact),
            _ => Score::Likelihood(Method::Ais {
                chains: arguments.count("chains"),
                steps: arguments.optional("steps", Arguments::count),
            }),
        };
        Some(Evaluation { score, data })
    }

    /// Scoring a row sums over its hidden units.
    fn admit_rows(&mut self, rows: usize, span: Span) -> Option<()> {
        let coupled = Split::of_hidden(&self.graph).enumerated_units;
        if coupled == 0 || likelihood_work(&self.graph, rows) <= MOST_WORK {
            return Some(());
        }
        let message = format!("the hidden units are coupled, so each row would need a sum over 2^{coupled} states");
        self.fail(Code::Limit, span, message, "use fewer coupled hidden units, or fewer rows")
    }
}
