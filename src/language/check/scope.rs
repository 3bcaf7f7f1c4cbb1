//! The symbol table: the names that a spec defines, and which of them are used.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::wording::closest;

use super::diagnostics::Diagnostics;
use super::formula::Draft;
use super::overrides::{Override, Setting};
use super::signature::Signature;
use super::value::Value;
use crate::syntax::{Expr, Name, Statement};

/// After this many diagnostics, the search for a likely spelling is skipped to save time.
const MAX_SUGGESTIONS: usize = 100;

#[derive(Default)]
pub struct Scope {
    /// The formulas that values refer to.
    pub draft: Draft,
    /// Loop variables, which hide the other names.
    pub locals: Vec<(Rc<str>, Value)>,
    /// The names of the `simulate` steps so far.
    pub simulations: BTreeSet<String>,
    bindings: BTreeMap<String, Binding>,
    /// Every name that the spec defines, including those below the current statement.
    all_names: BTreeSet<String>,
    used: BTreeSet<String>,
    /// Names that a statement with a syntax error may have been meant to define.
    possibly_defined: BTreeSet<String>,
}

struct Binding {
    /// `None` if its definition has an error.
    value: Option<Value>,
    span: Span,
}

impl Scope {
    pub fn new(statements: &[Statement]) -> Self {
        let all_names = statements.iter().filter_map(Statement::defined_name).map(|name| name.text.clone()).collect();
        Self { all_names, ..Self::default() }
    }

    pub fn has(&self, name: &str) -> bool {
        self.bindings.contains_key(name)
    }

    pub fn span_of(&self, name: &str) -> Option<Span> {
        self.bindings.get(name).map(|binding| binding.span)
    }

    /// Each name whose definition has no error.
    pub fn values(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.bindings.iter().filter_map(|(name, binding)| Some((name.as_str(), binding.value.as_ref()?)))
    }

    pub fn is_used(&self, name: &str) -> bool {
        self.used.contains(name)
    }

    pub fn mark_used(&mut self, name: &str) {
        self.used.insert(name.into());
    }

    /// For an expression that is not evaluated.
    pub fn mark_mentioned(&mut self, expr: &Expr) {
        self.used.extend(self.bindings.keys().filter(|name| expr.mentions(&|mentioned| mentioned == *name)).cloned());
    }

    /// Marks a name as used. Returns `None` if it is not defined, and `Some(None)` if its definition has an error.
    pub fn resolve(&mut self, name: &str) -> Option<Option<Value>> {
        if let Some((_, value)) = self.locals.iter().rfind(|(local, _)| **local == *name) {
            return Some(Some(value.clone()));
        }
        self.mark_used(name);
        self.bindings.get(name).map(|binding| binding.value.clone())
    }

    /// For a name that is used by being defined, as a measure's is.
    pub fn define_used(&mut self, name: &Name, value: Option<Value>, diagnostics: &Diagnostics) {
        self.mark_used(&name.text);
        self.define(name, value, diagnostics);
    }

    pub fn define(&mut self, Name { text, span }: &Name, value: Option<Value>, diagnostics: &Diagnostics) {
        if ["true", "false", "inf"].contains(&text.as_str()) {
            diagnostics.emit(Code::Duplicate, *span, format!("`{text}` is a value, not a name"), "choose another name");
        } else if self.has(text) {
            let help = "a name is defined once; choose another for this one";
            diagnostics.emit(Code::Duplicate, *span, format!("`{text}` is already defined"), help);
        } else {
            self.bindings.insert(text.clone(), Binding { value, span: *span });
        }
    }

    /// Prevents follow-on messages about the names in a statement that did not parse.
    pub fn add_invalid_statement(&mut self, defines: Option<&Name>, words: &[String], diagnostics: &Diagnostics) {
        self.used.extend(words.iter().cloned());
        match defines {
            Some(name) => self.define(name, None, diagnostics),
            None => self.possibly_defined.extend(words.get(1).cloned()),
        }
    }

    /// `builtin` is the built-in with the same name, if there is one.
    pub fn refuse_undefined(
        &mut self,
        name: &Name,
        builtin: Option<&Signature>,
        diagnostics: &Diagnostics,
    ) -> Option<Value> {
        let text = name.text.as_str();
        if self.possibly_defined.contains(text) {
            return None;
        }
        let likely = if diagnostics.count() < MAX_SUGGESTIONS { self.closest_name(text) } else { None };
        let help = match (builtin, likely) {
            _ if self.all_names.contains(text) => "a name is defined before its use; move its definition up".into(),
            (Some(builtin), _) => format!("the built-in is called with brackets: `{}`", builtin.usage()),
            (None, Some(likely)) => {
                self.mark_used(&likely);
                format!("did you mean `{likely}`?")
            }
            (None, None) => {
                "define it above, with `param`, `data`, `units`, `connect`, `weight`, `let` or `schedule`".into()
            }
        };
        diagnostics.fail(Code::UnknownName, name.span, format!("`{text}` is not defined here"), help)
    }

    fn closest_name(&self, text: &str) -> Option<String> {
        let known = self.bindings.keys().map(String::as_str).chain(["anneal", "true", "false", "inf"]);
        closest(text, known).map(String::from)
    }

    pub fn warn_of_unused(&self, overrides: &[Override], diagnostics: &Diagnostics) {
        let is_set =
            |name: &str| overrides.iter().any(|given| given.name == name && matches!(given.setting, Setting::Typed(_)));
        for (name, binding) in self.bindings.iter().filter(|(name, _)| !self.used.contains(*name)) {
            let (what, remedy) = match binding.value {
                Some(Value::Layer(_)) => ("layer", "connect it, give it a `bias` term".into()),
                Some(Value::Weight(_)) => ("weight", "use it in the energy".into()),
                Some(Value::Connection(_)) => ("connection", format!("add `coupling({name})` to the energy")),
                Some(Value::Data(_) | Value::Graph(_) | Value::Clauses(_) | Value::Factors(_)) => {
                    ("data set", "use it in a step or a shape".into())
                }
                Some(Value::Schedule(..)) => {
                    ("schedule", format!("make it a factor in the energy, give a step `temperature = {name}`"))
                }
                Some(_) if is_set(name) => ("parameter", "--set changes nothing until it is used; use it".into()),
                _ => continue,
            };
            let message = format!("nothing uses the {what} `{name}`");
            diagnostics.emit(Code::Unused, binding.span, message, format!("{remedy}, or remove it"));
        }
    }
}
