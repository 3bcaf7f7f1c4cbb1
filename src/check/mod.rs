//! Syntax tree to graph and steps. Nothing after this stage sees syntax.
//!
//! A check that fails records a diagnostic and gives `None`. Whatever depends on it then gives `None` in silence, so
//! that one mistake makes one message and the rest of the spec is still checked.

mod arguments;
mod builtins;
mod calls;
mod coerce;
mod connectivity;
mod cues;
mod data;
mod declarations;
mod evaluation;
mod examples;
mod expression;
mod files;
mod labels;
mod learning;
mod likeness;
mod meaning;
mod memories;
mod params;
mod scope;
mod simulation;
mod stacks;
mod steps;
mod terms;
mod training;
mod value;

use std::path::Path;
use std::sync::Arc;

pub use params::{Override, Param, ParamValue, Setting};

use crate::data::{Scaling, Source};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::graph::{Graph, Step};
use crate::limits::Memory;
use crate::random::Key;
use crate::syntax::{self, Statement};

/// What a spec is checked against.
pub struct Context<'c> {
    /// The folder that the spec's paths are relative to.
    pub folder: &'c Path,
    pub source: &'c dyn Source,
    pub overrides: &'c [Override],
    pub seed: Key,
    pub memory: Memory,
    /// False if the model is only to be described, so that it need not fit in memory.
    pub will_run: bool,
    /// Whether the command reads every weight itself.
    pub needs_weights: bool,
    pub selection: Selection<'c>,
    /// From the file of weights that the run starts from.
    pub learned: Option<&'c Learned>,
}

/// What an earlier run learned, beside its weights.
pub struct Learned {
    pub labels: Vec<String>,
    pub columns: Vec<String>,
    pub scaling: Option<Arc<Scaling>>,
    pub has_classifier: bool,
    /// How many, if they stand in place of the weights.
    pub hebbian_patterns: Option<usize>,
}

/// The steps that are to run. Data that only the others need is not read.
#[derive(Clone, Copy)]
pub struct Selection<'c> {
    pub learn: bool,
    pub evaluate: bool,
    pub simulate: bool,
    /// Unless it is empty, the only `evaluate` and `simulate` steps to take.
    pub only: &'c [String],
}

impl Selection<'_> {
    pub const ALL: Self = Self { learn: true, evaluate: true, simulate: true, only: &[] };
}

pub struct Checked {
    pub graph: Graph,
    pub family: &'static str,
    /// The selected steps, each with the place where it was written.
    pub steps: Vec<(Step, Option<Span>)>,
    pub params: Vec<Param>,
    /// Where the largest part of the model is declared.
    pub largest: Span,
}

/// `Checked` is there unless some diagnostic is an error. The diagnostics are in the order of the text.
pub fn check(text: &str, context: &Context) -> (Option<Checked>, Vec<Diagnostic>) {
    let (statements, diagnostics) = syntax::parse(text);
    let mut checker = Checker {
        context,
        diagnostics,
        scope: scope::Scope::new(&statements),
        graph: Graph {
            columns: context.learned.map(|learned| learned.columns.clone()).unwrap_or_default(),
            ..Graph::default()
        },
        scaling: context.learned.and_then(|learned| learned.scaling.clone()),
        is_graph_whole: true,
        energy_span: None,
        params: Vec::new(),
        key: context.seed,
        draws: 0,
    };
    let checked = checker.spec(&statements);
    let mut diagnostics = checker.diagnostics;
    diagnostics.sort_by_key(|diagnostic| diagnostic.span);
    diagnostics.dedup();
    (checked.filter(|_| !diagnostics.iter().any(Diagnostic::is_error)), diagnostics)
}

struct Checker<'c> {
    context: &'c Context<'c>,
    diagnostics: Vec<Diagnostic>,
    scope: scope::Scope,
    graph: Graph,
    /// That of the rows last learned from.
    scaling: Option<Arc<Scaling>>,
    /// False once a layer may be missing, after which sizes cannot be compared with data.
    is_graph_whole: bool,
    energy_span: Option<Span>,
    params: Vec<params::Declared>,
    /// Keys the random data of the statement or argument in hand, with the number of `draws` made in it.
    key: Key,
    draws: usize,
}

impl Checker<'_> {
    fn spec(&mut self, statements: &[Statement]) -> Option<Checked> {
        let mut names = steps::Names::new(statements);
        let mut pending = Vec::new();
        for statement in statements {
            match statement {
                Statement::Definition { definer, name, value } => self.definition(*definer, name, value),
                Statement::Units { name, role, kind, shape } => self.units(name, role.as_ref(), kind, shape),
                Statement::Energy { keyword, value } => self.energy(*keyword, value),
                Statement::Step { verb, name, rule, data } => {
                    let name = self.step_name(&mut names, name.as_ref(), rule);
                    pending.extend(self.step(*verb, name, rule, data.as_ref()));
                }
                Statement::Broken { defines, words } => self.broken(defines.as_ref(), words),
            }
        }
        self.refuse_unknown_overrides(statements);
        self.complete_graph();
        if self.is_graph_whole && !self.has_errors() && self.is_held_as_patterns(&pending) {
            self.graph.storage = crate::graph::WeightStorage::Patterns;
        }
        if self.context.will_run {
            self.admit_model(pending.iter().any(|step| step.arguments.builtin.name == "hebbian"))?;
        }
        self.refuse_meaningless_energy();
        let steps = self.finish_steps(pending, &mut names);
        self.warn_of_unused();
        let largest = self.largest_declaration()?;
        let graph = std::mem::take(&mut self.graph);
        Some(Checked {
            family: graph.family(steps.has_memory),
            graph,
            steps: steps.selected,
            params: self.params.iter().map(params::Declared::record).collect(),
            largest,
        })
    }

    fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Records an error, and gives the `None` that stands for it.
    fn fail<T>(&mut self, code: Code, span: Span, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.report(Err(Diagnostic::new(code, span, message, help)))
    }

    fn warn(&mut self, code: Code, span: impl Into<Option<Span>>, message: impl Into<String>, help: impl Into<String>) {
        self.diagnostics.push(Diagnostic::new(code, span, message, help));
    }

    fn report<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|diagnostic| self.diagnostics.push(diagnostic)).ok()
    }

    /// Runs `check` with random data keyed by one more name.
    fn keyed<T>(&mut self, name: &str, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (self.key, self.draws);
        (self.key, self.draws) = (self.key.child(name), 0);
        let result = check(self);
        (self.key, self.draws) = outer;
        result
    }

    fn next_key(&mut self) -> Key {
        self.draws += 1;
        self.key.child(&self.draws.to_string())
    }
}

/// The check of something that may be left out: `None` only if it was given and failed.
fn if_given<T>(checked: Option<Option<T>>) -> Option<Option<T>> {
    checked.map_or(Some(None), |value| value.map(Some))
}

/// Like `collect` into an `Option`, but it runs to the end, so that every item reports its errors.
fn all<T>(items: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    items.collect::<Vec<_>>().into_iter().collect()
}
