//! The course of a step with a schedule: the means over the chains at each measurement.

use ebmc_core::graph::Graph;
use ebmc_core::statistics::Estimate;
use ebmc_core::wording::{grouped, significant};

use crate::report::body::{Align, Body};
use crate::report::figures::Figure;
use crate::report::figures::plot::{self, Mark, PlotSeries};
use crate::report::record::{JsonRecord, record};
use crate::report::results::measures::by_measure;
use crate::report::text::estimate_text;
use crate::run::Simulated;

const MAX_POINTS: usize = 1000;
const PRINTED_POINTS: usize = 11;
const MAX_PRINTED_CURVES: usize = 5;
const MAX_DRAWN_CURVES: usize = 10;

pub struct Trajectory {
    sweeps: Vec<usize>,
    /// Those of the formulas, and then the temperature.
    schedules: Vec<(String, Vec<f64>)>,
    temperature_name: Option<String>,
    curves: Vec<Curve>,
}

struct Curve {
    name: String,
    /// Of its figure, unless it is a list.
    file: Option<String>,
    /// For each point, one estimate for each item.
    points: Vec<Vec<Estimate>>,
}

impl Trajectory {
    pub fn of(graph: &Graph, Simulated { simulation, sampled, .. }: &Simulated) -> Option<Self> {
        if !simulation.has_schedule() {
            return None;
        }
        let count = sampled.measured_at.len();
        let chosen: Vec<usize> = (0..count).rev().step_by(count.div_ceil(MAX_POINTS)).rev().collect();
        let driven = graph.schedules().map(|(weight, schedule)| (weight.name.as_str(), schedule));
        let schedules = driven.chain([("temperature", &sampled.schedule)]).map(|(name, schedule)| {
            let at = |&index: &usize| schedule.at(sampled.measured_at[index].time - 1, simulation.sweeps);
            (name.into(), chosen.iter().map(at).collect())
        });
        let curve = |name: &str, file, items: usize, value: &dyn Fn([usize; 3]) -> f64| {
            let over_chains = |index, item| {
                Estimate::of(&Vec::from_iter((0..simulation.chains()).map(|chain| value([chain, index, item]))))
            };
            let point = |&index: &usize| (0..items).map(|item| over_chains(index, item)).collect();
            Curve { name: name.into(), file, points: chosen.iter().map(point).collect() }
        };
        let series = &sampled.series;
        let file = |name| Some(format!("trajectory-{name}.svg"));
        let mut curves = vec![
            curve("energy", file("energy"), 1, &|[chain, index, _]| series.measurements[chain][index].energy),
            curve("magnetization", file("magnetization"), 1, &|[chain, index, _]| {
                series.measurements[chain][index].magnetization
            }),
        ];
        let width = sampled.statistics.measures.len();
        for results in by_measure(graph, &sampled.statistics.measures) {
            let name = &results.measure.name;
            let file = (!results.measure.is_list).then(|| format!("trajectories/{name}.svg"));
            let value = |[chain, index, item]: [usize; 3]| series.measured[chain][index * width + results.first + item];
            curves.push(curve(name, file, results.items.len(), &value));
        }
        Some(Self {
            sweeps: chosen.iter().map(|&index| sampled.measured_at[index].sweeps).collect(),
            schedules: schedules.collect(),
            temperature_name: simulation.schedule_name.clone(),
            curves,
        })
    }

    pub fn record(&self) -> JsonRecord {
        const OWN_KEYS: [&str; 4] = ["sweep", "temperature", "energy", "magnetization"];
        // A name of the user's never replaces one of those.
        let key =
            |kind: &str, name: &str| if OWN_KEYS.contains(&name) { format!("{kind} {name}") } else { name.into() };
        let ((_, temperatures), driven) = self.schedules.split_last().expect("it has the temperature");
        let mut all = record! {"sweep": self.sweeps, "temperature": temperatures};
        let named = self.temperature_name.iter().map(|name| (name, temperatures));
        for (name, values) in named.chain(driven.iter().map(|(name, values)| (name, values))) {
            all = all.with(&key("schedule", name), values);
        }
        for (index, Curve { name, file, points }) in self.curves.iter().enumerate() {
            let list = |part: fn(&Estimate) -> f64| match file {
                Some(_) => serde_json::json!(Vec::from_iter(points.iter().map(|items| part(&items[0])))),
                None => {
                    serde_json::json!(Vec::from_iter(points.iter().map(|items| Vec::from_iter(items.iter().map(part)))))
                }
            };
            let name = if index < 2 { name.clone() } else { key("measure", name) };
            all = all.with(&name, record! {"mean": list(|it| it.mean), "stderr": list(|it| it.stderr)});
        }
        all
    }

    /// Those that are one number, and have a value.
    fn single_curves(&self) -> impl Iterator<Item = &Curve> {
        self.curves.iter().filter(|curve| curve.file.is_some() && !curve.points[0][0].mean.is_nan())
    }

    /// A few points, with the schedules that change.
    pub fn table(&self) -> Body {
        let schedules = || self.schedules.iter().filter(|(_, values)| values.iter().any(|value| *value != values[0]));
        let curves = || self.single_curves().take(MAX_PRINTED_CURVES);
        let mut titles = vec!["sweep".into()];
        titles.extend(schedules().map(|(name, _)| name.clone()));
        titles.extend(curves().map(|curve| curve.name.clone()));
        let last = self.sweeps.len() - 1;
        let mut points: Vec<usize> = (0..PRINTED_POINTS).map(|row| row * last / (PRINTED_POINTS - 1)).collect();
        points.dedup();
        let line = |point: usize| {
            let mut cells = vec![grouped(self.sweeps[point])];
            cells.extend(schedules().map(|(_, values)| significant(values[point], 3)));
            cells.extend(curves().map(|curve| estimate_text(curve.points[point][0])));
            cells
        };
        Body::table(&[Align::Right], titles, points.into_iter().map(line))
    }

    /// Against the first schedule, with a line for each stretch in which that rises or falls.
    pub fn figures(&self) -> Vec<Figure> {
        let (schedule, values) = &self.schedules[0];
        let figure = |Curve { name, file, points }: &Curve| {
            let points: Vec<(f64, f64)> = values.iter().zip(points).map(|(&x, y)| (x, y[0].mean)).collect();
            let svg = plot::draw([schedule, name], &stretches(&points), None)?;
            Some(Figure::new(file.clone()?, format!("The mean {name} of the chains, as {schedule} changes."), svg))
        };
        self.single_curves().take(MAX_DRAWN_CURVES).filter_map(figure).collect()
    }
}

/// More turns than two are drawn as one line.
fn stretches(points: &[(f64, f64)]) -> Vec<PlotSeries> {
    let line = |name, points: &[(f64, f64)]| PlotSeries::new(name, Mark::Line, points.iter().copied());
    let mut ends = vec![0];
    let mut direction = 0.0;
    for (index, pair) in points.windows(2).enumerate() {
        let change = pair[1].0 - pair[0].0;
        if change * direction < 0.0 {
            ends.push(index);
        }
        direction = if change == 0.0 { direction } else { change.signum() };
    }
    ends.push(points.len() - 1);
    if !(3..=4).contains(&ends.len()) {
        return vec![line("", points)];
    }
    let stretch = |(number, ends): (usize, &[usize])| {
        let names = if points[ends[1]].0 > points[ends[0]].0 {
            ["rising", "rising again"]
        } else {
            ["falling", "falling again"]
        };
        line(names[number / 2], &points[ends[0]..=ends[1]])
    };
    ends.windows(2).enumerate().map(stretch).collect()
}
