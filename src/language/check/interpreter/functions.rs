//! The functions of formulas, given their arguments.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::{Binary, Operand};
use ebmc_core::wording::{grouped, number};

use super::state::Interpreter;
use crate::check::builtins::{Function, Reduction};
use crate::check::value::Value;

impl Interpreter<'_> {
    pub fn apply_function(
        &mut self,
        function: Function,
        name: &str,
        arguments: &[(Value, Span)],
        span: Span,
    ) -> Option<Value> {
        let scalar = |this: &mut Self, (item, span): &(Value, Span)| this.scalar_of(item.clone(), *span);
        let first = self.frame.operands.len();
        Some(Value::from(match (function, arguments) {
            (Function::Unary(function), [x]) => {
                let x = scalar(self, x)?;
                let result = self.formula().unary(function, x);
                self.not_nan(result, span, || format!("{name}({})", number(x.factor)))?
            }
            (Function::Extreme(function), [a, b]) => {
                let a = scalar(self, a)?;
                let b = scalar(self, b)?;
                self.formula().binary(function, a, b)
            }
            (Function::Extreme(_) | Function::Reduce(_), [items]) => {
                self.push_elements(items, name)?;
                self.reduce(function, name, first, span)?
            }
            (Function::Dot, [a, b]) => self.dot(a, b, span)?,
            (Function::AllDifferent, [items]) => {
                let count = self.push_elements(items, name)?;
                self.count_turns(count * count, span)?;
                let items = self.frame.operands.split_off(first);
                self.formula().all_different(&items)
            }
            (Function::Range, _) => return self.range(arguments, span),
            (Function::Unsatisfied, [clauses, units]) => self.unsatisfied(clauses, units, span)?,
            (Function::LogPotential, [factors, units]) => self.log_potential(factors, units, span)?,
            _ => unreachable!("the arguments fit the signature of `{name}`"),
        }))
    }

    fn range(&mut self, arguments: &[(Value, Span)], span: Span) -> Option<Value> {
        let mut numbers = [0.0, 0.0, 1.0];
        for (number, argument) in numbers[usize::from(arguments.len() == 1)..].iter_mut().zip(arguments) {
            *number = self.range_number(argument)?;
        }
        let [from, to, step] = numbers;
        if step == 0.0 {
            return self.fail(Code::Range, span, "the step of this range is 0", "give a step above or below 0");
        }
        Some(Value::Range { from, step, length: ((to - from) / step).ceil().max(0.0) as usize })
    }

    pub fn range_number(&mut self, (item, span): &(Value, Span)) -> Option<f64> {
        let Some(end) = self.scalar_of(item.clone(), *span)?.as_constant() else {
            let help = "loop over every value that it could reach, and multiply by a comparison";
            return self.fail(Code::Type, *span, "a range may not depend on the units", help);
        };
        self.whole(end, "each number of a range", *span)
    }

    /// Pushes each of the item's elements onto the operands, and returns their number.
    fn push_elements(&mut self, (item, span): &(Value, Span), callee: &str) -> Option<usize> {
        let Some(length) = self.length(item) else {
            let message = format!(
                "`{callee}` takes a layer, a row, a list or a loop, and this is {}",
                item.describe_in_formula()
            );
            return self.fail(Code::Type, *span, message, "write it like `sum(x)` or `sum(x[i] for i in range(n))`");
        };
        self.count_turns(length, *span)?;
        for index in 0..length {
            let element = self.element(item, index, *span).and_then(|element| self.scalar_of(element, *span))?;
            self.frame.operands.push(element);
        }
        Some(length)
    }

    /// Replaces the operands from `first` on with one.
    pub fn reduce(&mut self, function: Function, name: &str, first: usize, span: Span) -> Option<Operand> {
        let formula = &mut self.scope.draft.formula;
        let items = &mut self.frame.operands[first..];
        let result = match function {
            Function::Reduce(Reduction::Sum) => formula.sum(items),
            Function::Reduce(Reduction::Product) => formula.product(items),
            _ if items.is_empty() => {
                return self.fail(
                    Code::Range,
                    span,
                    format!("this is the `{name}` of no items"),
                    "check the loop's range and its `if`",
                );
            }
            Function::Extreme(function) => {
                // In a balanced tree, a change to one item touches few nodes.
                for step in (0..items.len().next_power_of_two().ilog2()).map(|level| 1 << level) {
                    for index in (step..items.len()).step_by(2 * step) {
                        items[index - step] = formula.binary(function, items[index - step], items[index]);
                    }
                }
                items[0]
            }
            _ => {
                let sum = formula.sum(items);
                formula.binary(Binary::Divide, sum, Operand::constant(items.len() as f64))
            }
        };
        self.frame.operands.truncate(first);
        self.not_nan(result, span, || format!("this `{name}`"))
    }

    fn dot(&mut self, a: &(Value, Span), b: &(Value, Span), span: Span) -> Option<Operand> {
        let first = self.frame.operands.len();
        let length = self.push_elements(a, "dot")?;
        let other = self.push_elements(b, "dot")?;
        if length != other {
            let message =
                format!("`dot` needs two of one length, and these have {} and {}", grouped(length), grouped(other));
            return self.fail(
                Code::Shape,
                span,
                message,
                "for one row of data, write `d[i, :]`, or loop with `for row in d`",
            );
        }
        for index in first..first + length {
            let pair = [self.frame.operands[index], self.frame.operands[index + length]];
            self.frame.operands[index] = self.formula().product(&pair);
        }
        self.frame.operands.truncate(first + length);
        self.reduce(Function::Reduce(Reduction::Sum), "dot", first, span)
    }
}
