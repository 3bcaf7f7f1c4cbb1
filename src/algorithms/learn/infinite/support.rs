//! Which rows have each state of each unit.

use ebmc_core::bits::BitRows;
use ebmc_core::graph::{Examples, Graph, LayerData, LayerId};

use super::UnitState;

pub struct Support<'g> {
    graph: &'g Graph,
    /// `None` for a layer that is not looked at.
    layers: Vec<Option<LayerSupport>>,
}

struct LayerSupport {
    /// Those of one unit.
    states: usize,
    /// For each state of each unit, the rows that may have it. A fraction or an unknown cell may be any state.
    rows: BitRows,
    /// Whether a known cell has it.
    is_seen: Vec<bool>,
}

impl<'g> Support<'g> {
    /// Of the wanted layers, if they are discrete and the rows give them.
    pub fn of(graph: &'g Graph, data: &Examples, is_wanted: impl Fn(LayerId) -> bool) -> Self {
        let of_layer = |id: LayerId| {
            let is_given = matches!(data.layer_data[id], Some(LayerData::Columns { .. } | LayerData::Classes(_)));
            let states = graph.layers[id].kind.finite()?.states();
            (is_given && is_wanted(id)).then(|| LayerSupport::of(graph, data, id, states))
        };
        Self { graph, layers: (0..graph.layers.len()).map(of_layer).collect() }
    }

    pub fn has(&self, layer: LayerId) -> bool {
        self.layers[layer].is_some()
    }

    /// Whether it is certain that no row has a state.
    pub fn lacks(&self, state: UnitState) -> bool {
        self.find(state).is_some_and(|(layer, index)| !layer.is_seen[index])
    }

    pub fn lacks_pair(&self, pair: [UnitState; 2]) -> bool {
        let [first, second] = pair.map(|state| self.find(state).map(|(layer, index)| layer.rows.row(index)));
        first.zip(second).is_some_and(|(first, second)| first.iter().zip(second).all(|(a, b)| a & b == 0))
    }

    fn find(&self, [unit, state]: UnitState) -> Option<(&LayerSupport, usize)> {
        let id = self.graph.layer_of(unit);
        let support = self.layers[id].as_ref()?;
        Some((support, (unit - self.graph.layers[id].start) * support.states + state))
    }
}

impl LayerSupport {
    fn of(graph: &Graph, data: &Examples, id: LayerId, states: usize) -> Self {
        let layer = &graph.layers[id];
        let kind = layer.kind;
        let mut rows = BitRows::zeros(layer.size() * states, data.count);
        let mut is_seen = vec![false; layer.size() * states];
        let mut values = vec![0.0; layer.width()];
        let [low, high] = [kind.low() as f32, 1.0].map(|end| end * f32::from(layer.copies));
        for row in (0..data.count).filter(|&row| data.weight(row) > 0.0) {
            data.read(graph, id, row, &mut values);
            for (unit, slots) in values.chunks(kind.slots()).enumerate() {
                let is_unknown = data.has_unknown && data.is_unknown(graph, id, row, unit);
                let has = |state: usize| match slots {
                    [value] => *value != [high, low][state],
                    classes => classes[state] > 0.0,
                };
                for state in (0..states).filter(|&state| is_unknown || has(state)) {
                    rows.set(unit * states + state, row, true);
                    is_seen[unit * states + state] |= !is_unknown;
                }
            }
        }
        Self { states, rows, is_seen }
    }
}
