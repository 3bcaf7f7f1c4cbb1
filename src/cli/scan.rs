//! `--scan`: a run for each point of a grid.

use serde_json::{Map, Value};

use super::Invocation;
use super::axis::Axis;
use super::folder::Folder;
use super::replay::Request;
use super::single::Single;
use crate::check::Override;
use crate::diagnostic::{Code, Diagnostic};
use crate::limits::SCAN_POINTS;
use crate::report::page::Section;
use crate::report::{self, json};
use crate::run::{Compiled, Failure};
use crate::wording::grouped;

struct Point<'p> {
    request: Request,
    settings: Vec<(&'p str, &'p str)>,
}

impl Point<'_> {
    fn label(&self) -> String {
        self.settings.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
    }

    /// The scanned values, as the run understood them.
    fn params(&self, compiled: &Compiled) -> Map<String, Value> {
        let entry = |&(name, typed): &(&str, &str)| {
            let param = compiled.params.iter().find(|param| param.name == name);
            let value = param.map_or(self.request.temperature.into(), |param| serde_json::json!(param.value));
            // A path stays as it was typed, and so does inf.
            (name.into(), if value.is_string() || value.is_null() { typed.into() } else { value })
        };
        self.settings.iter().filter(|(name, _)| *name != "seed").map(entry).collect()
    }
}

impl Invocation {
    /// `None` if some point is refused, which is found before any has run.
    pub(super) fn scan(&self) -> Result<Option<Value>, Failure> {
        let (points, mut shown) = (self.points()?, Vec::new());
        for point in &points {
            let (compiled, mut diagnostics) = self.compile(&point.request);
            diagnostics.extend(compiled.as_ref().and_then(|compiled| self.admit(compiled, &point.request).err()));
            diagnostics.retain(|diagnostic| !shown.contains(diagnostic));
            self.console.diagnose(&self.spec, &diagnostics);
            if diagnostics.iter().any(Diagnostic::is_error) {
                self.console.complain(&format!("the scan is refused at {}\n", point.label()));
                return Ok(None);
            }
            shown.append(&mut diagnostics);
        }
        let (folder, mut runs) = (self.command.out().map(Folder::create).transpose()?, Vec::new());
        let ran = points.iter().try_for_each(|point| {
            let run = self.run_point(point, folder.as_ref(), runs.len());
            run.inspect_err(|_| self.console.complain(&format!("the scan stopped at {}\n", point.label())))
                .map(|run| runs.push(run))
        });
        // What has been run is kept, whatever became of the rest.
        let summary = report::scan::summary(&runs);
        if let Some(folder) = folder.filter(|_| !runs.is_empty()) {
            self.save_scan(&folder, &points[0], &runs, &summary)?;
        }
        self.show(|| report::scan::text(&runs))?;
        if ran.is_err() && self.command.input().json {
            self.console.print(&json::to_text(&summary))?;
        }
        ran.map(|()| Some(summary))
    }

    fn save_scan(&self, folder: &Folder, first: &Point, runs: &[Value], summary: &Value) -> Result<(), Diagnostic> {
        let (tables, section) = (report::scan::tables(runs), Section::of_scan(runs));
        let unwritten =
            [format!("scan/{}", runs.len())].into_iter().chain((tables.len() == 1).then(|| "scan-means.csv".into()));
        for name in unwritten.filter(|name| folder.path(name).exists()) {
            self.console.warn("scan", &format!("{name} is not a result of this scan"));
        }
        tables.iter().try_for_each(|(name, text)| folder.write_text(name, text))?;
        folder.write_figures("", &section)?;
        let Some(compiled) = self.compile(&first.request).0 else { return Ok(()) };
        self.save(folder, &self.request, &compiled, summary, &[Section::of_model(&compiled), section])
    }

    fn run_point(&self, point: &Point, folder: Option<&Folder>, index: usize) -> Result<Value, Failure> {
        let (compiled, mut diagnostics) = self.compile(&point.request);
        let compiled = compiled
            .ok_or_else(|| diagnostics.swap_remove(diagnostics.iter().position(Diagnostic::is_error).unwrap_or(0)))?;
        let (params, out) = (point.params(&compiled), folder.map(|folder| folder.path(&format!("scan/{index}"))));
        let single =
            Single { invocation: self, request: &point.request, out: out.as_deref(), label: Some(point.label()) };
        Ok(report::scan::run(params, single.run(compiled)?))
    }

    /// The last axis changes fastest, but for the seed, which is faster still.
    fn points(&self) -> Result<Vec<Point<'_>>, Diagnostic> {
        let mut axes: Vec<&Axis> = self.request.scan.iter().collect();
        axes.sort_by_key(|axis| axis.name == "seed");
        let count: f64 = axes.iter().map(|axis| axis.values.len() as f64).product();
        if count > SCAN_POINTS as f64 {
            let message = format!("the scan has {} points, and the limit is {}", grouped(count), grouped(SCAN_POINTS));
            return Err(Diagnostic::new(Code::Limit, None, message, "scan fewer values"));
        }
        let mut grid = vec![Vec::new()];
        for axis in axes {
            let longer = |settings: Vec<_>| {
                axis.values.iter().map(move |value| [&settings[..], &[(&*axis.name, &**value)]].concat())
            };
            grid = grid.into_iter().flat_map(longer).collect();
        }
        grid.into_iter().map(|settings| self.point(settings)).collect()
    }

    fn point<'p>(&self, settings: Vec<(&'p str, &'p str)>) -> Result<Point<'p>, Diagnostic> {
        let mut request = self.request.clone();
        request.scan.clear();
        for &(name, value) in &settings {
            match name {
                "seed" => request.choices.seed = value.parse().expect("an axis holds only seeds that are whole"),
                "temperature" if self.command.is_exact() => {
                    let refusal = |help| {
                        Diagnostic::new(Code::Range, None, format!("--scan gives the temperature {value}"), help)
                    };
                    request.temperature = Some(super::arguments::temperature(value).map_err(refusal)?);
                }
                _ => {
                    request.choices.overrides.push(Override { origin: "--scan".into(), ..Override::typed(name, value) })
                }
            }
        }
        Ok(Point { request, settings })
    }
}
