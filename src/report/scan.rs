//! A scan's runs as a table, as CSV and as JSON. All are made from the runs' summaries.

use serde_json::{Map, Value, json};

use super::grid::{Align, grid};
use super::json::{FORMAT, merged};
use super::to_error;
use crate::formats::sheet;
use crate::statistics::Estimate;
use crate::wording::{counted, significant};

/// The figures that make the table: each one's title, its key, the key of its error, and a key that rules it out.
const FIGURES: [[&str; 4]; 20] = [
    ["energy per unit", "/energy/mean", "/energy/stderr", ""],
    ["|magnetization|", "/magnetization/abs", "/magnetization/abs_stderr", "/mean_overlap"],
    ["heat capacity", "/heat_capacity/mean", "/heat_capacity/stderr", ""],
    ["susceptibility", "/susceptibility/mean", "/susceptibility/stderr", ""],
    ["Binder", "/binder/mean", "/binder/stderr", ""],
    ["R-hat", "/energy/rhat", "", ""],
    ["free energy", "/free_energy/mean", "", ""],
    ["best energy", "/energy/best", "", "/heat_capacity"],
    ["best cut", "/best_cut", "", ""],
    ["best objective", "/best_objective", "", ""],
    ["mean overlap", "/mean_overlap", "", ""],
    ["fixed points", "/fixed_points", "", ""],
    ["share of bits unstable", "/unstable_rate", "", ""],
    ["for random patterns", "/random_rate", "", ""],
    ["accuracy", "/accuracy", "/stderr", ""],
    ["mean", "/mean", "/stderr", "/accuracy"],
    ["KL", "/kl", "", ""],
    ["log Z", "/log_z", "/log_z_stderr", ""],
    ["mean energy", "/mean_energy", "", ""],
    ["ground energy", "/ground_energy", "", ""],
];

/// One run's entry in the scan.
pub fn run(params: Map<String, Value>, mut summary: Value) -> Value {
    summary.as_object_mut().into_iter().for_each(|fields| fields.retain(|key, _| key != "format" && key != "version"));
    merged(json!({"params": params}), summary)
}

/// One figure at every point, averaged over the seeds.
pub struct Curve<'r> {
    pub step: &'r str,
    pub title: &'static str,
    pub points: Vec<Estimate>,
}

/// The runs that differ only in their seed.
pub fn points(runs: &[Value]) -> impl Iterator<Item = &[Value]> {
    runs.chunk_by(|a, b| a["params"] == b["params"] && a["seed"] != b["seed"])
}

/// Each step, and then the run itself, which holds what `exact` adds.
fn parts(run: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let steps = run["steps"].as_array().into_iter().flatten();
    steps.map(|step| (step["name"].as_str().unwrap_or_default(), step)).chain([("", run)])
}

pub fn curves(runs: &[Value]) -> Vec<Curve<'_>> {
    let mut curves = Vec::new();
    for (index, (step, _)) in runs.first().into_iter().flat_map(parts).enumerate() {
        for [title, key, error, exclusion] in FIGURES {
            let read = |run: &Value| {
                let part = parts(run).nth(index).map(|(_, part)| part);
                let part = part.filter(|part| exclusion.is_empty() || part.pointer(exclusion).is_none());
                let [mean, stderr] =
                    [key, error].map(|key| part.and_then(|part| part.pointer(key)?.as_f64()).unwrap_or(f64::NAN));
                let units = run["model"]["units"].as_f64().filter(|_| key == "/energy/mean");
                Estimate { mean, stderr }.scaled(units.map_or(1.0, f64::recip))
            };
            let over_seeds = |runs: &[Value]| match runs {
                [run] => read(run),
                _ => Estimate::of(&runs.iter().map(|run| read(run).mean).collect::<Vec<_>>()),
            };
            let points: Vec<Estimate> = points(runs).map(over_seeds).collect();
            if points.iter().any(|point| !point.mean.is_nan()) {
                curves.push(Curve { step: if step.is_empty() { "exact" } else { step }, title, points });
            }
        }
    }
    curves
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        _ => value.to_string(),
    }
}

pub fn params(run: &Value) -> impl Iterator<Item = (String, String)> {
    run["params"].as_object().into_iter().flatten().map(|(name, value)| (name.clone(), plain(value)))
}

fn has_seeds(runs: &[Value]) -> bool {
    points(runs).any(|runs| runs.len() > 1)
}

pub fn text(runs: &[Value]) -> String {
    let cell = |Estimate { mean, stderr }: Estimate| match stderr > 1e-12 * mean.abs() {
        _ if mean.is_nan() => "-".into(),
        true => format!("{} ± {}", to_error(mean, stderr), to_error(stderr, stderr)),
        false => significant(mean, if mean.abs() < 2.0 { 4 } else { 10 }),
    };
    let table = |curves: &[Curve]| {
        let titles = params(&runs[0]).map(|(name, _)| name).chain(curves.iter().map(|curve| curve.title.into()));
        let line = |(index, runs): (usize, &[Value])| {
            params(&runs[0])
                .map(|(_, value)| value)
                .chain(curves.iter().map(|curve| cell(curve.points[index])))
                .collect()
        };
        format!(
            "\n{}\n{}",
            curves[0].step,
            grid(&[Align::Right], [titles.collect()].into_iter().chain(points(runs).enumerate().map(line)))
        )
    };
    let seeds = points(runs).next().filter(|_| has_seeds(runs));
    let seeds =
        seeds.map(|runs| format!(", averaged over {}, whose spread gives the errors", counted(runs.len(), "seed")));
    let (curves, count) = (curves(runs), counted(runs.len(), "run"));
    let tables: String = curves.chunk_by(|a, b| a.step == b.step).map(table).collect();
    format!("scan: {count}{}\n{tables}{}", seeds.filter(|_| !curves.is_empty()).unwrap_or_default(), remarks(runs))
}

/// What `verify` and `exact` have to add.
fn remarks(runs: &[Value]) -> String {
    let failure = |run: &Value| {
        let check = run["checks"].as_array()?.iter().find(|check| check["passed"] == false)?;
        let settings: String = params(run).map(|(name, value)| format!("{name} = {value}, ")).collect();
        Some(format!(
            "\nFAILED at {settings}seed = {}: {}, {}\n",
            run["seed"],
            plain(&check["name"]),
            plain(&check["case"])
        ))
    };
    match runs {
        [first, ..] if first.get("passed").is_some() => Some(runs.iter().filter_map(failure).collect::<String>())
            .filter(|text| !text.is_empty())
            .unwrap_or("\nall passed\n".into()),
        [first, _, ..] if first.get("log_z").is_some() && runs.iter().all(|run| run["log_z"] == first["log_z"]) => {
            format!("\nevery run is at T = {}; `--scan temperature=...` varies that\n", first["temperature"])
        }
        _ => String::new(),
    }
}

pub fn summary(runs: &[Value]) -> Value {
    let mut summary = json!({"format": FORMAT, "version": env!("CARGO_PKG_VERSION"), "scan": runs});
    if runs.iter().any(|run| run.get("passed").is_some()) {
        summary["passed"] = runs.iter().all(|run| run["passed"] == true).into();
    }
    summary
}

/// Every number and truth value that is in no list, under the path of its keys.
fn flatten(path: &str, value: &Value, cells: &mut Vec<(String, String)>) {
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().filter(|(key, _)| *key != "params");
            fields.for_each(|(key, field)| flatten(format!("{path}.{key}").trim_start_matches('.'), field, cells));
        }
        Value::Number(_) | Value::Bool(_) => cells.push((path.into(), plain(value))),
        _ => {}
    }
}

/// Each file's name and text: every run, and the means over any seeds.
pub fn tables(runs: &[Value]) -> Vec<(&'static str, String)> {
    let of_run = |run: &Value| {
        let mut cells = params(run).collect();
        flatten("", run, &mut cells);
        parts(run).filter(|(step, _)| !step.is_empty()).for_each(|(step, part)| flatten(step, part, &mut cells));
        cells
    };
    let curves = curves(runs);
    let of_point = |(index, runs): (usize, &[Value])| {
        let figures = curves.iter().flat_map(|Curve { step, title, points }| {
            [("", points[index].mean), (" stderr", points[index].stderr)]
                .map(|(suffix, value)| (format!("{step} {title}{suffix}"), plain(&value.into())))
        });
        params(&runs[0]).chain([("seeds".into(), runs.len().to_string())]).chain(figures).collect()
    };
    let means =
        has_seeds(runs).then(|| ("scan-means.csv", sheet::write(points(runs).enumerate().map(of_point).collect())));
    [("scan.csv", sheet::write(runs.iter().map(of_run).collect()))].into_iter().chain(means).collect()
}
