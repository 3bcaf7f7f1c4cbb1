//! Each layer of an answer in its own shape: as a CSV file and, if it has two axes, as a picture.

use std::io::Write;

use ebmc_core::graph::formula::Bounds;
use ebmc_core::graph::{Graph, Layer, LayerId, UnitKind};
use ebmc_core::wording::significant;
use ebmc_language::formats::spreadsheet::write_csv;

use super::solution::unit_names;
use crate::report::figures::Figure;
use crate::report::figures::grid::{Cell, Grid};
use crate::report::figures::tiles::{Shades, Tiling};
use crate::report::file::TextFile;

const MAX_DRAWN_LAYERS: usize = 8;
/// A layer with a longer axis is drawn in pixels, without numbers.
const MAX_SIDE_OF_GRID: usize = 60;

/// `state` has a value for each unit.
pub fn files<'r>(graph: &'r Graph, state: &'r [f64]) -> Vec<TextFile<'r>> {
    let file = |(id, layer): (LayerId, &'r Layer)| {
        let write = move |out: &mut dyn Write| {
            let (values, width) = table_of(layer, state);
            match unit_names(graph, id) {
                Some(names) => {
                    let lines = names.into_iter().zip(values).map(|(name, value)| vec![name, value.to_string()]);
                    write_csv(out, [vec!["name".into(), layer.name.clone()]].into_iter().chain(lines))
                }
                None => write_csv(out, values.chunks(width).map(|row| row.iter().map(f64::to_string).collect())),
            }
        };
        TextFile { name: format!("layers/{}.csv", layer.name), write: Box::new(write) }
    };
    graph.layers.iter().enumerate().map(file).collect()
}

/// Its cells, and how many make a row. A list is a column, and pairs are a square table.
fn table_of(layer: &Layer, state: &[f64]) -> (Vec<f64>, usize) {
    let values = &state[layer.units()];
    match (layer.pairs, &layer.shape[..]) {
        (Some(pairs), _) => {
            let cell =
                |cell: usize| pairs.unit(cell / pairs.things, cell % pairs.things).map_or(0.0, |unit| values[unit]);
            ((0..pairs.things.pow(2)).map(cell).collect(), pairs.things)
        }
        (None, [_, .., width]) => (values.into(), *width),
        (None, _) => (values.into(), 1),
    }
}

pub fn figures(graph: &Graph, state: &[f64]) -> Vec<Figure> {
    let layers = graph.layers.iter().filter(|layer| layer.shape.len() == 2 || layer.pairs.is_some());
    layers.take(MAX_DRAWN_LAYERS).map(|layer| figure(layer, state)).collect()
}

fn figure(layer: &Layer, state: &[f64]) -> Figure {
    let name = &layer.name;
    let (values, width) = table_of(layer, state);
    let size = [values.len() / width, width];
    if size[0].max(size[1]) > MAX_SIDE_OF_GRID {
        let shades = Shades::new(layer.kind, values.iter().copied());
        let picture = values.iter().map(|&value| shades.colour(value)).collect();
        let caption = format!("{name} in the best state.{}", shades.key());
        return Figure::new(format!("layers/{name}.png"), caption, Tiling { size, group: 1 }.png(&[picture]));
    }
    let Bounds { low, high, .. } = match layer.kind {
        UnitKind::Integer(_) => Bounds::covering(values.iter().copied(), true),
        kind => Bounds::of_unit(kind),
    };
    let cell = |row: usize, column: usize| {
        let value = values[row * width + column];
        let text = if layer.kind.is_two_valued() { String::new() } else { significant(value, 4) };
        match layer.kind {
            UnitKind::Categorical(_) => Cell::of_class(value as usize, text),
            _ => Cell::shaded((value - low) / (high - low).max(1.0), text),
        }
    };
    let labels = size.map(|length| (0..length).map(|index| index.to_string()).collect());
    let svg = Grid { titles: ["i", "j"], labels, scale: None }.draw(cell);
    let key = if layer.kind.is_two_valued() { " Blue is 1." } else { "" };
    Figure::new(format!("layers/{name}.svg"), format!("{name}[i, j] in the best state.{key}"), svg)
}
