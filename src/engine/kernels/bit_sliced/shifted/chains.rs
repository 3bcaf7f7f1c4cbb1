//! A group of chains, each of which is swept on its own.

use std::sync::{Arc, OnceLock};

use ebmc_core::bits::BitRows;
use ebmc_core::graph::Dynamics;
use ebmc_core::random::Stream;
use rayon::prelude::*;

use super::layout::{ShiftLayout, WORDS};
use super::sweep::ChainBits;
use crate::kernels::bit_sliced::energy::IntegerEnergy;
use crate::kernels::bit_sliced::probabilities::{FlipProbabilities, ProbabilityCache};
use crate::kernels::bit_sliced::sfc::SfcState;
use crate::segments::PassLayout;
use crate::{Archive, Chains, Engine, Measurement, Pass, SimdLevel, Start, Unsupported};

/// The blocks that one thread takes at a time, with generators of their own.
const CHUNK: usize = 128;
/// With fewer chunks in a colour, handing some to another thread costs more than it saves.
const MIN_PARALLEL_CHUNKS: usize = 8;

pub struct ShiftedEngine<'w> {
    energy: IntegerEnergy<'w>,
    layout: OnceLock<Arc<PassLayout<ShiftLayout>>>,
    simd: SimdLevel,
}

impl<'w> ShiftedEngine<'w> {
    pub fn new(energy: IntegerEnergy<'w>, simd: SimdLevel) -> Self {
        Self { energy, layout: OnceLock::new(), simd }
    }
}

impl Engine for ShiftedEngine<'_> {
    fn start(&self, Start { states, free, streams }: Start) -> Box<dyn Chains + '_> {
        let chain = |stream| ShiftedChain { rng_states: Vec::new(), stream, ratio: 1.0 };
        Box::new(ShiftedChains {
            engine: self,
            layout: None,
            first_states: states,
            free_lanes: free,
            on: BitRows::zeros(0, 0),
            free: BitRows::zeros(0, 0),
            chains: streams.into_iter().map(chain).collect(),
            new: Vec::new(),
            probabilities: ProbabilityCache::default(),
        })
    }

    fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        self.energy.measure(states, chains)
    }
}

struct ShiftedChain {
    /// One for each chunk.
    rng_states: Vec<SfcState>,
    stream: Stream,
    /// Its multiple of the temperature.
    ratio: f32,
}

struct ShiftedChains<'e> {
    engine: &'e ShiftedEngine<'e>,
    layout: Option<Arc<PassLayout<ShiftLayout>>>,
    /// The states, until the first pass gives them a layout.
    first_states: Vec<u64>,
    free_lanes: Option<Vec<u64>>,
    /// chains x places
    on: BitRows,
    free: BitRows,
    chains: Vec<ShiftedChain>,
    /// The new bits of a run of blocks, which are all found from the old ones.
    new: Vec<u64>,
    probabilities: ProbabilityCache<'e>,
}

impl ShiftedChains<'_> {
    fn build_layout(&mut self, pass: &Pass) {
        let IntegerEnergy { form, couplings, .. } = self.engine.energy;
        let mut states = std::mem::take(&mut self.first_states);
        if self.layout.is_some() {
            states = vec![0; form.units()];
            self.read(&mut states);
        }
        let layout = PassLayout::shared(&self.engine.layout, pass, || ShiftLayout::new(form, couplings, pass));
        let places = &layout.inner.places;
        self.free =
            places.placed(self.chains.len(), |unit| self.free_lanes.as_ref().map_or(u64::MAX, |free| free[unit]));
        let chunks = places.runs.iter().map(|run| run.len().div_ceil(CHUNK)).sum();
        for chain in &mut self.chains {
            chain.rng_states.resize_with(chunks, || SfcState::from(&mut chain.stream));
        }
        self.layout = Some(layout);
        self.write(&states);
    }
}

/// Finds the new bits of the blocks from `first` on.
fn update_run(
    bits: ChainBits,
    first: usize,
    free: &[u64],
    probabilities: &FlipProbabilities,
    rng_states: &mut [SfcState],
    new: &mut [u64],
) {
    let update = |(index, (new, rng_state)): (usize, (&mut [u64], &mut SfcState))| {
        bits.update(first + index * CHUNK, free, probabilities, rng_state, new)
    };
    if rng_states.len() >= MIN_PARALLEL_CHUNKS && rayon::current_num_threads() > 1 {
        new.par_chunks_mut(CHUNK * WORDS).zip(rng_states).enumerate().for_each(update);
    } else {
        new.chunks_mut(CHUNK * WORDS).zip(rng_states).enumerate().for_each(update);
    }
}

impl Chains for ShiftedChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        if !self.layout.as_ref().is_some_and(|layout| layout.is_for(pass)) {
            self.build_layout(pass);
        }
        let layout = &self.layout.as_ref().expect("it has just been made").inner;
        self.probabilities.set_rule(dynamics, temperature, self.engine.energy.couplings, layout.levels);
        let mut changed = 0;
        for (lane, chain) in self.chains.iter_mut().enumerate() {
            let probabilities = self.probabilities.at(chain.ratio);
            let mut rng_states = chain.rng_states.as_mut_slice();
            let on = self.on.row_mut(lane);
            let free = self.free.row(lane);
            for run in &layout.places.runs {
                let own = rng_states.split_off_mut(..run.len().div_ceil(CHUNK)).expect("each chunk has its generators");
                self.new.resize(self.new.len().max(WORDS * run.len()), 0);
                let new = &mut self.new[..WORDS * run.len()];
                update_run(ChainBits { layout, on, simd: self.engine.simd }, run.start, free, probabilities, own, new);
                let old = &mut on[WORDS * run.start..WORDS * run.end];
                changed |= u64::from(old.iter().zip(&*new).any(|(old, new)| old != new)) << lane;
                old.copy_from_slice(new);
            }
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
        self.on = layout.inner.places.placed(self.chains.len(), |unit| states[unit]);
    }

    fn read(&self, states: &mut [u64]) {
        let Some(layout) = &self.layout else { return states.copy_from_slice(&self.first_states) };
        layout.inner.places.read(&self.on, states);
    }

    fn archive(&mut self, archive: &mut Archive) {
        for chain in &mut self.chains {
            archive.list(&mut chain.rng_states);
            archive.stream(&mut chain.stream);
        }
    }

    /// E = constant - Σ s_i (c_i + gap_i) / 2
    fn measure_in_place(&self) -> Option<Vec<Measurement>> {
        let layout = &self.layout.as_ref()?.inner;
        let energy = &self.engine.energy;
        let kind = energy.form.only_kind?;
        let units = energy.form.units() as f64;
        let measurement = |on| {
            let (steps, counts) = ChainBits { layout, on, simd: self.engine.simd }.sums(1..layout.blocks.len() - 2);
            let magnetization = (kind.low() * units + kind.span() * counts.iter().sum::<u64>() as f64) / units;
            Measurement { energy: energy.of_counts(-steps as f64, |class| counts[class] as f64), magnetization }
        };
        Some(self.on.iter().map(measurement).collect())
    }
}
