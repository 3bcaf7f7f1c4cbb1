//! `sequences` and `reweight`.

use std::path::Path;

use ebmc_core::data::{Alignment, Dataset};
use ebmc_core::limits::{CLASSES, REWEIGHTED_ROWS};
use ebmc_core::random::Key;
use ebmc_core::wording::{counted, excerpt, grouped};

use super::table::*;
use crate::check::arguments::chosen;
use crate::check::loader::Loader;

const ALPHABETS: Choices<&str> = &[("protein", "-ACDEFGHIKLMNPQRSTVWY"), ("rna", "-ACGU"), ("dna", "-ACGT")];

declare! {
    pub ALPHABET: Always<Located> = ("alphabet", takes::located(Type::ChoiceOrText(&ALPHABETS)), Required, "the letter of each class. `protein` is `-ACDEFGHIKLMNPQRSTVWY`, `rna` is `-ACGU` and `dna` is `-ACGT`");
    pub SIMILARITY: Always<f64> = ("similarity", takes::FRACTION, DefaultNumber(0.8), "the least share of their cells in which similar rows agree");
}

pub fn alphabet(arguments: &Arguments, env: &Env) -> Option<Arc<str>> {
    let given = arguments.get(ALPHABET).value;
    let Value::Text(text) = given else {
        return chosen(ALPHABETS, &given).map(Arc::from);
    };
    let letters: Vec<char> = text.text.chars().collect();
    let shown = |letter: &char| excerpt(&letter.to_string());
    let message = if !(2..=CLASSES).contains(&letters.len()) {
        format!("an alphabet has from 2 to {} letters, and this has {}", grouped(CLASSES), grouped(letters.len()))
    } else if let Some(mark) = letters.iter().find(|&&mark| mark.is_whitespace() || ">#;".contains(mark)) {
        format!("{} cannot be a letter of a sequence", shown(mark))
    } else if let Some(index) = (0..letters.len()).find(|&index| letters[..index].contains(&letters[index])) {
        format!("{} is in this alphabet twice", shown(&letters[index]))
    } else {
        return Some(text.text.as_str().into());
    };
    let help = "write `protein`, `rna` or `dna`, or one letter for each class, as in \"-ACGT\"";
    env.diagnostics.fail(Code::Argument, arguments.span_of(ALPHABET), message, help)
}

pub fn read_sequences(path: &Path, alphabet: &Arc<str>, arguments: &Arguments, loader: Loader) -> Option<Dataset> {
    let Alignment { rows, left_out } =
        loader.diagnostics.report_data(loader.context.source.alignment(path, alphabet), arguments.span)?;
    if let Some((line, letter)) = left_out.first() {
        let count = grouped(left_out.len());
        let all = counted(left_out.len() + rows.rows(), "sequence");
        let message = format!("this leaves out {count} of {all}, for a letter that is not in the alphabet");
        let letter = excerpt(&letter.to_string());
        let help = format!("the first, at line {line}, has {letter}; the alphabet is {}", excerpt(alphabet));
        loader.diagnostics.emit(Code::Suspect, arguments.span, message, help);
    }
    Some(rows)
}

/// A row that has a weight already counts as that many rows.
pub fn reweight(arguments: &Arguments, loader: Loader, _: Key) -> Option<Dataset> {
    let rows = arguments.get(DATA).rows(loader)?;
    if rows.rows() > REWEIGHTED_ROWS {
        let count = grouped(rows.rows());
        let limit = grouped(REWEIGHTED_ROWS);
        let message = format!("this would compare every two of {count} rows, and the limit is {limit} rows");
        return loader.diagnostics.fail(Code::Limit, arguments.span, message, "use `take(shuffle(DATA), COUNT)` first");
    }
    loader.require_cells(rows.values().len() as f64, arguments.span)?;
    // 0.7 * 10 may be just above 7 in floating point.
    let agreements = (arguments.get(SIMILARITY) * rows.width() as f64 - 1e-9).ceil() as usize;
    let totals = (loader.context.similar_weights)(&rows, rows.width() - agreements);
    let weight = |(row, total): (usize, f64)| if total > 0.0 { rows.weight(row) / total } else { 0.0 };
    let mut weighted = Dataset::clone(&rows);
    weighted.weights = Some(totals.into_iter().enumerate().map(weight).collect());
    Some(weighted)
}
