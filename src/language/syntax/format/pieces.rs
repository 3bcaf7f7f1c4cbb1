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
    Or,
    And,
    Comparison,
    Sum,
    Product,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Infix(Precedence),
    Sign,
    Caret,
    Colon,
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
    pub role: Role,
    /// The gap before it.
    pub gap: Gap<'s>,
}

impl Piece<'_> {
    pub fn is_spaced_from(&self, before: &Self) -> bool {
        let is_attached = matches!(self.role, Role::Caret | Role::Colon | Role::Arguments | Role::Index)
            || self.kind == TokenKind::Closer
            || self.text == ",";
        !is_attached && before.kind != TokenKind::Opener && !matches!(before.role, Role::Sign | Role::Caret)
    }

    /// Whether a line may end before it without a comment.
    fn may_begin_line_after(&self, before: &Self) -> bool {
        let is_at_bracket = (before.kind == TokenKind::Opener) != (self.kind == TokenKind::Closer);
        is_at_bracket || before.role == Role::Separator || matches!(self.role, Role::Infix(_))
    }
}

/// Trailing commas are left out. The last piece is empty, and holds any comment after the statement.
pub fn of_statement(text: &str) -> Option<Vec<Piece<'_>>> {
    let mut roles = BTreeMap::new();
    Grammar::parse(Rule::statement, text).ok()?.for_each(|pair| find_roles(pair, Rule::statement, &mut roles));
    let (mut pieces, mut gap, mut end) = (Vec::<Piece>::new(), Gap::default(), 0);
    for Token { kind, text: word, span } in tokens(text, Span { start: 0, end: text.len() }) {
        let begins_line = text[std::mem::replace(&mut end, span.end)..span.start].contains('\n');
        gap.is_broken |= begins_line;
        if kind == TokenKind::Comment {
            gap.comments.push((word.trim_end(), begins_line));
            continue;
        }
        let role = roles.get(&span.start).copied().unwrap_or(Role::Other);
        let mut piece = Piece { text: word, kind, role, gap: Gap::default() };
        pieces.pop_if(|last| last.text == "," && kind == TokenKind::Closer);
        // A line ends after a comma, and before an operator.
        if let Some(before) = pieces.last_mut().filter(|_| word != ",") {
            let Gap { is_broken, comments } = std::mem::take(&mut gap);
            if let Role::Infix(_) = before.role {
                before.gap.is_broken |= is_broken;
                before.gap.comments.extend(comments);
            } else {
                let is_broken = is_broken && (piece.may_begin_line_after(before) || !comments.is_empty());
                piece.gap = Gap { is_broken, comments };
            }
        }
        pieces.push(piece);
    }
    pieces.push(Piece { text: "", kind: TokenKind::Mark, role: Role::Other, gap });
    Some(pieces)
}

/// Notes each role by the offset of its token.
fn find_roles(pair: Pair, parent: Rule, roles: &mut BTreeMap<usize, Role>) {
    let rule = pair.as_rule();
    let role = match rule {
        Rule::for_word | Rule::if_word => Some(Role::Infix(Precedence::Clause)),
        Rule::or_word => Some(Role::Infix(Precedence::Or)),
        Rule::and_word => Some(Role::Infix(Precedence::And)),
        Rule::relation => Some(Role::Infix(Precedence::Comparison)),
        Rule::plus | Rule::minus => Some(Role::Infix(Precedence::Sum)),
        Rule::times | Rule::over | Rule::modulo => Some(Role::Infix(Precedence::Product)),
        Rule::sign => Some(Role::Sign),
        Rule::caret => Some(Role::Caret),
        Rule::colon => Some(Role::Colon),
        Rule::comma if parent != Rule::for_clause => Some(Role::Separator),
        Rule::arguments => Some(Role::Arguments),
        Rule::subscripts | Rule::shape => Some(Role::Index),
        Rule::list | Rule::map => Some(Role::List),
        _ => None,
    };
    roles.extend(role.map(|role| (pair.as_span().start(), role)));
    pair.into_inner().for_each(|part| find_roles(part, rule, roles));
}
