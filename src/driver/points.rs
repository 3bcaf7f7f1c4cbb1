//! The points of a scan.

use std::path::{Path, PathBuf};

use ebmc_core::diagnostic::{Code, Diagnostic};
use ebmc_core::limits::SCAN_POINTS;
use ebmc_core::wording::grouped;
use ebmc_language::check::{Override, ParamValue, has_param};

use crate::run::{Compiled, Request, ScanAxis, Shard, Spec, Task, parse_temperature};

/// The seed changes fastest, then the disorder, and then the last axis.
pub struct ScanPoints {
    axes: Vec<ScanAxis>,
    /// What every point asks for, apart from its values.
    shared: Request,
    /// The folder that a scanned path is relative to.
    folder: PathBuf,
    /// Whether `disorder` is the seed of the declarations, and no `param`.
    is_disorder_a_seed: bool,
}

impl ScanPoints {
    pub fn new(request: &Request, spec: &Spec, folder: &Path) -> Result<Self, Diagnostic> {
        let mut axes = request.scan.clone();
        let is_disorder_a_seed = axes.iter().any(|axis| axis.name == "disorder") && !has_param(&spec.text, "disorder");
        axes.sort_by_key(|axis| (axis.name == "seed", axis.name == "disorder" && is_disorder_a_seed));
        let count: f64 = axes.iter().map(|axis| axis.values.len() as f64).product();
        if count > SCAN_POINTS as f64 {
            let message = format!("the scan has {} points, and the limit is {}", grouped(count), grouped(SCAN_POINTS));
            return Err(Diagnostic::new(Code::Limit, None, message, "scan fewer values"));
        }
        Ok(Self {
            axes,
            shared: Request { scan: Vec::new(), ..request.clone() },
            folder: folder.into(),
            is_disorder_a_seed,
        })
    }

    pub fn len(&self) -> usize {
        self.axes.iter().map(|axis| axis.values.len()).product()
    }

    /// Every axis with its values.
    pub(super) fn description(&self) -> String {
        self.axes.iter().map(|axis| format!("{}={}", axis.name, axis.values.join(","))).collect::<Vec<_>>().join(" ")
    }

    /// Those of a shard, or else all.
    pub fn select(&self, shard: Option<Shard>) -> Result<Vec<Point>, Diagnostic> {
        let Shard { index, count } = shard.unwrap_or(Shard { index: 0, count: 1 });
        (index..self.len()).step_by(count).map(|index| self.point(index)).collect()
    }

    pub fn point(&self, index: usize) -> Result<Point, Diagnostic> {
        let mut request = self.shared.clone();
        let mut settings = Vec::new();
        let mut stride = self.len();
        for ScanAxis { name, values, .. } in &self.axes {
            stride /= values.len();
            let value = &values[index / stride % values.len()];
            match (name.as_str(), request.task) {
                ("seed", _) => request.seed = value.parse().expect("an axis holds only seeds that are whole"),
                ("disorder", _) if self.is_disorder_a_seed => {
                    let message = format!("--scan gives the disorder {value}");
                    let help = "give whole numbers from 0, as in disorder=1:100:100";
                    request.disorder =
                        Some(value.parse().map_err(|_| Diagnostic::new(Code::Range, None, message, help))?);
                }
                ("temperature", Task::Exact) => {
                    let refusal = |help| {
                        Diagnostic::new(Code::Range, None, format!("--scan gives the temperature {value}"), help)
                    };
                    request.temperature = Some(parse_temperature(value).map_err(refusal)?);
                }
                _ => request.overrides.push(Override {
                    origin: "--scan".into(),
                    folder: self.folder.clone(),
                    ..Override::typed(name, value)
                }),
            }
            settings.push((name.clone(), value.clone()));
        }
        Ok(Point { index, request, settings })
    }
}

pub struct Point {
    pub(super) index: usize,
    pub(super) request: Request,
    /// The name and value of each axis, as typed.
    settings: Vec<(String, String)>,
}

impl Point {
    pub fn label(&self) -> String {
        self.settings.iter().map(|(name, value)| format!("{name} = {value}")).collect::<Vec<_>>().join(", ")
    }

    /// The scanned values as the run understood them. A path stays as it was typed, and so does inf.
    pub(super) fn params(&self, compiled: &Compiled) -> Vec<(String, ParamValue)> {
        let entry = |(name, typed): &(String, String)| {
            let param = compiled.params.iter().find(|param| param.name == *name).map(|param| param.value.clone());
            let value = match param.or(self.request.temperature.map(ParamValue::Real)) {
                Some(ParamValue::Real(value)) if !value.is_finite() => ParamValue::Text(typed.clone()),
                Some(ParamValue::Text(_)) | None => ParamValue::Text(typed.clone()),
                Some(value) => value,
            };
            (name.clone(), value)
        };
        let is_seed =
            |name: &str| name == "seed" || name == "disorder" && compiled.params.iter().all(|param| param.name != name);
        self.settings.iter().filter(|(name, _)| !is_seed(name)).map(entry).collect()
    }
}
