//! A [`Classifier`] laid out for the batch kernels.

use rayon::prelude::*;

use crate::engine::batch::{Activation, Kernels, Matrix, Nonzero, RowRngs};
use crate::graph::{Examples, Graph, LayerId, UnitKind};
use crate::model::{Affine, Classifier};
use crate::observer::{Interrupted, Observer};

pub struct Feedforward<'g> {
    graph: &'g Graph,
    inputs: Vec<LayerId>,
    pub activation: UnitKind,
    pub weights: Vec<Matrix>,
    /// One row for each layer.
    pub biases: Vec<Matrix>,
    kernels: Kernels,
}

/// The share of each layer's input that is left out, and what decides which.
pub struct Dropout<'d> {
    pub shares: &'d [f32],
    pub rngs: RowRngs,
}

/// What passed through one layer.
pub struct Passage {
    pub input: Nonzero,
    /// What dropout multiplied the input by.
    pub mask: Option<Matrix>,
    pub output: Matrix,
}

impl<'g> Feedforward<'g> {
    pub fn new(graph: &'g Graph, classifier: &Classifier, kernels: Kernels) -> Self {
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
            kernels: kernels.alone(),
        }
    }

    pub fn classifier(&self) -> Classifier {
        let layers = self.weights.iter().zip(&self.biases);
        let layers = layers
            .map(|(weights, biases)| Affine { weights: weights.values().collect(), biases: biases.values().collect() });
        Classifier { inputs: self.inputs.clone(), activation: self.activation, layers: layers.collect() }
    }

    /// The rows as the first layer takes them.
    pub fn input(&self, data: &Examples, rows: &[usize]) -> Matrix {
        let mut cells = vec![0.0; self.weights[0].rows()];
        let mut input = Matrix::zeros(rows.len(), cells.len());
        for (position, &row) in rows.iter().enumerate() {
            let mut rest = cells.as_mut_slice();
            for &layer in &self.inputs {
                let own =
                    rest.split_off_mut(..self.graph.layers[layer].width()).expect("the inputs fill the first layer");
                data.read(self.graph, layer, row, own);
            }
            input.fill_row(position, &cells);
        }
        input
    }

    pub fn forward(&self, mut signal: Matrix, mut dropout: Option<Dropout>) -> Vec<Passage> {
        let (kernels, mut passages) = (self.kernels, Vec::new());
        for (layer, (weights, biases)) in self.weights.iter().zip(&self.biases).enumerate() {
            let mask =
                dropout.as_mut().filter(|dropout| dropout.shares[layer] > 0.0).map(|Dropout { shares, rngs }| {
                    let mut mask = signal.clone();
                    kernels.fill_with_dropout(shares[layer], &mut mask, rngs);
                    kernels.multiply(&mut signal, &mask);
                    mask
                });
            let (input, mut output) = (kernels.nonzero(&signal), Matrix::zeros(signal.rows(), weights.columns()));
            kernels.products(Some(biases), &[(&input, weights)], &mut output);
            let is_last = layer + 1 == self.weights.len();
            let kind = if is_last { UnitKind::Categorical(weights.columns() as u16) } else { self.activation };
            kernels.activate(Activation::plain(kind), &mut output);
            signal.clone_from(&output);
            passages.push(Passage { input, mask, output });
        }
        passages
    }

    /// rows x classes
    pub fn chances(&self, data: &Examples, observer: &dyn Observer) -> Result<Vec<f64>, Interrupted> {
        const BATCH: usize = 100;
        let rows: Vec<usize> = (0..data.count).collect();
        let batches = rows.par_chunks(BATCH).map(|rows| {
            let last = self.forward(self.input(data, rows), None).pop().expect("a classifier has a layer");
            observer.advance(rows.len() as u64).map(|()| last.output.values().map(f64::from).collect::<Vec<_>>())
        });
        Ok(batches.collect::<Result<Vec<_>, _>>()?.concat())
    }
}
