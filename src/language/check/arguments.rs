//! The checked arguments of a call, and the typed declarations by which a built-in gets them.

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::GradientRule;

use super::signature::{Choices, Parameter, Presence, Type};
use super::value::{Located, Value};

/// The arguments have the types that the built-in's signature declares, and its constant defaults are filled in.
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

/// What a user may write, and the `T` that a built-in then gets.
pub struct ArgumentType<T: 'static> {
    pub accepts: Type,
    pub choices: Choices<T>,
    /// For whatever else `accepts` lets through.
    pub read: fn(&Argument) -> Option<T>,
}

/// A parameter, with the type of its value. A signature lists it, and the built-in's code gets the argument by it.
pub struct Declared<T: 'static, const IS_ALWAYS_GIVEN: bool> {
    pub parameter: Parameter,
    takes: ArgumentType<T>,
}

/// It is required, or has a constant default.
pub type Always<T> = Declared<T, true>;
pub type Maybe<T> = Declared<T, false>;

impl<T, const IS_ALWAYS_GIVEN: bool> Declared<T, IS_ALWAYS_GIVEN> {
    pub const fn new(name: &'static str, takes: ArgumentType<T>, presence: Presence, doc: &'static str) -> Self {
        assert!(!IS_ALWAYS_GIVEN || presence.is_always_given(), "an argument that may be left out is a `Maybe`");
        Self { parameter: Parameter { name, accepts: takes.accepts, presence, doc }, takes }
    }

    /// For a rule that shares the argument, and has a default of its own.
    pub const fn with_presence(self, presence: Presence) -> Self {
        Self::new(self.parameter.name, self.takes, presence, self.parameter.doc)
    }

    pub const fn with_doc(self, doc: &'static str) -> Self {
        Self::new(self.parameter.name, self.takes, self.parameter.presence, doc)
    }
}

impl Argument {
    pub fn located(&self) -> Option<&Located> {
        match self {
            Self::Value(located) => Some(located),
            Self::Rule(..) => None,
        }
    }
}

impl Arguments {
    /// Code that several built-ins share uses [`optional`](Self::optional) for an argument that only some of them take.
    pub fn get<T: Clone>(&self, declared: Always<T>) -> T {
        self.optional(declared).expect("the built-in's signature lists this declaration")
    }

    pub fn optional<T: Clone, const A: bool>(&self, declared: Declared<T, A>) -> Option<T> {
        self.each(declared).next().map(|(value, _)| value)
    }

    pub fn has<T: Clone>(&self, declared: Maybe<T>) -> bool {
        self.optional(declared).is_some()
    }

    /// The span of an argument, or of the whole call if it was not given.
    pub fn span_of<T: Clone, const A: bool>(&self, declared: Declared<T, A>) -> Span {
        self.each(declared).next().map_or(self.span, |(_, span)| span)
    }

    /// Each value of an argument that may be repeated.
    pub fn each<T: Clone, const A: bool>(&self, declared: Declared<T, A>) -> impl Iterator<Item = (T, Span)> {
        let Declared { parameter, takes } = declared;
        let given = self.given.iter().filter(move |(name, _)| *name == parameter.name);
        given.filter_map(move |(_, argument)| {
            let located = argument.located();
            let word = located.and_then(|located| chosen(takes.choices, &located.value));
            let value = word.or_else(|| (takes.read)(argument))?;
            Some((value, located.map_or(self.span, |located| located.span)))
        })
    }

    pub fn values(&self) -> impl Iterator<Item = (&'static str, &Located)> {
        self.given.iter().filter_map(|(name, argument)| Some((*name, argument.located()?)))
    }

    pub fn replace(&mut self, declared: Always<Located>, value: Located) {
        self.given.insert(0, (declared.parameter.name, Argument::Value(value)));
    }
}

/// What a value stands for, if it is one of these words.
pub fn chosen<T: Clone>(choices: Choices<T>, value: &Value) -> Option<T> {
    let Value::Choice(written) = value else { return None };
    choices.iter().find(|(word, _)| word == written).map(|(_, meaning)| meaning.clone())
}
