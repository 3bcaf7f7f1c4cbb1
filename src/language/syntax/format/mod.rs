//! `ebmc fmt`: only the spacing, the line breaks and the trailing commas change.

mod breaks;
mod pieces;

use pest::Parser;

use super::grammar::{Grammar, Rule};
use super::split::{Segment, segments};
use breaks::Lines;

/// `None` if the spec has a syntax error. Its lines end in LF.
pub fn format(source: &str) -> Option<String> {
    let mut formatted = String::new();
    let mut follows_blank_line = false;
    for Segment { span, bracket_error } in segments(source) {
        let text = &source[span.start..span.end];
        let lines = match bracket_error {
            Some(_) => return None,
            None if Grammar::parse(Rule::blank, text).is_ok() => text.trim().into(),
            None => statement(text)?,
        };
        if !lines.is_empty() {
            let gap = if follows_blank_line && !formatted.is_empty() { "\n" } else { "" };
            formatted.extend([gap, &lines, "\n"]);
        }
        follows_blank_line = lines.is_empty();
    }
    Some(formatted)
}

fn statement(text: &str) -> Option<String> {
    let lines = Lines::of(pieces::of_statement(text)?).text();
    // An argument named `energy` would begin a new statement if it began a line.
    Some(if segments(&lines).len() == 1 { lines } else { text.trim().into() })
}
