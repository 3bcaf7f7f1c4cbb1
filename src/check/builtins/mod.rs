//! The table of built-ins. It drives the checker, its suggestions and the reference page.

#[cfg(test)]
mod reference;
mod table;

pub use table::BUILTINS;

use crate::wording::{alternatives, number};

#[derive(Debug)]
pub struct Builtin {
    pub name: &'static str,
    pub kind: Kind,
    /// One line for the reference page.
    #[cfg_attr(not(test), expect(dead_code))]
    pub about: &'static str,
    pub parameters: &'static [Parameter],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    UnitType,
    Connectivity,
    Term,
    Distribution,
    Data,
    Function,
    Schedule,
    Learn,
    Evaluate,
    Simulate,
}

#[derive(Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub accepts: Type,
    pub need: Need,
    pub about: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Required,
    /// By position, at least this many times.
    Repeated(usize),
    /// By position or name, unless the argument named here is given instead.
    RequiredUnless(&'static str),
    Number(f64),
    Bool(bool),
    Choice(&'static str),
    /// The built-in works out the default, as described.
    Derived(&'static str),
    /// The same, and it may be given by position.
    Leading(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    /// Any number, with `inf`.
    Number,
    Finite,
    NonNegative,
    Positive,
    Fraction,
    /// A whole number, from this one up.
    Count(usize),
    Bool,
    Text,
    Choice(&'static [&'static str]),
    Column,
    Columns,
    Numbers,
    Temperature,
    Temperatures,
    Layer,
    Connection,
    Data,
    Graph,
    DataOrGraph,
    Values,
    Clamp,
    Start,
    /// A gradient rule.
    Rule,
}

impl Builtin {
    pub fn find(name: &str, is_wanted: impl Fn(Kind) -> bool) -> Option<&'static Self> {
        BUILTINS.iter().find(|builtin| builtin.name == name && is_wanted(builtin.kind))
    }

    pub fn names(is_wanted: impl Fn(Kind) -> bool) -> Vec<&'static str> {
        BUILTINS.iter().filter(|builtin| is_wanted(builtin.kind)).map(|builtin| builtin.name).collect()
    }

    pub fn parameter(&self, name: &str) -> Option<&'static Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// The call with the arguments that it takes by position: `bipartite(a, b)`.
    pub fn usage(&self) -> String {
        let shown = self.parameters.iter().filter(|parameter| parameter.is_positional()).map(|parameter| {
            if let Need::Repeated(_) = parameter.need {
                format!("{}, ...", parameter.name)
            } else {
                parameter.name.into()
            }
        });
        let shown: Vec<String> = shown.collect();
        if shown.is_empty() { self.name.into() } else { format!("{}({})", self.name, shown.join(", ")) }
    }
}

impl Kind {
    /// Whether a call to it can stand in an expression.
    pub fn is_value(self) -> bool {
        !matches!(self, Self::UnitType | Self::Learn | Self::Evaluate | Self::Simulate)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::UnitType => "a unit type",
            Self::Connectivity => "a connectivity",
            Self::Term => "an energy term",
            Self::Distribution => "a distribution",
            Self::Data => "a source of data",
            Self::Function => "a function",
            Self::Schedule => "a schedule",
            Self::Learn => "a rule for `learn`",
            Self::Evaluate => "a rule for `evaluate`",
            Self::Simulate => "a rule for `simulate`",
        }
    }
}

impl Parameter {
    pub fn is_positional(&self) -> bool {
        matches!(self.need, Need::Required | Need::Repeated(_) | Need::RequiredUnless(_) | Need::Leading(_))
    }

    /// What it is for, and its default.
    pub fn describe(&self) -> String {
        let default = match self.need {
            Need::Number(value) => number(value),
            Need::Bool(value) => format!("`{value}`"),
            Need::Choice(word) => format!("`{word}`"),
            Need::Derived(words) | Need::Leading(words) => words.into(),
            _ => return self.about.into(),
        };
        format!("{} (default: {default})", self.about)
    }
}

impl Type {
    pub fn describe(self) -> String {
        match self {
            Self::Number => "a number",
            Self::Finite => "a finite number",
            Self::NonNegative => "a finite number, 0 or more",
            Self::Positive => "a finite number above 0",
            Self::Fraction => "a number from 0 to 1",
            Self::Count(least) => return format!("a whole number, {least} or more"),
            Self::Bool => "`true` or `false`",
            Self::Text => "a string",
            Self::Choice(words) => return alternatives(words.iter().map(|word| format!("`{word}`"))),
            Self::Column => "a name, or a number from 1",
            Self::Columns => "a list of names, or of numbers from 1",
            Self::Numbers => "a list of finite numbers",
            Self::Temperature => "a schedule, or a number that is 0 or more",
            Self::Temperatures => "a list of numbers, each 0 or more",
            Self::Layer => "a layer",
            Self::Connection => "a connection",
            Self::Data => "data",
            Self::Graph => "a graph",
            Self::DataOrGraph => "data or a graph",
            Self::Values => "a number, a list, data or a distribution",
            Self::Clamp => "data, or a map from layers to data",
            Self::Rule => "`pcd`, `cd` or `exact`, with its arguments",
            Self::Start => "`random`, data, or a map from layers to data",
        }
        .into()
    }
}
