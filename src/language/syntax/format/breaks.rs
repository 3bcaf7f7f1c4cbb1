//! Where a statement's lines end.
//!
//! A bracket is *expanded* if its content stands on lines of its own, one for each item. That is so if the user broke a
//! line within it, or if its line is too long. A list of plain numbers keeps the user's rows, which may draw a picture.

use std::ops::Range;

use super::pieces::{Piece, PieceRole, Precedence};
use crate::syntax::tokens::TokenKind;

const LINE_WIDTH: usize = 120;
const INDENT: &str = "  ";
/// A bracket that is narrower than this is not expanded to shorten a line.
const MIN_EXPANDED_WIDTH: usize = 20;

/// Where a piece lies among the brackets. A bracket is known by the index of its opener.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: usize,
    parent: Option<usize>,
    /// Whether a trailing comma follows the piece.
    has_comma: bool,
    // The rest is set only for an opener.
    closer: usize,
    is_expanded: bool,
    holds_only_numbers: bool,
}

pub struct Lines<'s> {
    pieces: Vec<Piece<'s>>,
    nesting: Vec<Nesting>,
}

impl<'s> Lines<'s> {
    pub fn of(pieces: Vec<Piece<'s>>) -> Self {
        let mut lines = Self { nesting: nesting_of(&pieces), pieces };
        for index in 1..lines.pieces.len() {
            let follows_opener = lines.pieces[index - 1].kind == TokenKind::Opener;
            let mut around = if follows_opener { Some(index - 1) } else { lines.nesting[index - 1].parent };
            while lines.pieces[index].gap.is_broken
                && let Some(opener) = around
            {
                lines.expand(opener);
                around = lines.nesting[opener].parent;
            }
        }
        let mut pending = lines.split(0..lines.pieces.len() - 1);
        while let Some(line) = pending.pop() {
            if lines.is_too_long(line.clone()) {
                lines.shorten(line.clone());
                let parts = lines.split(line);
                if parts.len() > 1 {
                    pending.extend(parts);
                }
            }
        }
        lines
    }

    /// The lines that some pieces make.
    fn split(&self, pieces: Range<usize>) -> Vec<Range<usize>> {
        let mut start = pieces.start;
        let ends = (pieces.start + 1..pieces.end).filter(|&index| self.pieces[index].gap.is_broken).chain([pieces.end]);
        ends.map(|end| std::mem::replace(&mut start, end)..end).collect()
    }

    /// With the space before it, if it does not begin a line, and any trailing comma.
    fn piece_width(&self, index: usize, begins_line: bool) -> usize {
        let is_spaced = !begins_line && self.pieces[index].is_spaced_from(&self.pieces[index - 1]);
        usize::from(is_spaced) + self.pieces[index].text.chars().count() + usize::from(self.nesting[index].has_comma)
    }

    fn width(&self, pieces: Range<usize>) -> usize {
        pieces.clone().map(|index| self.piece_width(index, index == pieces.start)).sum()
    }

    fn is_too_long(&self, line: Range<usize>) -> bool {
        INDENT.len() * self.nesting[line.start].depth + self.width(line) > LINE_WIDTH
    }

    fn expand(&mut self, opener: usize) {
        let Nesting { closer, is_expanded: false, holds_only_numbers, .. } = self.nesting[opener] else { return };
        let mut has_loop = false;
        for index in (opener + 1..closer).filter(|&index| self.nesting[index].parent == Some(opener)) {
            has_loop |= self.pieces[index].role == PieceRole::Infix(Precedence::Clause);
            self.pieces[index + 1].gap.is_broken |=
                self.pieces[index].role == PieceRole::Separator && !holds_only_numbers;
        }
        self.pieces[opener + 1].gap.is_broken = true;
        self.pieces[closer].gap.is_broken = true;
        let takes_comma = matches!(self.pieces[opener].role, PieceRole::Arguments | PieceRole::List);
        self.nesting[closer - 1].has_comma = takes_comma && !has_loop && closer > opener + 1;
        self.nesting[opener].is_expanded = true;
    }

    /// Breaks a line between its numbers, or else before its loosest operators, or else within its widest brackets.
    fn shorten(&mut self, line: Range<usize>) {
        let Nesting { depth, parent, .. } = self.nesting[line.start];
        if parent.is_some_and(|parent| self.nesting[parent].holds_only_numbers) {
            return self.wrap_numbers(line);
        }
        let outermost: Vec<usize> = line.clone().filter(|&index| self.nesting[index].depth == depth).collect();
        // Outside all brackets, a line break would end the statement.
        let operators = outermost[1..].iter().filter_map(|&index| match self.pieces[index].role {
            PieceRole::Infix(precedence) if depth > 0 && precedence < Precedence::Product => Some((precedence, index)),
            _ => None,
        });
        let operators: Vec<_> = operators.collect();
        if let Some((loosest, _)) = operators.iter().min() {
            for (precedence, index) in &operators {
                self.pieces[*index].gap.is_broken |= precedence == loosest;
            }
            return;
        }
        let openers = outermost.into_iter().filter(|&index| {
            let Piece { kind, role, .. } = self.pieces[index];
            kind == TokenKind::Opener && role != PieceRole::Index && self.nesting[index].closer < line.end
        });
        let widths: Vec<_> = openers.map(|opener| (self.width(opener..self.nesting[opener].closer), opener)).collect();
        let least = widths.iter().map(|(width, _)| width * 3 / 4).fold(MIN_EXPANDED_WIDTH, usize::max);
        for (width, opener) in widths {
            if width >= least {
                self.expand(opener);
            }
        }
    }

    fn wrap_numbers(&mut self, line: Range<usize>) {
        let mut start = line.start;
        let mut item = line.start;
        for end in line.start + 1..=line.end {
            if end == line.end || self.pieces[end - 1].role == PieceRole::Separator {
                if item > start && self.is_too_long(start..end) {
                    self.pieces[item].gap.is_broken = true;
                    start = item;
                }
                item = end;
            }
        }
    }

    pub fn text(&self) -> String {
        let mut text = String::from(self.pieces[0].text);
        for (index, piece) in self.pieces.iter().enumerate().skip(1) {
            let Nesting { depth, has_comma, .. } = self.nesting[index];
            let line_at = |depth: usize| format!("\n{}", INDENT.repeat(depth));
            for (position, &(comment, begins_line)) in piece.gap.comments.iter().enumerate() {
                let inner = depth + usize::from(piece.kind == TokenKind::Closer);
                text += &if begins_line || position > 0 { line_at(inner) } else { "  ".into() };
                text += comment;
            }
            if piece.gap.is_broken {
                text += &line_at(depth);
            } else if piece.is_spaced_from(&self.pieces[index - 1]) && !piece.text.is_empty() {
                text += " ";
            }
            text.extend([piece.text, if has_comma { "," } else { "" }]);
        }
        text
    }
}

fn nesting_of(pieces: &[Piece]) -> Vec<Nesting> {
    let mut nesting = Vec::<Nesting>::new();
    let mut open = Vec::<usize>::new();
    for (index, piece) in pieces.iter().enumerate() {
        if let Some(opener) = open.pop_if(|_| piece.kind == TokenKind::Closer) {
            let is_plain = |piece: &Piece| {
                piece.kind == TokenKind::Number
                    || matches!(piece.role, PieceRole::Sign | PieceRole::Separator)
                    || piece.text == "?"
            };
            nesting[opener].closer = index;
            nesting[opener].holds_only_numbers =
                pieces[opener].role == PieceRole::List && pieces[opener + 1..index].iter().all(is_plain);
        }
        nesting.push(Nesting { depth: open.len(), parent: open.last().copied(), ..Nesting::default() });
        if piece.kind == TokenKind::Opener {
            open.push(index);
        }
    }
    nesting
}
