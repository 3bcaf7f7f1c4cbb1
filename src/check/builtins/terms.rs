//! The terms of an energy.

use super::table::*;
use crate::check::weights::{default_values, explicit_values, warn_of_ignored_diagonal};
use crate::data::Halves;
use crate::graph::{Energy, Initializer, Term, TermKind, UnitKind};

const CONNECTION: Parameter = parameter("connection", Type::Connection, Required, "the edges");

#[rustfmt::skip]
pub static TERMS: Table<LowerValue> = table("Energy terms", "an energy term", &[
    builtin("coupling", coupling, "The sum of w_ij x_i x_j over the edges.", &[
        CONNECTION,
        parameter("weights", Type::Values, Optional("the graph file's values; `normal(0, 0.01)` if a layer is hidden; otherwise 0"), "the weights w_ij"),
    ]),
    builtin("bias", bias, "The sum of b_i x_i over the layer.", &[
        LAYER,
        parameter("values", Type::Values, Optional("0; learning initialises the biases of a visible layer from the data's means"), "the biases b_i"),
    ]),
    builtin("cut", cut, "The total weight of the edges whose two units differ. `energy = -cut(c)` is Max-Cut.", &[
        CONNECTION,
        parameter("weights", Type::Values, Optional("the graph file's values, or else 1"), "the weights of the edges"),
    ]),
    builtin("quadratic", quadratic, "The objective that a graph file defines: its couplings, its diagonal and its constant. The diagonal multiplies x_i² in an `mtx` or `matrix` file, and x_i in the others.", &[
        parameter("connection", Type::Connection, Required, "a connection made by `edges`"),
    ]),
]);

fn coupling(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let (id, weights) = (arguments.connection("connection"), arguments.get("weights"));
    if weights.is_none() {
        warn_of_ignored_diagonal(&env.graph.connections[id], arguments.span, env.diagnostics);
    }
    term(TermKind::Coupling(id), weights, env)
}

fn bias(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    term(TermKind::Bias(arguments.layer("layer")), arguments.get("values"), env)
}

fn cut(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let (id, weights) = (arguments.connection("connection"), arguments.get("weights"));
    if weights.is_none() && env.graph.connections[id].edge_list().is_some_and(|list| list.halves == Halves::Doubled) {
        let message = "a `matrix` file gives an edge the weight Q_ij + Q_ji, so this counts each edge twice";
        let help = "for an adjacency matrix, add `weights = load(FILE, header = false)`";
        env.diagnostics.emit(Code::Suspect, arguments.span, message, help);
    }
    term(TermKind::Cut(id), weights, env)
}

fn quadratic(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let id = arguments.connection("connection");
    let connection = &env.graph.connections[id];
    let Some(list) = connection.edge_list() else {
        let help = "use it on a connection made by `edges`, or use `coupling` and `bias`";
        return env.diagnostics.fail(Code::Model, arguments.span, "`quadratic` needs the values of a graph file", help);
    };
    let layer = &env.graph.layers[connection.layers()[0]];
    if let Some(expected) = list.vartype.map(UnitKind::from).filter(|&kind| kind != layer.kind) {
        let (expected, found) = (expected.name(), layer.kind.name());
        let message = format!("the file's values are for {expected} units, and `{}` is {found}", layer.name);
        env.diagnostics.emit(Code::Suspect, arguments.span, message, format!("declare the layer as `{expected}`"));
    }
    if list.is_diagonal_squared && layer.kind == UnitKind::Gaussian && list.diagonal.iter().any(|entry| entry.1 != 0.0)
    {
        let message = format!("the matrix's diagonal multiplies x_i², and `{}` is gaussian", layer.name);
        let help = "a gaussian unit has x_i²/2 and no other square; use `coupling`, which leaves the diagonal out";
        return env.diagnostics.fail(Code::Model, arguments.span, message, help);
    }
    term(TermKind::Quadratic(id), None, env)
}

/// An energy of one term. `given` is an argument of `Type::Values`.
fn term(kind: TermKind, given: Option<&Located>, env: &Env) -> Option<Value> {
    let values = match given.map(|given| (&given.value, given.span)) {
        Some((Value::Number(value), _)) => Initializer::Constant(*value),
        Some((Value::Distribution(initializer), _)) => initializer.clone(),
        Some((Value::Data(data), span)) => {
            let values = explicit_values(kind, data.rows(env.loader)?, env.graph, env.loader.context.seed);
            values.map_err(|error| env.diagnostics.emit(Code::Shape, span, error.message, error.help)).ok()?
        }
        _ => default_values(kind, env.graph),
    };
    Some(Value::Energy(Energy { terms: vec![Term { factor: 1.0, kind, values }], constant: 0.0 }))
}
