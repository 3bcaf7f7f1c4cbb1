//! The steps that learn from rows, and those that score them.

use std::ops::Range;
use std::sync::Arc;

use super::{Examples, Graph, LayerId, Schedule, Stack, UnitKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GradientRule {
    Exact,
    /// Contrastive divergence: chains start at the data.
    Cd,
    /// Persistent contrastive divergence: chains carry over between updates.
    Pcd,
    /// Supervised training of a classifier on the rows' labels.
    Backprop,
}

impl GradientRule {
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Cd => "cd",
            Self::Pcd => "pcd",
            Self::Backprop => "backprop",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Training {
    pub rule: GradientRule,
    pub data: Examples,
    pub validation: Option<Examples>,
    /// Gibbs sweeps for each update.
    pub k: usize,
    pub chains: usize,
    /// Whether hidden statistics are states and not probabilities.
    pub is_sampled: bool,
    /// Whether coupled hidden units are inferred from a row by mean field, and not by sampling.
    pub is_mean_field: bool,
    pub epochs: usize,
    pub batch: usize,
    pub rate: Schedule,
    pub momentum: f64,
    pub weight_decay: f64,
    pub is_adam: bool,
    pub is_centered: bool,
    /// Whether a step is shortened along the layers' largest principal components.
    pub is_damped: bool,
    /// What `weight_decay` would be without damping.
    pub undamped_decay: f64,
    /// It stops once the chains' connected correlations have this Pearson correlation with the rows'.
    pub until: Option<f64>,
    /// It stops after this many points of the curve without a gain.
    pub patience: Option<usize>,
    /// Whether it ends on the weights of the curve's best point.
    pub keeps_best: bool,
    /// The number of runs, of which the best is kept.
    pub restarts: usize,
}

impl Training {
    /// The most points of a curve that `keep` or `patience` follows.
    pub const FOLLOWED_POINTS: usize = 100;

    /// A run whose checkpoint has no damping goes on with these settings.
    pub fn undamped(&self) -> Self {
        Self { is_damped: false, weight_decay: self.undamped_decay, ..self.clone() }
    }

    /// The rows that its curve scores.
    pub fn scored_rows(&self) -> &Examples {
        self.validation.as_ref().unwrap_or(&self.data)
    }

    pub fn batches(&self) -> usize {
        self.data.count.div_ceil(self.batch)
    }

    pub fn updates(&self) -> usize {
        self.epochs.saturating_mul(self.batches())
    }

    /// The epochs, from 0, over which the rate runs its whole schedule. With `until`, each round is half as long again as
    /// the last, so that the rate is low, and the weights are steady, whenever the correlation is measured.
    pub fn rounds(&self) -> impl Iterator<Item = Range<usize>> {
        const FIRST_UPDATES: usize = 100;
        let round = |start: usize, length: usize| {
            start..if (self.epochs - start) / 2 < length { self.epochs } else { start + length }
        };
        let first = round(0, if self.until.is_some() { FIRST_UPDATES.div_ceil(self.batches()) } else { self.epochs });
        std::iter::successors(Some(first), move |last| {
            (last.end < self.epochs).then(|| round(last.end, last.len() + last.len().div_ceil(2)))
        })
    }

    /// `update` counts from 0.
    pub fn rate_at(&self, update: usize) -> f64 {
        let batches = self.batches();
        let round = self.rounds().find(|round| update / batches < round.end).unwrap_or(0..self.epochs);
        self.rate.at(update - round.start * batches, round.len().saturating_mul(batches))
    }

    /// Roughly its work, in sweeps of one state.
    pub fn sweeps(&self) -> f64 {
        self.updates() as f64 * (self.k as f64 + 2.0) * self.batch as f64
    }

    /// Whether the curve decides when it stops, or what it keeps.
    pub fn follows_curve(&self) -> bool {
        self.until.is_some() || self.patience.is_some() || self.keeps_best
    }

    /// The number of persistent chains. `cd` has some only to measure `until`.
    pub fn persistent_chains(&self) -> usize {
        if self.rule == GradientRule::Pcd || self.until.is_some() { self.chains } else { 0 }
    }

    /// The chains that one update sweeps.
    pub fn negative_chains(&self, graph: &Graph) -> usize {
        if self.rule == GradientRule::Pcd && !graph.is_conditional() { self.chains } else { self.batch }
    }

    /// The name of a run's job, and so of its checkpoint's folder. Runs count from 0.
    pub fn run_name(job: &str, run: usize) -> String {
        if run == 0 { job.into() } else { format!("{job}/run-{}", run + 1) }
    }
}

#[derive(Clone, Debug)]
pub struct Fit {
    /// The rows, and the gradient rule that learns from them unless Newton's method does.
    pub training: Training,
    pub is_by_newton: bool,
    pub seconds: Option<f64>,
}

impl Fit {
    /// The most parameters that Newton's method takes.
    pub const MAX_PARAMETERS: f64 = 2000.0;
}

/// Maximises the mean over the rows of Σ_i log p(x_i | the rest), less l2/2 Σ w² and l1 Σ |w|.
#[derive(Clone, Debug)]
pub struct Pseudolikelihood {
    pub data: Examples,
    pub l2: f64,
    pub l1: f64,
}

#[derive(Clone, Debug)]
pub struct Layerwise {
    pub stages: Vec<Stage>,
    /// Whether to pretrain for a DBM, whose middle layers have input from both sides.
    pub is_dbm: bool,
}

/// One RBM of a stack.
#[derive(Clone, Debug)]
pub struct Stage {
    pub rbm: Arc<Graph>,
    /// The id in the whole model of each of the RBM's layers. The hidden layer is last.
    pub layers: Vec<LayerId>,
    /// Its data are the whole model's rows, not yet passed up through the lower stages.
    pub training: Training,
}

impl Stage {
    /// The name of its hidden layer.
    pub fn name(&self) -> &str {
        &self.rbm.layers[self.layers.len() - 1].name
    }
}

#[derive(Clone, Debug)]
pub struct Backprop {
    pub training: Training,
    pub stack: Stack,
    /// The activation is the mean of a unit of this type: a sigmoid for binary, tanh for spin.
    pub activation: UnitKind,
    pub is_pretrained: bool,
    /// The fractions of the hidden units and of the inputs that each update drops.
    pub dropout: f64,
    pub input_dropout: f64,
}

/// How log Z is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Exact,
    /// Annealed importance sampling. If `steps` is `None`, it is raised until the error is small.
    Ais {
        chains: usize,
        steps: Option<usize>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Score {
    Likelihood(Method),
    Energy,
    Features,
    Accuracy,
}

#[derive(Clone, Debug)]
pub struct Evaluation {
    pub score: Score,
    pub data: Examples,
    /// Whether mean field stands in for the sum over the units that a row does not fill.
    pub is_variational: bool,
    /// Whether a likelihood is also estimated by reverse AIS.
    pub is_bracketed: bool,
    /// Whether log Z is exact, in place of its `Method`, if variable elimination can find it.
    pub may_eliminate: bool,
}

impl Evaluation {
    /// With exact sums over the units that a row does not fill.
    pub fn new(score: Score, data: Examples) -> Self {
        Self { score, data, is_variational: false, is_bracketed: false, may_eliminate: false }
    }
}

/// Compares the connected correlations of fresh chains with those of some rows.
#[derive(Clone, Debug)]
pub struct MomentComparison {
    pub data: Examples,
    pub chains: usize,
    /// If `None`, it is raised until the chains have mixed.
    pub sweeps: Option<usize>,
}

/// Scores each pair of units by the strength of its coupling.
#[derive(Clone, Copy, Debug)]
pub struct CouplingRanking {
    /// Within a layer, only pairs whose numbers differ by this much or more are ranked.
    pub separation: usize,
}
