//! The units of a pass in blocks of 512 uncoupled units.
//!
//! A unit's *place* is the index of its bit in a chain. Each *shift* of a block gives one input bit to those of its units
//! that have a neighbour at one distance in places.

use std::collections::HashMap;
use std::ops::Range;

use ebmc_core::bits::{BitRows, FEW_ROWS, bit, transpose};
use ebmc_core::model::BitForm;

use crate::Pass;
use crate::integer_couplings::IntegerCouplings;
use crate::kernels::bit_sliced::decide::MAX_PLANES;
use crate::segments::segments;

pub const WORDS: usize = 8;
pub const BLOCK: usize = 64 * WORDS;

/// A bit for each unit of a block.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(align(64))]
pub struct BlockMask(pub [u64; WORDS]);

/// An index into [`ShiftLayout::masks`].
pub type MaskId = u32;

pub struct Places {
    pub of_units: Vec<u32>,
    /// The blocks of each run of units.
    pub runs: Vec<Range<usize>>,
    /// With those of the units in no run, and the empty ones at each end, which a shifted block may overlap.
    pub blocks: usize,
}

impl Places {
    /// Each run starts a block, and its units are placed in the order of their numbers.
    pub fn new<'r>(units: usize, runs: impl Iterator<Item = &'r [u32]>) -> Self {
        let mut places = Self { of_units: vec![u32::MAX; units], runs: Vec::new(), blocks: 1 };
        for run in runs {
            let blocks = places.append(run.to_vec());
            places.runs.push(blocks);
        }
        places.append((0..units as u32).filter(|&unit| places.of_units[unit as usize] == u32::MAX).collect());
        places.blocks += 2;
        places
    }

    fn append(&mut self, mut units: Vec<u32>) -> Range<usize> {
        let first = self.blocks;
        self.blocks += units.len().div_ceil(BLOCK);
        units.sort();
        for (unit, place) in units.into_iter().zip(first * BLOCK..) {
            self.of_units[unit as usize] = u32::try_from(place).expect("the planner limits the units");
        }
        first..self.blocks
    }

    /// chains x places, given each unit's lanes.
    pub fn placed(&self, chains: usize, lanes: impl Fn(usize) -> u64) -> BitRows {
        let places = self.of_units.iter().map(|&place| place as usize).enumerate();
        if chains > FEW_ROWS {
            let mut words = vec![0; self.blocks * BLOCK];
            places.for_each(|(unit, place)| words[place] = lanes(unit));
            return BitRows::from_lanes(&words, chains);
        }
        let mut rows = BitRows::zeros(chains, self.blocks * BLOCK);
        for chain in 0..chains {
            let row = rows.row_mut(chain);
            places.clone().for_each(|(unit, place)| row[place / 64] |= (lanes(unit) >> chain & 1) << (place % 64));
        }
        rows
    }

    /// Each unit's lanes, given chains x places.
    pub fn read(&self, rows: &BitRows, lanes: &mut [u64]) {
        let places = self.of_units.iter().map(|&place| place as usize);
        if rows.rows() > FEW_ROWS {
            let words = rows.to_lanes();
            return lanes.iter_mut().zip(places).for_each(|(lanes, place)| *lanes = words[place]);
        }
        let mut rows = rows.iter().enumerate();
        if let Some((_, row)) = rows.next() {
            lanes.iter_mut().zip(places.clone()).for_each(|(lanes, place)| *lanes = bit(row, place).into());
        }
        for (chain, row) in rows {
            lanes
                .iter_mut()
                .zip(places.clone())
                .for_each(|(lanes, place)| *lanes |= u64::from(bit(row, place)) << chain);
        }
    }
}

pub struct Shift<Mask> {
    /// The place from which the block's first unit would take its input.
    pub source: u32,
    /// The units that take an input, and those of them that invert it.
    pub taken: Mask,
    pub inverted: Mask,
}

/// The shifts of each block, or `None` if there are more than `limit` in all. An edge whose units do not both have places
/// goes to `unplaced` instead.
pub fn shifts(
    form: &BitForm,
    couplings: &IntegerCouplings,
    places: &Places,
    limit: usize,
    mut unplaced: impl FnMut(usize, usize),
) -> Option<Vec<Vec<Shift<[u64; WORDS]>>>> {
    let mut blocks: Vec<Vec<Shift<[u64; WORDS]>>> = (0..places.blocks).map(|_| Vec::new()).collect();
    let mut count = 0;
    couplings.for_each(form, |i, j, is_negative| {
        if i.max(j) >= places.of_units.len() {
            return unplaced(i, j);
        }
        if count > limit {
            return;
        }
        let ends = [places.of_units[i], places.of_units[j]];
        for [own, other] in [ends, [ends[1], ends[0]]] {
            let shifts = &mut blocks[own as usize / BLOCK];
            let source = other - own % BLOCK as u32;
            let word = own as usize / 64 % WORDS;
            let bit = 1 << (own % 64);
            let found = shifts.iter().position(|shift| shift.source == source && shift.taken[word] & bit == 0);
            let index = found.unwrap_or_else(|| {
                count += 1;
                shifts.push(Shift { source, taken: [0; WORDS], inverted: [0; WORDS] });
                shifts.len() - 1
            });
            shifts[index].taken[word] |= bit;
            if is_negative {
                shifts[index].inverted[word] |= bit;
            }
        }
    });
    (count <= limit).then_some(blocks)
}

pub struct UnitBlock {
    pub shifts: Range<u32>,
    /// The bit planes of each margin before any input is added.
    pub start: [MaskId; MAX_PLANES],
    /// The units whose offset is odd.
    pub odd: MaskId,
    pub classes: Range<u32>,
    /// One more than the highest level.
    pub levels: u8,
}

pub struct ShiftLayout {
    pub places: Places,
    pub blocks: Vec<UnitBlock>,
    pub shifts: Vec<Shift<MaskId>>,
    /// Each class that a block has, with its units.
    pub classes: Vec<(u8, MaskId)>,
    /// Each is stored once, so that those of a uniform lattice stay in cache.
    pub masks: Vec<BlockMask>,
    pub levels: usize,
}

impl ShiftLayout {
    pub fn new(form: &BitForm, couplings: &IntegerCouplings, pass: &Pass) -> Self {
        let places = Places::new(form.units(), segments(pass, form.model).into_iter());
        let mut units = vec![u32::MAX; places.blocks * BLOCK];
        for (unit, &place) in (0..).zip(&places.of_units) {
            units[place as usize] = unit;
        }
        let mut masks = Vec::new();
        let mut ids = HashMap::new();
        let mut id_of = |mask: [u64; WORDS]| {
            *ids.entry(mask).or_insert_with(|| {
                masks.push(BlockMask(mask));
                masks.len() as MaskId - 1
            })
        };
        let mut blocks = Vec::new();
        let mut all_shifts = Vec::new();
        let mut all_classes = Vec::new();
        let by_block = shifts(form, couplings, &places, usize::MAX, |_, _| ()).expect("there is no limit");
        for (units, shifts) in units.chunks(BLOCK).zip(by_block) {
            let first = all_shifts.len() as u32;
            for Shift { source, taken, inverted } in shifts {
                all_shifts.push(Shift { source, taken: id_of(taken), inverted: id_of(inverted) });
            }
            let units = &units[..units.partition_point(|&unit| unit != u32::MAX)];
            let first_class = all_classes.len() as u32;
            for (members, class) in bit_planes(units, |unit| 1 << couplings.classes[unit]).into_iter().zip(0..) {
                if members != [0; WORDS] {
                    all_classes.push((class, id_of(members)));
                }
            }
            // -offset is twice the first margin, plus 1 if it is odd.
            let [odd, start @ ..] = bit_planes(units, |unit| -couplings.offsets[unit] as u8).map(&mut id_of);
            blocks.push(UnitBlock {
                shifts: first..all_shifts.len() as u32,
                start,
                odd,
                classes: first_class..all_classes.len() as u32,
                levels: units.iter().map(|&unit| couplings.levels(unit as usize)).max().unwrap_or(0),
            });
        }
        let levels = blocks.iter().map(|block| usize::from(block.levels)).max().unwrap_or(0);
        Self { places, blocks, shifts: all_shifts, classes: all_classes, masks, levels }
    }
}

/// The bit planes of a byte for each unit of a block.
fn bit_planes(units: &[u32], byte: impl Fn(usize) -> u8) -> [[u64; WORDS]; 8] {
    // A byte for each word, so that one transposition serves them all.
    let mut square = [0; 64];
    for (index, &unit) in units.iter().enumerate() {
        square[index % 64] |= u64::from(byte(unit as usize)) << (8 * (index / 64));
    }
    transpose(&mut square);
    std::array::from_fn(|plane| std::array::from_fn(|word| square[8 * word + plane]))
}
