//! The base-rate model: independent units with the data's marginals. Likelihoods are compared with it, and AIS starts
//! from it.

use ebmc_core::graph::{Examples, Graph, Layer, Role, UnitKind};
use ebmc_core::model::{Learned, Model, sum_out};

/// A permutation has none, and its baseline is uniform.
fn has_base_rates(layer: &Layer) -> bool {
    layer.role == Role::Visible && !layer.kind.is_permutation()
}

/// For each slot, the field that gives an independent unit its base rate. A model that has not learned takes the rates
/// from `data`.
pub fn base_fields(graph: &Graph, learned: &Learned, data: &Examples) -> Vec<f64> {
    let mut fields = vec![0.0; graph.slots()];
    for (id, layer) in graph.layers.iter().enumerate().filter(|(_, layer)| has_base_rates(layer)) {
        let rates = learned.base_rates[id].clone().unwrap_or_else(|| data.base_rates(graph, id));
        for (field, rate) in fields[layer.slots()].iter_mut().zip(rates) {
            *field = layer.kind.field_for(rate.into());
        }
    }
    fields
}

/// log Z of independent units with these fields, over the layers whose role is included.
pub fn independent_log_z(graph: &Graph, fields: &[f64], is_included: impl Fn(Role) -> bool) -> f64 {
    let layers = graph.layers.iter().filter(|layer| is_included(layer.role) && !layer.kind.is_permutation());
    let units =
        layers.flat_map(|layer| fields[layer.slots()].chunks(layer.kind.slots()).map(move |unit| (layer, unit)));
    units.map(|(layer, unit)| f64::from(layer.copies) * sum_out(layer.kind, &mut unit.to_vec())).sum()
}

/// The mean log p of the rows under independent units with the base rates.
pub fn baseline(model: &Model, data: &Examples) -> f64 {
    let fields = base_fields(model.graph(), &model.learned, data);
    data.mean_of(&independent_likelihoods(model.graph(), data, &fields)).mean
}

/// The log p of each row's known cells, under independent units with these fields.
pub fn independent_likelihoods(graph: &Graph, data: &Examples, fields: &[f64]) -> Vec<f64> {
    let log_z = independent_log_z(graph, fields, |role| role == Role::Visible);
    let of_row = |row| {
        let state = data.state(graph, row);
        let layers = graph.layers.iter().filter(|layer| layer.role == Role::Visible);
        let terms = layers.flat_map(|layer| {
            let curvature = if layer.kind == UnitKind::Gaussian { 0.5 / f64::from(layer.copies) } else { 0.0 };
            state[layer.slots()].iter().zip(&fields[layer.slots()]).map(move |(x, field)| x * (field - curvature * x))
        });
        // Each known cell of a permutation is one of the numbers that are left.
        let permutations = graph.visible_layers().into_iter().filter(|&id| graph.layers[id].kind.is_permutation());
        let choices = permutations.flat_map(|id| data.unknown_in(graph, id, row).count() + 1..=graph.layers[id].size());
        let terms = terms.chain(choices.map(|choices| -(choices as f64).ln()));
        let unknown = data.unknown_units(graph, row).into_iter().filter(|&unit| !graph.kind_of(unit).is_permutation());
        let summed_out = unknown.map(|unit| {
            let layer = &graph.layers[graph.layer_of(unit)];
            f64::from(layer.copies) * sum_out(layer.kind, &mut fields[layer.slots_of(unit)].to_vec())
        });
        terms.chain(summed_out).sum::<f64>() - log_z
    };
    (0..data.count).map(of_row).collect()
}
