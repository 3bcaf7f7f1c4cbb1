//! Arithmetic, comparison and logic on numbers and formulas.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::{Binary, Operand, Relation};
use ebmc_core::precise::as_decimal;
use ebmc_core::wording::number;
use smallvec::SmallVec;

use super::code::Compiled;
use super::state::Interpreter;
use crate::check::value::Value;
use crate::syntax::Operator;

impl Interpreter<'_> {
    #[inline]
    pub fn combine(&mut self, operator: Operator, a: Operand, b: Operand, span: Span) -> Option<Operand> {
        if matches!(operator, Operator::Divide | Operator::Modulo) && b.as_constant() == Some(0.0) {
            return self.fail(Code::Range, span, "this divides by zero", "write `inf` if that is what is meant");
        }
        let formula = self.formula();
        let (symbol, result) = match (operator, a.as_constant().zip(b.as_constant())) {
            (Operator::Add, Some((a, b))) => ('+', Operand::constant(as_decimal(a + b, a.abs().max(b.abs())))),
            (Operator::Subtract, Some((a, b))) => ('-', Operand::constant(as_decimal(a - b, a.abs().max(b.abs())))),
            (Operator::Multiply, Some((a, b))) => ('*', Operand::constant(a * b)),
            (Operator::Add, None) => ('+', formula.sum(&[a, b])),
            (Operator::Subtract, None) => ('-', formula.sum(&[a, b.scaled(-1.0)])),
            (Operator::Multiply, None) => ('*', formula.product(&[a, b])),
            (Operator::Divide, _) => ('/', formula.binary(Binary::Divide, a, b)),
            (Operator::Modulo, _) => ('%', formula.binary(Binary::Modulo, a, b)),
            (Operator::Raise, _) => ('^', formula.binary(Binary::Power, a, b)),
        };
        let text = |operand: Operand| operand.as_constant().map_or("a formula".into(), number);
        self.not_nan(result, span, || format!("{} {symbol} {}", text(a), text(b)))
    }

    /// Every computed number passes through this, so that no value is NaN.
    #[inline]
    pub fn not_nan(&self, result: Operand, span: Span, text: impl Fn() -> String) -> Option<Operand> {
        if result.factor.is_nan() {
            let message = format!("{} has no real value", text());
            return self.fail(Code::Range, span, message, "check the numbers that go into it");
        }
        Some(result)
    }

    /// A run of sums, or of products, becomes one node.
    pub fn infix(&mut self, first: &Compiled, rest: &[(Operator, Compiled)]) -> Option<Operand> {
        let start = self.frame.operands.len();
        let depths = [self.frame.variables.len(), self.frame.progress.len()];
        let Some(mut result) = self.scalar(first) else { return self.report_rest(rest, depths) };
        let is_sum = matches!(rest[0].0, Operator::Add | Operator::Subtract);
        let joined = |this: &mut Self, last: Operand| {
            this.frame.operands.push(last);
            let formula = &mut this.scope.draft.formula;
            let run = &this.frame.operands[start..];
            let joined = if is_sum { formula.sum(run) } else { formula.product(run) };
            this.frame.operands.truncate(start);
            this.not_nan(joined, first.span, || "this".into())
        };
        for (index, (operator, code)) in rest.iter().enumerate() {
            let Some(operand) = self.scalar(code) else { return self.report_rest(&rest[index + 1..], depths) };
            let are_constant =
                result.as_constant().and(operand.as_constant()).is_some() && self.frame.operands.len() == start;
            if are_constant || matches!(operator, Operator::Divide | Operator::Modulo) {
                let left = if self.frame.operands.len() == start { result } else { joined(self, result)? };
                result = self.combine(*operator, left, operand, first.span.to(code.span))?;
            } else {
                self.frame.operands.push(result);
                result = if *operator == Operator::Subtract { operand.scaled(-1.0) } else { operand };
            }
        }
        if self.frame.operands.len() == start { Some(result) } else { joined(self, result) }
    }

    /// After one operand has failed, evaluates the others for their own errors. A failure leaves its loops open, so the
    /// frame's `variables` and `progress` are cut back to `depths`.
    #[cold]
    fn report_rest(&mut self, rest: &[(Operator, Compiled)], depths: [usize; 2]) -> Option<Operand> {
        for (_, code) in rest {
            self.frame.variables.truncate(depths[0]);
            self.frame.progress.truncate(depths[1]);
            self.scalar(code);
        }
        None
    }

    pub fn power(&mut self, operands: &[(bool, Compiled)], span: Span) -> Option<Operand> {
        let mut exponent = None;
        for (is_negated, code) in operands.iter().rev() {
            let mut value = self.scalar(code)?;
            if let Some(exponent) = exponent {
                value = self.combine(Operator::Raise, value, exponent, span)?;
            }
            exponent = Some(if *is_negated { value.scaled(-1.0) } else { value });
        }
        exponent
    }

    pub fn compare(&mut self, first: &Compiled, rest: &[(Relation, Compiled)]) -> Option<Operand> {
        let mut left = self.scalar(first)?;
        let mut links = SmallVec::<[Operand; 2]>::new();
        for (relation, code) in rest {
            let right = self.scalar(code)?;
            self.check_spin_test(*relation, [left, right], first.span.to(code.span));
            links.push(self.formula().compare(*relation, left, right));
            left = right;
        }
        Some(self.formula().product(&links))
    }

    /// `a and b`, or with `is_dual`, `not (not a and not b)`. It stops at an operand that settles the result.
    pub fn conjunction(&mut self, operands: &[Compiled], is_dual: bool) -> Option<Operand> {
        let mut factors = SmallVec::<[Operand; 4]>::new();
        for code in operands {
            let operand = self.bit(code, if is_dual { "or" } else { "and" })?;
            factors.push(if is_dual { self.formula().not(operand) } else { operand });
            if factors[factors.len() - 1].as_constant() == Some(0.0) {
                break;
            }
        }
        let product = self.formula().product(&factors);
        Some(if is_dual { self.formula().not(product) } else { product })
    }

    /// A value whose condition is known to fail is not evaluated, nor is any after one that is known to hold.
    pub fn conditional(&mut self, cases: &[[Compiled; 2]], otherwise: &Compiled) -> Option<Value> {
        let mut open = Vec::new();
        let mut last = otherwise;
        for [value, condition] in cases {
            let condition = self.bit(condition, "if")?;
            match condition.as_constant() {
                Some(0.0) => {}
                Some(_) => {
                    last = value;
                    break;
                }
                None => open.push((condition, self.scalar(value)?)),
            }
        }
        if open.is_empty() {
            return self.run(last);
        }
        let mut result = self.scalar(last)?;
        for (condition, value) in open.into_iter().rev() {
            result = self.formula().choice(condition, value, result);
        }
        Some(result.into())
    }

    pub fn bit(&mut self, code: &Compiled, word: &str) -> Option<Operand> {
        let operand = self.scalar(code)?;
        let bounds = self.formula().bounds(operand);
        if bounds.is_bit() {
            return Some(operand);
        }
        let found = match operand.as_constant() {
            Some(value) => format!("is {}", Value::Number(value).describe()),
            None => "can take other values".into(),
        };
        let help = "write a comparison, such as `s[i] == 1` or `sum(x) <= 3`";
        self.fail(Code::Type, code.span, format!("`{word}` takes only what is 0 or 1, and this {found}"), help)
    }
}
