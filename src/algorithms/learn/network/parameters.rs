//! A model's weights and biases in f32, laid out for the batch kernels.

use ebmc_core::graph::{Examples, Graph, Layer, LayerId, Role};
use ebmc_core::model::{Adjacency, Coupling, Model, PairWeights};
use ebmc_engine::batch::{Activation, BatchContext, Matrix};

#[derive(Clone)]
pub struct Network<'g> {
    pub graph: &'g Graph,
    /// In the order of the model's couplings.
    pub blocks: Vec<WeightBlock>,
    /// One row for each layer.
    pub biases: Vec<Matrix>,
    /// The part of those that formulas give, as one row over all the slots.
    pub fixed_biases: Option<Matrix>,
    /// One row of 1 / variance for each layer that learns them.
    pub precisions: Vec<Option<Matrix>>,
    /// The layers in the order of a Gibbs sweep: the visible ones, the hidden ones, and last those that are `summed`.
    /// Inputs are never updated.
    pub sweep_order: Vec<LayerId>,
    /// Hidden layers whose units are conditionally independent given the other layers, so that they can be summed out.
    pub summed: Vec<LayerId>,
}

/// The weights of one of the model's couplings.
#[derive(Clone)]
pub struct WeightBlock {
    /// The first comes no later in a sweep than the second.
    pub layers: [LayerId; 2],
    pub weights: Matrix,
    pub layout: WeightLayout,
}

#[derive(Clone)]
pub enum WeightLayout {
    /// Between two layers. The weights are first layer x second layer.
    Bipartite { transposed: Matrix },
    /// Within one layer. The weights are symmetric, with a zero diagonal.
    Lateral,
    /// Sparse, within one layer. The weights are one row, with a value for each pair. `rows` lists each unit's
    /// neighbours, each with the index of its pair.
    Edges { pairs: Vec<[usize; 2]>, rows: Adjacency<(u32, u32)> },
}

impl WeightLayout {
    pub fn transposed_mut(&mut self) -> Option<&mut Matrix> {
        match self {
            Self::Bipartite { transposed } => Some(transposed),
            Self::Lateral | Self::Edges { .. } => None,
        }
    }
}

/// Splits a value for each slot into one row for each layer.
pub fn by_layer(graph: &Graph, values: &[f64]) -> Vec<Matrix> {
    let row = |layer: &Layer| Matrix::from_values(1, layer.width(), values[layer.slots()].iter().map(|&x| x as f32));
    graph.layers.iter().map(row).collect()
}

pub fn learned_precisions(model: &PairWeights) -> Vec<Option<Matrix>> {
    let row =
        |layer: &Layer| Matrix::from_values(1, layer.width(), layer.slots().map(|slot| model.precision(slot) as f32));
    model.graph.layers.iter().map(|layer| layer.has_learned_variance.then(|| row(layer))).collect()
}

impl<'g> Network<'g> {
    /// Their name in a checkpoint.
    pub const FIXED_BIASES: &'static str = "fixed_biases";

    pub fn new(graph: &'g Graph, model: &PairWeights, context: BatchContext) -> Self {
        let pairs = graph.coupled_layers();
        let layers = 0..graph.layers.len();
        let mut summed: Vec<LayerId> = Vec::new();
        for layer in layers.filter(|&layer| graph.layers[layer].role == Role::Hidden) {
            if !summed.iter().chain([&layer]).any(|&other| pairs.contains(&(other, layer))) {
                summed.push(layer);
            }
        }
        let mut sweep_order = graph.modelled_layers();
        sweep_order.sort_by_key(|layer| (graph.layers[*layer].role == Role::Hidden, summed.contains(layer)));
        let biases = by_layer(graph, &model.bias);
        let block = |coupling| {
            let mut block = WeightBlock::zeros(graph, coupling, &sweep_order);
            block.weights = block.lay_out(graph, coupling);
            block.refresh_transpose(context);
            block
        };
        let blocks = model.couplings.iter().map(block).collect();
        let fixed = graph.fixed_biases();
        let fixed_biases =
            (!fixed.is_empty()).then(|| Matrix::from_values(1, fixed.len(), fixed.iter().map(|&x| x as f32)));
        Self { graph, blocks, biases, fixed_biases, precisions: learned_precisions(model), sweep_order, summed }
    }

    pub fn update_model(&self, model: &mut Model) {
        let weights = model.parameters_mut().weights_mut();
        self.write_to(weights);
        for (bias, fixed) in weights.bias.iter_mut().zip(self.fixed_biases.iter().flat_map(Matrix::values)) {
            *bias = f64::from(*bias as f32 - fixed);
        }
    }

    pub fn write_to(&self, weights: &mut PairWeights) {
        for (block, coupling) in self.blocks.iter().zip(&mut weights.couplings) {
            let mut edges = 0..;
            coupling.update(self.graph, |i, j, _| {
                let (row, column) = block.position_of(self.graph, i, j, edges.next().unwrap_or_default());
                block.weights.get(row, column).into()
            });
        }
        weights.bias = self.biases.iter().flat_map(Matrix::values).map(f64::from).collect();
        for (layer, precisions) in self.graph.layers.iter().zip(&self.precisions) {
            for (slot, precision) in layer.slots().zip(precisions.iter().flat_map(Matrix::values)) {
                // A file holds the variance in f32, and must give the same model.
                weights.precisions[slot] = f64::from(precision.recip()).recip();
            }
        }
    }

    /// Visits each matrix of parameters, with its name in a checkpoint. `visit` may overwrite it.
    pub fn for_each_parameter(&mut self, context: BatchContext, visit: &mut dyn FnMut(String, &mut Matrix)) {
        for (index, block) in self.blocks.iter_mut().enumerate() {
            visit(format!("weights.{index}"), &mut block.weights);
            block.refresh_transpose(context);
        }
        for (layer, (biases, precisions)) in self.biases.iter_mut().zip(&mut self.precisions).enumerate() {
            visit(format!("biases.{layer}"), biases);
            if let Some(precisions) = precisions {
                visit(format!("precisions.{layer}"), precisions);
            }
        }
        if let Some(fixed) = &mut self.fixed_biases {
            visit(Self::FIXED_BIASES.into(), fixed);
        }
    }

    /// Moves each parameter this share of the way to that of another network of the same graph.
    pub fn blend(&mut self, share: f32, target: &Self, context: BatchContext) {
        for (block, target) in self.blocks.iter_mut().zip(&target.blocks) {
            context.blend(&mut block.weights, share, &target.weights);
            block.refresh_transpose(context);
        }
        let rows = self.biases.iter_mut().chain(self.precisions.iter_mut().flatten());
        for (row, target) in rows.zip(target.biases.iter().chain(target.precisions.iter().flatten())) {
            context.blend(row, share, target);
        }
    }

    pub fn activation(&self, layer: LayerId) -> Activation<'_> {
        Activation { precisions: self.precisions[layer].as_ref(), ..Activation::of(&self.graph.layers[layer]) }
    }

    /// The layers that the data does not fill. The summed ones come first, since in a stack those begin at the bottom.
    pub fn unobserved_layers(&self, data: &Examples) -> Vec<LayerId> {
        let rest = self.sweep_order.iter().filter(|layer| !self.summed.contains(layer));
        self.summed.iter().chain(rest).copied().filter(|&layer| !data.fills(layer)).collect()
    }

    /// The hidden layers, in the order of a sweep.
    pub fn hidden_order(&self) -> &[LayerId] {
        &self.sweep_order[self.sweep_order.len() - self.graph.hidden_layers().len()..]
    }

    /// The layers that a sweep reads before it updates them. Their values are all that a persistent chain must keep.
    pub fn persistent_layers(&self) -> Vec<LayerId> {
        let is_read_first = |layer: LayerId| {
            self.blocks.iter().any(|block| block.layers[1] == layer && self.sweep_order.contains(&block.layers[0]))
        };
        self.sweep_order.iter().copied().filter(|&layer| is_read_first(layer)).collect()
    }

    pub fn lateral_blocks(&self, layer: LayerId) -> Vec<&WeightBlock> {
        self.blocks.iter().filter(|block| block.layers == [layer; 2]).collect()
    }

    /// The matrix of a layer of spins or bits that is fully connected within itself.
    pub fn full_weights_of_bits(&self, layer: LayerId) -> Option<&Matrix> {
        let [WeightBlock { weights, layout: WeightLayout::Lateral, .. }] = self.lateral_blocks(layer)[..] else {
            return None;
        };
        self.graph.layers[layer].kind.is_two_valued().then_some(weights)
    }

    /// Each other layer that this one is coupled to, with the weights from this one to it and from it to this one.
    pub fn neighbours(&self, layer: LayerId) -> impl Iterator<Item = (LayerId, &Matrix, &Matrix)> {
        self.blocks.iter().filter_map(move |block| match (&block.layout, block.layers) {
            (WeightLayout::Bipartite { transposed }, [a, b]) if a == layer => Some((b, &block.weights, transposed)),
            (WeightLayout::Bipartite { transposed }, [a, b]) if b == layer => Some((a, transposed, &block.weights)),
            (WeightLayout::Bipartite { .. } | WeightLayout::Lateral | WeightLayout::Edges { .. }, _) => None,
        })
    }

    /// Roughly the cycles of one sweep of one state.
    pub fn sweep_cycles(&self) -> f64 {
        self.graph.weights() / 32.0 + 2.0 * self.graph.slots() as f64
    }
}

impl WeightBlock {
    fn zeros(graph: &Graph, coupling: &Coupling, sweep_order: &[LayerId]) -> Self {
        let [rows, columns] = coupling.layers();
        match coupling {
            Coupling::Edges { pairs, .. } if rows == columns => {
                let layer = &graph.layers[rows];
                let pairs: Vec<[usize; 2]> =
                    pairs.iter().map(|pair| pair.map(|slot| slot as usize - layer.first_slot)).collect();
                let numbered = |visit: &mut dyn FnMut(usize, usize, f64)| {
                    for (pair, &[i, j]) in pairs.iter().enumerate() {
                        visit(i, j, pair as f64);
                    }
                };
                let neighbours = Adjacency::new(layer.width(), numbered, |neighbour, pair| (neighbour, pair as u32));
                let weights = Matrix::zeros(1, pairs.len());
                Self { layers: [rows; 2], weights, layout: WeightLayout::Edges { pairs, rows: neighbours } }
            }
            // A formula lists its edges between two layers, too.
            Coupling::Matrix { .. } | Coupling::Edges { .. } => {
                let mut layers = [rows, columns];
                layers.sort_by_key(|layer| sweep_order.iter().position(|other| other == layer));
                let [first, second] = layers.map(|layer| graph.layers[layer].width());
                let layout = if rows == columns {
                    WeightLayout::Lateral
                } else {
                    WeightLayout::Bipartite { transposed: Matrix::zeros(second, first) }
                };
                Self { layers, weights: Matrix::zeros(first, second), layout }
            }
        }
    }

    /// The row and column of the weight of the coupling's edge number `edge`, which joins slots `i` and `j`.
    pub fn position_of(&self, graph: &Graph, i: usize, j: usize, edge: usize) -> (usize, usize) {
        let [first, second] = self.layers.map(|layer| &graph.layers[layer]);
        match self.layout {
            WeightLayout::Edges { .. } => (0, edge),
            WeightLayout::Bipartite { .. } | WeightLayout::Lateral => {
                let (i, j) = if first.slots().contains(&i) { (i, j) } else { (j, i) };
                (i - first.first_slot, j - second.first_slot)
            }
        }
    }

    /// The values of a coupling with the same edges, laid out as the weights are.
    pub fn lay_out(&self, graph: &Graph, coupling: &Coupling) -> Matrix {
        let mut matrix = Matrix::zeros(self.weights.rows(), self.weights.columns());
        let mut edge = 0;
        coupling.for_each_edge(graph, &mut |i, j, value| {
            let (row, column) = self.position_of(graph, i, j, edge);
            let value = value as f32;
            *matrix.get_mut(row, column) = value;
            if let WeightLayout::Lateral = self.layout {
                *matrix.get_mut(column, row) = value;
            }
            edge += 1;
        });
        matrix
    }

    /// Must be called whenever the weights have changed.
    pub fn refresh_transpose(&mut self, context: BatchContext) {
        if let Some(transposed) = self.layout.transposed_mut() {
            context.transpose(&self.weights, transposed);
        }
    }
}
