//! What to do with the model.

use std::sync::Arc;

use super::{
    Backprop, CouplingRanking, Cues, Evaluation, Fit, Graph, Ladder, Layerwise, MomentComparison, Patterns,
    Pseudolikelihood, Schedule, Score, Temperature, Training,
};
use crate::bits::BitRows;

#[derive(Clone, Debug)]
pub struct Step {
    pub name: String,
    pub action: Action,
    /// The earlier step whose final states are its `start`. Until they exist, every cell of that is unknown.
    pub starts_from: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Store(Patterns),
    Train(Box<Training>),
    Fit(Box<Fit>),
    Layerwise(Layerwise),
    Backprop(Box<Backprop>),
    Pseudolikelihood(Pseudolikelihood),
    Evaluate(Evaluation),
    Moments(MomentComparison),
    Couplings(CouplingRanking),
    FreeEnergy(FreeEnergy),
    /// Asks whether these rows are fixed points.
    Stability(BitRows),
    Simulate(Box<Simulation>),
    Minimize(Box<Minimization>),
}

impl Action {
    /// The `start` and `clamp` of a `simulate` step.
    pub fn cues_mut(&mut self) -> Option<&mut Cues> {
        match self {
            Self::Simulate(simulation) => Some(&mut simulation.cues),
            Self::Minimize(minimization) => Some(&mut minimization.cues),
            _ => None,
        }
    }

    /// The settings of a gradient rule, or of its first stage.
    pub fn training(&self) -> Option<&Training> {
        match self {
            Self::Train(training) => Some(training),
            Self::Fit(fit) => Some(&fit.training),
            Self::Layerwise(layerwise) => Some(&layerwise.stages[0].training),
            Self::Backprop(backprop) => Some(&backprop.training),
            Self::Store(_)
            | Self::Pseudolikelihood(_)
            | Self::Evaluate(_)
            | Self::Moments(_)
            | Self::Couplings(_)
            | Self::FreeEnergy(_)
            | Self::Stability(_)
            | Self::Simulate(_)
            | Self::Minimize(_) => None,
        }
    }

    pub fn is_learning(&self) -> bool {
        matches!(self, Self::Store(_) | Self::Pseudolikelihood(_)) || self.training().is_some()
    }

    /// The statement and the rule, as a spec writes them.
    pub fn names(&self) -> (&'static str, &'static str) {
        match self {
            Self::Store(patterns) => ("learn", patterns.rule.name()),
            Self::Train(training) => ("learn", training.rule.name()),
            Self::Fit(_) => ("learn", "fit"),
            Self::Layerwise(_) => ("learn", "layerwise"),
            Self::Backprop(_) => ("learn", "backprop"),
            Self::Evaluate(evaluation) => match evaluation.score {
                Score::Likelihood(_) => ("evaluate", "likelihood"),
                Score::Energy => ("evaluate", "energy"),
                Score::Features => ("evaluate", "features"),
                Score::Accuracy => ("evaluate", "accuracy"),
            },
            Self::Pseudolikelihood(_) => ("learn", "pseudolikelihood"),
            Self::Moments(_) => ("evaluate", "moments"),
            Self::Couplings(_) => ("evaluate", "couplings"),
            Self::FreeEnergy(_) => ("evaluate", "free_energy"),
            Self::Stability(_) => ("evaluate", "stability"),
            Self::Simulate(simulation) => ("simulate", simulation.rule.name()),
            Self::Minimize(_) => ("simulate", "minimize"),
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    /// The planner's choice.
    Auto,
    Sequential,
    Random,
    Synchronous,
    /// A permutation of all the units, which every sweep follows.
    Listed(Arc<[u32]>),
}

/// What moves the chains of a `simulate` step.
#[derive(Clone, Debug)]
pub enum Rule {
    /// Updates one unit at a time. The temperature of Hopfield dynamics is zero.
    Local(Dynamics, Temperature),
    /// Parallel tempering: Gibbs updates at each temperature of the ladder, and swaps between them.
    Tempering(Ladder),
    /// Swendsen–Wang updates.
    Clusters(Temperature),
    /// A state for each chain, by whichever method suits. It is planned and verified as Gibbs updates.
    Draw(Temperature),
}

impl Rule {
    /// As a spec writes it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Local(dynamics, _) => dynamics.name(),
            Self::Tempering(_) => "tempering",
            Self::Clusters(_) => "swendsen_wang",
            Self::Draw(_) => "draw",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Simulation {
    pub rule: Rule,
    pub order: Order,
    pub sweeps: usize,
    pub warmup: usize,
    pub chains_per_row: usize,
    pub samples: usize,
    pub cues: Cues,
    /// What recall is scored against, in place of any patterns that the model has stored.
    pub patterns: Option<Arc<RecallPatterns>>,
    pub trace: bool,
    /// Whether to find the mean of x_i x_j on each edge.
    pub correlations: bool,
    /// Whether the chains are paired, and the overlap of each pair is measured.
    pub overlap: bool,
    /// The step stops once a chain is measured at or below this energy.
    pub target: Option<f64>,
    pub seconds: Option<f64>,
    /// Whether the schedules in the formulas run their course. Otherwise they stay at their first values.
    pub is_driven: bool,
    /// That of the temperature's `schedule` statement.
    pub schedule_name: Option<String>,
}

#[derive(Debug)]
pub enum RecallPatterns {
    Bits(BitRows),
    /// rows x units
    Values(Vec<f64>),
}

impl RecallPatterns {
    pub fn bits(&self) -> Option<&BitRows> {
        if let Self::Bits(rows) = self { Some(rows) } else { None }
    }
}

impl Simulation {
    /// `metropolis(temperature = anneal)`, with its defaults.
    pub fn annealing() -> Self {
        Self {
            rule: Rule::Local(Dynamics::Metropolis, Temperature::Anneal),
            order: Order::Auto,
            sweeps: 1000,
            warmup: 250,
            chains_per_row: 64,
            samples: 0,
            cues: Cues::default(),
            patterns: None,
            trace: false,
            correlations: false,
            overlap: false,
            target: None,
            seconds: None,
            is_driven: false,
            schedule_name: None,
        }
    }

    /// How a single unit is updated.
    pub fn dynamics(&self) -> Dynamics {
        match self.rule {
            Rule::Local(dynamics, _) => dynamics,
            Rule::Tempering(_) | Rule::Clusters(_) | Rule::Draw(_) => Dynamics::Gibbs,
        }
    }

    /// The schedule, if the spec gives one.
    pub fn schedule(&self) -> Option<&Schedule> {
        if let Some(Temperature::Given(schedule)) = self.temperature() { Some(schedule) } else { None }
    }

    /// `None` under tempering.
    pub fn temperature(&self) -> Option<&Temperature> {
        match &self.rule {
            Rule::Local(_, temperature) | Rule::Clusters(temperature) | Rule::Draw(temperature) => Some(temperature),
            Rule::Tempering(_) => None,
        }
    }

    pub fn is_draw(&self) -> bool {
        matches!(self.rule, Rule::Draw(_))
    }

    pub fn moves_clusters(&self) -> bool {
        matches!(self.rule, Rule::Clusters(_))
    }

    pub fn ladder(&self) -> Option<&Ladder> {
        if let Rule::Tempering(ladder) = &self.rule { Some(ladder) } else { None }
    }

    /// The replicas of each chain.
    pub fn replicas(&self) -> usize {
        self.ladder().map_or(1, |ladder| ladder.replicas)
    }

    pub fn has_stops(&self) -> bool {
        self.target.is_some() || self.seconds.is_some()
    }

    pub fn chains(&self) -> usize {
        self.cues.rows().saturating_mul(self.chains_per_row)
    }

    /// The row of the cues that a chain follows.
    pub fn row_of(&self, chain: usize) -> usize {
        chain / self.chains_per_row
    }

    /// Chains usually share their random sweep orders. Hopfield chains from one start would then all be identical.
    pub fn needs_own_orders(&self) -> bool {
        let repeats_a_start = self.cues.start.is_some() && self.chains_per_row > 1;
        repeats_a_start && self.dynamics() == Dynamics::Hopfield && self.order == Order::Random
    }

    /// Whether it samples one distribution, so that sweeps after the warm-up can be averaged.
    pub fn is_stationary(&self) -> bool {
        !self.has_schedule() && !self.stops_at_fixed_point()
    }

    /// Whether a chain stops once it no longer changes.
    pub fn stops_at_fixed_point(&self) -> bool {
        !self.has_schedule() && matches!(self.dynamics(), Dynamics::Hopfield | Dynamics::MeanField)
    }

    /// Whether the temperature or the energy changes.
    pub fn has_schedule(&self) -> bool {
        let is_held = self.ladder().is_some() || self.schedule().is_some_and(|schedule| schedule.fixed().is_some());
        self.is_driven || !is_held
    }

    /// Whether some unit may take a value that is not one of a list.
    pub fn has_real_values(&self, graph: &Graph) -> bool {
        !graph.is_discrete() || self.has_means(graph)
    }

    /// Whether some spin or bit may lie between its states.
    pub fn has_means(&self, graph: &Graph) -> bool {
        let rows =
            self.cues.given().filter_map(|given| given.values.as_ref()).flat_map(|all| all.chunks(graph.units()));
        let mut cells = rows.flat_map(|row| row.iter().zip(graph.kinds()));
        let has_bits = graph.layers.iter().any(|layer| layer.kind.is_two_valued());
        self.dynamics() == Dynamics::MeanField
            || has_bits && cells.any(|(value, kind)| kind.is_two_valued() && value.fract().abs() > 0.0)
    }

    /// Whether a state needs more than one bit for each unit.
    pub fn needs_values(&self, graph: &Graph) -> bool {
        let has_values = self.cues.given().any(|given| given.values.is_some());
        has_values || !graph.is_two_valued() || self.dynamics() == Dynamics::MeanField
    }
}

#[derive(Clone, Debug)]
pub struct Minimization {
    pub cues: Cues,
    /// How many distinct feasible states to return.
    pub keep: usize,
    pub target: Option<f64>,
    pub seconds: Option<f64>,
    /// As much work as this many sweeps of [`Simulation::annealing`].
    pub sweeps: Option<usize>,
}

impl Minimization {
    /// Each row of the clamp is a problem of its own.
    pub fn problems(&self) -> usize {
        self.cues.clamp.as_ref().map_or(1, |clamp| clamp.known.rows())
    }
}

#[derive(Clone, Debug)]
pub struct FreeEnergy {
    /// Each is above 0.
    pub temperatures: Vec<f64>,
    pub method: Summation,
    /// It has no start. Each row of the clamp has a sum of its own.
    pub cues: Cues,
    pub seconds: Option<f64>,
}

/// How the sum over the states is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summation {
    Auto,
    Exact,
    Sampling,
}
