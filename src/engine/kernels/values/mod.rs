//! For units that need more than a bit: sixteen chains across the vector lanes, with an f32 for each slot.

mod chains;
mod decide;
mod fields;

use ebmc_core::graph::Dynamics;

use self::chains::ValueEngine;
pub use self::fields::WeightLayout;
use crate::{AnyEngine, Costs, EngineKind, Grouping, Kernel, SimdLevel, VALUE_LANES, Workload};

#[derive(Debug)]
pub struct Values(pub WeightLayout);

impl Kernel for Values {
    fn kind(&self) -> EngineKind {
        if self.0 == WeightLayout::Matrices { EngineKind::Dense } else { EngineKind::Sparse }
    }

    fn sums_in_f64(&self) -> bool {
        self.0 == WeightLayout::RowsInF64
    }

    fn holds_values(&self) -> bool {
        true
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        if !work.is_pairs() || work.simulation.dynamics() == Dynamics::Hopfield {
            return None;
        }
        let slots = work.graph.slots() as f64;
        let weights = work.graph.weights();
        let (layout, per_weight, weight_bytes) = match self.0 {
            WeightLayout::Rows => ("compressed rows, on real values", 4.0, 16.0 * weights + 12.0 * slots),
            WeightLayout::Matrices => ("matrices, on real values", 1.2, work.matrix_bytes()),
            WeightLayout::RowsInF64 if !work.simulation.has_real_values(work.graph) => return None,
            WeightLayout::RowsInF64 => ("compressed rows in f64, on real values", 16.0, 32.0 * weights + 16.0 * slots),
        };
        Some(Costs {
            is_suited: !work.is_bits(),
            layout,
            reason: Some("and a bit is too little for some units, so each chain holds real values".into()),
            sweep: work.replicas().div_ceil(VALUE_LANES) as f64 * (40.0 * slots + per_weight * weights),
            measurement: work.measurement(|chains| chains.div_ceil(8) as f64 * (16.0 * slots + 3.0 * weights)),
            start: 100.0,
            // Means are summed in each group, and sums of floats depend on their order.
            grouping: Grouping::Fixed(VALUE_LANES),
            wants_colouring: false,
            weight_bytes,
            set_bytes: 350.0 * slots,
            chain_bytes: 0.0,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        Some(AnyEngine::Values(Box::new(ValueEngine::new(work.bit_form()?, self.0, simd))))
    }
}
