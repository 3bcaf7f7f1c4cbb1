//! For few chains on a large graph: the units of one colour lie across the vector lanes, and are shared among threads.

mod layout;
mod stretch;

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use self::layout::{Layout, STRETCH};
use self::stretch::{Cells, Stretch};
use super::segments::ForPass;
use super::xoshiro::Seeds;
use super::{Chains, Engine, Manner, Measurement, Pass, Rule, Scale, Start, Vector};
use crate::graph::Dynamics;
use crate::model::{Adjacency, BitForm};
use crate::random::Stream;

/// With fewer stretches in a colour, handing some to another thread costs more than it saves.
const FEWEST_SHARED: usize = 16;

pub struct Neighbours {
    linear: Vec<f32>,
    rows: Adjacency<(u32, f32)>,
    layout: OnceLock<Arc<ForPass<Layout>>>,
}

impl Neighbours {
    pub fn new(form: &BitForm, scale: &Scale) -> Self {
        Self {
            linear: form.linear.iter().map(|&linear| scale.apply(linear)).collect(),
            rows: Adjacency::new(
                form.units(),
                |visit| form.for_each_edge(visit),
                |unit, coupling| (unit, scale.apply(coupling)),
            ),
            layout: OnceLock::new(),
        }
    }
}

struct Chain {
    /// For each place, 1 if its unit is on, and otherwise 0.
    cells: Vec<Vector>,
    /// For each block, the lanes that may change.
    free: Vec<u16>,
    /// For each stretch.
    seeds: Vec<Seeds>,
    stream: Stream,
    share: f32,
}

pub struct ColourChains<'e> {
    engine: &'e Engine<'e>,
    neighbours: &'e Neighbours,
    /// Its states hold until there is a layout.
    start: Start,
    layout: Option<Arc<ForPass<Layout>>>,
    chains: Vec<Chain>,
}

impl<'e> ColourChains<'e> {
    pub fn new(engine: &'e Engine, neighbours: &'e Neighbours, mut start: Start) -> Self {
        let chain = |stream| Chain { cells: Vec::new(), free: Vec::new(), seeds: Vec::new(), stream, share: 1.0 };
        Self { engine, neighbours, chains: start.streams.drain(..).map(chain).collect(), start, layout: None }
    }

    fn lay_out(&mut self, pass: &Pass) {
        let (Neighbours { linear, rows, layout }, mut states) = (self.neighbours, vec![0; self.start.states.len()]);
        self.read(&mut states);
        let layout = ForPass::shared(layout, pass, || Layout::new(linear, rows, pass));
        for (lane, chain) in self.chains.iter_mut().enumerate() {
            (chain.cells, chain.free) = (vec![Vector::ZERO; layout.made.size], vec![0; layout.made.size]);
            for (unit, place) in layout.made.places.iter().map(|&place| place as usize).enumerate() {
                chain.cells[place / 16].0[place % 16] = (states[unit] >> lane & 1) as f32;
                chain.free[place / 16] |=
                    self.start.free.as_ref().map_or(1, |free| free[unit] >> lane & 1) as u16 * (1 << (place % 16));
            }
            chain.seeds.resize_with(layout.made.stretches(), || Seeds::all_from(&mut chain.stream));
        }
        self.layout = Some(layout);
    }
}

impl Chain {
    /// Whether it changed.
    fn update(&mut self, engine: &Engine, layout: &Layout, rule: Rule, is_together: bool) -> bool {
        let (before, mut seeds, mut changed) =
            (is_together.then(|| self.cells.clone()), self.seeds.as_mut_slice(), false);
        for segment in &layout.segments {
            let (cells, own) = Cells::around(&mut self.cells, segment.clone(), before.as_deref());
            let own_seeds =
                seeds.split_off_mut(..segment.len().div_ceil(STRETCH)).expect("each stretch has its generators");
            let update = |(index, (own, seeds)): (usize, (&mut [Vector], &mut Seeds))| {
                let first = segment.start + index * STRETCH;
                Stretch { engine, layout, cells, first, free: &self.free[first..] }.update(rule, own, seeds)
            };
            changed |= if own_seeds.len() >= FEWEST_SHARED && rayon::current_num_threads() > 1 {
                own.par_chunks_mut(STRETCH).zip(own_seeds).enumerate().map(update).reduce(|| false, |a, b| a | b)
            } else {
                own.chunks_mut(STRETCH).zip(own_seeds).enumerate().map(update).fold(false, |a, b| a | b)
            };
        }
        changed
    }

    /// E = constant - Σ s_i (c_i + gap_i) / 2, summed exactly.
    fn measure(&self, engine: &Engine, layout: &Layout) -> Measurement {
        let sums = |first| {
            Stretch { engine, layout, cells: Cells::all(&self.cells), first, free: &[] }.sums(&self.cells[first..])
        };
        let firsts = (0..layout.blocks.len()).into_par_iter().step_by(STRETCH).with_min_len(FEWEST_SHARED);
        let [fall, on] = firsts.map(sums).reduce(|| [0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
        let (form, kind) = (engine.form, engine.form.kinds[0]);
        let total = kind.low() * form.units() as f64 + kind.span() * on as f64;
        Measurement {
            energy: form.constant - fall as f64 * (engine.scale.step / 2.0),
            magnetization: total / form.units() as f64,
        }
    }
}

impl Chains for ColourChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        if !self.layout.as_ref().is_some_and(|layout| layout.serves(pass)) {
            self.lay_out(pass);
        }
        let (engine, layout) = (self.engine, &self.layout.as_ref().expect("it has just been made").made);
        let chains = self.chains.iter_mut().enumerate();
        chains.fold(0, |changed, (lane, chain)| {
            let rule = Rule::new(dynamics, temperature * f64::from(chain.share), &engine.scale);
            changed | u64::from(chain.update(engine, layout, rule, pass.manner == Manner::Together)) << lane
        })
    }

    fn cool(&mut self, shares: &[f32]) {
        self.chains.iter_mut().zip(shares).for_each(|(chain, &share)| chain.share = share);
    }

    fn read(&self, states: &mut [u64]) {
        let Some(layout) = &self.layout else { return states.copy_from_slice(&self.start.states) };
        states.fill(0);
        for (lane, chain) in self.chains.iter().enumerate() {
            for (state, &place) in states.iter_mut().zip(&layout.made.places) {
                *state |= u64::from(chain.cells[place as usize / 16].0[place as usize % 16] != 0.0) << lane;
            }
        }
    }

    fn measure_in_place(&self) -> Option<Vec<Measurement>> {
        let layout = &self.layout.as_ref()?.made;
        let is_whole =
            layout.blocks.len() + 1 == layout.size && self.engine.scale.is_measured_in_place(self.engine.form);
        is_whole.then(|| self.chains.iter().map(|chain| chain.measure(self.engine, layout)).collect())
    }
}
