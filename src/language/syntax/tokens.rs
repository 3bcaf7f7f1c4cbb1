//! The words, marks and comments of a text, which need not parse.

use ebmc_core::diagnostic::Span;
use pest::Parser;

use super::grammar::{Grammar, Rule, span_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword is one too, since none is reserved.
    Name,
    Number,
    /// It may lack its closing quote.
    Text,
    Comment,
    Opener,
    Closer,
    Mark,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'s> {
    pub kind: TokenKind,
    pub text: &'s str,
    pub span: Span,
}

/// Those within `span` of the source.
pub fn tokens(source: &str, span: Span) -> Vec<Token<'_>> {
    let pairs = Grammar::parse(Rule::tokens, &source[span.start..span.end]).expect("any text has tokens").flatten();
    let tokens = pairs.filter_map(|pair| {
        let kind = match (pair.as_rule(), pair.as_str()) {
            (Rule::name, _) => TokenKind::Name,
            (Rule::number, _) => TokenKind::Number,
            (Rule::string | Rule::open_string, _) => TokenKind::Text,
            (Rule::comment, _) => TokenKind::Comment,
            (Rule::mark, "(" | "[" | "{") => TokenKind::Opener,
            (Rule::mark, ")" | "]" | "}") => TokenKind::Closer,
            (Rule::mark, _) => TokenKind::Mark,
            _ => return None,
        };
        Some(Token { kind, text: pair.as_str(), span: span_of(&pair, span.start) })
    });
    tokens.collect()
}
