//! What the coupling formats share: lines of `i j value`, and the checks on them.

use std::fmt::Write;

use ebmc_core::data::{DataError, Decimal, EdgeList};
use ebmc_core::limits::{GRAPH_ENTRIES, MAGNITUDE, UNITS};
use ebmc_core::wording::{counted, excerpt, grouped};

use crate::formats::cell;
use crate::formats::text::numbered_lines;

#[derive(Clone, Copy)]
pub struct Line<'t> {
    pub number: usize,
    pub text: &'t str,
}

/// The lines that hold more than a comment, which follows `#` anywhere or starts with one of `comment_marks`.
pub fn content_lines<'t>(text: &'t str, comment_marks: &'t [char]) -> impl Iterator<Item = Line<'t>> + Clone {
    let lines = numbered_lines(text).map(|(number, text)| Line { number, text }.content());
    lines.filter(move |line| !line.text.is_empty() && !line.text.starts_with(comment_marks))
}

/// A spreadsheet's error, such as `#REF!`, starts no comment.
pub fn without_comment(line: &str) -> &str {
    let Some(start) = line.bytes().position(|byte| byte == b'#') else { return line };
    let word = line[start..].split([' ', '\t', ',', ';', '"']).next().unwrap_or_default();
    if word.len() > 2 && cell::is_spreadsheet_error(word) { line } else { &line[..start] }
}

fn is_separator(mark: char) -> bool {
    mark.is_whitespace() || mark == ';'
}

/// If not, a comma in the line is part of a number.
pub fn is_cut_by_commas(line: &str) -> bool {
    !line.contains(is_separator) || line.split(is_separator).any(|word| word.ends_with(','))
}

/// Exactly `N` fields, set apart by blanks or semicolons, or else by commas.
pub fn fields<const N: usize>(line: &str) -> Option<[&str; N]> {
    fn exactly<'t, const N: usize>(words: impl Iterator<Item = &'t str>) -> Option<[&'t str; N]> {
        let mut words = words.filter(|word| !word.is_empty());
        let fields: [&str; N] = std::array::from_fn(|_| words.next().unwrap_or_default());
        (words.next().is_none() && !fields[N - 1].is_empty()).then_some(fields)
    }
    let is_plain = |byte: u8| byte.is_ascii() && !b",;\"".contains(&byte);
    if line.bytes().all(is_plain) {
        return exactly(line.split_ascii_whitespace());
    }
    if !is_cut_by_commas(line) {
        return exactly(line.split(is_separator).map(|word| word.trim_matches('"')));
    }
    exactly(line.split(',').map(|word| word.trim().trim_matches('"')))
}

/// NumPy writes whole numbers as `1.0e+00`.
pub fn parse_count(word: &str) -> Option<usize> {
    let real = || word.parse::<f64>().ok().filter(|value| value.fract() == 0.0 && *value >= 0.0);
    word.parse().ok().or_else(|| Some(real()? as usize))
}

impl Line<'_> {
    /// Without a comment, and without empty cells at its ends.
    pub fn content(self) -> Self {
        let is_padding = |mark: char| mark.is_whitespace() || ",;\"".contains(mark);
        Self { text: without_comment(self.text).trim_matches(is_padding), ..self }
    }

    pub fn unexpected(self, expected: &str, help: &str) -> DataError {
        DataError::new(format!("line {} should be {expected}, and is {}", self.number, excerpt(self.text)), help)
    }

    pub fn counts<const N: usize>(self, expected: &str, help: &str) -> Result<[usize; N], DataError> {
        let counts = fields::<N>(self.text)
            .map(|words| words.map(parse_count))
            .filter(|counts| counts.iter().all(Option::is_some));
        Ok(counts.ok_or_else(|| self.unexpected(expected, help))?.map(Option::unwrap_or_default))
    }

    /// Parses a weight, and refuses a whole number that would lose digits.
    pub fn value(self, word: &str, help: &str) -> Result<f64, DataError> {
        let value = self.rounded_value(word, help)?;
        // `export` writes a large number as its shortest digits followed by zeros, which give that same number back.
        if value.abs() >= cell::FIRST_ROUNDED && cell::is_rounded(word) && word != value.to_string() {
            return Err(cell::rounding(word, &format!("line {}", self.number)));
        }
        Ok(value)
    }

    /// Parses a weight. A decimal comma is accepted, unless it could be a thousands separator.
    pub fn rounded_value(self, word: &str, help: &str) -> Result<f64, DataError> {
        let with_decimal_mark = || match [Decimal::Point, Decimal::Comma].map(|decimal| cell::parse(word, decimal)) {
            [Some(point), Some(comma)] if point != comma && word.contains(',') => None,
            [point, comma] => point.or(comma),
        };
        match word.parse::<f64>().ok().or_else(with_decimal_mark) {
            Some(value) if value.abs() <= MAGNITUDE => Ok(value),
            Some(value) if !value.is_nan() => Err(DataError::new(
                format!("line {} has the weight {value:e}", self.number),
                format!("a weight is at most {MAGNITUDE:e} in size"),
            )),
            _ => Err(DataError::new(
                format!("line {} has the weight {}, which is not plainly a number", self.number, excerpt(word)),
                help,
            )),
        }
    }

    /// Checks a header's sizes before any memory is allocated for them.
    pub fn check_limits(self, nodes: usize, entries: usize) -> Result<(), DataError> {
        let (count, help) = match (nodes, entries) {
            (0 | TOO_MANY_NODES.., _) => {
                (counted(nodes, "node"), format!("a graph has from 1 to {} nodes", grouped(UNITS)))
            }
            (_, TOO_MANY_ENTRIES..) => (counted(entries, "edge"), format!("the limit is {}", grouped(GRAPH_ENTRIES))),
            _ => return Ok(()),
        };
        Err(DataError::new(format!("line {} declares {count}", self.number), help))
    }

    pub fn check_count(self, declared: usize, found: usize, noun: &str) -> Result<(), DataError> {
        if declared == found {
            return Ok(());
        }
        let message =
            format!("line {} declares {}, and {} follow", self.number, counted(declared, noun), grouped(found));
        Err(DataError::new(message, "the file may be cut short; if it is whole, correct the count"))
    }
}

const TOO_MANY_NODES: usize = UNITS + 1;
const TOO_MANY_ENTRIES: usize = GRAPH_ENTRIES + 1;

/// How a format writes its entries.
#[derive(Clone, Copy)]
pub struct EntryFormat {
    pub nodes: usize,
    pub first_node: usize,
    /// Without values, every weight is 1.
    pub has_values: bool,
    /// Describes the format, for error messages.
    pub help: &'static str,
}

impl EntryFormat {
    pub fn entry(self, line: Line) -> Result<([u32; 2], f64), DataError> {
        let (words, expected) = if self.has_values {
            (fields(line.text), "`i j weight`")
        } else {
            (fields(line.text).map(|[i, j]| [i, j, "1"]), "`i j`")
        };
        self.entry_of(words.ok_or_else(|| line.unexpected(expected, self.help))?, line)
    }

    /// The entry of these words of a line.
    pub fn entry_of(self, [i, j, value]: [&str; 3], line: Line) -> Result<([u32; 2], f64), DataError> {
        let node = |word: &str| {
            let message = || format!("line {} has {}, which is not the number of a node", line.number, excerpt(word));
            parse_count(word).ok_or_else(|| DataError::new(message(), self.help))
        };
        let ends = [node(i)?, node(j)?];
        let nodes = self.first_node..self.first_node + self.nodes;
        if let Some(node) = ends.iter().find(|node| !nodes.contains(node)) {
            let help = format!("nodes are numbered from {} to {}", nodes.start, nodes.end - 1);
            return Err(DataError::new(format!("line {} names node {node}", line.number), help));
        }
        Ok((ends.map(|node| (node - nodes.start) as u32), line.value(value, self.help)?))
    }

    /// The list may hold a pair twice.
    pub fn list<'t>(self, lines: impl Iterator<Item = Line<'t>>) -> Result<EdgeList, DataError> {
        let mut list = EdgeList { nodes: self.nodes, ..EdgeList::default() };
        for line in lines {
            let (pair, value) = self.entry(line)?;
            list.push(pair, value);
        }
        Ok(list)
    }

    /// A file that lists both directions of each edge would otherwise have its weights doubled in silence.
    pub fn refuse_repeats<'t>(self, list: &EdgeList, lines: impl Iterator<Item = Line<'t>>) -> Result<(), DataError> {
        let mut keys: Vec<u64> = list.pairs.iter().copied().map(edge_key).collect();
        keys.sort_unstable();
        let Some(repeated) = keys.windows(2).find(|pair| pair[0] == pair[1]) else { return Ok(()) };
        let message = format!("lines {} give the same edge", self.line_numbers_of(repeated[0], lines));
        Err(DataError::new(message, "list each edge once, in either direction"))
    }

    /// Keeps the first of the entries for each edge, and refuses an edge whose entries differ in weight.
    pub fn without_repeats<'t>(
        self,
        entries: Vec<([u32; 2], f64)>,
        lines: impl Iterator<Item = Line<'t>>,
    ) -> Result<EdgeList, DataError> {
        let mut order: Vec<(u64, usize)> = entries.iter().map(|&(pair, _)| edge_key(pair)).zip(0..).collect();
        order.sort_unstable();
        let mut is_repeat = vec![false; entries.len()];
        for pair in order.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let [first, second] = [pair[0].1, pair[1].1];
            if entries[first].1 != entries[second].1 {
                let numbers: Vec<usize> = lines.map(|line| line.number).collect();
                let message = format!("lines {} and {} give one edge two weights", numbers[first], numbers[second]);
                return Err(DataError::new(
                    message,
                    "list each edge once; if they are arcs, read the file with `load`, and loop over its rows",
                ));
            }
            is_repeat[second] = true;
        }
        let mut list = EdgeList { nodes: self.nodes, ..EdgeList::default() };
        for ((pair, value), is_repeat) in entries.into_iter().zip(is_repeat) {
            if !is_repeat {
                list.push(pair, value);
            }
        }
        Ok(list)
    }

    /// The first two lines that hold an edge, as "3 and 7".
    fn line_numbers_of<'t>(self, wanted: u64, lines: impl Iterator<Item = Line<'t>>) -> String {
        let found = lines.filter(|&line| self.entry(line).is_ok_and(|(pair, _)| edge_key(pair) == wanted));
        found.take(2).map(|line| line.number.to_string()).collect::<Vec<_>>().join(" and ")
    }
}

/// Identifies an edge, whichever way round its ends are given.
pub fn edge_key([i, j]: [u32; 2]) -> u64 {
    u64::from(i.min(j)) << 32 | u64::from(i.max(j))
}

/// Appends a line for each entry. Whole values are the usual ones, and are several times quicker to write as integers.
pub fn write_entries(list: &EdgeList, separator: char, text: &mut String) {
    let mut digits = itoa::Buffer::new();
    for (ends, value) in list.entries() {
        for end in ends {
            text.push_str(digits.format(end));
            text.push(separator);
        }
        match value as i32 {
            whole if whole != 0 && f64::from(whole) == value => text.push_str(digits.format(whole)),
            _ => write!(text, "{value}").expect("memory takes it"),
        }
        text.push('\n');
    }
}
