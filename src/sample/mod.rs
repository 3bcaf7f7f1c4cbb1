//! Runs a `simulate` step: groups of chains in parallel, joined in the order of the chains.

mod concerns;
mod group;
mod means;
mod network;
mod particles;
mod recall;
mod settling;
mod start;
mod statistics;
mod trace;

use rayon::prelude::*;

pub use concerns::Concern;
pub use network::{Form, Link, Network};
pub use particles::Particles;
pub use recall::{Recall, Verdict, recall};
pub use settling::{Ending, Rest};
pub use statistics::{Estimate, Statistics};
pub use trace::Trace;

use crate::bits::BitRows;
use crate::engine::{Engine, Measurement, SimdLevel};
use crate::graph::{Schedule, Simulation};
use crate::model::{BitForm, Model};
use crate::observer::{Interrupted, Observer};
use crate::plan::{Plan, SweepOrder, resolve_temperature};
use crate::random::Key;
use group::{Best, GroupResult};

pub struct Sampled {
    pub schedule: Schedule,
    /// The final state of each chain.
    pub states: BitRows,
    /// The kept states of the first chain, then of the second, and so on.
    pub samples: BitRows,
    /// The measured state of lowest energy, as a single row.
    pub best_state: BitRows,
    pub best_energy: f64,
    /// For each chain, the same number of measurements, the last of which is of its final state.
    pub measurements: Vec<Vec<Measurement>>,
    pub statistics: Statistics,
    /// Rows of the cues x units, if the plan asked for them.
    pub means: Option<Vec<f64>>,
    /// How each chain ended, under Hopfield dynamics.
    pub endings: Vec<Ending>,
    pub trace: Option<Trace>,
    pub concerns: Vec<Concern>,
}

/// What every group of a step shares.
struct Job<'a> {
    engine: &'a Engine<'a>,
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
    let engine = Engine::compile(&form, plan.kernel, simd);
    let job = Job { engine: &engine, simulation, plan, order, schedule, key, observer };
    let groups = (0..simulation.chains()).into_par_iter().step_by(plan.group).with_max_len(1);
    let groups = groups.map(|first| group::run(&job, first..simulation.chains().min(first + plan.group)));
    let groups = groups.collect::<Result<_, _>>()?;
    Ok(join(job, groups))
}

fn join(job: Job, groups: Vec<GroupResult>) -> Sampled {
    let model = job.engine.form.model;
    let means =
        job.plan.means.then(|| means::join(model, job.simulation, groups.iter().flat_map(|group| &group.tally)));
    let mut groups = groups.into_iter();
    let mut all = groups.next().expect("a simulation has a chain");
    for group in groups {
        all.states.append(&group.states);
        all.samples.append(&group.samples);
        all.measurements.extend(group.measurements);
        all.endings.extend(group.endings);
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
        trace: all.trace,
    }
}
