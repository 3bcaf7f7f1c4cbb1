//! Turns the `start` and `clamp` of a simulation into partial states. Their rows may have unknown cells.

use std::sync::Arc;

use ebmc_core::bits::BitRows;
use ebmc_core::data::Dataset;
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{LayerId, PartialStates, Role, UnitKind};

use super::columns::{Location, assign_columns, check_cells, samples_as_rows};
use super::env::StepEnv;
use super::labels::{classes, named_class};
use super::networks::rows_for;
use crate::check::coerce::coerce;
use crate::check::diagnostics::collect_all;
use crate::check::signature::Type;
use crate::check::value::{Located, Value};

/// The columns, from `first` on, that fill one layer. A single row or a single column is broadcast.
pub(super) struct LayerCells {
    pub layer: LayerId,
    pub rows: Arc<Dataset>,
    pub first: usize,
    pub span: Span,
}

/// `given` is a step, data, or a map from each layer to data or to one value for all its units.
pub fn partial_states(given: &Located, may_hold_means: bool, env: &mut StepEnv) -> Option<PartialStates> {
    let parts = match &given.value {
        Value::Step(name) => return awaited_states(name, may_hold_means, given.span, env),
        Value::Map(entries) => {
            collect_all(entries.iter().map(|(layer, entry)| cells_by_layer(Some(*layer), entry, env)))?
        }
        _ => vec![cells_by_layer(None, given, env)?],
    };
    assemble(parts.into_iter().flatten().collect(), may_hold_means, given.span, env)
}

/// Unknown cells, which the run fills once that step has ended.
fn awaited_states(step: &str, may_hold_means: bool, span: Span, env: &StepEnv) -> Option<PartialStates> {
    let states = *env.final_states.get(step)?;
    if states.are_means && !may_hold_means {
        let message = format!("`{step}` ends on means, which are not states");
        return env.diagnostics.fail(Code::Model, span, message, "only `mean_field` can go on from them");
    }
    let holds_values = states.are_means || !env.graph.is_two_valued();
    let bytes = states.rows as f64 * env.graph.units() as f64 * if holds_values { 8.0 } else { 0.25 };
    env.loader.require_memory(bytes, "these states", span, "use fewer chains")?;
    Some(PartialStates::of(env.graph, std::iter::repeat_n(std::iter::empty(), states.rows), holds_values))
}

/// The values of the input layers in the first few rows.
pub fn leading_inputs(given: &Located, env: &mut StepEnv) -> Option<PartialStates> {
    const MAX_ROWS: usize = 64;
    let mut parts = cells_by_layer(None, given, env)?;
    parts.retain(|part| env.graph.layers[part.layer].role == Role::Input);
    for LayerCells { rows, .. } in &mut parts {
        *rows = Arc::new(rows.select_rows(0..rows.rows().min(MAX_ROWS)));
    }
    assemble(parts, false, given.span, env)
}

fn assemble(parts: Vec<LayerCells>, may_hold_means: bool, span: Span, env: &StepEnv) -> Option<PartialStates> {
    let rows = common_row_count(parts.iter().map(|part| (part.rows.rows(), part.span)), env)?;
    let units = env.graph.units();
    let mut needs_values = false;
    for LayerCells { layer, rows, first, span } in &parts {
        let layer = &env.graph.layers[*layer];
        needs_values |= !layer.kind.is_two_valued();
        needs_values |= env.diagnostics.report_data(check_cells(layer, rows, *first, may_hold_means), *span)?;
    }
    let bytes = rows as f64 * units as f64 * if needs_values { 8.0 } else { 0.25 };
    env.loader.require_memory(bytes, "this data", span, "use fewer rows")?;
    let mut known = BitRows::zeros(rows, units);
    let mut on = BitRows::zeros(rows, units);
    let mut values = vec![0.0; if needs_values { rows * units } else { 0 }];
    for (part, row) in parts.iter().flat_map(|part| (0..rows).map(move |row| (part, row))) {
        let layer = &env.graph.layers[part.layer];
        for (column, unit) in (part.first..).zip(layer.units()) {
            let cell = part.rows.cell(row % part.rows.rows(), column % part.rows.width());
            let kind = layer.kind;
            known.set(row, unit, !cell.is_nan());
            on.set(row, unit, cell > if kind.is_two_valued() { 0.5 } else { 0.0 });
            if let Some(value) = values.get_mut(row * units + unit) {
                *value = kind.encode(match kind {
                    UnitKind::Spin | UnitKind::Binary => kind.low() + kind.span() * cell.max(0.0),
                    UnitKind::Angle => cell.rem_euclid(std::f64::consts::TAU),
                    _ => cell,
                });
            }
        }
    }
    let layers = parts.iter().map(|part| part.layer).collect();
    Some(PartialStates { known, on, values: needs_values.then(|| values.into()), layers })
}

/// The number of rows that several data sets have in common. One with a single row is broadcast, and so fits any.
pub fn common_row_count(counts: impl Iterator<Item = (usize, Span)>, env: &StepEnv) -> Option<usize> {
    let mut common = 1;
    for (rows, span) in counts.filter(|&(rows, _)| rows > 1) {
        if common > 1 && rows != common {
            let message = format!("this has {rows} rows, and the data beside it has {common}");
            let help = "give both the same number of rows, or one of them a single row";
            return env.diagnostics.fail(Code::Shape, span, message, help);
        }
        common = rows;
    }
    Some(common)
}

/// Without a `layer`, the rows fill every layer that is not hidden.
pub(super) fn cells_by_layer(layer: Option<LayerId>, given: &Located, env: &mut StepEnv) -> Option<Vec<LayerCells>> {
    let span = given.span;
    let column = |layer, cells: Vec<f64>| LayerCells {
        layer,
        rows: Arc::new(Dataset::new(cells.into_iter().collect(), 1)),
        first: 0,
        span,
    };
    if let (Some(layer), Value::Number(_) | Value::Text(_) | Value::Bool(_)) = (layer, &given.value) {
        return Some(vec![column(layer, vec![scalar_state(layer, given, env)?])]);
    }
    let data = match given.value {
        Value::Graph(_) => given.clone(),
        _ => coerce(Type::Data, given.clone(), "a layer's state", env.loader)?,
    };
    let rows = rows_for(&layer.map_or_else(|| env.graph.observed_layers(), |layer| vec![layer]), &data, env)?;
    let all: Vec<LayerId> = (0..env.graph.layers.len()).collect();
    let rows = samples_as_rows(rows, &all, env.graph);
    let layers = match layer {
        Some(layer) => vec![layer],
        // Rows as wide as the model, such as the states that another run wrote, fill the hidden layers too.
        None if rows.width() == env.graph.units() && rows.labels.is_none() => all,
        None => env.graph.observed_layers(),
    };
    let mut parts = Vec::new();
    for (layer, location) in assign_columns(&layers, &rows, span, env)? {
        match (location, &rows.labels) {
            (Location::Columns(first), _) => parts.push(LayerCells { layer, rows: rows.clone(), first, span }),
            (Location::Labels, Some(labels)) => {
                let classes = classes(labels, span, env)?.into_iter();
                parts.push(column(layer, classes.map(|class| class.map_or(f64::NAN, f64::from)).collect()));
            }
            (Location::Labels, None) | (Location::Missing, _) => {}
        }
    }
    Some(parts)
}

fn scalar_state(id: LayerId, given: &Located, env: &StepEnv) -> Option<f64> {
    let layer = &env.graph.layers[id];
    let help = match (layer.kind, given.number()) {
        (UnitKind::Categorical(_), _) => return named_class(id, given, env),
        (UnitKind::Permutation(_), _) => "its units all differ, so give a row with a number for each",
        (UnitKind::Gaussian | UnitKind::Angle, Some(value)) if value.is_finite() => return Some(value),
        (UnitKind::Gaussian | UnitKind::Angle, _) => "write a finite number",
        (kind, Some(value)) if kind.interval().is_some_and(|it| it.has_value(value)) => return Some(value),
        (UnitKind::Integer(_), _) => "write a whole number between its ends",
        (UnitKind::Real(_), _) => "write a number between its ends",
        (_, Some(value)) if [-1.0, 0.0, 1.0].contains(&value) => return Some(value),
        (_, Some(value)) if layer.role == Role::Input && (0.0..1.0).contains(&value) => return Some(value),
        (_, Some(_)) => "write 1 for on, and 0 or -1 for off",
        (_, None) => "write 1 for on, and 0 or -1 for off; or read a file with `load(...)` or `patterns(...)`",
    };
    let message = format!("{} is not a state of `{}`", given.value.describe(), layer.name);
    env.diagnostics.fail(Code::Range, given.span, message, help)
}
