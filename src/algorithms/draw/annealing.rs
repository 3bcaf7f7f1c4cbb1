//! Anneals independent particles along the path that `fit` has learned, and resamples them by their importance weights.

use ebmc_core::graph::LayerId;
use ebmc_core::model::{Failure, PairModel, TemperingPath};
use ebmc_core::observer::Interrupted;
use ebmc_core::statistics::{effective_count, systematic_sample};
use ebmc_engine::batch::BatchContext;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::budget::Budget;
use super::job::{DrawJob, DrawMethod, Drawn};
use crate::learn::evaluate::{AisPath, base_model, in_groups};
use crate::learn::network::{Network, Particles};
use crate::sample::{FeasibleStarts, Warning};

const PILOT_PARTICLES: usize = 128;
const FIRST_STEPS: usize = 100;
/// With this many particles for each draw, few are drawn twice.
const OVERSAMPLING: usize = 2;
/// The steps are raised until the effective particles are this share of them all.
const EFFECTIVE_SHARE: f64 = 0.7;
/// These part the copies of a particle.
const FINAL_SWEEPS: usize = 50;

#[derive(Clone)]
struct Particle {
    log_weight: f64,
    /// A value for each unit.
    state: Vec<f32>,
}

pub fn draw(job: &DrawJob, model: &PairModel, path: &TemperingPath, budget: &mut Budget) -> Result<Drawn, Failure> {
    let graph = &model.graph;
    let observer = job.context.observer;
    let context = BatchContext { simd: job.context.simd, is_threaded: false };
    let network = Network::new(graph, model, context);
    let path = AisPath::new(model, &base_model(graph, &job.model.learned, None), Some(path), None);
    let layers: Vec<LayerId> = (0..graph.layers.len()).collect();
    let anneal = |count: usize, steps: usize, name: &str| -> Result<Vec<Particle>, Interrupted> {
        observer.end();
        observer.begin(&format!("annealing in {steps} steps"), (count * steps) as u64);
        in_groups(count, job.context.key.child(name), |group, rngs| {
            let mut particles = Particles::zeros(graph, group.len(), context);
            let points = (0..steps).map(|step| [step, step + 1].map(|step| step as f64 / steps as f64));
            let log_weights = path.log_weights(&network, &mut particles, points, rngs, observer)?;
            let slots = particles.rows(&layers);
            let states = slots.chunks(graph.slots()).map(|slots| graph.encoded(&graph.by_unit(slots)));
            Ok(log_weights.into_iter().zip(states).map(|(log_weight, state)| Particle { log_weight, state }).collect())
        })
    };
    let count = job.step.chains_per_row;
    let particle_count = (OVERSAMPLING * count).max(PILOT_PARTICLES);
    let step_cycles = 2.0 * network.sweep_cycles();
    let mut steps = FIRST_STEPS;
    loop {
        let pilot = anneal(PILOT_PARTICLES, steps, &format!("pilot {steps}"))?;
        budget.spend((PILOT_PARTICLES * steps) as f64 * step_cycles);
        let affordable = (budget.left() / step_cycles) as usize / (particle_count + PILOT_PARTICLES);
        if effective_count(&weights(&pilot)) >= EFFECTIVE_SHARE * PILOT_PARTICLES as f64 || affordable < 2 * steps {
            steps = affordable.clamp(steps, 2 * steps);
            break;
        }
        steps *= 2;
    }
    let particles = anneal(particle_count, steps, "particles")?;
    let weights = weights(&particles);
    let mut stream = job.context.key.child("resampling").stream(0);
    let mut chosen = systematic_sample(weights.iter().copied(), count, stream.random());
    chosen.shuffle(&mut stream);
    let starts =
        FeasibleStarts::given(graph.units(), chosen.into_iter().map(|index| particles[index].state.iter().copied()));
    let mut drawn = job.finish(DrawMethod::Annealing(steps), starts, FINAL_SWEEPS)?;
    let effective = effective_count(&weights);
    if effective < particle_count as f64 / 4.0 {
        drawn.sampled.statistics.are_independent = Some(false);
        drawn.sampled.warnings.push(Warning::FewIndependent(count.min(effective as usize)));
    }
    Ok(drawn)
}

fn weights(particles: &[Particle]) -> Vec<f64> {
    let largest = particles.iter().map(|particle| particle.log_weight).fold(f64::NEG_INFINITY, f64::max);
    particles.iter().map(|particle| (particle.log_weight - largest).exp()).collect()
}
