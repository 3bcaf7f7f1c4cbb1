//! Hebbian gaps from each chain's overlaps with the p patterns, in place of a row of d weights.
//!
//! It keeps n_k, the sum of the spins on which pattern k is on, so a unit reads only the patterns in which it is on.
//! With X = Σ x_i, the overlap is m_k = 2 n_k - X, and a unit that is on in K patterns has
//! d h = 4 Σ_on n_k - 2 Σ n_k - (2K - p) X - p x.

use ebmc_core::bits::{BitRows, ones};
use ebmc_core::graph::{Graph, Patterns, WeightStorage};
use fearless_simd::{f32x16, i32x16, mask32x16, prelude::*};

use super::chains::{GapSource, LaneChains, Word, sweep_cycles};
use crate::gaps::GapContext;
use crate::scale::Scale;
use crate::{AnyEngine, Chains, Costs, Engine, EngineKind, Grouping, Kernel, Measurement, SimdLevel, Start, Workload};

#[derive(Debug)]
pub struct Overlaps;

impl Kernel for Overlaps {
    fn kind(&self) -> EngineKind {
        EngineKind::Dense
    }

    fn field_error(&self, _: &Workload) -> f64 {
        0.0
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        let patterns = work.model.and_then(|model| model.hebbian_patterns()).map(|patterns| patterns.rows.rows());
        let fits = patterns.is_some_and(|count| Graph::overlaps_fit(count, work.graph.units()));
        let has_patterns = fits || work.graph.storage == WeightStorage::Patterns;
        if !work.is_bits() || !has_patterns {
            return None;
        }
        let units = work.units();
        let measured = patterns.unwrap_or(0) as f64;
        Some(Costs {
            is_suited: true,
            layout: "overlaps with the patterns",
            reason: Some("and the weights are Hebb's for far fewer patterns than units".into()),
            // A gap loads the sums of half the patterns, and a flip in any chain stores as many.
            sweep: sweep_cycles(work, 1.5 * units * patterns.unwrap_or(work.graph.units() / 64) as f64),
            measurement: work.measurement(|chains| chains as f64 * units * (1.0 + measured / 32.0)),
            start: 1.0,
            grouping: Grouping::WholeVectors,
            wants_colouring: false,
            weight_bytes: 0.0,
            set_bytes: 48.0 * units,
            chain_bytes: 0.0,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let model = work.model?;
        let patterns = model.hebbian_patterns()?;
        let constant = model.constant().value();
        let context = GapContext::new(model, Scale::exact(2.0 / work.units()), simd);
        Some(AnyEngine::Bits(Box::new(OverlapEngine { patterns, constant, context })))
    }
}

struct OverlapEngine<'w> {
    patterns: &'w Patterns,
    constant: f64,
    context: GapContext<'w>,
}

impl Engine for OverlapEngine<'_> {
    fn start(&self, start: Start) -> Box<dyn Chains + '_> {
        match start.streams.len() {
            ..=16 => LaneChains::<_, 1>::boxed(&self.context, PatternSums::zeros(self.patterns), start),
            _ => LaneChains::<_, 4>::boxed(&self.context, PatternSums::zeros(self.patterns), start),
        }
    }

    fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        let measurement = |state: &[u64]| Measurement {
            energy: self.constant + self.patterns.energy(state),
            magnetization: spin_sum(state, states.len()) as f64 / states.len() as f64,
        };
        BitRows::from_lanes(states, chains).iter().map(measurement).collect()
    }
}

/// One integer for each chain.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct ChainIntegers<const V: usize>([[i32; 16]; V]);

struct PatternSums<'p, const V: usize> {
    patterns: &'p Patterns,
    by_unit: &'p BitRows,
    sums: Vec<ChainIntegers<V>>,
    /// Σ n_k, and X
    total: ChainIntegers<V>,
    spins: ChainIntegers<V>,
}

fn spin_sum(state: &[u64], units: usize) -> i64 {
    2 * state.iter().map(|word| i64::from(word.count_ones())).sum::<i64>() - units as i64
}

impl<'p, const V: usize> PatternSums<'p, V> {
    fn zeros(patterns: &'p Patterns) -> Self {
        let zero = ChainIntegers([[0; 16]; V]);
        Self { patterns, by_unit: &patterns.by_unit, sums: vec![zero; patterns.rows.rows()], total: zero, spins: zero }
    }
}

impl<const V: usize> ChainIntegers<V> {
    #[inline(always)]
    fn vector<S: Simd>(&self, simd: S, vector: usize) -> i32x16<S> {
        self.0[vector].simd_into(simd)
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, terms: &[i32x16<S>; V], factor: i32) {
        for (vector, &terms) in terms.iter().enumerate() {
            self.0[vector] = *(self.vector(simd, vector) + if factor == 1 { terms } else { terms * factor });
        }
    }
}

#[inline(always)]
fn select<S: Simd>(simd: S, lanes: u16, set: i32, clear: i32) -> i32x16<S> {
    mask32x16::from_bitmask(simd, lanes.into()).select(i32x16::splat(simd, set), i32x16::splat(simd, clear))
}

impl<const V: usize> GapSource<V> for PatternSums<'_, V> {
    fn reset(&mut self, states: &[u64], chains: usize) {
        *self = Self::zeros(self.patterns);
        for (chain, state) in BitRows::from_lanes(states, chains).iter().enumerate() {
            let spins = spin_sum(state, states.len());
            let vector = chain / 16;
            let lane = chain % 16;
            self.spins.0[vector][lane] = spins as i32;
            for (sum, overlap) in self.sums.iter_mut().zip(self.patterns.overlaps(state)) {
                sum.0[vector][lane] = ((overlap + spins) / 2) as i32;
                self.total.0[vector][lane] += sum.0[vector][lane];
            }
        }
    }

    /// In steps of 2 / d. A partial sum may overflow and wrap, but the total fits, so it comes out right.
    #[inline(always)]
    fn gaps<S: Simd>(&mut self, simd: S, unit: usize, states: &[Word<V>]) -> [f32x16<S>; V] {
        let mut sums = [i32x16::splat(simd, 0); V];
        let mut count = 0;
        let p = self.sums.len() as i32;
        for (&word, counts) in self.by_unit.row(unit).iter().zip(self.sums.chunks(64)) {
            count += word.count_ones() as i32;
            for pattern in ones(word) {
                for (vector, sum) in sums.iter_mut().enumerate() {
                    *sum += counts[pattern].vector(simd, vector);
                }
            }
        }
        let mut gaps = [f32x16::splat(simd, 0.0); V];
        for (vector, gap) in gaps.iter_mut().enumerate() {
            let others = (self.total.vector(simd, vector) << 1) + self.spins.vector(simd, vector) * (2 * count - p);
            *gap = ((sums[vector] << 2) - others - select(simd, states[unit][vector], p, -p)).to_float();
        }
        gaps
    }

    #[inline(always)]
    fn record_flips<S: Simd>(&mut self, simd: S, unit: usize, flips: Word<V>, old_state: Word<V>) {
        if flips == [0; V] {
            return;
        }
        let mut changes = [i32x16::splat(simd, 0); V];
        let mut count = 0;
        for (vector, change) in changes.iter_mut().enumerate() {
            *change = select(simd, flips[vector], -1, 0) & select(simd, old_state[vector], -2, 2);
        }
        for (&word, counts) in self.by_unit.row(unit).iter().zip(self.sums.chunks_mut(64)) {
            count += word.count_ones() as i32;
            for pattern in ones(word) {
                counts[pattern].add(simd, &changes, 1);
            }
        }
        self.total.add(simd, &changes, count);
        self.spins.add(simd, &changes, 1);
    }
}
