//! Results as text, JSON and arrays. Nothing here writes to a terminal or a file.

pub mod arrays;
pub mod diagnostics;
pub mod exact;
pub mod explain;
mod grid;
pub mod json;
mod picture;
mod recall;
mod scores;
mod stability;
pub mod steps;
mod training;

use crate::graph::{Graph, Schedule, TermKind, UnitKind};
use crate::model::Model;
use crate::run::{Compiled, Outcome};
use crate::sample::{Concern, States};
use crate::wording::{counted, excerpt, grouped, number, significant};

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
    let simulated = match outcome {
        Outcome::Simulated(simulated) => simulated,
        Outcome::Scored(_, scores) => return scores::warnings(scores),
        Outcome::Trained(_, trained) => return training::warning(trained).into_iter().collect(),
        Outcome::Pretrained(_, stages) => return stages.iter().filter_map(training::warning).collect(),
        Outcome::Stored(retention) => return stability::warning(model, retention).into_iter().collect(),
        Outcome::Stability(_) => return Vec::new(),
    };
    let describe = |concern: &Concern| {
        match *concern {
        Concern::Flat => "every weight and bias is zero; give `coupling` some `weights`, or add a `learn` step".into(),
        Concern::Unsettled(chains) => format!("{} still changed in the last sweep; raise `sweeps`", counted(chains, "chain")),
        Concern::Oscillating => "the fields are so small beside T that every unit flips in nearly every sweep, and the chains keep their start; use `gibbs`".into(),
        Concern::TraceCut(updates) => format!("the trace stops at its limit of {} updates", grouped(updates)),
    }
    };
    simulated.sampled.concerns.iter().map(describe).collect()
}

/// The cut that an energy stands for, if the model is a cut and nothing else.
fn cut_of(model: &Model, energy: f64) -> Option<f64> {
    match model.graph.energy.terms[..] {
        [ref term] if matches!(term.kind, TermKind::Cut(_)) && term.factor != 0.0 && model.patterns.is_none() => {
            Some((energy - model.graph.energy.constant) / term.factor)
        }
        _ => None,
    }
}

/// "x3": the layer's name and the unit's number within it, from 1.
fn unit_name(graph: &Graph, unit: usize) -> String {
    let layer = &graph.layers[graph.layer_of(unit)];
    let joint = if layer.name.ends_with(|c: char| c.is_ascii_digit()) { "." } else { "" };
    if layer.size() == 1 { layer.name.clone() } else { format!("{}{joint}{}", layer.name, unit - layer.start + 1) }
}

/// "x3", or "y=cat" for a class.
fn slot_name(graph: &Graph, slot: usize) -> String {
    let id = graph.layer_of_slot(slot);
    let (layer, classes) = (&graph.layers[id], graph.layers[id].kind.slots());
    let (unit, class) =
        (unit_name(graph, layer.start + (slot - layer.first_slot) / classes), (slot - layer.first_slot) % classes);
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
