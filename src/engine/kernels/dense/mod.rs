//! Units across the vector lanes: each chain caches every unit's gap, and adds a row of weights only on a flip.
//!
//! The bottleneck is loading that row and, within a layer, the latency from one flip to the next.

mod chains;
mod decide;
mod gaps;
mod panels;
mod row;

use ebmc_core::graph::{Graph, Order};
use ebmc_core::model::BitForm;

use self::chains::DenseChains;
use self::panels::Panels;
use self::row::{Row, ShortRow};
use crate::Strip;
use crate::gaps::GapContext;
use crate::measure::measure;
use crate::{AnyEngine, Chains, Costs, Engine, EngineKind, Grouping, Kernel, Measurement, SimdLevel, Start, Workload};

/// The fraction of updates that the cost assumes to flip.
const FLIP_RATE: f64 = 0.25;

#[derive(Debug)]
pub struct CachedGaps;

impl Kernel for CachedGaps {
    fn kind(&self) -> EngineKind {
        EngineKind::Dense
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        if !work.is_pairs() || !work.is_bits() {
            return None;
        }
        let pairs = work.graph.coupled_layers();
        let padded_units: f64 = (0..work.graph.layers.len()).map(|layer| work.padded_width(layer)).sum();
        Some(Costs {
            is_suited: true,
            layout: match (pairs.iter().any(|(a, b)| a == b), pairs.iter().any(|(a, b)| a != b)) {
                (true, true) => "within and between layers",
                (false, true) => "layer to layer",
                (_, false) => "within a layer",
            },
            reason: Some("so each chain keeps its fields and adds a row on a flip".into()),
            sweep: work.replicas() as f64 * chain_cycles(work.graph, &work.simulation.order),
            measurement: work.measurement_by_edges(),
            start: 1.0,
            grouping: Grouping::Any,
            wants_colouring: false,
            weight_bytes: work.matrix_bytes(),
            set_bytes: 16.0 * padded_units,
            chain_bytes: 4.0 * padded_units,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let form = work.bit_form()?;
        let context = GapContext::new(work.model?, work.scale()?, simd);
        Some(AnyEngine::Bits(if context.scale.fits_i16 {
            Box::new(DenseEngine { panels: Panels::<ShortRow>::new(form, &context.scale), form, context })
        } else {
            Box::new(DenseEngine { panels: Panels::<Strip>::new(form, &context.scale), form, context })
        }))
    }
}

/// The cycles for one sweep of one chain.
fn chain_cycles(graph: &Graph, order: &Order) -> f64 {
    let size = |layer: usize| graph.layers[layer].size() as f64;
    let blocks = |layer: usize| (size(layer) / 64.0).ceil();
    let (per_test, per_strip) = if matches!(order, Order::Random | Order::Listed(_)) { (8.0, 5.0) } else { (0.0, 2.5) };
    let deciding: f64 = (0..graph.layers.len()).map(|layer| 70.0 * blocks(layer) + per_test * size(layer)).sum();
    let flipping = graph.coupled_layers().into_iter().map(|(a, b)| {
        if a == b {
            size(a) * (30.0 + per_strip * blocks(a))
        } else {
            per_strip * (size(a) * blocks(b) + size(b) * blocks(a))
        }
    });
    deciding + FLIP_RATE * flipping.sum::<f64>()
}

struct DenseEngine<'w, R> {
    form: &'w BitForm<'w>,
    context: GapContext<'w>,
    panels: Panels<R>,
}

impl<R: Row> Engine for DenseEngine<'_, R> {
    fn start(&self, start: Start) -> Box<dyn Chains + '_> {
        Box::new(DenseChains::new(&self.context, &self.panels, start))
    }

    fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        measure(self.context.simd, self.form, states, chains)
    }
}
