//! The value of an optimisation problem, in its own terms.

use ebmc_core::graph::TermKind;
use ebmc_core::model::Model;

use crate::report::quantities::Quantities;

/// What a model stands for, if its energy is one term that is a cut or a coupling file's objective.
#[derive(Clone, Copy, PartialEq)]
pub enum ProblemKind {
    Cut,
    Quadratic,
}

#[derive(Clone, Copy)]
pub struct ObjectiveValue {
    pub kind: ProblemKind,
    pub value: f64,
}

impl ProblemKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cut => "cut",
            Self::Quadratic => "objective",
        }
    }
}

impl ObjectiveValue {
    pub fn at_energy(model: &Model, energy: f64) -> Option<Self> {
        let graph = model.graph();
        let [term] = &graph.energy.terms[..] else { return None };
        let kind = match term.kind {
            TermKind::Cut(_) => ProblemKind::Cut,
            TermKind::Quadratic(_) => ProblemKind::Quadratic,
            TermKind::Coupling(_) | TermKind::Bias(_) => return None,
        };
        if term.factor == 0.0 || model.patterns().is_some() || graph.formulas.text.is_some() {
            return None;
        }
        Some(Self { kind, value: (energy - graph.energy.constant) / term.factor })
    }
}

/// If it is a headline, `headline_ending` follows its label there.
pub fn declare_best(all: &mut Quantities, best: Option<ObjectiveValue>, headline_ending: Option<&str>) {
    for kind in [ProblemKind::Cut, ProblemKind::Quadratic] {
        let label = format!("best {}", kind.name());
        let value = best.filter(|best| best.kind == kind).map(|best| best.value);
        let quantity = all.number(&label, value).digits(10).key(&format!("best_{}", kind.name())).scanned();
        if let Some(ending) = headline_ending {
            quantity.headline_as(&(label + ending));
        }
    }
}
