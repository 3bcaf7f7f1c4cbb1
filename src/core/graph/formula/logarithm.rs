//! Takes logarithms and ratios of exponentials without forming the exponentials, where those would leave the range of f64.

use super::bounds::Bounds;
use super::nodes::{Formula, Growth, Op, Operand};
use super::operators::{Binary, Unary};

/// A number within this factor of 1 can be summed and divided without overflow or underflow.
const SAFE_RANGE: f64 = 1e290;
const MAX_DEPTH: usize = 16;

impl Formula {
    /// ln x, if x is made of exponentials that may overflow or underflow.
    pub(super) fn safe_logarithm(&mut self, x: Operand) -> Option<Operand> {
        if !(self.may_leave_range(x) && self.is_positive(x, 0)) {
            return None;
        }
        self.avoids_overflow = true;
        Some(self.logarithm(x))
    }

    /// a / b, if b is such a number.
    pub(super) fn safe_ratio(&mut self, a: Operand, b: Operand) -> Option<Operand> {
        let log_divisor = self.safe_logarithm(b)?;
        Some(self.divided(a, log_divisor, 0))
    }

    fn may_leave_range(&self, x: Operand) -> bool {
        let bounds = self.bounds(x);
        let is_safe = bounds.low > SAFE_RANGE.recip() && bounds.high < SAFE_RANGE;
        self.growth(x.node) == Growth::Exponential && !is_safe
    }

    /// Whether it is a sum, a product or a power of exponentials and of terms that are never negative.
    fn is_positive(&self, x: Operand, depth: usize) -> bool {
        let is_positive = |&input: &Operand| self.is_positive(input, depth + 1);
        let is_of_exponentials = match (self.op(x.node), self.inputs(x.node)) {
            _ if x.factor < 0.0 || !self.may_leave_range(x) || depth > MAX_DEPTH => None,
            (Op::Unary(Unary::Exp), _) => Some(true),
            (Op::Sum | Op::Product | Op::Binary(Binary::Divide), inputs) => Some(inputs.iter().all(is_positive)),
            (Op::Unary(Unary::Sqrt), [base]) => Some(is_positive(base)),
            (Op::Binary(Binary::Power), [base, _]) if self.is_exponential(*base) => Some(is_positive(base)),
            _ => None,
        };
        is_of_exponentials.unwrap_or_else(|| self.bounds(x).low >= 0.0)
    }

    /// Whether a power of it is exp(exponent ln base), as it is if the base is never 0.
    fn is_exponential(&self, base: Operand) -> bool {
        self.bounds(base).low > 0.0 || matches!(self.op(base.node), Op::Unary(Unary::Exp))
    }

    /// `x` [is positive](Self::is_positive).
    fn logarithm(&mut self, x: Operand) -> Operand {
        let inputs = self.inputs(x.node).to_vec();
        let of_node = match (self.op(x.node).clone(), &inputs[..]) {
            _ if x.as_constant().is_some() => return Operand::constant(x.factor.ln()),
            _ if x.factor < 0.0 => return self.plain_unary(Unary::Ln, x),
            (Op::Unary(Unary::Exp), &[exponent]) => exponent,
            _ if !self.may_leave_range(x) || !self.is_positive(x, 0) => return self.plain_unary(Unary::Ln, x),
            (Op::Sum, _) => {
                let terms: Vec<Operand> = inputs.iter().map(|&input| self.logarithm(input)).collect();
                let bounds = Bounds::log_sum_exp(terms.iter().map(|&term| self.bounds(term)));
                self.push(Op::LogSumExp, terms, bounds)
            }
            (Op::Product, _) => {
                let terms: Vec<Operand> = inputs.iter().map(|&input| self.logarithm(input)).collect();
                self.sum(&terms)
            }
            (Op::Binary(Binary::Divide), &[a, b]) => {
                let terms = [self.logarithm(a), self.logarithm(b).scaled(-1.0)];
                self.sum(&terms)
            }
            (Op::Unary(Unary::Sqrt), &[base]) => self.logarithm(base).scaled(0.5),
            (Op::Binary(Binary::Power), &[base, exponent]) if self.is_exponential(base) => {
                let factors = [self.logarithm(base), exponent];
                self.product(&factors)
            }
            _ => return self.plain_unary(Unary::Ln, x),
        };
        self.sum(&[of_node, Operand::constant(x.factor.ln())])
    }

    /// x / exp(`log_divisor`). The division goes into each term of a sum, and into a factor that is an exponential.
    fn divided(&mut self, x: Operand, log_divisor: Operand, depth: usize) -> Operand {
        let node = Operand::of(x.node);
        let mut inputs = self.inputs(x.node).to_vec();
        let is_opened = self.may_leave_range(node) && depth < MAX_DEPTH;
        let quotient = match self.op(x.node) {
            _ if is_opened && self.is_positive(node, 0) => {
                let terms = [self.logarithm(node), log_divisor.scaled(-1.0)];
                let exponent = self.sum(&terms);
                self.plain_unary(Unary::Exp, exponent)
            }
            Op::Sum if is_opened => {
                for input in &mut inputs {
                    *input = self.divided(*input, log_divisor, depth + 1);
                }
                self.sum(&inputs)
            }
            Op::Product if is_opened && let Some(at) = inputs.iter().position(|&input| self.may_leave_range(input)) => {
                inputs[at] = self.divided(inputs[at], log_divisor, depth + 1);
                self.product(&inputs)
            }
            _ => {
                let reciprocal = self.plain_unary(Unary::Exp, log_divisor.scaled(-1.0));
                self.product(&[node, reciprocal])
            }
        };
        quotient.scaled(x.factor)
    }
}
