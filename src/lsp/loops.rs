//! The loop variables that can be used at a token. It reads tokens alone, since the statement may be half typed.

use ebmc_language::syntax::{Token, TokenKind};

/// `for` and `if` begin a clause only after a value. Elsewhere they are names, as in `param for = 1`.
fn begins_clause(tokens: &[Token], index: usize, word: &str) -> bool {
    let ends_value = |token: &Token| !matches!(token.kind, TokenKind::Mark | TokenKind::Opener) || token.text == "?";
    tokens[index].text == word && tokens[..index].iter().skip(1).next_back().is_some_and(ends_value)
}

/// A `for`, by the indices of its tokens.
struct ForClause {
    start: usize,
    names: Vec<usize>,
    /// The first token after its items.
    end: usize,
}

/// The clauses of the item that holds `index`, among the tokens from `start` to the end of their bracket.
fn clauses(tokens: &[Token], start: usize, index: usize) -> Vec<ForClause> {
    let mut clauses: Vec<ForClause> = Vec::new();
    let mut depth = 0;
    let mut position = start;
    while let Some(token) = tokens.get(position) {
        let is_for = depth == 0 && begins_clause(tokens, position, "for");
        let is_if = depth == 0 && begins_clause(tokens, position, "if");
        if (is_for || is_if)
            && let Some(last) = clauses.last_mut()
        {
            last.end = last.end.min(position);
        }
        match token.kind {
            TokenKind::Opener => depth += 1,
            TokenKind::Closer if depth == 0 => break,
            TokenKind::Closer => depth -= 1,
            TokenKind::Mark if depth == 0 && token.text == "," && position >= index => break,
            TokenKind::Mark if depth == 0 && token.text == "," => clauses.clear(),
            _ if is_for => {
                let header = (position + 1..tokens.len()).take_while(|&next| tokens[next].text != "in");
                let names = header.clone().filter(|&next| tokens[next].kind == TokenKind::Name).collect();
                clauses.push(ForClause { start: position, names, end: usize::MAX });
                position += header.count();
            }
            _ => {}
        }
        position += 1;
    }
    clauses
}

/// The token that binds each, innermost first. `openers` are the brackets around `index`, outermost first.
pub fn variables<'s>(tokens: &[Token<'s>], openers: &[usize], index: usize) -> Vec<Token<'s>> {
    let of_bracket = |start: usize| {
        let clauses = clauses(tokens, start, index);
        let is_in_body = clauses.first().is_none_or(|first| index <= first.start);
        let is_visible = move |clause: &ForClause| is_in_body || clause.end <= index || clause.names.contains(&index);
        clauses.into_iter().rev().filter(is_visible).flat_map(|clause| clause.names)
    };
    let starts = openers.iter().rev().map(|opener| opener + 1).chain([0]);
    starts.flat_map(of_bracket).map(|name| tokens[name]).collect()
}
