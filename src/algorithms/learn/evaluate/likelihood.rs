//! The log-likelihood of each row: log p = -F - log Z, where F is its free energy. With inputs, each row has its own Z.

use std::collections::BTreeMap;

use ebmc_core::graph::{Examples, Graph, Marginalisation, Method};
use ebmc_core::model::Failure;
use ebmc_core::observer::Interrupted;
use ebmc_core::random::Key;
use ebmc_core::statistics::Estimate;
use sha2::{Digest, Sha256};

use super::ais::{Ais, AisEstimate};
use super::baseline::{base_model, independent_likelihoods};
use super::scorer::Scorer;
use super::scores::{PartitionFunction, Scores};
use crate::exact::{Marginaliser, WeightColumns};
use crate::partition::{Effort, PartitionJob};

/// The most that an exact log Z may take, unless it is asked for.
const AUTO_NANOSECONDS: f64 = 1e10;

struct LogZ {
    /// With inputs, one for each row.
    values: Vec<f64>,
    ais: Option<AisEstimate>,
    reverse_gap: Option<Estimate>,
}

impl Scorer<'_> {
    pub(super) fn likelihood(&self, method: Method, key: Key) -> Result<Scores, Interrupted> {
        let free_energies = self.free_energies()?;
        Ok(self.normalise(&free_energies, self.log_z(method, key)?))
    }

    /// The same with the help of `evaluate free_energy`. AIS from the rows' base rates suits a model that has learned them,
    /// but misses any mode that lies far from them. So it is checked against an anneal from all the states.
    pub(super) fn checked_likelihood(&self, method: Method, job: &PartitionJob) -> Result<Scores, Failure> {
        const CHECK_STDERR: f64 = 0.05;
        const MAX_CHECK_CYCLES: f64 = 2e10;
        let free_energies = self.free_energies()?;
        let unclamped = vec![None; self.model.units()];
        if self.evaluation.may_eliminate {
            let nanoseconds = if method == Method::Exact { f64::INFINITY } else { AUTO_NANOSECONDS };
            match job.exact(&unclamped, &[1.0], nanoseconds)? {
                Some(exact) => return Ok(self.normalise(&free_energies, self.exactly(vec![exact.last().log_z.mean]))),
                None if method == Method::Exact => return Err(Failure::Intractable),
                None => {}
            }
        }
        let mut found = self.log_z(method, job.key)?;
        // One who gives the steps, and is warned that they are too few, gets what those steps find.
        let has_given_steps = matches!(method, Method::Ais { steps: Some(_), .. });
        let is_judged = |ais: &AisEstimate| has_given_steps && (self.evaluation.is_bracketed || ais.has_collapsed());
        if let Some(ais) = found.ais.as_mut().filter(|ais| !is_judged(ais)) {
            let graph = &self.model.graph;
            let sweep_cycles = 4.0 * graph.slots() as f64 + graph.weights() / 8.0;
            let cycles = (ais.chains as f64 * ais.steps as f64 * sweep_cycles).min(MAX_CHECK_CYCLES);
            let check = Effort { stderr: CHECK_STDERR, cycles: [cycles; 2], deadline: None };
            let is_higher = |other: Estimate| other.mean - ais.log_z.mean > 3.0 * other.stderr.hypot(ais.log_z.stderr);
            if is_higher(job.sampled(&unclamped, &[1.0], check)?.last().log_z) {
                let job = PartitionJob { key: job.key.child("in full"), ..*job };
                ais.log_z = job.sampled(&unclamped, &[1.0], Effort::DEFAULT)?.last().log_z;
                ais.has_missed_modes = true;
                if let Some(gap) = &mut found.reverse_gap {
                    gap.mean -= ais.log_z.mean - found.values[0];
                }
                found.values = vec![ais.log_z.mean];
            }
        }
        Ok(self.normalise(&free_energies, found))
    }

    fn exactly(&self, values: Vec<f64>) -> LogZ {
        LogZ { values, ais: None, reverse_gap: self.evaluation.is_bracketed.then_some(Estimate::default()) }
    }

    fn log_z(&self, method: Method, key: Key) -> Result<LogZ, Interrupted> {
        let Method::Ais { chains, steps } = method else { return Ok(self.exactly(self.exact_log_z()?)) };
        let ais = Ais::new(self, chains);
        let (values, estimate) = ais.anneal(chains, steps, key)?;
        let reverse_gap =
            self.evaluation.is_bracketed.then(|| ais.reverse_gap(&values, &estimate, key.child("reverse")));
        Ok(LogZ { values, ais: Some(estimate), reverse_gap: reverse_gap.transpose()? })
    }

    fn normalise(&self, free_energies: &[f64], LogZ { values: log_zs, ais, reverse_gap }: LogZ) -> Scores {
        let graph = &self.model.graph;
        let data = &self.evaluation.data;
        let base = base_model(graph, self.learned, Some(data));
        let values = free_energies.iter().zip(log_zs.iter().cycle()).map(|(free_energy, log_z)| -free_energy - log_z);
        let independent = independent_likelihoods(&base, data);
        let gains: Vec<f64> = values.clone().zip(&independent).map(|(a, b)| a - b).collect();
        Scores {
            partition_function: Some(PartitionFunction {
                log_z: if graph.is_conditional() { data.mean_of(&log_zs).mean } else { log_zs[0] },
                ais,
                baseline: data.mean_of(&independent).mean,
                gain_stderr: data.mean_of(&gains).stderr,
                reverse_gap,
            }),
            ..Scores::of(data, values.collect())
        }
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
