//! log p of each row: minus its free energy, less log Z. With inputs, each row has a Z of its own.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::{AisEstimate, Scores, Scoring, ais};
use crate::exact::{Marginalisation, Walk, Wiring};
use crate::graph::{Examples, Graph, Method, Role, UnitKind};
use crate::model::{PairModel, sum_out};
use crate::observer::Interrupted;
use crate::random::Key;

/// What turned free energies into likelihoods.
pub struct PartitionFunction {
    /// With inputs, its mean over the rows.
    pub log_z: f64,
    /// `None` if log Z is exact.
    pub ais_estimate: Option<AisEstimate>,
    pub baseline: f64,
}

impl Scoring<'_> {
    pub(super) fn likelihood(&self, method: Method, key: Key) -> Result<Scores, Interrupted> {
        let (graph, data) = (&self.model.graph, &self.evaluation.data);
        let (free_energies, base) = (self.free_energies()?, base_fields(self.model, data));
        let (logs, ais_estimate) = match method {
            Method::Exact => (self.exact_log_z()?, None),
            Method::Ais { chains, steps } => {
                let (logs, ais_estimate) = ais::anneal(self, &base, chains, steps, key)?;
                (logs, Some(ais_estimate))
            }
        };
        let values = free_energies.iter().zip(logs.iter().cycle()).map(|(free_energy, log_z)| -free_energy - log_z);
        let (log_z, baseline) =
            (logs.iter().sum::<f64>() / logs.len() as f64, independent_likelihood(graph, data, &base));
        Ok(Scores {
            partition_function: Some(PartitionFunction { log_z, ais_estimate, baseline }),
            ..Scores::of(values.collect())
        })
    }

    fn exact_log_z(&self) -> Result<Vec<f64>, Interrupted> {
        let (graph, split) = (&self.model.graph, Marginalisation::of_model(&self.model.graph));
        if !graph.is_conditional() {
            let wiring = Wiring::new(self.model);
            return Ok(vec![Walk::new(&wiring, split).log_sum(&wiring.walker(&vec![0.0; graph.slots()]))]);
        }
        self.observer.end();
        self.observer.begin("log Z of each row", self.evaluation.data.count as u64);
        self.summed(split, |walk, state| vec![walk.log_sum(&walk.wiring.walker(&graph.inputs_of(state)))])
    }
}

/// For each slot, the field of an independent unit with its base rate. A model that has not learned takes those from the
/// rows.
fn base_fields(model: &PairModel, data: &Examples) -> Vec<f64> {
    let (graph, mut fields) = (&model.graph, vec![0.0; model.slots()]);
    for (id, layer) in graph.layers.iter().enumerate().filter(|(_, layer)| layer.role == Role::Visible) {
        let rates = model.learned.base_rates[id].clone().unwrap_or_else(|| data.base_rates(graph, id));
        fields[layer.slots()]
            .iter_mut()
            .zip(rates)
            .for_each(|(field, rate)| *field = layer.kind.field_for(rate.into()));
    }
    fields
}

/// log Z of independent units with these fields.
pub fn independent_log_z(graph: &Graph, fields: &[f64], counts: impl Fn(Role) -> bool) -> f64 {
    let layers = graph.layers.iter().filter(|layer| counts(layer.role));
    let units =
        layers.flat_map(|layer| fields[layer.slots()].chunks(layer.kind.slots()).map(move |unit| (layer, unit)));
    units.map(|(layer, unit)| f64::from(layer.copies) * sum_out(layer.kind, &mut unit.to_vec())).sum()
}

/// The mean log p of the rows under independent units with the base rates.
pub fn baseline(model: &PairModel, data: &Examples) -> f64 {
    independent_likelihood(&model.graph, data, &base_fields(model, data))
}

fn independent_likelihood(graph: &Graph, data: &Examples, fields: &[f64]) -> f64 {
    let fall = |row| {
        let state = data.state(graph, row);
        let layers = graph.layers.iter().filter(|layer| layer.role == Role::Visible);
        let terms = layers.flat_map(|layer| {
            let curvature = if layer.kind == UnitKind::Gaussian { 0.5 / f64::from(layer.copies) } else { 0.0 };
            state[layer.slots()].iter().zip(&fields[layer.slots()]).map(move |(x, field)| x * (field - curvature * x))
        });
        terms.sum::<f64>()
    };
    (0..data.count).map(fall).sum::<f64>() / data.count as f64
        - independent_log_z(graph, fields, |role| role == Role::Visible)
}

/// The entropy of the rows' own distribution, given their inputs. Its KL divergence from a model is minus this, minus
/// their mean log p.
pub fn entropy(graph: &Graph, data: &Examples) -> f64 {
    let entropy_of = |part: &dyn Fn(Vec<f64>) -> Vec<f64>| {
        // By digest, so that the rows are not held a second time.
        let mut counts: BTreeMap<[u8; 32], f64> = BTreeMap::new();
        for row in 0..data.count {
            let cells: Vec<_> = part(data.state(graph, row)).into_iter().map(f64::to_le_bytes).collect();
            *counts.entry(Sha256::digest(cells.as_flattened()).into()).or_default() += 1.0;
        }
        counts.values().map(|count| count / data.count as f64).map(|share| -share * share.ln()).sum::<f64>()
    };
    entropy_of(&|state| state) - entropy_of(&|state| graph.inputs_of(state))
}
