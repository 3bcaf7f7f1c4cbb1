//! The slots of categorical units, as a bit for each chain.

use std::borrow::Cow;

use ebmc_core::bits::{BitRows, LANES};
use ebmc_core::graph::{Cues, Graph, UnitKind};
use ebmc_core::random::Stream;
use ebmc_engine::formula::Packed;
use ebmc_engine::{OneHot, VALUE_LANES, Vector};

use super::States;
use super::word::Word;

impl Word for OneHot {
    const LANES: usize = LANES;
    const OFF: Self = Self(0);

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
            (0..VALUE_LANES.min(chains - first)).for_each(|lane| states.append(&state_in(&classes, lane)));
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
    let (values, mut on): (Vec<f32>, _) =
        (classes.iter().map(|unit| unit.0[lane]).collect(), BitRows::zeros(1, classes.len()));
    values.iter().enumerate().for_each(|(unit, &class)| on.set(0, unit, class > 0.0));
    States { on, values }
}
