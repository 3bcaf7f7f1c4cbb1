//! Operators outside any formula. There a sum keeps its terms apart, for the pair kernels and for `explain`.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::Energy;
use ebmc_core::graph::formula::Operand;

use super::state::Interpreter;
use crate::check::builtins::Env;
use crate::check::diagnostics::collect_all;
use crate::check::value::{EnergyValue, Located, TiedTerm, Value};
use crate::syntax::{Expr, Operator};

const HELP: &str = "arithmetic is for numbers, energy terms and single units, such as `x[i]`";

impl Interpreter<'_> {
    pub fn evaluate_energy(&mut self, expr: &Expr) -> Option<Value> {
        let value = self.evaluate(expr)?.value;
        self.single_unit(value, expr.span)
    }

    /// After an error, the other operands are still evaluated, for their own errors.
    pub fn infix_of_terms(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Option<Value> {
        let mut result = self.evaluate(first).map(|located| located.value);
        for (operator, operand) in rest {
            result = match (result, self.evaluate(operand)) {
                (Some(left), Some(right)) => {
                    self.combine_terms(*operator, left, right.value, first.span.to(operand.span))
                }
                _ => None,
            };
        }
        result
    }

    pub fn power_of_terms(&mut self, operands: &[(bool, Expr)], span: Span) -> Option<Value> {
        let values = collect_all(operands.iter().map(|(_, operand)| self.evaluate(operand)))?;
        let mut exponent = None;
        for (Located { mut value, .. }, (is_negated, _)) in values.into_iter().zip(operands).rev() {
            if let Some(exponent) = exponent {
                value = self.combine_terms(Operator::Raise, value, exponent, span)?;
            }
            exponent = Some(if *is_negated { self.negate(value, span)? } else { value });
        }
        exponent
    }

    fn negate(&mut self, value: Value, span: Span) -> Option<Value> {
        match self.single_unit(value, span)? {
            Value::Number(value) => Some(Value::Number(-value)),
            Value::Energy(energy) => Some(Value::Energy(Box::new(energy.scaled(-1.0)))),
            other => self.fail(Code::Type, span, format!("cannot negate {}", other.describe()), HELP),
        }
    }

    /// Energies are added and scaled term by term. Any other operation goes to [`combine`](Self::combine).
    fn combine_terms(&mut self, operator: Operator, left: Value, right: Value, span: Span) -> Option<Value> {
        use Operator::{Add, Divide, Multiply, Subtract};
        let constant =
            |constant| EnergyValue { built_in: Energy { terms: Vec::new(), constant }, formulas: Vec::new() };
        let sign = if operator == Subtract { -1.0 } else { 1.0 };
        let energy = match (operator, self.single_unit(left, span)?, self.single_unit(right, span)?) {
            (Add | Subtract, Value::Energy(a), Value::Energy(b)) => a.plus(b.scaled(sign)),
            (Add | Subtract, Value::Energy(a), Value::Number(b)) => a.plus(constant(sign * b)),
            (Add | Subtract, Value::Number(a), Value::Energy(b)) => constant(a).plus(b.scaled(sign)),
            (Multiply, Value::Energy(energy), Value::Number(factor))
            | (Multiply, Value::Number(factor), Value::Energy(energy))
                if factor.is_finite() || energy.formulas.is_empty() =>
            {
                energy.scaled(factor)
            }
            (Divide, Value::Energy(energy), Value::Number(divisor)) if divisor != 0.0 => energy.scaled(divisor.recip()),
            (_, left @ (Value::Number(_) | Value::Energy(_)), right @ (Value::Number(_) | Value::Energy(_))) => {
                let left = self.operand_of_term(&left, span)?;
                let right = self.operand_of_term(&right, span)?;
                let result = self.combine(operator, left, right, span)?;
                return Some(EnergyValue::of_operand(self.scope.draft.located(result, span), span));
            }
            (_, left, right) => return refuse(operator, &left, &right, span, &self.env),
        };
        Some(Value::Energy(Box::new(energy)))
    }

    fn operand_of_term(&mut self, term: &Value, span: Span) -> Option<Operand> {
        self.enter_formula(term, span)?.as_operand()
    }

    /// Writes out a built-in term whose values are declared weights.
    pub fn tied_term(&mut self, TiedTerm { term, factor }: &TiedTerm, span: Span) -> Option<Value> {
        let Some(factor) = factor else {
            let operand = self.scope.draft.tied(term.clone(), span, self.env.graph, self.env.loader)?;
            return Some(EnergyValue::of_operand(operand, span));
        };
        let term = Energy { terms: vec![term.clone()], constant: 0.0 };
        self.combine_terms(Operator::Multiply, factor.value.clone(), term.into(), span)
    }

    /// A layer of one unit stands for that unit, and likewise a weight of one number, or a schedule.
    pub fn single_unit(&mut self, value: Value, span: Span) -> Option<Value> {
        let graph = self.env.graph;
        let draft = &mut self.scope.draft;
        let operand = match value {
            Value::Weight(id) if graph.declared[id].size() == 1 => {
                draft.weight(Operand::constant(graph.declared[id].first as f64))
            }
            Value::Layer(id) if graph.layers[id].size() == 1 => {
                draft.unit(graph.layers[id].start, graph.layers[id].kind)
            }
            Value::Schedule(..) if draft.takes_schedules => self.operand_of_term(&value, span)?,
            _ => return Some(value),
        };
        Some(EnergyValue::of_operand(operand, span))
    }
}

fn refuse(operator: Operator, left: &Value, right: &Value, span: Span, env: &Env) -> Option<Value> {
    let help = match (left, right) {
        (Value::Layer(_), _) | (_, Value::Layer(_)) => {
            "index the layer, as in `x[i]`, or reduce it with `sum`, `mean` or `dot`"
        }
        (Value::Weight(_), _) | (_, Value::Weight(_)) => "index the weight, as in `w[i]`, or use `dot`",
        (Value::Distribution(_), Value::Energy(_)) | (Value::Energy(_), Value::Distribution(_)) => {
            "a distribution gives a term its `weights`, or is drawn in each turn of a `for`"
        }
        (Value::Distribution(_) | Value::Data(_) | Value::List(_), _)
        | (_, Value::Distribution(_) | Value::Data(_) | Value::List(_)) => {
            "to scale weights, put the factor on their term: `0.5 * coupling(...)`"
        }
        _ => HELP,
    };
    let left = left.describe();
    let right = right.describe();
    let message = match operator {
        Operator::Add => format!("cannot add {left} and {right}"),
        Operator::Subtract => format!("cannot subtract {right} from {left}"),
        Operator::Multiply => format!("cannot multiply {left} by {right}"),
        Operator::Divide | Operator::Modulo => format!("cannot divide {left} by {right}"),
        Operator::Raise => format!("cannot raise {left} to the power of {right}"),
    };
    env.diagnostics.fail(Code::Type, span, message, help)
}
