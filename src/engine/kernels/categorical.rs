//! For categorical units alone: each chain holds one class for each unit.
//!
//! A large model is limited by fetching each unit's weights, so every block of sixteen chains uses them in turn.

use ebmc_core::bits::{low_bits, ones};
use ebmc_core::graph::{Dynamics, Graph, Order};
use ebmc_core::model::{Coupling, PairModel};
use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*, u32x16};

use crate::classes::{ClassTable, Classes, OneHot, UnitTable, draw_classes};
use crate::math::uniform;
use crate::scale::Scale;
use crate::threshold::FlipRule;
use crate::xoshiro::{Xoshiro, XoshiroState};
use crate::{
    AnyEngine, Archive, Chains, Costs, Engine, EngineKind, Grouping, Kernel, Measurement, Pass, SimdLevel, Start,
    Unsupported, VALUE_LANES, Vector, Workload,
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
        let sweep = match dynamics {
            Dynamics::Metropolis => 40.0 * reads + 300.0 * work.units(),
            _ => (8.0 + 16.0 * octets) * reads + 100.0 * octets * work.units() + 30.0 * slots,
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
        let form = work.bit_form()?;
        let model = form.model;
        let scale = Scale::of(form);
        let table = ClassTable::of_model(model, scale.step);
        Some(AnyEngine::Classes(Box::new(ClassEngine { model, table, scale, simd })))
    }
}

struct ClassEngine<'m> {
    model: &'m PairModel,
    table: ClassTable,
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
        let mut chains = ClassChains {
            engine: self,
            blocks: blocks.collect(),
            free: free.unwrap_or_else(|| vec![low_bits(streams.len()); self.model.units()]),
            fields: vec![Vector::ZERO; self.table.0.iter().map(UnitTable::padded_classes).max().unwrap_or(0)],
        };
        chains.write(&states);
        Box::new(chains)
    }

    fn measure(&self, states: &[OneHot], chains: usize) -> Vec<Measurement> {
        let graph = &self.model.graph;
        let mut energies = vec![self.model.constant; chains];
        let lanes_on: Vec<u64> = states.iter().map(|slot| slot.0 & low_bits(chains)).collect();
        // For each chain, its slots that are on.
        let mut slots_on = vec![Vec::with_capacity(graph.units()); chains];
        for (slot, &lanes) in lanes_on.iter().enumerate() {
            for lane in ones(lanes) {
                slots_on[lane].push(slot);
                energies[lane] -= self.model.bias[slot];
            }
        }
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
}

/// Sixteen chains.
struct ClassBlock {
    classes: Vec<Classes>,
    rng_state: XoshiroState,
    temperature_ratios: Vector,
}

impl Chains<OneHot> for ClassChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let rule = FlipRule::new(dynamics, temperature, &self.engine.scale);
        let tables = &self.engine.table.0;
        dispatch!(self.engine.simd.level, simd => for (turn, &unit) in pass.units.iter().enumerate() {
            let unit = unit as usize;
            let next = *pass.units.get(turn + 1).unwrap_or(&pass.units[0]);
            let table = &tables[unit];
            let mut upcoming = tables[next as usize].upcoming();
            for (index, block) in self.blocks.iter_mut().enumerate() {
                // A clamped unit draws too, so that no chain's draws depend on what is clamped in another.
                let mut rng = Xoshiro::load(simd, &block.rng_state);
                let noise = uniform(rng.next());
                let mut moved = self.free[unit] >> (VALUE_LANES * index) & 0xFFFF;
                let old = u32x16::load_array_ref(simd, &block.classes[unit]);
                let new = if rule.dynamics == Dynamics::Metropolis {
                    let others = table.classes as f32 - 1.0;
                    let other: u32x16<_> = (noise * others).min(others - 1.0).to_int();
                    let proposed = other.simd_ge(old).select(other + 1, other);
                    let gaps = table.gaps(&block.classes, &old, &proposed).load(simd);
                    moved &= u64::from(rule.flips(simd, gaps, u16::MAX, &rule.draw_one(rng.next())));
                    proposed
                } else if moved != 0 {
                    let factor = f32x16::splat(simd, 1.0) / (block.temperature_ratios.load(simd) * rule.log2_scale);
                    draw_classes(simd, table.fields(simd, &block.classes, &mut self.fields, &mut upcoming), factor, noise)
                } else {
                    old
                };
                block.classes[unit] = *mask32x16::from_bitmask(simd, moved).select(new, old);
                block.rng_state = rng.save();
            }
        });
        u64::MAX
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

    fn read(&self, mut states: &mut [OneHot]) {
        states.fill(OneHot(0));
        for (unit, table) in self.engine.table.0.iter().enumerate() {
            let slots = states.split_off_mut(..table.classes).expect("each class has a slot");
            for (block, first) in self.blocks.iter().zip((0..).step_by(VALUE_LANES)) {
                OneHot::set_classes(slots, first, block.classes[unit]);
            }
        }
    }
}
