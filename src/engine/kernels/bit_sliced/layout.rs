//! The units of a pass in batches, one in each lane of a vector.
//!
//! A unit's *place* is its index in that order. The state has a word for each place, and then the complement of each, so
//! that an input bit is one load whether or not it is inverted.

use ebmc_core::model::{Adjacency, PairModel};

use super::decide::MAX_PLANES;
use crate::Pass;
use crate::integer_couplings::IntegerCouplings;
use crate::segments::segments;

pub struct UnitBatch {
    /// Each lane has four times this many input bits.
    pub quads: u16,
    /// For each bit of the margin before any input is added, the lanes in which it is set.
    pub start: [u8; MAX_PLANES],
    /// As in [`IntegerCouplings::classes`].
    pub class: u8,
    /// One more than the highest level.
    pub levels: u8,
}

pub struct BatchLayout {
    /// Batch `b` has the places from `b x width` on.
    pub batches: Vec<UnitBatch>,
    /// For each batch and each of its input bits, a word's index for each lane. All are below twice `size`.
    pub(super) inputs: Vec<u32>,
    /// Each unit's place.
    pub places: Vec<u32>,
    /// The number of places. The last is always off, and pads the inputs.
    pub size: usize,
    pub width: usize,
    pub levels: usize,
}

impl BatchLayout {
    pub fn new(
        model: &PairModel,
        couplings: &IntegerCouplings,
        inputs: &Adjacency<(u32, bool)>,
        pass: &Pass,
        width: usize,
    ) -> Self {
        let units = couplings.offsets.len();
        let row = |unit: u32| inputs.row(unit as usize);
        let class = |unit: u32| couplings.classes[unit as usize];
        let mut members: Vec<Vec<u32>> = Vec::new();
        for segment in segments(pass, model) {
            let mut segment = segment.to_vec();
            segment.sort_by_cached_key(|&unit| (class(unit), row(unit).len()));
            let alike = segment.chunk_by(|&a, &b| class(a) == class(b));
            members.extend(alike.flat_map(|alike| alike.chunks(width)).map(Vec::from));
        }
        let mut places = vec![u32::MAX; units];
        let mut size = members.len() * width;
        for (members, first) in members.iter().zip((0..).step_by(width)) {
            for (&unit, place) in members.iter().zip(first..) {
                places[unit as usize] = place;
            }
        }
        for place in places.iter_mut().filter(|place| **place == u32::MAX) {
            *place = size as u32;
            size += 1;
        }
        let off = size as u32;
        let size = u32::try_from(2 * (size + 1)).expect("the planner limits the units") / 2;
        let mut layout =
            Self { batches: Vec::new(), inputs: Vec::new(), places, size: size as usize, width, levels: 0 };
        for members in &members {
            let first = layout.inputs.len();
            let quads = members.iter().map(|&unit| row(unit).len().div_ceil(4)).max().unwrap_or(0);
            layout.inputs.resize(first + 4 * quads * width, off);
            for (lane, &unit) in members.iter().enumerate() {
                for (words, &(input, is_negative)) in layout.inputs[first..].chunks_exact_mut(width).zip(row(unit)) {
                    words[lane] = layout.places[input as usize] + u32::from(is_negative) * size;
                }
            }
            let mut batch =
                UnitBatch { quads: quads as u16, start: [0; MAX_PLANES], class: class(members[0]), levels: 0 };
            for (lane, &unit) in members.iter().enumerate() {
                let margin = (-couplings.offsets[unit as usize]).div_euclid(2);
                for plane in 0..MAX_PLANES {
                    batch.start[plane] |= ((margin >> plane & 1) as u8) << lane;
                }
                batch.levels = batch.levels.max(couplings.levels(unit as usize));
            }
            layout.levels = layout.levels.max(batch.levels.into());
            layout.batches.push(batch);
        }
        // A sweep loads these without checking them.
        assert!(layout.inputs.iter().copied().max().unwrap_or(0) < 2 * size);
        layout
    }

    /// A word for each place, given one for each unit.
    pub fn placed(&self, by_unit: &[u64]) -> Vec<u64> {
        let mut words = vec![0; self.size];
        for (&place, &word) in self.places.iter().zip(by_unit) {
            words[place as usize] = word;
        }
        words
    }
}
