//! A value that changes over a step.

use std::sync::Arc;

use super::Cues;

#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    Constant(f64),
    Linear {
        from: f64,
        to: f64,
    },
    /// It passes through three values or more, at equal intervals.
    PiecewiseLinear(Arc<[f64]>),
    Geometric {
        from: f64,
        to: f64,
    },
    Logarithmic {
        from: f64,
    },
    Steps(Arc<[f64]>),
}

#[derive(Clone, Debug)]
pub enum Temperature {
    Given(Schedule),
    /// Chosen from the weights when the step starts.
    Anneal,
}

/// The temperatures of parallel tempering. An end that is left out is chosen from the weights.
#[derive(Clone, Debug)]
pub struct Ladder {
    pub from: Option<f64>,
    pub to: Option<f64>,
    pub replicas: usize,
    /// Whether trial runs are to choose the temperatures. `replicas` is then the number that they start from.
    pub is_tuned: bool,
    /// One for each replica. `None` if they are spaced geometrically.
    pub temperatures: Option<Arc<[f64]>>,
    /// Cues for each temperature, which override the step's. Only verification sets them.
    pub replica_cues: Vec<Cues>,
}

impl Ladder {
    /// The largest ratio between its ends, which the engines hold in f32.
    pub const MAX_RATIO: f64 = 1e9;

    /// With a replica at each of these temperatures.
    pub fn at(&self, temperatures: &[f64]) -> Self {
        Self { replicas: temperatures.len(), temperatures: Some(temperatures.into()), ..self.clone() }
    }

    #[inline]
    pub fn geometric(from: Option<f64>, to: Option<f64>, replicas: usize) -> Self {
        Self { from, to, replicas, is_tuned: false, temperatures: None, replica_cues: Vec::new() }
    }
}

impl Schedule {
    pub fn lowest(&self, sweeps: usize) -> f64 {
        self.turning_points(sweeps).into_iter().fold(f64::INFINITY, f64::min)
    }

    /// The value of largest size, in a step of any length.
    pub fn extreme(&self) -> f64 {
        self.turning_points(2).into_iter().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
    }

    /// Every value lies between two of these.
    pub fn turning_points(&self, sweeps: usize) -> Vec<f64> {
        match self {
            Self::Steps(values) | Self::PiecewiseLinear(values) => values.to_vec(),
            _ => vec![self.at(0, sweeps), self.at(sweeps - 1, sweeps)],
        }
    }

    /// The value at `time`, counted from 0, in a step of `length`. Both ends of a range are reached exactly.
    pub fn at(&self, time: usize, length: usize) -> f64 {
        let fraction = time as f64 / (length.max(2) - 1) as f64;
        match self {
            Self::Constant(value) => *value,
            Self::Linear { from, to } => from * (1.0 - fraction) + to * fraction,
            Self::PiecewiseLinear(values) => {
                let position = fraction * (values.len() - 1) as f64;
                let piece = (position as usize).min(values.len() - 2);
                let share = position - piece as f64;
                values[piece] * (1.0 - share) + values[piece + 1] * share
            }
            Self::Geometric { from, to } => from.powf(1.0 - fraction) * to.powf(fraction),
            Self::Logarithmic { from } => from / (time as f64 + 2.0).log2(),
            Self::Steps(values) => values[(time as u128 * values.len() as u128 / length as u128) as usize],
        }
    }

    pub fn is_finite(&self) -> bool {
        self.extreme().is_finite()
    }

    /// The value, if it never changes.
    pub fn fixed(&self) -> Option<f64> {
        match self {
            Self::Constant(value) => Some(*value),
            Self::Linear { from, to } | Self::Geometric { from, to } => (from == to).then_some(*from),
            Self::Logarithmic { .. } => None,
            Self::Steps(values) | Self::PiecewiseLinear(values) => {
                values.iter().all(|value| *value == values[0]).then(|| values[0])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(schedule: Schedule, length: usize) -> Vec<f64> {
        (0..length).map(|time| schedule.at(time, length)).collect()
    }

    #[test]
    fn schedules_stretch_over_their_step() {
        assert_eq!(values(Schedule::Linear { from: 4.0, to: 0.0 }, 5), [4.0, 3.0, 2.0, 1.0, 0.0]);
        assert_eq!(values(Schedule::Linear { from: 4.0, to: 0.0 }, 1), [4.0]);
        assert_eq!(values(Schedule::PiecewiseLinear([-1.0, 1.0, 0.0].into()), 5), [-1.0, 0.0, 1.0, 0.5, 0.0]);
        assert_eq!(values(Schedule::Geometric { from: 16.0, to: 1.0 }, 3), [16.0, 4.0, 1.0]);
        assert_eq!(values(Schedule::Logarithmic { from: 6.0 }, 3), [6.0, 6.0 / 3f64.log2(), 3.0]);
        assert_eq!(values(Schedule::Steps([3.0, 1.0].into()), 4), [3.0, 3.0, 1.0, 1.0]);
    }
}
