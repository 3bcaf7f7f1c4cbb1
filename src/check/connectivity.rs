//! Checks the calls that say which units are joined.

use super::Checker;
use super::arguments::Arguments;
use super::value::Value;
use crate::diagnostic::Code;
use crate::graph::{LayerId, Topology};
use crate::wording::{counted, number};

impl Checker<'_> {
    pub(super) fn connectivity(&mut self, arguments: &Arguments) -> Option<Topology> {
        let mut layers: Vec<LayerId> = Vec::new();
        for (layer, span) in arguments.layers() {
            if layers.contains(&layer) {
                let name = &self.graph.layers[layer].name;
                let help = format!("name each layer once; `full({name})` joins the units within it");
                return self.fail(Code::Model, span, format!("`{name}` is named twice"), help);
            }
            layers.push(layer);
        }
        let layer = layers[0];
        let (name, size) = (self.graph.layers[layer].name.clone(), self.graph.layers[layer].size());
        match (arguments.builtin.name, arguments.get("graph").map(|graph| &graph.value)) {
            ("full", _) => Some(Topology::Full(layers)),
            ("bipartite", _) => Some(Topology::Bipartite(layer, layers[1])),
            ("layered", _) => Some(Topology::Layered(layers)),
            ("lattice", _) => Some(Topology::Lattice { layer, periodic: arguments.flag("periodic") }),
            (_, Some(Value::Graph(graph))) => {
                let list = self.edge_list(graph)?;
                if list.nodes != size {
                    let message = format!(
                        "the graph has {}, and `{name}` has {}",
                        counted(list.nodes, "node"),
                        counted(size, "unit")
                    );
                    return self.fail(Code::Shape, arguments.span, message, "give the layer the shape `[size(GRAPH)]`");
                }
                Some(Topology::Edges { layer, list })
            }
            _ => {
                let degree = arguments.number("degree");
                if degree > (size - 1) as f64 {
                    let message = format!("{} cannot have {} neighbours each", counted(size, "unit"), number(degree));
                    let help = format!("use a degree of at most {}", size - 1);
                    return self.fail(Code::Range, arguments.span_of("degree"), message, help);
                }
                let edges = ((size as f64 * degree / 2.0).round() as usize).min(size * (size - 1) / 2);
                Some(Topology::Random { layer, edges })
            }
        }
    }
}
