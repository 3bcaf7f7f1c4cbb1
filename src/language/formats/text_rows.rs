//! Cuts a text table into rows of cells.

use std::ops::ControlFlow;

use ebmc_core::data::Delimiter;

use super::{cell, line_after};

#[derive(Clone, Copy)]
pub struct TextRows<'t> {
    pub text: &'t str,
    pub delimiter: Delimiter,
}

/// A row that is not blank.
pub struct TextRow<'t, C> {
    pub cells: C,
    /// As written, with its quotation marks.
    pub raw: &'t str,
    /// All the text above it.
    pub above: &'t str,
}

pub type BorrowedRow<'t, 'c> = TextRow<'t, &'c [&'c str]>;
pub type OwnedRow<'t> = TextRow<'t, Vec<String>>;

impl<C> TextRow<'_, C> {
    pub fn line(&self) -> usize {
        line_after(self.above)
    }

    pub fn starts_with_quote(&self) -> bool {
        self.raw.starts_with('"')
    }
}

impl<'t> BorrowedRow<'t, '_> {
    pub fn to_owned(&self) -> OwnedRow<'t> {
        TextRow { cells: self.cells.iter().map(|&cell| cell.into()).collect(), raw: self.raw, above: self.above }
    }

    /// Whether it starts as a comment does. It may still be a row, with a label such as `#ff0000`.
    pub fn starts_with_hash(&self) -> bool {
        self.raw.starts_with('#') && !cell::is_spreadsheet_error(self.cells[0])
    }

    /// Whether it is a comment beyond doubt.
    pub fn is_comment(&self) -> bool {
        self.starts_with_hash() && (self.raw == "#" || self.raw.starts_with("# "))
    }
}

fn unquote(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
}

/// Splits one line at the marks that are outside quotation marks.
fn split(line: &str, is_mark: impl Fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    line.split(move |letter| {
        is_quoted ^= letter == '"';
        !is_quoted && is_mark(letter)
    })
}

impl<'t> TextRows<'t> {
    pub fn try_for_each<B>(self, mut visit: impl FnMut(BorrowedRow<'t, '_>) -> ControlFlow<B>) -> Option<B> {
        let mut start = 0;
        let mut reader = None;
        let mut fields = csv::StringRecord::new();
        loop {
            let rest = self.text[start..].trim_start_matches(['\n', '\r']);
            let above = &self.text[..self.text.len() - rest.len()];
            let (cells, end): (Vec<&str>, usize) = match self.delimiter {
                _ if rest.is_empty() => return None,
                Delimiter::Mark(mark) if !rest.trim_start_matches(' ').starts_with('#') => {
                    let (reader, offset) = reader.get_or_insert_with(|| {
                        let mut builder = csv::ReaderBuilder::new();
                        builder.has_headers(false).flexible(true).delimiter(mark);
                        (builder.from_reader(rest.as_bytes()), above.len())
                    });
                    if !reader.read_record(&mut fields).expect("text in memory, cut at ASCII marks, is readable") {
                        return None;
                    }
                    (fields.iter().map(unquote).collect(), *offset + reader.position().byte() as usize)
                }
                // What may be a comment is cut on its own, so that a quotation mark in it cannot take in other lines.
                _ => {
                    let line = &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())];
                    reader = None;
                    (cells_of(line, self.delimiter), above.len() + line.len())
                }
            };
            let raw = self.text[above.len()..end].trim();
            // In a table of one column, pandas writes an unknown cell as "".
            let is_blank = cells.iter().all(|cell| cell.is_empty()) && raw != "\"\"";
            if !is_blank && let ControlFlow::Break(result) = visit(TextRow { cells: &cells, raw, above }) {
                return Some(result);
            }
            start = end;
        }
    }
}

/// The cells of a single line.
pub fn cells_of(line: &str, delimiter: Delimiter) -> Vec<&str> {
    match delimiter {
        Delimiter::Mark(mark) => split(line, |letter| letter == char::from(mark)).map(unquote).collect(),
        Delimiter::Blanks => split(line, char::is_whitespace).filter(|cell| !cell.is_empty()).map(unquote).collect(),
        Delimiter::Nothing => line.matches(|letter: char| !letter.is_whitespace()).collect(),
    }
}
