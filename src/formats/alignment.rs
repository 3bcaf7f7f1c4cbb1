//! Alignments in FASTA, A2M and A3M.
//!
//! In A2M and A3M, lower-case letters and `.` are insertions, which belong to no column. A file is read that way if
//! that gives all its sequences one length. Otherwise it is plain FASTA, in which case is ignored and `.` is a gap.

use std::io::{self, Write};
use std::sync::Arc;

use super::text::numbered_lines;
use crate::data::{Alignment, Cells, DataError, Dataset};
use crate::wording::{counted, excerpt};

/// HH-suite writes these annotations as if they were sequences.
const ANNOTATIONS: [&str; 6] = ["ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_pred", "aa_dssp"];

struct Sequence<'t> {
    name: &'t str,
    /// That of its name.
    line: usize,
    letters: String,
}

pub fn read(text: &str, alphabet: &Arc<str>) -> Result<Alignment, DataError> {
    let (mut sequences, letters) = (sequences(text)?, alphabet.chars().collect::<Vec<char>>());
    // A `*` may end each sequence.
    if !letters.contains(&'*') {
        sequences.iter_mut().for_each(|it| it.letters.truncate(it.letters.trim_end_matches('*').len()));
    }
    let class_of = |letter: char| letters.iter().position(|&known| known == letter);
    let is_insertion = |letter: char| (letter.is_ascii_lowercase() || letter == '.') && class_of(letter).is_none();
    let length = |sequence: &Sequence, has_insertions: bool| {
        sequence.letters.chars().filter(|&letter| !(has_insertions && is_insertion(letter))).count()
    };
    let misfit = |has_insertions| {
        let width = length(&sequences[0], has_insertions);
        sequences.iter().position(|sequence| length(sequence, has_insertions) != width)
    };
    // Gaps alone are left of a file in lower case.
    let has_columns = sequences.iter().flat_map(|it| it.letters.chars()).any(|it| it != '-' && !is_insertion(it));
    let has_insertions = match (misfit(has_columns), misfit(false)) {
        (None, _) => has_columns,
        (_, None) => false,
        (Some(index), Some(_)) => {
            let ([first, other], Sequence { name, line, .. }) =
                ([0, index].map(|index| length(&sequences[index], has_columns)), &sequences[index]);
            let (name, columns) = (excerpt(name), counted(other, "column"));
            let message = format!("{name}, at line {line}, has {columns}, and the first sequence has {first}");
            return Err(DataError::new(message, "align the sequences first, so that gaps make them equally long"));
        }
    };
    let (mut cells, mut left_out) = (Cells::default(), Vec::new());
    for Sequence { letters, line, .. } in &sequences {
        let class = |letter: char| {
            let plain = if letter == '.' { '-' } else { letter.to_ascii_uppercase() };
            class_of(letter).or_else(|| class_of(plain)).ok_or(letter)
        };
        let columns = letters.chars().filter(|&letter| !(has_insertions && is_insertion(letter)));
        match columns.map(class).collect::<Result<Vec<usize>, char>>() {
            Ok(classes) => classes.into_iter().for_each(|class| cells.push(class as f64)),
            Err(letter) => left_out.push((*line, letter)),
        }
    }
    if cells.len() == 0 {
        let message = left_out.first().map_or("its sequences are empty".into(), |(line, letter)| {
            let (letter, alphabet) = (excerpt(&letter.to_string()), excerpt(alphabet));
            format!(
                "every sequence has a letter that is not in {alphabet}, such as the {letter} of that at line {line}"
            )
        });
        return Err(DataError::new(message, "the alphabet is `protein`, `rna`, `dna`, or a string of the letters"));
    }
    let mut rows = Dataset::new(cells, length(&sequences[0], has_insertions));
    rows.alphabet = Some(alphabet.clone());
    Ok(Alignment { rows, left_out })
}

/// There is at least one.
fn sequences(text: &str) -> Result<Vec<Sequence<'_>>, DataError> {
    const HELP: &str = "write `>NAME` on a line above each sequence; convert a Stockholm or Clustal file to FASTA";
    let mut sequences: Vec<Sequence> = Vec::new();
    // MMseqs2 ends a file with a zero byte.
    for (line, text) in numbered_lines(text.trim_end_matches(['\0', '\r', '\n'])) {
        let text = text.trim();
        if let Some(name) = text.strip_prefix('>') {
            sequences.push(Sequence { name: name.trim(), line, letters: String::new() });
        } else if text.is_empty() || text.starts_with(['#', ';']) {
            continue;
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
