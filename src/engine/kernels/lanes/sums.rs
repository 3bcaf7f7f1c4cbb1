//! Adds the functions of sums to the gaps of a polynomial. Their part of a move is found in f64 and rounded once,
//! so a large function that the move leaves as it was costs no precision.

use ebmc_core::bits::low_bits;
use ebmc_core::graph::Graph;
use fearless_simd::{f32x16, prelude::*};

use super::chains::{GapSource, Word, flip, join};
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

    /// The part of a unit's gaps that the sums make, in energy.
    #[inline(always)]
    fn gaps_of_sums<const V: usize>(&mut self, unit: usize, states: &[Word<V>]) -> [[f64; 16]; V] {
        let mut gaps = [[0.0; 16]; V];
        let in_use = &mut gaps.as_flattened_mut()[..self.chains];
        self.counts.add_gaps(unit, in_use);
        for powers in &mut self.powers {
            powers.add_gaps(unit, join(states[unit]), in_use);
        }
        gaps
    }

    #[inline(always)]
    fn in_steps<S: Simd>(&self, simd: S, energies: Lanes) -> f32x16<S> {
        let steps = (energies * self.scale).narrowed().load(simd);
        if self.is_exact { steps.round_ties_even() } else { steps }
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
        let of_sums = self.gaps_of_sums(unit, states);
        let mut gaps = self.polynomial.gaps(simd, unit, states);
        for (gaps, more) in gaps.iter_mut().zip(of_sums) {
            *gaps += self.in_steps(simd, Lanes(more));
        }
        gaps
    }

    #[inline(always)]
    fn begin_exchange<S: Simd>(
        &mut self,
        simd: S,
        [unit, partner]: [usize; 2],
        states: &mut [Word<V>],
        active: u64,
    ) -> [f32x16<S>; V] {
        let of_sums = self.gaps_of_sums(unit, states);
        let mut gaps = self.polynomial.gaps(simd, unit, states);
        flip(simd, self, unit, &mut states[unit], active);
        let others_of_sums = self.gaps_of_sums(partner, states);
        let others = self.polynomial.gaps(simd, partner, states);
        for (vector, gaps) in gaps.iter_mut().enumerate() {
            let more = Lanes(of_sums[vector]) - Lanes(others_of_sums[vector]);
            *gaps = *gaps - others[vector] + self.in_steps(simd, more);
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
