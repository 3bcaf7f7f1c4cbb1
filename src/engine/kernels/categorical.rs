//! For categorical units alone: each chain holds one class for each unit.
//!
//! A large model is limited by fetching each unit's weights, so every block of sixteen chains uses them in turn.

use std::cell::LazyCell;

use ebmc_core::bits::{low_bits, ones};
use ebmc_core::graph::{Dynamics, Graph, Order};
use ebmc_core::model::{Coupling, Model, PairModel};
use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*, u32x16};

use crate::classes::{ClassTable, Classes, OneHot, PottsRows, draw_classes};
use crate::math::uniform;
use crate::scale::Scale;
use crate::threshold::FlipRule;
use crate::xoshiro::{Xoshiro, XoshiroState};
use crate::{
    AnyEngine, Archive, Bonds, Chains, Costs, Engine, EngineKind, Grouping, Kernel, Measurement, Pass, SimdLevel,
    Start, Unsupported, VALUE_LANES, Vector, Workload,
};

/// The same layout serves both engines.
#[derive(Debug)]
pub struct Categorical(pub EngineKind);

impl Kernel for Categorical {
    fn kind(&self) -> EngineKind {
        self.0
    }

    fn holds_values(&self) -> bool {
        true
    }

    fn costs(&self, work: &Workload) -> Option<Costs> {
        let graph = work.graph;
        let dynamics = work.simulation.dynamics();
        let applies = work.is_pairs()
            && graph.layers.iter().all(|layer| layer.kind.slots() > 1)
            && matches!(dynamics, Dynamics::Gibbs | Dynamics::Metropolis)
            && work.simulation.order != Order::Synchronous;
        if !applies {
            return None;
        }
        let slots = graph.slots() as f64;
        let reads = 2.0 * work.edges();
        let classes = slots / work.units();
        let octets = (classes / 8.0).ceil();
        let is_potts = work.model.and_then(Model::pairs).and_then(potts_bonds).is_some();
        let sweep = match (dynamics, is_potts) {
            (Dynamics::Metropolis, true) => 2.0 * reads + 25.0 * work.units(),
            (Dynamics::Metropolis, false) => 40.0 * reads + 300.0 * work.units(),
            (_, true) => classes * reads + 20.0 * work.units() + 10.0 * slots,
            (_, false) => (8.0 + 16.0 * octets) * reads + 100.0 * octets * work.units() + 30.0 * slots,
        };
        let lookups = if self.0 == EngineKind::Dense { 100.0 * work.edges() } else { 3.0 * graph.weights() };
        Some(Costs {
            is_suited: true,
            layout: "a row of weights for each class",
            reason: Some("and every unit is categorical, so a field is a sum of one row for each neighbour".into()),
            sweep: work.replicas().div_ceil(VALUE_LANES) as f64 * sweep,
            measurement: work.measurement(|chains| chains.div_ceil(VALUE_LANES) as f64 * (30.0 * slots + lookups)),
            start: 100.0,
            grouping: Grouping::WholeVectors,
            wants_colouring: false,
            weight_bytes: 64.0 * octets / classes * graph.weights() + 8.0 * reads + 200.0 * work.units() + 50.0 * slots,
            set_bytes: 100.0 * slots,
            chain_bytes: 0.0,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let model = work.model?.pairs()?;
        let scale = work.scale()?;
        let weights = match potts_bonds(model) {
            Some(bonds) => ClassWeights::Potts(PottsRows::new(&bonds, scale.step)),
            None => ClassWeights::Table(ClassTable::of_model(model, scale.step)),
        };
        let first_slots = model.graph.layers.iter().flat_map(|layer| layer.slots().step_by(layer.kind.slots()));
        let first_slots = first_slots.chain([model.slots()]).collect();
        Some(AnyEngine::Classes(Box::new(ClassEngine { model, weights, first_slots, scale, simd })))
    }
}

fn potts_bonds(model: &PairModel) -> Option<Bonds> {
    let layers = &model.graph.layers;
    if layers.iter().all(|layer| layer.kind == layers[0].kind) { Bonds::of(model) } else { None }
}

enum ClassWeights {
    Potts(PottsRows),
    Table(ClassTable),
}

struct ClassEngine<'m> {
    model: &'m PairModel,
    weights: ClassWeights,
    /// That of each unit, and then the number of slots.
    first_slots: Vec<usize>,
    scale: Scale,
    simd: SimdLevel,
}

/// Each unit's slots.
fn units<'s>(graph: &'s Graph, states: &'s [OneHot]) -> impl Iterator<Item = &'s [OneHot]> {
    graph.layers.iter().flat_map(|layer| states[layer.slots()].chunks(layer.kind.slots()))
}

impl Engine<OneHot> for ClassEngine<'_> {
    fn start(&self, Start { states, free, mut streams }: Start<OneHot>) -> Box<dyn Chains<OneHot> + '_> {
        let blocks = streams.chunks_mut(VALUE_LANES).map(|streams| ClassBlock {
            classes: Vec::new(),
            rng_state: XoshiroState::from_streams(streams),
            temperature_ratios: Vector([1.0; 16]),
        });
        let most_classes = self.model.graph.layers.iter().map(|layer| layer.kind.slots()).max().unwrap_or(0);
        let mut chains = ClassChains {
            engine: self,
            blocks: blocks.collect(),
            free: free.unwrap_or_else(|| vec![low_bits(streams.len()); self.model.units()]),
            fields: vec![Vector::ZERO; most_classes.next_multiple_of(8)],
            logit_offsets: Vec::new(),
        };
        chains.write(&states);
        Box::new(chains)
    }

    fn measure(&self, states: &[OneHot], chains: usize) -> Vec<Measurement> {
        let graph = &self.model.graph;
        let mut energies = vec![self.model.constant; chains];
        let lanes_on: Vec<u64> = states.iter().map(|slot| slot.0 & low_bits(chains)).collect();
        for (&lanes, bias) in lanes_on.iter().zip(&self.model.bias).filter(|(_, bias)| **bias != 0.0) {
            ones(lanes).for_each(|lane| energies[lane] -= bias);
        }
        // For each chain, its slots that are on. Only a matrix needs them.
        let slots_on = LazyCell::new(|| {
            let mut slots_on = vec![Vec::with_capacity(graph.units()); chains];
            for (slot, &lanes) in lanes_on.iter().enumerate() {
                ones(lanes).for_each(|lane| slots_on[lane].push(slot));
            }
            slots_on
        });
        for coupling in &self.model.couplings {
            match coupling {
                Coupling::Matrix { rows, columns, weights } => {
                    let row_layer = &graph.layers[*rows];
                    let column_layer = &graph.layers[*columns];
                    let columns_on = weights.as_slice().chunks(weights.nrows()).zip(&lanes_on[column_layer.slots()]);
                    for (slot, (column, &lanes)) in columns_on.enumerate() {
                        let units = if rows == columns { slot / row_layer.kind.slots() } else { row_layer.size() };
                        for lane in ones(lanes) {
                            let slots = slots_on[lane][row_layer.start..][..units].iter();
                            energies[lane] -= slots.map(|slot| column[slot - row_layer.first_slot]).sum::<f64>();
                        }
                    }
                }
                Coupling::Edges { pairs, weights, .. } => {
                    for (&[i, j], weight) in pairs.iter().zip(weights) {
                        for lane in ones(lanes_on[i as usize] & lanes_on[j as usize]) {
                            energies[lane] -= weight;
                        }
                    }
                }
            }
        }
        energies.into_iter().map(|energy| Measurement { energy, magnetization: f64::NAN }).collect()
    }
}

struct ClassChains<'e> {
    engine: &'e ClassEngine<'e>,
    blocks: Vec<ClassBlock>,
    /// For each unit, the lanes in which it may change.
    free: Vec<u64>,
    fields: Vec<Vector>,
    /// For each slot, if there are any.
    logit_offsets: Vec<f32>,
}

/// Sixteen chains.
struct ClassBlock {
    classes: Vec<Classes>,
    rng_state: XoshiroState,
    temperature_ratios: Vector,
}

impl ClassChains<'_> {
    /// `gaps` and `fields` are as in [`PottsRows`].
    #[inline(always)]
    fn update_unit<S: Simd>(
        &mut self,
        simd: S,
        unit: usize,
        rule: FlipRule,
        gaps: impl Fn(&[Classes], u32x16<S>, u32x16<S>) -> f32x16<S>,
        mut fields: impl for<'f> FnMut(&[Classes], &'f mut [Vector]) -> &'f mut [Vector],
    ) {
        let slots = self.engine.first_slots[unit]..self.engine.first_slots[unit + 1];
        let others = (slots.len() as u32 - 1) as f32;
        for (index, block) in self.blocks.iter_mut().enumerate() {
            // A clamped unit draws too, so that no chain's draws depend on what is clamped in another.
            let mut rng = Xoshiro::load(simd, &block.rng_state);
            let noise = uniform(rng.next());
            let mut moved = self.free[unit] >> (VALUE_LANES * index) & 0xFFFF;
            let old = u32x16::load_array_ref(simd, &block.classes[unit]);
            let new = if rule.dynamics == Dynamics::Metropolis {
                let other: u32x16<_> = (noise * others).min(others - 1.0).to_int();
                let proposed = other.simd_ge(old).select(other + 1, other);
                let gaps = gaps(&block.classes, old, proposed);
                moved &= u64::from(rule.flips(simd, gaps, u16::MAX, &rule.draw_one(rng.next())));
                proposed
            } else if moved != 0 {
                let factor = f32x16::splat(simd, 1.0) / (block.temperature_ratios.load(simd) * rule.log2_scale);
                let fields = fields(&block.classes, &mut self.fields);
                for (field, offset) in fields.iter_mut().zip(self.logit_offsets.get(slots.clone()).unwrap_or(&[])) {
                    field.store(field.load(simd) + offset * rule.temperature());
                }
                draw_classes(simd, fields, factor, noise)
            } else {
                old
            };
            block.classes[unit] = *mask32x16::from_bitmask(simd, moved).select(new, old);
            block.rng_state = rng.save();
        }
    }
}

impl Chains<OneHot> for ClassChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let engine = self.engine;
        let rule = FlipRule::new(dynamics, temperature, &engine.scale);
        let units = pass.units.iter().map(|&unit| unit as usize);
        match &engine.weights {
            ClassWeights::Potts(rows) => dispatch!(engine.simd.level, simd => rule.specialised_by_test(
                #[inline(always)]
                |rule| for unit in units.clone() {
                    self.update_unit(
                        simd,
                        unit,
                        rule,
                        #[inline(always)]
                        |states, from, to| rows.gaps(unit, states, from, to),
                        #[inline(always)]
                        |states, buffer| rows.fields(simd, unit, states, buffer),
                    );
                }
            )),
            ClassWeights::Table(ClassTable(tables)) => dispatch!(engine.simd.level, simd => {
                for (turn, unit) in units.enumerate() {
                    let next = *pass.units.get(turn + 1).unwrap_or(&pass.units[0]);
                    let mut upcoming = tables[next as usize].upcoming();
                    let table = &tables[unit];
                    self.update_unit(
                        simd,
                        unit,
                        rule,
                        #[inline(always)]
                        |states, from, to| table.gaps(states, &from, &to).load(simd),
                        #[inline(always)]
                        |states, buffer| table.fields(simd, states, buffer, &mut upcoming),
                    );
                }
            }),
        }
        u64::MAX
    }

    fn set_logit_offsets(&mut self, offsets: &[f32]) -> Result<(), Unsupported> {
        offsets.clone_into(&mut self.logit_offsets);
        Ok(())
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        for (block, &ratios) in self.blocks.iter_mut().zip(ratios.as_chunks().0) {
            block.temperature_ratios = Vector(ratios);
        }
        Ok(())
    }

    fn write(&mut self, states: &[OneHot]) {
        for (block, first) in self.blocks.iter_mut().zip((0..).step_by(VALUE_LANES)) {
            block.classes =
                units(&self.engine.model.graph, states).map(|slots| OneHot::classes(slots, first)).collect();
        }
    }

    fn archive(&mut self, archive: &mut Archive) {
        for block in &mut self.blocks {
            archive.value(&mut block.rng_state);
        }
    }

    fn read(&self, states: &mut [OneHot]) {
        states.fill(OneHot(0));
        for (unit, ends) in self.engine.first_slots.windows(2).enumerate() {
            let slots = &mut states[ends[0]..ends[1]];
            for (block, first) in self.blocks.iter().zip((0..).step_by(VALUE_LANES)) {
                OneHot::set_classes(slots, first, block.classes[unit]);
            }
        }
    }
}
