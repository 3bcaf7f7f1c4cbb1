//! Scores rows under a model that is not one of pairs. Each sum over the units that a row leaves free is a partition
//! function, and so is found as `evaluate free_energy` finds one.

use ebmc_core::graph::{Evaluation, Examples, Method, Score};
use ebmc_core::model::Failure;
use ebmc_core::statistics::Estimate;
use rayon::prelude::*;

use super::ais::{AisEstimate, TARGET_STDERR};
use super::baseline::{base_model, independent_likelihoods};
use super::scores::{PartitionFunction, Scores};
use crate::learn::formulas::{Condition, Conditions, require_feasible};
use crate::partition::{Algorithm, Effort, PartitionJob, Summed};

/// The most that the exact sums may take in all, unless they are asked for.
const AUTO_NANOSECONDS: f64 = 2e10;

/// For `likelihood` and `features`.
pub fn evaluate_formulas(evaluation: &Evaluation, job: &PartitionJob) -> Result<Scores, Failure> {
    let data = &evaluation.data;
    let graph = job.model.graph();
    require_feasible(job.model, data)?;
    job.observer.begin("scoring the rows", data.count as u64);
    // A row of weight 0 is scored like any other.
    let conditions = Conditions::of(graph, &Examples { weights: None, ..data.clone() }, 0..data.count);
    let summer = Summer { evaluation, job };
    let Score::Likelihood(_) = evaluation.score else {
        let hidden = graph.hidden_layers();
        let of_hidden =
            |it: Summed| hidden.iter().flat_map(|&id| &it.means[graph.layers[id].slots()]).copied().collect();
        let features: Vec<Vec<f64>> = summer.each(&conditions.rows, "row", of_hidden)?;
        return Ok(Scores::of(data, conditions.places.iter().flat_map(|&place| &features[place]).copied().collect()));
    };
    let of_rows = summer.log_zs(&conditions.rows, "row")?;
    let of_inputs = summer.log_zs(&conditions.inputs, "inputs")?;
    let mut inputs_of = vec![0; conditions.rows.len()];
    for (inputs, rows) in conditions.rows_of.iter().enumerate() {
        rows.iter().for_each(|&row| inputs_of[row] = inputs);
    }
    let log_zs: Vec<f64> = conditions.places.iter().map(|&place| of_inputs[inputs_of[place]].0.mean).collect();
    let values: Vec<f64> =
        conditions.places.iter().zip(&log_zs).map(|(&place, log_z)| of_rows[place].0.mean - log_z).collect();
    let independent = independent_likelihoods(&base_model(graph, &job.model.learned, Some(data)), data);
    let gains: Vec<f64> = values.iter().zip(&independent).map(|(own, baseline)| own - baseline).collect();
    let log_z = data.mean_of(&log_zs).mean;
    let all = conditions.rows.iter().zip(&of_rows).chain(conditions.inputs.iter().zip(&of_inputs));
    let stderr = all.clone().fold(0.0, |error: f64, (condition, sum)| error.hypot(condition.weight * sum.0.stderr))
        / data.count as f64;
    let ais = all.filter_map(|(_, sum)| sum.1).reduce(|a, b| if b.has_collapsed() { b } else { a });
    let partition_function = PartitionFunction {
        log_z,
        ais: ais.map(|ais| AisEstimate { log_z: Estimate { mean: log_z, stderr }, ..ais }),
        baseline: data.mean_of(&independent).mean,
        gain_stderr: data.mean_of(&gains).stderr,
        reverse_gap: None,
    };
    Ok(Scores { partition_function: Some(partition_function), ..Scores::of(data, values) })
}

struct Summer<'s> {
    evaluation: &'s Evaluation,
    job: &'s PartitionJob<'s>,
}

impl Summer<'_> {
    /// Each with how it was sampled, unless it is exact.
    fn log_zs(&self, conditions: &[Condition], name: &str) -> Result<Vec<(Estimate, Option<AisEstimate>)>, Failure> {
        let model = self.job.model;
        let (whole, partial): (Vec<_>, Vec<_>) = conditions.iter().cloned().partition(Condition::is_whole);
        let of_whole = whole.par_iter().map(|row| {
            self.job.observer.advance(1)?;
            match model.energy_of(&model.graph().by_slot(row.values.iter().map(|&value| value.into()))) {
                energy if energy.is_finite() => Ok((Estimate { mean: -energy, stderr: 0.0 }, None)),
                _ => Err(Failure::not_finite(model.graph(), &row.values)),
            }
        });
        let mut of_whole = of_whole.collect::<Result<Vec<_>, _>>()?.into_iter();
        let mut of_partial =
            self.each(&partial, name, |summed| (summed.last().log_z, sampling_of(&summed)))?.into_iter();
        Ok(conditions.iter().filter_map(|it| if it.is_whole() { of_whole.next() } else { of_partial.next() }).collect())
    }

    fn each<T: Send>(
        &self,
        conditions: &[Condition],
        name: &str,
        read: impl Fn(Summed) -> T + Sync,
    ) -> Result<Vec<T>, Failure> {
        let count = conditions.len() as f64;
        let is_exact = self.evaluation.score == Score::Likelihood(Method::Exact);
        let nanoseconds = if self.evaluation.may_eliminate { AUTO_NANOSECONDS / count.sqrt() } else { 0.0 };
        let sum = |condition: &Condition| {
            let key = self.job.key.child(&format!("{name} {}", condition.row));
            let memory = self.job.memory / count.min(self.job.settings.threads as f64);
            let job = PartitionJob { key, memory, ..*self.job };
            let clamped = condition.clamped(job.model.graph()).expect("the checker gives formulas only states");
            let summed = if is_exact {
                job.exact(&clamped, &[1.0], f64::INFINITY).and_then(|summed| summed.ok_or(Failure::Intractable))
            } else {
                job.log_z(&clamped, nanoseconds, Effort { stderr: TARGET_STDERR, ..Effort::DEFAULT }.shared_by(count))
            };
            summed.map(&read).map_err(|failure| match failure {
                Failure::Infeasible => Failure::InfeasibleData { broken: None, row: condition.row + 1 },
                other => other,
            })
        };
        conditions.par_iter().map(sum).collect::<Vec<_>>().into_iter().collect()
    }
}

/// A doubt of the sum is reported as too few effective chains.
fn sampling_of(summed: &Summed) -> Option<AisEstimate> {
    let (chains, steps) = match summed.algorithm {
        Algorithm::Annealing { runs, chains, steps } => (runs * chains, steps),
        Algorithm::MiniBuckets { runs, draws } => (runs * draws, 1),
        Algorithm::Enumeration | Algorithm::Layers | Algorithm::Elimination { .. } => return None,
    };
    let effective_chains = if summed.doubts.is_empty() { chains as f64 } else { 1.0 };
    Some(AisEstimate { log_z: summed.last().log_z, chains, steps, effective_chains, has_missed_modes: false })
}
