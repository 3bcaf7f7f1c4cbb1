//! The overlap q between two chains of one model, which is the order parameter of a spin glass.

use ebmc_core::bits::spin_product;
use ebmc_core::graph::Graph;
use ebmc_core::statistics::{ChainMean, Estimate, Mixing, binder};

use super::States;

/// The mean of (k [x = x'] - 1) / (k - 1) over the units, each with k states. For spins, that is the mean of s s'.
pub(super) fn between(graph: &Graph, states: &States, [a, b]: [usize; 2]) -> f64 {
    let units = graph.units();
    if graph.is_two_valued() {
        return spin_product(states.on.row(a), states.on.row(b), units) as f64 / units as f64;
    }
    let of_units = graph.finite_domains().zip(states.row(graph, a).zip(states.row(graph, b)));
    let terms = of_units.map(|(domain, (x, y))| if x == y { 1.0 } else { -1.0 / (domain.states() - 1) as f64 });
    terms.sum::<f64>() / units as f64
}

#[derive(Clone, Copy, Debug)]
pub struct Overlap {
    /// The means of |q|, q² and q⁴.
    pub absolute: Estimate,
    pub m2: Estimate,
    pub m4: Estimate,
    pub binder: Estimate,
    /// That of |q|.
    pub mixing: Option<Mixing>,
}

impl Overlap {
    /// Over the same sweeps as the energy's statistics, with the pairs in one block for each of `conditions` clamps.
    pub(super) fn of(pairs: &[Vec<f64>], is_stationary: bool, conditions: usize) -> Option<Self> {
        let skipped = if is_stationary { 0 } else { pairs.first()?.len() - 1 };
        let of_block = |block: &[Vec<f64>]| {
            let series = |quantity: &dyn Fn(f64) -> f64| -> Vec<f64> {
                block.iter().flat_map(|pair| &pair[skipped..]).map(|&overlap| quantity(overlap)).collect()
            };
            let mean = |quantity: &dyn Fn(f64) -> f64| ChainMean::of(&series(quantity), block.len()).estimate;
            let [m2, m4] = [2, 4].map(|power| mean(&|overlap| overlap.powi(power)));
            let moments = [m2.mean, m4.mean];
            let binder = Estimate { mean: binder::cumulant(moments), ..mean(&|q| binder::influence(moments, q)) };
            Self { absolute: mean(&f64::abs), m2, m4, binder, mixing: Mixing::of(&series(&f64::abs), block.len()) }
        };
        let block = pairs.len() / conditions;
        if block == 0 {
            return None;
        }
        let parts: Vec<Self> = pairs.chunks(block).map(of_block).collect();
        let pooled = |estimate: fn(&Self) -> Estimate| Estimate::pooled(parts.iter().map(estimate));
        Some(Self {
            absolute: pooled(|part| part.absolute),
            m2: pooled(|part| part.m2),
            m4: pooled(|part| part.m4),
            binder: pooled(|part| part.binder),
            mixing: Mixing::pooled(parts.iter().map(|part| part.mixing)),
        })
    }
}
