//! The kept sums: their functions are energy, and their ranges are constraints.

use std::ops::Range;

use ebmc_core::graph::formula::{Function, KeptSum, Operand};
use ebmc_core::rows::Rows;

use super::literals::{Literals, ONE};
use super::violations::Violations;

pub struct KeptSums<'t> {
    sums: Vec<SumDefinition<'t>>,
    /// For each literal, the monomials that it is in.
    entries: Rows<Occurrence>,
    cofactors: Vec<u32>,
}

struct SumDefinition<'t> {
    constant: f64,
    role: SumRole<'t>,
}

enum SumRole<'t> {
    /// A multiple of its square.
    Square(f64),
    Functions(&'t [(f64, Function)]),
    /// Outside the range, the constraint is broken by (the distance + `margin`) x `per_unit`.
    Range {
        constraint: u32,
        allowed: [f64; 2],
        margin: f64,
        per_unit: f64,
    },
}

#[derive(Clone, Default)]
struct Occurrence {
    sum: u32,
    /// Another literal of the monomial, and the place of any more in `cofactors`.
    other: u32,
    more: Range<u32>,
    weight: f64,
}

#[derive(Default)]
pub struct SumState {
    sums: Vec<RunningSum>,
    /// The sums that the move so far has changed.
    touched: Vec<u32>,
    scratch: Vec<f64>,
}

#[derive(Clone, Copy)]
struct RunningSum {
    value: f64,
    energy: f64,
    /// With the move so far.
    new_value: f64,
    is_touched: bool,
}

impl<'t> KeptSums<'t> {
    /// The ranges become the constraints from `first_constraint` on.
    pub fn new(kept: &[&'t KeptSum], literals: &Literals, first_constraint: u32) -> Self {
        let mut cofactors = Vec::new();
        let mut entries = Vec::new();
        let mut next = first_constraint;
        let mut sums = Vec::new();
        for (sum, index) in kept.iter().zip(0..) {
            let terms = sum.variables();
            for (term, own) in terms.iter().flat_map(|term| term.literals.iter().map(move |own| (term, own))) {
                let mut others =
                    term.literals.iter().filter(|&other| other != own).map(|&other| literals.number(other));
                let other = others.next().unwrap_or(ONE);
                let start = cofactors.len() as u32;
                cofactors.extend(others);
                let entry = Occurrence { sum: index, other, more: start..cofactors.len() as u32, weight: term.weight };
                entries.push((literals.number(*own), entry));
            }
            let role = match (sum.allowed, &sum.functions[..]) {
                (Some(allowed), _) => {
                    let mean = terms.iter().map(|term| term.weight.abs()).sum::<f64>() / terms.len() as f64;
                    let mean = if mean.is_normal() { mean } else { 1.0 };
                    // The range of a whole number reaches half way to the next.
                    let is_whole = allowed.iter().any(|end| end.fract().abs() == 0.5);
                    let margin = if is_whole { mean.min(0.5) } else { 0.01 * mean };
                    next += 1;
                    SumRole::Range { constraint: next - 1, allowed, margin, per_unit: mean.recip() }
                }
                (None, &[(weight, Function::Power(2))]) => SumRole::Square(weight),
                (None, functions) => SumRole::Functions(functions),
            };
            sums.push(SumDefinition { constant: sum.constant(), role });
        }
        let entries = Rows::new(literals.count(), |rows| {
            for (literal, entry) in &entries {
                rows.add(*literal as usize, entry.clone());
            }
        });
        Self { sums, entries, cofactors }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.sums.is_empty()
    }

    /// The state in which every literal is 0, with every sum touched.
    pub fn start(&self) -> SumState {
        let kept = |sum: &SumDefinition| RunningSum {
            value: sum.constant,
            energy: 0.0,
            new_value: sum.constant,
            is_touched: true,
        };
        SumState {
            sums: self.sums.iter().map(kept).collect(),
            touched: (0..self.sums.len() as u32).collect(),
            scratch: Vec::new(),
        }
    }

    /// Adds a literal's change to the move so far. Returns the cycles taken.
    #[inline(always)]
    pub fn add(&self, literal: u32, change: f64, values: &[f32], state: &mut SumState) -> usize {
        let entries = self.entries.row(literal as usize);
        for Occurrence { sum, other, more, weight } in entries {
            let mut product = weight * change * f64::from(values[*other as usize]);
            for place in more.clone() {
                product *= f64::from(values[self.cofactors[place as usize] as usize]);
            }
            let kept = &mut state.sums[*sum as usize];
            kept.new_value += product;
            if !std::mem::replace(&mut kept.is_touched, true) {
                state.touched.push(*sum);
            }
        }
        13 * entries.len()
    }

    /// Undoes the move so far, and returns its changes in the energy and the penalty.
    #[inline(always)]
    pub fn undo(&self, state: &mut SumState, violations: &Violations) -> [f64; 2] {
        let [mut energy, mut penalty] = [0.0; 2];
        for index in state.touched.drain(..) {
            let kept = &mut state.sums[index as usize];
            let role = &self.sums[index as usize].role;
            match role.violation(kept.new_value) {
                Some((constraint, amount)) => penalty += violations.rise_to(constraint, amount),
                None => energy += finite(role.energy(kept.new_value, &mut state.scratch)) - finite(kept.energy),
            }
            kept.new_value = kept.value;
            kept.is_touched = false;
        }
        [energy, penalty]
    }

    /// Keeps the move so far. `replace` is given the old and new energy of each sum that it changes.
    #[inline(always)]
    pub fn keep(&self, state: &mut SumState, violations: &mut Violations, mut replace: impl FnMut(f64, f64)) {
        for index in state.touched.drain(..) {
            let kept = &mut state.sums[index as usize];
            let role = &self.sums[index as usize].role;
            match role.violation(kept.new_value) {
                Some((constraint, amount)) => violations.set(constraint, amount),
                None => {
                    let energy = role.energy(kept.new_value, &mut state.scratch);
                    replace(std::mem::replace(&mut kept.energy, energy), energy)
                }
            }
            kept.value = kept.new_value;
            kept.is_touched = false;
        }
    }
}

/// A term that is not finite counts as 0. The chain notes that it has one.
#[inline(always)]
pub fn finite(term: f64) -> f64 {
    if term.is_finite() { term } else { 0.0 }
}

impl SumRole<'_> {
    #[inline(always)]
    fn violation(&self, value: f64) -> Option<(u32, f64)> {
        let &Self::Range { constraint, allowed: [low, high], margin, per_unit } = self else { return None };
        let distance = if value < low { low - value } else { value - high };
        Some((constraint, if distance > 0.0 { (distance + margin) * per_unit } else { 0.0 }))
    }

    #[inline(always)]
    fn energy(&self, value: f64, nodes: &mut Vec<f64>) -> f64 {
        match self {
            Self::Square(weight) => weight * value * value,
            Self::Functions(functions) => {
                functions.iter().map(|(weight, function)| weight * apply(function, value, nodes)).sum()
            }
            Self::Range { .. } => 0.0,
        }
    }
}

/// A running sum that misses 0 only by its rounding counts as 0.
fn apply(function: &Function, value: f64, nodes: &mut Vec<f64>) -> f64 {
    let is_zero = match function {
        Function::Other(formula) => value.abs() <= formula.bounds(Operand::of(1)).rounding_near_zero(),
        Function::Power(_) | Function::Table(_) | Function::Outside { .. } => false,
    };
    function.at(if is_zero { 0.0 } else { value }, nodes)
}
