//! The pictures of `learn` and `evaluate` steps.

use super::plot::{self, Mark, Series};
use super::tiles::{self, Sheet};
use super::{Figure, confusion};
use crate::graph::{Evaluation, GradientRule, Layerwise, Score, Training, UnitKind};
use crate::learn::Trained;
use crate::learn::evaluate::{Scores, Stability};
use crate::model::Model;
use crate::report::training::curve_title;
use crate::wording::grouped;

fn first_of(shown: usize, all: usize) -> String {
    if shown < all { format!(" (the first {shown} of {})", grouped(all)) } else { String::new() }
}

pub fn stored(model: &Model) -> Vec<Figure> {
    let drawn = model.graph().layers.iter().find_map(|layer| Some((layer, tiles::size_of(layer)?)));
    let patterns = model.patterns().zip(drawn).map(|(patterns, (layer, size))| {
        let (sheet, rows) = (Sheet { size, together: 1 }, &patterns.rows);
        let picture = |row| {
            rows.spins(row)
                .skip(layer.start)
                .take(layer.size())
                .map(|spin| tiles::shade(UnitKind::Spin, spin as f32))
                .collect()
        };
        let pictures: Vec<Vec<u8>> = (0..rows.rows().min(sheet.room(64))).map(picture).collect();
        let caption = format!("The stored patterns{}. White is on.", first_of(pictures.len(), rows.rows()));
        Figure::new("patterns.png", caption, sheet.png(&pictures))
    });
    patterns.into_iter().chain(weights(model)).collect()
}

pub fn trained(model: &Model, training: &Training, trained: &Trained) -> Vec<Figure> {
    let learned = (training.rule != GradientRule::Backprop).then(|| filters(model).or_else(|| weights(model)));
    curve("curve.svg", "The learning curve.", training, trained).into_iter().chain(learned.flatten()).collect()
}

pub fn pretrained(model: &Model, layerwise: &Layerwise, stages: &[Trained]) -> Vec<Figure> {
    let curves = layerwise.stages.iter().zip(stages).enumerate().filter_map(|(index, (stage, trained))| {
        let caption = format!("The learning curve of the RBM for {}.", stage.name());
        curve(&format!("curve-{}.svg", index + 1), &caption, &stage.training, trained)
    });
    curves.chain(filters(model)).collect()
}

fn curve(name: &str, caption: &str, training: &Training, trained: &Trained) -> Option<Figure> {
    let (points, title) = (trained.curve.iter(), curve_title(training, trained));
    let accuracy = points.clone().filter_map(|point| Some((point.epoch as f64, 100.0 * point.accuracy?)));
    let likelihood = Series::new(&title, Mark::Line, points.map(|point| (point.epoch as f64, point.likelihood)));
    let svg = plot::draw(
        ["epoch", "nats for each row"],
        &[likelihood],
        Some(Series::new("accuracy, %", Mark::Line, accuracy)),
    )?;
    Some(Figure::new(name, caption, svg))
}

/// The weights from a two-dimensional layer to each slot of the first other layer that it is joined to.
fn filters(model: &Model) -> Option<Figure> {
    let layers = &model.graph().layers;
    let pictured = (0..layers.len()).filter(|&id| layers[id].shape.len() == 2 && layers[id].kind.slots() == 1);
    let mut pairs = pictured.flat_map(|a| (0..layers.len()).filter(move |&b| b != a).map(move |b| (a, b)));
    let (a, b, weights) = pairs.find_map(|(a, b)| Some((a, b, model.pairs()?.block(a, b)?)))?;
    let sheet = Sheet { size: tiles::size_of(&layers[a])?, together: 1 };
    let pictures: Vec<Vec<u8>> =
        weights.as_slice().chunks(weights.nrows()).take(sheet.room(112)).map(tiles::signed).collect();
    let caption = format!(
        "The weights from {} to each unit of {}{}, each on its own scale. Red is positive, and blue negative.",
        layers[a].name,
        layers[b].name,
        first_of(pictures.len(), weights.ncols())
    );
    Some(Figure::new("filters.png", caption, sheet.png(&pictures)))
}

fn weights(model: &Model) -> Option<Figure> {
    let sheet = Sheet { size: [Some(model.slots()).filter(|&slots| slots <= 512)?; 2], together: 1 };
    let caption = "The weights, with a row and a column for each unit. Red is positive, and blue negative.";
    Some(Figure::new("weights.png", caption, sheet.png(&[tiles::signed(model.pairs()?.matrix().as_slice())])))
}

pub fn scored(model: &Model, evaluation: &Evaluation, scores: &Scores) -> Vec<Figure> {
    let title = match (evaluation.score, &scores.confusion) {
        (_, Some(confusion)) => {
            let figure = |svg| Figure::new("confusion.svg", "How the rows of each label were classified.", svg);
            return confusion::matrix(model.graph(), &confusion.counts).map(figure).into_iter().collect();
        }
        (Score::Likelihood(_), _) => "log p of a row, in nats",
        (Score::Energy, _) if model.graph().hidden_layers().is_empty() => "energy of a row",
        (Score::Energy, _) => "free energy of a row",
        _ => "mean of a hidden unit, given a row",
    };
    let svg = plot::histogram([title, "share"], scores.values.iter().copied().take(1_000_000));
    svg.map(|svg| Figure::new("histogram.svg", "How the values are spread.", svg)).into_iter().collect()
}

pub fn stability(stability: &Stability) -> Vec<Figure> {
    let svg = plot::histogram(
        ["unstable bits", "share of the patterns"],
        stability.rows.iter().map(|row| row.unstable_bits as f64),
    );
    svg.map(|svg| Figure::new("histogram.svg", "A pattern with no unstable bit is a fixed point.", svg))
        .into_iter()
        .collect()
}
