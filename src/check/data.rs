//! Data, which is read or derived only when something asks for its rows.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::value::{Located, Value};
use super::{Checker, if_given};
use crate::data::{self, DataError, Dataset, FileFormat, Scaling};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::limits::DATA_DEPTH;
use crate::random::Key;
use crate::wording::counted;

pub struct LazyData {
    /// `None` for rows typed in place.
    call: Option<DataCall>,
    depth: usize,
    /// Holds `None` once an error has been reported.
    rows: OnceCell<Option<Arc<Dataset>>>,
}

struct DataCall {
    arguments: Arguments,
    file: Option<(PathBuf, FileFormat)>,
    key: Key,
}

impl Checker<'_> {
    pub(super) fn data_call(&mut self, arguments: Arguments) -> Option<Value> {
        let (span, path) = (arguments.span, arguments.optional("path", Arguments::text).map(|path| path.path()));
        let format = match arguments.builtin.name {
            "graph" => return self.graph_call(&arguments),
            "images" => FileFormat::Images(if_given(arguments.get("size").map(|_| self.picture_size(&arguments)))?),
            "load" => FileFormat::Table(self.table_options(&arguments)?),
            _ => FileFormat::Patterns,
        };
        let inputs = ["data", "a", "b", "where", "like"]
            .into_iter()
            .filter_map(|name| arguments.optional(name, Arguments::data));
        let depth = 1 + inputs.map(|input| input.depth).max().unwrap_or(0);
        if depth > DATA_DEPTH {
            let message = format!("this data is derived through more than {DATA_DEPTH} calls");
            return self.fail(Code::Limit, span, message, "prepare it in a file, and load that");
        }
        let call = DataCall { arguments, file: path.map(|path| (path, format)), key: self.next_key() };
        Some(Value::Data(Rc::new(LazyData { call: Some(call), depth, rows: OnceCell::new() })))
    }

    /// A list of rows, or a list of numbers as one row.
    pub(super) fn typed_rows(&mut self, items: &[Located], span: Span) -> Option<Rc<LazyData>> {
        const FORM: &str = "write rows of numbers, like `[[1, -1, 1], [1, ?, -1]]`";
        let rows: Vec<(&[Located], Span)> = match items.first().map(|item| &item.value) {
            Some(Value::List(_)) => (items.iter())
                .map(|item| match &item.value {
                    Value::List(cells) => (&cells[..], item.span),
                    _ => (std::slice::from_ref(item), item.span),
                })
                .collect(),
            _ => vec![(items, span)],
        };
        let width = rows[0].0.len();
        if width == 0 {
            return self.fail(Code::Shape, rows[0].1, "this list is empty", FORM);
        }
        self.admit_cells(rows.len() as f64 * width as f64, span)?;
        let mut cells = data::Cells::default();
        for (index, (row, span)) in rows.into_iter().enumerate() {
            if row.len() != width {
                let message = format!("row {} has {}, and row 1 has {width}", index + 1, counted(row.len(), "value"));
                return self.fail(Code::Shape, span, message, "give every row the same length");
            }
            for cell in row {
                match &cell.value {
                    Value::Number(value) if value.is_finite() => cells.push(*value),
                    Value::Unknown => cells.push(f64::NAN),
                    other => {
                        return self.fail(
                            Code::Type,
                            cell.span,
                            format!("a row cannot hold {}", other.describe()),
                            FORM,
                        );
                    }
                }
            }
        }
        Some(Rc::new(LazyData { call: None, depth: 0, rows: Some(Arc::new(Dataset::new(cells, width))).into() }))
    }

    pub(super) fn rows(&mut self, data: &LazyData) -> Option<Arc<Dataset>> {
        data.rows.get_or_init(|| self.produce(data.call.as_ref()?).map(Arc::new)).clone()
    }

    /// Random patterns are not drawn for this, since the model that they size may yet be refused.
    pub(super) fn rows_and_width(&mut self, data: &LazyData) -> Option<(usize, usize)> {
        match data.call.as_ref().map(|call| &call.arguments) {
            Some(call) if call.builtin.name == "random_patterns" => Some((call.count("count"), call.count("size"))),
            _ => self.rows(data).map(|rows| (rows.rows(), rows.width())),
        }
    }

    fn produce(&mut self, DataCall { arguments, file, key }: &DataCall) -> Option<Dataset> {
        let span = arguments.span;
        let result = match (arguments.builtin.name, file) {
            (_, Some((path, format))) => self.context.source.rows(path, format).map(|rows| {
                self.warn_of_row_numbers(&rows, arguments);
                self.rescale(rows, arguments)
            }),
            ("random_patterns", _) => {
                self.admit_cells(arguments.number("count") * arguments.number("size"), span)?;
                Ok(data::random_patterns(arguments.count("count"), arguments.count("size"), *key))
            }
            ("bars_and_stripes", _) => {
                let side = arguments.number("side");
                self.admit_cells((side + 1.0).exp2() * side * side, span)?;
                Ok(data::bars_and_stripes(side as usize))
            }
            ("concat", _) => {
                let (a, b) = (self.rows(&arguments.data("a")), self.rows(&arguments.data("b")));
                return self.concatenate(&*a?, &*b?, span);
            }
            (name, _) => {
                let rows = self.rows(&arguments.data("data"))?;
                match (name, arguments.optional("where", Arguments::data)) {
                    ("take" | "skip", _) => return self.slice(&rows, arguments),
                    ("standardize", _) => return self.standardize(&rows, arguments),
                    ("shuffle", _) => Ok(data::shuffle(&rows, *key)),
                    ("corrupt", _) => data::corrupt(&rows, arguments.number("fraction"), *key),
                    (_, Some(mask)) => data::erase_masked(&rows, &*self.rows(&mask)?),
                    (_, None) => Ok(data::erase_share(&rows, arguments.number("fraction"), *key)),
                }
            }
        };
        self.in_data(result, span)
    }

    fn slice(&mut self, rows: &Dataset, arguments: &Arguments) -> Option<Dataset> {
        let (name, count) = (arguments.builtin.name, arguments.count("count"));
        let (range, most) =
            if name == "take" { (0..count, rows.rows()) } else { (count..rows.rows(), rows.rows() - 1) };
        if count > most {
            let message = format!("cannot {name} {count} of {}", counted(rows.rows(), "row"));
            return self.fail(Code::Range, arguments.span_of("count"), message, format!("{name} at most {most}"));
        }
        Some(rows.picked(range))
    }

    /// Without `like`, rows for stored weights are treated as those that the weights learned from were.
    fn standardize(&mut self, rows: &Dataset, arguments: &Arguments) -> Option<Dataset> {
        let stored = self.context.learned.and_then(|learned| learned.scaling.clone());
        let scaling = match (arguments.optional("like", Arguments::data), stored) {
            (Some(like), _) => {
                self.rows(&like).map(|like| like.scaling.clone().unwrap_or_else(|| Arc::new(Scaling::of(&like))))?
            }
            (None, Some(stored)) if stored.mean.len() == rows.width() => stored,
            (None, _) => Arc::new(Scaling::of(rows)),
        };
        if scaling.mean.len() != rows.width() {
            let message =
                format!("these rows have {}, and the data has {}", counted(scaling.mean.len(), "column"), rows.width());
            return self.fail(Code::Shape, arguments.span_of("like"), message, "give rows with the same columns");
        }
        if !scaling.fits(rows.width()) {
            return self.fail(
                Code::Limit,
                arguments.span,
                "a column's variance is too large to hold",
                "use `load(..., scale = ...)` first",
            );
        }
        self.admit_cells(rows.values().len() as f64, arguments.span)?;
        Some(scaling.apply(rows))
    }

    fn concatenate(&mut self, a: &Dataset, b: &Dataset, span: Span) -> Option<Dataset> {
        if a.width() != b.width() {
            let message = format!("cannot join rows of {} to rows of {}", counted(a.width(), "value"), b.width());
            return self.fail(Code::Shape, span, message, "`concat` puts rows after rows, so they need one width");
        }
        self.warn_of_reordered_columns(&a.names, b, "the rows before them", span);
        self.admit_cells((a.values().len() + b.values().len()) as f64, span)?;
        Some(a.followed_by(b))
    }

    fn admit_cells(&mut self, cells: f64, span: Span) -> Option<()> {
        self.report(self.context.memory.require(8.0 * cells, "this data", span, "use fewer or shorter rows"))
    }

    pub(super) fn in_data<T>(&mut self, result: Result<T, DataError>, span: Span) -> Option<T> {
        self.report(result.map_err(|error| Diagnostic::new(Code::Data, span, error.message, error.help)))
    }
}
