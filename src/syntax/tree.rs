//! The syntax tree. Sequences of operators are stored flat, so only brackets add depth.

use crate::diagnostic::Span;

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
    Units {
        name: Name,
        role: Option<Name>,
        kind: Call,
        shape: Vec<Expr>,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Raise,
}

impl Statement {
    pub fn defined_name(&self) -> Option<&Name> {
        match self {
            Self::Definition { name, .. } | Self::Units { name, .. } => Some(name),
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
