//! A group of up to 64 chains, one in each bit of a word.

use std::sync::{Arc, OnceLock};

use ebmc_core::bits::low_bits;
use ebmc_core::graph::Dynamics;
use ebmc_core::model::Adjacency;
use fearless_simd::{dispatch, prelude::*};

use super::batch;
use super::energy::IntegerEnergy;
use super::layout::BatchLayout;
use super::probabilities::ProbabilityCache;
use super::sfc::{Sfc, SfcState};
use crate::segments::PassLayout;
use crate::{Archive, Chains, Engine, Measurement, Pass, SimdLevel, Start, Unsupported, UpdateMode};

pub struct SlicedEngine<'w> {
    energy: IntegerEnergy<'w>,
    /// For each unit, the neighbour behind each of its input bits, and whether the bit is inverted.
    inputs: Adjacency<(u32, bool)>,
    layout: OnceLock<Arc<PassLayout<BatchLayout>>>,
    simd: SimdLevel,
}

impl<'w> SlicedEngine<'w> {
    pub fn new(energy: IntegerEnergy<'w>, simd: SimdLevel) -> Self {
        let IntegerEnergy { form, couplings, .. } = energy;
        let edges = |visit: &mut dyn FnMut(usize, usize, f64)| {
            couplings.for_each(form, |i, j, is_negative| visit(i, j, is_negative.into()))
        };
        let inputs = Adjacency::new(form.units(), edges, |unit, is_negative| (unit, is_negative == 1.0));
        Self { energy, inputs, layout: OnceLock::new(), simd }
    }
}

impl Engine for SlicedEngine<'_> {
    fn start(&self, Start { states, free, mut streams }: Start) -> Box<dyn Chains + '_> {
        Box::new(SlicedChains {
            engine: self,
            layout: None,
            free: free.unwrap_or_else(|| vec![low_bits(streams.len()); states.len()]),
            free_by_place: Vec::new(),
            words: states,
            rng_state: SfcState::from(&mut streams[0]),
            temperature_ratios: Vec::new(),
            probabilities: ProbabilityCache::default(),
        })
    }

    fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        self.energy.measure(states, chains)
    }
}

struct SlicedChains<'e> {
    engine: &'e SlicedEngine<'e>,
    layout: Option<Arc<PassLayout<BatchLayout>>>,
    /// In the order of the layout or, before the first pass, of the units.
    words: Vec<u64>,
    free: Vec<u64>,
    free_by_place: Vec<u64>,
    rng_state: SfcState,
    /// Each lane's multiple of the temperature, under tempering.
    temperature_ratios: Vec<f32>,
    probabilities: ProbabilityCache<'e>,
}

impl SlicedChains<'_> {
    fn build_layout(&mut self, pass: &Pass) {
        let engine = self.engine;
        let mut states = vec![0; self.free.len()];
        self.read(&mut states);
        let width = dispatch!(engine.simd.level, simd => words_in(simd));
        let layout = PassLayout::shared(&engine.layout, pass, || {
            BatchLayout::new(engine.energy.form.model, engine.energy.couplings, &engine.inputs, pass, width)
        });
        self.free_by_place = layout.inner.placed(&self.free);
        self.layout = Some(layout);
        self.write(&states);
    }
}

#[inline(always)]
fn words_in<S: Simd>(_: S) -> usize {
    S::u64s::LEN
}

impl Chains for SlicedChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        if !self.layout.as_ref().is_some_and(|layout| layout.is_for(pass)) {
            self.build_layout(pass);
        }
        let layout = &self.layout.as_ref().expect("it has just been made").inner;
        self.probabilities.set_rule(dynamics, temperature, self.engine.energy.couplings, layout.levels);
        let probabilities = match self.temperature_ratios.as_slice() {
            [] => self.probabilities.at(1.0),
            ratios => self.probabilities.at_each(ratios),
        };
        let before = (pass.mode == UpdateMode::Synchronous).then(|| self.words.clone());
        dispatch!(self.engine.simd.level, simd => {
            let mut rng = Sfc::load(simd, &self.rng_state);
            let free = &self.free_by_place;
            let changed = batch::sweep(simd, layout, probabilities, &mut self.words, before.as_deref(), free, &mut rng);
            rng.save(&mut self.rng_state);
            changed
        })
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        ratios.clone_into(&mut self.temperature_ratios);
        Ok(())
    }

    fn read(&self, states: &mut [u64]) {
        let Some(layout) = &self.layout else { return states.copy_from_slice(&self.words) };
        for (state, &place) in states.iter_mut().zip(&layout.inner.places) {
            *state = self.words[place as usize];
        }
    }

    fn write(&mut self, states: &[u64]) {
        let Some(layout) = &self.layout else { return self.words.copy_from_slice(states) };
        let placed = layout.inner.placed(states);
        self.words = placed.iter().copied().chain(placed.iter().map(|word| !word)).collect();
    }

    fn archive(&mut self, archive: &mut Archive) {
        archive.value(&mut self.rng_state);
    }
}
