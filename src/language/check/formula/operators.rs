//! Arithmetic on operands, with the errors that constants can give.

use ebmc_core::diagnostic::{Code, Diagnostic, Span};
use ebmc_core::graph::formula::{Binary, Formula, Operand};
use ebmc_core::precise::as_decimal;
use ebmc_core::wording::number;

use crate::syntax::Operator;

#[inline]
pub fn combine(
    formula: &mut Formula,
    operator: Operator,
    a: Operand,
    b: Operand,
    span: Span,
) -> Result<Operand, Diagnostic> {
    let (symbol, result) = match (operator, a.as_constant().zip(b.as_constant())) {
        (Operator::Divide | Operator::Modulo, _) if b.as_constant() == Some(0.0) => {
            return Err(Diagnostic::new(
                Code::Range,
                span,
                "this divides by zero",
                "write `inf` if that is what is meant",
            ));
        }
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
    not_nan(result, span, || format!("{} {symbol} {}", text(a), text(b)))
}

/// Every computed number passes through this, so that no value is NaN.
#[inline]
pub fn not_nan(result: Operand, span: Span, text: impl Fn() -> String) -> Result<Operand, Diagnostic> {
    if result.factor.is_nan() {
        let message = format!("{} has no real value", text());
        return Err(Diagnostic::new(Code::Range, span, message, "check the numbers that go into it"));
    }
    Ok(result)
}
