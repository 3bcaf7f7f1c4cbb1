//! Warnings about steps that use the weights before they are learned. They do not apply if a file gives the weights.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Action, Graph, Score, Step, Term};

use super::diagnostics::Diagnostics;

/// A classifier copies the model's weights when it starts, so it gains nothing from a later `learn` step.
pub fn warn_of_early_backprop(steps: &[(Step, Option<Span>)], diagnostics: &Diagnostics) {
    let is_generative = |(step, _): &(Step, _)| {
        matches!(step.action, Action::Train(_) | Action::Fit(_) | Action::Layerwise(_) | Action::Pseudolikelihood(_))
    };
    for (step, span) in &steps[..steps.iter().position(is_generative).unwrap_or(0)] {
        if matches!(&step.action, Action::Backprop(backprop) if backprop.is_pretrained) {
            let message = "this classifier starts from the model's weights before they have been learned";
            let help = "move it after the other `learn` step, or write `init = random`";
            diagnostics.emit(Code::Suspect, *span, message, help);
        }
    }
}

pub fn warn_of_unlearned_scores(steps: &[(Step, Option<Span>)], graph: &Graph, diagnostics: &Diagnostics) {
    // After an error, a `learn` step or a term may be missing.
    if diagnostics.has_errors() || !awaits_learning(graph) {
        return;
    }
    let mut has_classifier = false;
    for (step, span) in steps {
        match &step.action {
            Action::Store(_)
            | Action::Train(_)
            | Action::Fit(_)
            | Action::Layerwise(_)
            | Action::Pseudolikelihood(_) => return,
            Action::Backprop(_) => has_classifier = true,
            Action::Evaluate(evaluation) if has_classifier && evaluation.score == Score::Accuracy => {}
            Action::Evaluate(_) | Action::Moments(_) | Action::Couplings(_) | Action::Stability(_) => {
                let message = "this scores a model that has not learned, and whose weights are only the defaults";
                let help = if has_classifier {
                    "`backprop` trains only its classifier; put a step such as `learn pcd` before this one"
                } else {
                    "put a `learn` step before it, pass `--weights FILE`, or give the weights in `energy`"
                };
                diagnostics.emit(Code::Suspect, *span, message, help);
            }
            Action::Simulate(_) | Action::Minimize(_) | Action::FreeEnergy(_) => {}
        }
    }
}

/// Whether the spec gives none of the weights or, in a model without edges, none of the biases.
fn awaits_learning(graph: &Graph) -> bool {
    if graph.formulas.weighted.is_some() {
        return graph.declared.iter().all(|weight| weight.awaits_learning);
    }
    let (weights, biases): (Vec<&Term>, _) = graph.energy.terms.iter().partition(|term| term.connection().is_some());
    let terms = if weights.is_empty() { biases } else { weights };
    !graph.has_formulas() && !terms.is_empty() && terms.iter().all(|term| term.awaits_learning)
}
