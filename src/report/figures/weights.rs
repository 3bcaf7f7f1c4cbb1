//! Images of what a model has learned.

use super::Figure;
use super::tiles::{self, Tiling};
use crate::graph::UnitKind;
use crate::model::Model;
use crate::wording::grouped;

fn first_of(shown: usize, all: usize) -> String {
    if shown < all { format!(" (the first {shown} of {})", grouped(all)) } else { String::new() }
}

pub fn patterns(model: &Model) -> Option<Figure> {
    let (layer, size) = model.graph().layers.iter().find_map(|layer| Some((layer, tiles::size_of(layer)?)))?;
    let (tiling, rows) = (Tiling { size, group: 1 }, &model.patterns()?.rows);
    let picture = |row| {
        let spins = rows.spins(row).skip(layer.start).take(layer.size());
        spins.map(|spin| tiles::colour(UnitKind::Spin, spin as f32)).collect()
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
    let pictures: Vec<Vec<u8>> =
        weights.as_slice().chunks(weights.nrows()).take(tiling.capacity(112)).map(tiles::signed).collect();
    let caption = format!(
        "The weights from {} to each unit of {}{}, each on its own scale. Red is positive, and blue negative.",
        layers[a].name,
        layers[b].name,
        first_of(pictures.len(), weights.ncols())
    );
    Some(Figure::new("filters.png", caption, tiling.png(&pictures)))
}

pub fn matrix(model: &Model) -> Option<Figure> {
    let tiling = Tiling { size: [Some(model.slots()).filter(|&slots| slots <= 512)?; 2], group: 1 };
    let caption = "The weights, with a row and a column for each unit. Red is positive, and blue negative.";
    Some(Figure::new("weights.png", caption, tiling.png(&[tiles::signed(model.pairs()?.matrix().as_slice())])))
}
