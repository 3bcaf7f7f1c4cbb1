//! Parses each statement of a spec separately, so that one syntax error does not hide the others.

use ebmc_core::diagnostic::Diagnostic;
use pest::Parser;

use super::build::TreeBuilder;
use super::errors::to_diagnostic;
use super::grammar::{Grammar, Rule};
use super::split::{Segment, segments};
use super::tree::{Expr, Statement};

/// A statement that does not parse becomes [`Statement::Invalid`], and has a diagnostic.
pub fn parse(source: &str) -> (Vec<Statement>, Vec<Diagnostic>) {
    let mut statements = Vec::new();
    let mut diagnostics = Vec::new();
    for Segment { span, bracket_error } in segments(source) {
        let text = &source[span.start..span.end];
        if Grammar::parse(Rule::blank, text).is_ok() {
            continue;
        }
        let builder = TreeBuilder { offset: span.start };
        let parsed = match bracket_error {
            Some(error) => Err(error),
            None => Grammar::parse(Rule::statement, text).map_err(|error| to_diagnostic(&error, text, span.start)),
        };
        match parsed {
            Ok(mut pairs) => statements.push(builder.statement(pairs.next().expect("a statement was parsed"))),
            Err(diagnostic) => {
                diagnostics.push(diagnostic);
                statements.push(builder.invalid(text));
            }
        }
    }
    (statements, diagnostics)
}

/// Parses a single value, such as one given to `--set`.
pub fn parse_value(text: &str) -> Option<Expr> {
    if segments(text).iter().any(|segment| segment.bracket_error.is_some()) {
        return None;
    }
    Some(TreeBuilder { offset: 0 }.expression(Grammar::parse(Rule::lone_value, text).ok()?.next()?))
}
