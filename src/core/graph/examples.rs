//! Training or test rows, with their columns assigned to layers.

use std::f64::consts::TAU;
use std::sync::Arc;

use super::{Domain, Graph, Layer, LayerId, UnitKind};
use crate::bits::BitRows;
use crate::data::{Dataset, Scaling};
use crate::statistics::{Estimate, stratified_sample, systematic_sample};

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
    /// Whether some cell of a visible layer is unknown.
    pub has_unknown: bool,
    /// How many rows each counts as, if not 1.
    pub weights: Option<Arc<[f64]>>,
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

impl LayerData {
    pub const UNKNOWN_CLASS: u16 = u16::MAX;
}

impl Examples {
    /// At most `count` rows, from all over the data. They keep their weights.
    pub fn thinned(&self, count: usize) -> Self {
        if self.count <= count {
            return self.clone();
        }
        let chosen = stratified_sample(std::iter::repeat_n(1.0, self.count), count);
        let select = |layer_data: &LayerData| match layer_data {
            LayerData::Columns { rows, first } => {
                LayerData::Columns { rows: rows.select_rows(chosen.iter().copied()).into(), first: *first }
            }
            LayerData::Classes(classes) => LayerData::Classes(self.select(classes, &chosen)),
            LayerData::Means(means) => LayerData::Means(self.select(means, &chosen)),
        };
        Self {
            count,
            layer_data: self.layer_data.iter().map(|layer_data| layer_data.as_ref().map(select)).collect(),
            classes: self.classes.as_ref().map(|classes| self.select(classes, &chosen)),
            weights: self.weights.as_ref().map(|weights| self.select(weights, &chosen)),
            ..*self
        }
    }

    /// `cells` has as many for each row.
    fn select<T: Copy>(&self, cells: &[T], rows: &[usize]) -> Arc<[T]> {
        let width = cells.len() / self.count;
        rows.iter().flat_map(|row| &cells[row * width..][..width]).copied().collect()
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The sum of the weights.
    pub fn effective_rows(&self) -> f64 {
        self.weights.as_ref().map_or(self.count as f64, |weights| weights.iter().sum())
    }

    /// The mean of one value for each row.
    #[inline]
    pub fn mean_of(&self, values: &[f64]) -> Estimate {
        self.weights.as_ref().map_or_else(|| Estimate::of(values), |weights| Estimate::weighted(values, weights))
    }

    /// A [`systematic_sample`] of the rows.
    pub fn systematic_sample(&self, count: usize, offset: f64) -> Vec<usize> {
        systematic_sample((0..self.count).map(|row| self.weight(row)), count, offset)
    }

    /// A [`stratified_sample`] of the rows, which is the same every time.
    pub fn stratified_sample(&self, count: usize) -> Vec<usize> {
        stratified_sample((0..self.count).map(|row| self.weight(row)), count)
    }

    /// `unit` is numbered within the layer.
    #[inline]
    pub fn is_unknown(&self, graph: &Graph, id: LayerId, row: usize, unit: usize) -> bool {
        match &self.layer_data[id] {
            Some(LayerData::Columns { rows, first }) => rows.cell(row, first + unit).is_nan(),
            Some(LayerData::Classes(classes)) => {
                classes[row * graph.layers[id].size() + unit] == LayerData::UNKNOWN_CLASS
            }
            Some(LayerData::Means(_)) | None => false,
        }
    }

    /// The units of a layer whose cells are unknown in a row, numbered within the layer.
    #[inline]
    pub fn unknown_in(&self, graph: &Graph, id: LayerId, row: usize) -> impl Iterator<Item = usize> {
        let units = if self.has_unknown { graph.layers[id].size() } else { 0 };
        (0..units).filter(move |&unit| self.is_unknown(graph, id, row, unit))
    }

    /// The same for every layer, numbered in the whole model.
    pub fn unknown_units(&self, graph: &Graph, row: usize) -> Vec<usize> {
        let layers = graph.layers.iter().enumerate();
        layers.flat_map(|(id, layer)| self.unknown_in(graph, id, row).map(|unit| layer.start + unit)).collect()
    }

    /// The mean number of ways to fill in a row's unknown cells. It is infinite if a gaussian's is unknown.
    pub fn completions(&self, graph: &Graph) -> f64 {
        let states = |unit| match graph.kind_of(unit).domain() {
            Domain::Finite(domain) => domain.states() as f64,
            Domain::Interval(_) | Domain::Real => f64::INFINITY,
        };
        let of_row = |row| self.unknown_units(graph, row).into_iter().map(states).product::<f64>();
        if self.has_unknown { (0..self.count).map(of_row).sum::<f64>() / self.count as f64 } else { 1.0 }
    }

    #[inline]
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
            for &row in wanted {
                rows.prefetch(row);
            }
        }
    }

    /// Writes the values of a layer's slots in one row to `out`. Those of an unknown cell are 0.
    #[inline]
    pub fn read(&self, graph: &Graph, id: LayerId, row: usize, out: &mut [f32]) {
        let layer = &graph.layers[id];
        match &self.layer_data[id] {
            Some(LayerData::Columns { rows, first }) => {
                rows.read_row(row, *first, out);
                let low = layer.kind.low() as f32;
                let span = layer.kind.span() as f32;
                if layer.kind.is_two_valued() {
                    for cell in out.iter_mut() {
                        *cell = low + span * cell.max(0.0);
                    }
                }
            }
            Some(LayerData::Classes(classes)) => {
                out.fill(0.0);
                for (slots, &class) in out.chunks_mut(layer.kind.slots()).zip(&classes[row * layer.size()..]) {
                    if let Some(slot) = slots.get_mut(usize::from(class)) {
                        *slot = 1.0;
                    }
                }
            }
            Some(LayerData::Means(means)) => out.copy_from_slice(&means[row * layer.width()..][..out.len()]),
            None => out.fill(0.0),
        }
        for unit in self.unknown_in(graph, id, row) {
            out[unit * layer.kind.slots()] = 0.0;
        }
        if layer.copies > 1 {
            for cell in out.iter_mut() {
                *cell *= f32::from(layer.copies);
            }
        }
    }

    /// A value for every slot of the model, which is 0 where the row gives none.
    pub fn state(&self, graph: &Graph, row: usize) -> Vec<f64> {
        let layer_values = |(id, layer): (LayerId, &Layer)| {
            if let (
                Some(LayerData::Columns { rows, first }),
                UnitKind::Gaussian | UnitKind::Permutation(_) | UnitKind::Integer(_),
            ) = (&self.layer_data[id], layer.kind)
            {
                let cells = (0..layer.size()).map(|unit| rows.cell(row, first + unit));
                return cells.map(|cell| if cell.is_nan() { 0.0 } else { f64::from(layer.copies) * cell }).collect();
            }
            let mut values = vec![0.0; layer.width()];
            self.read(graph, id, row, &mut values);
            let held = |value: f32| {
                if layer.kind == UnitKind::Angle { f64::from(value).rem_euclid(TAU) } else { value.into() }
            };
            values.into_iter().map(held).collect::<Vec<_>>()
        };
        graph.layers.iter().enumerate().flat_map(layer_values).collect()
    }

    /// Packs the rows as bits. They must give a state to every unit of a two-valued model.
    pub fn bits(&self, graph: &Graph) -> BitRows {
        let mut bits = BitRows::zeros(self.count, graph.units());
        for row in 0..self.count {
            for (unit, cell) in self.state(graph, row).into_iter().enumerate() {
                bits.set(row, unit, cell == 1.0);
            }
        }
        bits
    }

    /// How often each of a layer's slots is on, with a pseudocount of ½ for each state. For a gaussian, its mean.
    pub fn base_rates(&self, graph: &Graph, id: LayerId) -> Vec<f32> {
        let layer = &graph.layers[id];
        let mut sums = vec![0.0; layer.width()];
        let mut values = vec![0.0; layer.width()];
        let mut known = vec![self.effective_rows(); layer.size()];
        for row in 0..self.count {
            let weight = self.weight(row);
            self.read(graph, id, row, &mut values);
            for (sum, &value) in sums.iter_mut().zip(&values) {
                *sum += weight * f64::from(value);
            }
            for unit in self.unknown_in(graph, id, row) {
                known[unit] -= weight;
            }
        }
        let kind = layer.kind;
        let rate = |(slot, sum): (usize, f64)| {
            let rows = known[slot / kind.slots()].max(f64::MIN_POSITIVE);
            let on = (sum / f64::from(layer.copies) - rows * kind.low()) / kind.span();
            let rate = match kind.domain() {
                Domain::Finite(domain) => (on + 0.5) / (rows + 0.5 * domain.states() as f64),
                Domain::Interval(_) | Domain::Real => on / rows,
            };
            Self::clamp_rate(kind, rate)
        };
        sums.into_iter().enumerate().map(rate).collect()
    }

    /// The variance of each of a layer's gaussians. That of a constant column is taken as 1.
    pub fn variances(&self, graph: &Graph, id: LayerId) -> Vec<f32> {
        let layer = &graph.layers[id];
        let means = self.base_rates(graph, id);
        let mut squares = vec![0.0; layer.size()];
        let mut known = vec![0.0; layer.size()];
        let mut values = vec![0.0; layer.size()];
        for row in 0..self.count {
            self.read(graph, id, row, &mut values);
            for unit in (0..layer.size()).filter(|&unit| !self.is_unknown(graph, id, row, unit)) {
                let deviation = values[unit] / f32::from(layer.copies) - means[unit];
                squares[unit] += self.weight(row) * f64::from(deviation).powi(2);
                known[unit] += self.weight(row);
            }
        }
        let variances = squares.into_iter().zip(known).map(|(squares, known)| (squares / known) as f32);
        variances.map(|variance| if variance.is_normal() { variance } else { 1.0 }).collect()
    }

    #[inline]
    pub fn clamp_rate(kind: UnitKind, rate: f64) -> f32 {
        (if kind == UnitKind::Gaussian { rate } else { rate.clamp(MIN_BASE_RATE, 1.0 - MIN_BASE_RATE) }) as f32
    }
}
