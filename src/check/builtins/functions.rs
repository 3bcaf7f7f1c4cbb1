//! The functions that give numbers and strings.

use super::table::*;
use crate::check::arithmetic::not_nan;
use crate::limits::PATH_BYTES;
use crate::wording::number;

const X: Parameter = parameter("x", Type::Number, Required, "the number");

#[rustfmt::skip]
pub static FUNCTIONS: Table<LowerValue> = table("Functions", "a function", &[
    builtin("size", size, "The number of cells in a row, or of nodes in a graph.", &[
        parameter("data", Type::DataOrGraph, Required, "the rows or the graph"),
    ]),
    builtin("count", count, "The number of rows.", &[DATA]),
    builtin("path", path, "The path of a file in a folder.", &[
        parameter("folder", Type::Text, Required, "the folder"),
        parameter("name", Type::Text, Required, "the path within it"),
    ]),
    builtin("sqrt", |arguments, env| unary(f64::sqrt, arguments, env), "The square root.", &[X]),
    builtin("ln", |arguments, env| unary(f64::ln, arguments, env), "The natural logarithm.", &[X]),
    builtin("exp", |arguments, env| unary(f64::exp, arguments, env), "e to the power x.", &[X]),
    builtin("round", |arguments, env| unary(f64::round, arguments, env), "The nearest whole number. Halves round away from zero.", &[X]),
]);

fn unary(function: fn(f64) -> f64, arguments: &Arguments, env: &Env) -> Option<Value> {
    let x = arguments.number("x");
    env.diagnostics.report(not_nan(function(x), arguments.span, || format!("{}({})", arguments.callee, number(x))))
}

fn size(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let size = match &arguments.get("data")?.value {
        Value::Graph(graph) => graph.get(env.loader)?.nodes,
        _ => arguments.data("data").shape(env.loader)?.1,
    };
    Some(Value::Number(size as f64))
}

fn count(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    Some(Value::Number(arguments.data("data").shape(env.loader)?.0 as f64))
}

/// `folder` is resolved here, so the result needs no base folder of its own.
fn path(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let path = arguments.text("folder").path().join(&arguments.text("name").text);
    if path.as_os_str().len() > PATH_BYTES {
        let message = format!("this path is over {PATH_BYTES} bytes long");
        return env.diagnostics.fail(Code::Limit, arguments.span, message, "shorten it");
    }
    Some(Value::text(path.to_string_lossy(), ""))
}
