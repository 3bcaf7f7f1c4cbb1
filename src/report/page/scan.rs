//! A scan's curves.

use serde_json::Value;

use super::Figure;
use super::plot::{self, Mark, Series};
use crate::report::scan::{Curve, curves, params, points};
use crate::wording::excerpt;

/// Each figure against the last parameter that is a number, with a line for each setting of the others.
pub fn figures(runs: &[Value]) -> Vec<Figure> {
    let settings: Vec<&Value> = points(runs).map(|runs| &runs[0]).collect();
    let is_numeric = |name: &String| settings.iter().any(|run| run["params"][name].is_number());
    let Some(axis) = params(&runs[0]).map(|(name, _)| name).filter(is_numeric).last() else { return Vec::new() };
    let line_of = |run: &Value| {
        let others = params(run).filter(|(name, _)| *name != axis).map(|(name, value)| format!("{name} = {value}"));
        excerpt(&others.collect::<Vec<_>>().join(", ")).trim_matches('`').to_owned()
    };
    let mut lines: Vec<(String, Vec<usize>)> = Vec::new();
    for (point, name) in settings.iter().map(|run| line_of(run)).enumerate() {
        match lines.iter_mut().find(|(known, _)| *known == name) {
            Some((_, points)) => points.push(point),
            None => lines.push((name, vec![point])),
        }
    }
    let figure = |Curve { step, title, points }: Curve| {
        let line = |(name, members): &(String, Vec<usize>)| {
            let place = |&point: &usize| {
                Some([settings[point]["params"][&axis].as_f64()?, points[point].mean, points[point].stderr])
            };
            let mut places: Vec<[f64; 3]> = members.iter().filter_map(place).collect();
            places.sort_by(|a, b| a[0].total_cmp(&b[0]));
            Series::with_errors(name, Mark::Measured, places)
        };
        let svg = plot::draw([&axis, title], &lines.iter().map(line).collect::<Vec<_>>(), None)?;
        let bars = if points.iter().any(|point| point.stderr > 0.0) { ", with bars of one standard error" } else { "" };
        let name = format!("scan-{step}-{}.svg", title.trim_matches('|').replace(' ', "-").to_lowercase());
        Some(Figure::new(name, format!("{step}: {title} against {axis}{bars}."), svg))
    };
    curves(runs).into_iter().filter_map(figure).collect()
}
