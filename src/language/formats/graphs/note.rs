//! The comments in which a file states its constant, for which the formats have no place: that of `export`, which
//! also gives the units' type, and QOBLIB's `# ObjectiveOffset`.

use ebmc_core::data::{DataError, EdgeList, Vartype};
use ebmc_core::wording::excerpt;

use super::entries::Line;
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
    pub warnings: Vec<DataError>,
}

impl Note {
    pub fn added_to(self, list: EdgeList) -> EdgeList {
        EdgeList { constant: self.constant, warnings: self.warnings, ..list }
    }
}

/// A file with no such comment has the constant 0.
pub fn read(text: &str) -> Result<Note, DataError> {
    let comments = numbered_lines(text).filter(|(_, line)| !line.trim_start().starts_with(char::is_numeric));
    let mut warnings = Vec::new();
    for (number, text) in comments {
        let words = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        let constant = |after: &str| {
            let word = after.trim_matches([' ', ',', ';', '"', ':', '=']);
            Line { number, text }.value(word, "end the comment with the constant, or remove it")
        };
        let comment = words.trim_start_matches(['#', '%', '"', ' ']);
        let comment = comment.strip_prefix("c ").unwrap_or(comment);
        if let Some((before, after)) = words.split_once(BEFORE_CONSTANT) {
            let vartype = [Vartype::Spin, Vartype::Binary].into_iter().find(|&vartype| before.contains(units(vartype)));
            return Ok(Note { vartype, constant: constant(after)?, ..Note::default() });
        } else if let Some(after) = comment.strip_prefix("objectiveoffset") {
            return Ok(Note { constant: constant(after)?, ..Note::default() });
        } else if let Some(after) = comment.strip_prefix("offset").or(comment.strip_prefix("constant"))
            && constant(after).is_ok_and(|value| value != 0.0)
        {
            // No format defines such a comment, and an offset may also be that of the nodes' numbers.
            let message = format!("line {number}, {}, is a comment, and adds nothing to the objective", excerpt(text));
            warnings.push(DataError::new(message, "to add a constant, write it as `# ObjectiveOffset NUMBER`"));
        }
    }
    Ok(Note { warnings, ..Note::default() })
}
