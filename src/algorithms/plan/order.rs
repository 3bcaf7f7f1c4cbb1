//! The order in which a sweep visits the units.

use std::sync::Arc;

use ebmc_core::graph::{Graph, LayerId, Order, Simulation};
use ebmc_core::model::{Model, greedy_colours};
use ebmc_core::random::Stream;
use ebmc_engine::{Pass, UpdateMode};
use rand::seq::SliceRandom;

pub struct SweepOrder {
    /// The passes of the first sweep: over the layers that `start` does not cover, then over the rest.
    pub first: Vec<Pass>,
    /// The one pass of every later sweep.
    pub later: Pass,
    /// Whether each pass is to be shuffled anew.
    pub is_random: bool,
}

impl SweepOrder {
    pub fn new(model: &Model, simulation: &Simulation, is_by_colour: bool) -> Self {
        if let Order::Listed(units) = &simulation.order {
            let pass = Pass { units: units.clone(), mode: UpdateMode::OneByOne };
            return Self { first: vec![pass.clone()], later: pass, is_random: false };
        }
        let graph = model.graph();
        let is_covered =
            |layer: LayerId| simulation.cues.start.as_ref().is_none_or(|start| start.layers.contains(&layer));
        let pass = |layers: Vec<LayerId>| {
            let pass = Pass::by_layer(graph, layers);
            match simulation.order {
                Order::Auto | Order::Sequential => pass,
                Order::Random | Order::Listed(_) => Pass { mode: UpdateMode::OneByOne, ..pass },
                Order::Synchronous => Pass { mode: UpdateMode::Synchronous, ..pass },
            }
        };
        let mut layers: Vec<LayerId> = (0..graph.layers.len()).collect();
        if simulation.order == Order::Auto {
            let colours = layer_colours(graph);
            layers.sort_by_key(|&layer| colours[layer]);
        }
        let (covered, uncovered): (Vec<_>, Vec<_>) = layers.into_iter().partition(|&layer| is_covered(layer));
        let mut later = pass([uncovered.as_slice(), &covered].concat());
        let uncovered_units = uncovered.iter().map(|&layer| graph.layers[layer].size()).sum();
        if is_by_colour && let Some(model) = model.pairs() {
            // Units of one colour are independent, and sorting by degree makes the rows' lengths predictable.
            let colours = model.colours();
            let mut degrees = vec![0u32; model.units()];
            model.for_each_edge(|i, j, _| {
                degrees[i] += 1;
                degrees[j] += 1;
            });
            later.mode = UpdateMode::OneByOne;
            let (first, rest) = Arc::make_mut(&mut later.units).split_at_mut(uncovered_units);
            for units in [first, rest] {
                units.sort_by_key(|&unit| (colours[unit as usize], degrees[unit as usize]));
            }
        }
        if is_by_colour && let Some(general) = graph.formulas.general() {
            // Sorting by the number of factors makes the rows' lengths predictable.
            let mut factors = vec![0u32; graph.units()];
            for literal in general.terms.polynomial.iter().flat_map(|term| &term.literals) {
                factors[literal.unit as usize] += 1;
            }
            // An exchange or an integer's update takes long to decide, so the next unit should not depend on it.
            let is_quick = general.moves.groups.is_empty() && graph.interval_layer().is_none();
            let colours = if is_quick { Vec::new() } else { formula_colours(model) };
            later.mode = UpdateMode::OneByOne;
            Arc::make_mut(&mut later.units).sort_by_key(|&unit| {
                let unit = unit as usize;
                (is_covered(graph.layer_of(unit)), colours.get(unit), factors[unit])
            });
        }
        let is_unordered = matches!(simulation.order, Order::Random | Order::Synchronous);
        let first = if is_unordered && !uncovered.is_empty() {
            vec![pass(uncovered), pass(covered)]
        } else {
            vec![later.clone()]
        };
        Self { first, later, is_random: simulation.order == Order::Random }
    }

    pub fn passes(&self, sweep: usize) -> &[Pass] {
        if sweep == 0 { &self.first } else { std::slice::from_ref(&self.later) }
    }
}

pub fn shuffled(pass: &Pass, rng: &mut Stream) -> Pass {
    let mut pass = pass.clone();
    Arc::make_mut(&mut pass.units).shuffle(rng);
    pass
}

/// Colours the graph of the terms of two units.
fn formula_colours(model: &Model) -> Vec<u32> {
    let terms = model.terms();
    greedy_colours(model.units(), |visit| {
        for term in terms.iter().flat_map(|terms| &terms.polynomial) {
            if let [a, b] = term.literals[..] {
                visit(a.unit as usize, b.unit as usize);
            }
        }
    })
}

/// Colours the graph of layers. In a stack, the even layers get one colour and the odd layers another.
fn layer_colours(graph: &Graph) -> Vec<u32> {
    let pairs = graph.coupled_layers();
    greedy_colours(graph.layers.len(), |visit| pairs.iter().for_each(|&(a, b)| visit(a, b)))
}
