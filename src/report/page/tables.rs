//! A result's tables and notes in HTML.

use ebmc_core::wording::counted;
use maud::{Markup, html};

use crate::report::body::{Align, Body, BodyItem};

const MAX_ROWS: usize = 400;
/// A table of more rows scrolls up and down.
const MAX_UNFRAMED_ROWS: usize = 45;

pub fn markup(Body(items): &Body) -> Markup {
    html! {
        @for item in items {
            @match item {
                BodyItem::Facts(rows) => (table(html! { @for row in rows.iter().take(MAX_ROWS) { (fact(row)) } }, rows.len())),
                BodyItem::Table(aligns, rows) => (table(with_titles(aligns, &rows[0], &rows[1..]), rows.len() - 1)),
                BodyItem::Note(text) | BodyItem::Remark(text) => p { (prose(text)) },
                BodyItem::Part(title, body) => div { h3 { (title) } div.blocks { (markup(body)) } },
                BodyItem::Heading(title) => h3 { (title) },
                BodyItem::TerminalOnly(_) => {},
            }
        }
    }
}

/// Text in which backticks mark code.
pub fn prose(text: &str) -> Markup {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_balanced {
            @for (index, part) in text.split('`').enumerate() { @if index % 2 == 0 { (part) } @else { code { (part) } } }
        } @else { (text) }
    }
}

/// It scrolls within its frame, which the keyboard can reach.
fn table(content: Markup, rows: usize) -> Markup {
    html! {
        div.table.long[rows > MAX_UNFRAMED_ROWS] tabindex="0" { table { (content) } }
        @if rows > MAX_ROWS { p { "... and " (counted(rows - MAX_ROWS, "more row")) } }
    }
}

fn fact(row: &[String]) -> Markup {
    html! { tr { th.qualifier[row[0].starts_with(' ')] scope="row" { (row[0].trim_start()) } @for cell in &row[1..] { td.value { (prose(cell)) } } } }
}

fn with_titles(aligns: &[Align], titles: &[String], rows: &[Vec<String>]) -> Markup {
    let is_right = |column: usize| aligns[column.min(aligns.len() - 1)] == Align::Right;
    let columns = rows.iter().map(Vec::len).fold(titles.len(), usize::max);
    html! {
        thead { tr { @for column in 0..columns { th.right[is_right(column)] { (titles.get(column).map_or("", String::as_str)) } } } }
        @for row in rows.iter().take(MAX_ROWS) {
            tr { @for (column, cell) in row.iter().enumerate() { td.right[is_right(column)] { (cell) } } }
        }
    }
}
