//! The positive and the negative phase of `cd` and `pcd`, for a model with formulas.

use std::sync::{Mutex, MutexGuard, PoisonError};

use ebmc_core::graph::{GradientRule, Graph, Role};
use ebmc_core::model::{Failure, Model};
use ebmc_core::random::Key;
use ebmc_engine::batch::Matrix;
use ebmc_engine::formula::{Evaluator, Lanes, Statistics};
use ebmc_engine::{AnyEngine, VALUE_LANES, Vector};
use nalgebra::DVector;
use rand::RngExt;

use super::conditions::row_values;
use super::energy::LinearEnergy;
use crate::learn::job::TrainingJob;
use crate::learn::phases::{MIN_INFERENCE_SWEEPS, first_rows};
use crate::plan::KernelPlan;
use crate::sample::{Draws, Ensemble, Origin};

/// The persistent chains are started this many at a time.
const STARTED_AT_ONCE: usize = 1024;

pub struct Phases<'p> {
    job: &'p TrainingJob<'p>,
    energy: &'p LinearEnergy,
    statistics: Statistics<'p>,
    plan: KernelPlan,
    /// Those that infer the hidden units and the unknown cells of a row.
    inference_sweeps: usize,
    /// The persistent chains, as chains x units. The first update starts them at rows.
    pub chains: Matrix,
    buffers: Buffers,
}

/// Space for the statistics of sixteen chains. It is kept, since fresh pages cost more than filling them.
type Buffers = Mutex<Vec<Vec<Lanes>>>;

/// The mean and the variance of each statistic over some chains.
type Moments = [DVector<f64>; 2];

impl<'p> Phases<'p> {
    pub fn new(job: &'p TrainingJob, energy: &'p LinearEnergy) -> Self {
        let training = job.training;
        let graph = &*energy.graph;
        let is_hidden = roles(graph, |role| role == Role::Hidden);
        let is_coupled =
            training.data.has_unknown || energy.independent_blocks(&is_hidden).iter().any(|it| it.len() > 1);
        let has_fractions = graph.is_conditional() && graph.formulas.general().is_none();
        Self {
            job,
            energy,
            statistics: Statistics::new(&energy.terms, &graph.layers),
            plan: KernelPlan::new(graph, training.negative_chains(graph).div_ceil(2), has_fractions, job.simd),
            inference_sweeps: if is_coupled { training.k.max(MIN_INFERENCE_SWEEPS) } else { 1 },
            chains: Matrix::zeros(training.persistent_chains(), graph.units()),
            buffers: Buffers::default(),
        }
    }

    /// The gradient of the mean log-likelihood, and the variance of each statistic under the model.
    pub fn estimate(
        &mut self,
        model: &Model,
        rows: &[usize],
        update: usize,
    ) -> Result<(DVector<f64>, DVector<f64>), Failure> {
        let Self { job, energy, statistics, plan, inference_sweeps, chains, buffers } = self;
        let training = job.training;
        let graph = &*energy.graph;
        let key = job.key.child(&update.to_string());
        plan.with_engine(model, |engine| {
            let phase = Phase { job, model, engine, energy, statistics, buffers };
            if update == 0 {
                for (index, rows) in first_rows(graph, training, job.key).chunks(STARTED_AT_ONCE).enumerate() {
                    let (ensemble, _) =
                        phase.given_rows(rows, *inference_sweeps, key.child(&format!("start {index}")))?;
                    for chain in 0..rows.len() {
                        chains.set_row(STARTED_AT_ONCE * index + chain, &Vec::from_iter(ensemble.state(chain)));
                    }
                }
            }
            let (positive, [given_rows, _]) = phase.given_rows(rows, *inference_sweeps, key.child("rows"))?;
            let numbers: Vec<usize> = match training.rule {
                GradientRule::Pcd if graph.is_conditional() => rows.into(),
                GradientRule::Pcd => (0..training.chains).collect(),
                _ => Vec::new(),
            };
            let mut states = vec![vec![0.0; graph.units()]; numbers.len()];
            states.iter_mut().zip(&numbers).for_each(|(state, &chain)| chains.read_row(chain, state));
            if numbers.is_empty() {
                states.extend((0..rows.len()).map(|chain| positive.state(chain).collect()));
            }
            // A few chains would say nothing of the variances, and copies of them fill lanes that are idle anyway.
            let states = states.iter().cycle().take(states.len() * (VALUE_LANES / states.len()).max(1));
            let is_free = roles(graph, |role| role != Role::Input);
            let origins: Vec<Origin> = states.map(|values| Origin { values, is_free: &is_free }).collect();
            let (negative, [means, variances]) = phase.run(&origins, training.k, key.child("chains"))?;
            for (index, &chain) in numbers.iter().enumerate() {
                chains.set_row(chain, &Vec::from_iter(negative.state(index)));
            }
            Ok((means - given_rows, variances))
        })
    }
}

/// For each unit, whether its role meets the test.
fn roles(graph: &Graph, test: fn(Role) -> bool) -> Vec<bool> {
    graph.layers.iter().flat_map(|layer| std::iter::repeat_n(test(layer.role), layer.size())).collect()
}

struct Phase<'p> {
    job: &'p TrainingJob<'p>,
    model: &'p Model,
    engine: &'p AnyEngine<'p>,
    statistics: &'p Statistics<'p>,
    energy: &'p LinearEnergy,
    buffers: &'p Buffers,
}

impl Phase<'_> {
    fn spare(&self) -> MutexGuard<'_, Vec<Vec<Lanes>>> {
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A chain for each row, which draws what the row leaves free. A cell that is a mean is drawn too.
    fn given_rows(&self, rows: &[usize], sweeps: usize, key: Key) -> Result<(Ensemble, Moments), Failure> {
        let graph = &*self.energy.graph;
        let data = &self.job.training.data;
        let mut states: Vec<Vec<f32>> = rows.iter().map(|&row| row_values(graph, data, row)).collect();
        let mut stream = key.child("means").stream(0);
        let drawn =
            graph.layers.iter().filter(|it| data.has_means && it.role == Role::Visible && it.kind.is_two_valued());
        for layer in drawn {
            for value in states.iter_mut().flat_map(|state| &mut state[layer.units()]).filter(|value| !value.is_nan()) {
                let is_on = layer.kind.low() + layer.kind.span() * stream.random::<f64>() < f64::from(*value);
                *value = layer.kind.value(is_on).into();
            }
        }
        let free: Vec<Vec<bool>> =
            states.iter().map(|state| state.iter().map(|value| value.is_nan()).collect()).collect();
        let origins: Vec<Origin> =
            states.iter().zip(&free).map(|(values, is_free)| Origin { values, is_free }).collect();
        let sweeps = if free.iter().any(|free| free.contains(&true)) { sweeps } else { 0 };
        self.run(&origins, sweeps, key).map_err(|failure| failure.of_data(|chain| rows[chain]))
    }

    fn run(&self, origins: &[Origin], sweeps: usize, key: Key) -> Result<(Ensemble, Moments), Failure> {
        let TrainingJob { simd, observer, .. } = *self.job;
        let count = self.energy.count;
        let draws = Draws { warmup: 0, interval: sweeps, count: 1, simd, key, observer };
        let mut ensemble = Ensemble::new(self.model, origins, draws)?;
        let zeros = || {
            let statistics = self.spare().pop().unwrap_or_else(|| vec![Lanes::ZERO; count + LinearEnergy::EXTRA]);
            (vec![[0.0; 2]; count], statistics, Evaluator::new(simd))
        };
        let add = |(sums, statistics, evaluator): &mut (Vec<[f64; 2]>, Vec<Lanes>, Evaluator),
                   [_, block]: [usize; 2],
                   values: &[Vector]| {
            evaluator.statistics(self.statistics, values, statistics);
            evaluator.add_moments(statistics, origins.len() - block * VALUE_LANES, sums);
        };
        let parts = ensemble.run((self.model, self.engine), draws, zeros, add)?;
        let [means, squares] = [0, 1].map(|power| {
            DVector::from_fn(count, |index, _| {
                parts.iter().map(|part| part.0[index][power]).sum::<f64>() / origins.len() as f64
            })
        });
        self.spare().extend(parts.into_iter().map(|(_, statistics, _)| statistics));
        let variances = squares.zip_map(&means, |square, mean| (square - mean * mean).max(0.0));
        Ok((ensemble, [means, variances]))
    }
}
