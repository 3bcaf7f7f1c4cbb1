//! The functions that give numbers, shapes and strings.

use ebmc_core::data::Factors;
use ebmc_core::graph::PairIndex;
use ebmc_core::limits::PATH_BYTES;

use super::table::*;
use crate::check::loader::Lazy;

declare! {
    SIZED: Always<Located> = ("data", takes::located(Type::Sized), Required, "what to count");
    FACTORS: Always<Rc<Lazy<Factors>>> = ("factors", takes::FACTORS, Required, "what `factors` has read");
    THINGS: Always<usize> = ("n", takes::count(2), Required, "the number of things");
    ORDERED: Always<bool> = ("ordered", takes::BOOL, DefaultBool(false), "whether `y[i, j]` and `y[j, i]` are different units");
    FOLDER: Always<Rc<Text>> = ("folder", takes::TEXT, Required, "the folder");
    NAME: Always<Rc<Text>> = ("name", takes::TEXT, Required, "the path within it");
}

#[rustfmt::skip]
pub static FUNCTIONS: BuiltinTable<LowerValue> = table("Functions", "a function", &[
    builtin("size", size, "The number of cells in a row, nodes in a graph, variables in clauses or a factor graph, units in a layer, or numbers in a weight.", parameters![SIZED], &[ROWS, "units v: binary[size(rows)]"]),
    builtin("count", count, "The number of rows.", parameters![DATA], &[ROWS, "data train = take(rows, round(0.8 * count(rows)))"]),
    builtin("classes", classes, "The most classes that a variable of a factor graph has, and at least 2.", parameters![FACTORS], &["data f = factors(\"network.uai\")", "units x: categorical(classes(f))[size(f)]"]),
    builtin("pairs", pairs, "The shape of a layer with [a unit for each pair](fitting.md#networks) of n things.", parameters![THINGS, ORDERED], &["units y: binary[pairs(16)]"]),
    builtin("path", path, "The path of a file in a folder.", parameters![FOLDER, NAME], &["param folder = \".\"", "data rows = load(path(folder, \"digits.csv\"))"]),
    builtin("pi", |_, _| Some(Value::Number(std::f64::consts::PI)), "The number π.", &[], &["param angle = 2 * pi / 6"]),
]);

fn size(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let size = match arguments.get(SIZED).value {
        Value::Graph(graph) => graph.get(env.loader)?.nodes,
        Value::Clauses(clauses) => clauses.get(env.loader)?.variables,
        Value::Factors(factors) => factors.get(env.loader)?.variables(),
        Value::Layer(layer) => env.graph.layers[layer].size(),
        Value::Weight(id) => env.graph.declared[id].size(),
        Value::Data(data) => data.shape(env.loader)?.1,
        _ => unreachable!("`Type::Sized` takes nothing else"),
    };
    Some(Value::Number(size as f64))
}

fn count(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    Some(Value::Number(arguments.get(DATA).shape(env.loader)?.0 as f64))
}

fn classes(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    Some(Value::Number(arguments.get(FACTORS).get(env.loader)?.classes() as f64))
}

fn pairs(arguments: &Arguments, _: &mut Env) -> Option<Value> {
    Some(Value::Pairs(PairIndex { things: arguments.get(THINGS), is_ordered: arguments.get(ORDERED) }))
}

/// `folder` is resolved here, so the result needs no base folder of its own.
fn path(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let path = arguments.get(FOLDER).path().join(&arguments.get(NAME).text);
    if path.as_os_str().len() > PATH_BYTES {
        let message = format!("this path is over {PATH_BYTES} bytes long");
        return env.diagnostics.fail(Code::Limit, arguments.span, message, "shorten it");
    }
    Some(Value::text(path.to_string_lossy(), ""))
}
