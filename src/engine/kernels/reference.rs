//! The rules as a textbook states them, in f64, one unit at a time. The other kernels are tested against this one.

use ebmc_core::graph::Dynamics;
use ebmc_core::model::{BitForm, LocalFields};
use rand::RngExt;

use crate::measure::measure;
use crate::threshold::TIE_FLIP_PROBABILITY;
use crate::{
    AnyEngine, Archive, Chains, Costs, Engine, EngineKind, Grouping, Kernel, Measurement, Pass, SimdLevel, Start,
    Unsupported, UpdateMode, Workload,
};

/// The probability that a spin or a bit flips. Mean field has no flips, and gets that of Gibbs sampling.
pub fn flip_probability(dynamics: Dynamics, delta_energy: f64, temperature: f64) -> f64 {
    match dynamics {
        Dynamics::Hopfield => f64::from(delta_energy < 0.0),
        _ if temperature == f64::INFINITY => 0.5,
        Dynamics::Gibbs | Dynamics::MeanField if delta_energy == 0.0 => 0.5,
        Dynamics::Gibbs | Dynamics::MeanField => 1.0 / (1.0 + (delta_energy / temperature).exp()),
        Dynamics::Metropolis if delta_energy == 0.0 => TIE_FLIP_PROBABILITY,
        Dynamics::Metropolis => (-delta_energy / temperature).exp().min(1.0),
    }
}

/// Tests plant bugs through its fields, to see them caught.
#[derive(Clone, Copy, Debug)]
pub struct Reference {
    pub flip_probability: fn(Dynamics, f64, f64) -> f64,
    pub is_always_synchronous: bool,
}

impl Reference {
    pub const CORRECT: Self = Self { flip_probability, is_always_synchronous: false };
}

impl Kernel for Reference {
    fn kind(&self) -> EngineKind {
        EngineKind::Dense
    }

    fn sums_in_f64(&self) -> bool {
        true
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        if !work.is_pairs() || !work.is_bits() {
            return None;
        }
        Some(Costs {
            is_suited: false,
            layout: "reference",
            reason: None,
            sweep: work.replicas() as f64 * (20.0 * work.units() + 4.0 * work.edges()),
            measurement: work.measurement_by_edges(),
            start: 1.0,
            grouping: Grouping::WholeVectors,
            wants_colouring: false,
            weight_bytes: 0.0,
            set_bytes: 16.0 * work.units(),
            chain_bytes: 0.0,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let form = work.bit_form()?;
        let fields = work.model?.local_fields();
        Some(AnyEngine::Bits(Box::new(ReferenceEngine { rule: *self, form, fields, simd })))
    }
}

struct ReferenceEngine<'w> {
    rule: Reference,
    form: &'w BitForm<'w>,
    fields: Box<dyn LocalFields + 'w>,
    simd: SimdLevel,
}

impl Engine for ReferenceEngine<'_> {
    fn start(&self, start: Start) -> Box<dyn Chains + '_> {
        Box::new(ReferenceChains { engine: self, temperature_ratios: vec![1.0; start.streams.len()], chains: start })
    }

    fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        measure(self.simd, self.form, states, chains)
    }
}

struct ReferenceChains<'e> {
    engine: &'e ReferenceEngine<'e>,
    chains: Start,
    temperature_ratios: Vec<f32>,
}

impl Chains for ReferenceChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let Start { states, free, streams } = &mut self.chains;
        let ReferenceEngine { rule, form, fields, .. } = self.engine;
        let is_synchronous = pass.mode == UpdateMode::Synchronous || rule.is_always_synchronous;
        let mut changed = 0;
        for (chain, (stream, &ratio)) in streams.iter_mut().zip(&self.temperature_ratios).enumerate() {
            let lane = 1 << chain;
            let mut values: Vec<f64> =
                form.model.graph.kinds().zip(&*states).map(|(kind, on)| kind.value(on & lane != 0).into()).collect();
            let units = pass.units.iter().map(|&unit| unit as usize);
            for unit in units.filter(|&unit| free.as_ref().is_none_or(|free| free[unit] & lane != 0)) {
                let flipped = f64::from(form.kind(unit).value(states[unit] & lane == 0));
                let delta_energy = (values[unit] - flipped) * fields.field(unit, &|other| values[other]);
                if stream.random_bool((rule.flip_probability)(dynamics, delta_energy, f64::from(ratio) * temperature)) {
                    states[unit] ^= lane;
                    changed |= lane;
                    if !is_synchronous {
                        values[unit] = flipped;
                    }
                }
            }
        }
        changed
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        ratios.clone_into(&mut self.temperature_ratios);
        Ok(())
    }

    fn read(&self, states: &mut [u64]) {
        states.copy_from_slice(&self.chains.states);
    }

    fn write(&mut self, states: &[u64]) {
        self.chains.states.copy_from_slice(states);
    }

    fn archive(&mut self, archive: &mut Archive) {
        for stream in &mut self.chains.streams {
            archive.stream(stream);
        }
    }
}
