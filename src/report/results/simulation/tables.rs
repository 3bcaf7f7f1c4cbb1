//! The result of a `simulate` step as tables.

use ebmc_algorithms::sample::{Trace, Update};
use ebmc_core::graph::{Dynamics, Graph};
use ebmc_core::model::Model;
use ebmc_core::wording::{fixed, number};

use super::trajectory::Trajectory;
use super::{quantities, recall, text_pictures};
use crate::report::body::{Align, Body, BodyItem, row};
use crate::report::quantities::Quantities;
use crate::report::text::{MAX_UNITS_PRINTED, slot_name, state_text};
use crate::run::Simulated;

pub fn body(model: &Model, simulated: &Simulated) -> Body {
    let graph = model.graph();
    let driven = if simulated.simulation.is_driven { Trajectory::of(graph, simulated) } else { None };
    let parts = [
        simulated.sampled.trace.as_ref().map(|traced| trace(graph, traced)).unwrap_or_default(),
        recall::table(graph, simulated),
        driven.map(|trajectory| trajectory.table()).unwrap_or_default(),
        facts(model, simulated),
        means(graph, simulated),
    ];
    let mut body = Body::default();
    for part in parts.into_iter().filter(|part| !part.is_empty()) {
        if !body.is_empty() {
            body += Body::blank_line();
        }
        body += part;
    }
    body + BodyItem::TerminalOnly(text_pictures::cues_and_results(graph, simulated)).into()
}

/// The recall of patterns has a table of its own, and needs only the measures beside it.
fn facts(model: &Model, simulated: &Simulated) -> Body {
    let has_patterns = model.patterns().is_some() || simulated.simulation.patterns.is_some();
    if simulated.simulation.dynamics() == Dynamics::Hopfield && has_patterns {
        let mut measures = Quantities::default();
        quantities::declare_measures(&mut measures, model.graph(), simulated);
        return measures.to_table();
    }
    quantities::summary(model, simulated).to_table()
}

/// Each unit's mean in a small model, and any correlations, for each of the first rows.
fn means(graph: &Graph, Simulated { simulation, sampled, .. }: &Simulated) -> Body {
    const MAX_ROWS: usize = 8;
    let is_mean_field = simulation.dynamics() == Dynamics::MeanField;
    let is_wanted = is_mean_field || simulation.is_stationary() || simulation.correlations;
    let Some(means) = sampled.means.as_ref().filter(|_| is_wanted) else { return Body::default() };
    if graph.slots() > MAX_UNITS_PRINTED {
        let note = Body::note("correlations are in correlations.npy, with --out");
        return if simulation.correlations { note } else { Body::default() };
    }
    let rows = simulation.cues.rows();
    let decimals = if is_mean_field { 6 } else { 3 };
    let title = |row: usize| if rows > 1 { format!("mean for cue {}", row + 1) } else { "mean".into() };
    let line = |name: String, values: &[f64], index: usize| {
        let cells = values.chunks(values.len() / rows).take(MAX_ROWS).map(|row| fixed(row[index], decimals));
        [name].into_iter().chain(cells).collect()
    };
    let first = if simulation.correlations { "unit or pair" } else { "unit" };
    let titles = [first.into()].into_iter().chain((0..rows.min(MAX_ROWS)).map(title)).collect();
    let mut lines: Vec<_> = (0..graph.slots()).map(|slot| line(slot_name(graph, slot), &means.slots, slot)).collect();
    if simulation.correlations {
        for (edge, ends) in means.edges.iter().enumerate() {
            let name = ends.map(|slot| slot_name(graph, slot as usize)).join(" ");
            lines.push(line(name, &means.products, edge));
        }
    }
    Body::table(&[Align::Left, Align::Right], titles, lines)
}

fn trace(graph: &Graph, Trace { start, start_energy, updates }: &Trace) -> Body {
    let state = if start.len() <= MAX_UNITS_PRINTED {
        format!("from {}", state_text(graph, start.iter().copied()))
    } else {
        "starting".into()
    };
    let lines = updates.iter().map(|&Update { sweep, unit, field, value, old_value, energy, .. }| {
        let remark = if value != old_value && value.fract() == 0.0 { "flipped" } else { "" };
        row([&sweep.to_string(), &graph.unit_name(unit), &number(field), &number(value), &number(energy), remark])
    });
    let table = Body::table(&[Align::Right], row(["sweep", "unit", "field", "new value", "energy"]), lines);
    Body::note(format!("the first chain, {state} at energy {}", number(*start_energy))) + table
}
