//! The syntax tree. Sequences of operators are stored flat, so only brackets add depth.

use ebmc_core::diagnostic::Span;
pub use ebmc_core::graph::formula::Relation;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub enum Statement {
    Definition {
        kind: DefinitionKind,
        name: Name,
        value: Expr,
    },
    /// A constraint or a measure. With loops, it stands for one in each turn.
    Family {
        kind: FamilyKind,
        name: Name,
        value: Expr,
        loops: Vec<Clause>,
    },
    /// With indices and loops, it has an entry for each turn.
    Let {
        name: Name,
        indices: Vec<Name>,
        value: Expr,
        loops: Vec<Clause>,
    },
    Units {
        name: Name,
        role: Option<Name>,
        kind: Call,
        shape: Vec<Expr>,
    },
    Weight {
        name: Name,
        shape: Vec<Expr>,
        start: Option<Expr>,
    },
    Energy {
        keyword: Span,
        value: Expr,
    },
    Step {
        kind: StepKind,
        name: Option<Name>,
        rule: Call,
        data: Option<Expr>,
    },
    /// A statement that did not parse. Its words are kept, since they may define or use names.
    Invalid {
        defines: Option<Name>,
        words: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DefinitionKind {
    Param,
    Data,
    Connect,
    Schedule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FamilyKind {
    Constraint,
    Measure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    Learn,
    Evaluate,
    Simulate,
}

#[derive(Debug)]
pub struct Call {
    pub name: Name,
    pub arguments: Vec<Argument>,
    pub span: Span,
}

#[derive(Debug)]
pub struct Argument {
    pub name: Option<Name>,
    pub value: Expr,
}

#[derive(Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Number(f64),
    Bool(bool),
    Text(String),
    /// `?`
    Unknown,
    Name(Name),
    Call(Call),
    List(Vec<Expr>),
    Map(Vec<(Name, Expr)>),
    /// Operators of one precedence, applied from the left.
    Infix(Box<Expr>, Vec<(Operator, Expr)>),
    /// `-a ^ -b ^ c`, which is -(a ^ -(b ^ c)). The flag is true if the operand is negated.
    Power(Vec<(bool, Expr)>),
    /// `a[i, :][j]`, where `None` is `:`.
    Index(Box<Expr>, Vec<Vec<Option<Expr>>>),
    /// `a:b` as a subscript. One of its ends may be left out.
    Slice(Box<[Option<Expr>; 2]>),
    /// `a if b else c if d else e`: each value with its condition, and the last value.
    Conditional(Vec<[Expr; 2]>, Box<Expr>),
    /// `a < b <= c`
    Compare(Box<Expr>, Vec<(Relation, Expr)>),
    /// With the number of times that `not` is written.
    Not(usize, Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// `a for i in b if c`, in square brackets or as an argument.
    Comprehension(Box<Expr>, Vec<Clause>),
}

#[derive(Debug)]
pub enum Clause {
    For(Vec<Name>, Expr),
    If(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Raise,
}

impl StepKind {
    pub fn of_keyword(word: &str) -> Option<Self> {
        match word {
            "learn" => Some(Self::Learn),
            "evaluate" => Some(Self::Evaluate),
            "simulate" => Some(Self::Simulate),
            _ => None,
        }
    }
}

impl Statement {
    pub fn defined_name(&self) -> Option<&Name> {
        match self {
            Self::Definition { name, .. }
            | Self::Family { name, .. }
            | Self::Let { name, .. }
            | Self::Units { name, .. }
            | Self::Weight { name, .. } => Some(name),
            Self::Invalid { defines, .. } => defines.as_ref(),
            Self::Energy { .. } | Self::Step { .. } => None,
        }
    }
}

impl Call {
    /// A name without brackets, as a call without arguments.
    pub fn bare(name: &Name) -> Self {
        Self { name: name.clone(), arguments: Vec::new(), span: name.span }
    }
}

impl Expr {
    /// Whether some name that it uses as a value meets the test.
    pub fn mentions(&self, test: &dyn Fn(&str) -> bool) -> bool {
        let mentions = |expr: &Expr| expr.mentions(test);
        match &self.kind {
            ExprKind::Number(_) | ExprKind::Bool(_) | ExprKind::Text(_) | ExprKind::Unknown => false,
            ExprKind::Name(name) => test(&name.text),
            ExprKind::Call(call) => call.arguments.iter().any(|argument| mentions(&argument.value)),
            ExprKind::List(items) | ExprKind::And(items) | ExprKind::Or(items) => items.iter().any(mentions),
            ExprKind::Map(entries) => entries.iter().any(|(name, value)| test(&name.text) || mentions(value)),
            ExprKind::Infix(first, rest) => mentions(first) || rest.iter().any(|(_, operand)| mentions(operand)),
            ExprKind::Compare(first, rest) => mentions(first) || rest.iter().any(|(_, operand)| mentions(operand)),
            ExprKind::Power(operands) => operands.iter().any(|(_, operand)| mentions(operand)),
            ExprKind::Index(base, subscripts) => mentions(base) || subscripts.iter().flatten().flatten().any(mentions),
            ExprKind::Slice(ends) => ends.iter().flatten().any(mentions),
            ExprKind::Conditional(cases, otherwise) => cases.iter().flatten().any(mentions) || mentions(otherwise),
            ExprKind::Not(_, operand) => mentions(operand),
            ExprKind::Comprehension(body, clauses) => {
                mentions(body) || clauses.iter().any(|(Clause::For(_, expr) | Clause::If(expr))| mentions(expr))
            }
        }
    }
}
