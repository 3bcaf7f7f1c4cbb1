//! Where a Monte Carlo fit stands, and how it takes back a step that went too far.

use nalgebra::DVector;

use super::outcome::Verdict;
use super::problem::rounded;

/// The first limit on a step: by how many of its standard deviations it may move the mean energy of a row.
const FIRST_RADIUS: f64 = 1.0;
/// A step has *run away* if the slope after it is this many times what would have it taken back.
const RUNAWAY: f64 = 20.0;
/// The model is degenerate if steps run away from this many points without much gain, or one step does so this many times.
const MAX_RUNAWAYS: f64 = 4.0;
const MAX_REJECTIONS: f64 = 12.0;

/// All that one iteration hands to the next, beside the chains. f32 holds each number, as in a checkpoint.
#[derive(Clone)]
pub struct Search {
    pub point: DVector<f64>,
    /// The last point whose step was kept.
    pub previous: DVector<f64>,
    /// The slope of the negative log-likelihood at `previous`, along the step to `point`, and what noise may add to it.
    pub slope: f64,
    pub margin: f64,
    pub noise: f64,
    pub radius: f64,
    pub draws: f64,
    pub work: f64,
    /// Those since the decrement last fell to a third, and what it fell to.
    pub runaways: f64,
    pub least_decrement: f64,
    pub rejections: f64,
    /// What the steps of stranded parameters are multiplied by.
    pub stride: f64,
    /// The times that it has been moved off a point that may be a saddle.
    pub perturbations: f64,
    /// The gain in log-likelihood by each point that was kept.
    pub gains: Vec<f64>,
}

impl Search {
    pub fn new(point: DVector<f64>, draws: usize) -> Self {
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
            stride: 1.0,
            perturbations: 0.0,
            gains: Vec::new(),
        }
    }

    pub fn numbers(&mut self) -> [&mut f64; 11] {
        let Self {
            slope,
            margin,
            noise,
            radius,
            draws,
            work,
            runaways,
            least_decrement,
            rejections,
            stride,
            perturbations,
            ..
        } = self;
        [slope, margin, noise, radius, draws, work, runaways, least_decrement, rejections, stride, perturbations]
    }

    pub fn round(&mut self) {
        self.point = rounded(self.point.clone());
        self.numbers().into_iter().for_each(|number| *number = f64::from(*number as f32));
        self.gains.iter_mut().for_each(|gain| *gain = f64::from(*gain as f32));
    }

    pub fn gain(&self) -> f64 {
        self.gains.last().copied().unwrap_or(0.0)
    }

    /// The slope at the end of the step above which it has clearly lost more than it gained.
    pub fn tolerance(&self) -> f64 {
        1.5 * self.slope.abs() + self.margin
    }

    /// `slope` is that at the end of the step.
    pub fn keep(&mut self, slope: f64) {
        self.gains.push(self.gain() - (self.slope + slope) / 2.0);
        self.previous = self.point.clone();
        self.rejections = 0.0;
    }

    /// Shortens the step, or says why that is hopeless.
    pub fn take_back(&mut self, slope: f64, room: f64) -> Option<Verdict> {
        let has_run_away = slope > RUNAWAY * self.tolerance();
        if self.rejections == 0.0 && has_run_away {
            self.runaways += 1.0;
        }
        self.rejections += 1.0;
        let is_degenerate = self.runaways >= MAX_RUNAWAYS || self.rejections >= MAX_REJECTIONS;
        if is_degenerate || room < 1.0 {
            self.point = self.previous.clone();
            return Some(if is_degenerate { Verdict::Degenerate } else { Verdict::Unfinished });
        }
        let share = if has_run_away { 0.3 } else { 0.5 };
        self.point = &self.previous + (&self.point - &self.previous) * share;
        self.slope *= share;
        self.margin *= share;
        self.radius = (self.radius / 2.0).min(FIRST_RADIUS);
        None
    }
}
