//! Matches a call's arguments with the table of built-ins.

use std::rc::Rc;
use std::sync::Arc;

use super::builtins::{Builtin, Kind, Need, Parameter, Type};
use super::data::LazyData;
use super::value::{Located, Text, Value};
use super::{Checker, all};
use crate::diagnostic::{Code, Span};
use crate::graph::{LayerId, Temperature};
use crate::syntax::{Argument, Call, Expr, ExprKind};
use crate::wording::{closest, suggestion};

/// Arguments that have the types in the table, with its defaults filled in. Asking for any other is a bug in ebmc.
pub struct Arguments {
    pub builtin: &'static Builtin,
    pub span: Span,
    given: Vec<(&'static str, Located)>,
}

macro_rules! getter {
    ($getter:ident -> $type:ty: $pattern:pat => $result:expr) => {
        pub fn $getter(&self, name: &str) -> $type {
            match self.get(name).map(|located| &located.value) {
                Some($pattern) => $result,
                _ => unreachable!("the table gives `{name}` of `{}` another type", self.builtin.name),
            }
        }
    };
}

impl Arguments {
    getter!(number -> f64: Value::Number(value) => *value);
    getter!(count -> usize: Value::Number(value) => *value as usize);
    getter!(flag -> bool: Value::Bool(value) => *value);
    getter!(text -> &Text: Value::Text(text) => text);
    getter!(choice -> &'static str: Value::Choice(word) => word);
    getter!(layer -> LayerId: Value::Layer(layer) => *layer);
    getter!(connection -> usize: Value::Connection(connection) => *connection);
    getter!(data -> Rc<LazyData>: Value::Data(data) => data.clone());
    getter!(rule -> Rc<Self>: Value::Rule(rule) => rule.clone());
    getter!(temperature -> Temperature: Value::Schedule(schedule) => schedule.clone());
    getter!(numbers -> Arc<[f64]>: Value::List(items) => items.iter().filter_map(Located::number).collect());

    pub fn get(&self, name: &str) -> Option<&Located> {
        self.given.iter().find(|(given, _)| *given == name).map(|(_, located)| located)
    }

    /// `getter` for an argument whose default is derived.
    pub fn optional<'a, T>(&'a self, name: &str, getter: fn(&'a Self, &str) -> T) -> Option<T> {
        self.get(name).map(|_| getter(self, name))
    }

    pub fn replace(&mut self, name: &'static str, value: Located) {
        self.given.insert(0, (name, value));
    }

    pub fn span_of(&self, name: &str) -> Span {
        self.get(name).map_or(self.span, |located| located.span)
    }

    /// Every argument that is a layer, in the table's order.
    pub fn layers(&self) -> impl Iterator<Item = (LayerId, Span)> {
        self.given.iter().filter_map(|(_, located)| match located.value {
            Value::Layer(layer) => Some((layer, located.span)),
            _ => None,
        })
    }
}

impl Checker<'_> {
    /// Finds the built-in that a call names, among the kinds that may stand there, and checks the call against it.
    pub(super) fn bind(&mut self, call: &Call, is_wanted: impl Fn(Kind) -> bool, wanted: &str) -> Option<Arguments> {
        let name = &call.name.text;
        if let Some(builtin) = Builtin::find(name, &is_wanted) {
            return self.arguments(builtin, call);
        }
        call.arguments.iter().for_each(|argument| self.skim(&argument.value));
        let names = Builtin::names(is_wanted);
        let help = match (Builtin::find(name, |_| true), closest(name, names.iter().copied())) {
            (Some(other), _) => format!("`{name}` is {}", other.kind.describe()),

            (None, None) if names.len() > 10 => "the reference page lists every built-in".into(),
            (None, _) => suggestion(name, &names, "write"),
        };
        self.fail(Code::UnknownName, call.name.span, format!("`{name}` is not {wanted}"), help)
    }

    /// Marks the names in an expression as used, when an error leaves no way to check it.
    fn skim(&mut self, expr: &Expr) {
        let reported = self.diagnostics.len();
        self.evaluate(expr);
        self.diagnostics.truncate(reported);
    }

    fn arguments(&mut self, builtin: &'static Builtin, call: &Call) -> Option<Arguments> {
        let mut matched: Vec<(&'static Parameter, Option<Located>)> = Vec::new();
        let mut is_whole = true;
        for argument in &call.arguments {
            let taken: Vec<&str> =
                matched.iter().rev().take(builtin.parameters.len()).map(|(taken, _)| taken.name).collect();
            match self.parameter_for(builtin, argument, &taken) {
                Some(parameter) => {
                    let value = self.keyed(parameter.name, |checker| checker.argument(parameter, &argument.value));
                    matched.push((parameter, value));
                }
                None => {
                    is_whole = false;
                    self.skim(&argument.value);
                }
            }
        }
        let mut given = Vec::new();
        let count = |name: &str| matched.iter().filter(|(parameter, _)| parameter.name == name).count();
        for parameter in builtin.parameters {
            let values = matched.iter().filter(|(other, _)| other.name == parameter.name);
            given.extend(values.map(|(_, value)| value.clone().map(|value| (parameter.name, value))));
            // A misspelt argument is probably the one that is missing.
            if is_whole && let Some(message) = shortfall(builtin, parameter, count) {
                let help = format!("write `{}`; `{}` is {}", builtin.usage(), parameter.name, parameter.describe());
                given.push(self.fail(Code::Argument, call.span, message, help));
            } else if let (0, Some(value)) = (count(parameter.name), default_of(parameter)) {
                given.push(
                    self.coerce(parameter.accepts, Located { value, span: call.span }, parameter.name)
                        .map(|value| (parameter.name, value)),
                );
            }
        }
        Some(Arguments { builtin, span: call.span, given: all(given.into_iter()).filter(|_| is_whole)? })
    }

    fn parameter_for(
        &mut self,
        builtin: &'static Builtin,
        argument: &Argument,
        taken: &[&str],
    ) -> Option<&'static Parameter> {
        let is_open =
            |parameter: &&Parameter| matches!(parameter.need, Need::Repeated(_)) || !taken.contains(&parameter.name);
        let names: Vec<&str> = builtin.parameters.iter().map(|parameter| parameter.name).collect();
        let Some(name) = &argument.name else {
            let mut open = builtin.parameters.iter().filter(is_open);
            let (message, help) = match (open.clone().find(|parameter| parameter.is_positional()), open.next()) {
                (Some(parameter), _) => return Some(parameter),
                (None, Some(next)) => (
                    "only required arguments may be given by position".into(),
                    format!("name it, as in `{} = ...`; `{}` takes {}", next.name, builtin.name, names.join(", ")),
                ),
                (None, None) => {
                    (format!("too many arguments for `{}`", builtin.name), format!("write `{}`", builtin.usage()))
                }
            };
            return self.fail(Code::Argument, argument.value.span, message, help);
        };
        let text = &name.text;
        match builtin.parameter(text) {
            Some(parameter) if is_open(&parameter) => Some(parameter),
            Some(_) => self.fail(Code::Argument, name.span, format!("`{text}` is given twice"), "remove one"),
            None => {
                let help = match (text.as_str(), builtin.parameter("temperature")) {
                    ("T" | "t" | "beta", Some(_)) => "write `temperature`, which is T, or 1 / beta".into(),
                    _ if names.is_empty() => "it takes none".into(),
                    _ => suggestion(text, &names, "it takes"),
                };
                self.fail(Code::Argument, name.span, format!("`{}` has no argument `{text}`", builtin.name), help)
            }
        }
    }

    fn inner_rule(&mut self, expr: &Expr) -> Option<Located> {
        let (message, help) = ("this is not a gradient rule", "write it like `layerwise(pcd(epochs = 30))`");
        let call = match &expr.kind {
            ExprKind::Call(call) => call,
            ExprKind::Name(name) => &Call { name: name.clone(), arguments: Vec::new(), span: name.span },
            _ => return self.fail(Code::Type, expr.span, message, help),
        };
        let rule = self.bind(call, |kind| kind == Kind::Learn, Kind::Learn.describe())?;
        if !["pcd", "cd", "exact"].contains(&rule.builtin.name) {
            return self.fail(Code::Type, expr.span, message, help);
        }
        Some(Located { value: Value::Rule(Rc::new(rule)), span: expr.span })
    }

    fn argument(&mut self, parameter: &Parameter, expr: &Expr) -> Option<Located> {
        let words = match parameter.accepts {
            Type::Rule => return self.inner_rule(expr),
            Type::Choice(words) => words,
            Type::Start => &["random"],
            _ => &[],
        };
        if let ExprKind::Name(name) = &expr.kind {
            if let Some(word) = words.iter().find(|word| **word == name.text) {
                return Some(Located { value: Value::Choice(word), span: expr.span });
            }
            if matches!(parameter.accepts, Type::Choice(_)) && !self.scope.has(&name.text) {
                let message = format!("`{}` cannot be `{}` here", parameter.name, name.text);
                return self.fail(Code::Argument, expr.span, message, suggestion(&name.text, words, "write"));
            }
        }
        let located = self.evaluate(expr)?;
        self.coerce(parameter.accepts, located, parameter.name)
    }
}

fn shortfall(builtin: &Builtin, parameter: &Parameter, count: impl Fn(&str) -> usize) -> Option<String> {
    let (callee, name) = (builtin.name, parameter.name);
    Some(match parameter.need {
        Need::Required | Need::Repeated(1) if count(name) == 0 => format!("`{callee}` needs `{name}`"),
        Need::Repeated(least) if count(name) < least => format!("`{callee}` needs at least {least} {name}s"),
        Need::RequiredUnless(other) if count(name) + count(other) != 1 => {
            format!("`{callee}` needs either `{name}` or `{other}`")
        }
        _ => return None,
    })
}

fn default_of(parameter: &Parameter) -> Option<Value> {
    match parameter.need {
        Need::Number(value) => Some(Value::Number(value)),
        Need::Bool(value) => Some(Value::Bool(value)),
        Need::Choice(word) => Some(Value::Choice(word)),
        _ => None,
    }
}
