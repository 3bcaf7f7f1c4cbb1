//! Names, maps, and the calls of built-ins other than the functions of formulas.

use ebmc_core::diagnostic::Code;
use ebmc_core::wording::{closest, suggestion};

use super::state::Interpreter;
use crate::check::arguments::{Argument, Arguments};
use crate::check::binding::bind_arguments;
use crate::check::builtins::{self, Builtin, BuiltinTable, Entry, Function, LearnRule};
use crate::check::coerce::coerce;
use crate::check::diagnostics::collect_all;
use crate::check::signature::{Parameter, Type};
use crate::check::value::{Located, Value};
use crate::syntax::{Call, Expr, ExprKind, Name};

/// A hint lists the built-ins that would be valid only if there are at most this many.
const MAX_LISTED_NAMES: usize = 10;

/// Names that users try, each with the built-in that they need. The nearest spelling would mislead them.
const OTHER_NAMES: [(&str, &str, &str); 2] = [
    ("log", "ln", "the natural logarithm is `ln`"),
    ("maximize", "minimize", "write `minimize`, and put a minus in front of the energy"),
];

impl Interpreter<'_> {
    pub fn evaluate_as(&mut self, wanted: Type, expr: &Expr, name: &str) -> Option<Located> {
        coerce(wanted, self.evaluate(expr)?, name, self.env.loader)
    }

    pub fn evaluate_quietly(&mut self, expr: &Expr) -> Option<Located> {
        self.env.diagnostics.suppress(|| self.evaluate(expr))
    }

    /// Finds the called built-in in a table, and checks the call against its signature.
    pub fn bind<L: Copy>(&mut self, call: &Call, table: &'static BuiltinTable<L>) -> Option<(L, Arguments)> {
        self.bind_among(call, table.entries.iter(), &[], table.category.noun)
    }

    fn bind_among<L: Copy + 'static>(
        &mut self,
        call: &Call,
        candidates: impl Iterator<Item = &'static Builtin<L>> + Clone,
        others: &[Builtin<Function>],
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
        let names: Vec<&str> = candidates
            .map(|builtin| builtin.signature.name)
            .chain(others.iter().map(|function| function.signature.name))
            .collect();
        let help = if let Some(entry) = Entry::find(name) {
            format!("`{name}` is {}", entry.category.noun)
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
        if let (Type::Start, ExprKind::Name(name)) = (parameter.accepts, &expr.kind)
            && !self.scope.has(&name.text)
            && self.scope.simulations.contains(&name.text)
        {
            return Some(Argument::Value(Located { value: Value::Step(name.text.as_str().into()), span: expr.span }));
        }
        let mut given = self.evaluate(expr)?;
        if let (Type::TermValues, Value::Schedule(..)) = (parameter.accepts, &given.value) {
            given.value = self.single_unit(given.value, expr.span)?;
        }
        coerce(parameter.accepts, given, parameter.name, self.env.loader).map(Argument::Value)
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

    pub fn call(&mut self, call: &Call) -> Option<Value> {
        let (lower, arguments) = self.bind_among(
            call,
            builtins::values(),
            builtins::FORMULA_FUNCTIONS.entries,
            "a built-in that gives a value",
        )?;
        match lower(&arguments, &mut self.env)? {
            Value::Tied(tied) => self.tied_term(&tied, call.span),
            value => Some(value),
        }
    }

    /// A bare name refers to the user's definition if there is one, or else to a built-in without parameters.
    pub fn look_up(&mut self, name: &Name) -> Option<Value> {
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

    pub fn map(&mut self, entries: &[(Name, Expr)]) -> Option<Value> {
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
}
