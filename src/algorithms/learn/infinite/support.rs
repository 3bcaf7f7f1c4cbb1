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
    /// It is empty unless the layer is coupled to one that is looked at.
    rows: BitRows,
    /// Whether a known cell has it.
    is_seen: Vec<bool>,
}

impl<'g> Support<'g> {
    /// Of the wanted layers, if they are discrete and the rows give them.
    pub fn of(graph: &'g Graph, data: &Examples, is_wanted: impl Fn(LayerId) -> bool) -> Self {
        let is_given =
            |id: LayerId| matches!(data.layer_data[id], Some(LayerData::Columns { .. } | LayerData::Classes(_)));
        let watched: Vec<LayerId> = (0..graph.layers.len()).filter(|&id| is_given(id) && is_wanted(id)).collect();
        let mut layers: Vec<Option<LayerSupport>> = graph.layers.iter().map(|_| None).collect();
        for &id in &watched {
            let is_in_pairs = watched.iter().any(|&other| graph.are_coupled(id, other));
            let domain = graph.layers[id].kind.finite();
            layers[id] = domain.map(|domain| LayerSupport::of(graph, data, id, domain.states(), is_in_pairs));
        }
        Self { graph, layers }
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
    fn of(graph: &Graph, data: &Examples, id: LayerId, states: usize, is_in_pairs: bool) -> Self {
        let layer = &graph.layers[id];
        let slots = layer.kind.slots();
        let mut rows = BitRows::zeros(if is_in_pairs { layer.size() * states } else { 0 }, data.count);
        let mut is_seen = vec![false; layer.size() * states];
        let mut values = vec![0.0; layer.width()];
        let [low, high] = [layer.kind.low() as f32, 1.0].map(|end| end * f32::from(layer.copies));
        // Without pairs, a state that has been seen needs no more looking for.
        let mut sought: Vec<UnitState> =
            (0..layer.size()).flat_map(|unit| (0..states).map(move |state| [unit, state])).collect();
        for row in (0..data.count).filter(|&row| data.weight(row) > 0.0) {
            if sought.is_empty() {
                break;
            }
            data.read(graph, id, row, &mut values);
            sought.retain(|&[unit, state]| {
                let index = unit * states + state;
                let is_unknown = data.has_unknown && data.is_unknown(graph, id, row, unit);
                let has = if slots == 1 { values[unit] != [high, low][state] } else { values[index] > 0.0 };
                is_seen[index] |= has && !is_unknown;
                if is_in_pairs && (has || is_unknown) {
                    rows.set(index, row, true);
                }
                is_in_pairs || !is_seen[index]
            });
        }
        Self { states, rows, is_seen }
    }
}
