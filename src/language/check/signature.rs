//! The name, parameters and documentation of a built-in.

use ebmc_core::wording::{alternatives, number};

pub struct Signature {
    pub name: &'static str,
    /// One line for the reference page.
    pub doc: &'static str,
    pub parameters: &'static [Parameter],
    /// Statements, of which the last uses the built-in and the others declare what it needs.
    pub example: &'static [&'static str],
}

pub struct Parameter {
    pub name: &'static str,
    pub accepts: Type,
    pub presence: Presence,
    /// For the reference page, and for the error that reports a missing argument.
    pub doc: &'static str,
}

pub const fn parameter(name: &'static str, accepts: Type, presence: Presence, doc: &'static str) -> Parameter {
    Parameter { name, accepts, presence, doc }
}

/// Whether an argument must be given, and its default if not. Only required arguments and `OptionalPositional` ones
/// may be given by position.
#[derive(Clone, Copy)]
pub enum Presence {
    Required,
    /// Required at least this many times.
    Repeated(usize),
    /// Exactly one of this argument and the named one is required.
    RequiredUnless(&'static str),
    DefaultNumber(f64),
    DefaultBool(bool),
    DefaultChoice(&'static str),
    /// The built-in computes the default itself. The text describes it for the reference page.
    Optional(&'static str),
    OptionalPositional(&'static str),
}

impl Presence {
    pub const fn is_always_given(self) -> bool {
        !matches!(self, Self::RequiredUnless(_) | Self::Optional(_) | Self::OptionalPositional(_))
    }
}

/// The words that a choice argument accepts, each with the value that it stands for.
pub type Choices<T> = &'static [(&'static str, T)];

/// `Choices` with the type of the values erased.
pub trait Words: Sync {
    fn words(&self) -> Vec<&'static str>;
}

impl<T: Sync> Words for Choices<T> {
    fn words(&self) -> Vec<&'static str> {
        self.iter().map(|(word, _)| *word).collect()
    }
}

#[derive(Clone, Copy)]
pub enum Type {
    /// Any number, including `inf`.
    Number,
    Finite,
    NonNegative,
    Positive,
    Fraction,
    /// A whole number with this minimum.
    Count(usize),
    CountOrAuto(usize),
    Bool,
    Text,
    Choice(&'static dyn Words),
    ChoiceOrText(&'static dyn Words),
    /// A choice, or a list of units.
    Order(&'static dyn Words),
    Shape,
    Column,
    Columns,
    Numbers,
    Temperature,
    Temperatures,
    /// A list of numbers, which may be infinite.
    Scheduled,
    /// A number is a list of one.
    SomeTemperatures,
    Layer,
    Connection,
    Data,
    Graph,
    DataOrGraph,
    /// Data, a graph, clauses, a factor graph or a layer.
    Sized,
    Clauses,
    Factors,
    /// This and `Items` are checked by the interpreter, and not by `coerce`.
    Formula,
    Items,
    Values,
    /// The same, or declared weights.
    TermValues,
    /// Data, a map from layers to data, or a graph.
    Rows,
    RowsOrNone,
    Clamp,
    Start,
    GradientRule,
}

/// What a name holds or a built-in gives, as far as an editor's suggestions need it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueKind {
    /// A number, a string, a list or a formula.
    Plain,
    /// Also a graph, clauses or a factor graph.
    Data,
    Layer,
    Connection,
    Connectivity,
    Term,
    Distribution,
    Schedule,
}

impl Signature {
    pub fn parameter(&self, name: &str) -> Option<&'static Parameter> {
        self.parameters.iter().find(|parameter| parameter.name == name)
    }

    /// The call with its positional parameters, such as `bipartite(a, b)`.
    pub fn usage(&self) -> String {
        let positional = self.parameters.iter().filter(|parameter| parameter.is_positional());
        let ellipsis = |parameter: &Parameter| if parameter.is_repeated() { ", ..." } else { "" };
        let shown: Vec<String> = positional.map(|parameter| [parameter.name, ellipsis(parameter)].concat()).collect();
        if shown.is_empty() { self.name.into() } else { format!("{}({})", self.name, shown.join(", ")) }
    }
}

impl Parameter {
    pub fn is_positional(&self) -> bool {
        use Presence::{OptionalPositional, Repeated, Required, RequiredUnless};
        matches!(self.presence, Required | Repeated(_) | RequiredUnless(_) | OptionalPositional(_))
    }

    pub fn is_repeated(&self) -> bool {
        matches!(self.presence, Presence::Repeated(_))
    }

    /// The documentation, followed by the default.
    pub fn describe(&self) -> String {
        let default = match self.presence {
            Presence::Required | Presence::Repeated(_) | Presence::RequiredUnless(_) => return self.doc.into(),
            Presence::DefaultNumber(value) => number(value),
            Presence::DefaultBool(value) => format!("`{value}`"),
            Presence::DefaultChoice(word) => format!("`{word}`"),
            Presence::Optional(text) | Presence::OptionalPositional(text) => text.into(),
        };
        format!("{} (default: {default})", self.doc)
    }
}

impl Type {
    /// The kinds of value that an argument of this type may begin with, likeliest first.
    pub fn kinds(self) -> &'static [ValueKind] {
        use ValueKind::*;
        match self {
            Self::Bool | Self::Choice(_) | Self::GradientRule => &[],
            Self::Temperature => &[Schedule, Plain],
            Self::Layer => &[Layer],
            Self::Connection => &[Connection],
            Self::Graph | Self::Clauses | Self::Factors => &[Data],
            Self::Data | Self::DataOrGraph | Self::Rows | Self::RowsOrNone | Self::Clamp | Self::Start => {
                &[Data, Plain]
            }
            Self::Sized => &[Data, Layer],
            Self::Values | Self::TermValues => &[Distribution, Data, Plain],
            Self::Formula | Self::Items => &[Layer, Term, Plain, Data, Connection, Distribution],
            _ => &[Plain],
        }
    }

    /// The words that stand for themselves as an argument of this type.
    pub fn words(self) -> Vec<&'static str> {
        match self {
            Self::Choice(choices) | Self::ChoiceOrText(choices) | Self::Order(choices) => choices.words(),
            Self::RowsOrNone => vec!["none"],
            Self::Start => vec!["random"],
            Self::CountOrAuto(_) => vec!["auto"],
            _ => Vec::new(),
        }
    }

    pub fn describe(self) -> String {
        match self {
            Self::Number => "a number",
            Self::Finite => "a finite number",
            Self::NonNegative => "a finite number, 0 or more",
            Self::Positive => "a finite number above 0",
            Self::Fraction => "a number from 0 to 1",
            Self::CountOrAuto(min) => return format!("`auto`, or a whole number, {min} or more"),
            Self::Count(min) => return format!("a whole number, {min} or more"),
            Self::Bool => "`true` or `false`",
            Self::Text => "a string",
            Self::Choice(choices) => return words_or(choices, None),
            Self::ChoiceOrText(choices) => return words_or(choices, Some("a string")),
            Self::Order(choices) => return words_or(choices, Some("a list of the units' numbers")),
            Self::Shape => "a number, or a list of numbers",
            Self::Column => "a name, or a number from 1",
            Self::Columns => "a list of names, or of numbers from 1",
            Self::Numbers => "a list of finite numbers",
            Self::Temperature => "a schedule, or a number that is 0 or more",
            Self::Temperatures => "a list of numbers, each 0 or more",
            Self::Scheduled => "a list of numbers",
            Self::SomeTemperatures => "a number above 0, or a list of them",
            Self::Layer => "a layer",
            Self::Connection => "a connection",
            Self::Data => "data",
            Self::Graph => "a graph",
            Self::DataOrGraph => "data, a graph, clauses or a factor graph",
            Self::Sized => "data, a graph, clauses, a factor graph or a layer",
            Self::Clauses => "clauses",
            Self::Factors => "a factor graph",
            Self::Formula => "a number or a formula",
            Self::Items => "a layer, a row, a list or a loop",
            Self::Values => "a number, a list, data or a distribution",
            Self::TermValues => "a number, a list, data, a distribution or a weight",
            Self::RowsOrNone => "`none`, data, or a map from layers to data",
            Self::Rows | Self::Clamp => "data, or a map from layers to data",
            Self::GradientRule => "`pcd`, `cd` or `exact`, with its arguments",
            Self::Start => "`random`, an earlier step, data, or a map from layers to data",
        }
        .into()
    }
}

fn words_or(choices: &dyn Words, other: Option<&str>) -> String {
    alternatives(choices.words().into_iter().map(|word| format!("`{word}`")).chain(other.map(String::from)))
}
