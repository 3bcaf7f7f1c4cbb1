//! The weights of a Potts model, which need no table: a neighbour adds its J to the field on its own class.

use ebmc_core::model::Adjacency;
use ebmc_core::rows::Rows;
use fearless_simd::{f32x16, prelude::*, u32x16};

use super::table::Classes;
use crate::Vector;
use crate::bonds::Bonds;

pub struct PottsRows {
    classes: usize,
    neighbours: Adjacency<(u32, f32)>,
    /// Each unit's biases that are not 0, with their classes.
    biases: Rows<(u32, f32)>,
}

impl PottsRows {
    /// Weights are in units of `step`.
    pub fn new(bonds: &Bonds, step: f64) -> Self {
        let edges = |visit: &mut dyn FnMut(usize, usize, f64)| {
            for bond in &bonds.bonds {
                visit(bond.ends[0] as usize, bond.ends[1] as usize, bonds.couplings[bond.coupling as usize]);
            }
        };
        let biases = Rows::new(bonds.units, |rows| {
            for (slot, field) in bonds.fields.iter().enumerate().filter(|(_, field)| **field != 0.0) {
                rows.add(slot / bonds.classes, ((slot % bonds.classes) as u32, (-field / step) as f32));
            }
        });
        let neighbours = Adjacency::new(bonds.units, edges, |unit, coupling| (unit, (coupling / step) as f32));
        Self { classes: bonds.classes, neighbours, biases }
    }

    /// The field on each class, in sixteen chains.
    #[inline(always)]
    pub fn fields<'f, S: Simd>(
        &self,
        simd: S,
        unit: usize,
        states: &[Classes],
        buffer: &'f mut [Vector],
    ) -> &'f mut [Vector] {
        // Four classes share each load of a neighbour.
        for (fields, first) in buffer.as_chunks_mut::<4>().0.iter_mut().zip((0..self.classes as u32).step_by(4)) {
            let mut sums = [f32x16::splat(simd, 0.0); 4];
            for &(neighbour, coupling) in self.neighbours.row(unit) {
                let classes = u32x16::load_array_ref(simd, &states[neighbour as usize]);
                for (sum, class) in sums.iter_mut().zip(first..) {
                    *sum = classes.simd_eq(class).select(*sum + coupling, *sum);
                }
            }
            for (field, sum) in fields.iter_mut().zip(sums) {
                field.store(sum);
            }
        }
        for &(class, bias) in self.biases.row(unit) {
            let field = &mut buffer[class as usize];
            field.store(field.load(simd) + bias);
        }
        &mut buffer[..self.classes]
    }

    /// The field on the class `from` less that on `to`, in sixteen chains.
    #[inline(always)]
    pub fn gaps<S: Simd>(&self, unit: usize, states: &[Classes], from: u32x16<S>, to: u32x16<S>) -> f32x16<S> {
        let simd = from.simd;
        let mut on_from = f32x16::splat(simd, 0.0);
        let mut on_to = on_from;
        for &(neighbour, coupling) in self.neighbours.row(unit) {
            let classes = u32x16::load_array_ref(simd, &states[neighbour as usize]);
            on_from = classes.simd_eq(from).select(on_from + coupling, on_from);
            on_to = classes.simd_eq(to).select(on_to + coupling, on_to);
        }
        for &(class, bias) in self.biases.row(unit) {
            on_from = from.simd_eq(class).select(on_from + bias, on_from);
            on_to = to.simd_eq(class).select(on_to + bias, on_to);
        }
        on_from - on_to
    }
}
