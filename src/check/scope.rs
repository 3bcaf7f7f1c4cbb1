//! The user's names.

use std::collections::{BTreeMap, BTreeSet};

use super::builtins::{Builtin, Kind};
use super::value::Value;
use super::{Checker, Setting};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::syntax::{Call, Name, Statement};
use crate::wording::closest;

/// Past this many messages, the search for a likely spelling is not worth its time.
const MOST_SUGGESTIONS: usize = 100;

pub struct Scope {
    bindings: BTreeMap<String, Binding>,
    /// Every name that the spec defines, above or below.
    anywhere: BTreeSet<String>,
    used: BTreeSet<String>,
    /// The words of statements that did not parse, any of which may have been meant as a definition.
    doubtful: BTreeSet<String>,
}

struct Binding {
    /// `None` if its definition has an error.
    value: Option<Value>,
    span: Span,
}

impl Scope {
    pub fn new(statements: &[Statement]) -> Self {
        let anywhere = statements.iter().filter_map(Statement::defined_name).map(|name| name.text.clone()).collect();
        Self { bindings: BTreeMap::new(), anywhere, used: BTreeSet::new(), doubtful: BTreeSet::new() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.bindings.contains_key(name)
    }

    pub fn span_of(&self, name: &str) -> Option<Span> {
        self.bindings.get(name).map(|binding| binding.span)
    }

    pub fn mark_used(&mut self, name: &str) {
        self.used.insert(name.into());
    }
}

impl Checker<'_> {
    pub(super) fn define(&mut self, name: &Name, value: Option<Value>) {
        let text = &name.text;
        if ["true", "false", "inf"].contains(&text.as_str()) {
            self.fail::<()>(
                Code::Duplicate,
                name.span,
                format!("`{text}` is a value, not a name"),
                "choose another name",
            );
        } else if self.scope.has(text) {
            let help = "a name is defined once; choose another for this one";
            self.fail::<()>(Code::Duplicate, name.span, format!("`{text}` is already defined"), help);
        } else {
            self.scope.bindings.insert(text.clone(), Binding { value, span: name.span });
        }
    }

    pub(super) fn broken(&mut self, defines: Option<&Name>, words: &[String]) {
        self.scope.used.extend(words.iter().cloned());
        match defines {
            Some(name) => self.define(name, None),
            None => self.scope.doubtful.extend(words.get(1).cloned()),
        }
        let keyword = words.first().map_or("", String::as_str);
        self.is_graph_whole &= ["param", "data", "schedule", "learn", "evaluate", "simulate"].contains(&keyword);
    }

    /// A bare word is the user's if it is defined, and otherwise a built-in that needs no arguments.
    pub(super) fn look_up(&mut self, name: &Name) -> Option<Value> {
        let text = name.text.as_str();
        self.scope.mark_used(text);
        if let Some(binding) = self.scope.bindings.get(text) {
            return binding.value.clone();
        }
        let builtin = Builtin::find(text, Kind::is_value);
        if builtin.is_some_and(|builtin| builtin.parameters.is_empty()) {
            return self.call(&Call { name: name.clone(), arguments: Vec::new(), span: name.span });
        }
        if self.scope.doubtful.contains(text) {
            return None;
        }
        let known = self.scope.bindings.keys().map(String::as_str).chain(["anneal", "true", "false", "inf"]);
        let likely =
            (self.diagnostics.len() < MOST_SUGGESTIONS).then(|| closest(text, known).map(String::from)).flatten();
        let help = match (builtin, likely) {
            _ if self.scope.anywhere.contains(text) => {
                "a name is defined before its use; move its definition up".into()
            }
            (Some(builtin), _) => format!("the built-in is called with brackets: `{}`", builtin.usage()),
            (None, Some(likely)) => {
                self.scope.mark_used(&likely);
                format!("did you mean `{likely}`?")
            }
            (None, None) => "define it above, with `param`, `data`, `units`, `connect` or `schedule`".into(),
        };
        self.fail(Code::UnknownName, name.span, format!("`{text}` is not defined here"), help)
    }

    pub(super) fn warn_of_unused(&mut self) {
        let is_set = |name: &str| {
            self.context.overrides.iter().any(|given| given.name == name && matches!(given.setting, Setting::Typed(_)))
        };
        for (name, binding) in self.scope.bindings.iter().filter(|(name, _)| !self.scope.used.contains(*name)) {
            let (what, remedy) = match binding.value {
                Some(Value::Layer(_)) => ("layer", "connect it, give it a `bias` term".into()),
                Some(Value::Connection(_)) => ("connection", format!("add `coupling({name})` to the energy")),
                Some(Value::Data(_) | Value::Graph(_)) => ("data set", "use it in a step or a shape".into()),
                Some(Value::Schedule(_)) => ("schedule", format!("give a step `temperature = {name}`")),
                Some(_) if is_set(name) => ("parameter", "--set changes nothing until it is used; use it".into()),
                _ => continue,
            };
            let message = format!("nothing uses the {what} `{name}`");
            self.diagnostics.push(Diagnostic::new(
                Code::Unused,
                binding.span,
                message,
                format!("{remedy}, or remove it"),
            ));
        }
    }
}
