//! The arguments that say how a file is read.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::arguments::Arguments;
use super::value::{Located, Value};
use super::{Checker, if_given};
use crate::data::{self, Column, Dataset, Decimal, EdgeList, GraphFormat, TableOptions};
use crate::diagnostic::{Code, Span};
use crate::wording::{counted, number};

pub struct LazyGraph {
    path: PathBuf,
    format: GraphFormat,
    problem: Option<usize>,
    counts_both_halves: bool,
    span: Span,
    list: OnceCell<Option<Arc<EdgeList>>>,
}

impl Checker<'_> {
    pub(super) fn graph_call(&mut self, arguments: &Arguments) -> Option<Value> {
        let (format, problem) =
            (GraphFormat::named(arguments.choice("format"))?, arguments.optional("problem", Arguments::count));
        if problem > Some(1) && format != GraphFormat::Orlib {
            return self.fail(
                Code::Argument,
                arguments.span_of("problem"),
                "only an `orlib` file holds several problems",
                "remove `problem`",
            );
        }
        let graph = LazyGraph {
            path: arguments.text("path").path(),
            format,
            problem,
            counts_both_halves: arguments.flag("both_halves"),
            span: arguments.span,
            list: OnceCell::new(),
        };
        Some(Value::Graph(Rc::new(graph)))
    }

    pub(super) fn edge_list(&mut self, graph: &LazyGraph) -> Option<Arc<EdgeList>> {
        let read = || {
            let list = self.context.source.graph(&graph.path, graph.format, graph.problem.unwrap_or(1));
            let mut list = self.in_data(list, graph.span)?;
            if graph.counts_both_halves && list.is_mirrored {
                list.values.iter_mut().for_each(|value| *value *= 2.0);
            }
            if list.other_problems > 0 && graph.problem.is_none() {
                let message =
                    format!("the file holds {}, and this takes the first", counted(list.other_problems + 1, "problem"));
                self.warn(Code::Unused, graph.span, message, "choose one with `problem = 1`");
            }
            Some(Arc::new(list))
        };
        graph.list.get_or_init(read).clone()
    }

    pub(super) fn picture_size(&mut self, arguments: &Arguments) -> Option<[usize; 2]> {
        match *arguments.numbers("size") {
            [height, width] if [height, width].iter().all(|side| side.fract() == 0.0 && *side >= 1.0) => {
                Some([height as usize, width as usize])
            }
            _ => self.fail(
                Code::Argument,
                arguments.span_of("size"),
                "this is no picture's size",
                "write `[height, width]`, in whole pixels",
            ),
        }
    }

    pub(super) fn table_options(&mut self, arguments: &Arguments) -> Option<TableOptions> {
        let text = |name| arguments.optional(name, Arguments::text).map(|text| text.text.as_str());
        let mut refuse = |name: &str, help| {
            self.fail::<()>(Code::Argument, arguments.span_of(name), format!("this cannot be the `{name}`"), help);
        };
        let delimiter = text("delimiter").map(|text| match text.as_bytes() {
            b"tab" | b"\\t" => Some(b'\t'),
            [mark] if !mark.is_ascii_alphanumeric() && !b"\".-+".contains(mark) => Some(*mark),
            _ => None,
        });
        let decimal = text("decimal").map(|text| match text {
            "." => Some(Decimal::Point),
            "," => Some(Decimal::Comma),
            _ => None,
        });
        if delimiter == Some(None) {
            refuse("delimiter", "write one mark, such as \",\", \";\" or \" \", or else \"tab\"");
        }
        if decimal == Some(None) {
            refuse("decimal", "write \".\" or \",\"");
        }
        let header = arguments.optional("header", Arguments::flag);
        let column = |located: &Located| match &located.value {
            Value::Text(name) => Column::Name(data::composed(&name.text)),
            _ => Column::Number(located.number().unwrap_or(1.0) as usize),
        };
        let columns = arguments.get("columns").and_then(|list| match &list.value {
            Value::List(items) => Some(items.iter().map(column).collect()),
            _ => None,
        });
        let label_file = arguments.get("labels").and_then(|labels| match &labels.value {
            Value::Text(name) if self.context.source.is_file(&name.folder.join(&name.text)) => Some(name.path()),
            _ => None,
        });
        let label_column = arguments.get("labels").filter(|_| label_file.is_none()).map(column);
        Some(TableOptions {
            header,
            delimiter: if_given(delimiter)?,
            decimal: if_given(decimal)?,
            columns,
            label_column,
            label_file,
        })
    }

    pub(super) fn rescale(&mut self, rows: Dataset, arguments: &Arguments) -> Dataset {
        let is_inverted = arguments.optional("invert", Arguments::flag) == Some(true);
        let rows = if is_inverted { rows.with_values(rows.values().map(|value| 1.0 - value)) } else { rows };
        let [scale, threshold] = ["scale", "binarize"].map(|name| arguments.optional(name, Arguments::number));
        let scaled = || rows.values().map(|value| value / scale.unwrap_or(1.0));
        let Some(threshold) = threshold else {
            return if scale.is_some() { rows.with_values(scaled()) } else { rows };
        };
        let mut states =
            rows.with_values(scaled().map(|value| if value.is_nan() { value } else { f64::from(value >= threshold) }));
        states.is_binarized = true;
        if let Some(absent) = [0.0, 1.0].into_iter().find(|&state| states.find(|cell| cell == state).is_none()) {
            let [low, high] = [f64::min, f64::max].map(|extreme| number(scaled().fold(f64::NAN, extreme)));
            let after = if scale.is_some() { "after `scale`, " } else { "" };
            let (message, help) = (
                format!("this makes every cell {}", 1.0 - absent),
                format!("choose a threshold among the values: {after}they run from {low} to {high}"),
            );
            self.warn(Code::Suspect, arguments.span_of("binarize"), message, help);
        } else if arguments.builtin.name == "images" {
            self.warn_of_blank_pictures(&states, arguments.span_of("binarize"));
        }
        states
    }
}
