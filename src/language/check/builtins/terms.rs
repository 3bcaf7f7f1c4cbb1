//! The terms of an energy.

use ebmc_core::data::Halves;
use ebmc_core::graph::{ConnectionId, Energy, Initializer, Term, TermKind, UnitKind, WeightTable};

use super::table::*;
use crate::check::energy::check_term;
use crate::check::value::TiedTerm;
use crate::check::weights::{
    default_term, explicit_values, is_asymmetric_square, positions_as_values, warn_of_ignored_diagonal,
};

declare! {
    CONNECTION: Always<ConnectionId> = ("connection", takes::CONNECTION, Required, "the edges");
    ROWS: Maybe<LayerId> = ("rows", takes::LAYER, Optional("the one that the connection names first"), "for a matrix between two layers, the layer that its rows belong to");
    WEIGHTS: Maybe<Located> = ("weights", takes::located(Type::TermValues), Optional("the graph file's values; `normal(0, 0.01)` if a layer is hidden; otherwise 0"), "the weights w_ij");
    BIASES: Maybe<Located> = ("values", takes::located(Type::TermValues), Optional("0; learning initialises the biases of a visible layer from the data's means"), "the biases b_i");
}

#[rustfmt::skip]
pub static TERMS: BuiltinTable<LowerValue> = table("Energy terms", "an energy term", &[
    builtin("coupling", coupling, "The sum of w_ij x_i x_j over the edges.", parameters![CONNECTION, WEIGHTS, ROWS], &[NETWORK, "energy = -coupling(w, weights = 0.1)"]),
    builtin("bias", bias, "The sum of b_i x_i over the layer.", parameters![LAYER, BIASES], &[SPINS, "energy = -bias(x, values = 0.5)"]),
    builtin("cut", cut, "The total weight of the edges whose two units differ. `energy = -cut(c)` is Max-Cut.", parameters![
        CONNECTION,
        WEIGHTS.with_presence(Optional("the graph file's values, or else 1")).with_doc("the weights of the edges"),
        ROWS,
    ], &[NETWORK, "energy = -cut(w)"]),
    builtin("quadratic", quadratic, "The objective that a graph file defines: its couplings, its diagonal and its constant. The diagonal multiplies x_i² in an `mtx` or `matrix` file, and x_i in the others.", parameters![
        CONNECTION.with_doc("a connection made by `edges`"),
    ], &[GRAPH, "connect links = edges(x, g)", "energy = quadratic(links)"]),
]);

fn coupling(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let id = arguments.get(CONNECTION);
    if !arguments.has(WEIGHTS) {
        warn_of_ignored_diagonal(&env.graph.connections[id], arguments.span, env.diagnostics);
    }
    edge_term(TermKind::Coupling, arguments, env)
}

fn bias(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    term(TermKind::Bias(arguments.get(LAYER)), arguments.optional(BIASES).as_ref(), false, env)
}

fn cut(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let id = arguments.get(CONNECTION);
    if !arguments.has(WEIGHTS)
        && env.graph.connections[id].edge_list().is_some_and(|list| list.halves == Halves::Doubled)
    {
        let message = "a `matrix` file gives an edge the weight Q_ij + Q_ji, so this counts each edge twice";
        let help = "for an adjacency matrix, add `weights = load(FILE, header = false)`";
        env.diagnostics.emit(Code::Suspect, arguments.span, message, help);
    }
    edge_term(TermKind::Cut, arguments, env)
}

fn quadratic(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let id = arguments.get(CONNECTION);
    let connection = &env.graph.connections[id];
    let Some(list) = connection.edge_list() else {
        let help = "use it on a connection made by `edges`, or use `coupling` and `bias`";
        return env.diagnostics.fail(Code::Model, arguments.span, "`quadratic` needs the values of a graph file", help);
    };
    let layer = &env.graph.layers[connection.layers()[0]];
    if let Some(expected) = list.vartype.map(UnitKind::from).filter(|&kind| kind != layer.kind) {
        let expected = expected.name();
        let found = layer.kind.name();
        let message = format!("the file's values are for {expected} units, and `{}` is {found}", layer.name);
        env.diagnostics.emit(Code::Suspect, arguments.span, message, format!("declare the layer as `{expected}`"));
    }
    let has_squares = layer.kind == UnitKind::Gaussian || layer.kind.interval().is_some();
    if list.is_diagonal_squared && has_squares && list.diagonal.iter().any(|entry| entry.1 != 0.0) {
        let message = format!("the matrix's diagonal multiplies x_i², and `{}` is {}", layer.name, layer.kind.name());
        let help =
            "`quadratic` has no squares; use `coupling`, which leaves the diagonal out, and write them as a formula";
        return env.diagnostics.fail(Code::Model, arguments.span, message, help);
    }
    term(TermKind::Quadratic(id), None, false, env)
}

/// A term that takes `weights` and `rows`.
fn edge_term(kind: fn(ConnectionId) -> TermKind, arguments: &Arguments, env: &Env) -> Option<Value> {
    let id = arguments.get(CONNECTION);
    let weights = arguments.optional(WEIGHTS);
    let connection = &env.graph.connections[id];
    let rows = arguments.optional(ROWS);
    let refuse =
        |message: String, help: &str| env.diagnostics.fail(Code::Argument, arguments.span_of(ROWS), message, help);
    let (Some(sides), Some(matrix @ (Value::Data(_) | Value::Weight(_)))) =
        (connection.sides(), weights.as_ref().map(|weights| &weights.value))
    else {
        return match rows {
            Some(_) => refuse("`rows` is for a matrix of weights between two layers".into(), "remove it"),
            None => term(kind(id), weights.as_ref(), false, env),
        };
    };
    let [first, second] = sides.map(|layer| &env.graph.layers[layer].name);
    if rows.is_some_and(|rows| !sides.contains(&rows)) {
        return refuse(
            format!("`{}` does not join this layer", connection.name),
            &format!("write `{first}` or `{second}`"),
        );
    }
    let energy = term(kind(id), weights.as_ref(), rows == Some(sides[1]), env)?;
    if let Value::Data(data) = matrix
        && rows.is_none()
        && is_asymmetric_square(&*data.rows(env.loader)?)
    {
        let message =
            format!("this square matrix fits either way round, and its rows are taken to belong to `{first}`");
        let help = format!("add `rows = {first}` if they do, or `rows = {second}` to transpose it");
        env.diagnostics.emit(Code::Suspect, arguments.span_of(WEIGHTS), message, help);
    }
    Some(energy)
}

/// An energy of one term. `given` is an argument of `Type::TermValues`.
fn term(kind: TermKind, given: Option<&Located>, is_transposed: bool, env: &Env) -> Option<Value> {
    let stated = |values| Term { factor: 1.0, kind, values, awaits_learning: false };
    let term = match given.map(|given| (&given.value, given.span)) {
        Some((Value::Number(value), _)) => stated(Initializer::Constant(*value)),
        Some((Value::Distribution(initializer), _)) => stated(initializer.clone()),
        Some((Value::Data(data), span)) => {
            let table = WeightTable { data: data.rows(env.loader)?, is_transposed };
            let values = explicit_values(kind, table, env.graph, env.loader.context.seed);
            stated(values.map_err(|error| env.diagnostics.emit(Code::Shape, span, error.message, error.help)).ok()?)
        }
        Some((Value::Weight(id), span)) if !env.graph.declared[*id].shape.is_empty() => {
            let positions = positions_as_values(kind, &env.graph.declared[*id], is_transposed, env.graph);
            let values = positions.map_err(|error| env.diagnostics.emit(Code::Shape, span, error.message, error.help));
            return Some(Value::Tied(Rc::new(TiedTerm { term: stated(values.ok()?), factor: None })));
        }
        Some((_, span)) => {
            let term = stated(Initializer::Constant(1.0));
            check_term(&term, env.graph, |_| Some(span), env.diagnostics);
            return Some(Value::Tied(Rc::new(TiedTerm { term, factor: given.cloned() })));
        }
        None => default_term(1.0, kind, env.graph),
    };
    Some(Energy { terms: vec![term], constant: 0.0 }.into())
}
