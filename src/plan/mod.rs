//! Chooses how to run a step. The engine and the memory follow from structure alone, before any weight exists. The
//! weights may then allow a faster kernel.

mod anneal;
mod choice;
mod cost;
mod memory;
mod order;

pub use anneal::{resolve_temperature, typical_field};
pub use choice::Traits;
pub use memory::step_bytes;
pub use order::{SweepOrder, shuffled};

use crate::bits::LANES;
use crate::engine::{Kernel, VALUE_LANES};
use crate::graph::{Dynamics, Graph, Order, Simulation};
use crate::model::Model;

/// Up to this many means are always found, and are part of the summary.
pub const MOST_MEANS_SHOWN: usize = 1024;

/// The kinds of engine, between which the planner can be overruled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EngineKind {
    Dense,
    Sparse,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub engine: Option<EngineKind>,
    pub threads: usize,
    /// Whether files will be written, for which means and pictures are wanted.
    pub is_saved: bool,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub kernel: Kernel,
    /// The kernel in a few words.
    pub layout: &'static str,
    pub reason: String,
    /// Whether a sweep takes one set of mutually uncoupled units after another.
    pub is_by_colour: bool,
    /// Roughly, the processor cycles that one sweep of every chain takes.
    pub sweep_cost: f64,
    /// How many chains one thread advances together. No result depends on it.
    pub group: usize,
    /// The sweeps from one measurement to the next, counted back from the last sweep.
    pub interval: usize,
    /// The sweeps from one report of progress to the next.
    pub stride: usize,
    /// The sweeps from one look at `target` and `seconds` to the next.
    pub leg: usize,
    /// Under tempering, the sweeps from one round of swaps to the next.
    pub swap_interval: usize,
    pub means: bool,
    pub pictures: bool,
    /// Bytes, with the model's own.
    pub memory: f64,
}

impl Plan {
    pub fn new(graph: &Graph, simulation: &Simulation, settings: Settings) -> Self {
        Self::choose(graph, simulation, settings, Traits::default())
    }

    pub fn for_model(model: &Model, simulation: &Simulation, settings: Settings) -> Self {
        let is_sparse = choice::engine(&model.graph, settings.engine) == EngineKind::Sparse;
        Self::choose(&model.graph, simulation, settings, Traits::of(model, simulation, is_sparse))
    }

    fn choose(graph: &Graph, simulation: &Simulation, settings: Settings, traits: Traits) -> Self {
        let (kernel, reason) = choice::kernel(graph, simulation, settings.engine, traits);
        Self { reason, ..Self::with_kernel(graph, simulation, settings, kernel, traits) }
    }

    pub fn with_kernel(
        graph: &Graph,
        simulation: &Simulation,
        settings: Settings,
        kernel: Kernel,
        traits: Traits,
    ) -> Self {
        let sweep_cost = cost::sweep(graph, simulation, kernel, traits);
        let sweeps_for = |cycles: f64| (cycles / sweep_cost).ceil().max(1.0) as usize;
        let measuring = |chains| cost::measurement(graph, simulation, kernel, traits, chains);
        let mut plan = Self {
            kernel,
            layout: choice::layout(graph, kernel),
            reason: String::new(),
            is_by_colour: simulation.order == Order::Auto && kernel.is_sparse() && kernel != Kernel::ValueRows,
            sweep_cost,
            group: group_size(simulation, settings.threads, kernel),
            interval: measuring_interval(simulation, sweep_cost, measuring(simulation.chains())),
            stride: sweeps_for(cost::MILLISECOND),
            leg: sweeps_for(
                (12.0 * measuring(simulation.chains())).clamp(cost::MILLISECOND / 10.0, 200.0 * cost::MILLISECOND),
            ),
            swap_interval: sweeps_for(2.0 * measuring(simulation.chains().saturating_mul(simulation.replicas())))
                .min(10),
            pictures: settings.is_saved,
            means: settings.is_saved
                || simulation.correlations
                || simulation.dynamics == Dynamics::MeanField
                || graph.slots().saturating_mul(simulation.cues.rows()) <= MOST_MEANS_SHOWN,
            memory: 0.0,
        };
        plan.memory = Model::bytes_for(graph) + memory::simulation_bytes(graph, simulation, &plan, settings.threads);
        plan
    }

    pub fn engine(&self) -> &'static str {
        self.kernel.engine()
    }
}

/// The largest groups that still give every thread the same number of them.
fn group_size(simulation: &Simulation, threads: usize, kernel: Kernel) -> usize {
    let (chains, replicas) = (simulation.chains(), simulation.replicas());
    // The fewest ladders whose replicas leave no lane idle.
    let filling = |lanes: usize| (lanes >> replicas.trailing_zeros().min(lanes.ilog2())).max(1);
    let size = chains.div_ceil(chains.div_ceil(filling(LANES)).next_multiple_of(threads));
    match kernel {
        _ if simulation.needs_own_orders() => 1,
        // The chains of a word draw from the same generators, so which are together must not change.
        Kernel::Sliced => LANES,
        Kernel::ValueRows | Kernel::ValueTiles => filling(VALUE_LANES),
        _ if matches!(kernel, Kernel::KeptFields | Kernel::Colours) || replicas > 1 => size,
        _ => size.next_power_of_two().max(16),
    }
}

/// Every sweep where that takes no time to speak of; otherwise as often as a small share of the run pays for.
fn measuring_interval(simulation: &Simulation, sweep_cost: f64, measuring_cost: f64) -> usize {
    const SHARE: f64 = 0.04;
    const FEWEST: f64 = 8.0;
    const MOST_OVER_ALL_CHAINS: f64 = 4e6;
    if simulation.comes_to_rest() {
        return 1;
    }
    let sweeps = likely_sweeps(simulation, sweep_cost);
    let warmup = if simulation.is_stationary() { simulation.warmup as f64 } else { 0.0 };
    let measured = sweeps - warmup * (sweeps / simulation.sweeps as f64);
    let judging = if simulation.is_stationary() { cost::JUDGING * simulation.chains() as f64 } else { 0.0 };
    let unnoticed = 2.0 * cost::MILLISECOND / (measuring_cost + judging);
    let count = (SHARE * sweep_cost * sweeps / measuring_cost).max(unnoticed).max(FEWEST);
    (measured / count.min(MOST_OVER_ALL_CHAINS / simulation.chains() as f64)).ceil().max(1.0) as usize
}

/// As many as `seconds` may allow, with a core for each group of chains.
fn likely_sweeps(simulation: &Simulation, sweep_cost: f64) -> f64 {
    let cycles = 1000.0 * cost::MILLISECOND * simulation.chains().div_ceil(LANES) as f64;
    (simulation.sweeps as f64).min(simulation.seconds.map_or(f64::INFINITY, |seconds| seconds * cycles / sweep_cost))
}
