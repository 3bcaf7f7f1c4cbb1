//! The edges of the sparse connectivities.

use std::collections::HashSet;

use crate::graph::{Connection, Graph, Layer, Topology, lattice_axes};
use crate::random::Key;

/// A sparse connection's edges, as pairs of the model's slots, in the order that a list of weights follows.
pub fn sparse_edges(connection: &Connection, layers: &[Layer], seed: Key) -> Vec<[u32; 2]> {
    let layer = &layers[connection.layers()[0]];
    let mut pairs = Vec::with_capacity(connection.weight_count(layers) as usize);
    unit_edges(connection, layers, seed, |i, j| {
        for a in layer.slots_of(layer.start + i) {
            pairs.extend(layer.slots_of(layer.start + j).map(|b| [a as u32, b as u32]));
        }
    });
    pairs
}

/// Visits the same edges as pairs of units, numbered within their layer.
pub fn unit_edges(connection: &Connection, layers: &[Layer], seed: Key, mut join: impl FnMut(usize, usize)) {
    let layer = &layers[connection.layers()[0]];
    match &connection.topology {
        Topology::Lattice { periodic, .. } => {
            let axes = lattice_axes(layer, *periodic);
            for unit in 0..layer.size() {
                for axis in &axes {
                    let position = unit / axis.stride % axis.length;
                    if position + 1 < axis.length {
                        join(unit, unit + axis.stride);
                    } else if axis.wraps {
                        join(unit, unit - position * axis.stride);
                    }
                }
            }
        }
        Topology::Random { edges, .. } => {
            let mut rng = seed.child("edges").child(&connection.name).stream(0);
            let possible = layer.size() * (layer.size() - 1) / 2;
            let mut chosen = rand::seq::index::sample(&mut rng, possible, *edges).into_vec();
            chosen.sort_unstable();
            // Pair number j (j - 1) / 2 + i joins i and j, for i < j.
            for pair in chosen {
                let j = (8 * pair as u128 + 1).isqrt().div_ceil(2) as usize;
                join(pair - j * (j - 1) / 2, j);
            }
        }
        Topology::Edges { list, .. } => {
            for &[i, j] in &list.pairs {
                join(i as usize, j as usize);
            }
        }
        Topology::Full(_) | Topology::Bipartite(..) | Topology::Layered(_) => unreachable!("held as matrices"),
    }
}

/// The names of two active connections that share an edge, if any do.
pub fn overlapping_connections(graph: &Graph, seed: Key) -> Option<(&str, &str)> {
    let active: Vec<&Connection> = graph.active_connections().map(|(_, connection)| connection).collect();
    let edges = |connection: &Connection| {
        sparse_edges(connection, &graph.layers, seed).into_iter().map(|[i, j]| [i.min(j), i.max(j)])
    };
    let overlap = |a: &Connection, b: &Connection| {
        let pairs = a.layer_pairs();
        let share_layers = b.layer_pairs().iter().any(|&(x, y)| pairs.contains(&(x, y)) || pairs.contains(&(y, x)));
        if !share_layers || a.is_complete() || b.is_complete() {
            return share_layers;
        }
        let first: HashSet<[u32; 2]> = edges(a).collect();
        edges(b).any(|edge| first.contains(&edge))
    };
    for (index, &later) in active.iter().enumerate() {
        for &earlier in &active[..index] {
            if overlap(earlier, later) {
                return Some((earlier.name.as_str(), later.name.as_str()));
            }
        }
    }
    None
}
