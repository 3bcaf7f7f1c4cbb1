//! The built-ins that say which units are connected.

use ebmc_core::graph::{LayerId, Topology};
use ebmc_core::wording::{counted, number};

use super::table::*;

#[rustfmt::skip]
pub static CONNECTIVITIES: Table<LowerValue> = table("Connectivity", "a connectivity", &[
    builtin("full", |arguments, env| between_layers(arguments, env, Topology::Full), "Connects every pair of units in the layers.", &[
        parameter("layer", Type::Layer, Repeated(1), "one layer or more"),
    ], &[SPINS, "connect w = full(x)"]),
    builtin("bipartite", bipartite, "Connects every unit of one layer to every unit of another.", &[
        parameter("a", Type::Layer, Required, "the layer along the rows of the weights"),
        parameter("b", Type::Layer, Required, "the layer along their columns"),
    ], &["units v: binary[64]\nunits h: hidden binary[16]", "connect vh = bipartite(v, h)"]),
    builtin("layered", |arguments, env| between_layers(arguments, env, Topology::Layered), "Connects every unit of each layer to every unit of the next.", &[
        parameter("layer", Type::Layer, Repeated(2), "two layers or more, bottom first"),
    ], &["units v: binary[64]\nunits h1: hidden binary[32]\nunits h2: hidden binary[16]", "connect stack = layered(v, h1, h2)"]),
    builtin("lattice", lattice, "Connects nearest neighbours along each axis of the layer's shape.", &[
        LAYER,
        parameter("periodic", Type::Bool, DefaultBool(true), "whether axes of length 3 or more wrap around. An axis of length 2 has one bond, where a torus has two"),
    ], &[SPINS, "connect bonds = lattice(x, periodic = false)"]),
    builtin("random", random, "A random graph with round(size x degree / 2) edges, drawn from the seed.", &[
        LAYER,
        parameter("degree", Type::NonNegative, Required, "the mean number of neighbours"),
    ], &[SPINS, "connect links = random(x, 3)"]),
    builtin("edges", edges, "The edges of a graph file. Their values are the default weights.", &[
        LAYER,
        parameter("graph", Type::Graph, Required, "a graph with one node for each unit"),
    ], &[GRAPH, "connect links = edges(x, g)"]),
]);

/// Passes the layers among the arguments to `topology`, unless one is repeated.
fn between_layers(arguments: &Arguments, env: &Env, topology: fn(Vec<LayerId>) -> Topology) -> Option<Value> {
    let mut layers = Vec::new();
    for (_, located) in arguments.values() {
        let Value::Layer(layer) = located.value else { continue };
        if layers.contains(&layer) {
            let name = &env.graph.layers[layer].name;
            let help = format!("name each layer once; `full({name})` joins the units within it");
            return env.diagnostics.fail(Code::Model, located.span, format!("`{name}` is named twice"), help);
        }
        layers.push(layer);
    }
    Some(Value::Topology(topology(layers)))
}

fn bipartite(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    between_layers(arguments, env, |layers| Topology::Bipartite(layers[0], layers[1]))
}

fn lattice(arguments: &Arguments, _: &mut Env) -> Option<Value> {
    Some(Value::Topology(Topology::Lattice { layer: arguments.layer("layer"), periodic: arguments.flag("periodic") }))
}

fn random(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let (layer, degree) = (arguments.layer("layer"), arguments.number("degree"));
    let size = env.graph.layers[layer].size();
    if degree > (size - 1) as f64 {
        let message = format!("{} cannot have {} neighbours each", counted(size, "unit"), number(degree));
        let help = format!("use a degree of at most {}", size - 1);
        return env.diagnostics.fail(Code::Range, arguments.span_of("degree"), message, help);
    }
    let edges = ((size as f64 * degree / 2.0).round() as usize).min(size * (size - 1) / 2);
    Some(Value::Topology(Topology::Random { layer, edges }))
}

fn edges(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let (layer, list) = (arguments.layer("layer"), arguments.graph("graph").get(env.loader)?);
    let (name, size) = (&env.graph.layers[layer].name, env.graph.layers[layer].size());
    if list.nodes != size {
        let (nodes, units) = (counted(list.nodes, "node"), counted(size, "unit"));
        let message = format!("the graph has {nodes}, and `{name}` has {units}");
        return env.diagnostics.fail(Code::Shape, arguments.span, message, "give the layer the shape `[size(GRAPH)]`");
    }
    Some(Value::Topology(Topology::Edges { layer, list }))
}
