//! Why a model could not be sampled or summed.

use crate::diagnostic::Diagnostic;
use crate::graph::Graph;
use crate::limits::REAL_VALUE;
use crate::observer::Interrupted;
use crate::wording::number;

#[derive(Debug)]
pub enum Failure {
    Interrupted,
    /// A feasible state has an energy that is infinite or NaN.
    NotFinite {
        state: String,
    },
    /// Nothing keeps this real unit from infinity.
    RunsOff {
        unit: String,
    },
    /// A bounded search ended with this constraint broken.
    NoneFound {
        broken: String,
        row: Option<usize>,
    },
    /// `start` and `clamp` give every unit a value, and that state breaks this constraint.
    InfeasibleStart {
        broken: String,
        row: Option<usize>,
    },
    /// A row of data breaks this constraint, or `None` if no values of its hidden units and unknown cells keep them all.
    InfeasibleData {
        broken: Option<String>,
        row: usize,
    },
    /// What this weight multiplies is so large or small that f32 could not hold the weight.
    UnscaledWeight(String),
    /// Every state has been shown to break a constraint.
    Infeasible,
    /// The same for the states that this row of the clamp allows.
    InfeasibleRow(usize),
    /// An exact sum was asked for, and is beyond reach.
    Intractable,
    /// Cluster updates were asked for, and the weights between categorical units are no Potts terms.
    NotPotts,
    /// A checkpoint could not be written.
    Unsaved(Diagnostic),
}

impl Failure {
    /// The same, as met under one row of a clamp. Rows count from 1.
    pub fn in_row(self, row: usize) -> Self {
        match self {
            Self::Infeasible => Self::InfeasibleRow(row),
            Self::NoneFound { broken, .. } => Self::NoneFound { broken, row: Some(row) },
            other => other,
        }
    }

    /// The same, as met in starting chains at rows of data. `row_of` gives a chain's row, and both count from 0.
    pub fn of_data(self, row_of: impl Fn(usize) -> usize) -> Self {
        let row_of = |chain: Option<usize>| row_of(chain.map_or(0, |chain| chain - 1)) + 1;
        match self {
            Self::NoneFound { row, .. } => Self::InfeasibleData { broken: None, row: row_of(row) },
            Self::InfeasibleStart { broken, row } => Self::InfeasibleData { broken: Some(broken), row: row_of(row) },
            other => other,
        }
    }

    /// `values` has one for each unit, as chains hold them.
    pub fn not_finite(graph: &Graph, values: &[f32]) -> Self {
        const MAX_SHOWN: usize = 100;
        if let Some(unit) = graph.kinds().zip(values).position(|(kind, &value)| kind.decode(value).abs() > REAL_VALUE) {
            return Self::RunsOff { unit: graph.unit_name(unit) };
        }
        let layers = graph.layers.iter().take(MAX_SHOWN).map(|layer| {
            let shown: Vec<String> =
                values[layer.units()].iter().take(MAX_SHOWN).map(|&value| number(layer.kind.decode(value))).collect();
            format!("{} = [{}{}]", layer.name, shown.join(", "), if layer.size() > MAX_SHOWN { ", ..." } else { "" })
        });
        Self::NotFinite { state: layers.collect::<Vec<_>>().join(", ") }
    }
}

impl From<Interrupted> for Failure {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted
    }
}
