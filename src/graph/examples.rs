//! Training or test rows, with their columns assigned to layers.

use std::sync::Arc;

use super::{Graph, Layer, LayerId, UnitKind};
use crate::bits::BitRows;
use crate::data::{Dataset, Scaling};

/// No base rate is nearer than this to 0 or 1.
const MIN_BASE_RATE: f64 = 1e-7;

#[derive(Clone, Debug)]
pub struct Examples {
    pub count: usize,
    /// One for each layer of the model: `None` if the rows do not fill it.
    pub layer_data: Vec<Option<LayerData>>,
    /// The index of each row's label, where a step needs it.
    pub classes: Option<Arc<[u16]>>,
    /// Whether some value, other than an input, is a mean and not a state.
    pub has_means: bool,
}

/// Where one layer's values come from.
#[derive(Clone, Debug)]
pub enum LayerData {
    /// The columns from `first` on. They hold a gaussian's value, or the probability of being on. -1 also means off.
    Columns { rows: Arc<Dataset>, first: usize },
    /// rows x units
    Classes(Arc<[u16]>),
    /// rows x slots, in the units' own values
    Means(Arc<[f32]>),
}

impl Examples {
    pub fn fills(&self, layer: LayerId) -> bool {
        self.layer_data[layer].is_some()
    }

    pub fn filled_layers(&self) -> Vec<LayerId> {
        (0..self.layer_data.len()).filter(|&layer| self.fills(layer)).collect()
    }

    /// How the rows were standardised.
    pub fn scaling(&self) -> Option<Arc<Scaling>> {
        self.layer_data.iter().flatten().find_map(|layer_data| match layer_data {
            LayerData::Columns { rows, .. } => rows.scaling.clone(),
            LayerData::Classes(_) | LayerData::Means(_) => None,
        })
    }

    /// Prefetches some rows, so that their cache misses overlap.
    pub fn prefetch(&self, id: LayerId, wanted: &[usize]) {
        if let Some(LayerData::Columns { rows, .. }) = &self.layer_data[id] {
            wanted.iter().for_each(|&row| rows.prefetch(row));
        }
    }

    /// Writes the values of a layer's slots in one row to `out`.
    #[inline]
    pub fn read(&self, graph: &Graph, id: LayerId, row: usize, out: &mut [f32]) {
        let layer = &graph.layers[id];
        match &self.layer_data[id] {
            Some(LayerData::Columns { rows, first }) => {
                rows.read_row(row, *first, out);
                let (low, span) = (layer.kind.low() as f32, layer.kind.span() as f32);
                if layer.kind != UnitKind::Gaussian {
                    out.iter_mut().for_each(|cell| *cell = low + span * cell.max(0.0));
                }
            }
            Some(LayerData::Classes(classes)) => {
                let (classes, slots) = (&classes[row * layer.size()..], layer.kind.slots());
                let is_on = |slot: usize| usize::from(classes[slot / slots]) == slot % slots;
                out.iter_mut().enumerate().for_each(|(slot, cell)| *cell = is_on(slot).into());
            }
            Some(LayerData::Means(means)) => out.copy_from_slice(&means[row * layer.width()..][..out.len()]),
            None => out.fill(0.0),
        }
        if layer.copies > 1 {
            out.iter_mut().for_each(|cell| *cell *= f32::from(layer.copies));
        }
    }

    /// A value for every slot of the model, which is 0 where the row gives none.
    pub fn state(&self, graph: &Graph, row: usize) -> Vec<f64> {
        let layer_values = |(id, layer): (LayerId, &Layer)| {
            if let (Some(LayerData::Columns { rows, first }), UnitKind::Gaussian | UnitKind::Permutation(_)) =
                (&self.layer_data[id], layer.kind)
            {
                return (0..layer.size()).map(|unit| f64::from(layer.copies) * rows.cell(row, first + unit)).collect();
            }
            let mut values = vec![0.0; layer.width()];
            self.read(graph, id, row, &mut values);
            values.into_iter().map(f64::from).collect::<Vec<_>>()
        };
        graph.layers.iter().enumerate().flat_map(layer_values).collect()
    }

    /// Packs the rows as bits. They must give a state to every unit of a two-valued model.
    pub fn bits(&self, graph: &Graph) -> BitRows {
        let mut bits = BitRows::zeros(self.count, graph.units());
        for row in 0..self.count {
            self.state(graph, row).into_iter().enumerate().for_each(|(unit, cell)| bits.set(row, unit, cell == 1.0));
        }
        bits
    }

    /// How often each of a layer's slots is on, with a pseudocount of ½ for each state. For a gaussian, its mean.
    pub fn base_rates(&self, graph: &Graph, id: LayerId) -> Vec<f32> {
        let layer = &graph.layers[id];
        let (mut sums, mut values) = (vec![0.0; layer.width()], vec![0.0; layer.width()]);
        for row in 0..self.count {
            self.read(graph, id, row, &mut values);
            sums.iter_mut().zip(&values).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        let (kind, rows) = (layer.kind, self.count as f64);
        let rate = |sum: f64| {
            let on = (sum / f64::from(layer.copies) - rows * kind.low()) / kind.span();
            let states = kind.states() as f64;
            if kind == UnitKind::Gaussian { on / rows } else { (on + 0.5) / (rows + 0.5 * states) }
        };
        sums.into_iter().map(|sum| Self::clamp_rate(kind, rate(sum))).collect()
    }

    pub fn clamp_rate(kind: UnitKind, rate: f64) -> f32 {
        (if kind == UnitKind::Gaussian { rate } else { rate.clamp(MIN_BASE_RATE, 1.0 - MIN_BASE_RATE) }) as f32
    }
}
