//! The built-ins that say which units are connected.

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::Topology;
use ebmc_core::wording::{counted, number};

use super::table::*;
use crate::check::loader::LazyGraph;

declare! {
    LAYERS: Always<LayerId> = ("layer", takes::LAYER, Repeated(1), "one layer or more");
    ROW_LAYER: Always<LayerId> = ("a", takes::LAYER, Required, "the layer along the rows of the weights");
    COLUMN_LAYER: Always<LayerId> = ("b", takes::LAYER, Required, "the layer along their columns");
    STACKED_LAYERS: Always<LayerId> = ("layer", takes::LAYER, Repeated(2), "two layers or more, bottom first");
    PERIODIC: Always<bool> = ("periodic", takes::BOOL, DefaultBool(true), "whether axes of length 3 or more wrap around. An axis of length 2 has one bond, where a torus has two");
    DEGREE: Always<f64> = ("degree", takes::NON_NEGATIVE, Required, "the mean number of neighbours");
    EDGES: Always<Rc<LazyGraph>> = ("graph", takes::GRAPH, Required, "a graph with one node for each unit");
}

#[rustfmt::skip]
pub static CONNECTIVITIES: BuiltinTable<LowerValue> = table("Connectivity", "a connectivity", &[
    builtin("full", full, "Connects every pair of units in the layers.", parameters![LAYERS], &[SPINS, "connect w = full(x)"]),
    builtin("bipartite", bipartite, "Connects every unit of one layer to every unit of another.", parameters![ROW_LAYER, COLUMN_LAYER], &["units v: binary[64]\nunits h: hidden binary[16]", "connect vh = bipartite(v, h)"]),
    builtin("layered", layered, "Connects every unit of each layer to every unit of the next.", parameters![STACKED_LAYERS], &["units v: binary[64]\nunits h1: hidden binary[32]\nunits h2: hidden binary[16]", "connect stack = layered(v, h1, h2)"]),
    builtin("lattice", lattice, "Connects nearest neighbours along each axis of the layer's shape.", parameters![LAYER, PERIODIC], &[SPINS, "connect bonds = lattice(x, periodic = false)"]),
    builtin("random", random, "A random graph with round(size x degree / 2) edges, drawn from the seed.", parameters![LAYER, DEGREE], &[SPINS, "connect links = random(x, 3)"]),
    builtin("edges", edges, "The edges of a graph file. Their values are the default weights.", parameters![LAYER, EDGES], &[GRAPH, "connect links = edges(x, g)"]),
]);

fn full(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    Some(Value::Topology(Topology::Full(distinct_layers(arguments.each(LAYERS), env)?)))
}

fn layered(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    Some(Value::Topology(Topology::Layered(distinct_layers(arguments.each(STACKED_LAYERS), env)?)))
}

fn bipartite(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let layers = distinct_layers(arguments.each(ROW_LAYER).chain(arguments.each(COLUMN_LAYER)), env)?;
    Some(Value::Topology(Topology::Bipartite(layers[0], layers[1])))
}

fn distinct_layers(given: impl Iterator<Item = (LayerId, Span)>, env: &Env) -> Option<Vec<LayerId>> {
    let mut layers = Vec::new();
    for (layer, span) in given {
        if layers.contains(&layer) {
            let name = &env.graph.layers[layer].name;
            let help = format!("name each layer once; `full({name})` joins the units within it");
            return env.diagnostics.fail(Code::Model, span, format!("`{name}` is named twice"), help);
        }
        layers.push(layer);
    }
    Some(layers)
}

fn lattice(arguments: &Arguments, _: &mut Env) -> Option<Value> {
    Some(Value::Topology(Topology::Lattice { layer: arguments.get(LAYER), periodic: arguments.get(PERIODIC) }))
}

fn random(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let layer = arguments.get(LAYER);
    let degree = arguments.get(DEGREE);
    let size = env.graph.layers[layer].size();
    if degree > (size - 1) as f64 {
        let message = format!("{} cannot have {} neighbours each", counted(size, "unit"), number(degree));
        let help = format!("use a degree of at most {}", size - 1);
        return env.diagnostics.fail(Code::Range, arguments.span_of(DEGREE), message, help);
    }
    let edges = ((size as f64 * degree / 2.0).round() as usize).min(size * (size - 1) / 2);
    Some(Value::Topology(Topology::Random { layer, edges }))
}

fn edges(arguments: &Arguments, env: &mut Env) -> Option<Value> {
    let layer = arguments.get(LAYER);
    let list = arguments.get(EDGES).get(env.loader)?;
    let name = &env.graph.layers[layer].name;
    let size = env.graph.layers[layer].size();
    if list.nodes != size {
        let nodes = counted(list.nodes, "node");
        let units = counted(size, "unit");
        let message = format!("the graph has {nodes}, and `{name}` has {units}");
        return env.diagnostics.fail(Code::Shape, arguments.span, message, "give the layer the shape `[size(GRAPH)]`");
    }
    Some(Value::Topology(Topology::Edges { layer, list }))
}
