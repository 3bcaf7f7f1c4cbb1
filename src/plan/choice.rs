//! Which kernel runs a step, and why.

use std::cell::LazyCell;

use super::{EngineKind, cost};
use crate::engine::{Kernel, is_measured_in_place};
use crate::graph::{Connection, Graph, Order, Simulation};
use crate::model::{BitForm, Model, Votes};
use crate::wording::counted;

/// From this share of the possible edges on, a matrix costs less than a list of neighbours.
const DENSE_FILL: f64 = 0.4;

/// Kernels that fill their lanes with units need enough of them, and number their places in 32 bits.
const SLICED_UNITS: std::ops::Range<usize> = 64..100_000_000;
const COLOURED_UNITS: std::ops::Range<usize> = 512..100_000_000;

/// What the weights show, beyond the structure. The default is to know nothing of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    /// Their number, if the model is one of votes.
    pub votes: Option<usize>,
    pub is_measured_in_place: bool,
    /// Their number, if the weights are Hebb's.
    pub patterns: Option<usize>,
}

impl Traits {
    /// Those of a sparse engine take passes over the weights, and are found only if it `is_sparse` and they could matter.
    pub fn of(model: &Model, simulation: &Simulation, is_sparse: bool) -> Self {
        const MOST_COLOURED_CHAINS: usize = 32;
        let (is_sparse, form) = (is_sparse && model.graph.is_two_valued(), LazyCell::new(|| BitForm::new(model)));
        let patterns = model.hebbian_patterns().map(|patterns| patterns.rows.rows());
        Self {
            votes: (is_sparse && Votes::are_possible(model))
                .then(|| Votes::of(&form))
                .flatten()
                .map(|votes| votes.count),
            is_measured_in_place: is_sparse
                && simulation.chains() <= MOST_COLOURED_CHAINS
                && is_measured_in_place(&form),
            patterns: patterns.filter(|&count| Graph::overlaps_fit(count, model.units())),
        }
    }
}

fn fill(graph: &Graph) -> f64 {
    let pairs = graph.coupled_layers().into_iter();
    let possible: f64 = pairs.map(|(a, b)| Connection::possible_edges(&graph.layers, a, b) as f64).sum();
    (graph.edges() as f64 / possible.max(1.0)).min(1.0)
}

pub fn engine(graph: &Graph, asked: Option<EngineKind>) -> EngineKind {
    asked.unwrap_or(if fill(graph) >= DENSE_FILL { EngineKind::Dense } else { EngineKind::Sparse })
}

pub fn kernel(graph: &Graph, simulation: &Simulation, asked: Option<EngineKind>, traits: Traits) -> (Kernel, String) {
    let (kind, fill, units) = (engine(graph, asked), fill(graph), graph.units());
    let share = if fill < 0.01 { "under 1%".into() } else { format!("{:.0}%", 100.0 * fill) };
    let why = match (asked, kind) {
        (Some(_), _) => "--engine asks for it".into(),
        (None, EngineKind::Dense) => format!("{share} of the possible edges are present"),
        (None, EngineKind::Sparse) => {
            format!(
                "a unit has {:.1} neighbours on average, {share} of those possible",
                2.0 * graph.edges() as f64 / units as f64
            )
        }
    };
    let is_free_to_order = simulation.order == Order::Auto;
    let candidates = match (kind, simulation.needs_values(graph)) {
        (EngineKind::Sparse, true) => vec![Some(Kernel::ValueRows)],
        (EngineKind::Dense, true) => vec![Some(Kernel::ValueTiles)],
        (EngineKind::Sparse, false) => vec![
            Some(Kernel::SparseRows),
            (is_free_to_order
                && traits.votes.is_some()
                && simulation.ladder().is_none()
                && SLICED_UNITS.contains(&units))
            .then_some(Kernel::Sliced),
            (is_free_to_order && COLOURED_UNITS.contains(&units)).then_some(Kernel::Colours),
        ],
        (EngineKind::Dense, false) if graph.is_held_as_patterns => vec![Some(Kernel::Overlaps)],
        (EngineKind::Dense, false) => {
            vec![Some(Kernel::KeptFields), Some(Kernel::SmallMatrix), traits.patterns.map(|_| Kernel::Overlaps)]
        }
    };
    let cost = |kernel: &Kernel| cost::sweep(graph, simulation, *kernel, traits);
    let kernel =
        candidates.into_iter().flatten().min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("each engine has a kernel");
    let more = match kernel {
        Kernel::ValueRows | Kernel::ValueTiles => {
            ", and a bit is too little for some units, so each chain holds real values".into()
        }
        Kernel::Sliced => ", and the weights are small multiples of one size, so a field is a count of bits".into(),
        Kernel::Colours => format!(
            ", and {} would leave the lanes idle",
            counted(simulation.chains() * simulation.replicas(), "chain")
        ),
        Kernel::SmallMatrix => ", and with so few units it is cheapest to sum each field afresh".into(),
        Kernel::KeptFields => ", so each chain keeps its fields and adds a row on a flip".into(),
        Kernel::Overlaps => ", and the weights are Hebb's for far fewer patterns than units".into(),
        _ => String::new(),
    };
    (kernel, why + &more)
}

/// The kernel in a few words.
pub fn layout(graph: &Graph, kernel: Kernel) -> &'static str {
    let pairs = graph.coupled_layers();
    match (kernel, pairs.iter().any(|(a, b)| a == b), pairs.iter().any(|(a, b)| a != b)) {
        (Kernel::SparseRows, ..) => "compressed rows",
        (Kernel::Sliced, ..) => "bit-sliced",
        (Kernel::Colours, ..) => "one colour across the lanes",
        (Kernel::ValueRows, ..) => "compressed rows, on real values",
        (Kernel::ValueTiles, ..) => "matrices, on real values",
        (Kernel::SmallMatrix, ..) => "one small matrix",
        (Kernel::Overlaps, ..) => "overlaps with the patterns",
        (_, true, true) => "within and between layers",
        (_, false, true) => "layer to layer",
        (_, _, false) => "within a layer",
    }
}
