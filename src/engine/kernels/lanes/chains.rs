//! The sweep that these kernels share. They differ only in how they sum a unit's gap.

use ebmc_core::bits::{LANES, low_bits, ones};
use ebmc_core::graph::Dynamics;
use fearless_simd::{dispatch, f32x16, prelude::*};

use crate::gaps::GapContext;
use crate::threshold::FlipRule;
use crate::xoshiro::XoshiroState;
use crate::{Archive, Chains, Pass, SimdLevel, Start, Unsupported, UpdateMode, Vector, Workload};

/// Thresholds are drawn this many vectors at a time.
pub const BATCH_VECTORS: usize = 192;

/// One unit in `V` vectors of 16 chains.
pub type Word<const V: usize> = [u16; V];

#[inline(always)]
pub fn split<const V: usize>(lanes: u64) -> Word<V> {
    std::array::from_fn(|vector| (lanes >> (16 * vector)) as u16)
}

#[inline(always)]
pub fn join<const V: usize>(word: Word<V>) -> u64 {
    word.iter().rev().fold(0, |lanes, &part| lanes << 16 | u64::from(part))
}

/// The cycles of one sweep of every replica, where the gaps of one chain have `terms` terms in all.
pub fn sweep_cycles(work: &Workload, terms: f64) -> f64 {
    let group = if work.simulation.needs_own_orders() { 1 } else { work.replicas().min(LANES) };
    let vectors = group.next_power_of_two().div_ceil(16) as f64;
    work.replicas().div_ceil(group) as f64 * (work.units() * (8.0 + 12.0 * vectors) + terms * (0.6 * vectors).max(1.5))
}

/// Where the gaps come from.
pub trait GapSource<const V: usize>: Send {
    fn gaps<S: Simd>(&mut self, simd: S, unit: usize, states: &[Word<V>]) -> [f32x16<S>; V];

    /// Flips a unit in the `active` lanes, and returns its gaps less those that its partner then has.
    #[inline(always)]
    fn begin_exchange<S: Simd>(
        &mut self,
        simd: S,
        [unit, partner]: [usize; 2],
        states: &mut [Word<V>],
        active: u64,
    ) -> [f32x16<S>; V]
    where
        Self: Sized,
    {
        let mut gaps = self.gaps(simd, unit, states);
        flip(simd, self, unit, &mut states[unit], active);
        for (gaps, others) in gaps.iter_mut().zip(self.gaps(simd, partner, states)) {
            *gaps -= others;
        }
        gaps
    }

    #[inline(always)]
    fn record_flips<S: Simd>(&mut self, _simd: S, _unit: usize, _flips: Word<V>, _was: Word<V>) {}

    /// Brings any cached sums up to date with new states, of which the first `chains` lanes are in use.
    fn reset(&mut self, _states: &[u64], _chains: usize) {}
}

/// Starts a group on the fewest vectors that hold it.
pub fn start_chains<'e, F>(context: &'e GapContext, source: F, start: Start) -> Box<dyn Chains + 'e>
where
    F: GapSource<1> + GapSource<2> + GapSource<4> + 'e,
{
    match start.streams.len() {
        ..=16 => LaneChains::<_, 1>::boxed(context, source, start),
        17..=32 => LaneChains::<_, 2>::boxed(context, source, start),
        _ => LaneChains::<_, 4>::boxed(context, source, start),
    }
}

pub struct LaneChains<'e, F, const V: usize> {
    pub context: &'e GapContext<'e>,
    pub source: F,
    /// The lanes that hold a chain.
    pub in_use: u64,
    pub states: Vec<Word<V>>,
    pub free: Option<Vec<u64>>,
    pub rng_state: [XoshiroState; V],
    pub thresholds: Vec<Vector>,
    /// Each lane's multiple of the temperature, under tempering.
    temperature_ratios: Option<[Vector; V]>,
    /// For each unit, if there are any.
    logit_offsets: Vec<f32>,
}

impl<'e, F: GapSource<V> + 'e, const V: usize> LaneChains<'e, F, V> {
    pub fn boxed(context: &'e GapContext, source: F, mut start: Start) -> Box<dyn Chains + 'e> {
        Box::new(Self::new(context, source, &mut start))
    }

    pub fn new(context: &'e GapContext, source: F, Start { states, free, streams }: &mut Start) -> Self {
        let in_use = low_bits(streams.len());
        let mut by_vector = streams.chunks_mut(16);
        let rng_state = std::array::from_fn(|_| XoshiroState::from_streams(by_vector.next().unwrap_or_default()));
        let mut chains = Self {
            context,
            source,
            in_use,
            states: Vec::new(),
            free: free.take(),
            rng_state,
            thresholds: vec![Vector::ZERO; BATCH_VECTORS],
            temperature_ratios: None,
            logit_offsets: Vec::new(),
        };
        chains.write(states);
        chains
    }

    /// Draws a run of `count` thresholds for each vector.
    pub fn draw(&mut self, rule: FlipRule, count: usize) {
        let thresholds = &mut self.thresholds[..V * count];
        rule.draw(self.context.simd, &mut self.rng_state, thresholds);
        if let Some(ratios) = &self.temperature_ratios {
            scale_runs(self.context.simd, thresholds, ratios);
        }
    }

    /// Updates units in order, by the thresholds that have been drawn, or pushes their flips to `deferred`. Returns the
    /// lanes of the chains that change.
    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, units: &[u32], rule: FlipRule, mut deferred: Option<&mut Vec<u64>>) -> u64 {
        let mut changed = 0;
        let thresholds = &self.thresholds[..V * units.len()];
        let states = self.states.as_mut_slice();
        let free = self.free.as_deref();
        let in_use = self.in_use;
        let mut runs = thresholds.chunks_exact(units.len());
        let runs: [&[Vector]; V] = std::array::from_fn(|_| runs.next().expect("a run for each vector"));
        for (position, &unit) in units.iter().enumerate() {
            let unit = unit as usize;
            let free = free.map_or(in_use, |free| free[unit]);
            let mut gaps = self.source.gaps(simd, unit, states);
            let mut flips = [0; V];
            for (vector, gaps) in gaps.iter_mut().enumerate() {
                if let Some(rounding_bound) = rule.rounding_bound {
                    let uncertain = gaps.abs().simd_le(rounding_bound).to_bitmask() & free >> (16 * vector);
                    if uncertain != 0 {
                        *gaps = exact_signs(self.context, **gaps, uncertain, unit, vector, states).simd_into(simd);
                    }
                }

                flips[vector] = rule.flips(simd, *gaps, states[unit][vector], &runs[vector][position]);
            }
            let flips = join(flips) & free;
            changed |= flips;
            // Only Hopfield updates can be synchronous, and saying so keeps the call out of the other rules' loops.
            match &mut deferred {
                Some(deferred) if rule.is_hopfield() => deferred.push(flips),
                _ => flip(simd, &mut self.source, unit, &mut states[unit], flips),
            }
        }
        changed
    }
}

/// Multiplies an equal run of thresholds by each of the ratios in turn.
#[inline(never)]
fn scale_runs(level: SimdLevel, thresholds: &mut [Vector], ratios: &[Vector]) {
    let runs = thresholds.chunks_exact_mut(thresholds.len() / ratios.len());
    dispatch!(level.level, simd => for (run, ratios) in runs.zip(ratios) {
        let ratios = ratios.load(simd);
        for thresholds in run {
            thresholds.scale(ratios);
        }
    });
}

/// Lowers each unit's threshold, in each run, by the temperature times its offset.
#[inline(never)]
fn offset_runs(level: SimdLevel, thresholds: &mut [Vector], units: &[u32], offsets: &[f32], temperature: f32) {
    dispatch!(level.level, simd => for run in thresholds.chunks_exact_mut(units.len()) {
        for (thresholds, &unit) in run.iter_mut().zip(units) {
            thresholds.store(thresholds.load(simd) - temperature * offsets[unit as usize]);
        }
    });
}

#[inline(always)]
pub fn flip<S: Simd, const V: usize>(
    simd: S,
    source: &mut impl GapSource<V>,
    unit: usize,
    state: &mut Word<V>,
    flips: u64,
) {
    source.record_flips(simd, unit, split(flips), *state);
    *state = split(join(*state) ^ flips);
}

/// Replaces the uncertain gaps of one vector with their true signs.
#[cold]
#[inline(never)]
fn exact_signs<const V: usize>(
    context: &GapContext,
    mut gaps: [f32; 16],
    uncertain: u64,
    unit: usize,
    vector: usize,
    states: &[Word<V>],
) -> [f32; 16] {
    for lane in ones(uncertain) {
        gaps[lane] = context.exact_sign(unit, &|other| states[other][vector] >> lane & 1 == 1);
    }
    gaps
}

impl<'e, F: GapSource<V> + 'e, const V: usize> Chains for LaneChains<'e, F, V> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let rule = self.context.rule(dynamics, temperature);
        let mut changed = 0;
        let mut deferred = (pass.mode == UpdateMode::Synchronous).then(Vec::new);
        for units in pass.units.chunks(BATCH_VECTORS / V) {
            self.draw(rule, units.len());
            if !self.logit_offsets.is_empty() {
                let thresholds = &mut self.thresholds[..V * units.len()];
                offset_runs(self.context.simd, thresholds, units, &self.logit_offsets, rule.temperature());
            }
            changed |= dispatch!(self.context.simd.level, simd => {
                rule.specialised(#[inline(always)] |rule| self.decide(simd, units, rule, deferred.as_mut()))
            });
        }
        for (&unit, flips) in pass.units.iter().zip(deferred.into_iter().flatten()) {
            let unit = unit as usize;
            let state = &mut self.states[unit];
            dispatch!(self.context.simd.level, simd => flip(simd, &mut self.source, unit, state, flips));
        }
        changed
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        self.temperature_ratios = Some(std::array::from_fn(|vector| Vector(ratios.as_chunks().0[vector])));
        Ok(())
    }

    fn set_logit_offsets(&mut self, offsets: &[f32]) -> Result<(), Unsupported> {
        offsets.clone_into(&mut self.logit_offsets);
        Ok(())
    }

    fn write(&mut self, states: &[u64]) {
        self.states = states.iter().copied().map(split).collect();
        self.source.reset(states, self.in_use.count_ones() as usize);
    }

    fn archive(&mut self, archive: &mut Archive) {
        archive.value(&mut self.rng_state);
    }

    fn read(&self, states: &mut [u64]) {
        for (lanes, &word) in states.iter_mut().zip(&self.states) {
            *lanes = join(word);
        }
    }
}
