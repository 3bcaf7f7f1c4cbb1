//! How near the two sides of a comparison must be, for rounding alone to have parted them.

use super::nodes::{Formula, Growth, NodeId, Op, Operand};
use super::operators::{Binary, Tolerance, Unary};
use super::resolution::Resolution;

/// The relative error of a coefficient that a few operations have made, and of a product with it.
const COEFFICIENT: f64 = 4.0 * f64::EPSILON;
/// The relative error of a number whose history is not known.
const UNKNOWN: f64 = 1e-13;
/// Beside one for each term, a running sum gathers this many roundings before it is recomputed.
const DRIFT: f64 = 32.0;
const MAX_DEPTH: usize = 64;
const MAX_VISITS: usize = 10_000_000;

impl Formula {
    pub(super) fn tolerance(&self, sides: [Operand; 2]) -> Tolerance {
        if sides.iter().all(|&side| self.bounds(side).is_whole) {
            return Tolerance::Exact;
        }
        let error_at = |size: f64| {
            let mut estimate = ErrorEstimate { formula: self, visits: 0, has_continuous_unit: false };
            let error: f64 = sides.iter().map(|&side| estimate.of_operand(side, size, 0)).sum();
            // A real unit is held in f32, which lacks 0.1.
            error + if estimate.has_continuous_unit { f64::from(f32::EPSILON) * size } else { 0.0 }
        };
        match sides.map(Operand::as_constant) {
            [Some(_), Some(_)] => Tolerance::Near { absolute: 0.0, relative: UNKNOWN },
            [Some(limit), None] | [None, Some(limit)] if limit.is_finite() => {
                Tolerance::Near { absolute: error_at(limit.abs()), relative: 0.0 }
            }
            _ => {
                let absolute = error_at(0.0);
                let reach = self.bounds(sides[0]).magnitude().min(self.bounds(sides[1]).magnitude());
                let size = if reach.is_normal() { reach } else { 1.0 };
                Tolerance::Near { absolute, relative: ((error_at(size) - absolute) / size).max(0.0) }
            }
        }
    }

    /// That of a sum's own inputs. One that is not whole may be as small as it likes.
    pub fn resolution_of_sum(&self, node: NodeId) -> Resolution {
        let of_input = |input: &Operand| {
            let bounds = self.bounds(Operand::of(input.node));
            let reach = Resolution::of_term(input.factor, bounds.magnitude());
            if bounds.is_whole { reach } else { reach.plus(Resolution::of_real(f64::MIN_POSITIVE)) }
        };
        self.inputs(node).iter().map(of_input).fold(Resolution::default(), Resolution::plus)
    }
}

/// Bounds the error of a formula in the states where its value is of a given size.
struct ErrorEstimate<'f> {
    formula: &'f Formula,
    visits: usize,
    has_continuous_unit: bool,
}

impl ErrorEstimate<'_> {
    fn of_operand(&mut self, operand: Operand, size: f64, depth: usize) -> f64 {
        let bounds = self.formula.bounds(operand);
        let size = size.min(bounds.magnitude());
        if bounds.is_whole || operand.factor == 0.0 {
            return 0.0;
        }
        let factor = operand.factor.abs();
        COEFFICIENT * size + factor * self.of_node(operand.node, size / factor, depth)
    }

    fn of_node(&mut self, node: NodeId, size: f64, depth: usize) -> f64 {
        let formula = self.formula;
        if formula.bounds(Operand::of(node)).is_whole {
            return 0.0;
        }
        self.visits += formula.inputs(node).len();
        let depth = depth + 1;
        if depth > MAX_DEPTH || self.visits > MAX_VISITS {
            return UNKNOWN * size;
        }
        let reach = |input: Operand| formula.bounds(input).magnitude();
        let error = match (formula.op(node), formula.inputs(node)) {
            (Op::Sum, inputs) => self.of_sum(node, inputs, size, depth),
            (Op::Unary(Unary::Abs) | Op::Binary(Binary::Min | Binary::Max), inputs) => {
                inputs.iter().map(|&input| self.of_operand(input, size, depth)).fold(0.0, f64::max)
            }
            (Op::Binary(Binary::Divide), &[dividend, divisor]) if let Some(divisor) = divisor.as_constant() => {
                self.of_operand(dividend, size * divisor.abs(), depth) / divisor.abs()
            }
            (Op::Binary(Binary::Modulo), inputs) => {
                inputs.iter().map(|&input| self.of_operand(input, reach(inputs[0]), depth)).sum()
            }
            (Op::Unary(Unary::Sqrt), &[base]) => self.of_power(base, 0.5, size, depth),
            (Op::Binary(Binary::Power), &[base, exponent]) if let Some(power @ 0.0..) = exponent.as_constant() => {
                self.of_power(base, power, size, depth)
            }
            (Op::Unary(Unary::Exp), &[exponent]) => size * self.of_operand(exponent, reach(exponent), depth),
            (Op::Unary(Unary::Sin | Unary::Cos), &[angle]) => self.of_operand(angle, reach(angle), depth),
            (Op::Unary(Unary::Ln) | Op::LogSumExp, _) => UNKNOWN * size.max(1.0),
            (Op::Product | Op::Binary(Binary::Divide), inputs) => {
                // A factor that misses 0 by rounding is multiplied by the others at their largest.
                let all: f64 = inputs.iter().map(|&input| reach(input)).product();
                let others = |input| if matches!(formula.op(node), Op::Product) { all / reach(input) } else { 1.0 };
                let near_zero: f64 =
                    inputs.iter().map(|&input| self.of_operand(input, 0.0, depth) * others(input)).sum();
                UNKNOWN * size + near_zero
            }
            (Op::Unit(_, kind), _) => {
                self.has_continuous_unit |= kind.is_continuous();
                0.0
            }
            (Op::One | Op::Cell(_), _) => 0.0,
            _ => UNKNOWN * size,
        };
        if error.is_finite() { error } else { UNKNOWN * size }
    }

    fn of_power(&mut self, base: Operand, power: f64, size: f64, depth: usize) -> f64 {
        let root = size.powf(power.recip());
        let error = self.of_operand(base, root, depth);
        ((root + error).powf(power) - root.powf(power)).abs()
    }

    fn of_sum(&mut self, node: NodeId, inputs: &[Operand], size: f64, depth: usize) -> f64 {
        let formula = self.formula;
        let resolution = formula.resolution_of_sum(node);
        let rising: f64 = inputs.iter().map(|&input| formula.bounds(input).high.max(0.0)).sum();
        let falling: f64 = inputs.iter().map(|&input| -formula.bounds(input).low.min(0.0)).sum();
        // A running sum errs by its range. One that is recomputed errs by its value and by what cancels in it.
        let reach = if resolution.is_wide() {
            size + rising.min(falling).min(1e7 * resolution.negligible_beside_huge_terms())
        } else if formula.growth(node) > Growth::Linear {
            size + rising.min(falling)
        } else {
            resolution.total()
        };
        let inherited: f64 = inputs.iter().map(|&input| self.of_operand(input, reach, depth)).sum();
        inherited + (inputs.len() as f64 + DRIFT) * f64::EPSILON * reach
    }
}
