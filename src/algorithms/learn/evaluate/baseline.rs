//! The base-rate model: independent units with the data's marginals. Likelihoods are compared with it, and AIS starts
//! from it.

use std::sync::Arc;

use ebmc_core::graph::{Examples, Graph, Layer, Role, UnitKind};
use ebmc_core::model::{Learned, Model, PairWeights, sum_out, sum_out_gaussian};

/// A permutation or an integer has none, and its baseline is uniform.
fn has_base_rates(layer: &Layer) -> bool {
    layer.role == Role::Visible && layer.kind.suits_pairs()
}

/// The independent units that have the base rates. A model that has not learned takes them from `data`.
pub fn base_model(graph: &Arc<Graph>, learned: &Learned, data: Option<&Examples>) -> PairWeights {
    let mut base = PairWeights::zero(graph.clone());
    for (id, layer) in graph.layers.iter().enumerate().filter(|(_, layer)| has_base_rates(layer)) {
        if layer.has_learned_variance {
            let variances = learned.base_variances[id].clone().or_else(|| Some(data?.variances(graph, id)));
            for (slot, variance) in layer.slots().zip(variances.unwrap_or_default()) {
                base.precisions[slot] = f64::from(variance).recip();
            }
        }
        let rates = learned.base_rates[id].clone().or_else(|| Some(data?.base_rates(graph, id)));
        for (slot, rate) in layer.slots().zip(rates.unwrap_or_default()) {
            base.bias[slot] = base.precision(slot) * layer.kind.field_for(rate.into());
        }
    }
    base
}

fn unit_log_z(base: &PairWeights, layer: &Layer, unit: usize) -> f64 {
    let slots = layer.slots_of(unit);
    let mut fields = base.bias[slots.clone()].to_vec();
    let log_z = match layer.kind {
        UnitKind::Gaussian => sum_out_gaussian(base.precision(slots.start), &mut fields[0]),
        kind => sum_out(kind, &mut fields),
    };
    f64::from(layer.copies) * log_z
}

/// log Z of independent units, over the layers whose role is included.
pub fn independent_log_z(base: &PairWeights, is_included: impl Fn(Role) -> bool) -> f64 {
    let layers = base.graph.layers.iter().filter(|layer| is_included(layer.role) && layer.kind.suits_pairs());
    layers.flat_map(|layer| layer.units().map(move |unit| unit_log_z(base, layer, unit))).sum()
}

/// The mean log p of the rows under independent units with the base rates.
pub fn baseline(model: &Model, data: &Examples) -> f64 {
    let base = base_model(model.graph(), &model.learned, Some(data));
    data.mean_of(&independent_likelihoods(&base, data)).mean
}

/// The log p of each row's known cells, under independent units.
pub fn independent_likelihoods(base: &PairWeights, data: &Examples) -> Vec<f64> {
    let graph = &*base.graph;
    let log_z = independent_log_z(base, |role| role == Role::Visible);
    let of_row = |row| {
        let state = data.state(graph, row);
        let layers = graph.layers.iter().filter(|layer| layer.role == Role::Visible);
        let terms = layers.flat_map(|layer| {
            let curvature = if layer.kind == UnitKind::Gaussian { 0.5 / f64::from(layer.copies) } else { 0.0 };
            let values = state[layer.slots()].iter().zip(layer.slots());
            values.map(move |(x, slot)| x * (base.bias[slot] - curvature * base.precision(slot) * x))
        });
        let choices = graph.visible_layers().into_iter().flat_map(|id| {
            let layer = &graph.layers[id];
            let domain = layer.kind.finite().filter(|_| !layer.kind.suits_pairs());
            let known = domain.map_or(0, |_| layer.size() - data.unknown_in(graph, id, row).count());
            // Each known cell of a permutation is one of the numbers that are left.
            let taken = move |earlier: usize| if layer.kind.is_permutation() { earlier } else { 0 };
            (0..known).filter_map(move |earlier| Some(domain?.states() - taken(earlier)))
        });
        let terms = terms.chain(choices.map(|choices| -(choices as f64).ln()));
        let unknown = data.unknown_units(graph, row).into_iter().filter(|&unit| graph.kind_of(unit).suits_pairs());
        let summed_out = unknown.map(|unit| unit_log_z(base, &graph.layers[graph.layer_of(unit)], unit));
        terms.chain(summed_out).sum::<f64>() - log_z
    };
    (0..data.count).map(of_row).collect()
}
