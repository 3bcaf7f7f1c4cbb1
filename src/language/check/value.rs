//! What an expression evaluates to.

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;

use ebmc_core::data::{Clauses, Factors};
use ebmc_core::diagnostic::Span;
use ebmc_core::graph::formula::Operand;
use ebmc_core::graph::{ConnectionId, Energy, Initializer, LayerId, PairIndex, Temperature, Term, Topology, UnitKind};
use ebmc_core::wording::{excerpt, number};

use super::loader::{Lazy, LazyData, LazyGraph};
use super::views::{DataTable, Edges, Entries};

#[derive(Clone)]
pub enum Value {
    Number(f64),
    Bool(bool),
    Text(Rc<Text>),
    /// `?`
    Unknown,
    /// One of the words that a choice argument accepts.
    Choice(&'static str),
    List(Rc<[Located]>),
    Map(Rc<[(LayerId, Located)]>),
    Layer(LayerId),
    Connection(ConnectionId),
    /// One of the graph's declared weights, by its number.
    Weight(usize),
    /// The shape `pairs(n)`.
    Pairs(PairIndex),
    /// A connection that has no name yet.
    Topology(Topology),
    Data(Rc<LazyData>),
    Graph(Rc<LazyGraph>),
    Distribution(Initializer),
    /// With its name, if a statement has given it one.
    Schedule(Temperature, Option<Rc<str>>),
    /// An earlier `simulate` step, as a `start`.
    Step(Rc<str>),
    Clauses(Rc<Lazy<Clauses>>),
    Factors(Rc<Lazy<Factors>>),
    Energy(Box<EnergyValue>),
    /// A built-in term on its way to becoming a formula.
    Tied(Rc<TiedTerm>),
    /// A `let` with indices.
    Entries(Rc<Entries>),
    /// A name that no expression can use, with what it names.
    Declared(&'static str),

    // The rest occur only inside a formula. They are cheap to copy, since each turn of a loop copies some.
    /// It depends on some unit.
    Formula(Operand),
    /// A row or a column of a layer.
    Units {
        first: usize,
        stride: usize,
        length: usize,
        kind: UnitKind,
    },
    /// Data whose rows have been read.
    Table(Rc<DataTable>),
    Row(Rc<DataTable>, usize),
    Column(Rc<DataTable>, usize),
    Range {
        from: f64,
        step: f64,
        length: usize,
    },
    Edges(Rc<Edges>),
    /// `from:to` as a subscript.
    Slice {
        from: f64,
        to: Option<f64>,
    },
}

/// A built-in term whose values are declared weights.
pub struct TiedTerm {
    /// Without a `factor`, each of its values is 1 more than the position of a weight.
    pub term: Term,
    /// What the whole term is multiplied by, if it has one weight.
    pub factor: Option<Located>,
}

/// Whatever depends on the units: a sum of built-in terms, a constant and formulas.
#[derive(Clone, Default)]
pub struct EnergyValue {
    pub built_in: Energy,
    pub formulas: Vec<(Operand, Span)>,
}

impl EnergyValue {
    /// A number, if the operand is a constant.
    pub fn of_operand(operand: Operand, span: Span) -> Value {
        match operand.as_constant() {
            Some(number) => Value::Number(number),
            None => Value::Energy(Box::new(Self { formulas: vec![(operand, span)], ..Self::default() })),
        }
    }

    pub fn scaled(self, factor: f64) -> Self {
        let formulas = self.formulas.into_iter().map(|(term, span)| (term.scaled(factor), span));
        Self { built_in: self.built_in.scaled(factor), formulas: formulas.collect() }
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.formulas.extend(other.formulas);
        Self { built_in: self.built_in.plus(other.built_in), ..self }
    }
}

impl From<Energy> for Value {
    fn from(built_in: Energy) -> Self {
        Self::Energy(Box::new(EnergyValue { built_in, formulas: Vec::new() }))
    }
}

impl From<Operand> for Value {
    #[inline]
    fn from(operand: Operand) -> Self {
        match operand.as_constant() {
            Some(number) => Self::Number(number),
            None => Self::Formula(operand),
        }
    }
}

#[derive(Clone)]
pub struct Located {
    pub value: Value,
    pub span: Span,
}

impl Located {
    pub fn number(&self) -> Option<f64> {
        if let Value::Number(value) = self.value { Some(value) } else { None }
    }
}

/// A string, with the folder that it is relative to if it is used as a path.
pub struct Text {
    pub text: String,
    pub folder: PathBuf,
    /// Set once the string is used as a path, so that a `param` is then recorded as an absolute path.
    pub is_path: Cell<bool>,
}

impl Text {
    pub fn path(&self) -> PathBuf {
        self.is_path.set(true);
        self.folder.join(&self.text)
    }
}

impl Value {
    pub fn text(text: impl Into<String>, folder: impl Into<PathBuf>) -> Self {
        Self::Text(Rc::new(Text { text: text.into(), folder: folder.into(), is_path: Cell::new(false) }))
    }

    #[inline]
    pub fn as_operand(&self) -> Option<Operand> {
        match *self {
            Self::Number(number) => Some(Operand::constant(number)),
            Self::Formula(operand) => Some(operand),
            _ => None,
        }
    }

    pub fn describe_in_formula(&self) -> String {
        match self {
            Self::Layer(_) => "a whole layer".into(),
            Self::Weight(_) => "a weight with a shape".into(),
            Self::List(_) => "a list".into(),
            other => other.describe(),
        }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Number(value) if number(*value).parse() == Ok(value.round()) => return value.to_string(),
            Self::Number(value) => return number(*value),
            Self::Bool(value) => return format!("`{value}`"),
            Self::Text(text) => return format!("the string {}", excerpt(&text.text)),
            Self::Choice(word) => return format!("`{word}`"),
            Self::Unknown => "`?`",
            Self::List(items) if items.is_empty() => "an empty list",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Layer(_) => "a layer",
            Self::Connection(_) => "a connection",
            Self::Weight(_) => "a weight",
            Self::Pairs(_) => "a set of pairs",
            Self::Tied(_) => "an energy term",
            Self::Topology(_) => "a connectivity",
            Self::Data(_) | Self::Table(_) => "data",
            Self::Graph(_) => "a graph",
            Self::Distribution(_) => "a distribution",
            Self::Schedule(..) => "a schedule",
            Self::Step(_) => "a step",
            Self::Clauses(_) => "a set of clauses",
            Self::Factors(_) => "a factor graph",
            Self::Energy(energy) if energy.formulas.is_empty() => "an energy term",
            Self::Energy(_) => "a formula of the units",
            Self::Declared(noun) => noun,
            Self::Formula(_) => "a formula",
            Self::Units { .. } => "a row of units",
            Self::Row(..) => "a row",
            Self::Column(..) => "a column",
            Self::Range { .. } | Self::Slice { .. } => "a range",
            Self::Entries(_) => "a `let` with indices",
            Self::Edges(_) => "a set of edges",
        }
        .into()
    }
}
