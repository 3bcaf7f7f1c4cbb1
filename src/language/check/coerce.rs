//! Checks values against the types of parameters.

use ebmc_core::data::{Cells, Dataset};
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Schedule, Temperature};
use ebmc_core::limits;
use ebmc_core::wording::{counted, number};

use super::diagnostics::collect_all;
use super::loader::{LazyData, Loader};
use super::signature::Type;
use super::value::{Located, Value};

/// Checks a value against a type, and converts it to that type's canonical form. For example, a number that is given
/// as a temperature becomes a constant schedule. `name` is an identifier or a phrase, for messages.
pub fn coerce(wanted: Type, Located { value, span }: Located, name: &str, loader: Loader) -> Option<Located> {
    let bare = name;
    let name = &if name.contains(' ') { name.into() } else { format!("`{name}`") };
    let refuse = |code, value: &Value, help: &str| {
        let message = format!("{name} must be {}, and this is {}", wanted.describe(), value.describe());
        loader.diagnostics.fail(code, span, message, help)
    };
    let value = match (wanted, &value) {
        (Type::TermValues, Value::Weight(_)) | (Type::Rows | Type::Clamp | Type::Start, Value::Graph(_)) => value,
        (Type::TermValues, Value::Energy(energy)) if energy.built_in.terms.is_empty() => value,
        (Type::TermValues, _) => return coerce(Type::Values, Located { value, span }, bare, loader),
        (Type::RowsOrNone, Value::Choice(_)) => value,
        (Type::Rows | Type::RowsOrNone, _) => return coerce(Type::Clamp, Located { value, span }, bare, loader),
        (Type::CountOrAuto(min), Value::Number(_)) => {
            return coerce(Type::Count(min), Located { value, span }, bare, loader);
        }
        (Type::Count(_), Value::Number(count)) if *count > limits::COUNT => {
            let message = format!("{name} is {}, and the limit is {:e}", value.describe(), limits::COUNT);
            return loader.diagnostics.fail(Code::Limit, span, message, "use a smaller number");
        }
        (_, Value::Number(number)) if let Some(checked) = check_range(wanted, *number) => match checked {
            Ok(number) if matches!(wanted, Type::Temperature) => {
                Value::Schedule(Temperature::Given(Schedule::Constant(number)), None)
            }
            Ok(number) => Value::Number(number),
            Err(help) => return refuse(Code::Range, &value, help),
        },
        (Type::Choice(choices) | Type::ChoiceOrText(choices) | Type::Order(choices), Value::Text(text))
            if let Some(word) = choices.words().into_iter().find(|word| *word == text.text) =>
        {
            Value::Choice(word)
        }
        (Type::SomeTemperatures, Value::Number(_)) => {
            let list = Value::List([Located { value, span }].into());
            return coerce(Type::Temperatures, Located { value: list, span }, bare, loader);
        }
        (Type::SomeTemperatures, Value::List(_) | Value::Data(_)) => {
            return coerce(Type::Temperatures, Located { value, span }, bare, loader);
        }
        (Type::Shape, Value::Number(_)) => Value::List([Located { value, span }].into()),
        (Type::Temperature, Value::Schedule(Temperature::Given(schedule), _)) if schedule.lowest(2) < 0.0 => {
            let message =
                format!("{name} must be 0 or more, and this schedule falls to {}", number(schedule.lowest(2)));
            return loader.diagnostics.fail(Code::Range, span, message, "only a factor in the energy may be negative");
        }
        (Type::Numbers | Type::Temperatures | Type::Scheduled | Type::Shape, Value::List(items))
            if !items.is_empty() =>
        {
            let item_type = match wanted {
                Type::Temperatures => Type::Temperature,
                Type::Scheduled => Type::Number,
                _ => Type::Finite,
            };
            let type_of = |item: &Located| if item.number().is_some() { item_type } else { Type::Number };
            collect_all(items.iter().map(|item| coerce(type_of(item), item.clone(), "each item", loader)))?;
            value
        }
        (
            Type::Data | Type::DataOrGraph | Type::Sized | Type::Values | Type::Clamp | Type::Start,
            Value::List(items),
        ) => Value::Data(LazyData::literal(literal_rows(items, span, loader)?, Some(span))),
        (Type::Order(_), Value::List(_)) => {
            return coerce(Type::Numbers, Located { value, span }, "a list of units", loader);
        }
        (Type::Column, Value::Number(_)) => {
            return coerce(Type::Count(1), Located { value, span }, "a column's number", loader);
        }
        (Type::Columns, Value::List(items)) if !items.is_empty() => Value::List(
            collect_all(items.iter().map(|item| coerce(Type::Column, item.clone(), "each column", loader)))?.into(),
        ),
        (Type::Bool, Value::Bool(_))
        | (Type::Text | Type::ChoiceOrText(_) | Type::Column, Value::Text(_))
        | (
            Type::Choice(_) | Type::ChoiceOrText(_) | Type::Order(_) | Type::Start | Type::CountOrAuto(_),
            Value::Choice(_),
        )
        | (Type::Temperature, Value::Schedule(..))
        | (Type::Start, Value::Step(_))
        | (Type::Layer | Type::Sized, Value::Layer(_))
        | (Type::Sized, Value::Weight(_))
        | (Type::Connection, Value::Connection(_))
        | (Type::Data | Type::DataOrGraph | Type::Sized | Type::Values | Type::Clamp | Type::Start, Value::Data(_))
        | (Type::Graph | Type::DataOrGraph | Type::Sized, Value::Graph(_))
        | (Type::DataOrGraph | Type::Sized, Value::Clauses(_))
        | (Type::Factors | Type::DataOrGraph | Type::Sized, Value::Factors(_))
        | (Type::Values, Value::Distribution(_))
        | (Type::Clamp | Type::Start, Value::Map(_)) => value,
        _ => return refuse(Code::Type, &value, &how_to_write(wanted, &value)),
    };
    Some(Located { value, span })
}

/// Converts a list of lists to rows, or a list of numbers to one row.
fn literal_rows(items: &[Located], span: Span, loader: Loader) -> Option<Dataset> {
    const HELP: &str = "write rows of numbers, like `[[1, -1, 1], [1, ?, -1]]`";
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
        return loader.diagnostics.fail(Code::Shape, rows[0].1, "this list is empty", HELP);
    }
    loader.require_cells(rows.len() as f64 * width as f64, span)?;
    let mut cells = Cells::default();
    for (index, (row, span)) in rows.into_iter().enumerate() {
        if row.len() != width {
            let message = format!("row {} has {}, and row 1 has {width}", index + 1, counted(row.len(), "value"));
            return loader.diagnostics.fail(Code::Shape, span, message, "give every row the same length");
        }
        for cell in row {
            match &cell.value {
                Value::Number(value) => cells.push(*value),
                Value::Unknown => cells.push(f64::NAN),
                other => {
                    let message = format!("a row cannot hold {}", other.describe());
                    return loader.diagnostics.fail(Code::Type, cell.span, message, HELP);
                }
            }
        }
    }
    Some(Dataset::new(cells, width))
}

/// Returns the number if it is in the type's range, or else a hint. `None` if the type does not take numbers.
fn check_range(wanted: Type, number: f64) -> Option<Result<f64, &'static str>> {
    let fits = match wanted {
        Type::Number => true,
        Type::Finite | Type::Values => number.is_finite(),
        Type::NonNegative => number.is_finite() && number >= 0.0,
        Type::Positive => number.is_finite() && number > 0.0,
        Type::Temperature => number >= 0.0,
        Type::Fraction if number > 1.0 => return Some(Err("a share is written as a fraction: 0.1 for 10%")),
        Type::Fraction => number >= 0.0,
        // 0.1 * 30 is not quite 3 in floating point.
        Type::Count(_) if (number - number.round()).abs() > 1e-9 => {
            return Some(Err("`round(...)` makes a whole number"));
        }
        Type::Count(min) if number.round() >= min as f64 => return Some(Ok(number.round())),
        Type::Count(_) => false,
        _ => return None,
    };
    Some(if fits { Ok(number) } else { Err("use a number in that range") })
}

fn how_to_write(wanted: Type, found: &Value) -> String {
    match (wanted, found) {
        (Type::Connection, Value::Topology(_) | Value::Layer(_)) => {
            "name a connection first, as in `connect w = full(x)`".into()
        }
        (Type::Layer, _) => "name a layer that `units` declares".into(),
        (Type::Data | Type::DataOrGraph | Type::Sized | Type::Values | Type::Clamp | Type::Start, Value::Text(_)) => {
            "read the file with `load(...)` or `patterns(...)`".into()
        }
        (Type::Temperature, Value::List(_)) => "`steps([...])` holds each value for an equal stretch".into(),
        (Type::Clamp | Type::Start, Value::Number(_)) => {
            "`{x: 1}` gives one state to all the units of layer `x`".into()
        }
        (Type::Data | Type::Values, Value::Graph(_)) => {
            "`edges(x, g)` connects a layer by a graph, with its weights; from Python, a dense array gives rows".into()
        }
        (Type::Graph, Value::Data(_)) => {
            "read one with `graph(\"file\", format = gset)`; from Python, give a sparse matrix or a NetworkX graph"
                .into()
        }
        (Type::Graph, _) => "read one with `graph(\"file\", format = gset)`".into(),
        (Type::Factors, _) => "read one with `factors(\"file.uai\")`".into(),
        (Type::Text, _) => "a string goes in double quotes".into(),
        _ => format!("write {}", wanted.describe()),
    }
}
