//! Compares final states with the stored patterns.

use ebmc_core::bits::{BitRows, spin_product};
use ebmc_core::graph::{Cues, Dynamics, Simulation};
use rayon::prelude::*;

use super::{Attractor, Convergence, Sampled};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RecallOutcome {
    Pattern,
    Inverse,
    /// A fixed point that is no stored pattern.
    Spurious,
    /// A fixed point of a network that stores no patterns.
    FixedPoint,
    Cycle,
    Unsettled,
}

#[derive(Clone, Copy, Debug)]
pub struct Recall {
    /// The pattern whose overlap is largest in size, and that overlap, (1/d) Σ x_i ξ_i.
    pub nearest: Option<(usize, f64)>,
    /// The pattern that agrees best with the cue's known cells.
    pub cue_nearest: Option<usize>,
    /// The overlap with that pattern, or with its inverse if the cue is nearer to that.
    pub cue_overlap: Option<f64>,
    /// Only for Hopfield dynamics.
    pub verdict: Option<RecallOutcome>,
}

/// One result for each chain.
pub fn recall(simulation: &Simulation, sampled: &Sampled, patterns: Option<&BitRows>) -> Vec<Recall> {
    let recall_of = |chain| {
        let state = sampled.states.on.row(chain);
        let nearest = patterns.and_then(|patterns| nearest(state, patterns));
        let cued = patterns.and_then(|patterns| nearest_to_cue(&simulation.cues, simulation.row_of(chain), patterns));
        let cue_nearest = cued.map(|(pattern, _)| pattern);
        let cue_overlap = cued.zip(patterns).map(|((pattern, of_cue), patterns)| {
            let product = spin_product(state, patterns.row(pattern), patterns.width());
            (if of_cue < 0 { -product } else { product }) as f64 / patterns.width() as f64
        });
        let convergence = sampled.convergence.get(chain).filter(|_| simulation.dynamics() == Dynamics::Hopfield);
        Recall {
            nearest,
            cue_nearest,
            cue_overlap,
            verdict: convergence.map(|convergence| verdict(convergence, nearest)),
        }
    };
    (0..sampled.states.rows()).into_par_iter().map(recall_of).collect()
}

fn nearest(state: &[u64], patterns: &BitRows) -> Option<(usize, f64)> {
    let products = patterns.iter().map(|pattern| spin_product(state, pattern, patterns.width()));
    let (index, product) = largest(products)?;
    Some((index, product as f64 / patterns.width() as f64))
}

/// With its product over the known cells.
fn nearest_to_cue(cues: &Cues, row: usize, patterns: &BitRows) -> Option<(usize, i64)> {
    let (known, on) = cues.row(row)?;
    let count: u32 = known.iter().map(|known| known.count_ones()).sum();
    let product = |pattern: &[u64]| {
        let differing =
            pattern.iter().zip(&on).zip(&known).map(|((pattern, on), known)| ((pattern ^ on) & known).count_ones());
        i64::from(count) - 2 * i64::from(differing.sum::<u32>())
    };
    largest(patterns.iter().map(product))
}

/// The product of largest size, with its index. A tie goes to a positive product, and then to the earlier one.
fn largest(products: impl Iterator<Item = i64>) -> Option<(usize, i64)> {
    products.enumerate().min_by_key(|&(_, product)| (-product.abs(), -product))
}

fn verdict(convergence: &Convergence, nearest: Option<(usize, f64)>) -> RecallOutcome {
    match (convergence.attractor, nearest) {
        (Attractor::Cycle, _) => RecallOutcome::Cycle,
        (Attractor::Unsettled, _) => RecallOutcome::Unsettled,
        (Attractor::FixedPoint, None) => RecallOutcome::FixedPoint,
        (Attractor::FixedPoint, Some((_, 1.0))) => RecallOutcome::Pattern,
        (Attractor::FixedPoint, Some((_, -1.0))) => RecallOutcome::Inverse,
        (Attractor::FixedPoint, Some(_)) => RecallOutcome::Spurious,
    }
}
