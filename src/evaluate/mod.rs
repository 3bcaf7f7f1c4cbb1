//! Scores rows under a model.

mod ais;

use std::collections::BTreeMap;

use rayon::prelude::*;

pub use ais::Annealed;

use crate::engine::SimdLevel;
use crate::exact::{Marginaliser, Split};
use crate::graph::{Evaluation, Examples, Method, Score};
use crate::model::Model;
use crate::observer::{Interrupted, Observer};
use crate::random::Key;
use crate::sample::Estimate;

pub struct Scores {
    /// One for each row; for features, one for each row and hidden unit.
    pub values: Vec<f64>,
    /// Its error is that of drawing the rows.
    pub mean: Estimate,
    pub normaliser: Option<Normaliser>,
}

/// What turned free energies into likelihoods.
pub struct Normaliser {
    pub log_z: f64,
    /// `None` if log Z is exact.
    pub annealed: Option<Annealed>,
    /// The mean log p of the rows under independent units with the base rates.
    pub baseline: f64,
}

pub fn evaluate(
    model: &Model,
    evaluation: &Evaluation,
    simd: SimdLevel,
    key: Key,
    observer: &dyn Observer,
) -> Result<Scores, Interrupted> {
    let (graph, data) = (&model.graph, &evaluation.data);
    let (marginaliser, hidden) = (Marginaliser::new(model), Split::of_hidden(graph));
    let hidden_units: Vec<usize> =
        graph.hidden_layers().into_iter().flat_map(|layer| graph.layers[layer].units()).collect();
    let rows = (0..data.count()).into_par_iter().map(|row| {
        let state = data.state(graph, row);
        observer.advance(0)?;
        Ok(if evaluation.score == Score::Features {
            let means = marginaliser.expectations(&hidden, &state, false).units;
            hidden_units.iter().map(|&unit| means[unit]).collect()
        } else {
            vec![-marginaliser.log_sum(&hidden, &state)]
        })
    });
    let mut values = rows.collect::<Result<Vec<Vec<f64>>, _>>()?.concat();
    let mut normaliser = None;
    if let Score::Likelihood(method) = evaluation.score {
        let rates = model.base_rates.clone().unwrap_or_else(|| data.base_rates());
        let annealed = match method {
            Method::Exact => None,
            Method::Ais { chains, steps } => Some(ais::anneal(model, &rates, chains, steps, simd, key, observer)?),
        };
        let exact = || marginaliser.log_sum(&Split::of_all(graph), &vec![0.0; graph.units()]);
        let log_z = annealed.as_ref().map_or_else(exact, |annealed| annealed.log_z.mean);
        values.iter_mut().for_each(|free_energy| *free_energy = -*free_energy - log_z);
        normaliser = Some(Normaliser { log_z, annealed, baseline: independent_likelihood(data, &rates) });
    }
    Ok(Scores { mean: Estimate::of(&values), values, normaliser })
}

fn independent_likelihood(data: &Examples, rates: &[f32]) -> f64 {
    let logs: Vec<[f64; 2]> = rates.iter().map(|&rate| [1.0 - f64::from(rate), rate.into()].map(f64::ln)).collect();
    let row = |row| logs.iter().enumerate().map(|(column, logs)| logs[data.chance(row, column) as usize]).sum::<f64>();
    (0..data.count()).map(row).sum::<f64>() / data.count() as f64
}

/// The entropy of the rows' own distribution. Its KL divergence from a model is minus this, minus their mean log p.
pub fn entropy(data: &Examples) -> f64 {
    let mut counts: BTreeMap<Vec<bool>, f64> = BTreeMap::new();
    for row in 0..data.count() {
        *counts.entry(data.0.row(row).map(|cell| cell == 1.0).collect()).or_default() += 1.0;
    }
    counts.values().map(|count| count / data.count() as f64).map(|share| -share * share.ln()).sum()
}
