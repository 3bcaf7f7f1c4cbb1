//! The laws, and the result of checking one.

use ebmc_core::graph::Dynamics;
use ebmc_engine::EngineKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Law {
    /// Hopfield updates never raise the energy, and nor does any rule at T = 0.
    Descent(Dynamics),
    /// Hopfield updates end in the same states as the reference kernel's.
    Agreement,
    /// The reported energy is that of the state.
    Energy,
    /// Every state meets the constraints.
    Feasibility,
    /// Each update has the transition probabilities of its rule.
    Updates,
    /// Chains that start in the Boltzmann distribution stay in it.
    Invariance,
    /// Chains that start from one state reach the Boltzmann distribution. Failing it only means slow mixing.
    Convergence,
    /// Converged mean field satisfies its self-consistency equations.
    FixedPoint,
    /// The same, for a run that ran out of sweeps first. Failing it only means slow convergence.
    UnconvergedFixedPoint,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub law: Law,
    pub engine: EngineKind,
    pub temperature: Option<f64>,
    /// What the statistic measures.
    pub measure: String,
    pub statistic: f64,
    pub threshold: f64,
    /// The smallest counterexample found, if the statistic is over its threshold.
    pub case: Option<String>,
}

impl Check {
    pub fn is_failure(&self) -> bool {
        self.case.is_some() && !matches!(self.law, Law::Convergence | Law::UnconvergedFixedPoint)
    }
}

/// A test statistic and its threshold.
pub struct Statistic {
    pub measure: String,
    pub value: f64,
    pub threshold: f64,
}

impl Statistic {
    /// NaN does not pass.
    pub fn passes(&self) -> bool {
        self.value <= self.threshold
    }
}

/// The largest of 0 and the errors. NaN counts as ∞.
pub fn max_error(errors: impl Iterator<Item = f64>) -> f64 {
    errors
        .map(|error| if error.is_nan() { f64::INFINITY } else { error })
        .fold(0.0, |max, error| if error > max { error } else { max })
}
