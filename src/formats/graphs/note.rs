//! The comment in which an exported file states its units' type and its constant, for which the formats have no place.

use super::entries::Line;
use crate::data::{DataError, EdgeList, Vartype};
use crate::formats::text::numbered_lines;

/// Exported files hold these words, so they cannot change.
const BEFORE_CONSTANT: &str = "the energy is the sum of these terms plus the constant";

fn units(vartype: Vartype) -> &'static str {
    match vartype {
        Vartype::Spin => "for units of -1 and +1",
        Vartype::Binary => "for units of 0 and 1",
    }
}

pub fn write(list: &EdgeList) -> String {
    format!("{}, {BEFORE_CONSTANT} {}", units(list.vartype.unwrap_or(Vartype::Binary)), list.constant)
}

#[derive(Default)]
pub struct Note {
    pub vartype: Option<Vartype>,
    pub constant: f64,
}

/// A file with no such comment has the constant 0.
pub fn read(text: &str) -> Result<Note, DataError> {
    let comments = numbered_lines(text).filter(|(_, line)| !line.starts_with(|first: char| first.is_ascii_digit()));
    for (number, text) in comments {
        let words = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        if let Some((before, after)) = words.split_once(BEFORE_CONSTANT) {
            let vartype = [Vartype::Spin, Vartype::Binary].into_iter().find(|&vartype| before.contains(units(vartype)));
            let word = after.trim_matches([' ', ',', ';', '"']);
            let constant = Line { number, text }.value(word, "end the comment with the constant, or remove it")?;
            return Ok(Note { vartype, constant });
        }
    }
    Ok(Note::default())
}
