//! Turns pest's errors into diagnostics that do not mention the grammar's rules.

use ebmc_core::diagnostic::{Code, Diagnostic, Span};
use ebmc_core::wording::{alternatives, excerpt, suggestion};
use pest::error::{Error, ErrorVariant, InputLocation};

use super::grammar::Rule;
use super::keywords::{KEYWORDS, Keyword};

/// `text` is one statement, which begins at `offset` in the spec.
pub fn to_diagnostic(error: &Error<Rule>, text: &str, offset: usize) -> Diagnostic {
    let (InputLocation::Pos(position) | InputLocation::Span((position, _))) = error.location;
    let found = token_at(&text[position..]);
    let before = text[..position].trim_end();
    let keyword = token_at(text.trim_start());
    let (start, end) = match before.char_indices().next_back() {
        Some((last, _)) if found.is_empty() => (last, before.len()),
        _ => (position, position + found.len()),
    };
    let (message, help) = if before.is_empty() {
        let help = match found {
            "+" | "-" | "*" | "/" | "for" | "if" | "else" | "and" | "or" => {
                "a statement goes on to the next line only inside brackets".into()
            }
            _ => suggestion(found, &KEYWORDS.map(|keyword| keyword.word), "begin it with"),
        };
        (format!("a statement cannot begin with {}", excerpt(found)), help)
    } else {
        let shown = if found.is_empty() { "the end of the line".into() } else { excerpt(found) };
        let help = hint(before, found).map_or_else(|| example_of(keyword), String::from);
        (format!("expected {}, found {shown}", expectations(error)), help)
    };
    Diagnostic::new(Code::Syntax, Span { start: offset + start, end: offset + end }, message, help)
}

/// A whole word or number, or else one character.
fn token_at(text: &str) -> &str {
    let word = text.find(|c: char| !(c.is_alphanumeric() || c == '_')).unwrap_or(text.len());
    &text[..word.max(text.chars().next().map_or(0, char::len_utf8))]
}

fn expectations(error: &Error<Rule>) -> String {
    let ErrorVariant::ParsingError { positives, .. } = &error.variant else { return "something else".into() };
    let mut words: Vec<&str> = positives.iter().filter_map(|&rule| describe(rule)).collect();
    if words.contains(&"a value") {
        words.retain(|&word| word != "a name");
    }
    words.sort_unstable();
    words.dedup();
    if words.is_empty() { "the end of the line".into() } else { alternatives(words.into_iter().map(String::from)) }
}

/// `None` for optional continuations, such as an operator, which are not worth listing as expected.
fn describe(rule: Rule) -> Option<&'static str> {
    Some(match rule {
        Rule::name | Rule::entry => "a name",
        Rule::role | Rule::unit_type => "a unit type",
        Rule::step_rule => "a rule",
        Rule::on_word => "`on`",
        Rule::equals => "`=`",
        Rule::colon => "`:`",
        Rule::comma => "`,`",
        Rule::close_round => "`)`",
        Rule::close_square => "`]`",
        Rule::close_curly => "`}`",
        Rule::EOI => "the end of the line",
        Rule::in_word => "`in`",
        Rule::else_word => "`else`",
        Rule::expression | Rule::logic | Rule::sum | Rule::product | Rule::power | Rule::number => "a value",
        Rule::argument | Rule::subscript => "a value",
        _ => return None,
    })
}

/// Hints for syntax borrowed from other languages, and for characters that word processors substitute.
fn hint(before: &str, found: &str) -> Option<&'static str> {
    Some(match found {
        "\"" if !before.ends_with(|c: char| c.is_alphanumeric()) => {
            "a string ends with `\"` on the line where it begins"
        }
        "'" | "‘" | "’" | "“" | "”" | "„" => "strings go in plain double quotes: \"like this\"",
        "−" | "–" | "—" => "this is a typographic dash; type a plain `-`",
        "*" if before.ends_with('*') => "a power is written `a ^ b`",
        "/" if before.ends_with('/') => "a comment begins with `#`, and a whole quotient is `floor(a / b)`",
        "&" | "|" | "!" | "~" => "write `and`, `or`, `not` or `!=`; the size of a number is `abs(a)`",
        "≤" | "≥" | "≠" => "write `<=`, `>=` or `!=`",
        _ if before.ends_with('.') && found.starts_with('.') => {
            "a range is written `range(0, 3)`, or `0:3` in an index, and leaves out its end"
        }
        "×" | "·" => "a product is written `a * b`",
        "in" => "`in` follows `for`; to test for several values, write `i == 1 or i == 2`",
        "\\" => "a statement goes on to the next line only inside brackets",
        "else" => "a choice is written `a if CONDITION else b`, and goes before any `for`",
        "for" => "a loop goes inside `sum(...)` or `[...]`, or ends a `constraint`, a `measure` or a `let`",
        "=" if before.matches('=').count() > 0 && before.ends_with([']', ')']) => "a comparison is written `a == b`",
        ":" if before.rfind('[') > before.rfind([']', '{']) => "`a:b` takes no step; loop over a `range` that has one",
        ";" => "a statement ends with its line, and items are separated by `,`",
        "" if before.ends_with(['+', '-', '*', '/']) => "a statement goes on to the next line only inside brackets",
        _ => return None,
    })
}

fn example_of(word: &str) -> String {
    let examples = Keyword::find(word).unwrap_or(&KEYWORDS[KEYWORDS.len() - 1]).examples.iter();
    format!("write it like {}", alternatives(examples.map(|example| format!("`{example}`"))))
}
