//! A run for each point of a grid. The caller decides where each one runs.

use std::fmt;

use ebmc_core::diagnostic::{Code, Diagnostic};

use super::collector::Collector;
use super::error::Error;
use super::monitor::Monitor;
use super::program::Program;
use super::results::Results;
use super::run::Run;
use crate::driver::{Driver, Point, ScanPoints};
use crate::report::scan::{self, ScanRun};
use crate::run::{Request, RunError, ScanAxis, Task};

/// What `--scan` does, in parts, so that its points can run in any order and in any process.
pub struct Scan<'p> {
    program: &'p Program,
    request: Request,
    points: ScanPoints,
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
        if request.out.is_some() || request.task == Task::Explain {
            return Err(refusal("the library scans without `out`, and does not scan `explain`", "use `--scan`"));
        }
        for (name, values) in axes {
            let unscannable = |help: String| refusal(format!("`{name}` cannot be scanned so"), help);
            let axis = ScanAxis::new(name, values.clone()).map_err(unscannable)?;
            if request.scan.iter().any(|other| other.name == *name) {
                return Err(unscannable("name it once".into()));
            }
            request.scan.push(axis);
        }
        let points = ScanPoints::new(&request, &program.spec, &program.working_folder).map_err(Error::outside_spec)?;
        Ok(Self { program, request, points, monitor: run.monitor.clone() })
    }

    /// The number of runs.
    pub fn points(&self) -> usize {
        self.points.len()
    }

    /// Compiles every point, so that a mistake shows before any has run. Returns the warnings that the program lacks.
    pub fn check(&self) -> Result<Vec<String>, Error> {
        let points = self.points.select(None).map_err(Error::outside_spec)?;
        let collector = self.program.collector(&self.monitor);
        self.drive(&collector, |driver| driver.check_points(&points))?;
        Ok(collector.into_results().warnings)
    }

    /// Runs one point, counted from 0. It also returns the bytes that [`summarize`](Self::summarize) needs, which only
    /// this version of ebmc can read.
    pub fn run(&self, index: usize) -> Result<(Results, Vec<u8>), Error> {
        let point = self.point(index)?;
        let collector = self.program.collector(&self.monitor);
        let run = self.drive(&collector, |driver| driver.run_point(&point, None))?;
        let mut bytes = Vec::new();
        ciborium::into_writer(&(point.label(), &run), &mut bytes).expect("memory takes it");
        Ok((collector.into_results().with_summary(&run.summary), bytes))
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
            let collector = self.program.collector(&self.monitor);
            results.report = Some(self.drive(&collector, |driver| driver.scan_page(&self.points, &runs))?);
        }
        Ok(results)
    }

    fn drive<T>(&self, collector: &Collector, work: impl FnOnce(Driver) -> Result<T, RunError>) -> Result<T, Error> {
        let spec = &self.program.spec;
        work(Driver { spec, request: &self.request, listener: collector }).map_err(|error| collector.error(spec, error))
    }

    fn point(&self, index: usize) -> Result<Point, Error> {
        if index >= self.points() {
            return Err(refusal(format!("the scan has no point {index}"), "points are counted from 0"));
        }
        self.points.point(index).map_err(Error::outside_spec)
    }
}

impl fmt::Debug for Scan<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Scan").field("program", self.program).field("axes", &self.request.scan).finish()
    }
}
