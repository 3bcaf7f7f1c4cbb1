//! Turns complete rows into examples for learning and evaluation.

use std::sync::Arc;

use super::env::StepEnv;
use super::labels::classes;
use super::layout::{Location, assign_columns, check_cells, samples_as_rows};
use crate::check::value::Located;
use crate::data::Dataset;
use crate::diagnostic::{Code, Span};
use crate::graph::{Examples, LayerData, Role, UnitKind};

/// What a step uses its rows for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Cells may be means.
    Learning,
    /// Cells must be states.
    Scoring,
    /// Cells may be means, and the label may be missing.
    Features,
    /// Cells may be means. The labels are the targets, and fill no layer.
    Classification,
}

pub fn examples(data: &Located, purpose: Purpose, env: &mut StepEnv) -> Option<Examples> {
    let (rows, span) = (env.rows(data).filter(|_| env.is_graph_complete)?, data.span);
    let observed = env.graph.observed_layers();
    let rows = samples_as_rows(rows, &observed, env.graph);
    let layer_data = vec![None; env.graph.layers.len()];
    let mut examples = Examples { count: rows.rows(), layer_data, classes: None, has_means: false };
    for (id, location) in assign_columns(&observed, &rows, span, env)? {
        let layer = &env.graph.layers[id];
        examples.layer_data[id] = match location {
            Location::Columns(first) => {
                let has_means =
                    env.diagnostics.report_data(check_cells(layer, &rows, first, purpose != Purpose::Scoring), span)?;
                examples.has_means |= has_means && layer.role != Role::Input;
                let cells = (0..rows.rows()).flat_map(|row| rows.row(row).skip(first).take(layer.size()));
                Some(match layer.kind {
                    UnitKind::Categorical(_) => LayerData::Classes(cells.map(|class| class as u16).collect()),
                    UnitKind::Spin | UnitKind::Binary | UnitKind::Gaussian | UnitKind::Permutation(_) => {
                        LayerData::Columns { rows: rows.clone(), first }
                    }
                })
            }
            Location::Missing if purpose == Purpose::Features => None,
            Location::Labels | Location::Missing => Some(LayerData::Classes(required_classes(&rows, span, env)?)),
        };
    }
    if let Some((place, _)) = rows.find(f64::is_nan) {
        let help = "learning and scoring need whole rows; unknown cells belong in `start` or `clamp`";
        return env.diagnostics.fail(Code::Data, span, format!("{place} is unknown"), help);
    }
    if purpose == Purpose::Classification {
        examples.classes = Some(match env.graph.label_layer().and_then(|label| examples.layer_data[label].take()) {
            Some(LayerData::Classes(classes)) => classes,
            _ => required_classes(&rows, span, env)?,
        });
    }
    Some(examples)
}

/// The class of each row. Fails if any row lacks a label.
fn required_classes(rows: &Dataset, span: Span, env: &mut StepEnv) -> Option<Arc<[u16]>> {
    let Some(labels) = &rows.labels else {
        let message = "this step needs each row's label, and these rows have none";
        let help = "name their column or their file, as in `load(..., labels = \"digit\")`";
        return env.diagnostics.fail(Code::Data, span, message, help);
    };
    let classes = classes(labels, span, env)?;
    if let Some(row) = classes.iter().position(Option::is_none) {
        let message = format!("the label of row {} is unknown", row + 1);
        return env.diagnostics.fail(Code::Data, span, message, "give it one, or leave the row out");
    }
    classes.into_iter().collect()
}
