//! Applies the arguments of the built-ins that read files.

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use ebmc_core::data::{self, Column, DataError, Dataset, Decimal, Delimiter, FileFormat, GraphFormat, TableOptions};
use ebmc_core::diagnostic::Span;
use ebmc_core::wording::{counted, excerpt, number};

use super::table::*;
use crate::check::diagnostics::{Diagnostics, if_given};
use crate::check::loader::{Lazy, Loader};
use crate::formats::column_names::is_identifier;

pub fn graph(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let format = arguments.choice("format", GraphFormat::NAMED);

    let problem = arguments.optional("problem", Arguments::count);
    if problem > Some(1) && format != GraphFormat::Orlib {
        let message = "only an `orlib` file holds several problems";
        return env.diagnostics.fail(Code::Argument, arguments.span_of("problem"), message, "remove `problem`");
    }
    let (path, both_halves, span) = (arguments.text("path").path(), arguments.flag("both_halves"), arguments.span);
    let graph = Lazy::new(move |Loader { context, diagnostics }| {
        let list = context.source.graph(&path, format, problem.unwrap_or(1));
        let list = list.and_then(|list| list.counting(both_halves).map_err(|error| error.within(path.display())));
        let list = diagnostics.report_data(list, span)?;
        warn(&list.warnings, span, diagnostics);
        if list.other_problems > 0 && problem.is_none() {
            let problems = counted(list.other_problems + 1, "problem");
            let message = format!("the file holds {problems}, and this takes the first");
            diagnostics.emit(Code::Unused, span, message, "choose one with `problem = 1`");
        }
        Some(Arc::new(list))
    });
    Some(Value::Graph(Rc::new(graph)))
}

pub fn clauses(arguments: &Arguments, _: &mut Env) -> Option<Value> {
    let (path, span) = (arguments.text("path").path(), arguments.span);
    let read =
        move |loader: Loader| loader.diagnostics.report_data(loader.context.source.clauses(&path), span).map(Arc::new);
    Some(Value::Clauses(Rc::new(Lazy::new(read))))
}

pub fn image_size(arguments: &Arguments, env: &Env) -> Option<[usize; 2]> {
    if let [height, width] = *arguments.numbers("size")
        && [height, width].iter().all(|side| side.fract() == 0.0 && *side >= 1.0)
    {
        return Some([height as usize, width as usize]);
    }
    let help = "write `[height, width]`, in whole pixels";
    env.diagnostics.fail(Code::Argument, arguments.span_of("size"), "this is no picture's size", help)
}

pub fn table_options(arguments: &Arguments, env: &Env) -> Option<TableOptions> {
    let text = |name| arguments.optional(name, Arguments::text).map(|text| text.text.as_str());
    let refuse = |name: &str, help| {
        env.diagnostics.emit(Code::Argument, arguments.span_of(name), format!("this cannot be the `{name}`"), help);
    };
    let delimiter = text("delimiter").map(|text| match text.as_bytes() {
        b"tab" | b"\\t" => Some(Delimiter::Mark(b'\t')),
        b" " => Some(Delimiter::Blanks),
        b"" => Some(Delimiter::Nothing),
        [byte] if !byte.is_ascii_alphanumeric() && !b"\".-+".contains(byte) => Some(Delimiter::Mark(*byte)),
        _ => None,
    });
    let decimal = text("decimal").map(|text| match text {
        "." => Some(Decimal::Point),
        "," => Some(Decimal::Comma),
        _ => None,
    });
    if delimiter == Some(None) {
        refuse(
            "delimiter",
            "write one mark, such as \",\", \";\" or \" \"; or \"tab\"; or \"\" if each character is a cell",
        );
    }
    if decimal == Some(None) {
        refuse("decimal", "write \".\" or \",\"");
    }
    let header = arguments.optional("header", Arguments::flag);
    let column = |located: &Located| match &located.value {
        Value::Text(name) => Column::Name(data::to_nfc(&name.text)),
        _ => Column::Number(located.number().unwrap_or(1.0) as usize),
    };
    let columns = arguments.get("columns").and_then(|list| match &list.value {
        Value::List(items) => Some(items.iter().map(column).collect()),
        _ => None,
    });
    let label_file = arguments.get("labels").and_then(|labels| match &labels.value {
        Value::Text(name) if env.loader.context.source.is_file(&name.folder.join(&name.text)) => Some(name.path()),
        _ => None,
    });
    let label_column = arguments.get("labels").filter(|_| label_file.is_none()).map(column);
    let (delimiter, decimal) = (if_given(delimiter)?, if_given(decimal)?);
    let weight_column = arguments.get("weights").map(column);
    Some(TableOptions { header, delimiter, decimal, columns, label_column, label_file, weight_column })
}

pub fn read(path: &Path, format: &FileFormat, arguments: &Arguments, loader: Loader) -> Option<Dataset> {
    let loaded = loader.diagnostics.report_data(loader.context.source.rows(path, format), arguments.span)?;
    warn(&loaded.warnings, arguments.span, loader.diagnostics);
    Some(loaded.rows)
}

fn warn(warnings: &[DataError], span: Span, diagnostics: &Diagnostics) {
    warnings.iter().for_each(|DataError { message, help }| diagnostics.emit(Code::Suspect, span, message, help));
}

pub fn read_table(path: &Path, format: &FileFormat, arguments: &Arguments, loader: Loader) -> Option<Dataset> {
    let rows = read(path, format, arguments, loader)?;
    warn_of_index_column(&rows, arguments, loader);
    Some(scale_and_binarize(rows, arguments, loader))
}

pub fn read_images(path: &Path, format: &FileFormat, arguments: &Arguments, loader: Loader) -> Option<Dataset> {
    let rows = read(path, format, arguments, loader)?;
    let distinct_originals = arguments.get("binarize").map(|_| first_repeat(&rows).is_none());
    let rows = scale_and_binarize(rows, arguments, loader);
    let is_blank = |&row: &usize| rows.row(row).all(|cell| cell == rows.cell(row, 0));
    // If a state is absent from all the images, `scale_and_binarize` has warned already.
    if arguments.get("binarize").is_some()
        && absent_state(&rows).is_none()
        && let Some(row) = (0..rows.rows()).find(is_blank)
    {
        let message = format!("this leaves picture {}, in name order, all {}", row + 1, rows.cell(row, 0));
        let help = "try another threshold, or a larger `size` for thin lines; what is transparent counts as white";
        loader.diagnostics.emit(Code::Suspect, arguments.span_of("binarize"), message, help);
    } else if distinct_originals == Some(true)
        && absent_state(&rows).is_none()
        && let Some([first, second]) = first_repeat(&rows)
    {
        let message = format!("this makes pictures {} and {}, in name order, the same", first + 1, second + 1);
        loader.diagnostics.emit(
            Code::Suspect,
            arguments.span_of("binarize"),
            message,
            "try another threshold, or a larger `size`",
        );
    }
    Some(rows)
}

/// The first two equal rows, among as many as a memory would hold. A larger set is for learning, and may repeat.
fn first_repeat(rows: &Dataset) -> Option<[usize; 2]> {
    const MAX_ROWS: usize = 50;
    let count = Some(rows.rows()).filter(|&count| count <= MAX_ROWS)?;
    let mut pairs = (0..count).flat_map(|second| (0..second).map(move |first| [first, second]));
    pairs.find(|&[first, second]| rows.row(first).eq(rows.row(second)))
}

fn scale_and_binarize(rows: Dataset, arguments: &Arguments, loader: Loader) -> Dataset {
    let [scale, threshold] = ["scale", "binarize"].map(|name| arguments.optional(name, Arguments::number));
    let scaled = || rows.values().map(|value| value / scale.unwrap_or(1.0));
    let Some(threshold) = threshold else {
        return if scale.is_some() { rows.with_values(scaled()) } else { rows };
    };
    let mut states =
        rows.with_values(scaled().map(|value| if value.is_nan() { value } else { f64::from(value >= threshold) }));
    states.is_binarized = true;
    if let Some(absent) = absent_state(&states) {
        let [low, high] = [f64::min, f64::max].map(|extreme| number(scaled().fold(f64::NAN, extreme)));
        let after = if scale.is_some() { "after `scale`, " } else { "" };
        let message = format!("this makes every cell {}", 1.0 - absent);
        let help = format!("choose a threshold among the values: {after}they run from {low} to {high}");
        loader.diagnostics.emit(Code::Suspect, arguments.span_of("binarize"), message, help);
    }
    states
}

/// The state, 0 or 1, that no cell has.
fn absent_state(states: &Dataset) -> Option<f64> {
    [0.0, 1.0].into_iter().find(|&state| states.find(|cell| cell == state).is_none())
}

/// Warns of a column that only numbers the rows, such as the index that pandas writes.
fn warn_of_index_column(rows: &Dataset, arguments: &Arguments, loader: Loader) {
    const MIN_ROWS: usize = 8;
    if rows.width() <= 1 || arguments.get("columns").is_some() {
        return;
    }
    let counts_up = |column| (1..rows.rows()).all(|row| rows.cell(row, column) == rows.cell(row - 1, column) + 1.0);
    let is_index = |&column: &usize| {
        rows.names.get(column).is_some_and(|name| is_identifier(name)) || rows.rows() >= MIN_ROWS && counts_up(column)
    };
    // Without a header, only the first column is suspect.
    if let Some(column) = (0..rows.names.len().max(1)).find(is_index) {
        let name = rows.names.get(column).map_or("on the left".into(), |name| excerpt(name));
        let message = format!("the column {name} only numbers the rows, and is read as a cell");
        loader.diagnostics.emit(
            Code::Suspect,
            arguments.span,
            message,
            "give it as `labels`, or choose the others with `columns = [...]`",
        );
    }
}
