//! Text to syntax tree. This is the only user of pest.

mod build;
mod complaint;
mod layout;
mod tree;

use pest::Parser;

pub use tree::*;

use crate::diagnostic::{Diagnostic, Span};

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/ebm.pest"]
struct Grammar;

/// Every statement of a spec. One that does not parse is [`Statement::Broken`], and has a diagnostic.
pub fn parse(source: &str) -> (Vec<Statement>, Vec<Diagnostic>) {
    let (mut statements, mut diagnostics) = (Vec::new(), Vec::new());
    for layout::Stretch { span, fault } in layout::stretches(source) {
        let text = &source[span.start..span.end];
        if Grammar::parse(Rule::blank, text).is_ok() {
            continue;
        }
        let builder = build::Builder { offset: span.start };
        let parsed = match fault {
            Some(fault) => Err(fault),
            None => Grammar::parse(Rule::statement, text).map_err(|error| complaint::explain(&error, text, span.start)),
        };
        match parsed {
            Ok(mut pairs) => statements.push(builder.statement(pairs.next().expect("a statement was parsed"))),
            Err(diagnostic) => {
                diagnostics.push(diagnostic);
                statements.push(builder.broken(text));
            }
        }
    }
    (statements, diagnostics)
}

/// One value, as given on the command line.
pub fn parse_value(text: &str) -> Option<Expr> {
    if layout::stretches(text).iter().any(|stretch| stretch.fault.is_some()) {
        return None;
    }
    Some(build::Builder { offset: 0 }.expression(Grammar::parse(Rule::lone_value, text).ok()?.next()?))
}

fn span_of(pair: &pest::iterators::Pair<Rule>, offset: usize) -> Span {
    Span { start: offset + pair.as_span().start(), end: offset + pair.as_span().end() }
}
