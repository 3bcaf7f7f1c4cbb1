//! Newton's method on sampled derivatives. The sample grows until its error is small beside the statistical one.
//!
//! Each step is no longer than the sample supports, and the next sample tells whether it went too far.

use std::time::Instant;

use ebmc_core::model::Failure;
use ebmc_core::wording::significant;
use ebmc_engine::{VALUE_LANES, Vector};
use nalgebra::DVector;

use super::boundary::Boundary;
use super::outcome::{Estimated, FitMethod, Verdict};
use super::path::{is_metastable, log_likelihood};
use super::problem::{Problem, rounded};
use super::sampler::{Sample, Sampler};
use super::start::start;
use crate::learn::epoch::Epoch;
use crate::learn::formulas::{Cholesky, Dependent, PARAMETERS};
use crate::learn::job::{Checkpoint, CheckpointStore, Snapshot, TrainingError, TrainingJob};

const MAX_ITERATIONS: usize = 300;
/// The work before which it does not stop, and that after which it gives up, in cycles.
const MIN_WORK: f64 = 5e7;
const MAX_WORK: f64 = 1e12;
/// The first limit on a step: by how many of its standard deviations it may move the mean energy of a row.
const FIRST_RADIUS: f64 = 1.0;
/// A step has *run away* if the slope after it is this many times what would have it taken back.
const RUNAWAY: f64 = 20.0;
/// The model is degenerate if steps run away from this many points without much gain, or one step does so this many times.
const MAX_RUNAWAYS: f64 = 4.0;
const MAX_REJECTIONS: f64 = 12.0;
/// The last sample has at least this many autocorrelation times.
const MIN_TIMES: f64 = 6.0;

/// The *noise* is the Monte Carlo variance of the estimates over their statistical variance. This much is accepted after
/// some work, so that a small model gets a precise answer, and a large one gets an answer.
fn accepted_noise(cycles: f64, parameters: f64) -> f64 {
    (1e-3 * (cycles / 3e8).sqrt() * (parameters / 4.0).max(1.0).powf(0.25)).clamp(1e-3, 0.1)
}

/// All that one iteration hands to the next, beside the chains. f32 holds each number, as in a checkpoint.
#[derive(Clone)]
struct Search {
    point: DVector<f64>,
    /// The last point whose step was kept.
    previous: DVector<f64>,
    /// The slope of the negative log-likelihood at `previous`, along the step to `point`, and what noise may add to it.
    slope: f64,
    margin: f64,
    noise: f64,
    radius: f64,
    draws: f64,
    work: f64,
    /// Those since the decrement last fell to a third, and what it fell to.
    runaways: f64,
    least_decrement: f64,
    rejections: f64,
    /// The gain in log-likelihood by each point that was kept.
    gains: Vec<f64>,
}

/// What a sample says of the parameters.
struct Analysis {
    sample: Sample,
    free: Vec<usize>,
    held: Vec<Dependent>,
    step: DVector<f64>,
    /// The step's squared length, in standard errors.
    decrement: f64,
    noise: f64,
    /// In draws.
    autocorrelation: f64,
}

pub fn fit<E>(
    problem: &Problem,
    job: &TrainingJob,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<(DVector<f64>, Estimated), TrainingError<E>> {
    let resumed =
        checkpoints.begin(job.name, problem.job.model, job.training).map_err(TrainingError::CheckpointStore)?;
    let boundary = Boundary::of(problem);
    let start = start(problem, Some(&boundary))?;
    let order = problem.energy.preferred_order();
    let sampler = Sampler::new(problem)?;
    let search = Search::new(start.independent.clone(), sampler.least_draws());
    // A quarter of the time is left for the log-likelihood.
    let deadline = job.deadline.map(|end| end - end.saturating_duration_since(Instant::now()) / 4);
    let mut fitter =
        Fitter { problem, boundary, order, sampler, search, proposal: start.whole, deadline, iteration: 0 };
    if let Some(checkpoint) = resumed {
        fitter.restore(checkpoint)?;
    }
    let (mut verdict, analysis) = loop {
        let checkpoint = fitter.checkpoint();
        let outcome = fitter.iterate();
        if checkpoints.is_due() || !matches!(outcome, Ok(None)) {
            checkpoints.save(&mut || checkpoint.clone()).map_err(TrainingError::CheckpointStore)?;
        }
        if let Some(outcome) = outcome? {
            break outcome;
        }
    };
    let Fitter { mut sampler, search, boundary, .. } = fitter;
    let mut found = None;
    if let Some(analysis) = &analysis {
        let lengths = (search.draws as usize, analysis.autocorrelation);
        found = log_likelihood(problem, &mut sampler, [&start.independent, &search.point], lengths, job.deadline)?;
        if found.is_some_and(|found| is_metastable(problem, &search.point, found)) {
            verdict = Verdict::Metastable;
            found = None;
        }
    }
    let mut estimated = Estimated {
        method: FitMethod::MonteCarlo,
        verdict,
        curve: search.gains.iter().map(|gain| gain + found.map_or(0.0, |it| it.mean - search.gain())).collect(),
        log_likelihood: found,
        stderrs: Vec::new(),
        free: problem.energy.count,
        held: Vec::new(),
        infinite: boundary.parameters(),
    };
    if let Some(analysis) = analysis.filter(|_| verdict != Verdict::Metastable) {
        estimated.stderrs = analysis.standard_errors();
        estimated.infinite.iter().for_each(|&index| estimated.stderrs[index] = f64::NAN);
        estimated.held =
            analysis.held.into_iter().filter(|held| !estimated.infinite.contains(&held.parameter)).collect();
        estimated.free -= estimated.held.len();
    }
    Ok((search.point, estimated))
}

struct Fitter<'f> {
    problem: &'f Problem<'f>,
    boundary: Boundary,
    order: Vec<usize>,
    sampler: Sampler<'f>,
    search: Search,
    /// Where the first step goes, in place of Newton's.
    proposal: Option<DVector<f64>>,
    deadline: Option<Instant>,
    iteration: usize,
}

impl Fitter<'_> {
    /// Once it has ended, it returns how, and the last sample if that is of any use.
    fn iterate(&mut self) -> Result<Option<(Verdict, Option<Analysis>)>, Failure> {
        let began = Instant::now();
        let draws = self.search.draws as usize;
        let key = self.problem.job.key.child(&self.iteration.to_string());
        let sample = self.sampler.sample(&self.search.point, [draws.div_ceil(3), draws], true, key)?;
        self.iteration += 1;
        self.search.work += self.sampler.draw_cycles() * draws as f64;
        // How many iterations like this one the time or the work has room for.
        let room = match self.deadline {
            Some(deadline) => {
                deadline.saturating_duration_since(Instant::now()).as_secs_f64() / began.elapsed().as_secs_f64()
            }
            None if self.iteration >= MAX_ITERATIONS => 0.0,
            None => (MAX_WORK - self.search.work) / (self.sampler.draw_cycles() * draws as f64),
        };
        let slope = sample.derivatives.gradient.dot(&(&self.search.point - &self.search.previous));
        if std::env::var("FIT").is_ok() {
            eprintln!(
                "it {} draws {draws} slope0 {:.3} slope {slope:.3} margin {:.3} radius {} t {:.2} work {:.2e} {:.3?}",
                self.iteration,
                self.search.slope,
                self.search.margin,
                self.search.radius,
                began.elapsed().as_secs_f64(),
                self.search.work,
                &self.search.point.as_slice()[..self.search.point.len().min(4)]
            );
        }
        let outcome = if slope > self.search.tolerance() || slope.is_nan() {
            self.sampler.restart()?;
            self.search.take_back(slope, room)
        } else {
            self.search.keep(slope);
            let analysis = self.analyse(sample, draws);
            self.advance(analysis, room)
        };
        self.boundary.close(self.problem, &mut self.search.point);
        self.search.round();
        Ok(outcome)
    }

    fn analyse(&self, sample: Sample, draws: usize) -> Analysis {
        let derivatives = &sample.derivatives;
        let gradient = &derivatives.gradient;
        // A statistic that the chains seldom change says little of its curvature. This limits its step to about 2.
        let damping = DVector::from_fn(gradient.len(), |index, _| {
            let step = Some(self.problem.profiles[index].step).filter(|step| step.is_finite()).unwrap_or(0.0);
            let size = gradient[index].abs() * step;
            let is_rounding = size
                < 1e-9 * step * (step * self.problem.conditions.total()).max(self.problem.listed.linear[index].abs());
            if is_rounding { 0.0 } else { ((size - derivatives.model[(index, index)]) / 2.0).max(0.0) }
        });
        let mut held = Cholesky::of_sums(|i, j| derivatives.model[(i, j)], &self.order, sample.states).dependent;
        held.retain(|held| !held.on.is_empty() || damping[held.parameter] == 0.0);
        let is_held = |&index: &usize| held.iter().any(|held| held.parameter == index) || self.boundary.is_outer(index);
        let free: Vec<usize> = self.order.iter().copied().filter(|index| !is_held(index)).collect();
        let factor = derivatives.factor(&free, &damping);
        let step = -factor.solve(gradient);
        let deviations = sample.replicates.iter().map(|replicate| replicate - gradient);
        let degrees = (VALUE_LANES * (VALUE_LANES - 1)) as f64;
        let noise =
            deviations.clone().map(|it| it.dot(&factor.solve(&it))).sum::<f64>() / degrees / free.len().max(1) as f64;
        // The mean over many parameters would hide one slow direction, and the energy is the likeliest to be slow.
        let point = &self.search.point;
        let of_energy = deviations.map(|it| it.dot(point).powi(2)).sum::<f64>()
            / degrees
            / point.dot(&(&derivatives.model * point));
        let autocorrelation = noise.max(of_energy) / self.sampler.ideal_noise(draws);
        Analysis { decrement: -gradient.dot(&step), sample, free, held, step, noise, autocorrelation }
    }

    /// Takes a step, and chooses the size of the next sample.
    fn advance(&mut self, analysis: Analysis, room: f64) -> Option<(Verdict, Option<Analysis>)> {
        let Self { problem, boundary, search, .. } = self;
        let Analysis { sample, decrement, noise, autocorrelation, .. } = &analysis;
        let derivatives = &sample.derivatives;
        let free = analysis.free.len() as f64;
        // At the maximum, the noise of this sample and of the last are all that a step is made of.
        let of_noise = (1.5 * free + 3.0 * free.sqrt()) * (noise + search.noise);
        let allowance = boundary.allowance(problem, derivatives, *noise);
        let is_near = *decrement <= of_noise + allowance + 0.25 + free * accepted_noise(search.work, free);
        let distance = (analysis.step.dot(&(&derivatives.model * &analysis.step)) / problem.conditions.total()).sqrt();
        let share = (search.radius / distance).min(1.0);
        let mut step = &analysis.step * share;
        boundary.correct(problem, derivatives, share, &mut step);
        if let Some(proposal) = self.proposal.as_ref().filter(|_| self.iteration == 1 && !is_near) {
            step = proposal - &search.point;
        } else if share < 1.0 {
            search.radius *= 1.5;
        }
        search.slope = derivatives.gradient.dot(&step);
        search.margin =
            4.0 * (step.dot(&(&derivatives.model * &step)).abs() * noise).sqrt() + of_noise + 3.0 * allowance + 0.25;
        search.noise = *noise;
        if *decrement < search.least_decrement / 3.0 {
            search.least_decrement = *decrement;
            search.runaways = 0.0;
        }
        search.point += step;
        if std::env::var("FIT").is_ok() {
            eprintln!(
                "    decrement {decrement:.3} of_noise {of_noise:.3} allow {allowance:.2} noise {noise:.4} tau {autocorrelation:.2} share {share:.2} free {free}"
            );
        }
        problem.observer().describe(&format!("fit: {} standard errors to go", significant(decrement.sqrt(), 2)));
        let is_mixed = search.draws >= MIN_TIMES * autocorrelation;
        let is_precise = *noise <= accepted_noise(search.work, free) && search.work >= MIN_WORK;
        if is_near && is_mixed && is_precise && (self.deadline.is_none() || room < 1.5) {
            return Some((Verdict::Converged, Some(analysis)));
        } else if room < 1.0 {
            // Errors that include the noise are right, however large it is.
            let verdict = if is_near && is_mixed { Verdict::Converged } else { Verdict::Unfinished };
            return Some((verdict, Some(analysis).filter(|_| is_near)));
        }
        let growth = if is_near && self.deadline.is_some() {
            if room > 8.0 { 4.0 } else { room }
        } else if is_near {
            let mut factors = [1.5, 2.0, 3.0, 4.0, 6.0].into_iter();
            let work = |factor: f64| search.work + factor * search.draws * self.sampler.draw_cycles();
            let suffices = |&factor: &f64| {
                1.3 * noise / factor <= accepted_noise(work(factor), free)
                    && factor * search.draws >= 1.3 * MIN_TIMES * autocorrelation
                    && work(factor) >= MIN_WORK
            };
            factors.find(suffices).unwrap_or(4.0)
        } else if search.draws < 3.0 * autocorrelation || *decrement < 3.0 * of_noise {
            1.5
        } else {
            1.0
        };
        search.draws = (search.draws * growth.min(room)).ceil();
        None
    }

    fn checkpoint(&self) -> Checkpoint {
        let floats = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
        let mut search = self.search.clone();
        let arrays = vec![
            (PARAMETERS.into(), floats(search.point.as_slice())),
            ("previous".into(), floats(search.previous.as_slice())),
            ("search".into(), floats(&search.numbers().map(|number| *number))),
            ("chains".into(), self.sampler.ensemble.blocks.iter().flatten().flat_map(|values| values.0).collect()),
        ];
        let point = |(epoch, &gain)| Epoch { epoch, likelihood: Some(gain), ..Epoch::default() };
        Checkpoint {
            snapshot: Snapshot { updates: self.iteration, arrays },
            curve: search.gains.iter().enumerate().map(point).collect(),
        }
    }

    fn restore<E>(&mut self, Checkpoint { snapshot, curve }: Checkpoint) -> Result<(), TrainingError<E>> {
        let expected = self.checkpoint().snapshot.arrays;
        let stored = |index: usize| {
            let (name, like) = &expected[index];
            let found = snapshot.arrays.iter().find(|(other, values)| other == name && values.len() == like.len());
            found.map(|(_, values)| &values[..]).ok_or_else(|| TrainingError::MissingArray(name.clone()))
        };
        let vector = |values: &[f32]| DVector::from_iterator(values.len(), values.iter().map(|&value| value.into()));
        self.search.point = vector(stored(0)?);
        self.search.previous = vector(stored(1)?);
        self.search.numbers().into_iter().zip(stored(2)?).for_each(|(number, &value)| *number = value.into());
        let vectors = self.sampler.ensemble.blocks.iter_mut().flatten();
        vectors.zip(stored(3)?.as_chunks().0).for_each(|(values, &lanes)| *values = Vector(lanes));
        self.search.gains = curve.iter().filter_map(|point| point.likelihood).collect();
        self.iteration = snapshot.updates;
        Ok(())
    }
}

impl Search {
    fn new(point: DVector<f64>, draws: usize) -> Self {
        Self {
            previous: point.clone(),
            point,
            slope: 0.0,
            margin: 0.0,
            noise: 0.0,
            radius: FIRST_RADIUS,
            draws: draws as f64,
            work: 0.0,
            runaways: 0.0,
            least_decrement: f32::MAX.into(),
            rejections: 0.0,
            gains: Vec::new(),
        }
    }

    fn numbers(&mut self) -> [&mut f64; 9] {
        let Self { slope, margin, noise, radius, draws, work, runaways, least_decrement, rejections, .. } = self;
        [slope, margin, noise, radius, draws, work, runaways, least_decrement, rejections]
    }

    fn round(&mut self) {
        self.point = rounded(self.point.clone());
        self.numbers().into_iter().for_each(|number| *number = f64::from(*number as f32));
        self.gains.iter_mut().for_each(|gain| *gain = f64::from(*gain as f32));
    }

    fn gain(&self) -> f64 {
        self.gains.last().copied().unwrap_or(0.0)
    }

    /// The slope at the end of the step above which it has clearly lost more than it gained.
    fn tolerance(&self) -> f64 {
        1.5 * self.slope.abs() + self.margin
    }

    /// `slope` is that at the end of the step.
    fn keep(&mut self, slope: f64) {
        self.gains.push(self.gain() - (self.slope + slope) / 2.0);
        self.previous = self.point.clone();
        self.rejections = 0.0;
    }

    /// Shortens the step, unless that is hopeless.
    fn take_back(&mut self, slope: f64, room: f64) -> Option<(Verdict, Option<Analysis>)> {
        let has_run_away = slope > RUNAWAY * self.tolerance();
        if self.rejections == 0.0 && has_run_away {
            self.runaways += 1.0;
        }
        self.rejections += 1.0;
        let is_degenerate = self.runaways >= MAX_RUNAWAYS || self.rejections >= MAX_REJECTIONS;
        if is_degenerate || room < 1.0 {
            self.point = self.previous.clone();
            return Some((if is_degenerate { Verdict::Degenerate } else { Verdict::Unfinished }, None));
        }
        let share = if has_run_away { 0.3 } else { 0.5 };
        self.point = &self.previous + (&self.point - &self.previous) * share;
        self.slope *= share;
        self.margin *= share;
        self.radius = (self.radius / 2.0).min(FIRST_RADIUS);
        None
    }
}

impl Analysis {
    /// They include the Monte Carlo error.
    fn standard_errors(&self) -> Vec<f64> {
        let Sample { replicates, derivatives, .. } = &self.sample;
        let information = derivatives.information(&self.free);
        let mut variances = DVector::from_vec(information.variances(self.step.len()));
        for replicate in replicates {
            let error = information.solve(&(replicate - &derivatives.gradient));
            variances += error.component_mul(&error) / (VALUE_LANES * (VALUE_LANES - 1)) as f64;
        }
        variances.iter().map(|variance| variance.sqrt()).collect()
    }
}
