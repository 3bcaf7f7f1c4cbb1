//! Predicts each row's label.

use super::{Scores, Scoring};
use crate::learn::network::Feedforward;
use crate::observer::Interrupted;
use crate::statistics::Estimate;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Predictor {
    Classifier,
    /// p(label given the rest)
    Exact,
    MeanField,
}

pub struct Confusion {
    pub predictor: Predictor,
    /// For each true class, how many rows were given each class.
    pub counts: Vec<Vec<usize>>,
}

impl Scoring<'_> {
    pub(super) fn accuracy(&self) -> Result<Scores, Interrupted> {
        let (graph, data) = (&self.model.graph, &self.evaluation.data);
        let (predictor, chances) = match (&self.model.learned.classifier, graph.label_layer()) {
            (Some(classifier), _) => {
                let chances = Feedforward::new(graph, classifier, self.kernels).chances(data, self.observer)?;
                (Predictor::Classifier, chances)
            }
            (None, label) => {
                let chances = self.means(&[label.expect("without a classifier, the checker asks for a label unit")])?;
                (if self.evaluation.is_variational { Predictor::MeanField } else { Predictor::Exact }, chances)
            }
        };
        let classes = chances.len() / data.count;
        let (mut counts, mut values, mut hits) = (vec![vec![0; classes]; classes], Vec::new(), Vec::new());
        for (chances, &truth) in chances.chunks(classes).zip(data.classes.as_deref().unwrap_or_default()) {
            let predicted = crate::graph::argmax(chances);
            counts[usize::from(truth)][predicted] += 1;
            values.push(predicted as f64);
            hits.push(f64::from(predicted == usize::from(truth)));
        }
        Ok(Scores {
            values,
            mean: Estimate::of(&hits),
            partition_function: None,
            confusion: Some(Confusion { predictor, counts }),
        })
    }
}
