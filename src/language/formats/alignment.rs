//! Alignments in FASTA, A2M and A3M, or with one sequence on each line.
//!
//! In A2M and A3M, lower-case letters and `.` are insertions, which belong to no column. In plain FASTA, case is
//! ignored and `.` is a gap.

use std::io::{self, Write};
use std::sync::Arc;

use ebmc_core::data::{Alignment, Cells, DataError, Dataset};
use ebmc_core::wording::{counted, excerpt};

use super::text::numbered_lines;

/// HH-suite writes these annotations as if they were sequences.
const ANNOTATIONS: [&str; 6] = ["ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_pred", "aa_dssp"];

struct Sequence<'t> {
    name: &'t str,
    /// That of its name.
    line: usize,
    letters: String,
}

/// `ending` is that of the file's name.
pub fn read(text: &str, ending: &str, alphabet: &Arc<str>) -> Result<Alignment, DataError> {
    let mut sequences = sequences(text)?;
    let letters: Vec<char> = alphabet.chars().collect();
    let class_of = |letter: char| letters.iter().position(|&known| known == letter);
    let is_insertion = |letter: char| (letter.is_ascii_lowercase() || letter == '.') && class_of(letter).is_none();
    let allows_insertions = ["a2m", "a3m"].contains(&ending);
    // A `*` may end each sequence. If the sequences are aligned only with it, it is a stop codon in the last column.
    let ended: Vec<&str> = sequences.iter().map(|it| it.letters.trim_end_matches('*')).collect();
    let whole: Vec<&str> = sequences.iter().map(|it| it.letters.as_str()).collect();
    let [ended, whole] = [ended, whole].map(|rows| find_insertions(&rows, allows_insertions, is_insertion));
    let has_end_marks = class_of('*').is_none() && (ended.is_ok() || whole.is_err());
    let has_insertions = if has_end_marks { ended } else { whole }.map_err(|Misfit { index, columns, first }| {
        let Sequence { name, line, .. } = &sequences[index];
        let name = excerpt(name);
        let columns = counted(columns, "column");
        let message = format!("{name}, at line {line}, has {columns}, and the first sequence has {first}");
        DataError::new(message, "align the sequences first, so that gaps make them equally long")
    })?;
    if has_end_marks {
        for Sequence { letters, .. } in &mut sequences {
            letters.truncate(letters.trim_end_matches('*').len());
        }
    }
    let mut cells = Cells::default();
    let mut left_out = Vec::new();
    for Sequence { letters, line, .. } in &sequences {
        let class = |letter: char| {
            let plain = if letter == '.' { '-' } else { letter.to_ascii_uppercase() };
            class_of(letter).or_else(|| class_of(plain)).ok_or(letter)
        };
        let columns = letters.chars().filter(|&letter| !(has_insertions && is_insertion(letter)));
        match columns.map(class).collect::<Result<Vec<usize>, char>>() {
            Ok(classes) => {
                for class in classes {
                    cells.push(class as f64);
                }
            }
            Err(letter) => left_out.push((*line, letter)),
        }
    }
    if cells.is_empty() {
        let message = left_out.first().map_or("its sequences are empty".into(), |(line, letter)| {
            let letter = excerpt(&letter.to_string());
            let alphabet = excerpt(alphabet);
            format!(
                "every sequence has a letter that is not in {alphabet}, such as the {letter} of that at line {line}"
            )
        });
        return Err(DataError::new(message, "the alphabet is `protein`, `rna`, `dna`, or a string of the letters"));
    }
    let width = cells.len() / (sequences.len() - left_out.len());
    let mut rows = Dataset::new(cells, width);
    rows.alphabet = Some(alphabet.clone());
    Ok(Alignment { rows, left_out })
}

/// The first sequence that is not as long as the first of all.
struct Misfit {
    index: usize,
    columns: usize,
    first: usize,
}

/// Whether the rows have insertions. With `are_expected`, they do whenever that gives them one length.
fn find_insertions(rows: &[&str], are_expected: bool, is_insertion: impl Fn(char) -> bool) -> Result<bool, Misfit> {
    let misfit = |has_insertions: bool| {
        let length = |row: &str| row.chars().filter(|&letter| !(has_insertions && is_insertion(letter))).count();
        let first = length(rows[0]);
        let index = rows.iter().position(|row| length(row) != first)?;
        Some(Misfit { index, columns: length(rows[index]), first })
    };
    let letters = || rows.iter().flat_map(|row| row.chars());
    // Gaps alone are left of a file in lower case.
    let has_columns = letters().any(|letter| letter != '-' && !is_insertion(letter));
    // A2M pads insertions, so that they fill whole columns. Masked letters and gaps written as dots lie anywhere.
    let is_padded = || {
        let pattern = |index: usize| rows[index].chars().map(&is_insertion);
        let has_dots_for_gaps = !letters().any(|letter| letter == '-' || letter != '.' && is_insertion(letter));
        !has_dots_for_gaps && (1..rows.len()).all(|index| pattern(index).eq(pattern(0)))
    };
    match (misfit(has_columns), misfit(false)) {
        (None, None) => Ok(has_columns && (are_expected || is_padded())),
        (None, Some(_)) => Ok(true),
        (Some(_), None) => Ok(false),
        (Some(misfit), Some(_)) => Err(misfit),
    }
}

/// There is at least one.
fn sequences(text: &str) -> Result<Vec<Sequence<'_>>, DataError> {
    const HELP: &str = "write `>NAME` on a line above each sequence, or one sequence on each line with no names at all";
    // MMseqs2 ends a file with a zero byte, which stays where files are joined, as a byte-order mark does.
    let is_padding = |mark: char| mark.is_whitespace() || ['\0', '\u{feff}'].contains(&mark);
    let lines = numbered_lines(text).map(|(line, text)| (line, text.trim_matches(is_padding)));
    let lines = lines.filter(|(_, text)| !text.is_empty() && !text.starts_with(['#', ';']));
    let is_bare = lines.clone().all(|(_, text)| !text.starts_with('>') && !text.contains(char::is_whitespace));
    let mut sequences: Vec<Sequence> = Vec::new();
    for (line, text) in lines {
        if is_bare {
            sequences.push(Sequence { name: text, line, letters: text.into() });
        } else if let Some(name) = text.strip_prefix('>') {
            sequences.push(Sequence { name: name.trim(), line, letters: String::new() });
        } else if let Some(sequence) = sequences.last_mut() {
            sequence.letters.extend(text.chars().filter(|letter| !letter.is_whitespace()));
        } else {
            return Err(DataError::new(format!("line {line} holds {}, and no `>` is above it", excerpt(text)), HELP));
        }
    }
    sequences.retain(|sequence| !ANNOTATIONS.contains(&sequence.name.split_whitespace().next().unwrap_or_default()));
    if sequences.is_empty() { Err(DataError::new("it holds no sequence", HELP)) } else { Ok(sequences) }
}

/// The sequences are named by their numbers, from 1.
pub fn write(out: &mut dyn Write, alphabet: &str, rows: impl Iterator<Item = Vec<usize>>) -> io::Result<()> {
    let letters: Vec<char> = alphabet.chars().collect();
    rows.zip(1..).try_for_each(|(classes, number)| {
        writeln!(out, ">{number}\n{}", classes.into_iter().map(|class| letters[class]).collect::<String>())
    })
}
