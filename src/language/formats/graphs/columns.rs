//! The header of a table of edges, whose names say which columns hold the ends and the weight.

use ebmc_core::data::{DataError, Delimiter};
use ebmc_core::wording::{counted, excerpt};

use super::entries::{EntryFormat, Line, without_comment};
use crate::formats::cell;
use crate::formats::column_names::{is_identifier, is_unnamed, plain};
use crate::formats::text::numbered_lines;
use crate::formats::text_rows::cells_of;

const ENDS: [[&str; 2]; 12] = [
    ["source", "target"],
    ["source", "destination"],
    ["origin", "destination"],
    ["from", "to"],
    ["src", "dst"],
    ["tail", "head"],
    ["fromnodeid", "tonodeid"],
    ["node1", "node2"],
    ["row", "col"],
    ["row", "column"],
    ["i", "j"],
    ["u", "v"],
];
const WEIGHTS: [&str; 14] = [
    "w", "value", "val", "cost", "length", "distance", "dist", "capacity", "coupling", "j", "q", "bias", "strength",
    "count",
];
/// Besides identifiers.
const DESCRIPTIONS: [&str; 19] = [
    "edge",
    "edgeid",
    "key",
    "no",
    "nr",
    "year",
    "month",
    "day",
    "date",
    "datetime",
    "timestamp",
    "label",
    "name",
    "type",
    "kind",
    "class",
    "category",
    "color",
    "colour",
];

const RENAME: &str = "name the columns `source` and `target`, and `weight` if there is one";

/// Whether a column of this name tells of an edge, and is neither an end nor the weight.
pub fn is_description(name: &str) -> bool {
    is_unnamed(name) || is_identifier(name) || DESCRIPTIONS.contains(&&*plain(name))
}

/// Such as `user_id` or `created_at`. It may be an end, and is no weight.
fn ends_in_description(name: &str) -> bool {
    name.rsplit(['_', ' ', '.']).next().is_some_and(|last| !last.is_empty() && (is_description(last) || last == "at"))
}

fn is_weight(name: &str) -> bool {
    plain(name).contains("weight") || WEIGHTS.contains(&&*plain(name))
}

fn named_ends(names: &[&str]) -> Option<[usize; 2]> {
    let column = |wanted: &str| names.iter().position(|name| plain(name) == wanted);
    ENDS.iter().find_map(|[first, second]| Some([column(first)?, column(second)?]))
}

/// That of a line which holds no decimal comma.
fn delimiter_of(line: &str) -> Delimiter {
    b"\t;,".iter().find(|mark| line.as_bytes().contains(mark)).map_or(Delimiter::Blanks, |&mark| Delimiter::Mark(mark))
}

fn is_comment(line: &Line) -> bool {
    line.text.trim_start().starts_with('%') || without_comment(line.text).trim_matches([' ', '\t', '"']).is_empty()
}

/// A name may hold a number, as `Unnamed: 0` does.
fn has_number(line: &Line) -> bool {
    let text = line.content().text;
    let first_word = text.split(|mark: char| mark.is_whitespace() || ",;\"".contains(mark)).next();
    cells_of(text, delimiter_of(text)).into_iter().chain(first_word).any(|word| cell::number(word).is_some())
}

/// The lines of a table of edges below its titles and its header, and the columns that the header names.
pub struct EdgeTable<'t> {
    text: &'t str,
    first_line: usize,
    /// `None` without a header.
    pub columns: Option<EdgeColumns>,
}

pub struct EdgeColumns {
    header_line: usize,
    delimiter: Delimiter,
    width: usize,
    ends: [usize; 2],
    pub weight: Option<usize>,
    /// Whether a line is `i j` or `i j weight` and no more, in which case it may have any delimiter.
    pub is_plain: bool,
    pub warning: Option<DataError>,
}

impl<'t> EdgeTable<'t> {
    pub fn of(text: &'t str) -> Result<Self, DataError> {
        let lines = numbered_lines(text).map(|(number, text)| Line { number, text });
        let mut numeric = lines.clone().filter(|line| !is_comment(line) && has_number(line));
        let Some(first) = numeric.next() else {
            let message = "no line holds the numbers of two nodes";
            return Err(DataError::new(message, "write one edge on each line, with nodes numbered from 0"));
        };
        let is_numbering = numeric.next().is_some_and(|second| is_numbered_by_pandas(first, second));
        let mut table = Self { text, first_line: first.number + usize::from(is_numbering), columns: None };
        let above: Vec<Line> = lines.take(table.first_line - 1).collect();
        if let Some(header) = header_among(&above, first) {
            table.columns = Some(EdgeColumns::of(header, &table.lines().take(100).collect::<Vec<_>>())?);
            // Below the header only a rule of dashes is skipped. Words there are refused as nodes.
            let is_row = |line: &&Line| !is_comment(line) && line.text.contains(char::is_alphanumeric);
            table.first_line = above[header.number..].iter().find(is_row).map_or(table.first_line, |line| line.number);
        }
        Ok(table)
    }

    /// As they are written, since an empty cell at either end is a column too.
    pub fn lines(&self) -> impl Iterator<Item = Line<'t>> + Clone + use<'t> {
        let lines = numbered_lines(self.text).skip(self.first_line - 1).map(|(number, text)| Line { number, text });
        let is_empty = |line: &Line| line.text.chars().all(|mark| mark.is_whitespace() || ",;\"".contains(mark));
        lines.filter(move |line| {
            line.text.starts_with(|first: char| first.is_ascii_digit()) || !is_comment(line) && !is_empty(line)
        })
    }

    pub fn entry(&self, line: Line, format: EntryFormat) -> Result<([u32; 2], f64), DataError> {
        let Some(columns) = self.columns.as_ref().filter(|columns| !columns.is_plain) else {
            return format.entry(line.content());
        };
        let cells = row_of(line, columns.delimiter);
        if cells.len() != columns.width {
            let found = counted(cells.len(), "cell");
            let named = counted(columns.width, "column");
            let message = format!("line {} has {found}, and line {} is for {named}", line.number, columns.header_line);
            return Err(DataError::new(message, "give every line a cell for each column"));
        }
        let [i, j] = columns.ends.map(|column| cells[column]);
        format.entry_of([i, j, columns.weight.map_or("1", |column| cells[column])], line)
    }
}

fn row_of(line: Line<'_>, delimiter: Delimiter) -> Vec<&str> {
    // A `#` that does not stand alone may be in a name or a colour.
    cells_of(line.text.split_once(" # ").map_or(line.text, |(row, _)| row), delimiter)
}

/// Whether the first line is `,0,1` or `,0,1,2`, which pandas writes above an index and columns without names.
fn is_numbered_by_pandas(first: Line, second: Line) -> bool {
    let [names, cells] = [first, second].map(|line| cells_of(line.text, delimiter_of(first.text)));
    matches!(names[..], ["", "0", "1"] | ["", "0", "1", "2"]) && cells.len() == names.len() && !cells[0].is_empty()
}

/// The line that names both ends, or else the first that has a name for each cell of `row`, or for all but one.
fn header_among<'t>(above: &[Line<'t>], row: Line) -> Option<Line<'t>> {
    let names_in = |line: &Line<'t>| cells_of(line.text, delimiter_of(line.text));
    let has_ends = |line: &Line<'t>| named_ends(&names_in(line)).is_some();
    let has_names = |line: &Line<'t>| names_in(line).iter().filter(|name| !plain(name).is_empty()).count() > 1;
    let lacks = |line: &Line<'t>, count| row_of(row, delimiter_of(line.text)).len() == names_in(line).len() + count;
    let lines = above.iter().copied().filter(|line| !is_comment(line));
    // NumPy writes its header as a comment, which must be told from a sentence.
    let comment = above.last().and_then(|line| Some(Line { text: line.text.strip_prefix("# ")?, ..*line }));
    let has_only_known_names = |line: &Line<'t>| {
        let names = names_in(line);
        let is_known = |index: usize| is_description(names[index]) || is_weight(names[index]);
        named_ends(&names).is_some_and(|ends| (0..names.len()).all(|index| ends.contains(&index) || is_known(index)))
    };
    let named = lines.clone().find(has_ends);
    let lacking = |count| lines.clone().filter(has_names).find(|line| lacks(line, count));
    named.or(lacking(0)).or(lacking(1)).or(comment.filter(|line| lacks(line, 0) && has_only_known_names(line)))
}

impl EdgeColumns {
    /// `rows` are the first lines below the header.
    fn of(header: Line, rows: &[Line]) -> Result<Self, DataError> {
        let refusal = |fault: String| DataError::new(format!("line {}: {fault}", header.number), RENAME);
        let delimiter = delimiter_of(header.text);
        let cells = rows.iter().map(|&row| row_of(row, delimiter)).collect();
        let mut top = EdgeTableTop { names: row_of(header, delimiter), cells };
        // NetworkX's dict of attributes is a single cell.
        let has_dicts = rows.iter().any(|row| row.text.ends_with('}'));
        if !has_dicts {
            top.add_missing_name(rows[0].text).map_err(refusal)?;
        }
        let ends = top.ends().map_err(refusal)?;
        let weight = top.weight(ends).map_err(refusal)?;
        let width = top.names.len();
        let is_plain = has_dicts || ends == [0, 1] && matches!((weight, width), (None, 2) | (Some(2), 3));
        let warning = top.warning(ends, weight);
        Ok(Self { header_line: header.number, delimiter, width, ends, weight, is_plain, warning })
    }
}

/// The names of the columns, and the cells of the first rows. Its errors are faults of the header.
struct EdgeTableTop<'t> {
    names: Vec<&'t str>,
    cells: Vec<Vec<&'t str>>,
}

impl EdgeTableTop<'_> {
    fn column(&self, index: usize) -> impl Iterator<Item = &str> {
        self.cells.iter().filter_map(move |row| row.get(index).copied())
    }

    fn counts_up(&self, index: usize) -> bool {
        let counts_from = |first: usize| self.column(index).zip(first..).all(|(text, row)| text.parse() == Ok(row));
        self.cells.len() > 2 && (counts_from(0) || counts_from(1))
    }

    /// A header that is one short lacks the name of the weight, or that of the row names, as R writes it.
    fn add_missing_name(&mut self, first_row: &str) -> Result<(), String> {
        let count = self.names.len();
        if self.cells[0].len() != count + 1 || self.cells[0][count].is_empty() {
            return Ok(());
        }
        let has_quoted_name = first_row.starts_with('"') && first_row.matches('"').count() == 2;
        if has_quoted_name || count > 2 && self.counts_up(0) {
            self.names.insert(0, "");
        } else if self.counts_up(0) {
            return Err("it has 2 names for 3 columns, and the first may number the rows".into());
        } else if count == 2 {
            self.names.push("weight");
        }
        Ok(())
    }

    fn ends(&self) -> Result<[usize; 2], String> {
        if let Some(ends) = named_ends(&self.names) {
            return Ok(ends);
        }
        let ends = unnamed_ends(&self.names).ok_or("it does not name two ends of an edge")?;
        let has_more = self.names[ends[1] + 1..].iter().any(|name| !is_description(name) && !is_weight(name));
        if has_more && self.counts_up(ends[0]) && !is_numbering(&self.names) {
            let name = excerpt(self.names[ends[0]]);
            return Err(format!("the column {name} may number the rows, or be an end of each edge"));
        }
        Ok(ends)
    }

    /// The columns of numbers whose names say nothing of them.
    fn unexplained(&self, ends: [usize; 2]) -> impl Iterator<Item = usize> {
        // A number with a unit, such as `$5`, is refused later, and not skipped as a word.
        let is_word = |text: &str| text.starts_with(|first: char| first.is_alphabetic() || first == '#');
        let is_amount =
            move |text: &str| cell::number(text).is_some() || text.contains(char::is_numeric) && !is_word(text);
        let is_known = |name: &str| is_description(name) || ends_in_description(name) || is_weight(name);
        let others = (0..self.names.len()).filter(move |index| !ends.contains(index));
        others.filter(move |&index| !is_known(self.names[index]) && self.column(index).any(is_amount))
    }

    fn weight(&self, ends: [usize; 2]) -> Result<Option<usize>, String> {
        let others = (0..self.names.len()).filter(|index| !ends.contains(index));
        let candidates: [Vec<usize>; 3] = [
            others.clone().filter(|&index| plain(self.names[index]) == "weight").collect(),
            others.filter(|&index| is_weight(self.names[index])).collect(),
            self.unexplained(ends).collect(),
        ];
        match candidates.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
            Some(&[first, second, ..]) => {
                let [first, second] = [first, second].map(|index| excerpt(self.names[index]));
                Err(format!("either {first} or {second} may be the weight"))
            }
            found => Ok(found.map(|found| found[0])),
        }
    }

    fn warning(&self, ends: [usize; 2], weight: Option<usize>) -> Option<DataError> {
        if is_numbering(&self.names) {
            return None;
        }
        let index = self.unexplained(ends).next()?;
        let name = excerpt(self.names[index]);
        Some(if weight == Some(index) {
            let message = format!("the column {name} is taken as the edges' weights");
            DataError::new(message, "if it is that, name it `weight`; if not, remove it or name it `label`")
        } else {
            let message = format!("the column {name} is not read");
            DataError::new(message, "an edge has two ends and a weight; remove the column, or name it `label`")
        })
    }
}

fn is_numbering(names: &[&str]) -> bool {
    names.starts_with(&["", "0", "1"])
}

/// The first two columns that are nothing else. `id` is an end only where no other column can be, as in `id,parent`.
fn unnamed_ends(names: &[&str]) -> Option<[usize; 2]> {
    let first_two = |may_be_end: &dyn Fn(&str) -> bool| {
        let mut columns = (0..names.len()).filter(|&index| may_be_end(names[index]));
        Some([columns.next()?, columns.next()?])
    };
    let is_free = |name: &str| !is_description(name) && !is_weight(name);
    first_two(&is_free).or_else(|| first_two(&|name| is_free(name) || plain(name) == "id"))
}
