//! Refuses arithmetic on integers that needs more digits than f64 has.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::Operand;
use ebmc_core::graph::{Graph, UnitKind};

use super::draft::Draft;
use crate::check::diagnostics::Diagnostics;

pub fn refuse_lost_digits(draft: &Draft, graph: &Graph, diagnostics: &Diagnostics) {
    let has_integers = graph.layers.iter().any(|layer| matches!(layer.kind, UnitKind::Integer(_)));
    if !has_integers || !draft.formula.needs_digits_beyond_f64() {
        return;
    }
    let check = |subject: &str, mut roots: Vec<Operand>, span: Option<Span>| {
        if draft.formula.extract(&mut roots).needs_digits_beyond_f64() {
            let message = format!("{subject} needs every digit of a number that may pass 2^53, and only 15 are kept");
            let help = "narrow the integers' ranges, or take `%` of each factor before you multiply";
            diagnostics.emit(Code::Limit, span, message, help);
        }
    };
    for &(term, span) in &draft.energy {
        check("this term", vec![term], Some(span));
    }
    for (constraint, span) in &draft.constraints {
        check("this constraint", constraint.conditions.clone(), Some(*span));
    }
    for measure in &draft.measures {
        check(&format!("the measure `{}`", measure.name), measure.items.clone(), None);
    }
}
