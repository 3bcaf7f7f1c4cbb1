//! Powers of many linear sums, such as a dense memory's overlaps with its patterns. The sums lie across the vector lanes,
//! so a chain that does not flip costs no write, and an idle lane costs nothing.
//!
//! The bottleneck is the multiplications or, in f64, loading the sums.

use bytemuck::Zeroable;
use ebmc_core::bits::ones;
use ebmc_core::graph::formula::Monomial;
use ebmc_core::graph::{Graph, UnitKind};
use fearless_simd::{dispatch, prelude::*};

use super::power_parts::{PART, Part, RealPart, WholePart};
use crate::SimdLevel;
use crate::term_kinds::PowerFamily;

pub trait PowerRows: Sync {
    fn start(&self, simd: SimdLevel) -> Box<dyn PowerSums + '_>;

    /// The largest value that it rounds, to find a gap.
    fn magnitude(&self) -> f64;
}

/// The sums of some chains.
pub trait PowerSums: Send {
    fn reset(&mut self, states: &[u64], in_use: u64);

    /// Adds E(off) - E(on) in each chain, given those in which the unit is on.
    fn add_gaps(&mut self, unit: usize, on: u64, gaps: &mut [f64]);

    fn flip(&mut self, unit: usize, flips: u64, was_on: u64);

    fn energies(&self) -> Vec<f64>;
}

pub fn power_rows(graph: &Graph, family: &PowerFamily) -> Box<dyn PowerRows> {
    if family.is_whole() && fits_integers(family) {
        Box::new(Rows::<WholePart>::new(graph, family))
    } else {
        Box::new(Rows::<RealPart>::new(graph, family))
    }
}

fn largest_value(sum: &[Monomial]) -> f64 {
    sum.iter().map(|term| term.weight.abs()).sum()
}

/// Whether each sum fits 16 bits, and a flip's change of the total in each lane fits 32.
fn fits_integers(PowerFamily { exponent, sums, .. }: &PowerFamily) -> bool {
    let mut changes = [0.0; PART];
    for (index, sum) in sums.iter().enumerate() {
        let largest = largest_value(sum);
        if largest > i16::MAX.into() {
            return false;
        }
        let of_units =
            sum.chunk_by(|a, b| a.literals.first().map(|it| it.unit) == b.literals.first().map(|it| it.unit));
        let rise = 2.0 * of_units.filter(|terms| terms[0].degree() > 0).map(largest_value).fold(0.0, f64::max);
        changes[index % PART] += f64::from(*exponent) * rise * largest.powi(*exponent as i32 - 1);
    }
    changes.iter().all(|&change| change <= i32::MAX.into())
}

struct Rows<P> {
    exponent: u32,
    weight: f64,
    /// The sums when every unit is off.
    all_off: Vec<P>,
    /// units x sums
    rises: Vec<P>,
    magnitude: f64,
}

impl<P: Part> Rows<P> {
    fn new(graph: &Graph, &PowerFamily { exponent, weight, ref sums }: &PowerFamily) -> Self {
        let kinds: Vec<UnitKind> = graph.kinds().collect();
        let parts = sums.len().div_ceil(PART);
        let mut all_off = vec![P::zeroed(); parts];
        let mut rises = vec![P::zeroed(); kinds.len() * parts];
        let mut magnitude = 0.0;
        for (index, sum) in sums.iter().enumerate() {
            let largest = largest_value(sum);
            magnitude += weight.abs() * largest.powi(exponent as i32);
            // Sums of multiples of this are exact, and so do not drift.
            let grid = (largest.log2().ceil() - 51.0).exp2().max(f64::MIN_POSITIVE);
            let rounded = |value: f64| (value / grid).round() * grid;
            for term in sum.iter() {
                let mut when_off = term.weight;
                if let Some(literal) = term.literals.first() {
                    let unit = literal.unit as usize;
                    when_off *= literal.at(kinds[unit].low());
                    rises[unit * parts + index / PART].add(index % PART, rounded(term.rise(kinds[unit])));
                }
                all_off[index / PART].add(index % PART, rounded(when_off));
            }
        }
        Self { exponent, weight, all_off, rises, magnitude }
    }

    fn rises_of(&self, unit: usize) -> &[P] {
        &self.rises[unit * self.all_off.len()..][..self.all_off.len()]
    }

    /// The common exponents get a loop of their own.
    #[inline(always)]
    fn moved<S: Simd, const IS_KEPT: bool>(&self, simd: S, sums: &mut [P], rises: &[P], sign: i16) -> P::Total {
        match self.exponent {
            2 => P::total::<S, IS_KEPT>(simd, 2, sums, rises, sign),
            3 => P::total::<S, IS_KEPT>(simd, 3, sums, rises, sign),
            4 => P::total::<S, IS_KEPT>(simd, 4, sums, rises, sign),
            exponent => P::total::<S, IS_KEPT>(simd, exponent, sums, rises, sign),
        }
    }
}

impl<P: Part> PowerRows for Rows<P> {
    fn start(&self, simd: SimdLevel) -> Box<dyn PowerSums + '_> {
        Box::new(Sums { rows: self, simd, sums: Vec::new(), totals: Vec::new() })
    }

    fn magnitude(&self) -> f64 {
        self.magnitude
    }
}

struct Sums<'r, P: Part> {
    rows: &'r Rows<P>,
    simd: SimdLevel,
    /// chains x sums
    sums: Vec<P>,
    /// For each chain, the total of the powers.
    totals: Vec<P::Total>,
}

impl<P: Part> Sums<'_, P> {
    /// Adds the rises to the sums of some chains, or subtracts them in those that are `negative`.
    fn add(&mut self, rises: &[P], chains: u64, negative: u64) {
        dispatch!(self.simd.level, simd => for chain in ones(chains) {
            let sums = &mut self.sums[chain * rises.len()..][..rises.len()];
            self.totals[chain] = self.rows.moved::<_, true>(simd, sums, rises, sign_in(negative, chain));
        });
    }
}

impl<P: Part> PowerSums for Sums<'_, P> {
    fn reset(&mut self, states: &[u64], in_use: u64) {
        let chains = in_use.count_ones() as usize;
        self.sums = vec![P::zeroed(); chains * self.rows.all_off.len()];
        self.totals = vec![P::Total::zeroed(); chains];
        self.add(&self.rows.all_off, in_use, 0);
        for (unit, &on) in states.iter().enumerate() {
            self.flip(unit, on & in_use, 0);
        }
    }

    fn add_gaps(&mut self, unit: usize, on: u64, gaps: &mut [f64]) {
        let rows = self.rows;
        let rises = rows.rises_of(unit);
        let chains = self.sums.chunks_exact_mut(rises.len()).zip(&self.totals).zip(gaps);
        dispatch!(self.simd.level, simd => for (chain, ((sums, total), gap)) in chains.enumerate() {
            let sign = sign_in(on, chain);
            let flipped = rows.moved::<_, false>(simd, sums, rises, sign);
            *gap += f64::from(sign) * rows.weight * P::difference(simd, total, &flipped);
        });
    }

    fn flip(&mut self, unit: usize, flips: u64, was_on: u64) {
        self.add(self.rows.rises_of(unit), flips, was_on);
    }

    fn energies(&self) -> Vec<f64> {
        let Rows { exponent, weight, all_off, .. } = self.rows;
        let power = |sum: f64| (1..*exponent).fold(sum, |power, _| power * sum);
        let energy = |sums: &[P]| weight * sums.iter().flat_map(P::values).map(power).sum::<f64>();
        self.sums.chunks(all_off.len()).map(energy).collect()
    }
}

/// -1 in the `negative` lanes, and otherwise 1.
#[inline(always)]
fn sign_in(negative: u64, lane: usize) -> i16 {
    1 - 2 * (negative >> lane & 1) as i16
}
