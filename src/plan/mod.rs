//! Chooses how to run a step. The kernel and the memory follow from structure alone, before any weight exists.

mod anneal;
mod cost;
mod memory;
mod order;

pub use anneal::{resolve_temperature, typical_field};
pub use memory::step_bytes;
pub use order::{SweepOrder, shuffled};

use crate::bits::LANES;
use crate::engine::{Kernel, VALUE_LANES};
use crate::graph::{Connection, Dynamics, Graph, Simulation};
use crate::model::Model;

/// From this share of the possible edges on, a matrix costs less than a list of neighbours.
const DENSE_FILL: f64 = 0.4;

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
        let (kernel, reason) = choose_kernel(graph, simulation, settings.engine);
        Self::with_kernel(graph, simulation, settings, kernel, reason)
    }

    pub fn with_kernel(
        graph: &Graph,
        simulation: &Simulation,
        settings: Settings,
        kernel: Kernel,
        reason: String,
    ) -> Self {
        let sweep_cost = cost::sweep(graph, simulation, kernel);
        let sweeps_for = |cycles: f64| (cycles / sweep_cost).ceil().max(1.0) as usize;
        let measuring = |chains| cost::measurement(graph, simulation, chains);
        let mut plan = Self {
            kernel,
            layout: layout(graph, kernel),
            reason,
            sweep_cost,
            group: group_size(simulation, settings.threads, kernel),
            interval: measuring_interval(graph, simulation, sweep_cost),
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

fn choose_kernel(graph: &Graph, simulation: &Simulation, asked: Option<EngineKind>) -> (Kernel, String) {
    let pairs = graph.coupled_layers().into_iter();
    let possible: f64 = pairs.map(|(a, b)| Connection::possible_edges(&graph.layers, a, b) as f64).sum();
    let fill = (graph.edges() as f64 / possible.max(1.0)).min(1.0);
    let kind = asked.unwrap_or(if fill >= DENSE_FILL { EngineKind::Dense } else { EngineKind::Sparse });
    let degree = 2.0 * graph.edges() as f64 / graph.units() as f64;
    let share = if fill < 0.01 { "under 1%".into() } else { format!("{:.0}%", 100.0 * fill) };
    let why = match (asked, kind) {
        (Some(_), _) => "--engine asks for it".into(),
        (None, EngineKind::Dense) => format!("{share} of the possible edges are present"),
        (None, EngineKind::Sparse) => {
            format!("a unit has {degree:.1} neighbours on average, {share} of those possible")
        }
    };
    let cost = |kernel| cost::sweep(graph, simulation, kernel);
    match kind {
        _ if simulation.needs_values(graph) => (
            if kind == EngineKind::Sparse { Kernel::ValueRows } else { Kernel::ValueTiles },
            format!("{why}, and a bit is too little for some units, so each chain holds real values"),
        ),
        EngineKind::Sparse => (Kernel::SparseRows, why),
        EngineKind::Dense if cost(Kernel::SmallMatrix) < cost(Kernel::KeptFields) => {
            (Kernel::SmallMatrix, format!("{why}, and with so few units it is cheapest to sum each field afresh"))
        }
        EngineKind::Dense => {
            (Kernel::KeptFields, format!("{why}, so each chain keeps its fields and adds a row on a flip"))
        }
    }
}

fn layout(graph: &Graph, kernel: Kernel) -> &'static str {
    let pairs = graph.coupled_layers();
    match (kernel, pairs.iter().any(|(a, b)| a == b), pairs.iter().any(|(a, b)| a != b)) {
        (Kernel::SparseRows, ..) => "compressed rows",
        (Kernel::ValueRows, ..) => "compressed rows, on real values",
        (Kernel::ValueTiles, ..) => "matrices, on real values",
        (Kernel::SmallMatrix, ..) => "one small matrix",
        (_, true, true) => "within and between layers",
        (_, false, true) => "layer to layer",
        (_, _, false) => "within a layer",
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
        Kernel::ValueRows | Kernel::ValueTiles => filling(VALUE_LANES),
        _ if kernel == Kernel::KeptFields || replicas > 1 => size,
        _ => size.next_power_of_two().max(16),
    }
}

/// Every sweep where that takes no time to speak of; otherwise as often as a small share of the run pays for.
fn measuring_interval(graph: &Graph, simulation: &Simulation, sweep_cost: f64) -> usize {
    const SHARE: f64 = 0.04;
    const FEWEST: f64 = 8.0;
    const MOST_OVER_ALL_CHAINS: f64 = 4e6;
    if simulation.comes_to_rest() {
        return 1;
    }
    let sweeps = likely_sweeps(simulation, sweep_cost);
    let warmup = if simulation.is_stationary() { simulation.warmup as f64 } else { 0.0 };
    let measured = sweeps - warmup * (sweeps / simulation.sweeps as f64);
    let budget = (SHARE * sweep_cost * sweeps).max(2.0 * cost::MILLISECOND);
    let count = (budget / cost::measurement(graph, simulation, simulation.chains())).max(FEWEST);
    (measured / count.min(MOST_OVER_ALL_CHAINS / simulation.chains() as f64)).ceil().max(1.0) as usize
}

/// As many as `seconds` may allow, with a core for each group of chains.
fn likely_sweeps(simulation: &Simulation, sweep_cost: f64) -> f64 {
    let cycles = 1000.0 * cost::MILLISECOND * simulation.chains().div_ceil(LANES) as f64;
    (simulation.sweeps as f64).min(simulation.seconds.map_or(f64::INFINITY, |seconds| seconds * cycles / sweep_cost))
}
