//! A group of chains, each of which is swept on its own, one colour after another.

use std::sync::{Arc, OnceLock};

use ebmc_core::graph::Dynamics;
use ebmc_core::model::{Adjacency, BitForm};
use ebmc_core::random::Stream;
use rayon::prelude::*;

use super::cached::{CachedChain, PlaceRows, place_rows};
use super::chunk::{CellReader, Chunk};
use super::layout::{CHUNK, ColourLayout};
use crate::gaps::GapContext;
use crate::measure::measure;
use crate::segments::PassLayout;
use crate::threshold::FlipRule;
use crate::xoshiro::XoshiroState;
use crate::{Archive, Chains, Engine, Measurement, Pass, Start, Unsupported, UpdateMode, Vector};

/// With fewer chunks in a colour, handing some to another thread costs more than it saves.
const MIN_PARALLEL_CHUNKS: usize = 16;

pub struct ColourEngine<'w> {
    form: &'w BitForm<'w>,
    context: GapContext<'w>,
    can_measure_in_place: bool,
    linear: Vec<f32>,
    rows: Adjacency<(u32, f32)>,
    layout: OnceLock<Arc<PassLayout<Layouts>>>,
}

struct Layouts {
    blocks: ColourLayout,
    /// Only chains that keep their gaps need these.
    rows: OnceLock<PlaceRows>,
}

impl<'w> ColourEngine<'w> {
    pub fn new(form: &'w BitForm, context: GapContext<'w>, can_measure_in_place: bool) -> Self {
        let scale = &context.scale;
        let linear = form.linear.iter().map(|&linear| scale.apply(linear)).collect();
        let rows = Adjacency::new(
            form.units(),
            |visit| form.for_each_edge(visit),
            |unit, coupling| (unit, scale.apply(coupling)),
        );
        Self { form, context, can_measure_in_place, linear, rows, layout: OnceLock::new() }
    }
}

impl Engine for ColourEngine<'_> {
    fn start(&self, Start { states, free, streams }: Start) -> Box<dyn Chains + '_> {
        let chain = |stream| ColourChain {
            cells: Vec::new(),
            gaps: Vec::new(),
            flips: None,
            free: Vec::new(),
            rng_state: Vec::new(),
            stream,
            ratio: 1.0,
        };
        let chains = streams.into_iter().map(chain).collect();
        Box::new(ColourChains { engine: self, first_states: states, free, layout: None, chains })
    }

    fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        measure(self.context.simd, self.form, states, chains)
    }
}

struct ColourChain {
    /// For each place, 1 if its unit is on, and otherwise 0.
    cells: Vec<Vector>,
    /// Empty unless it keeps them.
    gaps: Vec<Vector>,
    /// Those of its last pass, unless it has been written since.
    flips: Option<usize>,
    /// For each block, the lanes that may change.
    free: Vec<u16>,
    /// Each chunk has its own generators.
    rng_state: Vec<XoshiroState>,
    stream: Stream,
    /// Its multiple of the temperature.
    ratio: f32,
}

struct ColourChains<'e> {
    engine: &'e ColourEngine<'e>,
    /// The states, until the first pass gives them a layout.
    first_states: Vec<u64>,
    free: Option<Vec<u64>>,
    layout: Option<Arc<PassLayout<Layouts>>>,
    chains: Vec<ColourChain>,
}

impl ColourChains<'_> {
    fn build_layout(&mut self, pass: &Pass) {
        let ColourEngine { form, linear, rows, layout, .. } = self.engine;
        let mut states = vec![0; linear.len()];
        self.read(&mut states);
        let layout = PassLayout::shared(layout, pass, || Layouts {
            blocks: ColourLayout::new(form.model, linear, rows, pass),
            rows: OnceLock::new(),
        });
        for (lane, chain) in self.chains.iter_mut().enumerate() {
            chain.cells = vec![Vector::ZERO; layout.inner.blocks.size];
            chain.free = vec![0; layout.inner.blocks.size];
            for (unit, place) in layout.inner.blocks.places.iter().map(|&place| place as usize).enumerate() {
                let is_free = self.free.as_ref().is_none_or(|free| free[unit] >> lane & 1 == 1);
                chain.free[place / 16] |= u16::from(is_free) << (place % 16);
            }
            chain.rng_state.resize_with(layout.inner.blocks.chunks(), || XoshiroState::all_from(&mut chain.stream));
        }
        self.layout = Some(layout);
        self.write(&states);
    }
}

impl ColourChain {
    /// Whether as many flips as in the last pass would cost less than the gathers.
    fn should_keep_gaps(&self, context: &GapContext, layout: &ColourLayout) -> bool {
        let is_shared = layout.segments[0].len() >= CHUNK * MIN_PARALLEL_CHUNKS;
        let threads = if is_shared { rayon::current_num_threads() } else { 1 };
        let degree = layout.lists.len() / layout.blocks.len().max(1);
        let is_cheaper = |flips: usize| threads * flips * (25 + 3 * degree / 2) < 25 * layout.lists.len();
        context.scale.rounding.is_none() && self.flips.is_some_and(is_cheaper)
    }

    /// Returns the number of flips.
    fn update_by_flips(
        &mut self,
        ColourEngine { context, rows, .. }: &ColourEngine,
        layouts: &Layouts,
        rule: FlipRule,
    ) -> usize {
        let layout = &layouts.blocks;
        if self.gaps.is_empty() {
            self.gaps.resize(layout.size, Vector::ZERO);
            Chunk { context, layout, cells: CellReader::all(&self.cells), first: 0, free: &[] }
                .write_gaps(&mut self.gaps);
        }
        let rows = layouts.rows.get_or_init(|| place_rows(layout, rows));
        let mut chain =
            CachedChain { rows, simd: context.simd, cells: &mut self.cells, gaps: &mut self.gaps, free: &self.free };
        let chunks = layout
            .segments
            .iter()
            .flat_map(|segment| segment.clone().step_by(CHUNK).map(|first| first..segment.end.min(first + CHUNK)));
        chunks.zip(&mut self.rng_state).map(|(blocks, rng_state)| chain.update(blocks, rule, rng_state)).sum()
    }

    /// Returns the number of flips.
    fn update(&mut self, context: &GapContext, layout: &ColourLayout, rule: FlipRule, is_synchronous: bool) -> usize {
        self.gaps.clear();
        let before = is_synchronous.then(|| self.cells.clone());
        let mut rng_state = self.rng_state.as_mut_slice();
        let mut flips = 0;
        for segment in &layout.segments {
            let (cells, own) = CellReader::split_at_segment(&mut self.cells, segment.clone(), before.as_deref());
            let segment_rng_state =
                rng_state.split_off_mut(..segment.len().div_ceil(CHUNK)).expect("each chunk has its generators");
            let update = |(index, (own, rng_state)): (usize, (&mut [Vector], &mut XoshiroState))| {
                let first = segment.start + index * CHUNK;
                Chunk { context, layout, cells, first, free: &self.free[first..] }.update(rule, own, rng_state)
            };
            flips += if segment_rng_state.len() >= MIN_PARALLEL_CHUNKS && rayon::current_num_threads() > 1 {
                own.par_chunks_mut(CHUNK).zip(segment_rng_state).enumerate().map(update).sum::<usize>()
            } else {
                own.chunks_mut(CHUNK).zip(segment_rng_state).enumerate().map(update).sum()
            };
        }
        flips
    }

    /// E = constant - Σ s_i (c_i + gap_i) / 2, summed exactly.
    fn measure(&self, ColourEngine { form, context, .. }: &ColourEngine, layout: &ColourLayout) -> Measurement {
        let sums = |first| {
            Chunk { context, layout, cells: CellReader::all(&self.cells), first, free: &[] }.sums(&self.cells[first..])
        };
        let firsts = (0..layout.blocks.len()).into_par_iter().step_by(CHUNK).with_min_len(MIN_PARALLEL_CHUNKS);
        let [negative_energy, on] = firsts.map(sums).reduce(|| [0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
        let kind = form.kind(0);
        let total = kind.low() * form.units() as f64 + kind.span() * on as f64;
        Measurement {
            energy: form.constant - negative_energy as f64 * (context.scale.step / 2.0),
            magnetization: total / form.units() as f64,
        }
    }
}

impl Chains for ColourChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        if !self.layout.as_ref().is_some_and(|layout| layout.is_for(pass)) {
            self.build_layout(pass);
        }
        let context = &self.engine.context;
        let layouts = &self.layout.as_ref().expect("it has just been made").inner;
        let is_synchronous = pass.mode == UpdateMode::Synchronous;
        let mut changed = 0;
        for (lane, chain) in self.chains.iter_mut().enumerate() {
            let rule = context.rule(dynamics, temperature * f64::from(chain.ratio));
            let flips = if !is_synchronous && chain.should_keep_gaps(context, &layouts.blocks) {
                chain.update_by_flips(self.engine, layouts, rule)
            } else {
                chain.update(context, &layouts.blocks, rule, is_synchronous)
            };
            chain.flips = Some(flips);
            changed |= u64::from(flips > 0) << lane;
        }
        changed
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        for (chain, &ratio) in self.chains.iter_mut().zip(ratios) {
            chain.ratio = ratio;
        }
        Ok(())
    }

    fn write(&mut self, states: &[u64]) {
        let Some(layout) = &self.layout else { return self.first_states.copy_from_slice(states) };
        for (lane, chain) in self.chains.iter_mut().enumerate() {
            chain.flips = None;
            for (state, &place) in states.iter().zip(&layout.inner.blocks.places) {
                chain.cells[place as usize / 16].0[place as usize % 16] = (state >> lane & 1) as f32;
            }
        }
    }

    fn archive(&mut self, archive: &mut Archive) {
        for chain in &mut self.chains {
            archive.list(&mut chain.rng_state);
            archive.stream(&mut chain.stream);
        }
    }

    fn read(&self, states: &mut [u64]) {
        let Some(layout) = &self.layout else { return states.copy_from_slice(&self.first_states) };
        states.fill(0);
        for (lane, chain) in self.chains.iter().enumerate() {
            for (state, &place) in states.iter_mut().zip(&layout.inner.blocks.places) {
                *state |= u64::from(chain.cells[place as usize / 16].0[place as usize % 16] != 0.0) << lane;
            }
        }
    }

    fn measure_in_place(&self) -> Option<Vec<Measurement>> {
        let layout = &self.layout.as_ref()?.inner.blocks;
        let covers_all_units = layout.blocks.len() + 1 == layout.size && self.engine.can_measure_in_place;
        covers_all_units.then(|| self.chains.iter().map(|chain| chain.measure(self.engine, layout)).collect())
    }
}
