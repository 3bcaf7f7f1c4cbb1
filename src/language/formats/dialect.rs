//! Detects the delimiter and the decimal mark of a text table.

use std::ops::ControlFlow::{Break, Continue};

use ebmc_core::data::{DataError, Decimal, Delimiter};
use ebmc_core::wording::excerpt;

use super::cell;
use super::table_layout::TableLayout;
use super::text_rows::TextRows;

/// In order of preference. The comma is last, since it may also be the decimal mark.
pub const MARKS: [Delimiter; 4] =
    [Delimiter::Mark(b';'), Delimiter::Mark(b'|'), Delimiter::Mark(b'\t'), Delimiter::Mark(b',')];

/// Of the marks that cut numbers out of the first rows, the one that leaves the least other text. Failing that, blanks.
pub fn delimiter(text: &str) -> Delimiter {
    const MAX_ROWS: usize = 100;
    const MAX_BYTES: usize = 100_000;
    let is_value = |text: &str| cell::is_value(text) || cell::answer(text).is_some();
    let other_text = |delimiter| {
        let mut rows = 0;
        let mut bytes = 0;
        let mut other_bytes = 0;
        let mut has_numbers = false;
        TextRows { text, delimiter }.try_for_each(|record| {
            let numbers = || record.cells.iter().filter(|text| !text.is_empty() && is_value(text));
            if record.is_comment() || record.starts_with_hash() && numbers().next().is_none() {
                return Continue(());
            }
            has_numbers |= record.cells.len() > 1 && numbers().next().is_some();
            other_bytes += record.cells.iter().filter(|text| !is_value(text)).map(|text| text.len()).sum::<usize>();
            rows += 1;
            bytes += record.raw.len();
            if rows == MAX_ROWS || rows > 2 && bytes > MAX_BYTES { Break(()) } else { Continue(()) }
        });
        has_numbers.then_some((other_bytes, delimiter))
    };
    MARKS.into_iter().filter_map(other_text).min_by_key(|(bytes, _)| *bytes).map_or(Delimiter::Blanks, |(_, mark)| mark)
}

/// The first cell that only one mark can explain settles it.
pub fn decimal(records: TextRows, layout: &TableLayout) -> Result<Decimal, DataError> {
    let has_commas = records.text.contains(if records.delimiter == Delimiter::Mark(b',') { '"' } else { ',' });
    // Where a point sets thousands apart, files are written with semicolons.
    let may_group_by_points = records.delimiter == Delimiter::Mark(b';');
    if !has_commas && !may_group_by_points {
        return Ok(Decimal::Point);
    }
    let mut doubtful = None;
    let settled = records.try_for_each(|record| {
        if !layout.is_row(&record) {
            return Continue(());
        }
        let cells = record.cells.iter().enumerate();
        for (column, text) in cells.filter(|&(column, text)| text.contains(['.', ',']) && layout.is_chosen(column)) {
            match (cell::parse(text, Decimal::Point), cell::parse(text, Decimal::Comma)) {
                (Some(_), None) => return Break(Decimal::Point),
                (None, Some(_)) => return Break(Decimal::Comma),
                (Some(a), Some(b)) if doubtful.is_none() && (text.contains(',') || may_group_by_points) => {
                    let line = record.line();
                    let column = column + 1;
                    let text = excerpt(text);
                    let message = format!("line {line}, column {column} holds {text}, which may be {a} or {b}");
                    doubtful = Some(DataError::new(message, "say which, with `decimal = \".\"` or `decimal = \",\"`"));
                }
                _ => {}
            }
        }
        Continue(())
    });
    match (settled, doubtful) {
        (Some(decimal), _) => Ok(decimal),
        (None, Some(doubt)) => Err(doubt),
        (None, None) => Ok(Decimal::Point),
    }
}
