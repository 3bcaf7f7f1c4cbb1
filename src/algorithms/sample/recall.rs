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

/// A state of numbers is on a pattern from this overlap on. It is then within about 4% of it.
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
                (of_values(sampled.states.row(graph, chain), cue.collect(), patterns), RECALLED_OVERLAP)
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
fn of_values(state: impl Iterator<Item = f32>, cue: Vec<Option<f32>>, patterns: &[f32]) -> Recall {
    let state: Vec<Option<f32>> = state.map(Some).collect();
    let nearest_to = |cells: &[Option<f32>]| {
        let overlaps = patterns.chunks(cells.len()).map(|pattern| overlap_of_values(cells, pattern));
        overlaps.enumerate().min_by(|a, b| b.1.total_cmp(&a.1)).filter(|_| cells.iter().any(Option::is_some))
    };
    let cue_nearest = nearest_to(&cue).map(|(pattern, _)| pattern);
    let cue_overlap = cue_nearest.map(|pattern| overlap_of_values(&state, &patterns[pattern * state.len()..]));
    Recall { nearest: nearest_to(&state), cue_nearest, cue_overlap, verdict: None }
}

/// 2 x·ξ / (x·x + ξ·ξ) over the known cells, which is 1 only if they are equal.
fn overlap_of_values(cells: &[Option<f32>], pattern: &[f32]) -> f64 {
    let pairs = cells.iter().zip(pattern).filter_map(|(cell, &other)| Some([(*cell)?, other].map(f64::from)));
    let squares: f64 = pairs.clone().map(|[a, b]| a * a + b * b).sum();
    if squares == 0.0 { 1.0 } else { 2.0 * pairs.map(|[a, b]| a * b).sum::<f64>() / squares }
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
