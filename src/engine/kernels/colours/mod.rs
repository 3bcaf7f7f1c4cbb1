//! For few chains on a large graph: the units of one colour lie across the vector lanes, and are divided among threads.
//!
//! The bottleneck is loading the neighbours. Unless the graph is a lattice, they are gathered one at a time.

mod cached;
mod chains;
mod chunk;
mod layout;

use std::ops::Range;

use ebmc_core::graph::{Connection, Graph, Topology};
use ebmc_core::model::BitForm;
use ebmc_core::wording::counted;

use self::chains::ColourEngine;
use crate::gaps::GapContext;
use crate::scale::Scale;
use crate::{AnyEngine, Costs, EngineKind, Grouping, Kernel, SimdLevel, Workload};

/// Enough to fill the lanes, and few enough to number in 32 bits.
const UNITS: Range<usize> = 512..100_000_000;
/// With more chains another kernel is chosen, so the weights are not scanned for a cheaper measurement.
const MAX_CHAINS: usize = 32;

#[derive(Debug)]
pub struct Colours;

impl Kernel for Colours {
    fn kind(&self) -> EngineKind {
        EngineKind::Sparse
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        if !work.is_pairs() || !work.is_bits() || work.graph.units() >= UNITS.end {
            return None;
        }
        let units = work.units();
        let loads = neighbour_loads(work.graph);
        let is_in_place = match work.integer_couplings() {
            Some(couplings) => !couplings.has_residuals(),
            None => work.simulation.chains() <= MAX_CHAINS && work.scale().is_some_and(|scale| scale.fits_i8),
        };
        // Under a schedule, most measurements find a new best state, which must be read.
        let in_place = loads + units * if work.simulation.is_stationary() { 0.2 } else { 4.0 };
        Some(Costs {
            is_suited: work.is_order_free() && UNITS.contains(&work.graph.units()),
            layout: "one colour across the lanes",
            reason: Some(format!("and {} would leave the lanes idle", counted(work.replicas(), "chain"))),
            sweep: work.replicas() as f64 * (1000.0 + units + loads),
            measurement: if is_in_place {
                work.measurement(|chains| chains as f64 * in_place)
            } else {
                work.measurement_by_edges()
            },
            start: 20.0,
            grouping: Grouping::Any,
            wants_colouring: true,
            weight_bytes: 34.0 * work.edges() + 32.0 * units,
            set_bytes: 8.0 * units,
            chain_bytes: 5.0 * units,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let form = work.bit_form()?;
        let context = GapContext::new(work.model?, work.scale()?, simd);
        let can_measure_in_place = can_measure_in_place(form, &context.scale);
        Some(AnyEngine::Bits(Box::new(ColourEngine::new(form, context, can_measure_in_place))))
    }
}

/// Whether f32 sums of gaps give the energy exactly, and a count of the units that are on gives the magnetisation.
fn can_measure_in_place(form: &BitForm, scale: &Scale) -> bool {
    scale.fits_i8 && form.only_kind.is_some()
}

/// The cycles of one sweep's loads. Along the long rows of a lattice, sixteen neighbours are one load.
fn neighbour_loads(graph: &Graph) -> f64 {
    let loads = |(_, connection): (_, &Connection)| {
        let cycles_per_load = match connection.topology {
            Topology::Lattice { layer, .. } => {
                0.1 + 16.0 / (graph.layers[layer].shape.last().map_or(1, |&row| row).max(23)) as f64
            }
            Topology::Full(_)
            | Topology::Bipartite(..)
            | Topology::Layered(_)
            | Topology::Random { .. }
            | Topology::Edges { .. } => 0.8,
        };
        2.0 * connection.edge_count(&graph.layers) as f64 * cycles_per_load
    };
    let formulas = graph.formula_blocks().map(|block| 2.0 * block.edges as f64 * 0.8);
    graph.active_connections().map(loads).chain(formulas).sum()
}
