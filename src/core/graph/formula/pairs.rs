//! Terms of one or two units, as weights and biases of slots. As in the model, the energy is minus their sum.

use super::polynomial::{Literal, Monomial, Reading};
use crate::graph::layer::{Layer, LayerId, UnitKind};
use crate::precise::two_sum;
use crate::rows::Rows;

#[derive(Clone, Debug, Default)]
pub struct PairTerms {
    pub blocks: Vec<PairBlock>,
    /// One for each slot, or none.
    pub bias: Vec<f64>,
    /// The factor on a gaussian unit's x²: one for each slot, or none.
    pub squares: Vec<f64>,
    pub constant: f64,
    /// What was rounded away in adding up the terms.
    pub rounding: f64,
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
    pub fn new<'m>(monomials: impl Iterator<Item = &'m Monomial> + Clone, layers: &[Layer]) -> Self {
        let slots = layers.last().map_or(0, |layer| layer.slots().end);
        let mut terms = Self::default();
        let mut has_pairs = false;
        for_each_product(monomials.clone(), layers, |weight, ends| match ends {
            [None, None] => terms.rounding += add_to(&mut terms.constant, weight),
            [Some(slot), None] | [None, Some(slot)] => {
                terms.rounding += add_to(grown(&mut terms.bias, slots, slot), -weight)
            }
            [Some(i), Some(j)] if i == j => *grown(&mut terms.squares, slots, i) += weight,
            [Some(_), Some(_)] => has_pairs = true,
        });
        if has_pairs {
            let rows = Rows::new(slots, |rows| {
                for_each_product(monomials.clone(), layers, |weight, ends| match ends {
                    [Some(i), Some(j)] if i != j => rows.add(i, (j as u32, -weight)),
                    _ => {}
                })
            });
            for layer in 0..layers.len() {
                terms.blocks.extend(blocks_from(layer, &rows, layers, &mut terms.rounding));
            }
        }
        terms
    }

    /// Whether it adds nothing to a model's weights, biases and constant. The squares are not held among those.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.bias.is_empty() && self.constant == 0.0
    }

    /// Their sum, given a value for each slot.
    pub fn value(&self, values: &[f64]) -> f64 {
        let linear: f64 = self.bias.iter().zip(values).map(|(bias, x)| bias * x).sum();
        let squares: f64 = self.squares.iter().zip(values).map(|(factor, x)| factor * x * x).sum();
        let pairs: f64 = self.edges().map(|([i, j], weight)| weight * values[i] * values[j]).sum();
        self.constant + squares - linear - pairs
    }

    /// The two slots of each weight.
    pub fn edges(&self) -> impl Iterator<Item = ([usize; 2], f64)> {
        let edges = self.blocks.iter().flat_map(|block| block.pairs.iter().zip(&block.weights));
        edges.map(|(pair, &weight)| (pair.map(|slot| slot as usize), weight))
    }

    pub fn weights(&self) -> usize {
        self.blocks.iter().map(|block| block.weights.len()).sum()
    }
}

/// The blocks whose first layer is this one. `rows` lists the later slots that each slot is multiplied with.
fn blocks_from(first: LayerId, rows: &Rows<(u32, f64)>, layers: &[Layer], rounding: &mut f64) -> Vec<PairBlock> {
    let empty = |second| PairBlock { layers: [first, second], pairs: Vec::new(), weights: Vec::new(), edges: 0 };
    let mut blocks: Vec<PairBlock> = (0..layers.len()).map(empty).collect();
    let mut row = Vec::new();
    let ends: Vec<usize> = layers.iter().map(|layer| layer.slots().end).collect();
    for slot in layers[first].slots() {
        rows.row(slot).clone_into(&mut row);
        // A stable sort adds equal pairs in the order written.
        row.sort_by_key(|&(other, _)| other);
        let mut second = first;
        for same in row.chunk_by(|a, b| a.0 == b.0) {
            let (other, mut weight) = same[0];
            for &(_, more) in &same[1..] {
                *rounding += add_to(&mut weight, more);
            }
            while other as usize >= ends[second] {
                second += 1;
            }
            if weight != 0.0 {
                blocks[second].pairs.push([slot as u32, other]);
                blocks[second].weights.push(weight);
            }
        }
    }
    blocks.retain(|block| !block.pairs.is_empty());
    for block in &mut blocks {
        block.edges = count_edges(block, layers);
    }
    blocks
}

/// Visits the monomials as multiples of products of two slots, where `None` stands for 1.
#[inline]
fn for_each_product<'m>(
    monomials: impl Iterator<Item = &'m Monomial>,
    layers: &[Layer],
    mut visit: impl FnMut(f64, [Option<usize>; 2]),
) {
    let has_classes = layers.iter().any(|layer| layer.kind.slots() > 1);
    monomials.for_each(|Monomial { weight, literals }| match literals[..] {
        [Literal { unit: i, reading: Reading::Value }, Literal { unit: j, reading: Reading::Value }]
            if !has_classes =>
        {
            visit(*weight, [Some(i as usize), Some(j as usize)])
        }
        _ => for_each_slot(literals.first(), layers, |first, i| {
            for_each_slot(literals.get(1), layers, |second, j| visit(weight * first * second, [i, j]))
        }),
    });
}

/// Returns the size of the rounding error.
#[inline]
fn add_to(sum: &mut f64, term: f64) -> f64 {
    let (rounded, remainder) = two_sum(*sum, term);
    *sum = rounded;
    remainder.abs()
}

fn grown(values: &mut Vec<f64>, length: usize, index: usize) -> &mut f64 {
    values.resize(length, 0.0);
    &mut values[index]
}

/// Visits a literal as a sum of multiples of slots, where `None` stands for 1. A missing literal is 1.
#[inline]
fn for_each_slot(literal: Option<&Literal>, layers: &[Layer], mut visit: impl FnMut(f64, Option<usize>)) {
    let Some(&literal @ Literal { unit, .. }) = literal else { return visit(1.0, None) };
    let layer = Layer::of_unit(layers, unit as usize);
    let first = layer.slots_of(unit as usize).start;
    match (layer.kind, literal.equals()) {
        (UnitKind::Categorical(_), Some(class)) => visit(1.0, Some(first + class as usize)),
        (UnitKind::Categorical(classes), None) => {
            for class in 1..classes {
                visit(class.into(), Some(first + usize::from(class)));
            }
        }
        (_, None) => visit(1.0, Some(first)),
        // [x = v] = (x - u) / (v - u), where u is the other value.
        (kind, Some(value)) => {
            let value = f64::from(value);
            let other = 1.0 + kind.low() - value;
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
