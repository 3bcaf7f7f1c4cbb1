//! Gibbs updates in f32, for integers of a few values whose terms are each of one unit, or a product of two.

use ebmc_core::graph::formula::{Literal, Reading, Terms};
use ebmc_core::graph::{Finite, UnitKind};
use ebmc_core::rows::Rows;
use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::rule::MoveRule;
use crate::Vector;

pub struct IntegerPairs {
    domain: Finite,
    /// For each unit, its neighbours with their weights, and the energy of its own terms in each state.
    neighbours: Rows<(u32, f32)>,
    own_energies: Vec<f32>,
    /// No unit's terms come to more than this in size.
    pub largest_energy: f64,
}

impl IntegerPairs {
    /// `None` unless the units are of one such type, and the terms are all such.
    pub fn of(terms: &Terms, kinds: &[UnitKind]) -> Option<Self> {
        let kind = *kinds.first().filter(|first| first.interval().is_some() && !first.moves_by_steps())?;
        if !terms.is_polynomial() || kinds.iter().any(|&other| other != kind) {
            return None;
        }
        let domain = kind.finite()?;
        let states = domain.states();
        let mut own_energies = vec![0.0; kinds.len() * states];
        let mut sizes = vec![0.0; kinds.len()];
        let mut links = Vec::new();
        for term in &terms.polynomial {
            match term.literals[..] {
                [] => {}
                [only] => {
                    let own = &mut own_energies[only.unit as usize * states..];
                    own.iter_mut().zip(domain.values()).for_each(|(own, value)| *own += term.weight * only.at(value));
                }
                [Literal { unit: a, reading: Reading::Value }, Literal { unit: b, reading: Reading::Value }] => {
                    links.extend([(a, b, term.weight), (b, a, term.weight)]);
                }
                _ => return None,
            }
            for literal in &term.literals {
                sizes[literal.unit as usize] += term.weight.abs() * kind.reach().powi(2);
            }
        }
        let neighbours = Rows::new(kinds.len(), |rows| {
            links.iter().for_each(|&(unit, other, weight)| rows.add(unit as usize, (other, weight as f32)));
        });
        let own_energies = own_energies.into_iter().map(|energy: f64| energy as f32).collect();
        Some(Self { domain, neighbours, own_energies, largest_energy: sizes.into_iter().fold(0.0, f64::max) })
    }

    /// `free` gives a unit's lanes that may change.
    #[inline(always)]
    pub fn pass<S: Simd>(
        &self,
        units: &[u32],
        values: &mut [Vector],
        free: impl Fn(usize) -> u64,
        rule: &mut MoveRule<S>,
    ) {
        // With three states, which is the usual number, the fields stay in registers.
        match self.domain.states() {
            3 => self.pass_with(&mut [Vector::ZERO; 3], units, values, free, rule),
            states => self.pass_with(&mut vec![Vector::ZERO; states], units, values, free, rule),
        }
    }

    #[inline(always)]
    fn pass_with<S: Simd>(
        &self,
        fields: &mut [Vector],
        units: &[u32],
        values: &mut [Vector],
        free: impl Fn(usize) -> u64,
        rule: &mut MoveRule<S>,
    ) {
        let simd = rule.rng.simd();
        let factor = rule.inverse_temperatures.narrowed().load(simd);
        let lowest = self.domain.value_of(0) as f32;
        let states = fields.len();
        for unit in units.iter().map(|&unit| unit as usize) {
            let mut slope = f32x16::splat(simd, 0.0);
            for &(other, weight) in self.neighbours.row(unit) {
                slope = values[other as usize].load(simd).mul_add(weight, slope);
            }
            let own_energies = &self.own_energies[unit * states..][..states];
            for state in 0..states {
                fields[state].store(slope.mul_add(-(lowest + state as f32), -own_energies[state]));
            }
            let new = rule.draw_class(fields, factor) + lowest;
            let old = values[unit].load(simd);
            values[unit].store(mask32x16::from_bitmask(simd, free(unit)).select(new, old));
        }
    }
}
