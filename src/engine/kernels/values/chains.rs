//! A group of up to sixteen chains of real values.

use std::ops::Range;

use ebmc_core::bits::low_bits;
use ebmc_core::graph::{Dynamics, LayerId, UnitKind};
use ebmc_core::model::{BitForm, PairModel};
use fearless_simd::{dispatch, f64x8, mask32x16, prelude::*};

use super::decide::UnitSampler;
use super::fields::{FieldWeights, WeightLayout};
use crate::math::uniform;
use crate::scale::Scale;
use crate::threshold::FlipRule;
use crate::xoshiro::{Xoshiro, XoshiroState};
use crate::{Archive, Chains, Engine, Measurement, Pass, SimdLevel, Start, Unsupported, UpdateMode, Vector};

/// A value that moves by less than this times (1 + |value|) counts as unchanged.
const CONVERGENCE_TOLERANCE: f32 = 1e-6;

pub struct ValueEngine<'m> {
    model: &'m PairModel,
    scale: Scale,
    fields: FieldWeights,
    /// For each layer, whether its units are coupled to one another.
    is_coupled: Vec<bool>,
    simd: SimdLevel,
}

impl<'m> ValueEngine<'m> {
    pub fn new(form: &'m BitForm, layout: WeightLayout, simd: SimdLevel) -> Self {
        let model = form.model;
        let scale = Scale::of(form);
        let is_coupled = (0..model.graph.layers.len()).map(|layer| model.graph.are_coupled(layer, layer)).collect();
        Self { fields: FieldWeights::new(model, scale.step, layout), model, scale, is_coupled, simd }
    }

    /// Cuts a pass into whole layers where their units are not coupled to one another, and elsewhere into single units.
    fn uncoupled_runs(&self, pass: &Pass) -> Vec<(LayerId, Range<usize>)> {
        let graph = &self.model.graph;
        let UpdateMode::ByLayer(layers) = &pass.mode else {
            let units = pass.units.iter().map(|&unit| unit as usize);
            return units.map(|unit| (graph.layer_of(unit), unit..unit + 1)).collect();
        };
        let mut runs = Vec::new();
        for &id in layers {
            let units = graph.layers[id].units();
            if self.is_coupled[id] {
                runs.extend(units.map(|unit| (id, unit..unit + 1)));
            } else {
                runs.push((id, units));
            }
        }
        runs
    }
}

impl Engine<Vector> for ValueEngine<'_> {
    fn start(&self, Start { states, free, mut streams }: Start<Vector>) -> Box<dyn Chains<Vector> + '_> {
        Box::new(ValueChains {
            engine: self,
            is_clamped: free.is_some(),
            free: free.unwrap_or_else(|| vec![low_bits(streams.len()); self.model.units()]),
            rng_state: XoshiroState::from_streams(&mut streams),
            scratch: states.clone(),
            values: states,
            temperature_ratios: Vector([1.0; 16]),
        })
    }

    fn measure(&self, states: &[Vector], chains: usize) -> Vec<Measurement> {
        let model = self.model;
        let graph = &model.graph;
        let scalar_units = graph.kinds().filter(|kind| kind.slots() == 1).count() as f64;
        let measure_eight = |first: usize| {
            let values: Vec<[f64; 8]> =
                states.iter().map(|slot| std::array::from_fn(|lane| slot.0[first + lane].into())).collect();
            let (energies, totals) = dispatch!(self.simd.level, simd => {
                let mut energy = f64x8::splat(simd, model.constant);
                let mut total = f64x8::splat(simd, 0.0);
                for (slot, ((value, &bias), kind)) in values.iter().zip(&model.bias).zip(graph.slot_kinds()).enumerate() {
                    let value = f64x8::load_array_ref(simd, value);
                    energy += value * value.mul_add(if kind == UnitKind::Gaussian { 0.5 * model.precision(slot) } else { 0.0 }, -bias);
                    total += value * f64::from(kind.slots() == 1);
                }
                model.for_each_edge(#[inline(always)] |i, j, weight| {
                    energy -= f64x8::load_array_ref(simd, &values[i]) * f64x8::load_array_ref(simd, &values[j]) * weight;
                });
                (*energy, *total)
            });
            (0..8).map(move |lane| Measurement { energy: energies[lane], magnetization: totals[lane] / scalar_units })
        };
        (0..chains).step_by(8).flat_map(measure_eight).take(chains).collect()
    }
}

struct ValueChains<'e> {
    engine: &'e ValueEngine<'e>,
    values: Vec<Vector>,
    /// The fields of the slots being updated, and then their new values.
    scratch: Vec<Vector>,
    /// For each unit, the lanes in which it may change.
    free: Vec<u64>,
    is_clamped: bool,
    rng_state: XoshiroState,
    temperature_ratios: Vector,
}

impl ValueChains<'_> {
    #[inline(always)]
    fn sampler<S: Simd>(&self, simd: S, dynamics: Dynamics, temperature: f64) -> UnitSampler<S> {
        UnitSampler {
            simd,
            rule: FlipRule::new(dynamics, temperature, &self.engine.scale),
            step: self.engine.scale.step as f32,
            temperature_ratios: self.temperature_ratios.load(simd),
            sd: self.temperature_ratios.load(simd).sqrt() * temperature.sqrt() as f32,
            rng: Xoshiro::load(simd, &self.rng_state),
            variance: 1.0,
        }
    }

    /// A Gibbs sweep of a sparse model whose units all have `K` classes, which then stay in registers.
    fn sweep_classes<const K: usize>(&mut self, units: &[u32], temperature: f64) -> u64 {
        dispatch!(self.engine.simd.level, simd => {
            let mut sampler = self.sampler(simd, Dynamics::Gibbs, temperature);
            sampler.rule.dynamics = Dynamics::Gibbs;
            for first in units.iter().map(|&unit| K * unit as usize) {
                let mut slots = self.engine.fields.of_rows::<_, K>(simd, first, &self.values);
                sampler.softmax(&mut slots);
                self.values[first..first + K].copy_from_slice(&slots);
            }
            self.rng_state = sampler.rng.save();
        });
        u64::MAX
    }

    /// Updates uncoupled units of one layer. Returns the lanes of the chains that change.
    #[inline(always)]
    fn update_units<S: Simd>(&mut self, sampler: &mut UnitSampler<S>, id: LayerId, units: Range<usize>) -> u64 {
        let simd = sampler.simd;
        let layer = &self.engine.model.graph.layers[id];
        let first = layer.slots_of(units.start).start;
        let width = layer.kind.slots();
        let scratch = &mut self.scratch[..units.len() * width];
        // A clamped unit draws too, so that no chain's draws depend on what is clamped in another.
        if self.free[units.clone()].iter().any(|&free| free != 0) {
            self.engine.fields.fill(simd, id, first, &self.values, scratch);
        }
        let mut changed = 0;
        let old_values = self.values[first..].chunks_exact_mut(width);
        for (index, ((new, old), &free)) in
            scratch.chunks_exact_mut(width).zip(old_values).zip(&self.free[units]).enumerate()
        {
            if layer.kind == UnitKind::Gaussian {
                sampler.variance = self.engine.model.precision(first + index).recip() as f32;
            }
            sampler.decide(layer.kind, new, old);
            // Only mean field asks what has changed, and a masked store is slow.
            if !self.is_clamped && sampler.rule.dynamics != Dynamics::MeanField {
                old.copy_from_slice(new);
                changed = u64::MAX;
                continue;
            }
            for (new, old) in new.iter().zip(old) {
                let value = mask32x16::from_bitmask(simd, free).select(new.load(simd), old.load(simd));
                changed |= (value - old.load(simd))
                    .abs()
                    .simd_gt(value.abs().mul_add(CONVERGENCE_TOLERANCE, CONVERGENCE_TOLERANCE))
                    .to_bitmask();
                old.store(value);
            }
        }
        changed
    }
}

impl Chains<Vector> for ValueChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let engine = self.engine;
        let graph = &engine.model.graph;
        let kind = graph.layers[0].kind;
        if dynamics == Dynamics::Gibbs
            && !self.is_clamped
            && engine.fields.has_rows()
            && graph.layers.iter().all(|layer| layer.kind == kind)
        {
            match kind.slots() {
                2 => return self.sweep_classes::<2>(&pass.units, temperature),
                3 => return self.sweep_classes::<3>(&pass.units, temperature),
                4 => return self.sweep_classes::<4>(&pass.units, temperature),
                5 => return self.sweep_classes::<5>(&pass.units, temperature),
                _ => {}
            }
        }
        let runs = engine.uncoupled_runs(pass);
        dispatch!(engine.simd.level, simd => {
            let mut sampler = self.sampler(simd, dynamics, temperature);
            let mut changed = 0;
            for (layer, units) in runs {
                changed |= self.update_units(&mut sampler, layer, units);
            }
            self.rng_state = sampler.rng.save();
            changed
        })
    }

    fn perturb(&mut self) {
        const NOISE: f32 = 1e-3;
        dispatch!(self.engine.simd.level, simd => {
            let mut rng = Xoshiro::load(simd, &self.rng_state);
            for layer in self.engine.model.graph.layers.iter().filter(|layer| layer.kind.is_two_valued()) {
                for (value, &free) in self.values[layer.slots()].iter_mut().zip(&self.free[layer.units()]) {
                    let moved = (uniform(rng.next()) - 0.5).mul_add(NOISE, value.load(simd));
                    value.store(mask32x16::from_bitmask(simd, free).select(moved, value.load(simd)));
                }
            }
            self.rng_state = rng.save();
        });
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        self.temperature_ratios.0.copy_from_slice(ratios);
        Ok(())
    }

    fn write(&mut self, states: &[Vector]) {
        self.values.copy_from_slice(states);
    }

    fn archive(&mut self, archive: &mut Archive) {
        archive.value(&mut self.rng_state);
    }

    fn read(&self, states: &mut [Vector]) {
        states.copy_from_slice(&self.values);
    }
}
