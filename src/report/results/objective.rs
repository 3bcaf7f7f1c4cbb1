//! The value of an optimisation problem, in its own terms.

use ebmc_core::graph::{Graph, TermKind};

/// What a model stands for, if its energy is one term that is a cut or a coupling file's objective.
#[derive(Clone, Copy, PartialEq)]
pub enum Objective {
    Cut,
    Quadratic,
}

impl Objective {
    /// The model's objective, and its value in a state of this energy.
    pub fn at_energy(graph: &Graph, has_patterns: bool, energy: f64) -> Option<(Self, f64)> {
        let [term] = &graph.energy.terms[..] else { return None };
        let objective = match term.kind {
            TermKind::Cut(_) => Self::Cut,
            TermKind::Quadratic(_) => Self::Quadratic,
            TermKind::Coupling(_) | TermKind::Bias(_) => return None,
        };
        (term.factor != 0.0 && !has_patterns && graph.formulas.text.is_none())
            .then(|| (objective, (energy - graph.energy.constant) / term.factor))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cut => "cut",
            Self::Quadratic => "objective",
        }
    }
}
