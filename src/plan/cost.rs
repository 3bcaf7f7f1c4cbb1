//! Rough costs in processor cycles. They depend on neither the threads nor the CPU, so neither changes a plan.

use super::Traits;
use crate::bits::LANES;
use crate::engine::{Kernel, VALUE_LANES};
use crate::graph::{Graph, Order, Simulation, Topology};

pub const MILLISECOND: f64 = 4e6;

/// What one chain's one measurement adds to the verdict.
pub const JUDGING: f64 = 200.0;

/// The share of updates that are taken to flip.
const FLIP_RATE: f64 = 0.25;

/// One sweep of every chain.
pub fn sweep(graph: &Graph, simulation: &Simulation, kernel: Kernel, traits: Traits) -> f64 {
    let (units, chains) = (graph.units() as f64, simulation.chains().saturating_mul(simulation.replicas()));
    let across_lanes = |entries: f64| {
        let group = if simulation.needs_own_orders() { 1 } else { chains.min(LANES) };
        let vectors = group.next_power_of_two().div_ceil(16) as f64;
        chains.div_ceil(group) as f64 * (units * (8.0 + 12.0 * vectors) + entries * (0.6 * vectors).max(1.5))
    };
    match kernel {
        Kernel::SparseRows => across_lanes(2.0 * graph.edges() as f64),
        Kernel::Sliced => {
            let votes = traits.votes.map_or(2.0 * graph.edges() as f64, |votes| votes as f64);
            chains.div_ceil(LANES) as f64 * (1000.0 + 8.0 * units + 0.9 * votes)
        }
        Kernel::Colours => chains as f64 * (1000.0 + units + neighbour_loads(graph)),
        // A gap meets half the patterns, and so does a flip in any chain.
        Kernel::Overlaps => across_lanes(1.5 * units * traits.patterns.unwrap_or(graph.units() / 64) as f64),
        Kernel::SmallMatrix => across_lanes(units * units),
        Kernel::ValueRows | Kernel::ValueTiles => {
            let per_weight = if kernel == Kernel::ValueRows { 4.0 } else { 1.2 };
            chains.div_ceil(VALUE_LANES) as f64 * (40.0 * graph.slots() as f64 + per_weight * graph.weights())
        }
        _ => chains as f64 * kept_fields(graph, simulation.order),
    }
}

/// Along the long rows of a lattice, sixteen neighbours are one load.
fn neighbour_loads(graph: &Graph) -> f64 {
    let each = |topology: &Topology| match topology {
        Topology::Lattice { layer, .. } => {
            0.1 + 16.0 / (graph.layers[*layer].shape.last().map_or(1, |&row| row).max(23)) as f64
        }
        _ => 0.8,
    };
    graph.live_connections().map(|(_, live)| 2.0 * live.edge_count(&graph.layers) as f64 * each(&live.topology)).sum()
}

fn kept_fields(graph: &Graph, order: Order) -> f64 {
    let size = |layer: usize| graph.layers[layer].size() as f64;
    let blocks = |layer: usize| (size(layer) / 64.0).ceil();
    let (per_test, per_strip) = if order == Order::Random { (8.0, 5.0) } else { (0.0, 2.5) };
    let deciding: f64 = (0..graph.layers.len()).map(|layer| 70.0 * blocks(layer) + per_test * size(layer)).sum();
    let flipping = graph.coupled_layers().into_iter().map(|(a, b)| {
        if a == b {
            size(a) * (30.0 + per_strip * blocks(a))
        } else {
            per_strip * (size(a) * blocks(b) + size(b) * blocks(a))
        }
    });
    deciding + FLIP_RATE * flipping.sum::<f64>()
}

/// The energy and magnetisation of so many chains.
pub fn measurement(graph: &Graph, simulation: &Simulation, kernel: Kernel, traits: Traits, chains: usize) -> f64 {
    let (units, edges, words) = (graph.units() as f64, graph.edges() as f64, chains.div_ceil(LANES) as f64);
    match kernel {
        Kernel::Sliced => return words * (3000.0 + 3.0 * units + 2.5 * edges) + 40.0 * chains as f64,
        Kernel::Overlaps => return chains as f64 * units * (1.0 + traits.patterns.unwrap_or(0) as f64 / 32.0),
        // Under a schedule, most measurements find a new best state, which must be read.
        Kernel::Colours if traits.is_measured_in_place => {
            return chains as f64
                * (neighbour_loads(graph) + units * if simulation.is_stationary() { 0.2 } else { 4.0 });
        }
        _ => {}
    }
    if simulation.needs_values(graph) {
        return chains.div_ceil(8) as f64 * (16.0 * graph.slots() as f64 + 3.0 * graph.weights());
    }
    let per_term = (chains.min(LANES).div_ceil(8) as f64).max(2.0);
    words * per_term * (2.0 * units + edges) + 40.0 * chains as f64
}
