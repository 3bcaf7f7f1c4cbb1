//! The units of a pass in blocks of sixteen uncoupled units.
//!
//! A unit's *place* is its index in that order. Each *term* of a block holds one neighbour for every lane. On a
//! lattice, most terms are sixteen consecutive places, which one load reads.

use std::collections::HashMap;
use std::ops::Range;

use ebmc_core::model::{Adjacency, PairModel};

use crate::segments::segments;
use crate::{Pass, Vector};

/// The blocks that one thread takes at a time, with generators of their own.
pub const CHUNK: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub enum NeighbourPlaces {
    /// Sixteen places in a row, this far from the block's own.
    Run(i32),
    /// The index of a list of places.
    Gather(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub struct NeighbourTerm {
    pub source: NeighbourPlaces,
    /// An index into [`ColourLayout::vectors`].
    pub weights: u32,
}

pub struct UnitBlock {
    pub terms: Range<u32>,
    /// An index into [`ColourLayout::vectors`].
    pub linear: u32,
}

#[derive(Default)]
pub struct ColourLayout {
    /// Block `b` has the places from `16 b` on.
    pub blocks: Vec<UnitBlock>,
    /// Runs of blocks that can be updated at once. Unless the pass is synchronous, no term reads from its own run.
    pub segments: Vec<Range<usize>>,
    /// Every place that a term reads is below 16 x `size`.
    terms: Vec<NeighbourTerm>,
    pub(super) lists: Vec<[u32; 16]>,
    pub vectors: Vec<Vector>,
    /// Each unit's place, and the unit in each place, if there is one.
    pub places: Vec<u32>,
    pub units: Vec<Option<u32>>,
    /// The number of blocks, with those of the units that the pass leaves out and a last one that is always off.
    pub size: usize,
}

impl ColourLayout {
    pub fn new(model: &PairModel, linear: &[f32], rows: &Adjacency<(u32, f32)>, pass: &Pass) -> Self {
        let mut layout = Self { places: vec![u32::MAX; linear.len()], ..Self::default() };
        for segment in segments(pass, model) {
            let first = layout.units.len() / 16;
            layout.place(segment);
            layout.segments.push(first..layout.units.len() / 16);
        }
        let updated = layout.units.len();
        let left_out: Vec<u32> =
            (0..linear.len() as u32).filter(|&unit| layout.places[unit as usize] == u32::MAX).collect();
        layout.place(&left_out);
        layout.size = layout.units.len() / 16 + 1;
        let off = i32::try_from(16 * layout.size).expect("the planner limits the units") as u32 - 16;

        let mut uniform = HashMap::new();
        let mut lanes = [const { Vec::new() }; 16];
        for first in (0..updated).step_by(16) {
            let units: [Option<u32>; 16] = std::array::from_fn(|lane| layout.units[first + lane]);
            for (lane, unit) in lanes.iter_mut().zip(units) {
                lane.clear();
                let row = unit.map_or(&[][..], |unit| rows.row(unit as usize));
                lane.extend(row.iter().map(|&(other, weight)| (layout.places[other as usize], weight)));
                lane.sort_unstable_by_key(|&(place, _)| place);
            }
            let start = layout.terms.len() as u32;
            for index in 0..lanes.iter().map(Vec::len).max().unwrap_or(0) {
                let entries = lanes.each_ref().map(|lane| lane.get(index).copied().unwrap_or((off, 0.0)));
                let source = layout.source(first, entries.map(|entry| entry.0));
                let weights = layout.vector(entries.map(|entry| entry.1), &mut uniform);
                layout.terms.push(NeighbourTerm { source, weights });
            }
            let linear = layout.vector(units.map(|unit| unit.map_or(0.0, |unit| linear[unit as usize])), &mut uniform);
            let terms = layout.shared_with_last(start..layout.terms.len() as u32);
            layout.blocks.push(UnitBlock { terms, linear });
        }
        layout
    }

    /// Along a lattice's row, each block has the terms of the one before.
    fn shared_with_last(&mut self, new: Range<u32>) -> Range<u32> {
        match self.blocks.last().map(|block| block.terms.clone()) {
            Some(last) if self.terms_in(&last) == self.terms_in(&new) => {
                self.terms.truncate(new.start as usize);
                last
            }
            _ => new,
        }
    }

    #[inline(always)]
    pub fn terms_in(&self, range: &Range<u32>) -> &[NeighbourTerm] {
        &self.terms[range.start as usize..range.end as usize]
    }

    fn place(&mut self, units: &[u32]) {
        for &unit in units {
            self.places[unit as usize] = self.units.len() as u32;
            self.units.push(Some(unit));
        }
        self.units.resize(self.units.len().next_multiple_of(16), None);
    }

    fn source(&mut self, own: usize, places: [u32; 16]) -> NeighbourPlaces {
        if places.windows(2).all(|pair| pair[1] == pair[0] + 1) {
            return NeighbourPlaces::Run(places[0] as i32 - own as i32);
        }
        self.lists.push(places);
        NeighbourPlaces::Gather(self.lists.len() as u32 - 1)
    }

    /// A vector whose lanes are all equal is stored once, and so stays in cache.
    fn vector(&mut self, values: [f32; 16], uniform: &mut HashMap<u32, u32>) -> u32 {
        let mut add = || {
            self.vectors.push(Vector(values));
            self.vectors.len() as u32 - 1
        };
        if values == [values[0]; 16] { *uniform.entry(values[0].to_bits()).or_insert_with(add) } else { add() }
    }

    pub fn chunks(&self) -> usize {
        self.segments.iter().map(|segment| segment.len().div_ceil(CHUNK)).sum()
    }
}
