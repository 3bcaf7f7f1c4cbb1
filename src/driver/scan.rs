//! A scan: a run for each point of a grid. The command runs it whole, and the library's callers run it point by point.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use ebmc_algorithms::plan::Detail;
use ebmc_core::diagnostic::Diagnostic;
use ebmc_core::wording::counted;

use super::driving::Driver;
use super::points::{Point, ScanPoints};
use crate::out::{self, Folder, PointClaim, Root, Safeguards, ScanClaim};
use crate::report::page::Section;
use crate::report::scan::{self, ScanRun};
use crate::run::{Compiled, Request, RunError};

impl Driver<'_> {
    /// Runs the points that are not yet done, and returns whether all have passed. `report` takes the finished runs,
    /// even if a later one failed.
    pub fn run_scan(
        self,
        points: &ScanPoints,
        report: impl FnOnce(&[ScanRun]) -> Result<(), Diagnostic>,
    ) -> Result<bool, RunError> {
        let selected = points.select(self.request.shard)?;
        let claims = self.check_points(&selected)?;
        let mut runs = BTreeMap::new();
        let mut root = match &self.request.out {
            Some(path) => Some(self.open_for_scan(path, points, claims, &mut runs)?),
            None => None,
        };
        let ran = self.run_missing(&selected, &mut runs, root.as_mut());
        let runs: Vec<ScanRun> = runs.into_values().collect();
        let saved = match &root {
            Some(root) if !runs.is_empty() && self.request.shard.is_none() => {
                self.save_scan(&root.folder, points, &runs)
            }
            _ => Ok(()),
        };
        report(&runs)?;
        let ended = ran.and(saved);
        if let Some(root) = &root {
            // A scan has no steps of its own.
            self.close(root, ended.is_ok().then_some(0))?;
        }
        ended?;
        Ok(runs.iter().all(|run| run.summary.has_passed()))
    }

    /// Compiles every point before any runs, and shows each diagnostic once. Returns what each asks of any folder.
    pub fn check_points(self, points: &[Point]) -> Result<BTreeMap<usize, PointClaim>, RunError> {
        let observer = self.listener.observer(None);
        let mut shown = Vec::new();
        let mut claims = BTreeMap::new();
        for point in points {
            observer.advance(0)?;
            let (compiled, mut diagnostics) = point.request.compile(self.spec);
            if let Some(compiled) = &compiled {
                diagnostics.extend(point.request.require_runnable(compiled).err());
            }
            let new: Vec<Diagnostic> =
                diagnostics.iter().filter(|diagnostic| !shown.contains(*diagnostic)).cloned().collect();
            self.listener.diagnose(self.spec, &new);
            shown.extend(new);
            if diagnostics.iter().any(Diagnostic::is_error) {
                self.listener.remark(&format!("the scan is refused at {}\n", point.label()));
                return Err(RunError::Refused(diagnostics));
            }
            if let Some(compiled) = &compiled
                && self.request.out.is_some()
            {
                claims.insert(point.index, self.claim(point, compiled));
            }
        }
        Ok(claims)
    }

    /// A point that was cut short would not compare with the others, so it fails, and only its own folder keeps it.
    pub fn run_point(self, point: &Point, root: Option<&mut Root>) -> Result<ScanRun, RunError> {
        let ran = match root {
            Some(root) => self.run_point_in(point, root),
            None => self.run_point_in_memory(point),
        };
        let whole = ran.and_then(|run| {
            run.summary.require_whole()?;
            Ok(run)
        });
        whole.inspect_err(|_| self.listener.remark(&format!("the scan stopped at {}\n", point.label())))
    }

    /// The report of the runs so far.
    pub fn scan_page(self, points: &ScanPoints, runs: &[ScanRun]) -> Result<String, RunError> {
        let first = self.compile_point(&points.point(0)?.request)?;
        Ok(self.page_with_model(Section::of_scan(runs, points.len()), &first))
    }

    fn page_with_model(self, section: Section, first: &Compiled) -> String {
        self.page(first, &[section, Section::of_model(self.spec, first)])
    }

    /// Its warnings were shown when the points were checked.
    fn compile_point(self, request: &Request) -> Result<Compiled, RunError> {
        let (compiled, diagnostics) = request.compile(self.spec);
        compiled.ok_or_else(|| {
            self.listener.diagnose(self.spec, &diagnostics);
            RunError::Refused(diagnostics)
        })
    }

    fn claim(self, point: &Point, compiled: &Compiled) -> PointClaim {
        PointClaim::new(self.spec, &point.request, compiled, &point.params(compiled))
    }

    /// Under `--resume`, it adds the runs that the folder holds to `runs`.
    fn open_for_scan(
        self,
        path: &Path,
        points: &ScanPoints,
        claims: BTreeMap<usize, PointClaim>,
        runs: &mut BTreeMap<usize, ScanRun>,
    ) -> Result<Root, RunError> {
        let first = match claims.get(&0) {
            Some(first) => first.clone(),
            None => {
                let point = points.point(0)?;
                self.claim(&point, &self.compile_point(&point.request)?)
            }
        };
        let (claim, fingerprint) = first.into_scan(points.description(), self.request);
        let scan = ScanClaim { fingerprint, shard: self.request.shard, points: claims };
        let (root, resumed) = Root::open_for_scan(path, claim, Safeguards::new(self.spec, self.request), scan)?;
        runs.extend(resumed.runs);
        if let Some(reason) = resumed.unusable.first() {
            let count = counted(resumed.unusable.len(), "finished point");
            self.listener.warn("scan", &format!("{count} will run again: {reason}"));
        }
        Ok(root)
    }

    fn run_missing(
        self,
        points: &[Point],
        runs: &mut BTreeMap<usize, ScanRun>,
        mut root: Option<&mut Root>,
    ) -> Result<(), RunError> {
        for point in points {
            if let Entry::Vacant(missing) = runs.entry(point.index) {
                missing.insert(self.run_point(point, root.as_deref_mut())?);
            }
        }
        Ok(())
    }

    fn run_point_in_memory(self, point: &Point) -> Result<ScanRun, RunError> {
        // Only a folder has a place for a point's own figures.
        let request = &Request { detail: point.request.detail.min(Detail::Arrays), ..point.request.clone() };
        let driver = Driver { request, ..self };
        let compiled = driver.runnable(self.compile_point(request)?)?;
        let params = point.params(&compiled);
        Ok(ScanRun { params, summary: driver.run_in(compiled, None, Some(&point.label()))?.summary })
    }

    fn run_point_in(self, point: &Point, root: &mut Root) -> Result<ScanRun, RunError> {
        let driver = Driver { request: &point.request, ..self };
        let compiled = self.compile_point(&point.request)?;
        let params = point.params(&compiled);
        let PointClaim { claim, fingerprint } = self.claim(point, &compiled);
        let folder = root.point(point.index, claim)?;
        let ran = driver.run_in(compiled, Some(&folder), Some(&point.label())).and_then(|finished| {
            let run = ScanRun { params, summary: finished.summary };
            out::save_point(&folder, fingerprint, &run)?;
            Ok(run)
        });
        match &ran {
            Ok(run) => root.commit_point(folder, run.summary.steps.len())?,
            Err(_) => self.listener.remark(&root.abandon_point(&folder).unwrap_or_default()),
        }
        ran
    }

    fn save_scan(self, folder: &Folder, points: &ScanPoints, runs: &[ScanRun]) -> Result<(), RunError> {
        for (name, table) in scan::tables(runs) {
            folder.write_text(&format!("{name}.csv"), &table.to_csv())?;
        }
        let section = Section::of_scan(runs, points.len());
        folder.write_figures(&section.figures)?;
        let first = self.compile_point(&points.point(0)?.request)?;
        let page = self.page_with_model(section, &first);
        Ok(self.save(folder, &first, scan::record(runs, points.len()), page)?)
    }
}
