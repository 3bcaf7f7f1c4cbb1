//! Assigns the columns of a data set to layers.

use std::ops::Range;
use std::sync::Arc;

use ebmc_core::data::{DataError, Dataset};
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Graph, Layer, LayerId, Role, UnitKind};
use ebmc_core::limits::REAL_VALUE;
use ebmc_core::wording::{counted, excerpt};

use super::env::StepEnv;
use super::warnings::warn_of_mismatch_with_training;

/// Where a layer's values are in a data set.
#[derive(Clone, Copy)]
pub enum Location {
    /// In the columns that start at this one.
    Columns(usize),
    Labels,
    /// The layer takes the label, and the rows have none.
    Missing,
}

/// Checks that the known cells in a layer's columns suit its type. Returns true if some are means instead of states.
pub fn check_cells(layer: &Layer, rows: &Dataset, first: usize, may_hold_means: bool) -> Result<bool, DataError> {
    let columns = first..rows.width().min(first + layer.size());
    match layer.kind {
        UnitKind::Gaussian => rows.check_reals(columns).map(|()| false),
        UnitKind::Integer(_) | UnitKind::Real(_) | UnitKind::Angle => {
            check_numbers(layer.kind, rows, columns).map(|()| false)
        }
        UnitKind::Categorical(classes) => rows.check_classes(columns, classes.into()).map(|()| false),
        UnitKind::Permutation(size) => rows.check_permutations(first, size.into()).map(|()| false),
        UnitKind::Spin | UnitKind::Binary if may_hold_means || layer.role == Role::Input => rows.check_means(columns),
        UnitKind::Spin | UnitKind::Binary => rows.coding_of(columns).map(|_| false),
    }
}

/// An angle may be any number, and is taken around the circle.
fn check_numbers(kind: UnitKind, rows: &Dataset, columns: Range<usize>) -> Result<(), DataError> {
    let interval = kind.interval().filter(|_| kind != UnitKind::Angle);
    let is_value = |value: f64| value.abs() <= REAL_VALUE && interval.is_none_or(|interval| interval.has_value(value));
    let Some((place, value)) = rows.find_in(columns, |value| !value.is_nan() && !is_value(value)) else {
        return Ok(());
    };
    let help = match kind {
        UnitKind::Integer(_) => "its values are the whole numbers from one end to the other".into(),
        _ => format!("its values lie between any ends that it has, and within ±{REAL_VALUE:e}"),
    };
    Err(DataError::new(format!("{place} holds {value}, which is not a value of the type `{}`", kind.name()), help))
}

/// A step's `samples.npy` is chains x samples x units. Each sample becomes a row, of the units in `layers`.
pub fn samples_as_rows(rows: Arc<Dataset>, layers: &[LayerId], graph: &Graph) -> Arc<Dataset> {
    match rows.picture {
        Some([samples, units]) if rows.has_three_axes && rows.labels.is_none() && units == graph.units() => {
            let columns: Vec<usize> = layers.iter().flat_map(|&layer| graph.layers[layer].units()).collect();
            Arc::new(rows.reshaped(&[rows.rows() * samples, units]).select(&columns))
        }
        _ => rows,
    }
}

/// A row fills the layers in order. The label unit takes the row's label, or else a column if the row is wide enough.
pub fn assign_columns(
    layers: &[LayerId],
    rows: &Dataset,
    span: Span,
    env: &StepEnv,
) -> Option<Vec<(LayerId, Location)>> {
    let units: usize = layers.iter().map(|&layer| env.graph.layers[layer].size()).sum();
    let is_label_separate = layers.len() > 1 && (rows.labels.is_some() || rows.width() != units);
    let label = if is_label_separate { env.graph.label_layer() } else { None };
    let in_columns: Vec<LayerId> = layers.iter().copied().filter(|&layer| Some(layer) != label).collect();
    check_width(&in_columns, rows, span, env)?;
    check_alphabet(&in_columns, rows, span, env)?;
    warn_of_mismatch_with_training(rows, span, env);
    let mut next = 0;
    let locate = |&layer: &LayerId| match (Some(layer) == label, &rows.labels) {
        (true, Some(_)) => (layer, Location::Labels),
        (true, None) => (layer, Location::Missing),
        (false, _) => {
            let first = next;
            next += env.graph.layers[layer].size();
            (layer, Location::Columns(first))
        }
    };
    Some(layers.iter().map(locate).collect())
}

fn check_alphabet(layers: &[LayerId], rows: &Dataset, span: Span, env: &StepEnv) -> Option<()> {
    let Some(alphabet) = &rows.alphabet else { return Some(()) };
    let letters = alphabet.chars().count();
    let mut layers = layers.iter().map(|&layer| &env.graph.layers[layer]);
    let (message, help) = if let Some(layer) = layers.find(|layer| !layer.kind.has_letters(letters)) {
        (
            format!(
                "these sequences have an alphabet of {letters} letters, and `{}` is {}",
                layer.name,
                layer.kind.name()
            ),
            format!("declare it as `categorical({letters})`"),
        )
    } else if let Some(known) = env.graph.alphabet.as_ref().filter(|known| *known != alphabet) {
        (
            format!("these sequences have the alphabet {}, and the model has {}", excerpt(alphabet), excerpt(known)),
            "read them with the alphabet of the training rows".into(),
        )
    } else {
        return Some(());
    };
    env.diagnostics.fail(Code::Shape, span, message, help)
}

fn check_width(layers: &[LayerId], rows: &Dataset, span: Span, env: &StepEnv) -> Option<()> {
    let layers: Vec<_> = layers.iter().map(|&layer| &env.graph.layers[layer]).collect();
    let units: usize = layers.iter().map(|layer| layer.size()).sum();
    let names = layers.iter().map(|layer| format!("`{}`", layer.name)).collect::<Vec<_>>().join(" and ");
    let fills_exactly =
        |count: &usize| layers[..*count].iter().map(|layer| layer.size()).sum::<usize>() == rows.width();
    let (message, help) = match (&layers[..], rows.picture) {
        ([layer], Some([height, width])) if layer.shape.len() == 2 && layer.shape != [height, width] => (
            format!("the pictures are {height} x {width}, and {names} is {} x {}", layer.shape[0], layer.shape[1]),
            format!("give the layer the shape `[{height}, {width}]`: rows, then columns"),
        ),
        _ if rows.width() == units => return Some(()),
        ([], _) => ("every layer is hidden, so a row fills none".into(), "name the layer, as in `{h: rows}`".into()),
        _ => (
            format!("a row has {}, to fill the {} of {names}", counted(rows.width(), "value"), counted(units, "unit")),
            if rows.width() == units + 1 {
                "if one column is a label, name it: `load(..., labels = \"digit\")`".into()
            } else if let Some(count) = (1..layers.len()).find(fills_exactly) {
                let or_label = ", or make it one visible `categorical(k)` unit to take the labels";
                let or_label = if rows.labels.is_some() { or_label } else { "" };
                format!("a row ends before `{}`; mark that `hidden`{or_label}", layers[count].name)
            } else if rows.values().len() == units {
                "each row is one whole state, so write these values in a single row, or use `reshape(DATA, -1)`".into()
            } else if rows.rows().min(rows.width()) == 1 && rows.values().len().is_multiple_of(units) {
                format!("if these are several patterns end to end, `reshape(DATA, [-1, {units}])` cuts them apart")
            } else {
                "a row holds one value for each unit that is not hidden; `size(DATA)` can serve as a shape".into()
            },
        ),
    };
    env.diagnostics.fail(Code::Shape, span, message, help)
}
