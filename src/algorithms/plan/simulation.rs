//! The plan of a `simulate` step: its kernel, its groups of chains, and how often it measures.

use ebmc_core::bits::LANES;
use ebmc_core::graph::{Connection, Dynamics, Graph, Order, Schedule, Simulation};
use ebmc_core::model::Model;
use ebmc_engine::{Costs, EngineKind, Grouping, KERNELS, Kernel, VALUE_LANES, Workload, clusters};

use super::precision::can_resolve_temperature;

/// Up to this many means are always computed, and shown in the summary.
pub const MAX_MEANS_SHOWN: usize = 1024;
/// From this fraction of the possible edges on, a matrix costs less than lists of neighbours.
const DENSE_FILL: f64 = 0.4;
/// Beside a constant of this many times the other terms, they keep eight digits.
const MAX_CONSTANT_RATIO: f64 = 1e8;
/// The processor cycles in a millisecond. All costs are in cycles.
const MILLISECOND: f64 = 4e6;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub engine: Option<EngineKind>,
    pub threads: usize,
    pub detail: Detail,
}

/// How much of a step's results is wanted. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    #[default]
    Summary,
    Arrays,
    Figures,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub kernel: &'static dyn Kernel,
    pub costs: Costs,
    /// Why this kernel, for `explain`.
    pub reason: String,
    /// Whether a sweep updates one set of mutually uncoupled units after another.
    pub is_by_colour: bool,
    /// How many chains one thread advances together. No result depends on it.
    pub group: usize,
    /// The sweeps between measurements, counted back from the last sweep.
    pub interval: usize,
    /// The same for the hotter temperatures of a ladder, if there is one.
    pub ladder_interval: Option<usize>,
    /// The sweeps between reports of progress.
    pub progress_interval: usize,
    /// The sweeps between checks of `target` and `seconds`.
    pub stop_interval: usize,
    /// Under tempering, the sweeps between rounds of swaps.
    pub swap_interval: usize,
    /// Whether the chains leave out the energy's constant, which would swallow their differences.
    pub omits_constant: bool,
    pub means: bool,
    pub pictures: bool,
    /// Peak bytes, including the model.
    pub memory: f64,
}

impl Plan {
    pub fn new(graph: &Graph, simulation: &Simulation, settings: Settings) -> Self {
        Self::cheapest(&Workload::of_graph(graph, simulation), settings)
    }

    pub fn for_model(model: &Model, simulation: &Simulation, settings: Settings) -> Self {
        Self::cheapest(&Workload::of_model(model, simulation), settings)
    }

    /// `None` if the kernel cannot run the step.
    pub fn with_kernel(work: &Workload, settings: Settings, kernel: &'static dyn Kernel) -> Option<Self> {
        Some(Self::with_costs(work, settings, kernel, kernel.costs(work)?))
    }

    pub fn engine(&self) -> &'static str {
        self.kernel.kind().name()
    }

    /// Checkpoints hold it, so it must not change.
    pub fn kernel_name(&self) -> String {
        format!("{} {}", self.engine(), self.costs.layout)
    }

    /// On the kernel of this name if that can run the step, and otherwise on the cheapest.
    pub fn preferring(name: Option<&str>, work: &Workload, settings: Settings) -> Self {
        let cheapest = Self::cheapest(work, settings);
        let Some(name) = name.filter(|&name| name != cheapest.kernel_name()) else { return cheapest };
        let mut plans = KERNELS.iter().filter_map(|&kernel| Self::with_kernel(work, settings, kernel));
        plans.find(|plan| plan.kernel_name() == name).unwrap_or(cheapest)
    }

    pub fn cheapest(work: &Workload, settings: Settings) -> Self {
        let Some(model) = work.model.filter(|_| work.simulation.is_driven) else {
            return Self::cheapest_resolving(work, work, settings);
        };
        // The kernel must take every value of the schedules, so it is chosen from the structure.
        let strongest = model.with_schedules_at(Schedule::extreme);
        let structure = Workload::of_graph(work.graph, work.simulation);
        Self::cheapest_resolving(&structure, &Workload::of_model(&strongest, work.simulation), settings)
    }

    /// Its fields must resolve the temperature beside the weights of `weighted`.
    fn cheapest_resolving(work: &Workload, weighted: &Workload, settings: Settings) -> Self {
        let (kind, why) = match work.graph.formulas.general() {
            Some(_) => (
                EngineKind::Sparse,
                "the model has a constraint, a type of unit or a term that a model of pairs lacks".into(),
            ),
            None if work.simulation.dynamics() == Dynamics::Hopfield && !work.graph.is_two_valued() => {
                (EngineKind::Sparse, "each unit tries all of its classes".into())
            }
            None => engine_kind(work.graph, settings.engine),
        };
        let kernels = KERNELS.iter().filter(|kernel| kernel.kind() == kind);
        let candidates =
            kernels.filter_map(|&kernel| Some((kernel, kernel.costs(work).filter(|costs| costs.is_suited)?)));
        let (kernel, costs) =
            candidates.min_by(|a, b| a.1.sweep.total_cmp(&b.1.sweep)).expect("each kind has a kernel for every step");
        if !can_resolve_temperature(kernel, weighted) {
            let mut precise = KERNELS.iter().filter(|kernel| kernel.sums_in_f64());
            let plan = precise.find_map(|&kernel| Self::with_kernel(work, settings, kernel));
            let reason = "f32 cannot resolve the temperature beside the largest weights".into();
            return Self { reason, ..plan.expect("a kernel in f64 runs every step with explicit weights") };
        }
        let plan = Self::with_costs(work, settings, kernel, costs);
        let reason = match &plan.costs.reason {
            Some(more) => format!("{why}, {more}"),
            None => why,
        };
        Self { reason, ..plan }
    }

    fn with_costs(work: &Workload, settings: Settings, kernel: &'static dyn Kernel, costs: Costs) -> Self {
        let graph = work.graph;
        let simulation = work.simulation;
        let costs = if simulation.moves_clusters() { cluster_costs(work, costs, kernel.holds_values()) } else { costs };
        let [measure_chains, measure_replicas] = costs.measurement;
        let chains = simulation.chains() as f64;
        let slots = graph.slots() as f64;
        let replicas = simulation.replicas();
        let pairing = if simulation.overlap {
            slots * (8.0 * (chains / LANES as f64).ceil() + chains * if graph.is_two_valued() { 0.1 } else { 10.0 })
        } else {
            0.0
        };
        let interval =
            |cycles: f64, levels| measuring_interval(graph, simulation, costs.sweep, cycles + pairing, levels);
        let sweeps_for = |cycles: f64| (cycles / costs.sweep).ceil().max(1.0) as usize;
        let mut plan = Self {
            kernel,
            reason: String::new(),
            is_by_colour: simulation.order == Order::Auto && costs.wants_colouring,
            group: group_size(simulation, settings.threads, costs.grouping),
            interval: interval(measure_chains, 1),
            // Each chain's state is first copied out of its replica's lane.
            ladder_interval: (replicas > 1).then(|| interval(measure_chains + 2.0 * chains * slots, replicas - 1)),
            progress_interval: sweeps_for(MILLISECOND),
            stop_interval: sweeps_for((12.0 * measure_chains).clamp(MILLISECOND / 10.0, 200.0 * MILLISECOND)),
            swap_interval: sweeps_for(2.0 * measure_replicas).min(10),
            omits_constant: !simulation.is_driven
                && work.model.is_some_and(|model| model.has_constant_above(MAX_CONSTANT_RATIO)),
            pictures: settings.detail == Detail::Figures,
            means: settings.detail >= Detail::Arrays
                || simulation.correlations
                || simulation.dynamics() == Dynamics::MeanField
                || graph.slots().saturating_mul(simulation.cues.rows()) <= MAX_MEANS_SHOWN,
            memory: 0.0,
            costs,
        };
        plan.memory = Model::bytes_for(graph) + plan.peak_bytes(graph, simulation, settings.threads);
        plan
    }

    /// Peak bytes, not counting the model.
    fn peak_bytes(&self, graph: &Graph, simulation: &Simulation, threads: usize) -> f64 {
        let slots = graph.slots() as f64;
        let chains = simulation.chains() as f64;
        let weights = graph.weights();
        let groups = (chains / self.group as f64).ceil();
        let replicas = self.group * simulation.replicas();
        let (lanes, value_bytes) = if self.kernel.holds_values() { (VALUE_LANES, 4.0 * slots) } else { (LANES, 0.0) };
        let set_bytes = self.costs.set_bytes + self.costs.chain_bytes * replicas.min(lanes) as f64 + 20_000.0;
        let groups_at_once = if simulation.has_stops() { groups } else { groups.min(threads as f64) };
        let running = groups_at_once * (replicas.div_ceil(lanes) as f64 * set_bytes + 40.0 * slots);

        // States are held twice while the groups' results are merged.
        let states = 2.0 * chains * (8.0 * (slots / 64.0).ceil() + value_bytes) * (1.0 + simulation.samples as f64);
        // A fixed point is reached in a few dozen sweeps.
        let sweeps = if simulation.stops_at_fixed_point() { 50.0 } else { f64::INFINITY };
        let sweeps = likely_sweeps(simulation, self.costs.sweep).min(sweeps);
        // The statistics of a stationary run sort copies of the measurements.
        let measurement_bytes = if simulation.is_stationary() { 96.0 } else { 32.0 };
        let measurement_bytes = measurement_bytes + 16.0 * graph.formulas.measured().count() as f64;
        let series = |interval: usize| chains * (200.0 + measurement_bytes * (sweeps / interval as f64).ceil());
        let hotter = self.ladder_interval.map_or(0.0, |interval| series(interval) + groups_at_once * 64.0 * slots);
        let measurements = series(self.interval) + (simulation.replicas() - 1) as f64 * hotter;
        let averaged = slots + if simulation.correlations { weights } else { 0.0 };
        let means = if self.means { averaged * (16.0 * simulation.cues.rows() as f64 + 8.0 * groups) } else { 0.0 };

        // Each unit's weights are needed in f64 for a trace, and at T = 0 for fields too near zero for f32.
        let is_warm = simulation.schedule().is_some_and(|schedule| schedule.fixed() > Some(0.0));
        let sparse = graph.active_connections().filter(|(_, connection)| !connection.is_complete());
        let sparse_edges: f64 = sparse.map(|(_, connection)| connection.weight_count(&graph.layers)).sum();
        let exact_rows = if is_warm && !simulation.trace { 0.0 } else { 32.0 * sparse_edges + 8.0 * slots };
        let nodes = graph.formulas.measured().map(|terms| terms.general.ids().len()).max();
        let measuring = nodes.map_or(0.0, |nodes| groups_at_once * (128.0 * nodes as f64 + 64.0 * slots));
        let starts = if graph.formulas.has_constraints() { 4.0 * chains * slots } else { 0.0 };
        // The snapshots of the verdict, and their sums.
        let snapshots = (4.0 * chains * slots * simulation.replicas() as f64).min(3.4e7) + 20.0 * slots;
        measuring
            + if simulation.is_stationary() { snapshots } else { 0.0 }
            + starts
            + self.costs.weight_bytes
            + exact_rows
            + 13.0 * slots
            + running
            + states
            + measurements
            + means
    }
}

/// The kernel only measures chains that cluster updates move.
fn cluster_costs(work: &Workload, kernel: Costs, holds_values: bool) -> Costs {
    let graph = work.graph;
    let chains = work.simulation.chains() as f64;
    Costs {
        layout: "clusters by union-find",
        reason: None,
        sweep: chains * clusters::sweep_cycles(graph),
        measurement: kernel.measurement.map(|cycles| cycles + chains * graph.units() as f64),
        start: 20.0,
        grouping: if holds_values { kernel.grouping } else { Grouping::Any },
        wants_colouring: false,
        weight_bytes: kernel.weight_bytes + 64.0 * graph.weights() + 16.0 * graph.slots() as f64,
        set_bytes: 8.0 * graph.weights() + 30.0 * graph.slots() as f64,
        chain_bytes: 6.0 * graph.units() as f64,
        ..kernel
    }
}

/// Chooses dense or sparse, and gives the reason.
fn engine_kind(graph: &Graph, asked: Option<EngineKind>) -> (EngineKind, String) {
    let pairs = graph.coupled_layers().into_iter();
    let possible: f64 = pairs.map(|(a, b)| Connection::possible_edges(&graph.layers, a, b) as f64).sum();
    let fill = (graph.edges() as f64 / possible.max(1.0)).min(1.0);
    let percent = if fill < 0.01 { "under 1%".into() } else { format!("{:.0}%", 100.0 * fill) };
    let degree = graph.mean_degree();
    match asked {
        Some(kind) => (kind, "--engine asks for it".into()),
        None if fill >= DENSE_FILL => (EngineKind::Dense, format!("{percent} of the possible edges are present")),
        None => {
            (EngineKind::Sparse, format!("a unit has {degree:.1} neighbours on average, {percent} of those possible"))
        }
    }
}

/// The largest groups that still give every thread the same number of groups.
fn group_size(simulation: &Simulation, threads: usize, grouping: Grouping) -> usize {
    let chains = simulation.chains();
    let replicas = simulation.replicas();
    // The fewest chains whose replicas leave no lane idle.
    let chains_to_fill = |lanes: usize| (lanes >> replicas.trailing_zeros().min(lanes.ilog2())).max(1);
    let size = chains.div_ceil(chains.div_ceil(chains_to_fill(LANES)).next_multiple_of(threads));
    let size = match grouping {
        _ if simulation.needs_own_orders() => 1,
        Grouping::Fixed(lanes) => chains_to_fill(lanes),
        Grouping::WholeVectors if replicas == 1 => size.next_power_of_two().max(16),
        Grouping::WholeVectors | Grouping::Any => size,
    };
    // Both chains of a pair are in one group.
    size.next_multiple_of(1 + usize::from(simulation.overlap))
}

/// Measures every sweep if that takes under 2 ms in all, and otherwise as often as 4% of the run's time allows.
/// A spec's own measures are what it is run for, so with those the limits are 50 ms and half the time of the sweeps.
/// Each measurement is of `levels` temperatures.
fn measuring_interval(
    graph: &Graph,
    simulation: &Simulation,
    sweep_cost: f64,
    measuring_cost: f64,
    levels: usize,
) -> usize {
    const MIN_MEASUREMENTS: f64 = 8.0;
    const MAX_OVER_ALL_CHAINS: f64 = 4e6;
    /// What one measurement of one chain adds to the cost of R-hat and the effective sample size.
    const DIAGNOSTIC_CYCLES: f64 = 200.0;
    /// Each measurement of a driven model compiles its energy again.
    const DRIVEN_MEASUREMENTS: usize = 200;
    if simulation.stops_at_fixed_point() {
        return 1;
    } else if simulation.is_driven {
        return (simulation.sweeps / DRIVEN_MEASUREMENTS).max(1);
    }
    let sweeps = likely_sweeps(simulation, sweep_cost);
    let warmup = if simulation.is_stationary() { simulation.warmup as f64 } else { 0.0 };
    let measured = sweeps - warmup * (sweeps / simulation.sweeps as f64);
    let chains = simulation.chains() as f64;
    let items = graph.formulas.measured().count() as f64;
    let diagnostics = if simulation.is_stationary() { DIAGNOSTIC_CYCLES * chains * (1.0 + items) } else { 0.0 };
    let (measuring_cost, time_fraction, milliseconds) = if items == 0.0 {
        (measuring_cost, 0.04, 2.0)
    } else {
        let size: usize = graph.formulas.measured().map(|terms| 20 + terms.size()).sum();
        (measuring_cost + (chains / VALUE_LANES as f64).ceil() * 5.0 * (size + 2 * graph.slots()) as f64, 0.5, 50.0)
    };
    let [measuring_cost, diagnostics, chains] = [measuring_cost, diagnostics, chains].map(|each| each * levels as f64);
    let negligible = milliseconds * MILLISECOND / (measuring_cost + diagnostics);
    let charged = if items == 0.0 { measuring_cost } else { measuring_cost + diagnostics };
    let count = (time_fraction * sweep_cost * sweeps / charged).max(negligible).max(MIN_MEASUREMENTS);
    (measured / count.min(MAX_OVER_ALL_CHAINS / chains / (1.0 + items / 4.0))).ceil().max(1.0) as usize
}

/// The sweeps asked for, or as many as `seconds` would allow with a core for each group of chains.
fn likely_sweeps(simulation: &Simulation, sweep_cost: f64) -> f64 {
    let cycles = 1000.0 * MILLISECOND * simulation.chains().div_ceil(LANES) as f64;
    (simulation.sweeps as f64).min(simulation.seconds.map_or(f64::INFINITY, |seconds| seconds * cycles / sweep_cost))
}
