//! The units in which a step measures values and weights, so that it does not depend on the size of the rows' values.

use ebmc_core::graph::{Examples, LayerId, Role, UnitKind};
use ebmc_engine::batch::{BatchContext, Matrix};

use crate::learn::network::{Network, WeightLayout};

/// For each cell of a matrix, a factor and its reciprocal. `None` if they are all 1.
#[derive(Default)]
pub struct Factors(Option<[Matrix; 2]>);

impl Factors {
    fn new(factors: Matrix) -> Self {
        if factors.values().all(|factor| factor == 1.0) {
            return Self(None);
        }
        let reciprocals = factors.map(f32::recip);
        Self(Some([factors, reciprocals]))
    }

    pub fn multiply(&self, matrix: &mut Matrix, context: BatchContext) {
        self.0.iter().for_each(|[factors, _]| context.multiply(matrix, factors));
    }

    pub fn divide(&self, matrix: &mut Matrix, context: BatchContext) {
        self.0.iter().for_each(|[_, reciprocals]| context.multiply(matrix, reciprocals));
    }

    pub fn are_ones(&self) -> bool {
        self.0.is_none()
    }
}

pub struct Scales {
    /// For each layer.
    pub slots: Vec<Factors>,
    /// For each block, the product of the scales of each weight's two slots.
    pub weights: Vec<Factors>,
}

impl Scales {
    pub fn ones(network: &Network) -> Self {
        let ones = |count| Vec::from_iter((0..count).map(|_| Factors::default()));
        Self { slots: ones(network.biases.len()), weights: ones(network.blocks.len()) }
    }

    /// For `cd` and `pcd`, whose rate allows for the types of the units, but not for their variances.
    pub fn of_learned_variances(network: &Network, data: &Examples) -> Self {
        let graph = network.graph;
        if !graph.has_learned_variances() {
            return Self::ones(network);
        }
        Self::new(network, |id| match graph.layers[id].has_learned_variance {
            true => data.variances(graph, id).into_iter().map(f32::sqrt).collect(),
            false => vec![1.0; graph.layers[id].width()],
        })
    }

    /// For `fit`: a value over its scale varies about as much as a bit does.
    pub fn of_bits(network: &Network, data: &Examples) -> Self {
        let graph = network.graph;
        Self::new(network, |id| {
            let layer = &graph.layers[id];
            if layer.kind != UnitKind::Gaussian {
                return vec![layer.kind.span() as f32; layer.width()];
            }
            let variances = if data.fills(id) { data.variances(graph, id) } else { vec![1.0; layer.width()] };
            let least = if layer.role == Role::Input || layer.has_learned_variance { 0.0 } else { 1.0 };
            variances.into_iter().map(|variance| 2.0 * variance.max(least).sqrt()).collect()
        })
    }

    fn new(network: &Network, of_layer: impl Fn(LayerId) -> Vec<f32>) -> Self {
        let slots: Vec<Vec<f32>> = (0..network.biases.len()).map(of_layer).collect();
        let weights = network.blocks.iter().map(|block| {
            let [first, second] = block.layers.map(|layer| &slots[layer]);
            Factors::new(match &block.layout {
                WeightLayout::Edges { pairs, .. } => {
                    Matrix::from_values(1, pairs.len(), pairs.iter().map(|&[i, j]| first[i] * first[j]))
                }
                WeightLayout::Bipartite { .. } | WeightLayout::Lateral => {
                    let products = first.iter().flat_map(|a| second.iter().map(move |b| a * b));
                    Matrix::from_values(first.len(), second.len(), products)
                }
            })
        });
        let weights = weights.collect();
        let slots = slots.into_iter().map(|scales| Factors::new(Matrix::from_values(1, scales.len(), scales)));
        Self { slots: slots.collect(), weights }
    }
}
