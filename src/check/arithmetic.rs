//! Arithmetic on numbers and on energy terms.

use super::value::Value;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::graph::Energy;
use crate::syntax::Operator;
use crate::wording::number;

const HELP: &str = "arithmetic is for numbers; energy terms can be added, and multiplied or divided by numbers";

pub fn negate(value: Value, span: Span) -> Result<Value, Diagnostic> {
    match value {
        Value::Number(value) => Ok(Value::Number(-value)),
        Value::Energy(energy) => Ok(Value::Energy(energy.scaled(-1.0))),
        other => Err(Diagnostic::new(Code::Type, span, format!("cannot negate {}", other.describe()), HELP)),
    }
}

pub fn apply(operator: Operator, left: Value, right: Value, span: Span) -> Result<Value, Diagnostic> {
    use Operator::{Add, Divide, Multiply, Raise, Subtract};
    let constant = |constant| Energy { terms: Vec::new(), constant };
    let sign = if operator == Subtract { -1.0 } else { 1.0 };
    let energy = match (operator, left, right) {
        (Divide, Value::Number(_) | Value::Energy(_), Value::Number(0.0)) => {
            return Err(Diagnostic::new(
                Code::Range,
                span,
                "this divides by zero",
                "write `inf` if that is what is meant",
            ));
        }
        (_, Value::Number(a), Value::Number(b)) => {
            let (symbol, result) = match operator {
                Add => ('+', a + b),
                Subtract => ('-', a - b),
                Multiply => ('*', a * b),
                Divide => ('/', a / b),
                Raise => ('^', a.powf(b)),
            };
            return not_nan(result, span, || format!("{} {symbol} {}", number(a), number(b)));
        }
        (Add | Subtract, Value::Energy(a), Value::Energy(b)) => a.plus(b.scaled(sign)),
        (Add | Subtract, Value::Energy(a), Value::Number(b)) => a.plus(constant(sign * b)),
        (Add | Subtract, Value::Number(a), Value::Energy(b)) => constant(a).plus(b.scaled(sign)),
        (Multiply, Value::Energy(energy), Value::Number(factor)) => energy.scaled(factor),
        (Multiply, Value::Number(factor), Value::Energy(energy)) => energy.scaled(factor),
        (Divide, Value::Energy(energy), Value::Number(divisor)) => energy.scaled(divisor.recip()),
        (_, left, right) => {
            let is_weights = |value: &Value| matches!(value, Value::Distribution(_) | Value::Data(_) | Value::List(_));
            let help = if is_weights(&left) || is_weights(&right) {
                "to scale weights, put the factor on their term: `0.5 * coupling(...)`"
            } else {
                HELP
            };
            let (left, right) = (left.describe(), right.describe());
            let message = match operator {
                Add => format!("cannot add {left} and {right}"),
                Subtract => format!("cannot subtract {right} from {left}"),
                Multiply => format!("cannot multiply {left} by {right}"),
                Divide => format!("cannot divide {left} by {right}"),
                Raise => format!("cannot raise {left} to the power of {right}"),
            };
            return Err(Diagnostic::new(Code::Type, span, message, help));
        }
    };
    Ok(Value::Energy(energy))
}

/// Every computed number passes through this, so that no value is NaN.
pub fn not_nan(result: f64, span: Span, formula: impl Fn() -> String) -> Result<Value, Diagnostic> {
    if result.is_nan() {
        let message = format!("{} has no real value", formula());
        return Err(Diagnostic::new(Code::Range, span, message, "check the numbers that go into it"));
    }
    Ok(Value::Number(result))
}
