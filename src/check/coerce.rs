//! Checks values against the types in the table of built-ins.

use super::builtins::Type;
use super::value::{Located, Value};
use super::{Checker, all};
use crate::diagnostic::Code;
use crate::graph::{Schedule, Temperature};
use crate::limits;

impl Checker<'_> {
    /// Checks a value against a type, and gives it in that type's one form. `name` is a name or a phrase.
    pub(super) fn coerce(&mut self, wanted: Type, Located { value, span }: Located, name: &str) -> Option<Located> {
        let name = &if name.contains(' ') { name.into() } else { format!("`{name}`") };
        let refuse = |checker: &mut Self, code, value: &Value, help: &str| {
            checker.fail(
                code,
                span,
                format!("{name} must be {}, and this is {}", wanted.describe(), value.describe()),
                help,
            )
        };
        let value = match (wanted, &value) {
            (Type::Count(_), Value::Number(count)) if *count > limits::COUNT => {
                let message = format!("{name} is {}, and the limit is {:e}", value.describe(), limits::COUNT);
                return self.fail(Code::Limit, span, message, "use a smaller number");
            }
            (_, Value::Number(number)) if let Some(fitted) = fit(wanted, *number) => match fitted {
                Ok(number) if wanted == Type::Temperature => {
                    Value::Schedule(Temperature::Given(Schedule::Constant(number)))
                }
                Ok(number) => Value::Number(number),
                Err(help) => return refuse(self, Code::Range, &value, help),
            },
            (Type::Choice(words), Value::Text(text))
                if let Some(word) = words.iter().find(|word| **word == text.text) =>
            {
                Value::Choice(word)
            }
            (Type::Numbers | Type::Temperatures, Value::List(items)) if !items.is_empty() => {
                let item_type = if wanted == Type::Numbers { Type::Finite } else { Type::Temperature };
                let is_number = |item: &Located| if item.number().is_some() { item_type } else { Type::Number };
                all(items.iter().map(|item| self.coerce(is_number(item), item.clone(), "each item")))?;
                value
            }
            (Type::Data | Type::DataOrGraph | Type::Values | Type::Clamp | Type::Start, Value::List(items)) => {
                Value::Data(self.typed_rows(items, span)?)
            }
            (Type::Column, Value::Number(_)) => {
                return self.coerce(Type::Count(1), Located { value, span }, "a column's number");
            }
            (Type::Columns, Value::List(items)) if !items.is_empty() => Value::List(
                all(items.iter().map(|item| self.coerce(Type::Column, item.clone(), "each column")))?.into(),
            ),
            (Type::Bool, Value::Bool(_))
            | (Type::Text | Type::Column, Value::Text(_))
            | (Type::Choice(_) | Type::Start, Value::Choice(_))
            | (Type::Temperature, Value::Schedule(_))
            | (Type::Layer, Value::Layer(_))
            | (Type::Connection, Value::Connection(_))
            | (Type::Data | Type::DataOrGraph | Type::Values | Type::Clamp | Type::Start, Value::Data(_))
            | (Type::Graph | Type::DataOrGraph, Value::Graph(_))
            | (Type::Values, Value::Distribution(_))
            | (Type::Clamp | Type::Start, Value::Map(_)) => value,
            _ => return refuse(self, Code::Type, &value, &how_to_write(wanted, &value)),
        };
        Some(Located { value, span })
    }
}

/// The number if it lies in the type's range, and otherwise a remedy. `None` if the type takes no number.
fn fit(wanted: Type, number: f64) -> Option<Result<f64, &'static str>> {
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
        Type::Count(least) if number.round() >= least as f64 => return Some(Ok(number.round())),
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
        (Type::Data | Type::DataOrGraph | Type::Values | Type::Clamp | Type::Start, Value::Text(_)) => {
            "read the file with `load(...)` or `patterns(...)`".into()
        }
        (Type::Temperature, Value::List(_)) => "`steps([...])` holds each value for an equal stretch".into(),
        (Type::Clamp | Type::Start, Value::Number(_)) => {
            "`{x: 1}` gives one state to all the units of layer `x`".into()
        }
        (Type::Graph, _) => "read one with `graph(\"file\", format = gset)`".into(),
        (Type::Text, _) => "a string goes in double quotes".into(),
        _ => format!("write {}", wanted.describe()),
    }
}
