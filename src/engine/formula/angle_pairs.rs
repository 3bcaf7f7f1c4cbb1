//! Metropolis updates in f32, for angles whose terms are each w cos(±θ ± φ + c), or the same without φ.
//!
//! Such a term is linear in each angle's *direction*, (cos θ, sin θ). So an update finds only the new direction.

use std::f32::consts::TAU;
use std::f64::consts::FRAC_PI_2;

use ebmc_core::graph::UnitKind;
use ebmc_core::graph::formula::{Formula, Function, Literal, NodeId, Op, Operand, Terms, Unary};
use ebmc_core::rows::Rows;
use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::rule::MoveRule;
use super::step_sizes::StepSizes;
use crate::Vector;
use crate::math::direction;

pub struct AnglePairs {
    /// For each unit, its neighbours. Each one's matrix takes its direction to the slope of the energy in the unit's.
    neighbours: Rows<(u32, [[f32; 2]; 2])>,
    /// The slope from the unit's own terms.
    own_slopes: Vec<[f32; 2]>,
    /// No unit's terms come to more than this in size.
    pub largest_energy: f64,
}

/// `weight` cos(Σ factor x angle + `phase`)
struct Cosine {
    weight: f64,
    angles: Vec<(u32, f64)>,
    phase: f64,
}

impl AnglePairs {
    /// `None` unless the units are all angles, and the terms all such.
    pub fn of(terms: &Terms, kinds: &[UnitKind]) -> Option<Self> {
        if kinds.iter().any(|&kind| kind != UnitKind::Angle) {
            return None;
        }
        let mut own_slopes = vec![[0.0; 2]; kinds.len()];
        let mut sizes = vec![0.0; kinds.len()];
        let mut links = Vec::new();
        for Cosine { weight, angles, phase } in cosines(terms)? {
            if angles.len() > 2 || angles.iter().any(|(_, factor)| factor.abs() != 1.0) {
                return None;
            }
            for (place, &(unit, sign)) in angles.iter().enumerate() {
                sizes[unit as usize] += weight.abs();
                // With θ's sign taken out, the term is w cos(θ + k φ + c) = w (cos θ, sin θ)·(cos, -sin)(k φ + c).
                let [cos, sin] = [(sign * phase).cos(), (sign * phase).sin()].map(|part| (weight * part) as f32);
                if let Some(&(other, other_sign)) = angles.get(1 - place) {
                    let k = (sign * other_sign) as f32;
                    links.push((unit as usize, (other, [[cos, -k * sin], [-sin, -k * cos]])));
                } else {
                    let [along, across] = own_slopes[unit as usize];
                    own_slopes[unit as usize] = [along + cos, across - sin];
                }
            }
        }
        let neighbours = Rows::new(kinds.len(), |rows| links.iter().for_each(|&(unit, link)| rows.add(unit, link)));
        Some(Self { neighbours, own_slopes, largest_energy: sizes.into_iter().fold(0.0, f64::max) })
    }

    /// `free` gives a unit's lanes that may change, and `directions` is scratch space.
    #[inline(always)]
    pub fn pass<S: Simd>(
        &self,
        units: &[u32],
        (values, directions): (&mut [Vector], &mut Vec<[Vector; 2]>),
        free: impl Fn(usize) -> u64,
        sizes: &mut StepSizes,
        rule: &mut MoveRule<S>,
    ) {
        let simd = rule.rng.simd();
        let inverse_temperatures = rule.inverse_temperatures.narrowed().load(simd);
        directions.resize(values.len(), [Vector::ZERO; 2]);
        for (stored, angle) in directions.iter_mut().zip(&*values) {
            let [cos, sin] = direction(angle.load(simd));
            *stored = [Vector(*cos), Vector(*sin)];
        }
        for unit in units.iter().map(|&unit| unit as usize) {
            let mut along = f32x16::splat(simd, self.own_slopes[unit][0]);
            let mut across = f32x16::splat(simd, self.own_slopes[unit][1]);
            for (other, [first, second]) in self.neighbours.row(unit) {
                let [cos, sin] = &directions[*other as usize];
                along += cos.load(simd).mul_add(first[0], sin.load(simd) * first[1]);
                across += cos.load(simd).mul_add(second[0], sin.load(simd) * second[1]);
            }
            let old = values[unit].load(simd);
            let moved = old + sizes.draw(unit, rule);
            let new = (moved * TAU.recip()).floor().mul_add(-TAU, moved);
            let [cos, sin] = direction(new);
            let [old_cos, old_sin] = [directions[unit][0].load(simd), directions[unit][1].load(simd)];
            let delta_energy = along.mul_add(cos - old_cos, across * (sin - old_sin));
            let is_kept = (delta_energy * inverse_temperatures).simd_lt(rule.metropolis_threshold().load(simd))
                & new.simd_gt(0.0)
                & new.simd_lt(TAU)
                & mask32x16::from_bitmask(simd, free(unit));
            values[unit].store(is_kept.select(new, old));
            directions[unit] = [Vector(*is_kept.select(cos, old_cos)), Vector(*is_kept.select(sin, old_sin))];
            sizes.tune(simd, unit, is_kept);
        }
    }
}

/// `None` unless every term is the sine or the cosine of a linear sum.
fn cosines(terms: &Terms) -> Option<Vec<Cosine>> {
    if terms.has_constraints() || !terms.lookups.is_empty() || terms.polynomial.iter().any(|term| term.degree() > 0) {
        return None;
    }
    let mut cosines = Vec::new();
    for sum in &terms.sums {
        for (weight, function) in &sum.functions {
            let Function::Other(formula) = function else { return None };
            let (_, factor, phase) = cosine_of_unit(formula, formula.ids().end - 1)?;
            let mut angles = Vec::new();
            for term in sum.variables() {
                let [Literal { unit, .. }] = term.literals[..] else { return None };
                angles.push((unit, factor * term.weight));
            }
            cosines.push(Cosine { weight: *weight, angles, phase: phase + factor * sum.constant() });
        }
    }
    for output in &terms.outputs {
        let (unit, factor, phase) = cosine_of_unit(&terms.general, output.node)?;
        cosines.push(Cosine { weight: output.factor, angles: vec![(unit, factor)], phase });
    }
    Some(cosines)
}

/// The unit, the factor and the phase, if the node is cos(factor x unit + phase).
fn cosine_of_unit(formula: &Formula, node: NodeId) -> Option<(u32, f64, f64)> {
    let phase = match formula.op(node) {
        Op::Unary(Unary::Cos) => 0.0,
        Op::Unary(Unary::Sin) => -FRAC_PI_2,
        _ => return None,
    };
    let argument = formula.inputs(node)[0];
    let (unit, _) = formula.as_unit(Operand::of(argument.node))?;
    Some((unit, argument.factor, phase))
}
