//! Draws the declared weights: a list as a curve, and two or three axes as pictures.

use ebmc_core::graph::DeclaredWeight;
use ebmc_core::model::Model;

use super::Figure;
use super::axes::{self, PictureAxis};
use super::plot::{self, Mark, PlotSeries};
use super::tiles::Tiling;
use super::weights::{first_of, signed_sheet};

const MAX_FIGURES: usize = 8;

/// The weights that are drawn. Each file is named by its place here, from 1.
pub fn drawn_weights(declared: &[DeclaredWeight]) -> impl Iterator<Item = (String, &DeclaredWeight)> {
    let drawn = declared.iter().filter(|weight| weight.size() > 1 && weight.shape.len() <= 3).take(MAX_FIGURES);
    let ending = |weight: &DeclaredWeight| if weight.shape.len() == 1 { "svg" } else { "png" };
    drawn.zip(1..).map(move |(weight, number)| (format!("weight-{number}.{}", ending(weight)), weight))
}

/// `stderrs` has one for each parameter, or none.
pub fn figures(model: &Model, stderrs: &[f64]) -> Vec<Figure> {
    let figure = |(file, weight): (String, &DeclaredWeight)| {
        let values = &model.parameters().declared[weight.positions()];
        match weight.shape[..] {
            [.., height, width] => Some(pictures(file, weight, values, [height, width])),
            _ => curve(file, weight, values, stderrs.get(weight.positions())),
        }
    };
    drawn_weights(&model.graph().declared).filter_map(figure).collect()
}

fn curve(file: String, weight: &DeclaredWeight, values: &[f64], stderrs: Option<&[f64]>) -> Option<Figure> {
    let name = &weight.name;
    let mut points: Vec<[f64; 3]> = (0..values.len())
        .map(|index| [index as f64, values[index], stderrs.map_or(f64::NAN, |it| it[index])])
        .collect();
    // Those after the last that has an error have no finite estimate, and would set the scale.
    let shown = points.iter().rposition(|point| point[2].is_finite()).map_or(points.len(), |last| last + 1);
    points.truncate(shown);
    let errors = if stderrs.is_some() { ", with one standard error each way" } else { "" };
    let caption = format!("The weight {name}{}{errors}.", first_of(shown, values.len()));
    let series = PlotSeries::with_errors(name, Mark::Measured, points);
    Some(Figure::new(file, caption, plot::draw(["index", name], &[series], None)?))
}

fn pictures(file: String, weight: &DeclaredWeight, values: &[f64], size: [usize; 2]) -> Figure {
    let name = &weight.name;
    let [height, width] = size;
    let tiling = Tiling { size, group: 1 };
    let count = values.len() / (height * width);
    let shown = count.min(tiling.capacity(112));
    let (sheet, largest) = signed_sheet(&tiling, &values[..shown * height * width]);
    let is_single = weight.shape.len() == 2;
    let axis = |axis: usize, title: String| {
        let tile = sheet.tile[axis];
        let ticks: Vec<(usize, String)> = if is_single {
            let indices = (0..size[axis]).step_by(size[axis].div_ceil(8));
            indices.map(|index| (Tiling::GAP + (2 * index + 1) * tile / (2 * size[axis]), index.to_string())).collect()
        } else {
            let label = |index| if axis == 0 { format!("{}", index * sheet.columns) } else { format!("+{index}") };
            let indices = 0..[shown.div_ceil(sheet.columns), sheet.columns][axis];
            indices.map(|index| (Tiling::GAP + index * (tile + Tiling::GAP) + tile / 2, label(index))).collect()
        };
        PictureAxis { title, ticks }
    };
    let rows = axis(0, "first index".into());
    let columns = axis(1, if is_single { "second index".into() } else { format!("each tile is {height} x {width}") });
    let caption = format!("The weight {name}{}.", first_of(shown, count));
    Figure::new(file, caption, axes::png(&sheet.canvas, [&rows, &columns], name, largest))
}
