//! Which units are joined.

use std::sync::Arc;

use super::{Layer, LayerId};
use crate::data::EdgeList;

pub type ConnectionId = usize;

#[derive(Clone, Debug)]
pub struct Connection {
    pub name: String,
    pub topology: Topology,
}

#[derive(Clone, Debug)]
pub enum Topology {
    Full(Vec<LayerId>),
    Bipartite(LayerId, LayerId),
    Layered(Vec<LayerId>),
    Lattice { layer: LayerId, periodic: bool },
    Random { layer: LayerId, edges: usize },
    Edges { layer: LayerId, list: Arc<EdgeList> },
}

impl Topology {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Full(_) => "full",
            Self::Bipartite(..) => "bipartite",
            Self::Layered(_) => "layered",
            Self::Lattice { periodic: true, .. } => "periodic lattice",
            Self::Lattice { periodic: false, .. } => "open lattice",
            Self::Random { .. } => "random",
            Self::Edges { .. } => "edges",
        }
    }
}

impl Connection {
    /// The layers that take part, in the order in which they were named.
    pub fn layers(&self) -> Vec<LayerId> {
        match &self.topology {
            Topology::Full(layers) | Topology::Layered(layers) => layers.clone(),
            Topology::Bipartite(a, b) => vec![*a, *b],
            Topology::Lattice { layer, .. } | Topology::Random { layer, .. } | Topology::Edges { layer, .. } => {
                vec![*layer]
            }
        }
    }

    /// "bipartite(v, h)"
    pub fn describe(&self, layers: &[Layer]) -> String {
        let names: Vec<&str> = self.layers().iter().map(|&layer| layers[layer].name.as_str()).collect();
        format!("{}({})", self.topology.name(), names.join(", "))
    }

    /// Whether every possible edge of each of its [`layer_pairs`](Self::layer_pairs) is present.
    pub fn is_complete(&self) -> bool {
        matches!(self.topology, Topology::Full(_) | Topology::Bipartite(..) | Topology::Layered(_))
    }

    /// Whether it only joins each layer to the next.
    pub fn is_layer_to_layer(&self) -> bool {
        matches!(self.topology, Topology::Bipartite(..) | Topology::Layered(_))
    }

    /// Its two layers, if it only joins one to the other.
    pub fn sides(&self) -> Option<[LayerId; 2]> {
        self.layers().try_into().ok().filter(|_| self.is_layer_to_layer())
    }

    /// The numbers of classes at the two ends of an edge, if every edge joins categorical units with those numbers.
    pub fn classes(&self, layers: &[Layer]) -> Option<[usize; 2]> {
        let mut pairs = self.layer_pairs().into_iter().map(|(a, b)| [a, b].map(|layer| layers[layer].kind.slots()));
        pairs.next().filter(|first| !first.contains(&1) && pairs.all(|other| other == *first))
    }

    pub fn layer_pairs(&self) -> Vec<(LayerId, LayerId)> {
        let layers = self.layers();
        if self.is_layer_to_layer() {
            return layers.windows(2).map(|pair| (pair[0], pair[1])).collect();
        }
        layers.iter().enumerate().flat_map(|(index, &a)| layers[index..].iter().map(move |&b| (a, b))).collect()
    }

    pub fn edge_count(&self, layers: &[Layer]) -> u64 {
        match &self.topology {
            Topology::Lattice { layer, periodic } => {
                let layer = &layers[*layer];
                let edges_along = |axis: Axis| layer.size() / axis.length * (axis.length - usize::from(!axis.wraps));
                lattice_axes(layer, *periodic).into_iter().map(edges_along).sum::<usize>() as u64
            }
            Topology::Random { edges, .. } => *edges as u64,
            Topology::Edges { list, .. } => list.pairs.len() as u64,
            Topology::Full(_) | Topology::Bipartite(..) | Topology::Layered(_) => {
                self.layer_pairs().into_iter().map(|(a, b)| Self::possible_edges(layers, a, b)).sum()
            }
        }
    }

    /// An edge has a weight for each pair of its units' slots.
    pub fn weight_count(&self, layers: &[Layer]) -> f64 {
        let weights = |(a, b): (LayerId, LayerId)| {
            let edges = if self.is_complete() { Self::possible_edges(layers, a, b) } else { self.edge_count(layers) };
            edges as f64 * (layers[a].kind.slots() * layers[b].kind.slots()) as f64
        };
        self.layer_pairs().into_iter().map(weights).sum()
    }

    pub fn possible_edges(layers: &[Layer], a: LayerId, b: LayerId) -> u64 {
        let rows = layers[a].size() as u64;
        let columns = layers[b].size() as u64;
        if a == b { rows * (rows - 1) / 2 } else { rows * columns }
    }

    /// The edges, if they come from a graph file.
    pub fn edge_list(&self) -> Option<&EdgeList> {
        if let Topology::Edges { list, .. } = &self.topology { Some(list) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Axis {
    pub length: usize,
    /// The difference in index between neighbours along this axis.
    pub stride: usize,
    pub wraps: bool,
}

pub fn lattice_axes(layer: &Layer, periodic: bool) -> Vec<Axis> {
    let mut stride = layer.size();
    let axis = |&length: &usize| {
        stride /= length;
        // Wrapping an axis of 2 would repeat an edge, and one of 1 would join a unit to itself.
        Axis { length, stride, wraps: periodic && length >= 3 }
    };
    layer.shape.iter().map(axis).collect()
}
