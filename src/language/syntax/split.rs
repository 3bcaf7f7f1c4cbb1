//! Splits a spec into statements, and checks its brackets.

use ebmc_core::diagnostic::{Code, Diagnostic, Span};
use ebmc_core::limits::BRACKET_DEPTH;
use pest::Parser;

use super::grammar::{Grammar, Rule, span_of};

/// A range of the spec that holds one statement, or only whitespace and comments.
pub struct Segment {
    pub span: Span,

    pub bracket_error: Option<Diagnostic>,
}

pub fn segments(source: &str) -> Vec<Segment> {
    let layout = Grammar::parse(Rule::layout, source).expect("any text has a layout").flatten();
    let mut segments = Vec::new();
    let mut start = 0;
    let mut bracket_error = None;
    let mut open: Vec<(&str, Span)> = Vec::new();
    for token in layout {
        let text = token.as_str();
        let span = span_of(&token, 0);
        match token.as_rule() {
            Rule::opener => {
                open.push((text, span));
                if open.len() > BRACKET_DEPTH && bracket_error.is_none() {
                    let message = format!("brackets are nested more than {BRACKET_DEPTH} deep");
                    let help = "name the inner parts in statements of their own";
                    bracket_error = Some(Diagnostic::new(Code::Limit, span, message, help));
                }
            }
            Rule::closer => match open.pop() {
                Some((opener, _)) if closer_of(opener) == text => {}
                opener => {
                    bracket_error =
                        bracket_error.or_else(|| Some(wrong_closer(opener.map(|(opener, _)| opener), text, span)))
                }
            },
            Rule::line_end if !open.is_empty() && !begins_statement(&source[span.end..]) => {}
            Rule::line_end | Rule::EOI => {
                let bracket_error =
                    bracket_error.take().or_else(|| open.last().map(|&(opener, span)| unclosed(opener, span)));
                segments.push(Segment { span: Span { start, end: span.start }, bracket_error });
                open.clear();
                start = span.end;
            }
            _ => {}
        }
    }
    segments
}

/// The statement, or the blank line, that holds an offset or ends at it.
pub fn statement_at(source: &str, offset: usize) -> Span {
    let mut spans = segments(source).into_iter().map(|segment| segment.span);
    spans.rfind(|span| span.start <= offset).unwrap_or_default()
}

/// Valid text inside brackets never looks like the start of a statement, so such a line ends an unclosed bracket.
fn begins_statement(rest: &str) -> bool {
    Grammar::parse(Rule::head, rest.split(['\n', '\r']).next().unwrap_or_default()).is_ok()
}

fn closer_of(opener: &str) -> &'static str {
    match opener {
        "(" => ")",
        "[" => "]",
        _ => "}",
    }
}

fn wrong_closer(opener: Option<&str>, closer: &str, span: Span) -> Diagnostic {
    let (message, help) = match opener {
        Some(opener) => {
            (format!("this `{closer}` closes a `{opener}`"), format!("close it with `{}`", closer_of(opener)))
        }
        None => {
            (format!("this `{closer}` closes nothing"), "remove it, or add the bracket that it should close".into())
        }
    };
    Diagnostic::new(Code::Syntax, span, message, help)
}

fn unclosed(opener: &str, span: Span) -> Diagnostic {
    let message = format!("this `{opener}` is never closed");
    Diagnostic::new(Code::Syntax, span, message, format!("add a `{}`", closer_of(opener)))
}
