//! For categorical units alone: sixteen chains, each of which holds one class for each unit.

use fearless_simd::{dispatch, f32x16, mask32x16, prelude::*, u32x16};

use crate::bits::{low_bits, ones};
use crate::engine::classes::{ClassTable, Classes, UnitTable, draw_classes};
use crate::engine::math::uniform;
use crate::engine::scale::Scale;
use crate::engine::threshold::FlipRule;
use crate::engine::xoshiro::{Xoshiro, XoshiroState};
use crate::engine::{
    AnyEngine, Archive, Chains, Costs, Engine, EngineKind, Grouping, Kernel, Measurement, Pass, SimdLevel, Start,
    Unsupported, VALUE_LANES, Vector, Workload,
};
use crate::graph::{Dynamics, Graph, Order};
use crate::model::{Coupling, PairModel};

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
        let (graph, dynamics) = (work.graph, work.simulation.dynamics());
        let applies = work.is_pairs()
            && graph.layers.iter().all(|layer| layer.kind.slots() > 1)
            && matches!(dynamics, Dynamics::Gibbs | Dynamics::Metropolis)
            && work.simulation.order != Order::Synchronous;
        let (slots, reads) = (graph.slots() as f64, 2.0 * work.edges());
        let classes = slots / work.units();
        let octets = (classes / 8.0).ceil();
        let sweep = match dynamics {
            Dynamics::Metropolis => 40.0 * reads + 300.0 * work.units(),
            _ => (8.0 + 16.0 * octets) * reads + 100.0 * octets * work.units() + 30.0 * slots,
        };
        let lookups = if self.0 == EngineKind::Dense { 100.0 * work.edges() } else { 3.0 * graph.weights() };
        applies.then(|| Costs {
            is_suited: true,
            layout: "a row of weights for each class",
            reason: Some("and every unit is categorical, so a field is a sum of one row for each neighbour".into()),
            sweep: work.replicas().div_ceil(VALUE_LANES) as f64 * sweep,
            measurement: work.measurement(|chains| chains.div_ceil(VALUE_LANES) as f64 * (30.0 * slots + lookups)),
            start: 100.0,
            grouping: Grouping::Fixed(VALUE_LANES),
            wants_colouring: false,
            weight_bytes: 64.0 * octets / classes * graph.weights() + 8.0 * reads + 200.0 * work.units() + 50.0 * slots,
            set_bytes: 250.0 * slots,
            chain_bytes: 0.0,
        })
    }

    fn compile<'w>(&self, work: &'w Workload, simd: SimdLevel) -> Option<AnyEngine<'w>> {
        let form = work.bit_form()?;
        let (model, scale) = (form.model, Scale::of(form));
        let table = ClassTable::of_model(model, scale.step);
        Some(AnyEngine::Values(Box::new(ClassEngine { model, table, scale, simd })))
    }
}

struct ClassEngine<'m> {
    model: &'m PairModel,
    table: ClassTable,
    scale: Scale,
    simd: SimdLevel,
}

/// The classes that one-hot slots stand for. A lane that no chain uses gets class 0.
fn classes_of(graph: &Graph, states: &[Vector]) -> Vec<Classes> {
    let class_of = |slots: &[Vector]| {
        let mut sums = [0f32; 16];
        for (slot, class) in slots.iter().zip(0u16..) {
            sums.iter_mut().zip(slot.0).for_each(|(sum, on)| *sum += on * f32::from(class));
        }
        sums.map(|sum| sum as u32)
    };
    graph.layers.iter().flat_map(|layer| states[layer.slots()].chunks(layer.kind.slots())).map(class_of).collect()
}

impl Engine<Vector> for ClassEngine<'_> {
    fn start(&self, Start { states, free, mut streams }: Start<Vector>) -> Box<dyn Chains<Vector> + '_> {
        Box::new(ClassChains {
            engine: self,
            classes: classes_of(&self.model.graph, &states),
            free: free.unwrap_or_else(|| vec![low_bits(streams.len()); self.model.units()]),
            fields: vec![Vector::ZERO; self.table.0.iter().map(UnitTable::padded_classes).max().unwrap_or(0)],
            rng_state: XoshiroState::from_streams(&mut streams),
            temperature_ratios: Vector([1.0; 16]),
        })
    }

    fn field_error(&self) -> f64 {
        self.scale.likely_error()
    }

    fn measure(&self, states: &[Vector], chains: usize) -> Vec<Measurement> {
        let (graph, mut energies) = (&self.model.graph, [self.model.constant; 16]);
        let classes = classes_of(graph, states);
        // For each slot, the lanes in which it is on.
        let mut lanes_on = vec![0u64; graph.slots()];
        for layer in &graph.layers {
            for (unit, lane) in layer.units().flat_map(|unit| (0..chains).map(move |lane| (unit, lane))) {
                let slot = layer.slots_of(unit).start + classes[unit][lane] as usize;
                lanes_on[slot] |= 1 << lane;
                energies[lane] -= self.model.bias[slot];
            }
        }
        for coupling in &self.model.couplings {
            match coupling {
                Coupling::Matrix { rows, columns, weights } => {
                    let (row_layer, column_layer) = (&graph.layers[*rows], &graph.layers[*columns]);
                    let columns_on = weights.as_slice().chunks(weights.nrows()).zip(&lanes_on[column_layer.slots()]);
                    for (slot, (column, &lanes)) in columns_on.enumerate() {
                        let units = if rows == columns { slot / row_layer.kind.slots() } else { row_layer.size() };
                        for lane in ones(lanes) {
                            let blocks =
                                column.chunks(row_layer.kind.slots()).zip(&classes[row_layer.start..][..units]);
                            energies[lane] -= blocks.map(|(block, class)| block[class[lane] as usize]).sum::<f64>();
                        }
                    }
                }
                Coupling::Edges { pairs, weights, .. } => {
                    for (&[i, j], weight) in pairs.iter().zip(weights) {
                        ones(lanes_on[i as usize] & lanes_on[j as usize]).for_each(|lane| energies[lane] -= weight);
                    }
                }
            }
        }
        energies[..chains].iter().map(|&energy| Measurement { energy, magnetization: f64::NAN }).collect()
    }
}

struct ClassChains<'e> {
    engine: &'e ClassEngine<'e>,
    classes: Vec<Classes>,
    /// For each unit, the lanes in which it may change.
    free: Vec<u64>,
    fields: Vec<Vector>,
    rng_state: XoshiroState,
    temperature_ratios: Vector,
}

impl Chains<Vector> for ClassChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let rule = FlipRule::new(dynamics, temperature, &self.engine.scale);
        dispatch!(self.engine.simd.level, simd => {
            let mut rng = Xoshiro::load(simd, &self.rng_state);
            let factor = f32x16::splat(simd, 1.0) / (self.temperature_ratios.load(simd) * rule.log2_scale);
            for unit in pass.units.iter().map(|&unit| unit as usize) {
                // A clamped unit draws too, so that no chain's draws depend on what is clamped in another.
                let (table, noise, mut moved) = (&self.engine.table.0[unit], uniform(rng.next()), self.free[unit]);
                let old = u32x16::load_array_ref(simd, &self.classes[unit]);
                let new = if rule.dynamics == Dynamics::Metropolis {
                    let others = table.classes as f32 - 1.0;
                    let other: u32x16<_> = (noise * others).min(others - 1.0).to_int();
                    let proposed = other.simd_ge(old).select(other + 1, other);
                    let gaps = table.gaps(&self.classes, &old, &proposed).load(simd);
                    moved &= u64::from(rule.flips(simd, gaps, u16::MAX, &rule.draw_one(rng.next())));
                    proposed
                } else if moved != 0 {
                    draw_classes(simd, table.fields(simd, &self.classes, &mut self.fields), factor, noise)
                } else {
                    old
                };
                self.classes[unit] = *mask32x16::from_bitmask(simd, moved).select(new, old);
            }
            self.rng_state = rng.save();
        });
        u64::MAX
    }

    fn set_temperature_ratios(&mut self, ratios: &[f32]) -> Result<(), Unsupported> {
        self.temperature_ratios.0.copy_from_slice(ratios);
        Ok(())
    }

    fn write(&mut self, states: &[Vector]) {
        self.classes = classes_of(&self.engine.model.graph, states);
    }

    fn archive(&mut self, archive: &mut Archive) {
        archive.value(&mut self.rng_state);
    }

    fn read(&self, mut states: &mut [Vector]) {
        states.fill(Vector::ZERO);
        for (table, classes) in self.engine.table.0.iter().zip(&self.classes) {
            let slots = states.split_off_mut(..table.classes).expect("each class has a slot");
            classes.iter().enumerate().for_each(|(lane, &class)| slots[class as usize].0[lane] = 1.0);
        }
    }
}
