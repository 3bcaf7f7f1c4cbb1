//! Turns rows into examples for learning and evaluation.

use std::sync::Arc;

use ebmc_core::data::Dataset;
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Examples, LayerData, Role, UnitKind};
use ebmc_core::wording::number;

use super::columns::{Location, assign_columns, check_cells, samples_as_rows};
use super::env::StepEnv;
use super::labels::classes;
use crate::check::caching::scanned;
use crate::check::value::Located;

/// What a step uses its rows for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Cells may be means, or unknown.
    Learning,
    /// Cells must be states, or unknown.
    Marginalising,
    /// Cells must be states.
    Scoring,
    /// Cells may be means, and the label may be missing.
    Features,
    /// Cells may be means. The labels are the targets, and fill no layer.
    Classification,
}

impl Purpose {
    fn takes_means(self) -> bool {
        !matches!(self, Self::Marginalising | Self::Scoring)
    }

    fn takes_unknown(self) -> bool {
        matches!(self, Self::Learning | Self::Marginalising)
    }
}

pub fn examples(data: &Located, purpose: Purpose, env: &mut StepEnv) -> Option<Examples> {
    let rows = env.rows_to_assign(data)?;
    let span = data.span;
    let observed = env.graph.observed_layers();
    let rows = samples_as_rows(rows, &observed, env.graph);
    let layer_data = vec![None; env.graph.layers.len()];
    let count = rows.rows();
    let weights = rows.weights.clone();
    let mut examples = Examples { count, layer_data, classes: None, has_means: false, has_unknown: false, weights };
    check_weights(&examples, span, env)?;
    for (id, location) in assign_columns(&observed, &rows, span, env)? {
        let layer = &env.graph.layers[id];
        examples.layer_data[id] = match location {
            Location::Columns(first) => {
                let columns = first..first + layer.size();
                let takes_means = purpose.takes_means();
                let question = format!("{:?}", (layer.kind, layer.role, &columns, rows.width(), takes_means));
                let (has_means, unknown) = scanned(data, &question, env.loader, || {
                    (check_cells(layer, &rows, first, takes_means), rows.find_in(columns, f64::is_nan))
                });
                let has_means = env.diagnostics.report_data(has_means, span)?;
                if let Some((place, _)) = unknown {
                    check_unknown(&place, layer.role, purpose, span, env)?;
                    examples.has_unknown = true;
                }
                examples.has_means |= has_means && layer.role != Role::Input;
                let cells = (0..rows.rows()).flat_map(|row| rows.row(row).skip(first).take(layer.size()));
                Some(match layer.kind {
                    UnitKind::Categorical(_) => {
                        let class = |cell: f64| if cell.is_nan() { LayerData::UNKNOWN_CLASS } else { cell as u16 };
                        LayerData::Classes(cells.map(class).collect())
                    }
                    _ => LayerData::Columns { rows: rows.clone(), first },
                })
            }
            Location::Missing if purpose == Purpose::Features => None,
            Location::Labels
                if purpose.takes_unknown()
                    && let Some(labels) = &rows.labels =>
            {
                let classes = classes(labels, span, env)?;
                examples.has_unknown |= classes.contains(&None);
                Some(LayerData::Classes(
                    classes.iter().map(|class| class.unwrap_or(LayerData::UNKNOWN_CLASS)).collect(),
                ))
            }
            Location::Labels | Location::Missing => Some(LayerData::Classes(required_classes(&rows, span, env)?)),
        };
    }
    if purpose == Purpose::Learning && examples.has_unknown {
        warn_of_unknown_unit(&examples, span, env);
    }
    if purpose == Purpose::Classification {
        examples.classes = Some(match env.graph.label_layer().and_then(|label| examples.layer_data[label].take()) {
            Some(LayerData::Classes(classes)) => classes,
            _ => required_classes(&rows, span, env)?,
        });
    }
    Some(examples)
}

fn check_unknown(place: &str, role: Role, purpose: Purpose, span: Span, env: &StepEnv) -> Option<()> {
    let help = match role {
        Role::Input => "the model does not describe its inputs, so it cannot fill one in; make the layer visible",
        _ if purpose.takes_unknown() => return Some(()),
        _ => {
            "this step needs whole rows, which `drop_unknown(DATA)` keeps; `pcd`, `cd`, `exact`, `likelihood`, `energy` and \
             `moments` take unknown cells. Rows are counted after any `shuffle` or `skip`"
        }
    };
    env.diagnostics.fail(Code::Data, span, format!("{place} is unknown"), help)
}

fn warn_of_unknown_unit(examples: &Examples, span: Span, env: &StepEnv) {
    let mut units = examples.unknown_units(env.graph, 0);
    for row in 1..examples.count {
        let unknown = examples.unknown_units(env.graph, row);
        units.retain(|unit| unknown.binary_search(unit).is_ok());
    }
    if let Some(&unit) = units.first() {
        let message = format!("no row gives the value of `{}`", env.graph.unit_name(unit));
        env.diagnostics.emit(Code::Suspect, span, message, "leave its column out, or declare it in a `hidden` layer");
    }
}

fn check_weights(examples: &Examples, span: Span, env: &StepEnv) -> Option<()> {
    let total = examples.effective_rows();
    let help = "a weight is the number of rows that its row counts as";
    if total == 0.0 {
        return env.diagnostics.fail(Code::Data, span, "every row has a weight of 0", help);
    } else if total < 1.5 && examples.count > 1 {
        let message =
            format!("the weights add up to {}, so the defaults and errors are for that few rows", number(total));
        env.diagnostics.emit(Code::Suspect, span, message, help);
    }
    Some(())
}

/// The class of each row. Fails if any row lacks a label.
fn required_classes(rows: &Dataset, span: Span, env: &mut StepEnv) -> Option<Arc<[u16]>> {
    let Some(labels) = &rows.labels else {
        let message = "this step needs each row's label, and these rows have none";
        let help = "name their column or their file, as in `load(..., labels = \"digit\")`; `learn pcd` and `evaluate likelihood` \
                    need no labels, unless the model has a unit for them";
        return env.diagnostics.fail(Code::Data, span, message, help);
    };
    let classes = classes(labels, span, env)?;
    if let Some(row) = classes.iter().position(Option::is_none) {
        let message = format!("the label of row {} is unknown", row + 1);
        return env.diagnostics.fail(
            Code::Data,
            span,
            message,
            "give it one, or leave the row out with `drop_unknown(DATA)`",
        );
    }
    classes.into_iter().collect()
}
