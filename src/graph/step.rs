//! What to do with the model.

use std::sync::Arc;

use super::{Backprop, Evaluation, Graph, LayerId, Layerwise, Patterns, Score, Temperature, Training, UnitKind};
use crate::bits::BitRows;

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Store(Patterns),
    Train(Box<Training>),
    Layerwise(Layerwise),
    Backprop(Box<Backprop>),
    Evaluate(Evaluation),
    /// Asks whether these rows are fixed points.
    Stability(BitRows),
    Simulate(Box<Simulation>),
}

impl Action {
    /// The settings of a gradient rule, or of its first stage.
    pub fn training(&self) -> Option<&Training> {
        match self {
            Self::Train(training) => Some(training),
            Self::Layerwise(layerwise) => Some(&layerwise.stages[0].training),
            Self::Backprop(backprop) => Some(&backprop.training),
            Self::Store(_) | Self::Evaluate(_) | Self::Stability(_) | Self::Simulate(_) => None,
        }
    }

    /// The statement and the rule, as a spec writes them.
    pub fn names(&self) -> (&'static str, &'static str) {
        match self {
            Self::Store(patterns) => ("learn", patterns.rule.name()),
            Self::Train(training) => ("learn", training.rule.name()),
            Self::Layerwise(_) => ("learn", "layerwise"),
            Self::Backprop(_) => ("learn", "backprop"),
            Self::Evaluate(evaluation) => match evaluation.score {
                Score::Likelihood(_) => ("evaluate", "likelihood"),
                Score::Energy => ("evaluate", "energy"),
                Score::Features => ("evaluate", "features"),
                Score::Accuracy => ("evaluate", "accuracy"),
            },
            Self::Stability(_) => ("evaluate", "stability"),
            Self::Simulate(simulation) => ("simulate", simulation.dynamics.name()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dynamics {
    Hopfield,
    Gibbs,
    Metropolis,
    /// Each unit takes its mean.
    MeanField,
}

impl Dynamics {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hopfield => "hopfield",
            Self::Gibbs => "gibbs",
            Self::Metropolis => "metropolis",
            Self::MeanField => "mean_field",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The planner's choice.
    Auto,
    Sequential,
    Random,
    Synchronous,
}

#[derive(Clone, Debug)]
pub struct Simulation {
    pub dynamics: Dynamics,
    /// Zero for Hopfield dynamics.
    pub temperature: Temperature,
    pub order: Order,
    pub sweeps: usize,
    pub warmup: usize,
    pub chains_per_row: usize,
    pub samples: usize,
    pub cues: Cues,
    pub trace: bool,
}

impl Simulation {
    pub fn chains(&self) -> usize {
        self.cues.rows().saturating_mul(self.chains_per_row)
    }

    /// The row of the cues that a chain follows.
    pub fn row_of(&self, chain: usize) -> usize {
        chain / self.chains_per_row
    }

    /// Hopfield chains from one start would be copies of each other if they shared their orders, as others do.
    pub fn needs_own_orders(&self) -> bool {
        let repeats_a_start = self.cues.start.is_some() && self.chains_per_row > 1;
        repeats_a_start && self.dynamics == Dynamics::Hopfield && self.order == Order::Random
    }

    /// Whether it samples at one temperature, so that sweeps after the warm-up can be averaged.
    pub fn is_stationary(&self) -> bool {
        self.has_one_temperature() && !self.comes_to_rest()
    }

    /// Whether a chain stops once it no longer changes.
    pub fn comes_to_rest(&self) -> bool {
        self.has_one_temperature() && matches!(self.dynamics, Dynamics::Hopfield | Dynamics::MeanField)
    }

    fn has_one_temperature(&self) -> bool {
        matches!(&self.temperature, Temperature::Given(schedule) if schedule.fixed().is_some())
    }

    /// Whether some unit may take a value that is not whole.
    pub fn has_real_values(&self, graph: &Graph) -> bool {
        let mut given = self.cues.given().flat_map(|given| given.values.iter().flat_map(|values| values.iter()));
        let has_gaussians = graph.layers.iter().any(|layer| layer.kind == UnitKind::Gaussian);
        self.dynamics == Dynamics::MeanField || has_gaussians || given.any(|value| value.fract().abs() > 0.0)
    }

    /// Whether a bit for each unit is too little to hold a state.
    pub fn needs_values(&self, graph: &Graph) -> bool {
        let has_values = self.cues.given().any(|given| given.values.is_some());
        has_values || !graph.is_two_valued() || self.dynamics == Dynamics::MeanField
    }
}

/// What is known of the states before a simulation begins.
#[derive(Clone, Debug, Default)]
pub struct Cues {
    pub start: Option<PartialStates>,
    pub clamp: Option<PartialStates>,
}

impl Cues {
    /// The start, then the clamp, which overrules it.
    pub fn given(&self) -> impl Iterator<Item = &PartialStates> {
        self.start.iter().chain(&self.clamp)
    }

    pub fn rows(&self) -> usize {
        self.given().map(|states| states.known.rows()).max().unwrap_or(1)
    }

    /// Which units a row gives a state, and which of those are on. `None` if there are no cues.
    pub fn row(&self, row: usize) -> Option<(Vec<u64>, Vec<u64>)> {
        let rows = self.given().map(|given| given.row(row)).map(|(known, on)| (known.to_vec(), on.to_vec()));
        rows.reduce(|(mut known, mut on), (fixed, fixed_on)| {
            for word in 0..known.len() {
                known[word] |= fixed[word];
                on[word] = on[word] & !fixed[word] | fixed_on[word];
            }
            (known, on)
        })
    }

    /// The value that a row gives a unit of this type, if it gives one.
    pub fn value(&self, row: usize, unit: usize, kind: UnitKind) -> Option<f32> {
        let value = |given: &PartialStates| match (given.cell(row, unit)?, &given.values) {
            (_, Some(values)) => Some(values[row % given.known.rows() * given.known.width() + unit]),
            (on, None) => Some(kind.value(on).into()),
        };
        self.given().filter_map(value).last()
    }

    /// The state that a row gives a unit, if it gives one.
    pub fn cell(&self, row: usize, unit: usize) -> Option<bool> {
        self.given().filter_map(|states| states.cell(row, unit)).last()
    }
}

/// Rows over all the model's units, some of which are unknown. A single row serves every chain.
#[derive(Clone, Debug)]
pub struct PartialStates {
    pub known: BitRows,
    pub on: BitRows,
    /// rows x units, if some known cell is neither on nor off.
    pub values: Option<Arc<[f32]>>,
    /// The layers that the data filled.
    pub layers: Vec<LayerId>,
}

impl PartialStates {
    /// Which units are known in a row, and which of those are on.
    pub fn row(&self, row: usize) -> (&[u64], &[u64]) {
        let row = row % self.known.rows();
        (self.known.row(row), self.on.row(row))
    }

    pub fn cell(&self, row: usize, unit: usize) -> Option<bool> {
        let row = row % self.known.rows();
        self.known.get(row, unit).then(|| self.on.get(row, unit))
    }
}
