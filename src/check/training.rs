//! Checks the gradient rules, and works out their defaults.

use super::arguments::Arguments;
use super::examples::Purpose;
use super::value::Located;
use super::{Checker, if_given};
use crate::diagnostic::Code;
use crate::exact::Marginalisation;
use crate::graph::{Examples, GradientRule, Graph, Schedule, Temperature, Training, UnitKind};

/// Weights and units visited for one exact update.
const MOST_UPDATE_WORK: f64 = 2e9;

/// By default, enough epochs for this many updates.
const SAMPLED_UPDATES: usize = 10_000;
const EXACT_UPDATES: usize = 1000;

/// A step's rows, and those that it is validated on.
pub type Rows = (Examples, Option<Examples>);

/// Where the default rate starts.
fn first_rate(graph: &Graph, rule: GradientRule, is_adam: bool, batches: usize) -> f64 {
    // The more units hear a change, the smaller it must be. Between spins or gaussians a weight has 4 times the effect
    // that it has between bits, and 4 times the slope, which Adam does not see. A doubled layer has twice of each.
    let size = (1000.0 / graph.slots() as f64).sqrt().min(2.5);
    let has = |kind| graph.layers.iter().any(|layer| layer.kind == kind);
    let range = if has(UnitKind::Spin) || graph.couples_gaussians() {
        4.0
    } else if has(UnitKind::Gaussian) {
        2.0
    } else {
        1.0
    };
    let range = range * if graph.has_doubled_layer() { 2f64.sqrt() } else { 1.0 };
    match (rule, is_adam) {
        (GradientRule::Exact, _) => 0.05 / (batches as f64).sqrt().min(5.0),
        (GradientRule::Backprop, true) => 0.004 * size,
        (GradientRule::Backprop, false) => 0.1,
        (_, true) => 0.003 * size / range,
        (_, false) => 0.02 * size / range.powi(2),
    }
}

/// Few rows pull the weights further than chains can mix, and a doubled layer pulls them much further.
fn weight_decay(graph: &Graph, rows: usize) -> f64 {
    (0.03 / (rows as f64).sqrt()).min(0.001) * if graph.has_doubled_layer() { 10.0 } else { 1.0 }
}

impl Checker<'_> {
    pub(super) fn training_rows(
        &mut self,
        arguments: &Arguments,
        data: &Located,
        [taught, scored]: [Purpose; 2],
    ) -> Option<Rows> {
        self.note_training_rows(data);
        let (examples, validation) =
            (self.examples(data, taught), arguments.get("validate").map(|rows| self.examples(rows, scored)));
        self.warn_of_wide_spread(examples.as_ref()?, data.span);
        Some((examples?, if_given(validation)?))
    }

    pub(super) fn training(&mut self, arguments: &Arguments, data: &Located) -> Option<Training> {
        let rows = self.training_rows(arguments, data, [Purpose::Learning, Purpose::Scoring]);
        self.refuse_unlearnable(arguments.span)?;
        self.settings(arguments, &self.graph.clone(), rows?)
    }

    /// `graph` is the model that learns, which may be a part of the whole.
    pub(super) fn settings(
        &mut self,
        arguments: &Arguments,
        graph: &Graph,
        (data, validation): Rows,
    ) -> Option<Training> {
        let rule = match arguments.builtin.name {
            "exact" => GradientRule::Exact,
            "cd" => GradientRule::Cd,
            "pcd" => GradientRule::Pcd,
            _ => GradientRule::Backprop,
        };
        let (is_exact, is_adam, rows) =
            (rule == GradientRule::Exact, arguments.choice("optimizer") == "adam", data.count);
        let (count, flag) =
            (|name| arguments.optional(name, Arguments::count), |name| arguments.optional(name, Arguments::flag));
        let batch = count("batch").unwrap_or(if is_exact { rows } else { (rows / 50).clamp(20, 100) }).min(rows);
        let (updates, batches) = (if is_exact { EXACT_UPDATES } else { SAMPLED_UPDATES }, rows.div_ceil(batch));
        let hidden = graph.hidden_layers();
        let are_hidden_coupled = hidden.iter().any(|&a| hidden.iter().any(|&b| graph.are_coupled(a, b)));
        let positive = arguments.optional("positive", Arguments::choice);
        let has_biases = graph.modelled_layers().into_iter().all(|layer| graph.has_bias(layer));
        let training = Training {
            rule,
            k: count("k").unwrap_or(0),
            chains: if graph.is_conditional() { rows } else { count("chains").unwrap_or(batch.max(64)) },
            is_sampled: flag("sampled").unwrap_or(false),
            is_mean_field: are_hidden_coupled
                && matches!(rule, GradientRule::Cd | GradientRule::Pcd)
                && positive.map_or(graph.family(false) == "dbm", |positive| positive == "mean_field"),
            epochs: count("epochs").unwrap_or(updates.div_ceil(batches).max(20)),
            rate: match arguments.optional("rate", Arguments::temperature) {
                Some(Temperature::Given(rate)) if rate.is_finite() => rate,
                None => Schedule::Linear { from: first_rate(graph, rule, is_adam, batches), to: 0.0 },
                Some(_) => {
                    let help = "write a finite number, or a schedule such as `linear(0.05, 0)`";
                    return self.fail(Code::Range, arguments.span_of("rate"), "this is not a learning rate", help);
                }
            },
            momentum: arguments.optional("momentum", Arguments::number).unwrap_or(if is_adam { 0.9 } else { 0.8 }),
            weight_decay: arguments.optional("weight_decay", Arguments::number).unwrap_or(weight_decay(graph, rows)),
            is_centered: flag("centered").unwrap_or(has_biases && rule != GradientRule::Backprop),
            is_adam,
            batch,
            data,
            validation,
        };
        let (code, name, message, help) = if training.momentum >= 1.0 {
            (Code::Range, "momentum", "a momentum of 1 never forgets a gradient".into(), "use less, such as 0.9")
        } else if training.is_centered && !has_biases {
            let help = "give every layer a `bias` term, or leave `centered` out";
            (Code::Model, "centered", "centring moves the biases, and some layer has none".into(), help)
        } else if graph.is_conditional() && count("chains").is_some() {
            (Code::Model, "chains", "with inputs, each row keeps a chain of its own".into(), "leave `chains` out")
        } else if let Some(sum) = too_large_to_sum(graph, batch).filter(|_| is_exact) {
            (
                Code::Limit,
                "",
                format!("an exact update would sum over {sum}"),
                "`pcd` estimates the same gradient by sampling",
            )
        } else {
            return Some(training);
        };
        self.fail(code, arguments.span_of(name), message, help)
    }
}

fn too_large_to_sum(graph: &Graph, batch: usize) -> Option<String> {
    let (model, hidden) = (Marginalisation::of_model(graph), Marginalisation::new(graph, graph.hidden_layers()));
    let is_free = |(a, b)| [a, b].iter().all(|layer| graph.modelled_layers().contains(layer));
    let pairs = graph.coupled_layers().into_iter().filter(|&pair| is_free(pair));
    let weights: f64 = pairs.map(|(a, b)| graph.layers[a].width() as f64 * graph.layers[b].width() as f64).sum();
    let sums = if graph.is_conditional() { batch } else { 1 };
    let states = sums as f64 * model.states + batch as f64 * (hidden.states - 1.0);
    let work = states * (weights.min(graph.weights()) + graph.slots() as f64) + model.work(0);
    (work > MOST_UPDATE_WORK).then(|| model.describe(graph))
}
