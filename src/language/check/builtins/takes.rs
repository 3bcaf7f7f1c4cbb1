//! The types that an argument may be declared with.

use std::rc::Rc;
use std::sync::Arc;

use ebmc_core::data::{Column, Factors, to_nfc};
use ebmc_core::graph::{ConnectionId, GradientRule, LayerId, Temperature};

use crate::check::arguments::{Argument, ArgumentType, Arguments};
use crate::check::loader::{Lazy, LazyData, LazyGraph};
use crate::check::signature::{Choices, Type};
use crate::check::value::{Located, Text, Value};

/// The pattern is the form in which `coerce` leaves a value of that type.
macro_rules! argument_type {
    ($accepts:expr, $pattern:pat => $result:expr) => {
        ArgumentType {
            accepts: $accepts,
            choices: &[],
            read: |argument| match &argument.located()?.value {
                $pattern => Some($result),
                _ => None,
            },
        }
    };
}

pub const FINITE: ArgumentType<f64> = number(Type::Finite);
pub const NON_NEGATIVE: ArgumentType<f64> = number(Type::NonNegative);
pub const POSITIVE: ArgumentType<f64> = number(Type::Positive);
pub const FRACTION: ArgumentType<f64> = number(Type::Fraction);
pub const NUMBERS: ArgumentType<Arc<[f64]>> = numbers(Type::Numbers);
pub const SHAPE: ArgumentType<Arc<[f64]>> = numbers(Type::Shape);
pub const SCHEDULED: ArgumentType<Arc<[f64]>> = numbers(Type::Scheduled);
pub const SOME_TEMPERATURES: ArgumentType<Arc<[f64]>> = numbers(Type::SomeTemperatures);
pub const BOOL: ArgumentType<bool> = argument_type!(Type::Bool, Value::Bool(flag) => *flag);
pub const TEXT: ArgumentType<Rc<Text>> = argument_type!(Type::Text, Value::Text(text) => text.clone());
pub const LAYER: ArgumentType<LayerId> = argument_type!(Type::Layer, Value::Layer(id) => *id);
pub const CONNECTION: ArgumentType<ConnectionId> = argument_type!(Type::Connection, Value::Connection(id) => *id);
pub const DATA: ArgumentType<Rc<LazyData>> = argument_type!(Type::Data, Value::Data(data) => data.clone());
pub const GRAPH: ArgumentType<Rc<LazyGraph>> = argument_type!(Type::Graph, Value::Graph(graph) => graph.clone());
pub const FACTORS: ArgumentType<Rc<Lazy<Factors>>> =
    argument_type!(Type::Factors, Value::Factors(factors) => factors.clone());
pub const TEMPERATURE: ArgumentType<Temperature> =
    argument_type!(Type::Temperature, Value::Schedule(schedule, _) => schedule.clone());
pub const SCHEDULE_NAME: ArgumentType<Option<String>> =
    argument_type!(Type::Temperature, Value::Schedule(_, name) => name.as_deref().map(String::from));
pub const COLUMNS: ArgumentType<Vec<Column>> =
    argument_type!(Type::Columns, Value::List(items) => items.iter().map(column).collect());

pub const GRADIENT_RULE: ArgumentType<(GradientRule, Arguments)> = ArgumentType {
    accepts: Type::GradientRule,
    choices: &[],
    read: |argument| match argument {
        Argument::Rule(rule, arguments) => Some((*rule, arguments.clone())),
        Argument::Value(_) => None,
    },
};

pub const fn count(min: usize) -> ArgumentType<usize> {
    argument_type!(Type::Count(min), Value::Number(count) => *count as usize)
}

pub const fn choice<T: Sync>(choices: &'static Choices<T>) -> ArgumentType<T> {
    ArgumentType { accepts: Type::Choice(choices), choices, read: |_| None }
}

/// For a type of several forms, or a value that is passed on with its span.
pub const fn located(accepts: Type) -> ArgumentType<Located> {
    ArgumentType { accepts, choices: &[], read: |argument| argument.located().cloned() }
}

const fn number(accepts: Type) -> ArgumentType<f64> {
    argument_type!(accepts, Value::Number(number) => *number)
}

const fn numbers(accepts: Type) -> ArgumentType<Arc<[f64]>> {
    argument_type!(accepts, Value::List(items) => items.iter().filter_map(Located::number).collect())
}

/// `given` is of [`Type::Column`].
pub fn column(given: &Located) -> Column {
    match &given.value {
        Value::Text(name) => Column::Name(to_nfc(&name.text)),
        _ => Column::Number(given.number().unwrap_or(1.0) as usize),
    }
}
