//! The hypergraph of a model of pairs.

use super::hypergraph::{Hypergraph, Meaning, literal_domain};
use super::tables::{ENTRY_CYCLES, RoundingGrid, ScopeTables, TABLE_CYCLES};
use crate::bits::BitRows;
use crate::graph::formula::Literal;
use crate::graph::{Graph, UnitKind};
use crate::model::gauge::centre;
use crate::model::{Coupling, HebbianModel, PairModel};

pub fn add(hypergraph: &mut Hypergraph, model: &PairModel, temperature: f64, cycles: f64) {
    let graph = &*model.graph;
    let weights = model.couplings.iter().flat_map(Coupling::values).chain(&model.bias);
    let grid = RoundingGrid::of_energies(temperature, weights.fold(0.0, |largest, weight| weight.abs().max(largest)));
    add_fields(hypergraph, &model.fields(&uniform_means(graph, hypergraph.clamp)), |slot| model.precision(slot), grid);
    if hypergraph.has_distinct_colours() {
        return;
    }
    let literals = graph.slot_literals();
    let spans: Vec<f64> = graph.slot_kinds().map(UnitKind::span).collect();
    let for_each_free_edge = |visit: &mut dyn FnMut([Literal; 2], f64, usize)| {
        model.for_each_edge(|i, j, weight| {
            let ends = [literals[i.min(j)], literals[i.max(j)]];
            if weight != 0.0 && ends.iter().all(|end| hypergraph.is_free(end.unit)) {
                visit(ends, weight, strength(weight * spans[i] * spans[j]));
            }
        })
    };
    // If there is no time for all the weights, those above some size still have every symmetry.
    let mut counts = vec![0.0; STRENGTHS];
    for_each_free_edge(&mut |_, _, strength| counts[strength] += 1.0);
    let states = graph.max_states().max(2) as f64;
    let mut affordable = cycles / (TABLE_CYCLES + ENTRY_CYCLES * states);
    let too_weak = counts.iter().rposition(|count| {
        affordable -= count;
        affordable < 0.0
    });
    let mut tables = ScopeTables::default();
    for_each_free_edge(&mut |ends, weight, strength| {
        if Some(strength) > too_weak && tables.cycles < 2.0 * cycles {
            tables.add_monomial(hypergraph, -weight, &ends);
        }
    });
    if tables.cycles < 2.0 * cycles {
        tables.add_interactions(hypergraph, grid);
    }
}

/// Only the fields of the clamped units, since the network does not hold its weights.
pub fn add_hebbian(hypergraph: &mut Hypergraph, model: &HebbianModel) {
    let values = uniform_means(&model.graph, hypergraph.clamp);
    let mut states = BitRows::zeros(2, values.len());
    for (unit, &value) in values.iter().enumerate() {
        states.set(0, unit, value > 0.0);
        states.set(1, unit, value >= 0.0);
    }
    // The free units are off in one state and on in the other, so they cancel.
    let [off, on] = [0, 1].map(|row| model.patterns.fields(states.row(row)));
    let fields: Vec<f64> = off.iter().zip(on).map(|(off, on)| (off + on) / 2.0).collect();
    add_fields(hypergraph, &fields, |_| 1.0, RoundingGrid::FRACTIONS);
}

const STRENGTHS: usize = 1 << 12;

/// Rises with a weight's size, in sixteen steps for each doubling. The factor keeps round numbers off the steps' edges.
fn strength(weight: f64) -> usize {
    (((std::f64::consts::LN_2 * weight.abs()) as f32).to_bits() >> 19) as usize
}

/// Each slot's clamped value, or its mean over its unit's states.
fn uniform_means(graph: &Graph, clamp: &[Option<f64>]) -> Vec<f64> {
    let mut means = Vec::with_capacity(graph.slots());
    for (kind, clamped) in graph.kinds().zip(clamp) {
        match (kind.slots(), *clamped) {
            (1, Some(value)) => means.push(value),
            (1, None) => means.push(literal_domain(kind).values().sum::<f64>() / 2.0),
            (classes, Some(class)) => means.extend((0..classes).map(|slot| f64::from(slot == class as usize))),
            (classes, None) => means.extend((0..classes).map(|_| 1.0 / classes as f64)),
        }
    }
    means
}

/// The tables of single units follow from the fields that the uniform means give.
fn add_fields(hypergraph: &mut Hypergraph, fields: &[f64], precision: impl Fn(usize) -> f64, grid: RoundingGrid) {
    let graph = hypergraph.graph;
    let mut energies = Vec::new();
    for layer in &graph.layers {
        for unit in layer.units() {
            if !hypergraph.is_free(unit as u32) {
                continue;
            }
            let slots = layer.slots_of(unit);
            energies.clear();
            energies.extend(literal_domain(layer.kind).energies(&fields[slots.clone()]));
            centre(&mut energies);
            if layer.kind == UnitKind::Gaussian {
                let precision = RoundingGrid::FRACTIONS.round(precision(slots.start));
                hypergraph.add_table(&[unit as u32], &[Meaning::Gaussian.label(precision); 2]);
            }
            hypergraph.add_table(&[unit as u32], &grid.labels(Meaning::Energy, &energies));
        }
    }
}
