//! Chooses between an exact sum and an estimate, for each row of the clamp.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use ebmc_core::graph::{Cues, FreeEnergy, PartialStates, Summation};
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Observer;
use ebmc_core::random::Key;
use ebmc_core::statistics::Estimate;
use ebmc_engine::SimdLevel;

use super::estimator::SamplingProblem;
use super::outcome::{Algorithm, Summed, Thermodynamics};
use super::rounds::Effort;
use super::sampling::estimate;
use crate::exact::{ExactProblem, Solver, Thermal};
use crate::factors::Limits;
use crate::plan::Settings;

/// `auto` is exact if that takes up to about this long on one core.
const AUTO_NANOSECONDS: f64 = 3e10;

#[derive(Clone, Copy)]
pub struct PartitionJob<'j> {
    pub model: &'j Model,
    pub settings: Settings,
    /// The bytes that it may take, beside the model.
    pub memory: f64,
    pub simd: SimdLevel,
    pub key: Key,
    pub observer: &'j dyn Observer,
}

impl PartitionJob<'_> {
    /// Each row of the clamp has an equal part of the time.
    pub fn run(&self, step: &FreeEnergy) -> Result<Vec<Summed>, Failure> {
        let began = Instant::now();
        let rows = step.cues.rows();
        let mut all = Vec::new();
        for row in 0..rows {
            let job = Self { key: self.key.child(&row.to_string()), ..*self };
            let clamped = step.cues.clamped_states(self.model.graph(), row);
            let seconds = step.seconds.map(|seconds| (seconds - began.elapsed().as_secs_f64()) / (rows - row) as f64);
            let deadline = seconds.map(|seconds| Instant::now() + Duration::from_secs_f64(seconds.clamp(0.0, 1e9)));
            let nanoseconds = match (step.method, seconds) {
                (Summation::Exact, _) => f64::INFINITY,
                (_, Some(seconds)) => 0.5e9 * seconds * self.settings.threads as f64,
                (_, None) => AUTO_NANOSECONDS / (rows as f64).sqrt(),
            };
            let exact = match step.method {
                Summation::Sampling => Ok(None),
                Summation::Auto | Summation::Exact => job.exact(&clamped, &step.temperatures, nanoseconds),
            };
            let effort = Effort { deadline, ..Effort::DEFAULT };
            let summed = exact.and_then(|exact| match exact {
                Some(summed) => Ok(summed),
                None if step.method == Summation::Exact => Err(Failure::Intractable),
                None => job.sampled(&clamped, &step.temperatures, effort),
            });
            all.push(summed.map_err(|failure| if rows > 1 { failure.in_row(row + 1) } else { failure })?);
        }
        Ok(all)
    }

    /// At T = 1: exact if that takes no longer than this, and otherwise sampled.
    pub fn log_z(&self, clamped: &[Option<u16>], nanoseconds: f64, effort: Effort) -> Result<Summed, Failure> {
        match self.exact(clamped, &[1.0], nanoseconds)? {
            Some(summed) => Ok(summed),
            None => self.sampled(clamped, &[1.0], effort),
        }
    }

    /// `None` if it would take longer than this, or more memory than there is.
    pub fn exact(
        &self,
        clamped: &[Option<u16>],
        temperatures: &[f64],
        nanoseconds: f64,
    ) -> Result<Option<Summed>, Failure> {
        let simpler = self.model.simplified_up_to(hottest(temperatures));
        // At an extreme temperature an elimination holds its messages twice.
        let limits = Limits { nanoseconds: nanoseconds / temperatures.len() as f64, bytes: self.memory / 2.5 };
        let problem = ExactProblem::new(&simpler, clamped, self.simd, limits);
        let Some(solver) = problem.choose(&[])? else { return Ok(None) };
        let algorithm = match &solver {
            Solver::Layers(split) if !split.summed.is_empty() => Algorithm::Layers,
            Solver::Layers(_) | Solver::Enumeration | Solver::Listing => Algorithm::Enumeration,
            Solver::Elimination(tree) => Algorithm::Elimination { width: tree.width() },
        };
        let mut summed = Summed { algorithm, by_temperature: Vec::new(), means: Vec::new(), doubts: Vec::new() };
        for &temperature in temperatures {
            let Thermal { base_energy, shifted_log_z, mean_energy, marginals } = match &simpler {
                Cow::Borrowed(_) => problem.sum(&solver, temperature, self.observer)?,
                Cow::Owned(_) => {
                    let mut exact = problem.solve(&solver, temperature, self.observer)?;
                    exact.take_energies_of(self.model);
                    exact.into()
                }
            };
            let exactly = |mean| Estimate { mean, stderr: 0.0 };
            summed.by_temperature.push(Thermodynamics {
                temperature,
                log_z: exactly(shifted_log_z - base_energy / temperature),
                mean_energy: exactly(mean_energy),
                entropy: exactly(entropy(shifted_log_z, mean_energy - base_energy, temperature, &simpler)),
            });
            summed.means = marginals;
        }
        Ok(Some(summed))
    }

    pub fn sampled(&self, clamped: &[Option<u16>], temperatures: &[f64], effort: Effort) -> Result<Summed, Failure> {
        let graph = self.model.graph();
        let simpler = self.model.simplified_up_to(hottest(temperatures));
        let cells = graph.finite_domains().zip(clamped).enumerate();
        let cells = cells.filter_map(|(unit, (domain, state))| Some((unit, domain.value_of((*state)?.into()))));
        let clamp =
            clamped.iter().any(Option::is_some).then(|| PartialStates::of(graph, [cells], !graph.is_two_valued()));
        let cues = Cues { start: None, clamp };
        let frozen = freezing_point(&simpler);
        let annealed: Vec<f64> = temperatures.iter().map(|temperature| temperature.max(frozen)).collect();
        let Self { simd, observer, .. } = *self;
        let problem =
            SamplingProblem { model: &simpler, cues: &cues, clamped, temperatures: &annealed, simd, observer };
        let (mut summed, state) = estimate(problem, effort, (self.settings, self.memory / 2.0), self.key)?;

        let shift = match &simpler {
            Cow::Borrowed(_) => 0.0,
            Cow::Owned(simpler) => (self.model.precise_energy(&state) - simpler.precise_energy(&state)).value(),
        };
        for (found, &temperature) in summed.by_temperature.iter_mut().zip(temperatures) {
            found.log_z.mean -= shift / temperature;
            found.mean_energy.mean += shift;
            if std::mem::replace(&mut found.temperature, temperature) > temperature {
                found.log_z.mean = found.entropy.mean - found.mean_energy.mean / temperature;
                found.log_z.stderr = found.entropy.stderr.hypot(found.mean_energy.stderr / temperature);
            }
        }
        Ok(summed)
    }
}

fn hottest(temperatures: &[f64]) -> f64 {
    temperatures.iter().copied().fold(0.0, f64::max)
}

/// A temperature so far below every term that nothing changes under it.
fn freezing_point(model: &Model) -> f64 {
    Some(1e-3 * model.resolution().negligible()).filter(|it| it.is_finite()).unwrap_or(0.0)
}

/// S = ln Z + ⟨E⟩ / T. Where the mean energy is the lowest but for rounding, dividing by T would magnify that.
fn entropy(shifted_log_z: f64, excess_energy: f64, temperature: f64, model: &Model) -> f64 {
    let is_frozen = temperature < freezing_point(model) && excess_energy.abs() <= model.resolution().negligible();
    (shifted_log_z + if is_frozen { 0.0 } else { excess_energy / temperature }).max(0.0)
}
