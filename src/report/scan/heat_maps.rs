//! A scan of two parameters, as a map of each metric.

use ebmc_core::wording::{printable, significant};

use super::runs::{MetricCurve, ScanRun, curves, points};
use crate::report::figures::Figure;
use crate::report::figures::grid::{Cell, Grid};

const MAX_CELLS: usize = 5000;

/// The first parameter rises up the page, and the second across it.
pub fn heat_maps(runs: &[ScanRun]) -> Vec<Figure> {
    let settings: Vec<&ScanRun> = points(runs).map(|runs| &runs[0]).collect();
    let [(first, _), (second, _)] = &runs[0].params[..] else { return Vec::new() };
    let [mut rows, columns] = [0, 1].map(|axis| values_of(&settings, axis));
    rows.reverse();
    if rows.len().min(columns.len()) < 2 || rows.len() * columns.len() > MAX_CELLS {
        return Vec::new();
    }
    let mut point_at = vec![None; rows.len() * columns.len()];
    for (point, run) in settings.iter().enumerate() {
        let place = |values: &[&ScanRun], axis: usize| values.iter().position(|it| it.params[axis] == run.params[axis]);
        if let Some((row, column)) = place(&rows, 0).zip(place(&columns, 1)) {
            point_at[row * columns.len() + column] = Some(point);
        }
    }
    let labels = [(&rows, 0), (&columns, 1)].map(|(values, axis)| values.iter().map(|run| label(run, axis)).collect());
    let figure = |curve: MetricCurve| {
        let finite = curve.points.iter().map(|point| point.mean).filter(|mean| mean.is_finite());
        let low = finite.clone().reduce(f64::min)?;
        let high = finite.reduce(f64::max).filter(|&high| high > low)?;
        let cell =
            |row: usize, column: usize| match point_at[row * columns.len() + column].map(|at| curve.points[at].mean) {
                Some(mean) if mean.is_finite() => Cell::shaded((mean - low) / (high - low), significant(mean, 3)),
                _ => Cell::shaded(0.0, "-".into()),
            };
        let scale = Some([low, high].map(|end| significant(end, 4)));
        let svg = Grid { titles: [first, second], labels: labels.clone(), scale }.draw(cell);
        let caption = format!("{}: {} over {first} and {second}.", curve.step, curve.title);
        Some(Figure::new(curve.file_name("map"), caption, svg))
    };
    curves(runs).into_iter().filter_map(figure).collect()
}

/// A run for each value of a parameter. Numbers are in rising order.
fn values_of<'r>(settings: &[&'r ScanRun], axis: usize) -> Vec<&'r ScanRun> {
    let mut values: Vec<&ScanRun> = Vec::new();
    for run in settings {
        if values.iter().all(|known| known.params[axis] != run.params[axis]) {
            values.push(run);
        }
    }
    values.sort_by(|a, b| a.number(axis).unwrap_or(0.0).total_cmp(&b.number(axis).unwrap_or(0.0)));
    values
}

fn label(run: &ScanRun, axis: usize) -> String {
    match run.number(axis) {
        Some(value) => significant(value, 6),
        None => run.param_texts().nth(axis).map(|(_, text)| printable(&text)).unwrap_or_default(),
    }
}
