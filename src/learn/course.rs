//! A whole `learn` step: its start, its updates, its learning curve and its checkpoints.

use super::trainer::{Epoch, Snapshot, Trainer};
use crate::engine::SimdLevel;
use crate::evaluate::{entropy, evaluate};
use crate::exact::Split;
use crate::graph::{Evaluation, Examples, Method, Recipe, Score, TermKind, Training};
use crate::model::Model;
use crate::observer::{Interrupted, Observer, Unobserved};
use crate::plan::likelihood_work;
use crate::random::Key;

/// The curve has at most this many points where they are cheap, and the second number where they are not.
const CURVE_POINTS: [usize; 2] = [100, 10];
const CHEAP_WORK: f64 = 2e5;
const AFFORDABLE_WORK: f64 = 2e8;

/// A rough estimate, which tends to flatter, but shows a trend.
const QUICK_AIS: Method = Method::Ais { chains: 64, steps: Some(2000) };

pub struct Checkpoint {
    pub snapshot: Snapshot,
    pub curve: Vec<Epoch>,
}

/// Where checkpoints go.
pub trait Vault<E> {
    fn is_due(&self) -> bool;

    fn save(&mut self, checkpoint: &Checkpoint) -> Result<(), E>;
}

pub enum Halt<E> {
    Interrupted,
    Diverged {
        epoch: usize,
    },
    /// The checkpoint lacks this part.
    Unfit(String),
    Unsaved(E),
}

pub struct Trained {
    pub curve: Vec<Epoch>,
    /// How the curve was found, if there is one.
    pub method: Option<Method>,
    /// KL(data ‖ model), where it is exact and cheap.
    pub divergence: Option<f64>,
}

pub struct Course<'c> {
    pub name: &'c str,
    pub training: &'c Training,
    pub simd: SimdLevel,
    pub key: Key,
    pub observer: &'c dyn Observer,
}

impl Course<'_> {
    pub fn run<E>(
        &self,
        model: &mut Model,
        resumed: Option<Checkpoint>,
        vault: &mut dyn Vault<E>,
    ) -> Result<Trained, Halt<E>> {
        let (training, graph) = (self.training, model.graph.clone());
        start_from_base_rates(model, &training.data);
        let mut trainer = Trainer::new(&graph, model, training, self.simd, self.key);
        let mut curve = Vec::new();
        if let Some(checkpoint) = resumed {
            trainer.restore(&checkpoint.snapshot).map_err(Halt::Unfit)?;
            curve = checkpoint.curve;
        }
        let watched = self.watched(model);
        self.observer.begin(self.name, training.updates().saturating_sub(trainer.updates) as u64);
        while trainer.updates < training.updates() {
            let epoch = trainer.updates / training.batches() + 1;
            if trainer.updates.is_multiple_of(training.batches()) {
                let figure =
                    curve.last().map(|last: &Epoch| format!(", log p {:.2}", last.likelihood)).unwrap_or_default();
                self.observer.describe(&format!("{}: epoch {epoch} of {}{figure}", self.name, training.epochs));
            }
            if !trainer.update(model) {
                return Err(Halt::Diverged { epoch });
            }
            if let Some((evaluation, every)) = &watched
                && trainer.updates.is_multiple_of(training.batches())
                && (training.epochs - epoch).is_multiple_of(*every)
            {
                trainer.write_to(model);
                curve.push(Epoch { epoch, likelihood: self.score(model, evaluation) });
            }
            let progress = self.observer.advance(1);
            if progress.is_err() || vault.is_due() || trainer.updates == training.updates() {
                vault
                    .save(&Checkpoint { snapshot: trainer.snapshot(), curve: curve.clone() })
                    .map_err(Halt::Unsaved)?;
            }
            progress.map_err(|Interrupted| Halt::Interrupted)?;
        }
        trainer.write_to(model);
        let method =
            watched.and_then(
                |(evaluation, _)| if let Score::Likelihood(method) = evaluation.score { Some(method) } else { None },
            );
        let divergence = self.is_exact_within(model, &training.data, AFFORDABLE_WORK).then(|| {
            -entropy(&training.data)
                - self
                    .score(model, &Evaluation { score: Score::Likelihood(Method::Exact), data: training.data.clone() })
        });
        Ok(Trained { curve, method, divergence })
    }

    fn is_exact_within(&self, model: &Model, data: &Examples, work: f64) -> bool {
        likelihood_work(&model.graph, data.count()) + Split::of_all(&model.graph).work() <= work
            && data.0.coding().is_ok()
    }

    /// What the curve shows, and the epochs between its points. Training rows are scored only where that is cheap.
    fn watched(&self, model: &Model) -> Option<(Evaluation, usize)> {
        let data = self.training.validation.as_ref().unwrap_or(&self.training.data);
        let (method, points) = match &self.training.validation {
            _ if self.is_exact_within(model, data, CHEAP_WORK) => (Method::Exact, CURVE_POINTS[0]),
            None if self.is_exact_within(model, data, AFFORDABLE_WORK / 10.0) => (Method::Exact, CURVE_POINTS[1]),
            None => return None,
            Some(_) if Split::of_all(&model.graph).work() <= AFFORDABLE_WORK => (Method::Exact, CURVE_POINTS[1]),
            Some(_) => (QUICK_AIS, CURVE_POINTS[1]),
        };
        Some((
            Evaluation { score: Score::Likelihood(method), data: data.clone() },
            self.training.epochs.div_ceil(points),
        ))
    }

    fn score(&self, model: &Model, evaluation: &Evaluation) -> f64 {
        evaluate(model, evaluation, self.simd, self.key.child("curve"), &Unobserved)
            .map_or(f64::NAN, |scores| scores.mean.mean)
    }
}

/// Notes the data's base rates. In a model that has not learned yet, they also set the visible biases that have no values.
fn start_from_base_rates(model: &mut Model, data: &Examples) {
    let (rates, graph) = (data.base_rates(), &model.graph);
    let is_unset = |layer| {
        let mut terms = graph.energy.terms.iter().filter(|term| term.kind == TermKind::Bias(layer));
        graph.has_bias(layer) && terms.all(|term| matches!(term.values, Recipe::Unset))
    };
    for ((unit, kind), &rate) in graph.shown_units().zip(&rates) {
        if !model.has_learned && is_unset(graph.layer_of(unit)) {
            model.bias[unit] += kind.field_for(rate.into());
        }
    }
    (model.base_rates, model.has_learned) = (Some(rates), true);
}
