//! Adds the functions of sums to the gaps of a polynomial. Their part is found in f64 and rounded once, so a large
//! function costs no precision.

use ebmc_core::bits::low_bits;
use ebmc_core::graph::Graph;
use fearless_simd::{f32x16, prelude::*};

use super::chains::{GapSource, Word, join};
use super::counts::{CountRows, CountSums};
use super::powers::{PowerRows, PowerSums, power_rows};
use crate::formula::Lanes;
use crate::gaps::GapContext;
use crate::term_kinds::TermKinds;
use crate::{Measurement, SimdLevel};

pub struct SumRows<'t> {
    counts: CountRows<'t>,
    powers: Vec<Box<dyn PowerRows>>,
}

impl<'t> SumRows<'t> {
    pub fn new(graph: &Graph, kinds: &'t TermKinds) -> Self {
        let powers = kinds.powers.iter().map(|family| power_rows(graph, family)).collect();
        Self { counts: CountRows::new(graph, &kinds.counts), powers }
    }

    /// Adds the powers to the energy of each chain.
    pub fn add_powers(&self, simd: SimdLevel, states: &[u64], measured: &mut [Measurement]) {
        for rows in &self.powers {
            let mut sums = rows.start(simd);
            sums.reset(states, low_bits(measured.len()));
            measured.iter_mut().zip(sums.energies()).for_each(|(measured, energy)| measured.energy += energy);
        }
    }

    /// The largest sizes of the values that are subtracted to find a unit's gap, in all.
    pub fn magnitude(&self, unit: usize) -> f64 {
        self.counts.magnitude(unit) + self.powers.iter().map(|rows| rows.magnitude()).sum::<f64>()
    }
}

pub struct WithSums<'e, F> {
    polynomial: F,
    counts: CountSums<'e>,
    powers: Vec<Box<dyn PowerSums + 'e>>,
    chains: usize,
    /// What turns an energy into the kernel's units.
    scale: f64,
    /// Whether every gap is a whole number in those.
    is_exact: bool,
}

impl<'e, F> WithSums<'e, F> {
    pub fn new(polynomial: F, rows: &'e SumRows, context: &GapContext) -> Self {
        let simd = context.simd;
        Self {
            polynomial,
            counts: CountSums::new(&rows.counts, simd),
            powers: rows.powers.iter().map(|rows| rows.start(simd)).collect(),
            chains: 0,
            scale: context.scale.step.recip(),
            is_exact: context.scale.rounding.is_none(),
        }
    }
}

impl<F: GapSource<V>, const V: usize> GapSource<V> for WithSums<'_, F> {
    fn reset(&mut self, states: &[u64], chains: usize) {
        self.chains = chains;
        self.counts.reset(states, low_bits(chains));
        for powers in &mut self.powers {
            powers.reset(states, low_bits(chains));
        }
    }

    #[inline(always)]
    fn gaps<S: Simd>(&mut self, simd: S, unit: usize, states: &[Word<V>]) -> [f32x16<S>; V] {
        let mut of_sums = [[0.0; 16]; V];
        let in_use = &mut of_sums.as_flattened_mut()[..self.chains];
        self.counts.add_gaps(unit, in_use);
        for powers in &mut self.powers {
            powers.add_gaps(unit, join(states[unit]), in_use);
        }
        let mut gaps = self.polynomial.gaps(simd, unit, states);
        for (gaps, more) in gaps.iter_mut().zip(of_sums) {
            let more = (Lanes(more) * self.scale).narrowed().load(simd);
            *gaps += if self.is_exact { more.round_ties_even() } else { more };
        }
        gaps
    }

    #[inline(always)]
    fn record_flips<S: Simd>(&mut self, _: S, unit: usize, flips: Word<V>, was: Word<V>) {
        let flips = join(flips);
        if flips != 0 {
            self.counts.flip(unit, flips);
            for powers in &mut self.powers {
                powers.flip(unit, flips, join(was));
            }
        }
    }
}
