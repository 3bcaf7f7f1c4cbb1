//! Results as text, JSON and arrays. Nothing here writes to a terminal or a file.

pub mod arrays;
mod concerns;
pub mod diagnostics;
pub mod exact;
pub mod explain;
pub mod export;
mod grid;
pub mod json;
pub mod page;
mod picture;
mod recall;
pub mod scan;
mod scores;
mod simulation;
mod stability;
pub mod steps;
mod training;
pub mod verify;

use crate::graph::{Graph, Schedule, TermKind, UnitKind};
use crate::model::Model;
use crate::run::{Compiled, Outcome};
use crate::sample::States;
use crate::statistics::Estimate;
use crate::wording::{counted, excerpt, fixed, number, significant};

/// One line that says what the model is.
pub fn headline(compiled: &Compiled) -> String {
    let family = match compiled.family {
        "hopfield" => "Hopfield network",
        "rbm" => "Restricted Boltzmann machine",
        "dbm" => "Deep Boltzmann machine",
        _ => "Boltzmann machine",
    };
    let given = if compiled.graph.is_conditional() { ", conditional on its inputs" } else { "" };
    format!(
        "{family}{given}: {}, {}\n",
        counted(compiled.graph.units(), "unit"),
        counted(compiled.graph.edges(), "edge")
    )
}

pub fn warnings(model: &Model, outcome: &Outcome) -> Vec<String> {
    match outcome {
        Outcome::Simulated(simulated) => concerns::warnings(simulated),
        Outcome::Scored(_, scores) => scores::warnings(scores),
        Outcome::Trained(_, trained) => training::warning(trained).into_iter().collect(),
        Outcome::Pretrained(_, stages) => stages.iter().filter_map(training::warning).collect(),
        Outcome::Stored(retention) => stability::warning(model, retention).into_iter().collect(),
        Outcome::Stability(_) => Vec::new(),
    }
}

fn estimate(Estimate { mean, stderr }: Estimate) -> String {
    if stderr.is_nan() || stderr <= 1e-12 * mean.abs() {
        return number(mean);
    }
    format!("{} ± {}", to_error(mean, stderr), to_error(stderr, stderr))
}

/// A value, to the second digit of its standard error.
fn to_error(value: f64, stderr: f64) -> String {
    match 1.0 - stderr.log10().floor() {
        decimals @ -12.0..=12.0 => fixed(value, decimals.max(0.0) as usize),
        _ => significant(value, if value == stderr { 2 } else { 6 }),
    }
}

/// If the model is a cut or a file's objective and nothing else: which, and the value that an energy stands for.
fn goal_of(graph: &Graph, has_patterns: bool, energy: f64) -> Option<(&'static str, f64)> {
    let [term] = &graph.energy.terms[..] else { return None };
    let goal = match term.kind {
        TermKind::Cut(_) => "cut",
        TermKind::Quadratic(_) => "objective",
        _ => return None,
    };
    (term.factor != 0.0 && !has_patterns).then(|| (goal, (energy - graph.energy.constant) / term.factor))
}

/// "x3", or "y=cat" for a class.
fn slot_name(graph: &Graph, slot: usize) -> String {
    let id = graph.layer_of_slot(slot);
    let (layer, classes) = (&graph.layers[id], graph.layers[id].kind.slots());
    let (unit, class) =
        (graph.unit_name(layer.start + (slot - layer.first_slot) / classes), (slot - layer.first_slot) % classes);
    match classes {
        1 => unit,
        _ if graph.label_layer() == Some(id) => format!("{unit}={}", class_name(graph, class)),
        _ => format!("{unit}={class}"),
    }
}

/// A class's label, cut short and safe to print, or else its index.
fn class_name(graph: &Graph, class: usize) -> String {
    graph.labels.get(class).map_or(class.to_string(), |label| excerpt(label).trim_matches('`').into())
}

/// A value for each unit.
fn state_text(graph: &Graph, values: impl IntoIterator<Item = f64>) -> String {
    let sign = |kind, value| if kind == UnitKind::Spin && value > 0.0 { "+" } else { "" };
    let texts =
        graph.kinds().zip(values).map(|(kind, value)| format!("{}{}", sign(kind, value), significant(value, 4)));
    texts.collect::<Vec<_>>().join(" ")
}

fn row_text(graph: &Graph, states: &States, row: usize) -> String {
    state_text(graph, states.row(graph, row).map(f64::from))
}

/// A unit's value, which is an integer if it is whole.
fn json_value(value: f64) -> serde_json::Value {
    if value.fract() == 0.0 && value.abs() < 1e15 { (value as i64).into() } else { value.into() }
}

/// As it would be written in a spec.
fn schedule_text(schedule: &Schedule) -> String {
    match schedule {
        Schedule::Constant(value) => number(*value),
        Schedule::Linear { from, to } => format!("linear({}, {})", number(*from), number(*to)),
        Schedule::Geometric { from, to } => format!("geometric({}, {})", number(*from), number(*to)),
        Schedule::Logarithmic { from } => format!("logarithmic({})", number(*from)),
        Schedule::Steps(values) => format!("steps({})", list_text(values)),
    }
}

fn list_text(values: &[f64]) -> String {
    const MOST_SHOWN: usize = 8;
    let shown: Vec<String> = values.iter().take(MOST_SHOWN).map(|&value| number(value)).collect();
    format!("[{}{}]", shown.join(", "), if values.len() > MOST_SHOWN { ", ..." } else { "" })
}
