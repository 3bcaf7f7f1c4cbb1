//! Cuts a text table into rows of cells.

use std::ops::ControlFlow;

use super::line_after;

#[derive(Clone, Copy)]
pub struct Records<'t> {
    text: &'t str,
    /// A space stands for any run of blanks.
    pub delimiter: u8,
    has_comments: bool,
}

/// A row that is neither blank nor a `#` comment.
pub struct Record<'r> {
    pub cells: &'r [&'r str],
    /// All the text above it.
    above: &'r str,
}

impl Record<'_> {
    pub fn line(&self) -> usize {
        line_after(self.above)
    }
}

fn unquote(cell: &str) -> &str {
    cell.trim().trim_matches('"').trim()
}

fn is_comment(first_cell: &str) -> bool {
    // A spreadsheet's error values, such as #N/A and #DIV/0!, are cells.
    first_cell.starts_with('#') && !first_cell.ends_with(['!', '?']) && first_cell != "#N/A"
}

impl<'t> Records<'t> {
    /// Without a delimiter, it goes by the last row, which is no title.
    pub fn new(text: &'t str, delimiter: Option<u8>) -> Self {
        let detected = || {
            let mut lines = text.rsplit(['\n', '\r']).map(str::trim);
            let last =
                lines.find(|line| line.contains(char::is_alphanumeric) && !line.starts_with('#')).unwrap_or_default();
            let unquoted: String = last.split('"').step_by(2).collect();
            let has_padded_commas = unquoted.contains(",\t");
            let marks = b";|\t,".iter().filter(|&&mark| !(mark == b'\t' && has_padded_commas));
            marks.copied().find(|&mark| unquoted.contains(char::from(mark))).unwrap_or(b' ')
        };
        Self { text, delimiter: delimiter.unwrap_or_else(detected), has_comments: true }
    }

    /// For cells that are words, which may start with `#`.
    pub fn keeping_comments(self) -> Self {
        Self { has_comments: false, ..self }
    }

    pub fn try_for_each<B>(self, mut visit: impl FnMut(Record) -> ControlFlow<B>) -> Option<B> {
        let mut offer = |cells: &[&str], start: usize| {
            if cells.iter().all(|cell| cell.is_empty()) || self.has_comments && is_comment(cells[0]) {
                return None;
            }
            visit(Record { cells, above: &self.text[..start] }).break_value()
        };
        if self.delimiter == b' ' {
            let mut start = 0;
            return self.text.split_inclusive(['\n', '\r']).find_map(|line| {
                start += line.len();
                offer(&line.split_whitespace().map(unquote).collect::<Vec<_>>(), start - line.len())
            });
        }
        let mut builder = csv::ReaderBuilder::new();
        let mut reader =
            builder.has_headers(false).flexible(true).delimiter(self.delimiter).from_reader(self.text.as_bytes());
        let mut record = csv::StringRecord::new();
        while reader.read_record(&mut record).expect("text in memory, cut at ASCII marks, is always readable") {
            // The reader's position is the end of the row before, ahead of any line ends.
            let rest = &self.text[record.position().map_or(0, |position| position.byte() as usize)..];
            let cells: Vec<&str> = record.iter().map(unquote).collect();
            if let Some(result) = offer(&cells, self.text.len() - rest.trim_start_matches(['\n', '\r']).len()) {
                return Some(result);
            }
        }
        None
    }
}
