//! A [`Classifier`] laid out for the batch kernels.

use ebmc_core::graph::{Examples, Graph, LayerId, UnitKind};
use ebmc_core::model::{Affine, Classifier};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_engine::batch::{Activation, BatchContext, Matrix, RowRngs, SparseMatrix};
use rayon::prelude::*;

pub struct Feedforward<'g> {
    graph: &'g Graph,
    inputs: Vec<LayerId>,
    pub activation: UnitKind,
    pub weights: Vec<Matrix>,
    /// One row for each layer.
    pub biases: Vec<Matrix>,
    context: BatchContext,
}

pub struct Dropout<'d> {
    /// The fraction of each layer's inputs that is dropped.
    pub rates: &'d [f32],
    pub rngs: RowRngs,
}

/// What the forward pass keeps of one layer for the backward pass.
pub struct LayerActivations {
    pub input: SparseMatrix,
    /// What dropout multiplied the input by.
    pub mask: Option<Matrix>,
    pub output: Matrix,
}

impl<'g> Feedforward<'g> {
    pub fn new(graph: &'g Graph, classifier: &Classifier, context: BatchContext) -> Self {
        let layers = classifier.layers.iter().map(|layer| {
            let [rows, columns] = layer.shape();
            (
                Matrix::from_values(rows, columns, layer.weights.iter().copied()),
                Matrix::from_values(1, columns, layer.biases.iter().copied()),
            )
        });
        let (weights, biases) = layers.unzip();
        Self {
            graph,
            inputs: classifier.inputs.clone(),
            activation: classifier.activation,
            weights,
            biases,
            context: context.single_threaded(),
        }
    }

    pub fn classifier(&self) -> Classifier {
        let layers = self.weights.iter().zip(&self.biases);
        let layers = layers
            .map(|(weights, biases)| Affine { weights: weights.values().collect(), biases: biases.values().collect() });
        Classifier { inputs: self.inputs.clone(), activation: self.activation, layers: layers.collect() }
    }

    /// The input of the first layer, rows x slots.
    pub fn input(&self, data: &Examples, rows: &[usize]) -> Matrix {
        let mut cells = vec![0.0; self.weights[0].rows()];
        let mut input = Matrix::zeros(rows.len(), cells.len());
        for (position, &row) in rows.iter().enumerate() {
            let mut rest = cells.as_mut_slice();
            for &layer in &self.inputs {
                let layer_cells =
                    rest.split_off_mut(..self.graph.layers[layer].width()).expect("the inputs fill the first layer");
                data.read(self.graph, layer, row, layer_cells);
            }
            input.set_row(position, &cells);
        }
        input
    }

    pub fn forward(&self, mut signal: Matrix, mut dropout: Option<Dropout>) -> Vec<LayerActivations> {
        let context = self.context;
        let mut activations = Vec::new();
        for (layer, (weights, biases)) in self.weights.iter().zip(&self.biases).enumerate() {
            let mask = dropout.as_mut().filter(|dropout| dropout.rates[layer] > 0.0).map(|Dropout { rates, rngs }| {
                let mut mask = signal.clone();
                context.fill_with_dropout(rates[layer], &mut mask, rngs);
                context.multiply(&mut signal, &mask);
                mask
            });
            let input = context.to_sparse(&signal);
            let mut output = Matrix::zeros(signal.rows(), weights.columns());
            context.products(Some(biases), &[(&input, weights)], &mut output);
            let is_last = layer + 1 == self.weights.len();
            let kind = if is_last { UnitKind::Categorical(weights.columns() as u16) } else { self.activation };
            context.activate(Activation::of_kind(kind), &mut output);
            signal.clone_from(&output);
            activations.push(LayerActivations { input, mask, output });
        }
        activations
    }

    /// The probability of each class, rows x classes.
    pub fn probabilities(&self, data: &Examples, observer: &dyn Observer) -> Result<Vec<f64>, Interrupted> {
        const BATCH: usize = 100;
        let rows: Vec<usize> = (0..data.count).collect();
        let batches = rows.par_chunks(BATCH).map(|rows| {
            let last = self.forward(self.input(data, rows), None).pop().expect("a classifier has a layer");
            observer.advance(rows.len() as u64).map(|()| last.output.values().map(f64::from).collect::<Vec<_>>())
        });
        Ok(batches.collect::<Result<Vec<_>, _>>()?.concat())
    }
}
