//! Lays rows of data over the model's units.

use std::sync::Arc;

use super::Checker;
use super::builtins::Type;
use super::value::{Located, Value};
use crate::bits::BitRows;
use crate::data::Dataset;
use crate::diagnostic::{Code, Span};
use crate::graph::{Examples, LayerId, PartialStates};
use crate::wording::counted;

/// Rows, and the layers that each fills.
struct Part {
    layers: Vec<LayerId>,
    rows: Arc<Dataset>,
    span: Span,
}

impl Checker<'_> {
    /// `given` is data, or a map from layers to data or to one value for all of a layer's units.
    pub(super) fn partial_states(&mut self, given: &Located) -> Option<PartialStates> {
        let parts = match &given.value {
            Value::Map(entries) => super::all(entries.iter().map(|(layer, entry)| self.part(Some(*layer), entry)))?,
            _ => vec![self.part(None, given)?],
        };
        let (rows, units) =
            (self.common_rows(parts.iter().map(|part| (part.rows.rows(), part.span)))?, self.graph.units());
        self.report(self.context.memory.admit(
            rows as f64 * units as f64 / 4.0,
            "this data",
            given.span,
            "use fewer rows",
        ))?;
        let mut states =
            PartialStates { known: BitRows::zeros(rows, units), on: BitRows::zeros(rows, units), layers: Vec::new() };
        for part in parts {
            let coding = self.in_data(part.rows.coding(), part.span)?;
            for row in 0..rows {
                let units = part.layers.iter().flat_map(|&layer| self.graph.layers[layer].units());
                for (column, unit) in units.enumerate() {
                    // A single row, or a single value, is repeated.
                    let state = coding.state(part.rows.cell(row % part.rows.rows(), column % part.rows.width()));
                    states.known.set(row, unit, state.is_some());
                    states.on.set(row, unit, state == Some(true));
                }
            }
            states.layers.extend(part.layers);
        }
        Some(states)
    }

    /// Whole rows for the layers that are not hidden.
    pub(super) fn examples(&mut self, given: &Located, may_hold_means: bool) -> Option<Examples> {
        let Value::Data(data) = &given.value else { return None };
        let (rows, span) = (self.rows(data).filter(|_| self.is_graph_whole)?, given.span);
        self.refuse_misfit(&self.graph.shown_layers(), &rows, span)?;
        self.in_data(if may_hold_means { rows.check_means() } else { rows.coding().map(drop) }, span)?;
        if let Some((place, _)) = rows.find(f64::is_nan) {
            let help = "learning and scoring need whole rows; unknown cells belong in `start` or `clamp`";
            return self.fail(Code::Data, span, format!("{place} is unknown"), help);
        }
        Some(Examples(rows))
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

    fn part(&mut self, layer: Option<LayerId>, given: &Located) -> Option<Part> {
        let span = given.span;
        if let (Some(layer), Value::Number(value)) = (layer, &given.value) {
            if ![-1.0, 0.0, 1.0].contains(value) {
                let message =
                    format!("{} is not a state of `{}`", given.value.describe(), self.graph.layers[layer].name);
                return self.fail(Code::Range, span, message, "write 1 for on, and 0 or -1 for off");
            }
            return Some(Part {
                layers: vec![layer],
                rows: Arc::new(Dataset::new([*value].into_iter().collect(), 1)),
                span,
            });
        }
        let Value::Data(data) = self.coerce(Type::Data, given.clone(), "a layer's state")?.value else { return None };
        let rows = self.rows(&data).filter(|_| self.is_graph_whole)?;
        let layers = match layer {
            Some(layer) => vec![layer],
            // Such as the states that another run wrote.
            None if rows.width() == self.graph.units() => (0..self.graph.layers.len()).collect(),
            None => self.graph.shown_layers(),
        };
        self.refuse_misfit(&layers, &rows, span)?;
        Some(Part { layers, rows, span })
    }

    fn refuse_misfit(&mut self, layers: &[LayerId], rows: &Dataset, span: Span) -> Option<()> {
        let layers: Vec<_> = layers.iter().map(|&layer| &self.graph.layers[layer]).collect();
        let units: usize = layers.iter().map(|layer| layer.size()).sum();
        let names = layers.iter().map(|layer| format!("`{}`", layer.name)).collect::<Vec<_>>().join(" and ");
        let (message, help) = match (&layers[..], rows.picture) {
            ([layer], Some([height, width])) if layer.shape.len() == 2 && layer.shape != [height, width] => (
                format!("the pictures are {height} x {width}, and {names} is {} x {}", layer.shape[0], layer.shape[1]),
                format!("give the layer the shape `[{height}, {width}]`: rows, then columns"),
            ),
            _ if rows.width() == units => return Some(()),
            ([], _) => {
                ("every layer is hidden, so a row fills none".into(), "name the layer, as in `{h: rows}`".into())
            }
            _ => (
                format!(
                    "a row has {}, to fill the {} of {names}",
                    counted(rows.width(), "value"),
                    counted(units, "unit")
                ),
                if rows.width() == units + 1 {
                    "if one column is a label, name it: `load(..., labels = \"digit\")`".into()
                } else if rows.values().len() == units {
                    "each row is one whole state, so write these values in a single row".into()
                } else {
                    "a row holds one value for each unit that is not hidden; `size(DATA)` can serve as a shape".into()
                },
            ),
        };
        self.fail(Code::Shape, span, message, help)
    }
}
