//! Arithmetic on numbers, energy terms and formulas, outside any loop. A sum keeps its terms apart, for `explain`.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::Energy;
use ebmc_core::graph::formula::Operand;

use super::builtins::Env;
use super::formula::{Draft, combine};
use super::value::{EnergyValue, Value};
use crate::syntax::Operator;

const HELP: &str = "arithmetic is for numbers, energy terms and single units, such as `x[i]`";

pub fn negate(value: Value, span: Span, draft: &mut Draft, env: &Env) -> Option<Value> {
    match single_unit(value, span, draft, env) {
        Value::Number(value) => Some(Value::Number(-value)),
        Value::Energy(energy) => Some(Value::Energy(Box::new(energy.scaled(-1.0)))),
        other => env.diagnostics.fail(Code::Type, span, format!("cannot negate {}", other.describe()), HELP),
    }
}

/// A layer of one unit stands for that unit.
pub fn single_unit(value: Value, span: Span, draft: &mut Draft, env: &Env) -> Value {
    match value {
        Value::Layer(id)
            if let layer = &env.graph.layers[id]
                && layer.size() == 1 =>
        {
            EnergyValue::of_operand(draft.unit(layer.start, layer.kind), span)
        }
        other => other,
    }
}

pub fn apply(operator: Operator, left: Value, right: Value, span: Span, draft: &mut Draft, env: &Env) -> Option<Value> {
    use Operator::{Add, Divide, Multiply, Subtract};
    let constant = |constant| EnergyValue { built_in: Energy { terms: Vec::new(), constant }, formulas: Vec::new() };
    let sign = if operator == Subtract { -1.0 } else { 1.0 };
    let energy = match (operator, single_unit(left, span, draft, env), single_unit(right, span, draft, env)) {
        (Add | Subtract, Value::Energy(a), Value::Energy(b)) => a.plus(b.scaled(sign)),
        (Add | Subtract, Value::Energy(a), Value::Number(b)) => a.plus(constant(sign * b)),
        (Add | Subtract, Value::Number(a), Value::Energy(b)) => constant(a).plus(b.scaled(sign)),
        (Multiply, Value::Energy(energy), Value::Number(factor)) => energy.scaled(factor),
        (Multiply, Value::Number(factor), Value::Energy(energy)) => energy.scaled(factor),
        (Divide, Value::Energy(energy), Value::Number(divisor)) if divisor != 0.0 => energy.scaled(divisor.recip()),
        (_, left @ (Value::Number(_) | Value::Energy(_)), right @ (Value::Number(_) | Value::Energy(_))) => {
            let mut operand = |value| match value {
                Value::Energy(energy) => draft.operand(&energy, span, env.graph, env.loader),
                Value::Number(value) => Some(Operand::constant(value)),
                _ => None,
            };
            let (left, right) = (operand(left)?, operand(right)?);
            let result = env.diagnostics.report(combine(&mut draft.formula, operator, left, right, span))?;
            return Some(EnergyValue::of_operand(result, span));
        }
        (_, left, right) => return refuse(operator, &left, &right, span, env),
    };
    Some(Value::Energy(Box::new(energy)))
}

fn refuse(operator: Operator, left: &Value, right: &Value, span: Span, env: &Env) -> Option<Value> {
    let help = match (left, right) {
        (Value::Layer(_), _) | (_, Value::Layer(_)) => {
            "index the layer, as in `x[i]`, or reduce it with `sum`, `mean` or `dot`"
        }
        (Value::Distribution(_), Value::Energy(_)) | (Value::Energy(_), Value::Distribution(_)) => {
            "a distribution gives a term its `weights`, or is drawn in each turn of a `for`"
        }
        (Value::Distribution(_) | Value::Data(_) | Value::List(_), _)
        | (_, Value::Distribution(_) | Value::Data(_) | Value::List(_)) => {
            "to scale weights, put the factor on their term: `0.5 * coupling(...)`"
        }
        _ => HELP,
    };
    let (left, right) = (left.describe(), right.describe());
    let message = match operator {
        Operator::Add => format!("cannot add {left} and {right}"),
        Operator::Subtract => format!("cannot subtract {right} from {left}"),
        Operator::Multiply => format!("cannot multiply {left} by {right}"),
        Operator::Divide | Operator::Modulo => format!("cannot divide {left} by {right}"),
        Operator::Raise => format!("cannot raise {left} to the power of {right}"),
    };
    env.diagnostics.fail(Code::Type, span, message, help)
}
