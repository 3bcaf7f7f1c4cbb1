//! The checked arguments of a call.

use std::rc::Rc;
use std::sync::Arc;

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::{ConnectionId, GradientRule, LayerId, Temperature};

use super::loader::{LazyData, LazyGraph};
use super::signature::Choices;
use super::value::{Located, Text, Value};

/// The arguments have the types that the built-in's signature declares, and its constant defaults are filled in. A
/// getter panics if it disagrees with the signature, which is a bug in ebmc.
#[derive(Clone)]
pub struct Arguments {
    /// The built-in's name, for messages.
    pub callee: &'static str,
    pub span: Span,
    /// In the order of the signature.
    pub given: Vec<(&'static str, Argument)>,
}

#[derive(Clone)]
pub enum Argument {
    Value(Located),
    /// The `pcd(...)` in `layerwise(pcd(...))`.
    Rule(GradientRule, Arguments),
}

macro_rules! getter {
    ($getter:ident -> $type:ty: $pattern:pat => $result:expr) => {
        pub fn $getter(&self, name: &str) -> $type {
            match self.get(name).map(|located| &located.value) {
                Some($pattern) => $result,
                _ => self.mismatch(name),
            }
        }
    };
}

impl Arguments {
    getter!(number -> f64: Value::Number(value) => *value);
    getter!(count -> usize: Value::Number(value) => *value as usize);
    getter!(flag -> bool: Value::Bool(value) => *value);
    getter!(text -> &Text: Value::Text(text) => text);
    getter!(word -> &'static str: Value::Choice(word) => word);
    getter!(layer -> LayerId: Value::Layer(layer) => *layer);
    getter!(connection -> ConnectionId: Value::Connection(connection) => *connection);
    getter!(data -> Rc<LazyData>: Value::Data(data) => data.clone());
    getter!(graph -> Rc<LazyGraph>: Value::Graph(graph) => graph.clone());
    getter!(temperature -> Temperature: Value::Schedule(schedule) => schedule.clone());
    getter!(list -> &[Located]: Value::List(items) => items);
    getter!(numbers -> Arc<[f64]>: Value::List(items) => items.iter().filter_map(Located::number).collect());

    pub fn choice<T: Clone>(&self, name: &str, choices: Choices<T>) -> T {
        let chosen = choices.iter().find(|(word, _)| *word == self.word(name));
        chosen.unwrap_or_else(|| self.mismatch(name)).1.clone()
    }

    pub fn rule(&self, name: &str) -> (GradientRule, &Self) {
        match self.given.iter().find(|(given, _)| *given == name) {
            Some((_, Argument::Rule(rule, arguments))) => (*rule, arguments),
            _ => self.mismatch(name),
        }
    }

    /// Applies `getter` if the argument was given.
    pub fn optional<'a, T>(&'a self, name: &str, getter: impl FnOnce(&'a Self, &str) -> T) -> Option<T> {
        self.get(name).map(|_| getter(self, name))
    }

    pub fn optional_choice<T: Copy>(&self, name: &str, choices: Choices<T>) -> Option<T> {
        self.get(name).map(|_| self.choice(name, choices))
    }

    pub fn get(&self, name: &str) -> Option<&Located> {
        self.values().find(|(given, _)| *given == name).map(|(_, located)| located)
    }

    pub fn values(&self) -> impl Iterator<Item = (&'static str, &Located)> {
        self.given.iter().filter_map(|(name, argument)| match argument {
            Argument::Value(located) => Some((*name, located)),
            Argument::Rule(..) => None,
        })
    }

    pub fn replace(&mut self, name: &'static str, value: Located) {
        self.given.insert(0, (name, Argument::Value(value)));
    }

    /// The span of an argument, or of the whole call if it was not given.
    pub fn span_of(&self, name: &str) -> Span {
        self.get(name).map_or(self.span, |located| located.span)
    }

    fn mismatch(&self, name: &str) -> ! {
        unreachable!("the signature of `{}` gives `{name}` another type", self.callee)
    }
}
