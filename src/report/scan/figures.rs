//! A scan's plots.

use super::crossings::{axes, crossings};
use super::heat_maps::heat_maps;
use super::ladders::by_temperature;
use super::runs::{MetricCurve, ScanRun, curves, points};
use crate::report::figures::Figure;
use crate::report::figures::plot::{self, Mark, PlotSeries};

pub fn figures(runs: &[ScanRun]) -> Vec<Figure> {
    [runs, &by_temperature(runs)]
        .into_iter()
        .filter(|runs| !runs.is_empty())
        .flat_map(|runs| plots(runs).into_iter().chain(heat_maps(runs)))
        .collect()
}

/// Each metric against the last parameter that is a number, with a line for each setting of the other parameters.
/// Beside one other parameter, a size has the lines.
fn plots(runs: &[ScanRun]) -> Vec<Figure> {
    let settings: Vec<&ScanRun> = points(runs).map(|runs| &runs[0]).collect();
    let is_numeric = |&index: &usize| settings.iter().any(|run| run.number(index).is_some());
    let beside_size = axes(runs).map(|[_, other]| other);
    let found = crossings(runs);
    let Some(axis_index) = (0..runs[0].params.len()).chain(beside_size).rfind(is_numeric) else { return Vec::new() };
    let axis = &runs[0].params[axis_index].0;
    let line_of = |run: &ScanRun| {
        let others =
            run.param_texts().filter(|(name, _)| name != axis).map(|(name, value)| format!("{name} = {value}"));
        // XML cannot hold control characters.
        others.collect::<Vec<_>>().join(", ").replace(char::is_control, "\u{fffd}")
    };
    let mut lines: Vec<(String, Vec<usize>)> = Vec::new();
    for (point, name) in settings.iter().map(|run| line_of(run)).enumerate() {
        match lines.iter_mut().find(|(known, _)| *known == name) {
            Some((_, points)) => points.push(point),
            None => lines.push((name, vec![point])),
        }
    }
    let figure = |curve: MetricCurve| {
        let name = curve.file_name("scan");
        let MetricCurve { step, title, points, .. } = curve;
        let line = |(name, members): &(String, Vec<usize>)| {
            let place =
                |&point: &usize| Some([settings[point].number(axis_index)?, points[point].mean, points[point].stderr]);
            let mut places: Vec<[f64; 3]> = members.iter().filter_map(place).collect();
            places.sort_by(|a, b| a[0].total_cmp(&b[0]));
            PlotSeries::with_errors(name, Mark::Measured, places)
        };
        let own: Vec<_> = found.iter().filter(|found| found.step == step && found.title == title).collect();
        let mut series: Vec<PlotSeries> = lines.iter().map(line).collect();
        if !own.is_empty() {
            let marks = own.iter().map(|own| (own.found.at.mean, own.found.cumulant));
            series.push(PlotSeries::new("crossing", Mark::Dots, marks));
        }
        let svg = plot::draw([axis, title], &series, None)?;
        let remarks: String = own.iter().map(|found| format!(" {}", found.text())).collect();
        let bars = if points.iter().any(|point| point.stderr > 0.0) { ", with bars of one standard error" } else { "" };
        Some(Figure::new(name, format!("{step}: {title} against {axis}{bars}.{remarks}"), svg))
    };
    curves(runs).into_iter().filter_map(figure).collect()
}
