//! The same for a graph that repeats under a shift, as a lattice does: a word holds 64 units of one chain, and their
//! neighbours are a few shifted words.
//!
//! The bottleneck is drawing the random bits or, if the rows are short, the many shifts that their ends need.

mod chains;
mod layout;
mod sweep;

use std::ops::Range;

use ebmc_core::bits::LANES;
use ebmc_core::model::BitForm;
use ebmc_core::rows::Rows;

use self::chains::ShiftedEngine;
use self::layout::{BLOCK, Places, shifts};
use super::energy::IntegerEnergy;
use crate::integer_couplings::IntegerCouplings;
use crate::{AnyEngine, Costs, EngineKind, Grouping, Kernel, SimdLevel, Workload};

/// Enough to fill the blocks of two colours, and few enough to number in 32 bits.
const UNITS: Range<usize> = 512..100_000_000;
/// With fewer, the graph is too irregular.
const MIN_UNITS_PER_SHIFT: usize = 4;

#[derive(Debug)]
pub struct ShiftedWords;

impl Kernel for ShiftedWords {
    fn kind(&self) -> EngineKind {
        EngineKind::Sparse
    }

    fn field_error(&self, _: &Workload) -> f64 {
        0.0
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        if !work.is_bits() || work.graph.units() >= UNITS.end {
            return None;
        }
        let couplings = work.integer_couplings()?;
        let form = work.bit_form()?;
        let is_wanted = work.is_order_free() && UNITS.contains(&form.units());
        let counted = if is_wanted { blocks_and_shifts(form, couplings) } else { None };
        let [blocks, shifts] = counted.unwrap_or([form.units(), couplings.count]).map(|count| count as f64);
        let units = work.units();
        let in_place = 20.0 + 8.0 * blocks + 2.5 * shifts;
        // Under a schedule, most measurements find a new best state, which must be read.
        let reading = |chains: usize| {
            let share = if work.simulation.is_stationary() { 0.1 } else { 1.0 };
            share * units * (3.0 * chains as f64).min(15.0 * chains.div_ceil(LANES) as f64)
        };
        let chains = work.simulation.chains();
        Some(Costs {
            is_suited: counted.is_some(),
            layout: "bit-sliced along a lattice",
            reason: Some("and the weights are small multiples of one size, on a graph that repeats".into()),
            sweep: work.replicas() as f64 * (40.0 + 50.0 * blocks + 2.0 * shifts),
            measurement: [chains as f64 * (40.0 + in_place) + reading(chains), work.replicas() as f64 * in_place],
            start: 1.0,
            grouping: Grouping::Any,
            wants_colouring: true,
            weight_bytes: 8.0 * work.edges() + 16.0 * units + 300.0 * shifts,
            set_bytes: 24.0 * units,
            chain_bytes: 140.0 * blocks,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let energy = IntegerEnergy::new(work.bit_form()?, work.integer_couplings()?);
        Some(AnyEngine::Bits(Box::new(ShiftedEngine::new(energy, simd))))
    }
}

/// Those of a sweep of one colour after another. `None` if the shifts are too many.
fn blocks_and_shifts(form: &BitForm, couplings: &IntegerCouplings) -> Option<[usize; 2]> {
    let colours = form.model.colours();
    let count = 1 + colours.iter().copied().max()? as usize;
    let by_colour = Rows::new(count, |rows| {
        for (unit, &colour) in (0..).zip(colours) {
            rows.add(colour as usize, unit);
        }
    });
    let places = Places::new(form.units(), (0..count).map(|colour| by_colour.row(colour)));
    let shifts = shifts(form, couplings, &places, form.units() / MIN_UNITS_PER_SHIFT)?;
    let blocks = (0..count).map(|colour| by_colour.row(colour).len().div_ceil(BLOCK)).sum();
    Some([blocks, shifts.iter().map(Vec::len).sum()])
}
