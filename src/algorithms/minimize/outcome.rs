//! The result of a `minimize` step.

use ebmc_core::model::Broken;

use super::search::SearchMethod;

pub struct Minimized {
    /// One for each row of the clamp, unless the step was interrupted.
    pub outcomes: Vec<Outcome>,
}

pub struct Outcome {
    /// The distinct feasible states, best first.
    pub kept: Vec<Kept>,
    /// If there are none: the state that came nearest, with a value for each unit, and what it breaks.
    pub nearest: Option<(Vec<f64>, Vec<Broken>)>,
    /// Each time that the best energy fell.
    pub improvements: Vec<Improvement>,
    pub stop: Stop,
    /// Whether no state is better than the best or, if none was found, whether none is feasible.
    pub is_proved: bool,
    /// An energy that no feasible state is below.
    pub bound: Option<f64>,
    /// The share of the work that each method had.
    pub shares: Vec<(SearchMethod, f64)>,
    /// From the start of the step.
    pub seconds: f64,
}

pub struct Kept {
    pub energy: f64,
    /// One for each unit.
    pub values: Vec<f64>,
    /// Every item of every measure.
    pub measures: Vec<f64>,
}

#[derive(Clone, Copy)]
pub struct Improvement {
    /// From the start of the step.
    pub seconds: f64,
    pub energy: f64,
    pub method: SearchMethod,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    Proved,
    Target,
    Seconds,
    Sweeps,
    /// More work had ceased to help.
    Stalled,
    /// It was given no budget, and was still improving when it had done the most work that it does unasked.
    Limit,
    Interrupted,
}

impl Minimized {
    pub fn is_interrupted(&self) -> bool {
        self.outcomes.iter().any(|outcome| outcome.stop == Stop::Interrupted)
    }

    /// Row by row.
    pub fn kept(&self) -> impl Iterator<Item = &Kept> + Clone {
        self.outcomes.iter().flat_map(|outcome| &outcome.kept)
    }

    /// The first of the rows whose best state is lowest.
    pub fn best(&self) -> Option<&Outcome> {
        let feasible = self.outcomes.iter().filter(|outcome| !outcome.kept.is_empty());
        feasible.min_by(|a, b| a.kept[0].energy.total_cmp(&b.kept[0].energy))
    }
}
