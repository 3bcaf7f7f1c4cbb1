//! Which lines of a text table are rows, and which of its columns are read. Both are decided once, from its top.

use ebmc_core::data::{Column, DataError, TableOptions};

use super::column_names::is_unnamed;
use super::header::{TableHeader, TableTop, column, end_of};
use super::text_rows::{BorrowedRow, OwnedRow, TextRows};
use super::{cell, columns};

pub struct TableLayout {
    pub width: usize,
    /// Empty without a header.
    pub names: Vec<String>,
    /// The columns to keep, in order. The others may hold words.
    pub chosen: Vec<usize>,
    /// Whether each column is read as numbers: those, and the weights.
    is_chosen: Vec<bool>,
    /// Whether each column may hold answers such as `y` and `n`, as it has no number at its top.
    pub takes_answers: Vec<bool>,
    /// The column that names the rows, and is not read as numbers.
    pub row_names: Option<usize>,
    /// The first line, besides the header, that is as wide as a row and is skipped.
    pub second_header: Option<usize>,
    pub label: Option<usize>,
    pub weight: Option<usize>,
    /// The byte at which the titles and the header are over.
    start: usize,
}

impl TableLayout {
    pub fn of(records: TextRows, options: &TableOptions) -> Result<Self, DataError> {
        let top = TableTop::of(records);
        if top.width == 0 {
            return Err(no_rows());
        }
        // Without a row, neither the delimiter nor the header is known, so a column that is not found is not the fault.
        let layout = |header: Option<TableHeader>| {
            Self::under(header, &top, options).map_err(|error| if top.has_values { error } else { no_rows() })
        };
        if options.header == Some(false) {
            return Ok(Self { start: 0, ..layout(None)? });
        }
        let is_named = options.named_columns().any(|column| matches!(column, Column::Name(_)));
        if let Some(header) = top.header_of_words() {
            // `cat,?,?` is a row, if the first column holds the labels.
            let layout = layout(Some(header))?;
            let has_names = layout.chosen.iter().any(|&column| !cell::is_unknown(&layout.names[column]));
            if has_names || is_named || options.header == Some(true) {
                return Ok(layout);
            }
        }
        let in_comment = top.header_in_comment().filter(|header| {
            let has_name = |column: &Column| matches!(column, Column::Name(name) if header.names.contains(name));
            options.header == Some(true) || options.named_columns().any(has_name)
        });
        layout(if in_comment.is_some() { in_comment } else { top.header_of_numbers(options)? })
    }

    fn under(header: Option<TableHeader>, top: &TableTop, options: &TableOptions) -> Result<Self, DataError> {
        let is_square = header.as_ref().is_some_and(|header| top.has_names_in_first_column(header));
        let TableHeader { names, end } = header.unwrap_or(TableHeader { names: Vec::new(), end: 0 });
        let columns::ChosenColumns { cells: mut chosen, label, weight } = columns::chosen(options, &names, top.width)?;
        // A table that pandas has read and saved again has several columns of row names.
        let unnamed = names.iter().take_while(|name| is_unnamed(name)).count();
        let first_cell = if names.is_empty() {
            usize::from(top.is_numbered_by_r())
        } else if unnamed == names.len() {
            1
        } else {
            unnamed.max(is_square.into())
        };
        if options.columns.is_none() {
            chosen.retain(|&column| column >= first_cell);
        }
        let mut is_chosen = vec![false; top.width];
        for &column in chosen.iter().chain(&weight) {
            is_chosen[column] = true;
        }
        let has_no_number = |index| column(&top.rows, index).all(|text| cell::number(text).is_none());
        let mut layout = Self {
            width: top.width,
            takes_answers: (0..top.width).map(has_no_number).collect(),
            row_names: label.or(Some(first_cell.saturating_sub(1)).filter(|&column| !is_chosen[column])),
            second_header: None,
            start: end,
            names,
            chosen,
            is_chosen,
            label,
            weight,
        };
        let below = top.leading.iter().filter(|line| line.above.len() >= end);
        layout.start = below.take_while(|line| layout.is_title(line, top)).last().map_or(end, end_of);
        let is_like_row = |line: &&OwnedRow| {
            let is_title = line.above.len() < end && line.cells[1..].iter().all(String::is_empty);
            end > 0 && end_of(line) != end && line.cells.len() == top.width && !is_title
        };
        let skipped = top.leading.iter().take_while(|line| line.above.len() < layout.start);
        layout.second_header = skipped.filter(is_like_row).map(OwnedRow::line).next();
        Ok(layout)
    }

    /// Whether a line without numbers is a title or a second header, and not a row of unknown cells.
    fn is_title(&self, line: &OwnedRow, top: &TableTop) -> bool {
        let words = || line.cells.iter().enumerate().filter(|(_, text)| cell::is_word(text));
        let may_be_row = line.cells.len() == self.width && words().all(|(index, _)| !self.is_chosen(index));
        let is_row = || {
            !self.names.is_empty()
                || self.chosen.iter().any(|&index| !line.cells[index].is_empty())
                || words().all(|(index, word)| column(&top.rows, index).any(|other| other == word))
        };
        !(may_be_row && is_row())
    }

    pub fn is_chosen(&self, column: usize) -> bool {
        self.is_chosen.get(column) == Some(&true)
    }

    /// A line that starts with `#` is a row if the rest of it is one, and its first column may hold words.
    pub fn is_row(&self, record: &BorrowedRow) -> bool {
        let is_name = |text: &str| cell::is_word(text) && cell::answer(text).is_none();
        let is_labelled_row = || {
            !record.is_comment()
                && !self.is_chosen(0)
                && record.cells.len() == self.width
                && !self.chosen.iter().all(|&column| is_name(record.cells[column]))
        };
        let is_blank = self.width > 1 && record.cells == [""];
        record.above.len() >= self.start && !is_blank && (!record.starts_with_hash() || is_labelled_row())
    }
}

pub fn no_rows() -> DataError {
    DataError::new(
        "it holds no row of numbers",
        "write one row on each line, with `,` between the values, which are numbers, `yes` and `no`, or `true` and `false`",
    )
}
