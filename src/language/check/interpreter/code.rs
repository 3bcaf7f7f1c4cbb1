//! An expression whose names are resolved, and whose parts that no loop changes are evaluated only once.

use std::cell::OnceCell;
use std::rc::Rc;

use ebmc_core::diagnostic::Span;
use ebmc_core::graph::Initializer;
use ebmc_core::graph::formula::Relation;

use crate::check::builtins::Function;
use crate::check::value::Value;
use crate::syntax::{Expr, Operator};

pub struct Compiled<'e> {
    pub kind: CompiledKind<'e>,
    pub span: Span,
}

pub enum CompiledKind<'e> {
    Constant(Value),
    /// A loop variable, by its position among those in scope.
    Variable(usize),
    Draw(Initializer),
    /// A call or a map that uses these loop variables, and so is evaluated anew in each turn.
    Deferred(&'e Expr, Vec<usize>),
    Once(OnceCell<Value>, Box<Compiled<'e>>),
    Index(Box<Compiled<'e>>, Vec<Vec<Option<Compiled<'e>>>>),
    Slice(Box<[Option<Compiled<'e>>; 2]>),
    /// Each value with its condition, and the last value.
    Conditional(Vec<[Compiled<'e>; 2]>, Box<Compiled<'e>>),
    Infix(Box<Compiled<'e>>, Vec<(Operator, Compiled<'e>)>),
    Power(Vec<(bool, Compiled<'e>)>),
    Compare(Box<Compiled<'e>>, Vec<(Relation, Compiled<'e>)>),
    Not(usize, Box<Compiled<'e>>),
    And(Vec<Compiled<'e>>),
    Or(Vec<Compiled<'e>>),
    /// With the function's name.
    Call(Function, &'static str, Vec<Compiled<'e>>),
    List(Vec<Compiled<'e>>),
    Loop(Box<Compiled<'e>>, Vec<LoopClause<'e>>),
}

pub enum LoopClause<'e> {
    For(Vec<Rc<str>>, Compiled<'e>),
    If(Compiled<'e>),
}
