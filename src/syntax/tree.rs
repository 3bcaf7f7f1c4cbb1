//! The syntax tree. Chains of operators are flat, so only brackets make it deep.

use crate::diagnostic::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    pub span: Span,
}

#[derive(Debug)]
pub enum Statement {
    Definition {
        definer: Definer,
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
        verb: Verb,
        name: Option<Name>,
        rule: Call,
        data: Option<Expr>,
    },
    /// Did not parse. Its words may still be definitions or uses.
    Broken {
        defines: Option<Name>,
        words: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definer {
    Param,
    Data,
    Connect,
    Schedule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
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
    Chain(Box<Expr>, Vec<(Operator, Expr)>),
    /// `-a ^ -b ^ c`, which is -(a ^ -(b ^ c)). Each operand says whether a minus stands before it.
    Tower(Vec<(bool, Expr)>),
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
            Self::Broken { defines, .. } => defines.as_ref(),
            Self::Energy { .. } | Self::Step { .. } => None,
        }
    }
}
