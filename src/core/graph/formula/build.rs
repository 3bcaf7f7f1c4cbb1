//! Adds operations to a formula. Those on constants are done at once, and add nothing.

use std::sync::{Arc, LazyLock};

use super::bounds::Bounds;
use super::nodes::{Formula, Op, Operand};
use super::operators::{Binary, Relation, Unary};
use crate::data::Dataset;
use crate::graph::layer::UnitKind;
use crate::precise::{CompensatedSum, as_decimal};

static ZERO_OR_INFINITY: LazyLock<Arc<Dataset>> =
    LazyLock::new(|| Dataset::new([0.0, f64::INFINITY].into_iter().collect(), 2).into());

impl Formula {
    /// Call this once for each unit.
    pub fn unit(&mut self, unit: usize, kind: UnitKind) -> Operand {
        self.push(Op::Unit(unit as u32, kind), [], Bounds::of_unit(kind))
    }

    pub fn sum(&mut self, terms: &[Operand]) -> Operand {
        let [constant, remainder] = constant_of(terms);
        let mut variables = terms.iter().copied().filter(|term| term.as_constant().is_none());
        let constants = [constant, remainder].into_iter().filter(|&part| part != 0.0).map(Operand::constant);
        let inputs = variables.clone().chain(constants);
        match (variables.next(), variables.next(), constant) {
            (None, ..) => Operand::constant(constant),
            (Some(only), None, 0.0) => only,
            _ => {
                let bounds = inputs.clone().fold(Bounds::exactly(0.0), |sum, term| sum.plus(self.bounds(term)));
                self.push(Op::Sum, inputs, bounds)
            }
        }
    }

    pub fn product(&mut self, factors: &[Operand]) -> Operand {
        let mut factor = 1.0;
        let mut bounds = None;
        let mut varying = 0;
        for operand in factors {
            factor *= operand.factor;
            if operand.as_constant().is_none() {
                let own = self.bounds(Operand::of(operand.node));
                bounds = Some(bounds.map_or(own, |all| own.times(all)));
                varying += 1;
            }
        }
        if bounds == Some(Bounds::ANY)
            && let Some(bits) = self.as_infinite_bits(factors)
        {
            return self.product(&bits);
        }
        let mut inputs =
            factors.iter().filter(|operand| operand.as_constant().is_none()).map(|operand| Operand::of(operand.node));
        let product = match bounds.filter(|_| factor != 0.0) {
            Some(bounds) if varying > 1 => self.push(Op::Product, inputs, bounds),
            _ => inputs.next().unwrap_or(Operand::constant(1.0)),
        };
        if factor.is_infinite() && bounds.is_some_and(Bounds::is_bit) {
            return self.infinite_if(product).scaled(factor.signum());
        }
        product.scaled(factor)
    }

    /// ∞ times a bit. As a cell it is 0 while the bit is off, where the product would have no value.
    #[cold]
    fn infinite_if(&mut self, bit: Operand) -> Operand {
        self.cell(ZERO_OR_INFINITY.clone(), Operand::constant(0.0), bit, Bounds::ANY)
    }

    /// The factors with each such cell as ∞ times its bit again. `None` if some other is not a bit.
    #[cold]
    fn as_infinite_bits(&self, factors: &[Operand]) -> Option<Vec<Operand>> {
        let mut bits = Vec::new();
        for &operand in factors {
            match self.op(operand.node) {
                Op::Cell(data) if Arc::ptr_eq(data, &ZERO_OR_INFINITY) => {
                    bits.push(self.inputs(operand.node)[1].scaled(operand.factor * f64::INFINITY));
                }
                _ if self.bounds(Operand::of(operand.node)).is_bit() => bits.push(operand),
                _ => return None,
            }
        }
        Some(bits)
    }

    pub fn unary(&mut self, function: Unary, x: Operand) -> Operand {
        if function == Unary::Ln
            && let Some(logarithm) = self.safe_logarithm(x)
        {
            return logarithm;
        }
        self.plain_unary(function, x)
    }

    pub(super) fn plain_unary(&mut self, function: Unary, x: Operand) -> Operand {
        match x.as_constant() {
            Some(x) => Operand::constant(function.apply(x)),
            None => self.push(Op::Unary(function), [x], self.bounds(x).unary(function)),
        }
    }

    pub fn binary(&mut self, function: Binary, a: Operand, b: Operand) -> Operand {
        match (function, a.as_constant(), b.as_constant()) {
            (_, Some(a), Some(b)) => Operand::constant(function.apply(a, b)),
            (Binary::Power, _, Some(0.0)) => Operand::constant(1.0),
            (Binary::Power | Binary::Divide, _, Some(1.0)) => a,
            (Binary::Min, _, Some(f64::INFINITY)) | (Binary::Max, _, Some(f64::NEG_INFINITY)) => a,
            (Binary::Divide, _, None) if let Some(ratio) = self.safe_ratio(a, b) => ratio,
            _ => self.push(Op::Binary(function), [a, b], self.bounds(a).binary(function, self.bounds(b))),
        }
    }

    pub fn compare(&mut self, relation: Relation, a: Operand, b: Operand) -> Operand {
        let tolerance = self.tolerance([a, b]);
        match a.as_constant().zip(b.as_constant()) {
            Some((a, b)) => Operand::constant(relation.holds(a, b, tolerance).into()),
            None => self.push(Op::Compare(relation, tolerance), [a, b], Bounds::BIT),
        }
    }

    /// False if the bounds of a condition's two sides show that it is never 1.
    pub fn may_hold(&self, condition: Operand) -> bool {
        let (Op::Compare(relation, tolerance), &[a, b]) = (self.op(condition.node), self.inputs(condition.node)) else {
            return condition.as_constant() != Some(0.0);
        };
        let a = self.bounds(a);
        let b = self.bounds(b);
        let overlap = a.low <= b.high && b.low <= a.high && relation.outcomes()[1];
        overlap
            || relation.holds(a.low, b.high, *tolerance)
            || relation.holds(a.high, b.low, *tolerance)
            || !(a.is_finite() && b.is_finite())
    }

    /// 1 - x
    pub fn not(&mut self, x: Operand) -> Operand {
        match (self.op(x.node), self.inputs(x.node), x.factor) {
            (Op::Sum, &[inner, one], 1.0) if one == Operand::constant(1.0) => inner.scaled(-1.0),
            _ => self.sum(&[x.scaled(-1.0), Operand::constant(1.0)]),
        }
    }

    /// The declared weight at a position among them all, which may depend on the units.
    pub fn weight(&mut self, position: Operand) -> Operand {
        self.push(Op::Weight, [position], Bounds::ANY)
    }

    /// `bounds` are those of the cells that the row and the column can reach.
    pub fn cell(&mut self, data: Arc<Dataset>, row: Operand, column: Operand, bounds: Bounds) -> Operand {
        self.push(Op::Cell(data), [row, column], bounds)
    }
}

/// The sum of the terms that are constants, and any whole number that f64 then leaves over.
fn constant_of(terms: &[Operand]) -> [f64; 2] {
    let constants = terms.iter().filter_map(|term| term.as_constant());
    let [sum, remainder] = CompensatedSum::of(constants.clone()).parts();
    if remainder.abs() >= 1.0 {
        return [sum, remainder];
    }
    let largest = constants.fold(0.0, |largest: f64, term| largest.max(term.abs()));
    [as_decimal(sum, largest), 0.0]
}
