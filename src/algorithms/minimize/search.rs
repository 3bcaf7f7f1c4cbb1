//! What the driver asks of a search. All work is counted in estimated processor cycles, so that a run can be replayed.

use ebmc_core::graph::formula::Resolution;

use super::state::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchMethod {
    Start,
    Population,
    Annealing,
    Tabu,
    Weighting,
    Lagrangian,
    Steps,
    Tour,
    Blocks,
    Beam,
    Enumeration,
    Elimination,
    Descent,
}

impl SearchMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Population => "parallel annealing",
            Self::Annealing => "annealing",
            Self::Tabu => "tabu search",
            Self::Weighting => "constraint weighting",
            Self::Lagrangian => "Lagrangian annealing",
            Self::Steps => "annealing by steps",
            Self::Tour => "iterated 3-opt",
            Self::Blocks => "large neighbourhoods",
            Self::Beam => "beam search",
            Self::Enumeration => "enumeration",
            Self::Elimination => "elimination",
            Self::Descent => "descent",
        }
    }
}

pub trait Search: Send {
    /// Whether it has what it needs, given the best state of any method.
    fn is_ready(&self, _best: Option<&State>) -> bool {
        true
    }

    fn advance(&mut self, round: &Round) -> Findings;

    /// Cuts short any anneal, and gives what comes of it.
    fn conclude(&mut self, _elite: Option<&State>) -> Findings {
        Findings::default()
    }
}

pub struct Round<'r> {
    /// How long to run for now, and how long the search can expect in all from here. That is ∞ without a budget.
    pub cycles: f64,
    pub horizon: f64,
    /// The best state that any search of this method has found, and that of any method.
    pub elite: Option<&'r State>,
    pub best: Option<&'r State>,
    /// States other than the search's best are wanted if their energy is below this.
    pub threshold: f64,
}

#[derive(Default)]
pub struct Findings {
    pub cycles: f64,
    /// States that it takes to be feasible.
    pub states: Vec<State>,
    /// Until it has found one, the state that comes nearest, with its violation.
    pub nearest: Option<(f64, State)>,
}

/// How good a state is. The energy counts only once the violation is 0.
#[derive(Clone, Copy, Debug)]
pub struct StateScore {
    pub violation: f64,
    pub energy: f64,
    /// How much rounding may have lowered the energy.
    rounding: f64,
}

impl StateScore {
    pub const WORST: Self = Self::infeasible(f64::INFINITY);

    #[inline(always)]
    pub fn feasible(energy: f64, resolution: &Resolution) -> Self {
        Self { violation: 0.0, energy, rounding: resolution.tie(energy) }
    }

    pub const fn infeasible(violation: f64) -> Self {
        Self { violation, energy: f64::INFINITY, rounding: 0.0 }
    }

    /// By more than rounding.
    #[inline(always)]
    pub fn is_better_than(self, other: Self) -> bool {
        self.violation < 0.999_999 * other.violation || self.energy + self.rounding < other.energy
    }
}

/// The length of the next in a series of anneals. Each is longer than the last, and the last takes all that is left.
pub fn next_length(last: f64, horizon: f64) -> f64 {
    let growth = if horizon.is_finite() { 4.0 } else { 2.0 };
    if (1.0 + growth) * growth * last > horizon { horizon.max(last) } else { growth * last }
}
