//! The units of a pass in batches, one in each lane of a vector.
//!
//! The words are those of each place, and then their complements, so that a vote of either sign is one load.

use crate::engine::Pass;
use crate::engine::segments::segments;
use crate::model::{Adjacency, Votes};

/// The most bits that a margin takes, with its sign.
pub const MOST_PLANES: usize = 7;

/// A unit's *margin* is its votes less half its bar, rounded up. Its *level* is the size of its gap, in whole votes.
pub struct Batch {
    /// Each lane takes this many times four votes.
    pub fours: u16,
    /// For each bit of the margin before any vote, the lanes in which it is set.
    pub start: [u8; MOST_PLANES],
    /// Whether the bars are odd, which leaves half a vote in each gap, and no ties.
    pub is_odd: bool,
    /// One more than the highest level.
    pub levels: u8,
}

pub struct Layout {
    /// Batch `b` has the places from `b x width` on.
    pub batches: Vec<Batch>,
    /// For each batch and each of its votes, a word's index for each lane. All are below twice `size`.
    pub(super) voters: Vec<u32>,
    /// Of each unit.
    pub places: Vec<u32>,
    /// The places, of which the last is always off and pads the votes.
    pub size: usize,
    pub width: usize,
    pub levels: usize,
}

impl Layout {
    pub fn new(votes: &Votes, voters: &Adjacency<(u32, bool)>, pass: &Pass, width: usize) -> Self {
        let (units, row) = (votes.bars.len(), |unit: u32| voters.row(unit as usize));
        let is_odd = |unit: u32| votes.bars[unit as usize] % 2 != 0;
        let mut members: Vec<Vec<u32>> = Vec::new();
        for segment in segments(pass, units, |unit| voters.row(unit).iter().map(|&(voter, _)| voter as usize)) {
            let mut segment = segment.to_vec();
            segment.sort_by_key(|&unit| (is_odd(unit), row(unit).len()));
            let alike = segment.chunk_by(|&a, &b| is_odd(a) == is_odd(b));
            members.extend(alike.flat_map(|alike| alike.chunks(width)).map(Vec::from));
        }
        let (mut places, mut size) = (vec![u32::MAX; units], members.len() * width);
        for (members, first) in members.iter().zip((0..).step_by(width)) {
            members.iter().zip(first..).for_each(|(&unit, place)| places[unit as usize] = place);
        }
        for place in places.iter_mut().filter(|place| **place == u32::MAX) {
            (*place, size) = (size as u32, size + 1);
        }
        let (off, size) = (size as u32, u32::try_from(2 * (size + 1)).expect("the planner limits the units") / 2);
        let mut layout =
            Self { batches: Vec::new(), voters: Vec::new(), places, size: size as usize, width, levels: 0 };
        for members in &members {
            let fours = members.iter().map(|&unit| row(unit).len().div_ceil(4)).max().unwrap_or(0);
            for vote in 0..4 * fours {
                let voter = |lane: usize| members.get(lane).and_then(|&unit| row(unit).get(vote));
                let word =
                    |&(voter, is_negative): &(u32, bool)| layout.places[voter as usize] + u32::from(is_negative) * size;
                layout.voters.extend((0..width).map(|lane| voter(lane).map_or(off, word)));
            }
            let mut batch =
                Batch { fours: fours as u16, start: [0; MOST_PLANES], is_odd: is_odd(members[0]), levels: 0 };
            for (lane, &unit) in members.iter().enumerate() {
                let bar = votes.bars[unit as usize];
                let margin = (-bar).div_euclid(2);
                (0..MOST_PLANES).for_each(|plane| batch.start[plane] |= ((margin >> plane & 1) as u8) << lane);
                batch.levels =
                    batch.levels.max(1 + (bar.abs().max((2 * row(unit).len() as i32 - bar).abs()) / 2) as u8);
            }
            layout.levels = layout.levels.max(batch.levels.into());
            layout.batches.push(batch);
        }
        layout
    }

    /// A word for each place, given one for each unit.
    pub fn placed(&self, by_unit: &[u64]) -> Vec<u64> {
        let mut words = vec![0; self.size];
        self.places.iter().zip(by_unit).for_each(|(&place, &word)| words[place as usize] = word);
        words
    }
}
