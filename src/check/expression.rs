//! Evaluates expressions: literals, collections and arithmetic.

use super::value::{Located, Value};
use super::{Checker, all};
use crate::diagnostic::{Code, Span};
use crate::graph::Energy;
use crate::syntax::{Expr, ExprKind, Name, Operator};
use crate::wording::number;

impl Checker<'_> {
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Option<Located> {
        let value = match &expr.kind {
            ExprKind::Number(value) => Value::Number(*value),
            ExprKind::Bool(value) => Value::Bool(*value),
            ExprKind::Text(text) => Value::text(text, self.context.folder),
            ExprKind::Unknown => Value::Unknown,
            ExprKind::Name(name) => self.look_up(name)?,
            ExprKind::Call(call) => self.call(call)?,
            ExprKind::List(items) => Value::List(all(items.iter().map(|item| self.evaluate(item)))?.into()),
            ExprKind::Map(entries) => self.map(entries)?,
            ExprKind::Chain(first, rest) => self.chain(first, rest)?,
            ExprKind::Tower(operands) => self.tower(operands, expr.span)?,
        };
        Some(Located { value, span: expr.span })
    }

    fn map(&mut self, entries: &[(Name, Expr)]) -> Option<Value> {
        let entries = entries.iter().enumerate().map(|(index, (name, value))| {
            let (layer, value) = (self.look_up(name), self.keyed(&name.text, |checker| checker.evaluate(value)));
            if entries[..index].iter().any(|(earlier, _)| earlier.text == name.text) {
                return self.fail(
                    Code::Duplicate,
                    name.span,
                    format!("`{}` is in this map twice", name.text),
                    "remove one",
                );
            }
            match layer? {
                Value::Layer(layer) => Some((layer, value?)),
                other => {
                    let message = format!("the keys of a map are layers, and `{}` is {}", name.text, other.describe());
                    self.fail(Code::Type, name.span, message, "write it like `{v: cues}`")
                }
            }
        });
        Some(Value::Map(all(entries)?.into()))
    }

    fn chain(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Option<Value> {
        let mut left = self.evaluate(first).map(|located| located.value);
        for (operator, operand) in rest {
            let operands = left.zip(self.evaluate(operand));
            left = operands
                .and_then(|(left, right)| self.apply(*operator, left, right.value, first.span.to(operand.span)));
        }
        left
    }

    fn tower(&mut self, operands: &[(bool, Expr)], span: Span) -> Option<Value> {
        let values = all(operands.iter().map(|(_, operand)| self.evaluate(operand)))?;
        let mut exponent = None;
        for (Located { mut value, .. }, (is_negated, _)) in values.into_iter().zip(operands).rev() {
            if let Some(exponent) = exponent {
                value = self.apply(Operator::Raise, value, exponent, span)?;
            }
            exponent = Some(match value {
                _ if !is_negated => value,
                Value::Number(value) => Value::Number(-value),
                Value::Energy(energy) => Value::Energy(energy.scaled(-1.0)),
                other => return self.fail(Code::Type, span, format!("cannot negate {}", other.describe()), ARITHMETIC),
            });
        }
        exponent
    }

    fn apply(&mut self, operator: Operator, left: Value, right: Value, span: Span) -> Option<Value> {
        use Operator::{Add, Divide, Multiply, Raise, Subtract};
        let constant = |constant| Energy { terms: Vec::new(), constant };
        let sign = if operator == Subtract { -1.0 } else { 1.0 };
        let energy = match (operator, left, right) {
            (Divide, Value::Number(_) | Value::Energy(_), Value::Number(0.0)) => {
                return self.fail(Code::Range, span, "this divides by zero", "write `inf` if that is what is meant");
            }
            (_, Value::Number(a), Value::Number(b)) => {
                let (symbol, result) = match operator {
                    Add => ('+', a + b),
                    Subtract => ('-', a - b),
                    Multiply => ('*', a * b),
                    Divide => ('/', a / b),
                    Raise => ('^', a.powf(b)),
                };
                return self.real(result, span, || format!("{} {symbol} {}", number(a), number(b)));
            }
            (Add | Subtract, Value::Energy(a), Value::Energy(b)) => a.plus(b.scaled(sign)),
            (Add | Subtract, Value::Energy(a), Value::Number(b)) => a.plus(constant(sign * b)),
            (Add | Subtract, Value::Number(a), Value::Energy(b)) => constant(a).plus(b.scaled(sign)),
            (Multiply, Value::Energy(energy), Value::Number(factor)) => energy.scaled(factor),
            (Multiply, Value::Number(factor), Value::Energy(energy)) => energy.scaled(factor),
            (Divide, Value::Energy(energy), Value::Number(divisor)) => energy.scaled(divisor.recip()),
            (_, left, right) => {
                let is_weights =
                    |value: &Value| matches!(value, Value::Distribution(_) | Value::Data(_) | Value::List(_));
                let help = if is_weights(&left) || is_weights(&right) {
                    "to scale weights, put the factor on their term: `0.5 * coupling(...)`"
                } else {
                    ARITHMETIC
                };
                let (left, right) = (left.describe(), right.describe());
                let message = match operator {
                    Add => format!("cannot add {left} and {right}"),
                    Subtract => format!("cannot subtract {right} from {left}"),
                    Multiply => format!("cannot multiply {left} by {right}"),
                    Divide => format!("cannot divide {left} by {right}"),
                    Raise => format!("cannot raise {left} to the power of {right}"),
                };
                return self.fail(Code::Type, span, message, help);
            }
        };
        Some(Value::Energy(energy))
    }

    /// No value is ever NaN.
    pub(super) fn real(&mut self, result: f64, span: Span, formula: impl Fn() -> String) -> Option<Value> {
        if result.is_nan() {
            return self.fail(
                Code::Range,
                span,
                format!("{} has no real value", formula()),
                "check the numbers that go into it",
            );
        }
        Some(Value::Number(result))
    }
}

const ARITHMETIC: &str = "arithmetic is for numbers; energy terms can be added, and multiplied or divided by numbers";
