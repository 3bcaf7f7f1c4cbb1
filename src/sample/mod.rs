//! Runs a `simulate` step: groups of chains in parallel, joined in the order of the chains.

mod concerns;
mod feedforward;
mod group;
mod means;
mod network;
mod particles;
mod recall;
mod settling;
mod start;
mod states;
mod statistics;
mod trace;
mod word;

use rayon::prelude::*;

pub use concerns::Concern;
pub use feedforward::{Dropout, Feedforward, Passage};
pub use network::{Form, Link, Network, by_layer};
pub use particles::{Particles, Precision};
pub use recall::{Recall, Verdict, recall};
pub use settling::{Ending, Rest};
pub use states::States;
pub use statistics::{Estimate, Statistics};
pub use trace::Trace;

use crate::engine::{Engine, Kernel, Measurement, Sampler, SimdLevel, ValueEngine};
use crate::graph::{Schedule, Simulation};
use crate::model::{BitForm, Model};
use crate::observer::{Interrupted, Observer};
use crate::plan::{Plan, SweepOrder, resolve_temperature};
use crate::random::Key;
use group::{Best, GroupResult};
use word::Word;

pub struct Sampled {
    pub schedule: Schedule,
    /// The final state of each chain.
    pub states: States,
    /// The kept states of the first chain, then of the second, and so on.
    pub samples: States,
    /// The measured state of lowest energy, as a single row.
    pub best_state: States,
    pub best_energy: f64,
    /// For each chain, the same number of measurements, the last of which is of its final state.
    pub measurements: Vec<Vec<Measurement>>,
    pub statistics: Statistics,
    /// Rows of the cues x slots, if the plan asked for them.
    pub means: Option<Vec<f64>>,
    /// How each chain ended, under dynamics that come to rest.
    pub endings: Vec<Ending>,
    /// Under mean field, that of each chain: an upper bound on -T ln Z.
    pub free_energies: Vec<f64>,
    pub trace: Option<Trace>,
    pub concerns: Vec<Concern>,
}

impl Sampled {
    /// The most that a chain ran.
    pub fn sweeps(&self, simulation: &Simulation) -> usize {
        self.endings.iter().map(|ending| ending.sweeps).max().unwrap_or(simulation.sweeps)
    }

    /// The mean and the lowest, under mean field.
    pub fn free_energy(&self) -> Option<[f64; 2]> {
        let lowest = self.free_energies.iter().copied().reduce(f64::min)?;
        Some([Estimate::of(&self.free_energies).mean, lowest])
    }
}

/// What every group of a step shares.
struct Job<'a> {
    form: &'a BitForm<'a>,
    simulation: &'a Simulation,
    plan: &'a Plan,
    order: SweepOrder,
    schedule: Schedule,
    key: Key,
    observer: &'a dyn Observer,
}

pub fn simulate(
    model: &Model,
    simulation: &Simulation,
    plan: &Plan,
    simd: SimdLevel,
    key: Key,
    observer: &dyn Observer,
) -> Result<Sampled, Interrupted> {
    let form = BitForm::new(model);
    let order = SweepOrder::new(model, simulation, plan.kernel);
    let schedule = resolve_temperature(&simulation.temperature, &form);
    let job = Job { form: &form, simulation, plan, order, schedule, key, observer };
    let groups = match plan.kernel {
        Kernel::ValueRows | Kernel::ValueTiles => run_groups(&job, &ValueEngine::compile(&form, plan.kernel, simd)),
        kernel => run_groups(&job, &Engine::compile(&form, kernel, simd)),
    };
    Ok(join(job, groups?))
}

fn run_groups(job: &Job, engine: &impl Sampler<Word: Word>) -> Result<Vec<GroupResult>, Interrupted> {
    let (chains, size) = (job.simulation.chains(), job.plan.group);
    let firsts = (0..chains).into_par_iter().step_by(size).with_max_len(1);
    firsts.map(|first| group::run(job, engine, first..chains.min(first + size))).collect()
}

fn join(job: Job, groups: Vec<GroupResult>) -> Sampled {
    let slots = job.form.model.slots();
    let means =
        job.plan.means.then(|| means::join(slots, job.simulation, groups.iter().flat_map(|group| &group.tally)));
    let mut groups = groups.into_iter();
    let mut all = groups.next().expect("a simulation has a chain");
    for group in groups {
        all.states.append(&group.states);
        all.samples.append(&group.samples);
        all.measurements.extend(group.measurements);
        all.endings.extend(group.endings);
        all.free_energies.extend(group.free_energies);
        all.best = Best::lower(all.best, group.best);
    }
    let conditions = job.simulation.cues.clamp.as_ref().map_or(1, |clamp| clamp.known.rows());
    // A chain that has settled stays as it is while the others go on.
    let longest = all.measurements.iter().map(Vec::len).max().unwrap_or(0);
    for chain in &mut all.measurements {
        chain.resize(longest, chain[chain.len() - 1]);
    }
    Sampled {
        concerns: concerns::find(&job, &all),
        schedule: job.schedule,
        states: all.states,
        samples: all.samples,
        best_state: all.best.state,
        best_energy: all.best.energy,
        statistics: Statistics::new(&all.measurements, job.simulation.is_stationary(), conditions),
        measurements: all.measurements,
        means,
        endings: all.endings,
        free_energies: all.free_energies,
        trace: all.trace,
    }
}
