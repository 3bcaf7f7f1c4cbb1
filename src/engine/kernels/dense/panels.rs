//! Dense weights, cut into squares of 64 x 64 that stay in the L1 cache while each chain in turn uses them.

use std::ops::Range;

use ebmc_core::model::BitForm;

use super::row::Row;
use crate::scale::Scale;

/// Units in a block. Each layer starts a new block.
pub const BLOCK: usize = 64;

/// What each unit of one block adds to the gaps of another when it is on.
pub type Square<R> = [R; BLOCK];

pub struct LayerBlock {
    pub units: Range<usize>,
    pub layer: usize,
    /// Where its squares begin: one for each target of its layer.
    first_square: usize,
}

pub struct Panels<R> {
    pub blocks: Vec<LayerBlock>,
    /// The blocks of each layer.
    pub layers: Vec<Range<usize>>,
    /// For each layer, the blocks of the layers that it is coupled to, in order.
    targets: Vec<Vec<usize>>,
    squares: Vec<Square<R>>,
    pub linear: Vec<R>,
    /// Each unit's block x 64 + its position there.
    places: Vec<u32>,
}

impl<R: Row> Panels<R> {
    pub fn new(form: &BitForm, scale: &Scale) -> Self {
        let mut panels = Self::zeros(form);
        for (unit, &linear) in form.linear.iter().enumerate() {
            let (block, position) = panels.place(unit);
            panels.linear[block].add_at(position, scale.apply(linear));
        }
        // For each pair of layers, how the blocks of the second are shifted among the targets of the first.
        let shift = |targets: &Vec<usize>, blocks: &Range<usize>| {
            targets.partition_point(|&target| target < blocks.start).wrapping_sub(blocks.start)
        };
        let shifts: Vec<Vec<usize>> = panels
            .targets
            .iter()
            .map(|targets| panels.layers.iter().map(|blocks| shift(targets, blocks)).collect())
            .collect();
        form.for_each_edge(|i, j, coupling| {
            let coupling = scale.apply(coupling);
            let i = panels.place(i);
            let j = panels.place(j);
            for ((source, row), (target, column)) in [(i, j), (j, i)] {
                let shift = shifts[panels.blocks[source].layer][panels.blocks[target].layer];
                let square = panels.blocks[source].first_square + target.wrapping_add(shift);
                panels.squares[square][row].add_at(column, coupling);
            }
        });
        panels
    }

    fn zeros(form: &BitForm) -> Self {
        let graph = &form.model.graph;
        let mut layers: Vec<Range<usize>> = Vec::new();
        for layer in &graph.layers {
            let first = layers.last().map_or(0, |blocks| blocks.end);
            layers.push(first..first + layer.size().div_ceil(BLOCK));
        }
        // The pairs are sorted, so each layer's targets come out in order.
        let mut targets = vec![Vec::new(); layers.len()];
        for (a, b) in graph.coupled_layers() {
            targets[a].extend(layers[b].clone());
            if a != b {
                targets[b].extend(layers[a].clone());
            }
        }
        let mut blocks = Vec::new();
        let mut places = Vec::new();
        let mut squares = 0;
        for (id, layer) in graph.layers.iter().enumerate() {
            places.extend((0..layer.size()).map(|position| (blocks.len() * BLOCK + position) as u32));
            for first in layer.units().step_by(BLOCK) {
                blocks.push(LayerBlock {
                    units: first..layer.units().end.min(first + BLOCK),
                    layer: id,
                    first_square: squares,
                });
                squares += targets[id].len();
            }
        }
        let squares = vec![[R::ZERO; BLOCK]; squares];
        let linear = vec![R::ZERO; blocks.len()];
        Self { blocks, layers, targets, squares, linear, places }
    }

    /// A unit's block, and its position there.
    #[inline(always)]
    pub fn place(&self, unit: usize) -> (usize, usize) {
        let place = self.places[unit] as usize;
        (place / BLOCK, place % BLOCK)
    }

    /// The blocks that `block` is coupled to.
    pub fn targets(&self, block: usize) -> &[usize] {
        &self.targets[self.blocks[block].layer]
    }

    /// A block's squares, one for each of its targets.
    pub fn squares(&self, block: usize) -> &[Square<R>] {
        &self.squares[self.blocks[block].first_square..][..self.targets(block).len()]
    }

    /// The couplings among a block's own units, if its layer has any.
    pub fn within(&self, block: usize) -> Option<&Square<R>> {
        Some(&self.squares(block)[self.targets(block).binary_search(&block).ok()?])
    }
}
