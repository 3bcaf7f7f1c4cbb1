//! Runs a `simulate` step: groups of chains in parallel, joined in the order of the chains.

mod best;
mod concerns;
mod feedforward;
mod film;
mod group;
mod mean_field;
mod means;
mod mixing;
mod movers;
mod network;
mod pace;
mod particles;
mod recall;
mod settling;
mod start;
mod states;
mod statistics;
mod tempering;
mod trace;
mod word;

use std::time::Instant;

pub use concerns::Concern;
pub use feedforward::{Dropout, Feedforward, Passage};
pub use film::filmed_layer;
pub use network::{Form, Link, Network, by_layer};
pub use pace::Stop;
pub use particles::{Particles, Precision};
pub use recall::{Recall, Verdict, recall};
pub use settling::{Ending, Rest};
pub use states::States;
pub use statistics::{Estimate, HIGHEST_RHAT, Mixing, Statistics};
pub use trace::{TRACE_LIMIT, Trace, Update};

use crate::engine::{Engine, Kernel, Measurement, Sampler, SimdLevel, ValueEngine};
use crate::graph::{Schedule, Simulation};
use crate::model::{BitForm, Model};
use crate::observer::{Interrupted, Observer};
use crate::plan::{Plan, SweepOrder, resolve_temperature};
use crate::random::Key;
use best::Best;
use film::Reel;
use group::{GroupResult, Moment};
use means::Means;
use word::Word;

pub struct Sampled {
    /// Under tempering, the temperature whose results these are.
    pub schedule: Schedule,
    /// Under tempering, each rung's temperature, and the share of the swaps with the next that were made.
    pub rungs: Vec<f64>,
    pub swap_rates: Vec<f64>,
    /// The most that a chain ran.
    pub sweeps: usize,
    pub stop: Option<Stop>,
    /// The final state of each chain.
    pub states: States,
    /// The kept states of the first chain, then of the second, and so on.
    pub samples: States,
    pub best: Best,
    /// For each chain, the same number of measurements, the last of which is of its final state.
    pub measurements: Vec<Vec<Measurement>>,
    /// When each of those was taken.
    pub moments: Vec<Moment>,
    /// If the plan asked for pictures: each chain's first energy, unless there is a warm-up, and the film.
    pub start_energies: Vec<f64>,
    pub reels: Vec<Reel>,
    pub statistics: Statistics,
    /// If the plan asked for them.
    pub means: Option<Means>,
    /// How each chain ended, under dynamics that come to rest.
    pub endings: Vec<Ending>,
    /// Under mean field, that of each chain: an upper bound on -T ln Z.
    pub free_energies: Vec<f64>,
    pub trace: Option<Trace>,
    pub concerns: Vec<Concern>,
}

impl Sampled {
    /// The mean and the lowest, under mean field.
    pub fn free_energy(&self) -> Option<[f64; 2]> {
        let lowest = self.free_energies.iter().copied().reduce(f64::min)?;
        Some([Estimate::of(&self.free_energies).mean, lowest])
    }

    /// For each unit, at a fixed temperature: the heat capacity var(E) / (N T²), and the susceptibility N var(|m|) / T.
    pub fn responses(&self) -> [Estimate; 2] {
        let (temperature, units) = (self.schedule.at(0, 1), self.states.on.width() as f64);
        let [energy, magnetization] = self.statistics.variances;
        [energy.scaled(1.0 / (units * temperature * temperature)), magnetization.scaled(units / temperature)]
    }
}

/// What every group of a step shares.
struct Job<'a> {
    form: &'a BitForm<'a>,
    simulation: &'a Simulation,
    plan: &'a Plan,
    order: SweepOrder,
    schedule: Schedule,
    rungs: Vec<f64>,
    key: Key,
    observer: &'a dyn Observer,
    began: Instant,
}

pub fn simulate(
    model: &Model,
    simulation: &Simulation,
    plan: &Plan,
    simd: SimdLevel,
    key: Key,
    observer: &dyn Observer,
) -> Result<Sampled, Interrupted> {
    let (began, form) = (Instant::now(), BitForm::new(model));
    let order = SweepOrder::new(model, simulation, plan.is_by_colour);
    let (schedule, rungs) = resolve_temperature(&simulation.temperature, &form);
    let job = Job { form: &form, simulation, plan, order, schedule, rungs, key, observer, began };
    match plan.kernel {
        Kernel::ValueRows | Kernel::ValueTiles => run(&job, &ValueEngine::compile(&form, plan.kernel, simd)),
        kernel => run(&job, &Engine::compile(&form, kernel, simd)),
    }
}

fn run(job: &Job, engine: &impl Sampler<Word: Word>) -> Result<Sampled, Interrupted> {
    let (groups, stop) = pace::run(job, engine)?;
    let sampled = join(job, groups, stop);
    Ok(Sampled { concerns: concerns::find(job, &sampled, engine.field_error()), ..sampled })
}

fn join(job: &Job, groups: Vec<GroupResult>, stop: Option<Stop>) -> Sampled {
    let tallies: Vec<_> = groups.iter().flat_map(|group| &group.tally).collect();
    let means = job.plan.means.then(|| Means::join(job.simulation, &tallies));
    let swaps = |rung: usize, which: usize| groups.iter().map(|group| group.swaps[rung][which]).sum::<u64>() as f64;
    let swap_rates = (0..groups[0].swaps.len()).map(|rung| swaps(rung, 1) / swaps(rung, 0)).collect();
    let mut groups = groups.into_iter();
    let mut all = groups.next().expect("a simulation has a chain");
    for group in groups {
        all.sweeps = all.sweeps.max(group.sweeps);
        all.states.append(&group.states);
        all.samples.append(&group.samples);
        all.measurements.extend(group.measurements);
        all.start_energies.extend(group.start_energies);
        all.reels.extend(group.reels);
        if group.moments.len() > all.moments.len() {
            all.moments = group.moments;
        }
        all.endings.extend(group.endings);
        all.free_energies.extend(group.free_energies);
        all.best.join(group.best);
    }
    let conditions = job.simulation.cues.clamp.as_ref().map_or(1, |clamp| clamp.known.rows());
    // A chain that has settled stays as it is while the others go on.
    let longest = all.measurements.iter().map(Vec::len).max().unwrap_or(0);
    for chain in &mut all.measurements {
        chain.resize(longest, chain[chain.len() - 1]);
    }
    Sampled {
        schedule: job.schedule.clone(),
        rungs: job.rungs.clone(),
        swap_rates,
        sweeps: all.sweeps,
        stop,
        states: all.states,
        samples: all.samples,
        best: all.best,
        statistics: Statistics::new(&all.measurements, job.simulation.is_stationary(), conditions),
        measurements: all.measurements,
        moments: all.moments,
        start_energies: all.start_energies,
        reels: all.reels,
        means,
        endings: all.endings,
        free_energies: all.free_energies,
        trace: all.trace,
        concerns: Vec::new(),
    }
}
