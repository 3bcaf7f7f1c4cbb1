//! Terms of one or two units, as weights and biases of slots. As in the model, the energy is minus their sum.

use super::polynomial::{Literal, Monomial};
use crate::graph::layer::{Layer, LayerId, UnitKind};
use crate::rows::Rows;

#[derive(Clone, Debug, Default)]
pub struct PairTerms {
    pub blocks: Vec<PairBlock>,
    /// One for each slot, or none.
    pub bias: Vec<f64>,
    /// The same for the factor on a gaussian unit's x².
    pub squares: Vec<f64>,
    pub constant: f64,
}

/// The weights between two layers, or within one. The lower layer and the lower slot come first.
#[derive(Clone, Debug)]
pub struct PairBlock {
    pub layers: [LayerId; 2],
    pub pairs: Vec<[u32; 2]>,
    pub weights: Vec<f64>,
    /// The number of pairs of units.
    pub edges: u64,
}

impl PairTerms {
    /// No monomial may have more than two literals, or one of a permutation.
    pub fn new(monomials: &[Monomial], layers: &[Layer]) -> Self {
        let slots = layers.last().map_or(0, |layer| layer.slots().end);
        let (mut terms, mut entries) = (Self::default(), Vec::with_capacity(monomials.len()));
        let mut add = |weight: f64, slots_at_ends: [Option<usize>; 2]| match slots_at_ends {
            [None, None] => terms.constant += weight,
            [Some(slot), None] | [None, Some(slot)] => *grown(&mut terms.bias, slots, slot) -= weight,
            [Some(i), Some(j)] if i == j => *grown(&mut terms.squares, slots, i) += weight,
            [Some(i), Some(j)] => entries.push(([i as u32, j as u32], -weight)),
        };
        let has_classes = layers.iter().any(|layer| layer.kind.slots() > 1);
        for Monomial { weight, literals } in monomials {
            if let [Literal { unit: i, equals: None }, Literal { unit: j, equals: None }] = literals[..]
                && !has_classes
            {
                add(*weight, [Some(i as usize), Some(j as usize)]);
                continue;
            }
            for_each_slot(literals.first(), layers, |first, i| {
                for_each_slot(literals.get(1), layers, |second, j| add(weight * first * second, [i, j]))
            });
        }
        let layer_of = |slot: u32| layers.partition_point(|layer| layer.slots().end <= slot as usize);
        let mut entries = in_order(&entries, slots);
        if layers.len() > 1 {
            entries.sort_by_cached_key(|(pair, _)| pair.map(layer_of));
        }
        for same in entries.chunk_by(|a, b| a.0 == b.0) {
            let (pair, weight) = (same[0].0, same.iter().map(|(_, weight)| weight).sum::<f64>());
            if weight == 0.0 {
                continue;
            }
            let ends = pair.map(layer_of);
            if terms.blocks.last().is_none_or(|block| block.layers != ends) {
                terms.blocks.push(PairBlock { layers: ends, pairs: Vec::new(), weights: Vec::new(), edges: 0 });
            }
            let block = terms.blocks.last_mut().expect("there is one by now");
            block.pairs.push(pair);
            block.weights.push(weight);
        }
        terms.blocks.iter_mut().for_each(|block| block.edges = count_edges(block, layers));
        terms
    }

    pub fn weights(&self) -> usize {
        self.blocks.iter().map(|block| block.weights.len()).sum()
    }
}

/// By first slot and then by second, with equal pairs in the order given, so that their sum is reproducible.
fn in_order(entries: &[([u32; 2], f64)], slots: usize) -> Vec<([u32; 2], f64)> {
    let by_slot = |entries: &[([u32; 2], f64)], end: usize| {
        Rows::new(slots, |add| entries.iter().for_each(|&entry| add(entry.0[end] as usize, entry))).into_entries()
    };
    if entries.is_empty() { Vec::new() } else { by_slot(&by_slot(entries, 1), 0) }
}

fn grown(values: &mut Vec<f64>, length: usize, index: usize) -> &mut f64 {
    values.resize(length, 0.0);
    &mut values[index]
}

/// Visits a literal as a sum of multiples of slots, where `None` stands for 1. A missing literal is 1.
#[inline]
fn for_each_slot(literal: Option<&Literal>, layers: &[Layer], mut visit: impl FnMut(f64, Option<usize>)) {
    let Some(&Literal { unit, equals }) = literal else { return visit(1.0, None) };
    let layer = Layer::of_unit(layers, unit as usize);
    let first = layer.slots_of(unit as usize).start;
    match (layer.kind, equals) {
        (UnitKind::Categorical(_), Some(class)) => visit(1.0, Some(first + class as usize)),
        (UnitKind::Categorical(classes), None) => {
            (1..classes).for_each(|class| visit(class.into(), Some(first + usize::from(class))))
        }
        (_, None) => visit(1.0, Some(first)),
        // [x = v] = (x - u) / (v - u), where u is the other value.
        (kind, Some(value)) => {
            let (value, other) = (f64::from(value), 1.0 + kind.low() - f64::from(value));
            visit(1.0 / (value - other), Some(first));
            visit(-other / (value - other), None);
        }
    }
}

fn count_edges(block: &PairBlock, layers: &[Layer]) -> u64 {
    let ends = block.layers.map(|layer| &layers[layer]);
    if ends.iter().all(|layer| layer.kind.slots() == 1) {
        return block.pairs.len() as u64;
    }
    let unit = |end: usize, pair: &[u32; 2]| (pair[end] as usize - ends[end].first_slot) / ends[end].kind.slots();
    let mut edges: Vec<[usize; 2]> = block.pairs.iter().map(|pair| [unit(0, pair), unit(1, pair)]).collect();
    edges.sort_unstable();
    edges.dedup();
    edges.len() as u64
}
