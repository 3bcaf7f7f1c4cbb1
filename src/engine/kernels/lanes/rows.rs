//! The kernels that sum each gap afresh from the unit's row of weights.

use ebmc_core::model::BitForm;

use super::chains::{start_chains, sweep_cycles};
use super::weight::Weight;
use super::weight_rows::WeightRows;
use crate::gaps::GapContext;
use crate::kernels::bit_sliced;
use crate::measure::measure;
use crate::{AnyEngine, Chains, Costs, Engine, EngineKind, Grouping, Kernel, Measurement, SimdLevel, Start, Workload};

/// Compressed rows: each unit lists its neighbours.
#[derive(Debug)]
pub struct SparseRows;

/// Dense rows, for so few units that lists of neighbours would be slower.
#[derive(Debug)]
pub struct SmallMatrix;

impl Kernel for SparseRows {
    fn kind(&self) -> EngineKind {
        EngineKind::Sparse
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        let units = work.units();
        let edges = work.edges();
        // Where the order is free, the weights may yet lead to the bit-sliced kernel, so its memory is allowed for.
        let (weight_bytes, set_bytes) =
            if work.is_order_free() { bit_sliced::bytes(work) } else { (16.0 * edges + 12.0 * units, 8.0 * units) };
        let sweep = sweep_cycles(work, 2.0 * edges);
        Some(Costs {
            layout: "compressed rows",
            reason: None,
            sweep,
            wants_colouring: true,
            weight_bytes,
            set_bytes,
            ..SmallMatrix.costs(work)?
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        compile(work, simd, true)
    }
}

impl Kernel for SmallMatrix {
    fn kind(&self) -> EngineKind {
        EngineKind::Dense
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        if !work.is_pairs() || !work.is_bits() {
            return None;
        }
        let units = work.units();
        Some(Costs {
            is_suited: true,
            layout: "one small matrix",
            reason: Some("and with so few units it is cheapest to sum each field afresh".into()),
            sweep: sweep_cycles(work, units * units),
            measurement: work.measurement_by_edges(),
            start: 1.0,
            grouping: Grouping::WholeVectors,
            wants_colouring: false,
            weight_bytes: 4.0 * units * units,
            set_bytes: 8.0 * units,
            chain_bytes: 0.0,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        compile(work, simd, false)
    }
}

/// Where every gap is a whole number that fits a byte, one add serves 64 chains.
fn compile<'w>(work: &'w Workload, simd: SimdLevel, is_sparse: bool) -> Option<AnyEngine<'w>> {
    let form = work.bit_form()?;
    let context = GapContext::new(work.model?, work.scale()?, simd);
    let scale = &context.scale;
    Some(AnyEngine::Bits(if scale.fits_i8 {
        Box::new(RowEngine { form, table: WeightRows::<i8>::new(form, is_sparse, scale), context })
    } else {
        Box::new(RowEngine { form, table: WeightRows::<f32>::new(form, is_sparse, scale), context })
    }))
}

struct RowEngine<'w, W> {
    form: &'w BitForm<'w>,
    context: GapContext<'w>,
    table: WeightRows<W>,
}

impl<W: Weight> Engine for RowEngine<'_, W> {
    fn start(&self, start: Start) -> Box<dyn Chains + '_> {
        start_chains(&self.context, self.table.view(), start)
    }

    fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        measure(self.context.simd, self.form, states, chains)
    }
}
