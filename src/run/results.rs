//! What each kind of step gives.

use std::borrow::Cow;

use ebmc_algorithms::draw::{DrawMethod, Projection};
use ebmc_algorithms::learn::evaluate::{CouplingScores, MomentAgreement, Scores, Stability, StorageResult};
use ebmc_algorithms::learn::{Estimated, Fitted, Trained};
use ebmc_algorithms::minimize::Minimized;
use ebmc_algorithms::partition::Summed;
use ebmc_algorithms::plan::Plan;
use ebmc_algorithms::sample::{Recall, Sampled};
use ebmc_core::graph::{
    CouplingRanking, Evaluation, Fit, Layerwise, Minimization, MomentComparison, Pseudolikelihood, Simulation, Step,
    Training,
};
use ebmc_core::model::Model;

pub struct StepResult<'r> {
    pub step: &'r Step,
    /// The model as the step left it.
    pub model: &'r Model,
    pub seconds: f64,
    pub output: Output<'r>,
    /// For the page, after a step that has learned a distribution.
    pub projection: Option<Projection>,
}

pub enum Output<'r> {
    Stored(StorageResult),
    Trained(&'r Training, Trained),
    Estimated(&'r Fit, Estimated),
    Pretrained(&'r Layerwise, Vec<Trained>),
    Fitted(&'r Pseudolikelihood, Fitted),
    Scored(&'r Evaluation, Scores),
    Moments(&'r MomentComparison, MomentAgreement),
    Couplings(CouplingRanking, CouplingScores),
    /// One for each row of the clamp.
    Summed(Vec<Summed>),
    Stability(Stability),
    Simulated(Box<Simulated<'r>>),
    Minimized(&'r Minimization, Minimized),
}

impl Output<'_> {
    /// Whether the step was stopped, and has a result all the same. It is then the last of its run.
    pub fn is_interrupted(&self) -> bool {
        matches!(self, Self::Minimized(_, minimized) if minimized.is_interrupted())
    }
}

pub struct Simulated<'r> {
    /// Its ladder is the tuned one, if it has been tuned.
    pub simulation: Cow<'r, Simulation>,
    /// If the step is a `draw`, whose last simulation this is.
    pub draw_method: Option<DrawMethod>,
    pub plan: Plan,
    pub sampled: Sampled,
    /// One for each chain, under Hopfield dynamics or when cues meet stored patterns. Otherwise it is empty.
    pub recall: Vec<Recall>,
}

impl Simulated<'_> {
    /// The number of its final states for each row of the cues.
    pub fn states_per_row(&self) -> usize {
        self.sampled.states.rows() / self.simulation.cues.rows()
    }
}
