//! A run for each point of a grid. The caller decides where each one runs.

use std::fmt;

use ebmc_algorithms::plan::Detail;
use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::observer::Observer;

use super::collector::Collector;
use super::error::Error;
use super::monitor::Monitor;
use super::program::{Program, compile, execute};
use super::results::Results;
use super::run::Run;
use crate::report::page::Section;
use crate::report::scan::{self, ScanRun};
use crate::task::{Axis, Grid, Invocation, Point, Request, Task};

/// What `--scan` does, in parts, so that its points can run in any order and in any process.
pub struct Scan<'p> {
    program: &'p Program,
    request: Request,
    grid: Grid,
    monitor: Monitor,
}

fn refusal(message: impl Into<String>, help: impl Into<String>) -> Error {
    Error::outside_spec(Diagnostic::new(Code::Param, None, message, help))
}

impl<'p> Scan<'p> {
    /// Each axis is a `param`, `seed`, `disorder` or the `temperature` of `exact`, with its values as `--set` would take them.
    /// The seed changes fastest, and then the last axis.
    pub fn new(program: &'p Program, axes: &[(String, Vec<String>)], run: &Run) -> Result<Self, Error> {
        let mut request = run.request(&program.request)?;
        if request.out.is_some() || matches!(request.task, Task::Explain) {
            return Err(refusal("the library scans without `out`, and does not scan `explain`", "use `--scan`"));
        }
        for (name, values) in axes {
            let axis = Axis::new(name, values.clone()).and_then(|axis| {
                request.scan.iter().all(|other| other.name != *name).then_some(axis).ok_or("name it once".into())
            });
            request.scan.push(axis.map_err(|help| refusal(format!("`{name}` cannot be scanned so"), help))?);
        }
        let grid = Grid::new(&request, &program.spec, &program.working_folder).map_err(Error::outside_spec)?;
        Ok(Self { program, request, grid, monitor: run.monitor.clone() })
    }

    /// The number of runs.
    pub fn points(&self) -> usize {
        self.grid.len()
    }

    /// Compiles every point, so that a mistake shows before any has run. Returns the warnings that the program lacks.
    pub fn check(&self) -> Result<Vec<String>, Error> {
        let (spec, listener, mut warnings) = (&self.program.spec, &Collector::new(&self.monitor), Vec::new());
        for index in 0..self.points() {
            self.monitor.advance(0).map_err(|stop| Error::of_run(spec, stop.into()))?;
            let point = self.point(index)?;
            let (_, mut diagnostics) = Invocation { spec, request: &point.request, listener }.check();
            if diagnostics.iter().any(Diagnostic::is_error) {
                return Err(Error::new(spec, &diagnostics).and(&format!("the scan is refused at {}", point.label())));
            }
            diagnostics.retain(|diagnostic| !warnings.contains(diagnostic));
            warnings.append(&mut diagnostics);
        }
        Ok(self.program.new_warnings(&warnings))
    }

    /// Runs one point, counted from 0. It also returns the bytes that [`summarize`](Self::summarize) needs, which only
    /// this version of ebmc can read.
    pub fn run(&self, index: usize) -> Result<(Results, Vec<u8>), Error> {
        let (spec, mut point) = (&self.program.spec, self.point(index)?);
        point.request.options.detail = Detail::Arrays;
        let run = || {
            let (compiled, _) = compile(spec, &point.request)?;
            let params = point.params(&compiled);
            let (results, summary) = execute(spec, &point.request, compiled, &self.monitor, Some(&point.label()))?;
            summary.require_whole().map_err(|stop| Error::of_run(spec, stop.into()))?;
            let mut bytes = Vec::new();
            ciborium::into_writer(&(point.label(), ScanRun { params, summary }), &mut bytes).expect("memory takes it");
            Ok((results, bytes))
        };
        run().map_err(|error: Error| error.and(&format!("the scan stopped at {}", point.label())))
    }

    /// The summary, text, tables and report of the scan. It takes the bytes of every point, or of the first few, in order.
    pub fn summarize(&self, runs: &[impl AsRef<[u8]>]) -> Result<Results, Error> {
        let read = |(index, bytes): (usize, &[u8])| {
            let (label, run): (String, ScanRun) = ciborium::from_reader(bytes).ok()?;
            (label == self.point(index).ok()?.label()).then_some(run)
        };
        let runs = runs.iter().map(AsRef::as_ref).enumerate().map(read).collect::<Option<Vec<_>>>();
        let help = "give them in the order of their points, and from one version of ebmc";
        let runs = runs.filter(|runs| !runs.is_empty());
        let runs = runs.ok_or_else(|| refusal("these are not the runs of this scan", help))?;
        let mut results =
            Results::new(scan::record(&runs, self.points()).into_json(), scan::text(&runs, self.points()));
        results.tables =
            scan::tables(&runs).into_iter().map(|(name, table)| (name.into(), table.into_json())).collect();
        if self.request.is_drawn() {
            let (spec, listener) = (&self.program.spec, &Collector::new(&self.monitor));
            let (first, _) = compile(spec, &self.point(0)?.request)?;
            let sections = [Section::of_scan(&runs, self.points()), Section::of_model(spec, &first)];
            results.report = Some(Invocation { spec, request: &self.request, listener }.page(&first, &sections));
        }
        Ok(results)
    }

    fn point(&self, index: usize) -> Result<Point, Error> {
        if index >= self.points() {
            return Err(refusal(format!("the scan has no point {index}"), "points are counted from 0"));
        }
        self.grid.point(index).map_err(Error::outside_spec)
    }
}

impl fmt::Debug for Scan<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Scan").field("program", self.program).field("axes", &self.request.scan).finish()
    }
}
