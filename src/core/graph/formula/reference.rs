//! Evaluates a formula as it was written, with twice the digits of f64 and a bound on its error.

use super::nodes::{Formula, NodeId, Op, Operand};
use super::operators::{Binary, Tolerance, Unary, log_sum_exp};
use crate::precise::Precise;

impl Operand {
    /// `values` holds the value of each node. A constant is the same in every state, and so counts as exact.
    #[inline]
    pub fn precise_value(self, values: &[Precise]) -> Precise {
        match self.as_constant() {
            Some(constant) => Precise::exactly(constant),
            None if self.factor == 1.0 => values[self.node as usize],
            None => Precise::coefficient(self.factor) * values[self.node as usize],
        }
    }
}

impl Formula {
    /// The value of every node. The kernels are tested against this.
    pub fn evaluate_precisely(&self, value_of_unit: impl Fn(usize) -> f64, weights: &[f64]) -> Vec<Precise> {
        let mut values = Vec::with_capacity(self.ids().len());
        for node in self.ids() {
            values.push(match self.op(node) {
                Op::Unit(unit, _) => Precise::exactly(value_of_unit(*unit as usize)),
                _ => self.precise_operation(node, &values, weights),
            });
        }
        values
    }

    fn precise_operation(&self, node: NodeId, values: &[Precise], weights: &[f64]) -> Precise {
        let inputs = self.inputs(node);
        let input = |index: usize| inputs[index].precise_value(values);
        let all = (0..inputs.len()).map(input);
        let is_whole = self.bounds(Operand::of(node)).is_whole;
        match self.op(node) {
            Op::One => Precise::exactly(1.0),
            Op::Unit(..) => values[node as usize],
            Op::Sum => all.fold(Precise::exactly(0.0), |sum, term| sum + term),
            Op::Product => all.fold(Precise::exactly(1.0), |product, factor| product * factor),
            Op::LogSumExp => {
                let value = log_sum_exp(all.clone().map(Precise::value));
                let inherited = all.map(Precise::error_of_value).fold(0.0, f64::max);
                Precise::within(value, inherited + 4.0 * f64::EPSILON * value.abs().max(1.0))
            }
            Op::Unary(Unary::Abs) => input(0).abs(),
            Op::Unary(function) => applied(|x, _| function.apply(x), input(0), Precise::exactly(0.0), is_whole),
            Op::Binary(Binary::Min) if input(0) < input(1) || input(0).value().is_nan() => input(0),
            Op::Binary(Binary::Max) if input(0) > input(1) || input(0).value().is_nan() => input(0),
            Op::Binary(Binary::Min | Binary::Max) => input(1),
            Op::Binary(Binary::Where) if input(1).value() == 0.0 => Precise::exactly(0.0),
            Op::Binary(Binary::Where) => input(0),
            Op::Binary(Binary::Power) if let Some(power) = inputs[1].as_small_power() => {
                std::iter::repeat_n(input(0), power).fold(Precise::exactly(1.0), |product, base| product * base)
            }
            Op::Binary(function) => applied(|a, b| function.apply(a, b), input(0), input(1), is_whole),
            Op::Compare(relation, Tolerance::Exact) => {
                let difference = input(0) - input(1);
                Precise::exactly(relation.holds(difference.value(), 0.0, Tolerance::Exact).into())
            }
            Op::Compare(relation, tolerance) => {
                Precise::exactly(relation.holds(input(0).value(), input(1).value(), *tolerance).into())
            }
            Op::Weight => Precise::coefficient(weights[input(0).value() as usize]),
            Op::Cell(data) => Precise::coefficient(data.cell(input(0).value() as usize, input(1).value() as usize)),
        }
    }
}

/// A function in f64. Its error is how far it moves over the errors of its arguments, and its own rounding.
fn applied(function: impl Fn(f64, f64) -> f64, a: Precise, b: Precise, is_whole: bool) -> Precise {
    let value = function(a.value(), b.value());
    let mut error = if is_whole { Precise::error_of_coefficient(value) } else { f64::EPSILON * value.abs() };
    // At least one step of f64, so that the move is not rounded away.
    let moved = |x: Precise, sign: f64| x.value() + sign * x.error_of_value().max(f64::EPSILON * x.value().abs());
    for sign in [-1.0, 1.0] {
        if a.error_of_value() > 0.0 {
            error += (function(moved(a, sign), b.value()) - value).abs().max(0.0);
        }
        if b.error_of_value() > 0.0 {
            error += (function(a.value(), moved(b, sign)) - value).abs().max(0.0);
        }
    }
    Precise::within(value, error)
}
