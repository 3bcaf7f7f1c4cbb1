//! The validated model: its structure, and recipes for its weights. One type serves every family.

mod connection;
mod energy;
mod layer;
mod schedule;
mod step;
mod training;

pub use connection::{Connection, ConnectionId, Topology, lattice_axes};
pub use energy::{Energy, Recipe, Term, TermKind};
pub use layer::{Layer, LayerId, Role, UnitKind};
pub use schedule::{Schedule, Temperature};
pub use step::{Action, Cues, Dynamics, Order, PartialStates, Simulation, Step};
pub use training::{Evaluation, Examples, GradientRule, Method, Score, Training};

#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub layers: Vec<Layer>,
    pub connections: Vec<Connection>,
    pub energy: Energy,
}

impl Graph {
    pub fn units(&self) -> usize {
        self.layers.last().map_or(0, |layer| layer.units().end)
    }

    pub fn layer_of(&self, unit: usize) -> LayerId {
        self.layers.partition_point(|layer| layer.units().end <= unit)
    }

    /// The type of every unit, in order.
    pub fn kinds(&self) -> impl Iterator<Item = UnitKind> {
        self.layers.iter().flat_map(|layer| std::iter::repeat_n(layer.kind, layer.size()))
    }

    /// The layers that a row of data fills.
    pub fn shown_layers(&self) -> Vec<LayerId> {
        (0..self.layers.len()).filter(|&layer| self.layers[layer].role != Role::Hidden).collect()
    }

    pub fn hidden_layers(&self) -> Vec<LayerId> {
        (0..self.layers.len()).filter(|&layer| self.layers[layer].role == Role::Hidden).collect()
    }

    /// The unit that each column of a row fills, and its type.
    pub fn shown_units(&self) -> impl Iterator<Item = (usize, UnitKind)> {
        let shown = self.layers.iter().filter(|layer| layer.role != Role::Hidden);
        shown.flat_map(|layer| layer.units().map(|unit| (unit, layer.kind)))
    }

    pub fn has_bias(&self, layer: LayerId) -> bool {
        self.energy.terms.iter().any(|term| term.kind == TermKind::Bias(layer))
    }

    /// The connections that have a term in the energy. The others take no part in the model.
    pub fn live_connections(&self) -> impl Iterator<Item = (ConnectionId, &Connection)> {
        let is_live = |id| self.energy.terms.iter().any(|term| term.connection() == Some(id));
        self.connections.iter().enumerate().filter(move |&(id, _)| is_live(id))
    }

    /// Edges of overlapping connections count once for each.
    pub fn edges(&self) -> u64 {
        self.live_connections().map(|(_, connection)| connection.edge_count(&self.layers)).fold(0, u64::saturating_add)
    }

    /// The pairs of layers, lower first, that some live connection joins. A layer may pair with itself.
    pub fn coupled_layers(&self) -> Vec<(LayerId, LayerId)> {
        let pairs = self.live_connections().flat_map(|(_, connection)| connection.layer_pairs());
        let mut pairs: Vec<_> = pairs.map(|(a, b)| (a.min(b), a.max(b))).collect();
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// A Hopfield network differs from a Boltzmann machine only in being used as a memory.
    pub fn family(&self, is_memory: bool) -> &'static str {
        let hidden = self.layers.len() - self.shown_layers().len();
        let pairs = self.coupled_layers();
        let is_layered = !pairs.is_empty() && pairs.iter().all(|(a, b)| a != b);
        match hidden {
            0 if is_memory => "hopfield",
            1 if is_layered => "rbm",
            2.. if is_layered => "dbm",
            _ => "boltzmann",
        }
    }
}
