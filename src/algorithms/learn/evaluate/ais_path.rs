//! The distributions that AIS passes through, and a Gibbs sweep at any of them.

use ebmc_core::graph::{LayerId, Role};
use ebmc_core::model::{PairModel, PairWeights, TemperingPath};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_engine::AnyEngine;
use ebmc_engine::batch::{Matrix, RowRngs};

use crate::learn::network::{Network, Particles, Path, Tempered, add_scaled};
use crate::partition::FieldPath;
use crate::plan::KernelPlan;

/// Makes one sweep at the first of two points, each from 0 to 1 along the path. Returns what each new state gains in
/// log weight on moving to the second.
type Step<'s> = dyn FnMut([f64; 2]) -> Vec<f64> + 's;

pub enum AisPath {
    Products(Path),
    Kernel(Box<FieldPath>),
}

impl AisPath {
    /// A kernel takes only the straight path from `base`.
    pub fn new(
        model: &PairModel,
        base: &PairWeights,
        learned: Option<&TemperingPath>,
        plan: Option<KernelPlan>,
    ) -> Self {
        match plan.filter(|_| learned.is_none() && !model.graph.has_learned_variances()) {
            Some(plan) => Self::Kernel(Box::new(FieldPath::new(modelled_part(model), &base.bias, plan))),
            None => Self::Products(Path::new(base, learned)),
        }
    }

    /// Takes a [`Step`] between each pair of points, and returns each particle's log importance weight. Only products
    /// leave the last states in the particles.
    pub fn log_weights(
        &self,
        network: &Network,
        particles: &mut Particles,
        points: impl Iterator<Item = [f64; 2]>,
        rngs: &mut RowRngs,
        observer: &dyn Observer,
    ) -> Result<Vec<f64>, Interrupted> {
        const PROGRESS_INTERVAL: usize = 50;
        let mut log_weights = vec![0.0; particles.count()];
        self.with_step(network, particles, rngs, |step| {
            for (index, points) in points.enumerate() {
                add_scaled(&mut log_weights, 1.0, step(points));
                if index % PROGRESS_INTERVAL == 0 {
                    observer.advance((PROGRESS_INTERVAL * log_weights.len()) as u64)?;
                }
            }
            Ok(log_weights)
        })
    }

    fn with_step<R>(
        &self,
        network: &Network,
        particles: &mut Particles,
        rngs: &mut RowRngs,
        run: impl FnOnce(&mut Step) -> R,
    ) -> R {
        match self {
            Self::Products(path) => {
                let context = particles.context;
                let fixed_fields = fixed_fields(network, particles);
                run(&mut |points| {
                    let [from, to] = points.map(|point| path.at(network, point * path.gaps() as f64, context));
                    step(network, particles, &fixed_fields, [&from, &to], rngs)
                })
            }
            Self::Kernel(path) => {
                let start = |engine: &AnyEngine| particles.to_chains(network.graph, engine, None, rngs);
                let (result, _) = path.with_sweep(start, &network.sweep_order, |sweep| {
                    run(&mut |[from, to]| sweep(from as f32).into_iter().map(|gap| (to - from) * gap).collect())
                });
                result
            }
        }
    }
}

/// The model without its constant and its inputs' own terms.
fn modelled_part(model: &PairModel) -> PairWeights {
    let graph = &model.graph;
    let is_input = |layer: LayerId| graph.layers[layer].role == Role::Input;
    let mut part = PairWeights::zero(graph.clone());
    part.couplings.clone_from(&model.couplings);
    part.couplings.retain(|coupling| !coupling.layers().into_iter().all(is_input));
    for layer in graph.modelled_layers() {
        part.bias[graph.layers[layer].slots()].copy_from_slice(model.biases(layer));
    }
    part
}

/// For each layer of a sweep, the fields from its biases and the inputs.
fn fixed_fields(network: &Network, particles: &mut Particles) -> Vec<Matrix> {
    let mut fields = Vec::new();
    for &layer in &network.sweep_order {
        particles.scratch[layer].broadcast(&network.biases[layer]);
        particles.add_fields(network, layer, |other| !network.sweep_order.contains(&other));
        fields.push(particles.scratch[layer].clone());
    }
    fields
}

fn step(
    network: &Network,
    particles: &mut Particles,
    fixed_fields: &[Matrix],
    [from, to]: [&Tempered; 2],
    rngs: &mut RowRngs,
) -> Vec<f64> {
    let context = particles.context;
    let beta_change = f64::from(to.beta - from.beta);
    let mut gains = vec![0.0; particles.count()];
    let mut add = |factor, dots| add_scaled(&mut gains, factor, dots);
    for (position, (&layer, fixed)) in network.sweep_order.iter().zip(fixed_fields).enumerate() {
        // Each pair of layers is counted when the later of the two is drawn, since both are final by then.
        let (earlier, later): (&[LayerId], _) = network.sweep_order.split_at(position);
        particles.scratch[layer].clone_from(fixed);
        particles.add_fields(network, layer, |other| earlier.contains(&other));
        let earlier_fields = (position > 0).then(|| particles.scratch[layer].clone());
        particles.add_fields(network, layer, |other| later.contains(&other));
        particles.draw(network, layer, from.activation(network.graph, layer), rngs);
        let values = particles.values(layer);
        add(beta_change, context.row_dots(values, earlier_fields.as_ref().unwrap_or(fixed)));
        add(1.0, context.row_dots(values, &context.deviations(&to.fields[layer], &from.fields[layer])));
        if let (Some(from), Some(to)) = (&from.precisions[layer], &to.precisions[layer]) {
            let copies = f64::from(network.graph.layers[layer].copies);
            add(-0.5 / copies, context.weighted_squares(values, &context.deviations(to, from)));
        }
        if !network.lateral_blocks(layer).is_empty() {
            particles.scratch[layer].clear();
            particles.add_fields(network, layer, |other| other == layer);
            add(0.5 * beta_change, context.row_dots(particles.values(layer), &particles.scratch[layer]));
        }
    }
    gains
}
