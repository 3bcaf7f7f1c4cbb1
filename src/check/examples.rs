//! Lays whole rows over the layers that are not hidden.

use std::sync::Arc;

use super::Checker;
use super::value::{Located, Value};
use crate::data::{DataError, Dataset};
use crate::diagnostic::{Code, Span};
use crate::graph::{Examples, Layer, LayerData, LayerId, Role, UnitKind};
use crate::wording::counted;

/// What a step does with its rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// They may hold means.
    Learning,
    /// They are whole states.
    Scoring,
    /// They may hold means, and leave the label out.
    Describing,
    /// They may hold means. Their labels are what is to be predicted, and fill no layer.
    Predicting,
}

/// Where a layer's values are in some rows.
#[derive(Clone, Copy)]
pub enum Place {
    /// From this column on.
    Columns(usize),
    Labels,
    Nowhere,
}

/// Checks that the known cells from a column on suit a layer. True if some of them are means.
pub fn check_cells(layer: &Layer, rows: &Dataset, first: usize, may_hold_means: bool) -> Result<bool, DataError> {
    let columns = first..rows.width().min(first + layer.size());
    match layer.kind {
        UnitKind::Gaussian => rows.check_reals(columns).map(|()| false),
        UnitKind::Categorical(classes) => rows.check_classes(columns, classes.into()).map(|()| false),
        _ if may_hold_means || layer.role == Role::Input => rows.check_means(columns),
        _ => rows.coding_of(columns).map(|_| false),
    }
}

impl Checker<'_> {
    pub(super) fn examples(&mut self, given: &Located, purpose: Purpose) -> Option<Examples> {
        let Value::Data(data) = &given.value else { return None };
        let (rows, span) = (self.rows(data).filter(|_| self.is_graph_whole)?, given.span);
        let layer_data = vec![None; self.graph.layers.len()];
        let mut examples = Examples { count: rows.rows(), layer_data, classes: None, has_means: false };
        for (id, place) in self.lay_out(&self.graph.observed_layers(), &rows, span)? {
            let layer = self.graph.layers[id].clone();
            examples.layer_data[id] = match place {
                Place::Columns(first) => {
                    let has_means =
                        self.in_data(check_cells(&layer, &rows, first, purpose != Purpose::Scoring), span)?;
                    examples.has_means |= has_means && layer.role != Role::Input;
                    let cells = (0..rows.rows()).flat_map(|row| rows.row(row).skip(first).take(layer.size()));
                    Some(match layer.kind {
                        UnitKind::Categorical(_) => LayerData::Classes(cells.map(|class| class as u16).collect()),
                        _ => LayerData::Columns { rows: rows.clone(), first },
                    })
                }
                Place::Nowhere if purpose == Purpose::Describing => None,
                Place::Labels | Place::Nowhere => Some(LayerData::Classes(self.whole_classes(&rows, span)?)),
            };
        }
        if let Some((place, _)) = rows.find(f64::is_nan) {
            let help = "learning and scoring need whole rows; unknown cells belong in `start` or `clamp`";
            return self.fail(Code::Data, span, format!("{place} is unknown"), help);
        }
        if purpose == Purpose::Predicting {
            examples.classes =
                Some(match self.graph.label_layer().and_then(|label| examples.layer_data[label].take()) {
                    Some(LayerData::Classes(classes)) => classes,
                    _ => self.whole_classes(&rows, span)?,
                });
        }
        Some(examples)
    }

    fn whole_classes(&mut self, rows: &Dataset, span: Span) -> Option<Arc<[u16]>> {
        let Some(labels) = &rows.labels else {
            let help = "name their column or their file, as in `load(..., labels = \"digit\")`";
            return self.fail(Code::Data, span, "this step needs each row's label, and these rows have none", help);
        };
        let classes = self.classes(labels, span)?;
        if let Some(row) = classes.iter().position(Option::is_none) {
            return self.fail(
                Code::Data,
                span,
                format!("the label of row {} is unknown", row + 1),
                "give it one, or leave the row out",
            );
        }
        classes.into_iter().collect()
    }

    /// A row fills the layers in order. The label's unit takes the label, or else a column if the row has one to spare.
    pub(super) fn lay_out(&mut self, layers: &[LayerId], rows: &Dataset, span: Span) -> Option<Vec<(LayerId, Place)>> {
        let units: usize = layers.iter().map(|&layer| self.graph.layers[layer].size()).sum();
        let is_apart = layers.len() > 1 && (rows.labels.is_some() || rows.width() != units);
        let label = self.graph.label_layer().filter(|_| is_apart);
        let in_columns: Vec<LayerId> = layers.iter().copied().filter(|&layer| Some(layer) != label).collect();
        self.refuse_misfit(&in_columns, rows, span)?;
        self.warn_of_unlike_rows(rows, span);
        let mut next = 0;
        let place = |&layer: &LayerId| match (Some(layer) == label, &rows.labels) {
            (true, Some(_)) => (layer, Place::Labels),
            (true, None) => (layer, Place::Nowhere),
            (false, _) => {
                let first = next;
                next += self.graph.layers[layer].size();
                (layer, Place::Columns(first))
            }
        };
        Some(layers.iter().map(place).collect())
    }

    fn refuse_misfit(&mut self, layers: &[LayerId], rows: &Dataset, span: Span) -> Option<()> {
        let layers: Vec<_> = layers.iter().map(|&layer| &self.graph.layers[layer]).collect();
        let units: usize = layers.iter().map(|layer| layer.size()).sum();
        let names = layers.iter().map(|layer| format!("`{}`", layer.name)).collect::<Vec<_>>().join(" and ");
        let filled = |count: &usize| layers[..*count].iter().map(|layer| layer.size()).sum::<usize>() == rows.width();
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
                } else if let Some(count) = (1..layers.len()).find(filled) {
                    let or_label = ", or make it one visible `categorical(k)` unit to take the labels";
                    let or_label = if rows.labels.is_some() { or_label } else { "" };
                    format!("a row ends before `{}`; mark that `hidden`{or_label}", layers[count].name)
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
