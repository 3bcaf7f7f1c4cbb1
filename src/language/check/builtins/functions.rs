//! The functions that give numbers and strings.

use ebmc_core::limits::PATH_BYTES;

use super::table::*;

#[rustfmt::skip]
pub static FUNCTIONS: Table<LowerValue> = table("Functions", "a function", &[
    builtin("size", size, "The number of cells in a row, nodes in a graph, variables in clauses, or units in a layer.", &[
        parameter("data", Type::Sized, Required, "what to count"),
    ], &[ROWS, "units v: binary[size(rows)]"]),
    builtin("count", count, "The number of rows.", &[DATA], &[ROWS, "data train = take(rows, round(0.8 * count(rows)))"]),
    builtin("path", path, "The path of a file in a folder.", &[
        parameter("folder", Type::Text, Required, "the folder"),
        parameter("name", Type::Text, Required, "the path within it"),
    ], &["param folder = \".\"", "data rows = load(path(folder, \"digits.csv\"))"]),
    builtin("pi", |_, _| Some(Value::Number(std::f64::consts::PI)), "The number π.", &[], &["param angle = 2 * pi / 6"]),
]);

fn size(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let size = match &arguments.get("data")?.value {
        Value::Graph(graph) => graph.get(env.loader)?.nodes,
        Value::Clauses(clauses) => clauses.get(env.loader)?.variables,
        Value::Layer(layer) => env.graph.layers[*layer].size(),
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
