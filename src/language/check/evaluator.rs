//! Evaluates the expressions and calls of one statement.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::Graph;
use ebmc_core::wording::{closest, suggestion};

use super::arguments::{Argument, Arguments};
use super::arithmetic::{apply, negate, single_unit};
use super::binding::{bind_arguments, match_arguments};
use super::builtins::{self, Builtin, Env, LearnRule, Table};
use super::coerce::coerce;
use super::diagnostics::collect_all;
use super::formula::{self, Draft, Function, Host};
use super::loader::Loader;
use super::scope::Scope;
use super::signature::{Parameter, Type};
use super::value::{Located, Value};
use crate::syntax::{Call, Expr, ExprKind, Name, Operator};

/// A hint lists the built-ins that would be valid only if there are at most this many.
const MAX_LISTED_NAMES: usize = 10;

/// Names that users try, each with the built-in that they need. The nearest spelling would mislead them.
const OTHER_NAMES: [(&str, &str, &str); 3] = [
    ("integer", "categorical", "a `categorical(k)` unit holds a whole number from 0 to k - 1"),
    ("log", "ln", "the natural logarithm is `ln`"),
    ("maximize", "minimize", "write `minimize`, and put a minus in front of the energy"),
];

pub struct Evaluator<'a> {
    scope: &'a mut Scope,
    pub env: Env<'a>,
}

impl<'a> Evaluator<'a> {
    /// The statement's random data is keyed by `key_name`, so that it does not depend on the other statements.
    pub fn new(key_name: &str, scope: &'a mut Scope, graph: &'a Graph, loader: Loader<'a>) -> Self {
        let key = loader.context.seed.child(key_name);
        Self { scope, env: Env { graph, loader, diagnostics: loader.diagnostics, key, draws: 0 } }
    }

    pub fn for_definition(name: &Name, scope: &'a mut Scope, graph: &'a Graph, loader: Loader<'a>) -> Self {
        Self::new(&format!("define {}", name.text), scope, graph, loader)
    }

    pub fn for_step(name: &str, scope: &'a mut Scope, graph: &'a Graph, loader: Loader<'a>) -> Self {
        let key = loader.context.step_seed.child(&format!("step {name}"));
        Self { scope, env: Env { graph, loader, diagnostics: loader.diagnostics, key, draws: 0 } }
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Option<Located> {
        let value = match &expr.kind {
            ExprKind::Number(value) => Value::Number(*value),
            ExprKind::Bool(value) => Value::Bool(*value),
            ExprKind::Text(text) => Value::text(text, self.env.loader.context.folder),
            ExprKind::Unknown => Value::Unknown,
            ExprKind::Name(name) => self.look_up(name)?,
            ExprKind::Call(call) if builtins::FORMULA_FUNCTIONS.find(&call.name.text).is_none() => self.call(call)?,
            ExprKind::List(items) => Value::List(collect_all(items.iter().map(|item| self.evaluate(item)))?.into()),
            ExprKind::Map(entries) => self.map(entries)?,
            ExprKind::Infix(first, rest) => self.infix(first, rest)?,
            ExprKind::Power(operands) => self.power(operands, expr.span)?,
            ExprKind::Call(_)
            | ExprKind::Index(..)
            | ExprKind::Compare(..)
            | ExprKind::Not(..)
            | ExprKind::And(_)
            | ExprKind::Or(_)
            | ExprKind::Comprehension(..) => formula::evaluate(expr, self)?,
        };
        Some(Located { value, span: expr.span })
    }

    /// A layer of one unit stands for that unit.
    pub fn evaluate_energy(&mut self, expr: &Expr) -> Option<Value> {
        Some(single_unit(self.evaluate(expr)?.value, expr.span, &mut self.scope.draft, &self.env))
    }

    pub fn evaluate_as(&mut self, wanted: Type, expr: &Expr, name: &str) -> Option<Located> {
        coerce(wanted, self.evaluate(expr)?, name, self.env.loader)
    }

    pub fn evaluate_quietly(&mut self, expr: &Expr) -> Option<Located> {
        self.env.diagnostics.suppress(|| self.evaluate(expr))
    }

    /// Finds the called built-in in a table, and checks the call against its signature.
    pub fn bind<L: Copy>(&mut self, call: &Call, table: &'static Table<L>) -> Option<(L, Arguments)> {
        self.bind_among(call, table.entries.iter(), &[], table.category.noun)
    }

    fn bind_among<L: Copy + 'static>(
        &mut self,
        call: &Call,
        candidates: impl Iterator<Item = &'static Builtin<L>> + Clone,
        others: &[&str],
        expected: &str,
    ) -> Option<(L, Arguments)> {
        let name = &call.name.text;
        if let Some(builtin) = candidates.clone().find(|builtin| builtin.signature.name == name) {
            let loader = self.env.loader;
            let evaluate = |parameter: Option<&Parameter>, expr: &Expr| match parameter {
                Some(parameter) => self.with_child_key(parameter.name, |this| this.argument(parameter, expr)),
                None => self.mark_names_used(expr),
            };
            let arguments = bind_arguments(&builtin.signature, &call.arguments, call.span, loader, evaluate)?;
            return Some((builtin.lowering, arguments));
        }
        for argument in &call.arguments {
            self.mark_names_used(&argument.value);
        }
        let names: Vec<&str> = candidates.map(|builtin| builtin.signature.name).chain(others.iter().copied()).collect();
        let help = if let Some((category, _)) = builtins::signatures().find(|(_, signature)| signature.name == name) {
            format!("`{name}` is {}", category.noun)
        } else if let Some((_, _, help)) =
            OTHER_NAMES.iter().find(|(other, ours, _)| other == name && names.contains(ours))
        {
            help.to_string()
        } else if names.len() > MAX_LISTED_NAMES && closest(name, names.iter().copied()).is_none() {
            "the reference page lists every built-in".into()
        } else {
            suggestion(name, &names, "write")
        };
        self.env.diagnostics.fail(Code::UnknownName, call.name.span, format!("`{name}` is not {expected}"), help)
    }

    /// For an argument that an error leaves without a parameter. Its names must not be reported as unused.
    fn mark_names_used(&mut self, expr: &Expr) -> Option<Argument> {
        self.evaluate_quietly(expr);
        None
    }

    fn argument(&mut self, parameter: &Parameter, expr: &Expr) -> Option<Argument> {
        let words = match parameter.accepts {
            Type::GradientRule => return self.gradient_rule(expr),
            Type::CountOrAuto(_) if self.scope.has("auto") => Vec::new(),
            accepts => accepts.words(),
        };
        if let ExprKind::Name(name) = &expr.kind {
            if let Some(word) = words.iter().find(|word| **word == name.text) {
                return Some(Argument::Value(Located { value: Value::Choice(word), span: expr.span }));
            }
            if matches!(parameter.accepts, Type::Choice(_) | Type::ChoiceOrText(_) | Type::Order(_))
                && !self.scope.has(&name.text)
            {
                let message = format!("`{}` cannot be `{}` here", parameter.name, name.text);
                let help = suggestion(&name.text, &words, "write");
                return self.env.diagnostics.fail(Code::Argument, expr.span, message, help);
            }
        }
        self.evaluate_as(parameter.accepts, expr, parameter.name).map(Argument::Value)
    }

    fn gradient_rule(&mut self, expr: &Expr) -> Option<Argument> {
        let bound = match &expr.kind {
            ExprKind::Call(call) => Some(self.bind(call, &builtins::LEARN_RULES)?),
            ExprKind::Name(name) => Some(self.bind(&Call::bare(name), &builtins::LEARN_RULES)?),
            _ => None,
        };
        if let Some((LearnRule::Gradient(rule), arguments)) = bound {
            return Some(Argument::Rule(rule, arguments));
        }
        let help = "write it like `layerwise(pcd(epochs = 30))`";
        self.env.diagnostics.fail(Code::Type, expr.span, "this is not a gradient rule", help)
    }

    fn call(&mut self, call: &Call) -> Option<Value> {
        let functions: Vec<&str> =
            builtins::FORMULA_FUNCTIONS.signatures().map(|(_, signature)| signature.name).collect();
        let (lower, arguments) =
            self.bind_among(call, builtins::values(), &functions, "a built-in that gives a value")?;
        lower(&arguments, &mut self.env)
    }

    /// A bare name refers to the user's definition if there is one, or else to a built-in without parameters.
    fn look_up(&mut self, name: &Name) -> Option<Value> {
        if let Some(value) = self.scope.resolve(&name.text) {
            self.scope.draft.note_use(&name.text);
            return value;
        }
        let functions = builtins::FORMULA_FUNCTIONS.entries.iter().map(|builtin| &builtin.signature);
        match builtins::values()
            .map(|builtin| &builtin.signature)
            .chain(functions)
            .find(|signature| signature.name == name.text)
        {
            Some(signature) if signature.parameters.is_empty() => self.call(&Call::bare(name)),
            signature => self.scope.refuse_undefined(name, signature, self.env.diagnostics),
        }
    }

    fn map(&mut self, entries: &[(Name, Expr)]) -> Option<Value> {
        let entries = entries.iter().enumerate().map(|(index, (name, expr))| {
            let key = self.look_up(name);
            let value = self.with_child_key(&name.text, |this| this.evaluate(expr));
            if entries[..index].iter().any(|(earlier, _)| earlier.text == name.text) {
                let message = format!("`{}` is in this map twice", name.text);
                return self.env.diagnostics.fail(Code::Duplicate, name.span, message, "remove one");
            }
            match key? {
                Value::Layer(layer) => Some((layer, value?)),
                other => {
                    let message = format!("the keys of a map are layers, and `{}` is {}", name.text, other.describe());
                    self.env.diagnostics.fail(Code::Type, name.span, message, "write it like `{v: cues}`")
                }
            }
        });
        Some(Value::Map(collect_all(entries)?.into()))
    }

    fn infix(&mut self, first: &Expr, rest: &[(Operator, Expr)]) -> Option<Value> {
        let mut result = self.evaluate(first).map(|located| located.value);
        for (operator, operand) in rest {
            result = result.zip(self.evaluate(operand)).and_then(|(left, right)| {
                apply(*operator, left, right.value, first.span.to(operand.span), &mut self.scope.draft, &self.env)
            });
        }
        result
    }

    fn power(&mut self, operands: &[(bool, Expr)], span: Span) -> Option<Value> {
        let values = collect_all(operands.iter().map(|(_, operand)| self.evaluate(operand)))?;
        let mut exponent = None;
        for (Located { mut value, .. }, (is_negated, _)) in values.into_iter().zip(operands).rev() {
            if let Some(exponent) = exponent {
                value = apply(Operator::Raise, value, exponent, span, &mut self.scope.draft, &self.env)?;
            }
            exponent = Some(if *is_negated { negate(value, span, &mut self.scope.draft, &self.env)? } else { value });
        }
        exponent
    }

    /// Keys the random data within `evaluate` by one more name, so that it does not depend on the other arguments.
    fn with_child_key<T>(&mut self, name: &str, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.env.key, self.env.draws);
        (self.env.key, self.env.draws) = (self.env.key.child(name), 0);
        let result = evaluate(self);
        (self.env.key, self.env.draws) = outer;
        result
    }
}

impl<'a> Host<'a> for Evaluator<'a> {
    fn evaluate_with(&mut self, expr: &Expr, locals: Vec<(String, Value)>) -> Option<Located> {
        let outer = self.scope.locals.len();
        self.scope.locals.extend(locals);
        let located = self.evaluate(expr);
        self.scope.locals.truncate(outer);
        located
    }

    fn function<'e>(&mut self, call: &'e Call) -> Option<(Function, Option<Vec<&'e Expr>>)> {
        let builtin = builtins::FORMULA_FUNCTIONS.find(&call.name.text)?;
        Some((builtin.lowering, match_arguments(&builtin.signature, call, self.env.diagnostics)))
    }

    #[inline]
    fn draft(&mut self) -> &mut Draft {
        &mut self.scope.draft
    }

    fn env(&mut self) -> &mut Env<'a> {
        &mut self.env
    }
}
