//! Multi-spin coding, for integer couplings: a word holds one unit in 64 chains, and a vector holds several units.
//!
//! Gaps are summed by bitwise adders. Each chain then compares a random number of its own with its flip probability,
//! from the top bit down, which decides every chain in about ten bits. On a lattice, drawing those bits is the
//! bottleneck. At higher degree, it is one scalar load for each neighbour.

mod batch;
mod chains;
mod decide;
mod energy;
mod layout;
mod probabilities;
mod sfc;
mod shifted;

use std::ops::Range;

use ebmc_core::bits::LANES;

use self::chains::SlicedEngine;
use self::energy::IntegerEnergy;
pub use self::shifted::ShiftedWords;
use crate::{AnyEngine, Costs, EngineKind, Grouping, Kernel, SimdLevel, Workload};

/// Enough to fill the lanes, and few enough to number in 32 bits.
const UNITS: Range<usize> = 64..100_000_000;

#[derive(Debug)]
pub struct BitSliced;

/// The bytes for the weights, and for each set of lanes.
pub fn bytes(work: &Workload) -> (f64, f64) {
    (32.0 * work.edges() + 24.0 * work.units(), 32.0 * work.units())
}

impl Kernel for BitSliced {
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
        let units = work.units();
        let couplings = work.integer_couplings()?;
        let bits = couplings.count as f64;
        let drawn_twice: f64 = couplings.units_with_residuals().sum();
        let (weight_bytes, set_bytes) = bytes(work);
        let words = |chains: usize| chains.div_ceil(LANES) as f64;
        Some(Costs {
            is_suited: work.is_order_free() && UNITS.contains(&work.graph.units()),
            layout: "bit-sliced",
            reason: Some("and the weights are small multiples of one size, so a field is a count of bits".into()),
            sweep: words(work.replicas()) * (1000.0 + 8.0 * units + 4.0 * drawn_twice + 0.9 * bits),
            // After a swap of temperatures, the probabilities are laid out again.
            measurement: [
                IntegerEnergy::cycles(work, work.simulation.chains()),
                IntegerEnergy::cycles(work, work.replicas()) + words(work.replicas()) * (2.0 * units + 4000.0),
            ],
            start: 1.0,
            // The chains of a word draw from the same generators.
            grouping: Grouping::Fixed(LANES),
            wants_colouring: true,
            weight_bytes,
            set_bytes,
            chain_bytes: 0.0,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let energy = IntegerEnergy::new(work.bit_form()?, work.integer_couplings()?);
        Some(AnyEngine::Bits(Box::new(SlicedEngine::new(energy, simd))))
    }
}
