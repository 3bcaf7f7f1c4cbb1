//! A statement's tokens, each with its role in the grammar and with the comments before it.

use std::collections::BTreeMap;

use ebmc_core::diagnostic::Span;
use pest::Parser;

use crate::syntax::grammar::{Grammar, Pair, Rule};
use crate::syntax::tokens::{Token, TokenKind, tokens};

/// Loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Clause,
    Conditional,
    Or,
    And,
    Comparison,
    Sum,
    Product,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PieceRole {
    Infix(Precedence),
    Sign,
    Caret,
    Colon,
    /// The colon of `a:b` in an index.
    Range,
    /// The comma between two items, unlike that in `for i, j`.
    Separator,
    /// The opening bracket of a call.
    Arguments,
    /// That of an index or a shape.
    Index,
    /// That of a list or a map.
    List,
    Other,
}

/// What stands between two tokens.
#[derive(Default)]
pub struct Gap<'s> {
    pub is_broken: bool,
    /// Each with whether it begins its line.
    pub comments: Vec<(&'s str, bool)>,
}

pub struct Piece<'s> {
    pub text: &'s str,
    pub kind: TokenKind,
    pub role: PieceRole,
    /// The gap before it.
    pub gap: Gap<'s>,
}

impl Piece<'_> {
    pub fn is_spaced_from(&self, before: &Self) -> bool {
        let is_attached =
            matches!(self.role, PieceRole::Caret | PieceRole::Colon | PieceRole::Arguments | PieceRole::Index)
                || self.kind == TokenKind::Closer
                || self.role == PieceRole::Range && before.role != PieceRole::Separator
                || self.text == ",";
        let attaches = matches!(before.role, PieceRole::Sign | PieceRole::Caret | PieceRole::Range);
        !is_attached && before.kind != TokenKind::Opener && !attaches
    }

    /// Whether a line may end before it without a comment.
    fn may_begin_line_after(&self, before: &Self) -> bool {
        let is_at_bracket = (before.kind == TokenKind::Opener) != (self.kind == TokenKind::Closer);
        is_at_bracket || before.role == PieceRole::Separator || matches!(self.role, PieceRole::Infix(_))
    }
}

/// Trailing commas are left out. The last piece is empty, and holds any comment after the statement.
pub fn of_statement(text: &str) -> Option<Vec<Piece<'_>>> {
    let mut roles = BTreeMap::new();
    for pair in Grammar::parse(Rule::statement, text).ok()? {
        find_roles(pair, Rule::statement, &mut roles);
    }
    let mut pieces = Vec::<Piece>::new();
    let mut gap = Gap::default();
    let mut end = 0;
    for Token { kind, text: word, span } in tokens(text, Span { start: 0, end: text.len() }) {
        let begins_line = text[std::mem::replace(&mut end, span.end)..span.start].contains('\n');
        gap.is_broken |= begins_line;
        if kind == TokenKind::Comment {
            gap.comments.push((word.trim_end(), begins_line));
            continue;
        }
        let role = roles.get(&span.start).copied().unwrap_or(PieceRole::Other);
        let mut piece = Piece { text: word, kind, role, gap: Gap::default() };
        pieces.pop_if(|last| last.text == "," && kind == TokenKind::Closer);
        // A line ends after a comma, and before an operator.
        if word != ","
            && let Some(before) = pieces.last_mut()
        {
            let Gap { is_broken, comments } = std::mem::take(&mut gap);
            if let PieceRole::Infix(_) = before.role {
                before.gap.is_broken |= is_broken;
                before.gap.comments.extend(comments);
            } else {
                let is_broken = is_broken && (piece.may_begin_line_after(before) || !comments.is_empty());
                piece.gap = Gap { is_broken, comments };
            }
        }
        pieces.push(piece);
    }
    pieces.push(Piece { text: "", kind: TokenKind::Mark, role: PieceRole::Other, gap });
    Some(pieces)
}

/// Notes each role by the offset of its token.
fn find_roles(pair: Pair, parent: Rule, roles: &mut BTreeMap<usize, PieceRole>) {
    let rule = pair.as_rule();
    let role = match rule {
        Rule::if_word | Rule::else_word if parent == Rule::expression => {
            Some(PieceRole::Infix(Precedence::Conditional))
        }
        Rule::for_word | Rule::if_word => Some(PieceRole::Infix(Precedence::Clause)),
        Rule::or_word => Some(PieceRole::Infix(Precedence::Or)),
        Rule::and_word => Some(PieceRole::Infix(Precedence::And)),
        Rule::relation => Some(PieceRole::Infix(Precedence::Comparison)),
        Rule::plus | Rule::minus => Some(PieceRole::Infix(Precedence::Sum)),
        Rule::times | Rule::over | Rule::modulo => Some(PieceRole::Infix(Precedence::Product)),
        Rule::sign => Some(PieceRole::Sign),
        Rule::caret => Some(PieceRole::Caret),
        Rule::colon => Some(PieceRole::Colon),
        Rule::range_mark => Some(PieceRole::Range),
        Rule::comma if parent != Rule::for_clause => Some(PieceRole::Separator),
        Rule::arguments => Some(PieceRole::Arguments),
        Rule::subscripts | Rule::shape | Rule::indices => Some(PieceRole::Index),
        Rule::list | Rule::map => Some(PieceRole::List),
        _ => None,
    };
    if let Some(role) = role {
        roles.insert(pair.as_span().start(), role);
    }
    for part in pair.into_inner() {
        find_roles(part, rule, roles);
    }
}
