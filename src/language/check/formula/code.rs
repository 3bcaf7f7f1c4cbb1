//! An expression whose names are resolved, and whose parts that no loop changes are evaluated only once.

use std::cell::OnceCell;

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::Initializer;
use ebmc_core::graph::formula::{Binary, Relation, Unary};

use super::item::Item;
use crate::syntax::{Expr, Name, Operator};

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Unary(Unary),
    /// `min` or `max`, of two numbers or of many.
    Extreme(Binary),
    Reduce(Reduction),
    Dot,
    Range,
    Unsatisfied,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    Sum,
    Mean,
    Product,
}

pub struct Compiled<'e> {
    pub kind: Kind<'e>,
    pub span: Span,
}

pub enum Kind<'e> {
    Constant(Item),
    /// A loop variable, by its position among those in scope.
    Variable(usize),
    Draw(Initializer),
    /// A call of an ordinary built-in whose arguments use these loop variables.
    Outer(&'e Expr, Vec<usize>),
    Once(OnceCell<Item>, Box<Compiled<'e>>),
    Index(Box<Compiled<'e>>, Vec<Vec<Option<Compiled<'e>>>>),
    Infix(Box<Compiled<'e>>, Vec<(Operator, Compiled<'e>)>),
    Power(Vec<(bool, Compiled<'e>)>),
    Compare(Box<Compiled<'e>>, Vec<(Relation, Compiled<'e>)>),
    Not(usize, Box<Compiled<'e>>),
    And(Vec<Compiled<'e>>),
    Or(Vec<Compiled<'e>>),
    /// With the function's name.
    Call(Function, &'e str, Vec<Compiled<'e>>),
    List(Vec<Compiled<'e>>),
    Loop(Box<Compiled<'e>>, Vec<LoopClause<'e>>),
}

pub enum LoopClause<'e> {
    For(&'e [Name], Compiled<'e>),
    If(Compiled<'e>),
}
