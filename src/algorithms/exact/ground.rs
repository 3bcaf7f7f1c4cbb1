//! Counts the states that tie for the lowest energy.

use ebmc_core::graph::formula::Terms;
use ebmc_core::graph::{Graph, UnitKind};
use ebmc_core::model::{Coupling, PairModel};

use crate::factors::Count;

/// How far apart rounding may leave two equal energies.
#[derive(Clone, Copy)]
pub struct TieTolerance {
    relative: f64,
    /// Σ |term| over the energy's terms.
    magnitude: f64,
    /// Far below the smallest term.
    max_tie: f64,
}

impl TieTolerance {
    /// Allows for this many roundings, or for none if the sums are exact, as those of integers are.
    pub fn new(model: &PairModel, roundings: f64) -> Self {
        let gaussians = model.graph.kinds().filter(|&kind| kind == UnitKind::Gaussian).count();
        let terms = || model.couplings.iter().flat_map(Coupling::values).chain(&model.bias).chain([&model.constant]);
        let magnitude = terms().map(|term| term.abs()).sum::<f64>() + gaussians as f64;
        // Multiples of this power of two add exactly, with 6 bits to spare for rewriting spins as bits.
        let grain = (magnitude.log2().ceil() - 47.0).exp2();
        let is_exact = gaussians == 0 && terms().all(|term| (term / grain).fract() == 0.0);
        let max_tie = if gaussians > 0 { f64::INFINITY } else { model.resolution().negligible_beside_huge_terms() };
        Self { relative: if is_exact { 0.0 } else { roundings * f64::EPSILON }, magnitude, max_tie }
    }

    /// The same for formulas, whose sums are exact if all their values are whole.
    pub fn of_terms(graph: &Graph, terms: &Terms) -> Self {
        let weights = || terms.polynomial.iter().map(|term| term.weight);
        let is_written_whole =
            graph.formulas.general().is_none_or(|general| general.written.bounds(general.energy).is_whole);
        let is_exact = is_written_whole && weights().all(|weight| weight.fract() == 0.0);
        Self {
            relative: if is_exact { 0.0 } else { 256.0 * f64::EPSILON },
            magnitude: terms.polynomial.iter().map(|term| term.weight.abs() * term.reach(&graph.layers)).sum(),
            max_tie: terms.resolution.negligible_beside_huge_terms(),
        }
    }

    /// Gaussians, and terms outside the polynomial, can take an energy past the magnitude.
    #[inline]
    pub fn at(self, energy: f64) -> f64 {
        (self.relative * self.magnitude.max(energy.abs())).min(self.max_tie)
    }

    /// The highest energy that ties with this one.
    #[inline]
    pub fn ceiling(self, energy: f64) -> f64 {
        energy + self.at(energy)
    }

    /// How many of the energies tie with `lowest`.
    #[inline]
    pub fn count_ties(self, lowest: f64, energies: impl Iterator<Item = f64>) -> Count {
        let ceiling = self.ceiling(lowest);
        Count::of(energies.filter(|&energy| energy <= ceiling).count() as f64)
    }
}

/// The lowest energy so far, and the number of states that tie for it.
#[derive(Clone, Copy)]
pub struct GroundLevel {
    energy: f64,
    pub degeneracy: Count,
    tolerance: TieTolerance,
}

impl GroundLevel {
    pub fn empty(tolerance: TieTolerance) -> Self {
        Self { energy: f64::MAX, degeneracy: Count::ZERO, tolerance }
    }

    /// Adds some states of one energy. They are counted only if they reach the level.
    #[inline]
    pub fn add(&mut self, energy: f64, count: impl FnOnce() -> Count) {
        if energy <= self.tolerance.ceiling(self.energy) {
            let is_tie = self.energy <= self.tolerance.ceiling(energy);
            self.degeneracy = if is_tie { self.degeneracy + count() } else { count() };
            self.energy = self.energy.min(energy);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.add(other.energy, || other.degeneracy);
    }
}
