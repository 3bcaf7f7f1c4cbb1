//! Cuts a spec into statements, and checks its brackets.

use pest::Parser;

use super::{Grammar, Rule, span_of};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::limits::BRACKET_DEPTH;

/// The text of one statement, or of none.
pub struct Stretch {
    pub span: Span,
    /// The first thing wrong with its brackets.
    pub fault: Option<Diagnostic>,
}

pub fn stretches(source: &str) -> Vec<Stretch> {
    let layout = Grammar::parse(Rule::layout, source).expect("any text has a layout").flatten();
    let (mut stretches, mut start, mut fault) = (Vec::new(), 0, None);
    let mut open: Vec<(&str, Span)> = Vec::new();
    for mark in layout {
        let (text, span) = (mark.as_str(), span_of(&mark, 0));
        match mark.as_rule() {
            Rule::opener => {
                open.push((text, span));
                if open.len() > BRACKET_DEPTH && fault.is_none() {
                    let message = format!("brackets are nested more than {BRACKET_DEPTH} deep");
                    fault = Some(Diagnostic::new(
                        Code::Limit,
                        span,
                        message,
                        "name the inner parts in statements of their own",
                    ));
                }
            }
            Rule::closer => match open.pop() {
                Some((opener, _)) if closer_of(opener) == text => {}
                opener => fault = fault.or_else(|| Some(wrong_closer(opener.map(|(opener, _)| opener), text, span))),
            },
            Rule::line_end if !open.is_empty() && !begins_statement(&source[span.end..]) => {}
            Rule::line_end | Rule::EOI => {
                let fault = fault.take().or_else(|| open.last().map(|&(opener, span)| unclosed(opener, span)));
                stretches.push(Stretch { span: Span { start, end: span.start }, fault });
                open.clear();
                start = span.end;
            }
            _ => {}
        }
    }
    stretches
}

/// Nothing inside brackets can look like the head of a statement.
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
    Diagnostic::new(
        Code::Syntax,
        span,
        format!("this `{opener}` is never closed"),
        format!("add a `{}`", closer_of(opener)),
    )
}
