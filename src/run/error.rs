//! Why a run ends early, and the words for each cause.

use ebmc_algorithms::learn::TrainingError;
use ebmc_core::data::DataError;
use ebmc_core::diagnostic::{Code, Diagnostic, Span};
use ebmc_core::model::{Failure, Model, PairModel, UNBOUNDED};
use ebmc_core::observer::Interrupted;

pub enum RunError {
    /// The spec has errors, which the listener has been shown.
    Refused(Vec<Diagnostic>),
    Failed(Diagnostic),
    Interrupted {
        has_checkpoints: bool,
    },
}

impl From<Interrupted> for RunError {
    fn from(_: Interrupted) -> Self {
        Self::Interrupted { has_checkpoints: false }
    }
}

impl RunError {
    pub(super) fn of_failure(failure: Failure, span: Option<Span>) -> Self {
        let of_row = |row: Option<usize>| row.map_or(String::new(), |row| format!(" for row {row}"));
        let (message, help) = match failure {
            Failure::Interrupted => return Interrupted.into(),
            Failure::Unsaved(diagnostic) => return diagnostic.into(),
            Failure::NotPotts => (
                "`swendsen_wang` needs Potts terms, and some weights depend on more than whether two classes are equal"
                    .into(),
                "write each pair's term as `J * (x[i] == x[j])`, or use `gibbs`",
            ),
            Failure::NotFinite { state } => (
                format!("the energy is not finite in the state {state}"),
                "look for a division by 0, or a `ln` or `sqrt` out of its range; to forbid such states, write a `constraint`",
            ),
            Failure::RunsOff { unit } => (
                format!("`{unit}` runs off to infinity"),
                "the energy must rise without bound as a real unit grows; add such a term, or give the unit two ends",
            ),
            Failure::NoneFound { broken, row } => (
                format!(
                    "a search found no feasible state{} to start from; the last that it tried breaks {broken}",
                    of_row(row)
                ),
                "check that the constraints can all hold, with any `clamp`; if they can, a sampler takes such a state as `start`",
            ),
            Failure::InfeasibleStart { broken, row } => (
                format!("the start{} breaks {broken}", of_row(row)),
                "give a state that is feasible together with any `clamp`, or write `?` for cells that ebmc is to choose",
            ),
            Failure::InfeasibleData { broken, row } => (
                match broken {
                    Some(broken) => format!("row {row} breaks {broken}"),
                    None => {
                        format!("no values of the hidden units and unknown cells of row {row} meet the constraints")
                    }
                },
                "the model gives such a row no probability; leave it out, or loosen the constraint. Rows are counted \
                 after any `shuffle` or `skip`",
            ),
            Failure::UnscaledWeight(name) => (
                format!("what `{name}` multiplies is too large or too small for it to be learned"),
                "rescale it to between 1e-30 and 1e30, since weights are kept in single precision",
            ),
            Failure::InfeasibleRow(row) => (
                format!("no state meets all the constraints together with row {row} of `clamp`"),
                "check that row, or write `?` for the cells that are not known",
            ),
            Failure::Intractable => {
                let message = "the states are too many to enumerate, and too entangled to eliminate one by one";
                return Diagnostic::new(Code::Limit, span, message, "remove `method = exact`, for an estimate").into();
            }
            Failure::Infeasible => {
                ("no state meets all the constraints".into(), "loosen one, or write it as a penalty in the energy")
            }
        };
        Diagnostic::new(Code::Model, span, message, help).into()
    }

    pub(super) fn of_training(error: TrainingError<Diagnostic>, span: Option<Span>) -> Self {
        let (code, message, help) = match error {
            TrainingError::Interrupted => return Interrupted.into(),
            TrainingError::CheckpointStore(diagnostic) => return diagnostic.into(),
            TrainingError::Model(failure) => return Self::of_failure(failure, span),
            TrainingError::TooManyStates => (
                Code::Limit,
                "the states that this rule must list are too many for these formulas".into(),
                "`fit` and `pcd` sample them instead",
            ),
            TrainingError::NoAlternatives => (
                Code::Model,
                "the constraints let no unit change alone, and no two exchange, so there is no pseudo-likelihood"
                    .into(),
                "use `learn fit`",
            ),
            TrainingError::MissingArray(part) => (
                Code::File,
                format!("the checkpoint has no `{part}` of the right size"),
                "start afresh, without `--resume`",
            ),
            TrainingError::Diverged { epoch } => (
                Code::Range,
                format!("learning diverged in epoch {epoch}: a weight is no longer finite"),
                "lower `rate`; with `weight_decay`, keep their product well below 1. Rows for gaussian units need `standardize`",
            ),
            TrainingError::Unbounded => {
                (Code::Range, format!("after learning, {UNBOUNDED}"), "lower `rate`, or raise `weight_decay`")
            }
        };
        Diagnostic::new(code, span, message, help).into()
    }
}

impl From<Failure> for RunError {
    fn from(failure: Failure) -> Self {
        Self::of_failure(failure, None)
    }
}

impl From<Diagnostic> for RunError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Failed(diagnostic)
    }
}

pub fn file_error(error: DataError) -> Diagnostic {
    Diagnostic::new(Code::File, None, error.message, error.help)
}

/// The model as pairs, for work that needs its edges.
pub fn pairs(model: &Model, span: Option<Span>) -> Result<&PairModel, Diagnostic> {
    let message = "this needs a weight for each pair of units";
    model.pairs().ok_or_else(|| Diagnostic::new(Code::Model, span, message, "add `--engine sparse`, which holds them"))
}
