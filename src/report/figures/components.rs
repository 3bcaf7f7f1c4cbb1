//! The rows beside the model's draws.

use ebmc_algorithms::draw::Projection;

use super::Figure;
use super::plot::{self, Mark, PlotSeries};

pub fn figure(Projection { rows, draws, is_mixed }: &Projection) -> Option<Figure> {
    let series = [("rows", rows), ("draws", draws)]
        .map(|(name, points)| PlotSeries::new(name, Mark::Cloud, points.iter().copied()));
    let doubt = if *is_mixed { "" } else { " These draws were too brief to be sure of each cluster's share." };
    let caption = format!(
        "The rows, and fresh draws from the model, on the rows' first two principal components. A cluster of rows without \
         draws is a mode that the model lacks.{doubt}"
    );
    Some(Figure::new("components.svg", caption, plot::draw(["first component", "second component"], &series, None)?))
}
