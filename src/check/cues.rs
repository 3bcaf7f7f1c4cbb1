//! Lays rows, of which some cells are unknown, over the model's units.

use std::sync::Arc;

use super::Checker;
use super::builtins::Type;
use super::examples::{Place, check_cells};
use super::value::{Located, Value};
use crate::bits::BitRows;
use crate::data::Dataset;
use crate::diagnostic::{Code, Span};
use crate::graph::{LayerId, PartialStates, Role, UnitKind};

/// The columns of some rows that fill one layer. A single row, or a single value, is repeated.
pub struct Part {
    layer: LayerId,
    rows: Arc<Dataset>,
    first: usize,
    span: Span,
}

impl Checker<'_> {
    /// `given` is data, or a map from layers to data or to one value for all of a layer's units.
    pub(super) fn partial_states(&mut self, given: &Located, may_hold_means: bool) -> Option<PartialStates> {
        let parts = match &given.value {
            Value::Map(entries) => super::all(entries.iter().map(|(layer, entry)| self.parts(Some(*layer), entry)))?,
            _ => vec![self.parts(None, given)?],
        };
        self.filled(parts.into_iter().flatten().collect(), may_hold_means, given.span)
    }

    /// The inputs of the first few of some rows.
    pub(super) fn first_inputs(&mut self, given: &Located) -> Option<PartialStates> {
        const MOST_ROWS: usize = 64;
        let mut parts = self.parts(None, given)?;
        parts.retain(|part| self.graph.layers[part.layer].role == Role::Input);
        parts.iter_mut().for_each(|part| part.rows = Arc::new(part.rows.picked(0..part.rows.rows().min(MOST_ROWS))));
        self.filled(parts, false, given.span)
    }

    fn filled(&mut self, parts: Vec<Part>, may_hold_means: bool, span: Span) -> Option<PartialStates> {
        let (rows, units) =
            (self.common_rows(parts.iter().map(|part| (part.rows.rows(), part.span)))?, self.graph.units());
        let mut needs_values = false;
        for Part { layer, rows, first, span } in &parts {
            let layer = &self.graph.layers[*layer];
            needs_values |= !layer.kind.is_two_valued();
            needs_values |= self.in_data(check_cells(layer, rows, *first, may_hold_means), *span)?;
        }
        let bytes = rows as f64 * units as f64 * if needs_values { 8.0 } else { 0.25 };
        self.report(self.context.memory.require(bytes, "this data", span, "use fewer rows"))?;
        let (mut known, mut on) = (BitRows::zeros(rows, units), BitRows::zeros(rows, units));
        let mut values = vec![0.0; if needs_values { rows * units } else { 0 }];
        for (part, row) in parts.iter().flat_map(|part| (0..rows).map(move |row| (part, row))) {
            let layer = &self.graph.layers[part.layer];
            for (column, unit) in (part.first..).zip(layer.units()) {
                let (cell, kind) = (part.rows.cell(row % part.rows.rows(), column % part.rows.width()), layer.kind);
                known.set(row, unit, !cell.is_nan());
                on.set(row, unit, cell > if kind.is_two_valued() { 0.5 } else { 0.0 });
                if let Some(value) = values.get_mut(row * units + unit) {
                    *value = if kind.is_two_valued() { kind.low() + kind.span() * cell.max(0.0) } else { cell } as f32;
                }
            }
        }
        let layers = parts.iter().map(|part| part.layer).collect();
        Some(PartialStates { known, on, values: needs_values.then(|| values.into()), layers })
    }

    /// The number of rows that several data sets share, those with a single row aside.
    pub(super) fn common_rows(&mut self, counts: impl Iterator<Item = (usize, Span)>) -> Option<usize> {
        let mut common = 1;
        for (rows, span) in counts.filter(|&(rows, _)| rows > 1) {
            if common > 1 && rows != common {
                let message = format!("this has {rows} rows, and the data beside it has {common}");
                return self.fail(
                    Code::Shape,
                    span,
                    message,
                    "give both the same number of rows, or one of them a single row",
                );
            }
            common = rows;
        }
        Some(common)
    }

    fn parts(&mut self, layer: Option<LayerId>, given: &Located) -> Option<Vec<Part>> {
        let span = given.span;
        let column = |layer, cells: Vec<f64>| Part {
            layer,
            rows: Arc::new(Dataset::new(cells.into_iter().collect(), 1)),
            first: 0,
            span,
        };
        if let Some(layer) = layer.filter(|_| matches!(given.value, Value::Number(_) | Value::Text(_) | Value::Bool(_)))
        {
            return Some(vec![column(layer, vec![self.one_state(layer, given)?])]);
        }
        let Value::Data(data) = self.coerce(Type::Data, given.clone(), "a layer's state")?.value else { return None };
        let rows = self.rows(&data).filter(|_| self.is_graph_whole)?;
        let layers = match layer {
            Some(layer) => vec![layer],
            // Such as the states that another run wrote.
            None if rows.width() == self.graph.units() && rows.labels.is_none() => {
                (0..self.graph.layers.len()).collect()
            }
            None => self.graph.observed_layers(),
        };
        let mut parts = Vec::new();
        for (layer, place) in self.lay_out(&layers, &rows, span)? {
            match (place, &rows.labels) {
                (Place::Columns(first), _) => parts.push(Part { layer, rows: rows.clone(), first, span }),
                (Place::Labels, Some(labels)) => {
                    let classes = self.classes(labels, span)?.into_iter();
                    parts.push(column(layer, classes.map(|class| class.map_or(f64::NAN, f64::from)).collect()));
                }
                _ => {}
            }
        }
        Some(parts)
    }

    fn one_state(&mut self, id: LayerId, given: &Located) -> Option<f64> {
        let layer = &self.graph.layers[id];
        let help = match (layer.kind, given.number()) {
            (UnitKind::Categorical(_), _) => return self.named_class(id, given),
            (UnitKind::Gaussian, Some(value)) if value.is_finite() => return Some(value),
            (UnitKind::Gaussian, _) => "write a finite number",
            (_, Some(value)) if [-1.0, 0.0, 1.0].contains(&value) => return Some(value),
            (_, Some(value)) if layer.role == Role::Input && (0.0..1.0).contains(&value) => return Some(value),
            (_, Some(_)) => "write 1 for on, and 0 or -1 for off",
            (_, None) => "write 1 for on, and 0 or -1 for off; or read a file with `load(...)` or `patterns(...)`",
        };
        self.fail(
            Code::Range,
            given.span,
            format!("{} is not a state of `{}`", given.value.describe(), layer.name),
            help,
        )
    }
}
