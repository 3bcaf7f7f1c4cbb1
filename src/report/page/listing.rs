//! The spec, with the numbers of its lines.

use ebmc_core::diagnostic::Span;
use ebmc_core::wording::counted;
use ebmc_language::syntax::{Keyword, Token, TokenKind, tokens};
use maud::{Markup, html};

const MAX_LINES: usize = 400;
/// A longer line holds data, and is not coloured.
const MAX_COLOURED_BYTES: usize = 1000;

pub fn markup(text: &str) -> Markup {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    html! {
        pre tabindex="0" { @for line in lines.iter().take(MAX_LINES) { span.line { (coloured(line)) } "\n" } }
        @if lines.len() > MAX_LINES { p { "... and " (counted(lines.len() - MAX_LINES, "more line")) } }
    }
}

fn coloured(line: &str) -> Markup {
    let end = if line.len() > MAX_COLOURED_BYTES { 0 } else { line.len() };
    let mut parts = Vec::new();
    let mut done = 0;
    for Token { kind, text, span } in tokens(line, Span { start: 0, end }) {
        let class = match kind {
            TokenKind::Comment => "comment",
            TokenKind::Text => "string",
            TokenKind::Name if span.start == 0 && Keyword::find(text).is_some() => "keyword",
            _ => continue,
        };
        parts.push(html! { (line[done..span.start]) span class=(class) { (text) } });
        done = span.end;
    }
    html! { @for part in parts { (part) } (line[done..]) }
}
