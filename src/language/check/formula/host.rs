//! What formulas need from the evaluator of ordinary expressions.

use super::code::Function;
use super::draft::Draft;
use crate::check::builtins::Env;
use crate::check::value::{Located, Value};
use crate::syntax::{Call, Expr};

pub trait Host<'a> {
    /// `locals` are loop variables, which hide the spec's own names.
    fn evaluate_with(&mut self, expr: &Expr, locals: Vec<(String, Value)>) -> Option<Located>;

    /// If the call is of one of the formulas' functions: that, and its arguments in order, unless they do not fit.
    fn function<'e>(&mut self, call: &'e Call) -> Option<(Function, Option<Vec<&'e Expr>>)>;

    fn draft(&mut self) -> &mut Draft;

    fn env(&mut self) -> &mut Env<'a>;
}
