//! Gradient ascent on the log-likelihood.

use super::ascent::Ascent;
use super::contrast::Contrast;
use super::course::{Course, Epoch, Halt, Learner, Vault};
use super::curve::{Watch, divergence};
use super::gradient::Gradient;
use crate::engine::batch::{Kernels, Matrix};
use crate::evaluate::variational::typical_means;
use crate::graph::{Examples, GradientRule, Method, Recipe, Role, TermKind, Training};
use crate::model::Model;
use crate::sample::Network;

#[derive(Default)]
pub struct Trained {
    pub curve: Vec<Epoch>,
    /// How the curve's log Z was found, if it needed one.
    pub method: Option<Method>,
    /// Whether the curve is of a lower bound.
    pub is_bound: bool,
    /// KL(data ‖ model), where it is exact and cheap.
    pub divergence: Option<f64>,
    /// What independent units score, if the curve ends far below that.
    pub unreached_baseline: Option<f64>,
}

pub fn train<E>(course: &Course, model: &mut Model, vault: &mut dyn Vault<E>) -> Result<Trained, Halt<E>> {
    let (training, graph) = (course.training, model.graph.clone());
    let resumed = vault.begin(course.name, model, training).map_err(Halt::Vault)?;
    start_from_base_rates(model, &training.data);
    let kernels = Kernels { simd: course.simd, is_threaded: true };
    let network = Network::new(&graph, model, kernels);
    let mut trainer = Trainer {
        ascent: Ascent::new(&network, training, kernels),
        gradient: Gradient::zeros(&network),
        contrast: Contrast::new(&network, training, kernels, course.key.child("chains")),
        watch: Watch::choose(&network, training),
        course,
        network,
        model,
        kernels,
    };
    if training.is_mean_field {
        trainer.ascent.offsets = typical_means(&trainer.network, &training.data, kernels);
    }
    let curve = course.run(&mut trainer, resumed, vault)?;
    let Trainer { network, watch, model, .. } = trainer;
    network.write_to(model);
    model.is_plain_stack = false;
    if !model.is_bounded() {
        return Err(Halt::Unbounded);
    }
    let unreached_baseline =
        watch.as_ref().zip(curve.last()).and_then(|(watch, last)| watch.unreached_baseline(model, last.likelihood));
    let (method, is_bound) = (watch.as_ref().map(|watch| watch.method), watch.is_some_and(|watch| watch.is_bound()));
    Ok(Trained { curve, method, is_bound, unreached_baseline, divergence: divergence(course, model) })
}

/// Notes what the rows were like. In a model that has not learned yet, their base rates also set the visible biases that
/// have no values.
pub fn start_from_base_rates(model: &mut Model, data: &Examples) {
    let graph = model.graph.clone();
    for id in graph.layers_where(|layer| layer.role == Role::Visible) {
        let (layer, rates) = (&graph.layers[id], data.base_rates(&graph, id));
        let mut terms = graph.energy.terms.iter().filter(|term| term.kind == TermKind::Bias(id));
        if !model.has_learned && graph.has_bias(id) && terms.all(|term| matches!(term.values, Recipe::Unset)) {
            model.bias[layer.slots()]
                .iter_mut()
                .zip(&rates)
                .for_each(|(bias, &rate)| *bias += layer.kind.field_for(rate.into()));
        }
        model.base_rates[id] = Some(rates);
    }
    (model.scaling, model.has_learned) = (data.scaling(), true);
}

struct Trainer<'t> {
    course: &'t Course<'t>,
    network: Network<'t>,
    /// Where the exact rule and the curve get the weights in f64.
    model: &'t mut Model,
    ascent: Ascent,
    gradient: Gradient,
    contrast: Contrast<'t>,
    watch: Option<Watch>,
    kernels: Kernels,
}

impl Learner for Trainer<'_> {
    fn update(&mut self, rows: &[usize], number: usize) -> bool {
        let training: &Training = self.course.training;
        if training.rule == GradientRule::Exact {
            self.network.write_to(self.model);
            self.gradient = Gradient::exact(&self.network, self.model, &training.data, rows);
        } else {
            let key = self.course.key.child(&number.to_string());
            let (seen, dreamt) = self.contrast.phases(&self.network, rows, &self.ascent.offsets, key);
            self.gradient.estimate(&self.network, &seen, &dreamt, self.kernels);
            self.contrast.take_back(seen.into_iter().chain(dreamt));
        }
        self.ascent.step(&mut self.network, &mut self.gradient, training, number)
    }

    fn for_each_array(&mut self, visit: &mut dyn FnMut(String, &mut Matrix)) {
        for (index, link) in self.network.links.iter_mut().enumerate() {
            visit(format!("weights.{index}"), &mut link.weights);
            link.refresh(self.kernels);
        }
        for (layer, (biases, offsets)) in self.network.biases.iter_mut().zip(&mut self.ascent.offsets).enumerate() {
            visit(format!("biases.{layer}"), biases);
            visit(format!("offsets.{layer}"), offsets);
        }
        for layer in self.network.remembered_layers() {
            visit(format!("chains.{layer}"), &mut self.contrast.chains[layer]);
        }
        self.ascent.moments.iter_mut().enumerate().for_each(|(index, moments)| moments.for_each_array(index, visit));
    }

    fn points(&self) -> usize {
        self.watch.as_ref().map_or(0, |watch| watch.points)
    }

    fn score(&mut self, epoch: usize) -> Epoch {
        self.network.write_to(self.model);
        let likelihood = self.watch.as_ref().map_or(f64::NAN, |watch| watch.score(self.course, self.model));
        Epoch { epoch, likelihood, accuracy: None }
    }
}
