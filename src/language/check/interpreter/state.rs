//! The state of the interpreter: its names, its loop variables, its random streams, and how far its loops have come.

use std::rc::Rc;

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::{Formula, Operand};
use ebmc_core::graph::{Graph, Initializer};
use ebmc_core::limits::LOOP_TURNS;
use ebmc_core::random::{Key, Stream};
use ebmc_core::wording::{number, roughly};

use super::progress::{Progress, Work};
use crate::check::builtins::Env;
use crate::check::formula::BYTES_PER_NODE;
use crate::check::loader::Loader;
use crate::check::scope::Scope;
use crate::check::value::{Located, Value};
use crate::check::views::DataTable;
use crate::syntax::Name;

/// The turns between two projections of an expression's final size.
const CHECK_INTERVAL: usize = 1 << 19;

/// Evaluates the expressions of one statement.
pub struct Interpreter<'a> {
    pub(super) scope: &'a mut Scope,
    pub env: Env<'a>,
    pub(super) frame: Frame,
}

/// What one running expression holds. An argument of a built-in has a frame of its own.
#[derive(Default)]
pub struct Frame {
    pub variables: Vec<(Rc<str>, Value)>,
    /// The operands of the sums and products that are being made.
    pub operands: Vec<Operand>,
    /// For each loop that is running, from the outermost.
    pub progress: Vec<Progress>,
    /// The lists that units have indexed, as tables.
    pub list_tables: Vec<(Rc<[Located]>, Rc<DataTable>)>,
    /// The items of the lists made so far.
    pub listed: usize,
    pub turns: usize,
    pub has_warned_of_spin: bool,
    turns_at_last_check: usize,
    /// Boxed, since frames are moved often.
    rng: Option<Box<Stream>>,
}

impl<'a> Interpreter<'a> {
    /// The statement's random data is keyed by `key_name`, so that it does not depend on the other statements.
    pub fn new(key_name: &str, scope: &'a mut Scope, graph: &'a Graph, loader: Loader<'a>) -> Self {
        Self::with_key(loader.context.seed.child(key_name), scope, graph, loader)
    }

    pub fn for_definition(name: &Name, scope: &'a mut Scope, graph: &'a Graph, loader: Loader<'a>) -> Self {
        Self::new(&format!("define {}", name.text), scope, graph, loader)
    }

    pub fn for_step(name: &str, scope: &'a mut Scope, graph: &'a Graph, loader: Loader<'a>) -> Self {
        Self::with_key(loader.context.step_seed.child(&format!("step {name}")), scope, graph, loader)
    }

    fn with_key(key: Key, scope: &'a mut Scope, graph: &'a Graph, loader: Loader<'a>) -> Self {
        let env = Env { graph, loader, diagnostics: loader.diagnostics, key, draws: 0 };
        Self { scope, env, frame: Frame::default() }
    }

    /// Keys the random data within `evaluate` by one more name, so that it does not depend on the other arguments.
    pub fn with_child_key<T>(&mut self, name: &str, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let Env { key, draws, .. } = self.env;
        self.env.key = key.child(name);
        self.env.draws = 0;
        let result = evaluate(self);
        self.env.key = key;
        self.env.draws = draws;
        result
    }

    #[inline]
    pub fn formula(&mut self) -> &mut Formula {
        &mut self.scope.draft.formula
    }

    /// ", at i = 3, j = 4", or nothing outside a loop.
    pub fn loop_values(&self) -> String {
        let describe = |(name, value): &(Rc<str>, Value)| match value {
            Value::Number(value) => Some(format!("{name} = {}", number(*value))),
            Value::Row(_, row) => Some(format!("{name} = DATA[{row}, :]")),
            _ => None,
        };
        let values: Vec<String> = self.frame.variables.iter().filter_map(describe).collect();
        if values.is_empty() { String::new() } else { format!(", at {}", values.join(", ")) }
    }

    #[cold]
    pub fn fail<T>(&self, code: Code, span: Span, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.env.diagnostics.fail(code, span, message.into() + &self.loop_values(), help)
    }

    pub fn draw(&mut self, distribution: &Initializer, span: Span) -> Option<Operand> {
        if self.frame.variables.is_empty() {
            let help = "it is drawn once in each turn of a `for`, as in `sum(normal(0, 1) * x[i] for i in range(n))`";
            return self.fail(Code::Type, span, "a distribution outside a loop is not a number", help);
        }
        let rng = self.frame.rng.get_or_insert_with(|| Box::new(self.env.next_key().stream(0)));
        Some(Operand::constant(distribution.value(0, rng)))
    }

    /// Counts work of this many turns, and refuses the expression once it is clear that the whole will be too large.
    #[inline]
    pub fn count_turns(&mut self, turns: usize, span: Span) -> Option<()> {
        self.frame.turns = self.frame.turns.saturating_add(turns);
        if self.frame.turns < self.frame.turns_at_last_check.saturating_add(CHECK_INTERVAL) {
            Some(())
        } else {
            self.check_size(turns, span)
        }
    }

    pub fn work(&mut self) -> Work {
        [self.frame.turns, self.formula().size() + self.frame.operands.len() + self.frame.listed]
            .map(|count| count as f64)
    }

    /// `ahead` of the turns counted are still to come.
    #[cold]
    fn check_size(&mut self, ahead: usize, span: Span) -> Option<()> {
        if self.env.loader.context.observer.advance(0).is_err() {
            return self.fail(Code::Limit, span, "the check was interrupted", "check the spec again");
        }
        self.frame.turns_at_last_check = self.frame.turns;
        let [turns, held] = self.work();
        let mut projected = [turns, held + ahead as f64];
        for progress in self.frame.progress.iter().rev() {
            projected = progress.project(projected);
        }
        let [turns, held] = projected;
        if turns > LOOP_TURNS {
            let message =
                format!("this takes about {} turns of its loops, and the limit is {LOOP_TURNS:e}", roughly(turns));
            let help = "loop only over the terms that are not zero, or write a double sum as a product of sums";
            return self.env.diagnostics.fail(Code::Limit, span, message, help);
        }
        let bytes = BYTES_PER_NODE * held;
        let what = format!("a formula of about {} turns", roughly(turns));
        let help = "write a double sum as a product of sums, or use a built-in term such as `coupling`";
        self.env.loader.require_memory(bytes, &what, span, help)
    }
}
