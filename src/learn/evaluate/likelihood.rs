//! The log-likelihood of each row: log p = -F - log Z, where F is its free energy. With inputs, each row has its own Z.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::ais;
use super::baseline::{base_fields, independent_likelihood, negative_energies};
use super::scorer::Scorer;
use super::scores::{PartitionFunction, Scores};
use crate::exact::{Marginalisation, Marginaliser, WeightColumns};
use crate::graph::{Examples, Graph, Method};
use crate::observer::Interrupted;
use crate::random::Key;
use crate::statistics::Estimate;

impl Scorer<'_> {
    pub(super) fn likelihood(&self, method: Method, key: Key) -> Result<Scores, Interrupted> {
        let (graph, data) = (&self.model.graph, &self.evaluation.data);
        let (free_energies, base) = (self.free_energies()?, base_fields(self.model, data));
        let (log_zs, ais) = match method {
            Method::Exact => (self.exact_log_z()?, None),
            Method::Ais { chains, steps } => {
                let (log_zs, estimate) = ais::anneal(self, &base, chains, steps, key)?;
                (log_zs, Some(estimate))
            }
        };
        let values = free_energies.iter().zip(log_zs.iter().cycle()).map(|(free_energy, log_z)| -free_energy - log_z);
        let (log_z, baseline) =
            (log_zs.iter().sum::<f64>() / log_zs.len() as f64, independent_likelihood(graph, data, &base));
        let gains: Vec<f64> = values.clone().zip(negative_energies(graph, data, &base)).map(|(a, b)| a - b).collect();
        Ok(Scores {
            partition_function: Some(PartitionFunction {
                log_z,
                ais,
                baseline,
                gain_stderr: Estimate::of(&gains).stderr,
            }),
            ..Scores::of(values.collect())
        })
    }

    fn exact_log_z(&self) -> Result<Vec<f64>, Interrupted> {
        let (graph, split) = (&self.model.graph, Marginalisation::of_model(&self.model.graph));
        if !graph.is_conditional() {
            let columns = WeightColumns::new(self.model);
            return Ok(vec![Marginaliser::new(&columns, split).log_sum(&columns.state(&vec![0.0; graph.slots()]))]);
        }
        self.observer.end();
        self.observer.begin("log Z of each row", self.evaluation.data.count as u64);
        self.map_exact(split, |marginaliser, state| {
            vec![marginaliser.log_sum(&marginaliser.columns.state(&graph.inputs_of(state)))]
        })
    }
}

/// The entropy H of the rows' empirical distribution, given their inputs. KL(data ‖ model) = -H - mean log p.
pub fn entropy(graph: &Graph, data: &Examples) -> f64 {
    let entropy_of = |part: &dyn Fn(Vec<f64>) -> Vec<f64>| {
        // Rows are counted by their digests, so that they are not held a second time.
        let mut counts: BTreeMap<[u8; 32], f64> = BTreeMap::new();
        for row in 0..data.count {
            let cells: Vec<_> = part(data.state(graph, row)).into_iter().map(f64::to_le_bytes).collect();
            *counts.entry(Sha256::digest(cells.as_flattened()).into()).or_default() += 1.0;
        }
        counts.values().map(|count| count / data.count as f64).map(|p| -p * p.ln()).sum::<f64>()
    };
    entropy_of(&|state| state) - entropy_of(&|state| graph.inputs_of(state))
}
