//! Compares final states with the stored patterns.

use ebmc_core::bits::{BitRows, spin_product};
use ebmc_core::graph::{Cues, Dynamics, Graph, RecallPatterns, Simulation};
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

#[derive(Clone, Copy, Debug, Default)]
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

/// A state of real numbers is on a pattern from this overlap on. It is then within about 4% of it.
const RECALLED_OVERLAP: f64 = 0.999;

/// One result for each chain. `stored` has the model's own patterns.
pub fn recall(graph: &Graph, simulation: &Simulation, sampled: &Sampled, stored: Option<&BitRows>) -> Vec<Recall> {
    let cues = &simulation.cues;
    let recall_of = |chain| {
        let row = simulation.row_of(chain);
        let of_bits = |patterns| of_bits(sampled.states.on.row(chain), nearest_to_cue(cues, row, patterns), patterns);
        let (recall, needed) = match simulation.patterns.as_deref() {
            Some(RecallPatterns::Values(patterns)) => {
                let cue = graph.kinds().enumerate().map(|(unit, kind)| cues.value(row, unit, kind));
                let needed = if graph.is_whole() { 1.0 } else { RECALLED_OVERLAP };
                (of_values(graph, sampled.states.row(graph, chain), cue.collect(), patterns), needed)
            }
            Some(RecallPatterns::Bits(patterns)) => (of_bits(patterns), 1.0),
            None => (stored.map(of_bits).unwrap_or_default(), 1.0),
        };
        let convergence = sampled.convergence.get(chain).filter(|_| simulation.dynamics() == Dynamics::Hopfield);
        Recall { verdict: convergence.map(|convergence| verdict(convergence, recall.nearest, needed)), ..recall }
    };
    (0..sampled.states.rows()).into_par_iter().map(recall_of).collect()
}

fn of_bits(state: &[u64], cued: Option<(usize, i64)>, patterns: &BitRows) -> Recall {
    let cue_overlap = cued.map(|(pattern, of_cue)| {
        let product = spin_product(state, patterns.row(pattern), patterns.width());
        (if of_cue < 0 { -product } else { product }) as f64 / patterns.width() as f64
    });
    let cue_nearest = cued.map(|(pattern, _)| pattern);
    Recall { nearest: nearest(state, patterns), cue_nearest, cue_overlap, verdict: None }
}

/// A pattern of numbers has no inverse.
fn of_values(graph: &Graph, state: impl Iterator<Item = f64>, cue: Vec<Option<f64>>, patterns: &[f64]) -> Recall {
    let state: Vec<Option<f64>> = state.map(Some).collect();
    let nearest_to = |cells: &[Option<f64>]| {
        let mismatches = patterns.chunks(cells.len()).map(|pattern| mismatch(graph, cells, pattern));
        mismatches.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| cells.iter().any(Option::is_some))
    };
    let overlap = |mismatch: f64| if mismatch > 0.0 { (1.0 - mismatch).min(1f64.next_down()) } else { 1.0 };
    let cue_nearest = nearest_to(&cue).map(|(pattern, _)| pattern);
    let cue_overlap = cue_nearest.map(|pattern| overlap(mismatch(graph, &state, &patterns[pattern * state.len()..])));
    let nearest = nearest_to(&state).map(|(pattern, mismatch)| (pattern, overlap(mismatch)));
    Recall { nearest, cue_nearest, cue_overlap, verdict: None }
}

/// |x - ξ|² / (x·x + ξ·ξ) over the known cells. Values count from the end of their range, if that does not hold 0.
fn mismatch(graph: &Graph, cells: &[Option<f64>], pattern: &[f64]) -> f64 {
    let [mut distance, mut squares] = [0.0; 2];
    for (kind, (cell, other)) in graph.kinds().zip(cells.iter().zip(pattern)) {
        let Some(cell) = cell else { continue };
        let origin = kind.interval().map_or(0.0, |interval| 0f64.clamp(interval.low, interval.high));
        distance += (cell - other).powi(2);
        squares += (cell - origin).powi(2) + (other - origin).powi(2);
    }
    if distance == 0.0 { 0.0 } else { distance / squares }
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

/// `needed` is the overlap of a state that is on its pattern.
fn verdict(convergence: &Convergence, nearest: Option<(usize, f64)>, needed: f64) -> RecallOutcome {
    match (convergence.attractor, nearest) {
        (Attractor::Cycle, _) => RecallOutcome::Cycle,
        (Attractor::Unsettled, _) => RecallOutcome::Unsettled,
        (Attractor::FixedPoint, None) => RecallOutcome::FixedPoint,
        (Attractor::FixedPoint, Some((_, overlap))) if overlap >= needed => RecallOutcome::Pattern,
        (Attractor::FixedPoint, Some((_, -1.0))) => RecallOutcome::Inverse,
        (Attractor::FixedPoint, Some(_)) => RecallOutcome::Spurious,
    }
}
