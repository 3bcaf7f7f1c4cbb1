//! Newton's method on sampled derivatives. The sample grows until its error is small beside the statistical one.
//!
//! Each step is no longer than the sample supports, and the next sample tells whether it went too far.

use std::time::Instant;

use ebmc_core::model::Failure;
use ebmc_core::wording::significant;
use ebmc_engine::Vector;
use nalgebra::DVector;

use super::analysis::Analysis;
use super::boundary::Boundary;
use super::outcome::{Estimated, FitMethod, Verdict};
use super::path::{is_metastable, log_likelihood};
use super::problem::Problem;
use super::sampler::Sampler;
use super::search::Search;
use super::separation::separated;
use super::start::start;
use crate::learn::epoch::Epoch;
use crate::learn::formulas::PARAMETERS;
use crate::learn::job::{Checkpoint, CheckpointStore, Snapshot, TrainingError, TrainingJob};

const MAX_ITERATIONS: usize = 300;
/// In cycles: the work before which it does not stop, that after which any noise will do, and the most that it does.
const MIN_WORK: f64 = 5e7;
const AMPLE_WORK: f64 = 1.5e11;
const MAX_WORK: f64 = 1e12;
/// The last sample has at least this many autocorrelation times.
const MIN_TIMES: f64 = 6.0;
/// Chains are stuck if they have not mixed in this many draws, after ample work, or if a stride grows this long.
const AMPLE_DRAWS: f64 = 2000.0;
const MAX_STRIDE: f64 = 1000.0;

/// More noise is accepted after more work, so that a small model gets a precise answer, and a large one gets an answer.
fn accepted_noise(cycles: f64, parameters: f64) -> f64 {
    if cycles > AMPLE_WORK {
        return f64::INFINITY;
    }
    (1e-3 * (cycles / 3e8).sqrt() * (parameters / 4.0).max(1.0).powf(0.25)).clamp(1e-3, 0.1)
}

pub fn fit<E>(
    problem: &Problem,
    job: &TrainingJob,
    given_deadline: Option<Instant>,
    checkpoints: &mut dyn CheckpointStore<E>,
) -> Result<(DVector<f64>, Estimated), TrainingError<E>> {
    let resumed =
        checkpoints.begin(job.name, problem.job.model, job.training).map_err(TrainingError::CheckpointStore)?;
    let boundary = Boundary::of(problem);
    let start = start(problem, Some(&boundary))?;
    let sampler = Sampler::new(problem)?;
    let search = Search::new(start.independent.clone(), sampler.least_draws());
    // A quarter of the time is left for the log-likelihood.
    let deadline = given_deadline.map(|end| end - end.saturating_duration_since(Instant::now()) / 4);
    let mut fitter = Fitter { problem, boundary, sampler, search, proposal: start.whole, deadline, iteration: 0 };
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
    let mut infinite = boundary.parameters();
    let mut found = None;
    if let Some(analysis) = &analysis {
        let lengths = (search.draws as usize, analysis.autocorrelation);
        if let Some(pseudolikelihood) = start.pseudolikelihood {
            infinite.extend(separated(problem, pseudolikelihood, &infinite, |inputs| sampler.states_under(inputs))?);
            infinite.sort_unstable();
        }
        found = log_likelihood(problem, &mut sampler, [&start.independent, &search.point], lengths, given_deadline)?;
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
        held: Vec::new(),
        infinite,
    };
    if let Some(analysis) = analysis.filter(|_| verdict != Verdict::Metastable) {
        estimated.stderrs = analysis.standard_errors();
        estimated.infinite.iter().for_each(|&index| estimated.stderrs[index] = f64::NAN);
        let unfixed = analysis.unfixed();
        estimated.held = analysis
            .held
            .into_iter()
            .chain(unfixed)
            .filter(|held| !estimated.infinite.contains(&held.parameter))
            .collect();
    }
    Ok((search.point, estimated))
}

struct Fitter<'f> {
    problem: &'f Problem<'f>,
    boundary: Boundary,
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
        let cycles = self.sampler.cycles(draws as f64);
        self.search.work += cycles;
        // How many iterations like this one the time or the work has room for.
        let room = match self.deadline {
            Some(deadline) => {
                deadline.saturating_duration_since(Instant::now()).as_secs_f64() / began.elapsed().as_secs_f64()
            }
            None if self.iteration >= MAX_ITERATIONS => 0.0,
            None => (MAX_WORK - self.search.work) / cycles,
        };
        let slope = sample.derivatives.gradient.dot(&(&self.search.point - &self.search.previous));
        let outcome = if slope > self.search.tolerance() || slope.is_nan() {
            self.sampler.restart()?;
            self.search.take_back(slope, room).map(|verdict| (verdict, None))
        } else {
            self.search.keep(slope);
            let ideal_noise = self.sampler.ideal_noise(draws);
            let analysis = Analysis::new(self.problem, &self.boundary, &self.search.point, sample, ideal_noise);
            // A weight may have hundreds of nats to go before any chain feels it.
            let is_far = !analysis.stranded.is_empty() && slope < 0.0;
            self.search.stride = if is_far { 1.5 * self.search.stride } else { 1.0 };
            self.advance(analysis, room)
        };
        self.boundary.close(self.problem, &mut self.search.point);
        self.search.round();
        Ok(outcome)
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
        let is_near = *decrement <= of_noise + allowance + 0.25 + free * accepted_noise(search.work, free).min(0.1);
        let distance = (analysis.step.dot(&(&derivatives.model * &analysis.step)) / problem.conditions.total()).sqrt();
        let share = (search.radius / distance).min(1.0);
        let mut step = &analysis.step * share;
        analysis.stranded.iter().for_each(|&index| step[index] *= search.stride);
        boundary.correct(problem, (&search.point, derivatives), share, &mut step);
        // With unknown cells, a point where some curvature is missing may be a saddle.
        let unfixed = if is_near && search.perturbations < 2.0 { analysis.unfixed() } else { Vec::new() };
        if !unfixed.is_empty() {
            step += problem.perturbation(&unfixed, 0.3, self.iteration);
            search.perturbations += 1.0;
        }
        if let Some(proposal) = self.proposal.as_ref().filter(|_| self.iteration == 1 && !is_near) {
            step = proposal - &search.point;
        } else if share < 1.0 {
            search.radius *= 1.5;
        }
        search.slope = derivatives.gradient.dot(&step);
        let curvature = step.dot(&(&derivatives.model * &step));
        search.margin = 4.0 * (curvature.abs() * noise).sqrt() + of_noise + 3.0 * allowance + 0.25;
        if !unfixed.is_empty() {
            search.margin += curvature;
        }
        search.noise = *noise;
        if *decrement < search.least_decrement / 3.0 {
            search.least_decrement = *decrement;
            search.runaways = 0.0;
        }
        search.point += step;
        problem.observer().describe(&format!("fit: {} standard errors to go", significant(decrement.sqrt(), 2)));
        let is_mixed = search.draws >= MIN_TIMES * autocorrelation && analysis.stranded.is_empty();
        let is_stuck = !is_mixed && search.draws >= AMPLE_DRAWS && search.work >= AMPLE_WORK && self.deadline.is_none();
        let is_precise = *noise <= accepted_noise(search.work, free) && search.work >= MIN_WORK;
        if is_near && is_mixed && is_precise && unfixed.is_empty() && (self.deadline.is_none() || room < 1.5) {
            return Some((Verdict::Converged, Some(analysis)));
        } else if is_stuck || search.stride > MAX_STRIDE || room < 1.0 && !is_mixed {
            return Some((Verdict::Unmixed, None));
        } else if room < 1.0 {
            // Errors that include the noise are right, however large it is.
            return Some(if is_near { (Verdict::Converged, Some(analysis)) } else { (Verdict::Unfinished, None) });
        }
        let growth = if is_near && self.deadline.is_some() {
            if room > 8.0 { 4.0 } else { room }
        } else if is_near {
            let mut factors = [1.5, 2.0, 3.0, 4.0, 6.0].into_iter();
            let work = |factor: f64| search.work + self.sampler.cycles(factor * search.draws);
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
