//! How an engine holds one slot in every chain of a group: as bits, as values, or as the bits of one-hot classes.

use std::borrow::Cow;

use bytemuck::Pod;
use ebmc_core::bits::{BitRows, LANES, lane_bits, low_bits, ones};
use ebmc_core::graph::{Cues, Finite, Graph, Interval, UnitKind};
use ebmc_core::random::Stream;
use ebmc_engine::formula::Packed;
use ebmc_engine::{AnyEngine, Engine, OneHot, VALUE_LANES, Vector};
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use super::States;
use super::permutation::shuffled_rest;

pub trait Word: Packed + Pod {
    /// The most chains that it holds.
    const LANES: usize;
    const OFF: Self;

    /// `None` if the engine has another kind of word.
    fn engine<'e>(engine: &'e AnyEngine) -> Option<&'e dyn Engine<Self>>;

    /// The first state of each chain, given its cues and its row in them. Unknown cells start at random.
    fn start(graph: &Graph, rows: &[(&Cues, usize)], streams: &mut [Stream]) -> Vec<Self>;

    /// The states in the first `chains` lanes.
    fn states(graph: &Graph, words: &[Self], chains: usize) -> States;

    fn state(graph: &Graph, words: &[Self], lane: usize) -> States;

    fn value(self, kind: UnitKind, lane: usize) -> f64;

    /// One chain's value in every slot.
    fn slot_values(graph: &Graph, words: &[Self], lane: usize) -> Vec<f64> {
        graph.slot_kinds().zip(words).map(|(kind, word)| word.value(kind, lane)).collect()
    }

    /// The lanes in which each of a snapshot's indicators is set.
    fn indicators<'w>(graph: &Graph, words: &'w [Self]) -> Cow<'w, [u64]>;

    /// For each of the first `chains` lanes, the sum of some slots of bits.
    fn sums_of_bits(words: &[Self], chains: usize) -> Vec<f64> {
        (0..chains).map(|lane| words.iter().map(|word| word.value(UnitKind::Binary, lane)).sum()).collect()
    }

    /// The sum of its values in some lanes.
    fn total(self, kind: UnitKind, lanes: u64) -> f64;

    /// The same for the product of two slots.
    fn total_product(words: [Self; 2], kinds: [UnitKind; 2], lanes: u64) -> f64;

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize);

    /// The lane must not be on already.
    fn set(&mut self, kind: UnitKind, lane: usize, is_on: bool);

    /// Empty unless the words are bits.
    fn bits(words: &mut [Self]) -> &mut [u64];
}

impl Word for u64 {
    const LANES: usize = LANES;
    const OFF: Self = 0;

    fn engine<'e>(engine: &'e AnyEngine) -> Option<&'e dyn Engine<Self>> {
        if let AnyEngine::Bits(engine) = engine { Some(&**engine) } else { None }
    }

    fn start(graph: &Graph, rows: &[(&Cues, usize)], streams: &mut [Stream]) -> Vec<Self> {
        let mut states = BitRows::zeros(rows.len(), graph.units());
        for (lane, (&(cues, row), rng)) in rows.iter().zip(streams).enumerate() {
            let state = states.row_mut(lane);
            for (index, word) in state.iter_mut().enumerate() {
                *word = rng.next_u64() & low_bits(graph.units() - 64 * index);
            }
            if let Some((known, on)) = cues.row(row) {
                for ((word, known), on) in state.iter_mut().zip(known).zip(on) {
                    *word = *word & !known | on & known;
                }
            }
        }
        states.to_lanes()
    }

    fn states(_: &Graph, words: &[Self], chains: usize) -> States {
        States { on: BitRows::from_lanes(words, chains), values: Vec::new() }
    }

    fn state(_: &Graph, words: &[Self], lane: usize) -> States {
        let mut on = BitRows::zeros(1, words.len());
        for (word, units) in on.row_mut(0).iter_mut().zip(words.chunks(64)) {
            *word = lane_bits(units, lane);
        }
        States { on, values: Vec::new() }
    }

    fn value(self, kind: UnitKind, lane: usize) -> f64 {
        kind.value(self >> lane & 1 == 1).into()
    }

    fn indicators<'w>(_: &Graph, words: &'w [Self]) -> Cow<'w, [u64]> {
        words.into()
    }

    fn sums_of_bits(words: &[Self], chains: usize) -> Vec<f64> {
        let count = |row: &[u64]| row.iter().map(|word| f64::from(word.count_ones())).sum();
        BitRows::from_lanes(words, chains).iter().map(count).collect()
    }

    #[inline]
    fn total(self, kind: UnitKind, lanes: u64) -> f64 {
        kind.low() * f64::from(lanes.count_ones()) + kind.span() * f64::from((self & lanes).count_ones())
    }

    #[inline]
    fn total_product([a, b]: [Self; 2], [kind, other]: [UnitKind; 2], lanes: u64) -> f64 {
        b.total(other, lanes & a) + kind.low() * b.total(other, lanes & !a)
    }

    #[inline]
    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        *self = *self & !(1 << lane) | (source >> source_lane & 1) << lane;
    }

    #[inline]
    fn set(&mut self, _: UnitKind, lane: usize, is_on: bool) {
        *self |= u64::from(is_on) << lane;
    }

    fn bits(words: &mut [Self]) -> &mut [u64] {
        words
    }
}

impl Word for Vector {
    const LANES: usize = VALUE_LANES;
    const OFF: Self = Self::ZERO;

    fn engine<'e>(engine: &'e AnyEngine) -> Option<&'e dyn Engine<Self>> {
        if let AnyEngine::Values(engine) = engine { Some(&**engine) } else { None }
    }

    fn start(graph: &Graph, rows: &[(&Cues, usize)], streams: &mut [Stream]) -> Vec<Self> {
        let mut words = vec![Self::ZERO; graph.slots()];
        for (lane, (&(cues, row), rng)) in rows.iter().zip(streams).enumerate() {
            for (layer, unit) in graph.layers.iter().flat_map(|layer| layer.units().map(move |unit| (layer, unit))) {
                let given = cues.value(row, unit, layer.kind);
                let first = layer.slots_of(unit).start;
                let (slot, value) = match layer.kind {
                    UnitKind::Categorical(classes) => {
                        (first + usize::from(given.map_or(rng.random_range(0..classes), |class| class as u16)), 1.0)
                    }
                    UnitKind::Gaussian => (first, given.unwrap_or(rng.sample::<f32, _>(StandardNormal).into())),
                    UnitKind::Permutation(_) => (first, given.unwrap_or(f64::NAN)),
                    kind if let Some(interval) = kind.interval() => (first, given.unwrap_or(interval.draw(rng))),
                    kind => (first, given.unwrap_or(kind.value(rng.random()).into())),
                };
                words[slot].0[lane] = layer.kind.encode(value);
            }
            for layer in graph.layers.iter().filter(|layer| layer.kind.is_permutation()) {
                complete_permutation(&mut words[layer.slots()], lane, rng);
            }
        }
        words
    }

    fn states(graph: &Graph, words: &[Self], chains: usize) -> States {
        let mut states = States::empty(graph.units());
        for lane in 0..chains {
            states.append(&Self::state(graph, words, lane));
        }
        states
    }

    fn state(graph: &Graph, words: &[Self], lane: usize) -> States {
        let values = graph.by_unit(&Self::slot_values(graph, words, lane));
        let mut on = BitRows::zeros(1, values.len());
        for (unit, (kind, &value)) in graph.kinds().zip(&values).enumerate() {
            on.set(0, unit, value > if kind == UnitKind::Binary { 0.5 } else { 0.0 });
        }
        States { on, values: graph.encoded(&values) }
    }

    fn value(self, kind: UnitKind, lane: usize) -> f64 {
        kind.decode(self.0[lane])
    }

    fn indicators<'w>(graph: &Graph, words: &'w [Self]) -> Cow<'w, [u64]> {
        let mut indicators = Vec::with_capacity(words.len());
        for (kind, word) in graph.slot_kinds().zip(words) {
            if let Some(domain) = indicated_states(kind) {
                let first = indicators.len();
                indicators.resize(first + domain.states(), 0);
                for (lane, &value) in word.0.iter().enumerate() {
                    // A lane that holds no chain may hold any value.
                    let state = usize::from(domain.state_of(value.into())).min(domain.states() - 1);
                    indicators[first + state] |= 1 << lane;
                }
            } else {
                let middle = match kind {
                    UnitKind::Spin | UnitKind::Gaussian => 0.0,
                    _ => kind.encode(kind.interval().map_or(0.5, Interval::middle)),
                };
                indicators.push(word.0.iter().rev().fold(0, |lanes, &value| lanes << 1 | u64::from(value > middle)));
            }
        }
        indicators.into()
    }

    fn total(self, kind: UnitKind, lanes: u64) -> f64 {
        if lanes == low_bits(VALUE_LANES) && !kind.is_large() {
            // By halves, which is vectorised.
            let half: [f64; 8] = std::array::from_fn(|lane| f64::from(self.0[lane]) + f64::from(self.0[lane + 8]));
            return (0..4).map(|lane| half[lane] + half[lane + 4]).sum();
        }
        ones(lanes).map(|lane| self.value(kind, lane)).sum()
    }

    fn total_product([a, b]: [Self; 2], _: [UnitKind; 2], lanes: u64) -> f64 {
        ones(lanes).map(|lane| f64::from(a.0[lane]) * f64::from(b.0[lane])).sum()
    }

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        self.0[lane] = source.0[source_lane];
    }

    fn set(&mut self, kind: UnitKind, lane: usize, is_on: bool) {
        self.0[lane] = kind.value(is_on).into();
    }

    fn bits(_: &mut [Self]) -> &mut [u64] {
        &mut []
    }
}

/// The states of a unit that has one slot, if each has an indicator.
pub fn indicated_states(kind: UnitKind) -> Option<Finite> {
    kind.finite().filter(|_| !kind.suits_pairs() && !kind.moves_by_steps())
}

/// Gives the units that hold NaN the numbers that are left, in a random order.
fn complete_permutation(units: &mut [Vector], lane: usize, rng: &mut Stream) {
    let taken = units.iter().map(|unit| unit.0[lane]).filter(|value| !value.is_nan());
    let left = shuffled_rest(units.len(), taken.map(|value| value as usize), rng);
    for (unit, number) in units.iter_mut().filter(|unit| unit.0[lane].is_nan()).zip(left) {
        unit.0[lane] = number as f32;
    }
}

impl Word for OneHot {
    const LANES: usize = LANES;
    const OFF: Self = Self(0);

    fn engine<'e>(engine: &'e AnyEngine) -> Option<&'e dyn Engine<Self>> {
        if let AnyEngine::Classes(engine) = engine { Some(&**engine) } else { None }
    }

    fn start(graph: &Graph, rows: &[(&Cues, usize)], streams: &mut [Stream]) -> Vec<Self> {
        let mut words = vec![Self::OFF; graph.slots()];
        for (block, (rows, streams)) in rows.chunks(VALUE_LANES).zip(streams.chunks_mut(VALUE_LANES)).enumerate() {
            let classes = Vector::unpack(graph, &Vector::start(graph, rows, streams), 0);
            Self::pack(graph, &classes, block * VALUE_LANES, &mut words);
        }
        words
    }

    fn states(graph: &Graph, words: &[Self], chains: usize) -> States {
        let mut states = States::empty(graph.units());
        for first in (0..chains).step_by(VALUE_LANES) {
            let classes = Self::unpack(graph, words, first);
            for lane in 0..VALUE_LANES.min(chains - first) {
                states.append(&state_in(&classes, lane));
            }
        }
        states
    }

    fn state(graph: &Graph, words: &[Self], lane: usize) -> States {
        state_in(&Self::unpack(graph, words, lane - lane % VALUE_LANES), lane % VALUE_LANES)
    }

    fn value(self, _: UnitKind, lane: usize) -> f64 {
        self.0.value(UnitKind::Binary, lane)
    }

    fn indicators<'w>(_: &Graph, words: &'w [Self]) -> Cow<'w, [u64]> {
        bytemuck::cast_slice(words).into()
    }

    fn total(self, _: UnitKind, lanes: u64) -> f64 {
        (self.0 & lanes).count_ones().into()
    }

    fn total_product([a, b]: [Self; 2], _: [UnitKind; 2], lanes: u64) -> f64 {
        (a.0 & b.0 & lanes).count_ones().into()
    }

    fn copy_lane(&mut self, lane: usize, source: &Self, source_lane: usize) {
        self.0.copy_lane(lane, &source.0, source_lane);
    }

    fn set(&mut self, kind: UnitKind, lane: usize, is_on: bool) {
        self.0.set(kind, lane, is_on);
    }

    fn bits(_: &mut [Self]) -> &mut [u64] {
        &mut []
    }
}

fn state_in(classes: &[Vector], lane: usize) -> States {
    let values: Vec<f32> = classes.iter().map(|unit| unit.0[lane]).collect();
    let mut on = BitRows::zeros(1, classes.len());
    for (unit, &class) in values.iter().enumerate() {
        on.set(0, unit, class > 0.0);
    }
    States { on, values }
}
