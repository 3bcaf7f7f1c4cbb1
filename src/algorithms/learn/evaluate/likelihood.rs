//! The log-likelihood of each row: log p = -F - log Z, where F is its free energy. With inputs, each row has its own Z.

use std::collections::BTreeMap;

use ebmc_core::graph::{Examples, Graph, Marginalisation, Method};
use ebmc_core::observer::Interrupted;
use ebmc_core::random::Key;
use ebmc_core::statistics::Estimate;
use sha2::{Digest, Sha256};

use super::ais::Ais;
use super::baseline::{base_fields, independent_likelihoods};
use super::scorer::Scorer;
use super::scores::{PartitionFunction, Scores};
use crate::exact::{Marginaliser, WeightColumns};

impl Scorer<'_> {
    pub(super) fn likelihood(&self, method: Method, key: Key) -> Result<Scores, Interrupted> {
        let graph = &self.model.graph;
        let data = &self.evaluation.data;
        let free_energies = self.free_energies()?;
        let base = base_fields(graph, self.learned, data);
        let is_bracketed = self.evaluation.is_bracketed;
        let (log_zs, ais, reverse_gap) = match method {
            Method::Exact => (self.exact_log_z()?, None, is_bracketed.then_some(Estimate { mean: 0.0, stderr: 0.0 })),
            Method::Ais { chains, steps } => {
                let ais = Ais::new(self, &base, chains);
                let (log_zs, estimate) = ais.anneal(chains, steps, key)?;
                let gap =
                    if is_bracketed { Some(ais.reverse_gap(&log_zs, &estimate, key.child("reverse"))?) } else { None };
                (log_zs, Some(estimate), gap)
            }
        };
        let values = free_energies.iter().zip(log_zs.iter().cycle()).map(|(free_energy, log_z)| -free_energy - log_z);
        let independent = independent_likelihoods(graph, data, &base);
        let gains: Vec<f64> = values.clone().zip(&independent).map(|(a, b)| a - b).collect();
        Ok(Scores {
            partition_function: Some(PartitionFunction {
                log_z: if graph.is_conditional() { data.mean_of(&log_zs).mean } else { log_zs[0] },
                ais,
                baseline: data.mean_of(&independent).mean,
                gain_stderr: data.mean_of(&gains).stderr,
                reverse_gap,
            }),
            ..Scores::of(data, values.collect())
        })
    }

    fn exact_log_z(&self) -> Result<Vec<f64>, Interrupted> {
        let graph = &self.model.graph;
        let split = Marginalisation::of_model(graph);
        if !graph.is_conditional() {
            let columns = WeightColumns::new(self.model);
            return Ok(vec![Marginaliser::new(&columns, split).log_sum(&columns.state(&vec![0.0; graph.slots()]))]);
        }
        self.observer.end();
        self.observer.begin("log Z of each row", self.evaluation.data.count as u64);
        self.map_exact(split, |marginaliser, _, state| {
            vec![marginaliser.log_sum(&marginaliser.columns.state(&graph.inputs_of(state)))]
        })
    }
}

/// The entropy H of the rows' empirical distribution, given their inputs. KL(data ‖ model) = -H - mean log p.
pub fn entropy(graph: &Graph, data: &Examples) -> f64 {
    let entropy_of = |part: &dyn Fn(Vec<f64>) -> Vec<f64>| {
        // Rows are counted by their digests, so that they are not held a second time.
        let mut counts: BTreeMap<[u8; 32], f64> = BTreeMap::new();
        for row in (0..data.count).filter(|&row| data.weight(row) > 0.0) {
            let cells: Vec<_> = part(data.state(graph, row)).into_iter().map(f64::to_le_bytes).collect();
            *counts.entry(Sha256::digest(cells.as_flattened()).into()).or_default() += data.weight(row);
        }
        let total = data.effective_rows();
        counts.values().map(|count| count / total).map(|p| -p * p.ln()).sum::<f64>()
    };
    entropy_of(&|state| state) - entropy_of(&|state| graph.inputs_of(state))
}
