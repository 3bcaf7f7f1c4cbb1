//! Images of what a model has learned.

use ebmc_core::graph::Layer;
use ebmc_core::model::Model;
use ebmc_core::wording::grouped;
use nalgebra::DMatrix;

use super::Figure;
use super::axes::{self, PictureAxis};
use super::tiles::{self, Sheet, Tiling};

const MAX_SQUARE: usize = 512;

pub(super) fn first_of(shown: usize, all: usize) -> String {
    if shown < all { format!(" (the first {shown} of {})", grouped(all)) } else { String::new() }
}

pub fn patterns(model: &Model) -> Option<Figure> {
    let (layer, size) = model.graph().layers.iter().find_map(|layer| Some((layer, tiles::size_of(layer)?)))?;
    let tiling = Tiling { size, group: 1 };
    let rows = &model.patterns()?.rows;
    let picture = |row| {
        let spins = rows.spins(row).skip(layer.start).take(layer.size());
        spins.map(|spin| tiles::Shades::SPINS.colour(spin)).collect()
    };
    let pictures: Vec<Vec<u8>> = (0..rows.rows().min(tiling.capacity(64))).map(picture).collect();
    let caption = format!("The stored patterns{}. White is on.", first_of(pictures.len(), rows.rows()));
    Some(Figure::new("patterns.png", caption, tiling.png(&pictures)))
}

/// The weights from a two-dimensional layer to each slot of the first other layer that it is joined to.
pub fn filters(model: &Model) -> Option<Figure> {
    let layers = &model.graph().layers;
    let pictured = (0..layers.len()).filter(|&id| layers[id].shape.len() == 2 && layers[id].kind.slots() == 1);
    let mut pairs = pictured.flat_map(|a| (0..layers.len()).filter(move |&b| b != a).map(move |b| (a, b)));
    let (a, b, weights) = pairs.find_map(|(a, b)| Some((a, b, model.pairs()?.block(a, b)?)))?;
    let tiling = Tiling { size: tiles::size_of(&layers[a])?, group: 1 };
    let shown = weights.ncols().min(tiling.capacity(112));
    let (sheet, largest) = signed_sheet(&tiling, &weights.as_slice()[..shown * weights.nrows()]);
    let centre =
        |axis: usize, index: usize| Tiling::GAP + index * (sheet.tile[axis] + Tiling::GAP) + sheet.tile[axis] / 2;
    let rows = (0..shown.div_ceil(sheet.columns)).map(|row| (centre(0, row), (row * sheet.columns).to_string()));
    let columns = (0..sheet.columns).map(|column| (centre(1, column), format!("+{column}")));
    let from = &layers[a].name;
    let to = &layers[b].name;
    let [height, width] = tiling.size;
    let slot = slot_noun(&layers[b..=b]);
    let rows = PictureAxis { title: format!("{slot} of {to}"), ticks: rows.collect() };
    let columns = PictureAxis { title: format!("each tile is {from}, {height} x {width}"), ticks: columns.collect() };
    let caption = format!("The weights from {from} to each {slot} of {to}{}.", first_of(shown, weights.ncols()));
    Some(Figure::new("filters.png", caption, axes::png(&sheet.canvas, [&rows, &columns], "weight", largest)))
}

pub fn matrix(model: &Model) -> Option<Figure> {
    let layers = &model.graph().layers;
    let model = model.pairs().filter(|model| model.slots() <= MAX_SQUARE)?;
    let caption = format!("The weights, with a row and a column for each {}.", slot_noun(layers));
    Some(Figure::new("weights.png", caption, square(&model.matrix(), [slot_noun(layers), "weight"], layers)?))
}

/// A picture of a symmetric matrix, with a row for each `noun` of the layers. `entry` labels its scale.
pub fn square(matrix: &DMatrix<f64>, [noun, entry]: [&str; 2], layers: &[Layer]) -> Option<Vec<u8>> {
    let size = matrix.nrows();
    if size > MAX_SQUARE {
        return None;
    }
    let (sheet, largest) = signed_sheet(&Tiling { size: [size; 2], group: 1 }, matrix.as_slice());
    let zoom = sheet.tile[0] / size;
    let step = [1, 2, 5, 10, 20, 50].into_iter().find(|step| step * zoom >= 24 && size / step <= 12).unwrap_or(50);
    let ticks = (0..size).step_by(step).map(|index| (Tiling::GAP + index * zoom + zoom / 2, index.to_string()));
    let names = Vec::from_iter(layers.iter().map(|layer| layer.name.as_str()));
    let axis = PictureAxis { title: format!("{noun} of {}", names.join(", then ")), ticks: ticks.collect() };
    Some(axes::png(&sheet.canvas, [&axis; 2], entry, largest))
}

/// A categorical unit has weights for each of its classes.
fn slot_noun(layers: &[Layer]) -> &'static str {
    if layers.iter().any(|layer| layer.kind.slots() > 1) { "unit and class" } else { "unit" }
}

/// Pictures of the weights on one scale, and the size of weight at which that scale ends.
pub(super) fn signed_sheet(tiling: &Tiling, weights: &[f64]) -> (Sheet, f64) {
    let largest = weights.iter().map(|weight| weight.abs()).filter(|&size| size > 0.0).reduce(f64::max).unwrap_or(1.0);
    let picture = |weights: &[f64]| weights.iter().map(|weight| tiles::signed(weight / largest)).collect();
    let pictures: Vec<Vec<u8>> = weights.chunks(tiling.size[0] * tiling.size[1]).map(picture).collect();
    (tiling.sheet(&pictures, Tiling::WIDTH - axes::MARGINS), largest)
}
