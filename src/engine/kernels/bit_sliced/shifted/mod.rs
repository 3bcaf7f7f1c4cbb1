//! Bit-slicing for a graph that repeats under a shift, as a lattice does: a word holds 64 units of one chain, and their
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
use self::layout::{Places, shifts};
use super::energy::IntegerEnergy;
use crate::integer_couplings::IntegerCouplings;
use crate::{AnyEngine, Costs, EngineKind, Grouping, Kernel, SimdLevel, Workload};

/// Enough to fill the blocks of two colours, and few enough to number in 32 bits.
const UNITS: Range<usize> = 512..100_000_000;
/// With fewer, the graph is too irregular.
const MIN_UNITS_PER_SHIFT: usize = 4;
const SAMPLED_UNITS: usize = 1 << 18;
/// An edge repeats another if they span one distance, and are at most this far apart in the list.
const REPEAT_EDGES: usize = 512;

#[derive(Debug)]
pub struct ShiftedWords;

impl Kernel for ShiftedWords {
    fn kind(&self) -> EngineKind {
        EngineKind::Sparse
    }

    fn field_error(&self, work: &Workload) -> f64 {
        work.integer_couplings().map_or(0.0, |couplings| couplings.error())
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        if !work.is_bits() || work.graph.units() >= UNITS.end {
            return None;
        }
        let couplings = work.integer_couplings()?;
        let form = work.bit_form()?;
        let is_wanted = work.is_order_free() && UNITS.contains(&form.units());
        let counted = if is_wanted { blocks_and_shifts(form, couplings) } else { None };
        let [blocks, shifts] = counted.unwrap_or([form.units() as f64, couplings.count as f64]);
        let units = work.units();
        let more_draws: f64 = couplings.units_with_residuals().map(|units| 2.0 * units.min(blocks)).sum();
        let chains = work.simulation.chains();
        let replicas = work.replicas() as f64;
        let in_place = 40.0 + 15.0 * blocks + 4.0 * shifts;
        let reading = units * (3.0 * chains as f64).min(15.0 * chains.div_ceil(LANES) as f64);
        let of_chains = match work.simulation.ladder() {
            Some(_) => 8.0 * units * (replicas / LANES as f64).ceil() + IntegerEnergy::cycles(work, chains),
            None if work.simulation.is_stationary() => chains as f64 * in_place + 0.1 * reading,
            // Under a schedule, most measurements find a new best state, which must be read.
            None => chains as f64 * in_place + reading,
        };
        Some(Costs {
            is_suited: counted.is_some(),
            layout: "bit-sliced along a lattice",
            reason: Some("and the weights are small multiples of one size, on a graph that repeats".into()),
            sweep: replicas * (130.0 + 90.0 * blocks + 25.0 * more_draws + 4.0 * shifts),
            measurement: [of_chains, replicas * in_place],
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

/// The size of a sweep of one colour after another, or `None` if its shifts are too many. In a large graph only the first
/// units are laid out, and each later edge that repeats no other adds a shift at both its ends.
fn blocks_and_shifts(form: &BitForm, couplings: &IntegerCouplings) -> Option<[f64; 2]> {
    let colours = &form.model.colours()[..form.units().min(SAMPLED_UNITS)];
    let count = 1 + colours.iter().copied().max()? as usize;
    let by_colour = Rows::new(count, |rows| {
        for (unit, &colour) in (0..).zip(colours) {
            rows.add(colour as usize, unit);
        }
    });
    let places = Places::new(colours.len(), (0..count).map(|colour| by_colour.row(colour)));
    // For each distance between units, the number of the last edge that spans it.
    let mut last_edges = vec![0; form.units()];
    let mut edge = REPEAT_EDGES;
    let mut irregular = 0;
    let by_block = shifts(form, couplings, &places, colours.len() / MIN_UNITS_PER_SHIFT, |i, j| {
        edge += 1;
        irregular += usize::from(edge - std::mem::replace(&mut last_edges[i.abs_diff(j)], edge) > REPEAT_EDGES);
    })?;
    let shifts = by_block.iter().flatten();
    let inputs: u32 = shifts.clone().flat_map(|shift| shift.taken).map(u64::count_ones).sum();
    if inputs == 0 || 2 * irregular > form.units() / MIN_UNITS_PER_SHIFT {
        return None;
    }
    let blocks = places.runs.iter().map(Range::len).sum::<usize>() * form.units() / colours.len();
    let regular = shifts.count() as f64 * couplings.count as f64 / f64::from(inputs);
    Some([blocks as f64, regular + 2.0 * irregular as f64])
}
