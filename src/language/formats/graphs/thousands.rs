//! Weights such as `1.200`, in which the point may set thousands apart.

use std::borrow::Cow;

use ebmc_core::data::{DataError, Decimal};
use ebmc_core::wording::excerpt;

use super::entries::{content_lines, is_cut_by_commas};
use crate::formats::cell;

fn is_separator(mark: char) -> bool {
    mark.is_whitespace() || ";\"".contains(mark)
}

/// Removes those points if the file has decimal commas. As in a table, the first word that only one mark explains
/// settles it, and a file with semicolons is in doubt until then.
pub fn without_points(text: &str) -> Result<Cow<'_, str>, DataError> {
    if !text.contains([',', ';']) {
        return Ok(text.into());
    }
    let mut doubt = None;
    for line in content_lines(text, &['c', 'C', '%']).filter(|line| !is_cut_by_commas(line.text)) {
        for word in line.text.split(is_separator).filter(|word| word.contains(['.', ','])) {
            match [Decimal::Point, Decimal::Comma].map(|decimal| cell::parse(word, decimal)) {
                [Some(_), None] => return Ok(text.into()),
                [None, Some(_)] => {
                    return Ok(text.split_inclusive(is_separator).map(ungrouped).collect::<String>().into());
                }
                [Some(a), Some(b)] if doubt.is_none() && word.contains('.') && line.text.contains(';') => {
                    doubt = Some(format!("line {} has {}, which may be {a} or {b}", line.number, excerpt(word)));
                }
                _ => {}
            }
        }
    }
    let help =
        "save the file without thousands separators; if the point is the decimal mark, put commas between the cells";
    doubt.map_or(Ok(text.into()), |message| Err(DataError::new(message, help)))
}

/// `piece` is a word and the separator after it.
fn ungrouped(piece: &str) -> Cow<'_, str> {
    let (word, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
    if word.contains('.') && cell::parse(word, Decimal::Comma).is_some() {
        (word.replace('.', "").replace(',', ".") + separator).into()
    } else {
        piece.into()
    }
}
