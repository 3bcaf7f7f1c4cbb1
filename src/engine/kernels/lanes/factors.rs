//! The kernel for polynomials of spins and bits, such as p-spin models and clauses, and for tables of their counts.
//!
//! Each factor is a few bit operations for all the chains at once, and gives the mask for one add.

use ebmc_core::graph::Graph;
use ebmc_core::graph::formula::Terms;
use ebmc_core::rows::Rows;
use fearless_simd::{f32x16, prelude::*};

use super::chains::{GapSource, Word, join, split, start_chains, sweep_cycles};
use super::counts::{CountRows, WithCounts};
use super::factor::{Bit, Factor, add_gap, lanes_of};
use super::weight::Weight;
use crate::formula::measure;
use crate::gaps::GapContext;
use crate::scale::{GapRange, Scale};
use crate::{
    AnyEngine, Chains, Costs, Engine, EngineKind, Grouping, Kernel, Measurement, SimdLevel, Start, VALUE_LANES,
    Workload,
};

#[derive(Debug)]
pub struct Factors;

impl Kernel for Factors {
    fn kind(&self) -> EngineKind {
        EngineKind::Sparse
    }

    fn field_error(&self, work: &Workload) -> f64 {
        let scale = |terms| GapTerms::of(work.graph, terms).scale(counts_of(work.graph, terms).as_ref());
        work.terms().map_or(0.0, |terms| scale(terms).likely_error)
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        let terms = work.graph.formulas.general().map(|general| &general.terms);
        let takes = |terms: &Terms| {
            terms.lookups.is_empty()
                && terms.outputs.is_empty()
                && terms.conditions.is_empty()
                && CountRows::takes(&terms.sums)
        };
        let sums = terms.map_or(0, |terms| terms.sums.len()) as f64;
        if !terms.map_or(work.is_pairs(), takes) || !work.is_bits() {
            return None;
        }
        let reads = work.units() * work.formula_reads() + 2.0 * work.edges();
        let size = work.terms_size();
        Some(Costs {
            is_suited: !work.is_pairs(),
            layout: if sums > 0.0 { "factors, and tables of counts" } else { "factors, as parities and conjunctions" },
            reason: None,
            sweep: sweep_cycles(work, 2.0 * reads + if sums > 0.0 { 100.0 * work.units() } else { 0.0 }),
            measurement: work
                .measurement(|chains| chains.div_ceil(VALUE_LANES) as f64 * (4.0 * size + 20.0 * work.units())),
            start: 1.0,
            grouping: Grouping::WholeVectors,
            wants_colouring: true,
            weight_bytes: if sums > 0.0 { 30.0 } else { 100.0 } * reads + 40.0 * work.units(),
            set_bytes: 80.0 * work.units() + 140.0 * sums,
            chain_bytes: 0.0,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let graph = work.graph;
        let terms = work.terms()?;
        let exact = GapTerms::of(graph, terms);
        let counts = counts_of(graph, terms);
        let context = GapContext::new(work.model?, exact.scale(counts.as_ref()), simd);
        let scale = &context.scale;
        Some(AnyEngine::Bits(if scale.fits_i8 {
            Box::new(FactorEngine {
                graph,
                counts,
                terms,
                table: exact.table(|energy| scale.apply(energy) as i32 as i8),
                context,
            })
        } else {
            Box::new(FactorEngine { graph, terms, counts, table: exact.table(|energy| scale.apply(energy)), context })
        }))
    }
}

fn counts_of<'t>(graph: &Graph, terms: &'t Terms) -> Option<CountRows<'t>> {
    (!terms.sums.is_empty()).then(|| CountRows::new(graph, &terms.sums))
}

/// Each unit's gap, as a constant and factors.
struct GapTerms {
    constants: Vec<f64>,
    factors: Vec<Vec<Factor<f64>>>,
}

impl GapTerms {
    fn of(graph: &Graph, terms: &Terms) -> Self {
        let mut gaps = Self { constants: vec![0.0; graph.units()], factors: vec![Vec::new(); graph.units()] };
        for monomial in &terms.polynomial {
            for own in &monomial.literals {
                gaps.constants[own.unit as usize] +=
                    add_gap(graph, monomial, own, &mut gaps.factors[own.unit as usize]);
            }
        }
        gaps
    }

    fn scale(&self, counts: Option<&CountRows>) -> Scale {
        let weights = |unit: usize| self.factors[unit].iter().map(|factor| factor.weight);
        let range = |(unit, &constant): (usize, &f64)| {
            let of_tables = counts.iter().flat_map(|counts| counts.sizes(unit));
            weights(unit).chain(of_tables).fold(GapRange::of(constant), GapRange::with)
        };
        let ranges: Vec<GapRange> = self.constants.iter().enumerate().map(range).collect();
        if counts.is_some() {
            return Scale::rounded(&ranges);
        }
        Scale::of_gaps(&ranges, 1.0, |include| {
            (0..ranges.len()).flat_map(weights).chain(self.constants.iter().copied()).for_each(include)
        })
    }

    fn table<W: Weight>(&self, convert: impl Fn(f64) -> W) -> FactorRows<W> {
        let rows = |select: &dyn Fn(&Factor<f64>) -> Option<[Bit; 2]>| {
            let entry = |factor: &Factor<f64>| Some((select(factor)?, convert(factor.weight)));
            self.factors.iter().map(|row| row.iter().filter_map(entry)).collect()
        };
        let parity =
            |factor: &Factor<f64>| if let ([], &[a, b]) = (&*factor.all, &*factor.odd) { Some([a, b]) } else { None };
        let conjunction = |factor: &Factor<f64>| match (&*factor.all, &*factor.odd) {
            (&[a], []) | ([], &[a]) => Some([a, a]),
            (&[a, b], []) | (&[a], &[b]) => Some([a, b]),
            _ => None,
        };
        let long = |factor: &Factor<f64>| {
            if parity(factor).is_some() || conjunction(factor).is_some() {
                return None;
            }
            Some(Factor { weight: convert(factor.weight), all: factor.all.clone(), odd: factor.odd.clone() })
        };
        FactorRows {
            constants: self.constants.iter().map(|&constant| convert(constant)).collect(),
            parities: rows(&parity),
            conjunctions: rows(&conjunction),
            long: self.factors.iter().map(|row| row.iter().filter_map(long)).collect(),
        }
    }
}

/// Factors of up to three units have rows of their own, whose loops have no inner loop.
struct FactorRows<W> {
    constants: Vec<W>,
    parities: Rows<([Bit; 2], W)>,
    conjunctions: Rows<([Bit; 2], W)>,
    long: Rows<Factor<W>>,
}

impl<W: Weight, const V: usize> GapSource<V> for &FactorRows<W> {
    #[inline(always)]
    fn gaps<S: Simd>(&self, simd: S, unit: usize, states: &[Word<V>]) -> [f32x16<S>; V] {
        let lanes = |bit: Bit| lanes_of(bit, join(states[bit as usize / 2]));
        let mut sums = self.constants[unit].start::<S, V>(simd);
        for &([a, b], weight) in self.parities.row(unit) {
            // Both are negated, which leaves their parity as it is.
            weight.add_to(simd, &mut sums, &split(join(states[a as usize / 2]) ^ join(states[b as usize / 2])));
        }
        for &([a, b], weight) in self.conjunctions.row(unit) {
            weight.add_to(simd, &mut sums, &split(lanes(a) & lanes(b)));
        }
        for factor in self.long.row(unit) {
            factor.weight.add_to(simd, &mut sums, &split(factor.mask(lanes)));
        }
        W::gaps(simd, sums)
    }
}

struct FactorEngine<'w, W> {
    graph: &'w Graph,
    terms: &'w Terms,
    context: GapContext<'w>,
    table: FactorRows<W>,
    counts: Option<CountRows<'w>>,
}

impl<W: Weight> Engine for FactorEngine<'_, W> {
    fn start(&self, start: Start) -> Box<dyn Chains + '_> {
        match &self.counts {
            Some(counts) => start_chains(
                &self.context,
                WithCounts::new(&self.table, counts, self.context.scale.step.recip()),
                start,
            ),
            None => start_chains(&self.context, &self.table, start),
        }
    }

    fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        measure(self.context.simd, self.graph, self.terms, states, chains)
    }
}

/// Each unit's gap in each of 64 chains, as the kernel sums it, and a bound on its rounding.
pub fn factor_gaps(graph: &Graph, terms: &Terms, simd: SimdLevel, states: &[u64]) -> (Vec<Vec<f64>>, f64) {
    fn gaps<W: Weight>(table: &FactorRows<W>, simd: SimdLevel, states: &[Word<4>], unit: usize) -> Vec<f32> {
        fearless_simd::dispatch!(simd.level, simd => table.gaps(simd, unit, states).map(|gaps| *gaps).concat())
    }
    let exact = GapTerms::of(graph, terms);
    let states = states.iter().copied().map(split).collect::<Vec<_>>();
    let scale = exact.scale(None);
    let narrow = exact.table(|energy| scale.apply(energy) as i32 as i8);
    let wide = exact.table(|energy| scale.apply(energy));
    let of_unit =
        |unit| if scale.fits_i8 { gaps(&narrow, simd, &states, unit) } else { gaps(&wide, simd, &states, unit) };
    let scaled =
        (0..graph.units()).map(|unit| of_unit(unit).into_iter().map(|gap| f64::from(gap) * scale.step).collect());
    (scaled.collect(), f64::from(scale.rounding.unwrap_or(0.0)) * scale.step)
}
