//! Predicts each row's label, and counts how many predictions are correct.

use ebmc_core::graph::argmax;
use ebmc_core::observer::Interrupted;

use super::scorer::Scorer;
use super::scores::{Confusion, Predictor, Scores};
use crate::learn::network::Feedforward;

impl Scorer<'_> {
    pub(super) fn accuracy(&self) -> Result<Scores, Interrupted> {
        let graph = &self.model.graph;
        let data = &self.evaluation.data;
        let (predictor, probabilities) = match (&self.learned.classifier, graph.label_layer()) {
            (Some(classifier), _) => {
                let probabilities =
                    Feedforward::new(graph, classifier, self.context).probabilities(data, self.observer)?;
                (Predictor::Classifier, probabilities)
            }
            (None, label) => {
                let probabilities =
                    self.means(&[label.expect("without a classifier, the checker asks for a label unit")])?;
                (if self.evaluation.is_variational { Predictor::MeanField } else { Predictor::Exact }, probabilities)
            }
        };
        let classes = probabilities.len() / data.count;
        let mut counts = vec![vec![0; classes]; classes];
        let mut values = Vec::new();
        let mut hits = Vec::new();
        for (probabilities, &truth) in probabilities.chunks(classes).zip(data.classes.as_deref().unwrap_or_default()) {
            let predicted = argmax(probabilities);
            counts[usize::from(truth)][predicted] += 1;
            values.push(predicted as f64);
            hits.push(f64::from(predicted == usize::from(truth)));
        }
        Ok(Scores {
            values,
            mean: data.mean_of(&hits),
            partition_function: None,
            confusion: Some(Confusion { predictor, counts }),
        })
    }
}
