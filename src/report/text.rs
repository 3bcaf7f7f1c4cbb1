//! Pieces of text that several reports share.

use ebmc_algorithms::sample::States;
use ebmc_core::graph::{Examples, Family, Graph, Schedule, UnitKind};
use ebmc_core::model::Model;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::{counted, fixed, grouped, number, printable, significant};

use super::body::{Align, Body, row};
use super::record::{JsonRecord, record};
use crate::run::Compiled;

/// Weights and states are printed in full for a model of up to this many units.
pub const MAX_UNITS_PRINTED: usize = 16;

/// One line that says what the model is.
pub fn headline(compiled: &Compiled) -> String {
    let family = match compiled.family {
        Family::Hopfield => "Hopfield network",
        Family::Rbm => "Restricted Boltzmann machine",
        Family::Dbm => "Deep Boltzmann machine",
        Family::Boltzmann => "Boltzmann machine",
    };
    if let Some(general) = compiled.graph.formulas.general() {
        let conditions: usize = general.constraints.iter().map(|constraint| constraint.conditions.len()).sum();
        let constraints =
            if conditions > 0 { format!(", {}", counted(conditions, "constraint")) } else { String::new() };
        return format!("Energy-based model: {}{constraints}\n", counted(compiled.graph.units(), "unit"));
    }
    let given = if compiled.graph.is_conditional() { ", conditional on its inputs" } else { "" };
    format!(
        "{family}{given}: {}, {}\n",
        counted(compiled.graph.units(), "unit"),
        counted(compiled.graph.edges(), "edge")
    )
}

/// The lowered weights and biases, if the model is small.
pub fn weight_table(model: &Model) -> Body {
    let Some(model) = model.pairs().filter(|model| model.slots() <= MAX_UNITS_PRINTED) else { return Body::default() };
    let matrix = model.matrix();
    let has_bias = model.bias.iter().any(|&bias| bias != 0.0);
    let mut titles = vec!["weights".into()];
    let mut lines = Vec::new();
    for slot in 0..model.slots() {
        let name = slot_name(&model.graph, slot);
        titles.push(name.clone());
        let mut line = vec![name];
        line.extend((0..model.slots()).map(|other| significant(matrix[(slot, other)], 4)));
        if has_bias {
            line.push(significant(model.bias[slot], 4));
        }
        lines.push(line);
    }
    if has_bias {
        titles.push("bias".into());
    }
    Body::blank_line() + Body::table(&[Align::Left, Align::Right], titles, lines)
}

/// "13,600 rows (4,364 effective)"
pub fn rows_text(data: &Examples) -> String {
    let rows = counted(data.count, "row");
    if data.weights.is_none() {
        return rows;
    }
    let total = data.effective_rows();
    let total = if total < 100.0 { significant(total, 3) } else { grouped(total.round()) };
    format!("{rows} ({total} effective)")
}

pub fn rows_record(data: &Examples) -> JsonRecord {
    record! {"rows": data.count, "effective_rows": data.effective_rows()}
}

/// "3 of 4"
pub fn share_text(part: usize, whole: usize) -> String {
    format!("{} of {}", grouped(part), grouped(whole))
}

/// "1.23 ± 0.04", unless the error is unknown or only rounding.
pub fn with_error(Estimate { mean, stderr }: Estimate) -> Option<String> {
    if stderr > 1e-12 * mean.abs() {
        return Some(format!("{} ± {}", round_to_error(mean, stderr), round_to_error(stderr, stderr)));
    }
    None
}

pub fn estimate_text(estimate: Estimate) -> String {
    with_error(estimate).unwrap_or_else(|| number(estimate.mean))
}

/// A value, to the second digit of its standard error.
pub fn round_to_error(value: f64, stderr: f64) -> String {
    match 1.0 - stderr.log10().floor() {
        decimals @ -12.0..=12.0 => fixed(value, decimals.max(0.0) as usize),
        _ => significant(value, if value == stderr { 2 } else { 6 }),
    }
}

/// "x[3]", or "y=cat" for a class.
pub fn slot_name(graph: &Graph, slot: usize) -> String {
    let id = graph.layer_of_slot(slot);
    let layer = &graph.layers[id];
    let classes = layer.kind.slots();
    let unit = graph.unit_name(layer.start + (slot - layer.first_slot) / classes);
    let class = (slot - layer.first_slot) % classes;
    match classes {
        1 => unit,
        _ if graph.label_layer() == Some(id) => format!("{unit}={}", class_name(graph, class)),
        _ => format!("{unit}={class}"),
    }
}

/// A class's label, or else its index.
pub fn class_name(graph: &Graph, class: usize) -> String {
    graph.labels.get(class).map_or(class.to_string(), |label| printable(label))
}

/// Takes a value for each unit. Spins show their sign.
pub fn state_text(graph: &Graph, values: impl IntoIterator<Item = f64>) -> String {
    let sign = |kind, value| if kind == UnitKind::Spin && value > 0.0 { "+" } else { "" };
    let texts = graph.kinds().zip(values).map(|(kind, value)| match kind {
        UnitKind::Integer(_) => value.to_string(),
        _ => format!("{}{}", sign(kind, value), significant(value, 4)),
    });
    texts.collect::<Vec<_>>().join(" ")
}

/// "+−+" or "0110". Integers, and classes above 9, are set apart.
pub fn compact_state_text(graph: &Graph, values: &[i32]) -> String {
    let text = |(kind, &value): (UnitKind, &i32)| match kind {
        UnitKind::Spin => if value > 0 { "+" } else { "−" }.into(),
        _ => value.to_string(),
    };
    let separator = if graph.max_states() > 10 || graph.interval_layer().is_some() { " " } else { "" };
    graph.kinds().zip(values).map(text).collect::<Vec<String>>().join(separator)
}

pub fn row_text(graph: &Graph, states: &States, row: usize) -> String {
    state_text(graph, states.row(graph, row))
}

/// As it would be written in a spec.
pub fn schedule_text(schedule: &Schedule) -> String {
    match schedule {
        Schedule::Constant(value) => number(*value),
        Schedule::Linear { from, to } => format!("linear({}, {})", number(*from), number(*to)),
        Schedule::PiecewiseLinear(values) => format!("linear({})", list_text(values)),
        Schedule::Geometric { from, to } => format!("geometric({}, {})", number(*from), number(*to)),
        Schedule::Logarithmic { from } => format!("logarithmic({})", number(*from)),
        Schedule::Steps(values) => format!("steps({})", list_text(values)),
    }
}

pub fn list_text(values: &[f64]) -> String {
    const MAX_SHOWN: usize = 8;
    let shown: Vec<String> = values.iter().take(MAX_SHOWN).map(|&value| number(value)).collect();
    format!("[{}{}]", shown.join(", "), if values.len() > MAX_SHOWN { ", ..." } else { "" })
}

/// Each slot's mean, or the first few of many. `elsewhere` says where the rest are.
pub fn table_of_means(graph: &Graph, means: &[f64], elsewhere: &str) -> Body {
    const MAX_SHOWN: usize = 100;
    let shown = means.iter().take(if means.len() <= MAX_SHOWN { MAX_SHOWN } else { 10 });
    let left_out = means.len() - shown.len();
    let lines = shown.enumerate().map(|(slot, &mean)| row([&slot_name(graph, slot), &fixed(mean, 6)]));
    let table = Body::blank_line() + Body::table(&[Align::Left, Align::Right], row(["unit", "mean"]), lines);
    if left_out == 0 { table } else { table + Body::note(format!("... and {} more; {elsewhere}", grouped(left_out))) }
}
