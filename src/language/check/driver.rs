//! Checks the statements in order, then the model as a whole, then each step against the model.

use ebmc_core::diagnostic::{Diagnostic, Span};
use ebmc_core::graph::{Family, Graph, Step, WeightStorage};

use super::coerce::coerce;
use super::context::Context;
use super::definitions::{Definition, describe_all};
use super::diagnostics::Diagnostics;
use super::given;
use super::graph_builder::GraphBuilder;
use super::idle_units::warn_of_idle_units;
use super::interpreter::Interpreter;
use super::loader::Loader;
use super::params::{Param, Params, refuse_unknown_overrides};
use super::rows::StepEnv;
use super::schedules::named_schedule;
use super::scope::Scope;
use super::signature::Type;
use super::steps::Steps;
use super::storage::can_store_as_patterns;
use crate::syntax::{self, DefinitionKind, Statement};

pub struct Checked {
    pub graph: Graph,
    pub family: Family,
    /// The selected steps with their spans. The default step has no span.
    pub steps: Vec<(Step, Option<Span>)>,
    pub params: Vec<Param>,
    /// Where the largest part of the model is declared.
    pub largest: Span,
}

/// Returns `Checked` unless some diagnostic is an error. The diagnostics are in the order of the text.
pub fn check(text: &str, context: &Context) -> (Option<Checked>, Vec<Diagnostic>) {
    let (checked, diagnostics, ()) = check_then(text, context, |_, _, _| ());
    (checked, diagnostics)
}

/// Also describes the names, even if there are errors.
pub fn check_and_describe(text: &str, context: &Context) -> (Option<Checked>, Vec<Diagnostic>, Vec<Definition>) {
    check_then(text, context, describe_all)
}

fn check_then<T>(
    text: &str,
    context: &Context,
    inspect: impl FnOnce(&Scope, &Graph, Loader) -> T,
) -> (Option<Checked>, Vec<Diagnostic>, T) {
    let (statements, syntax_errors) = syntax::parse(text);
    let diagnostics = Diagnostics::new(syntax_errors);
    let loader = Loader { context, diagnostics: &diagnostics };
    let mut scope = Scope::new(&statements);
    let mut builder = GraphBuilder::new(loader);
    let checked = check_statements(&statements, text, &mut scope, &mut builder, loader);
    let inspected = inspect(&scope, checked.as_ref().map_or(&builder.graph, |checked| &checked.graph), loader);
    let checked = if diagnostics.has_errors() { None } else { checked };
    (checked, diagnostics.into_sorted(), inspected)
}

/// It takes the graph out of `builder` if it succeeds.
fn check_statements<'a>(
    statements: &[Statement],
    text: &str,
    scope: &mut Scope,
    builder: &mut GraphBuilder<'a>,
    loader: Loader<'a>,
) -> Option<Checked> {
    let Loader { context, diagnostics } = loader;
    let mut params = Params::default();
    let mut steps = Steps::new(statements, loader);
    given::define_missing(statements, scope, loader);
    for statement in statements {
        context.observer.advance(0).ok()?;
        scope.draft.takes_schedules =
            matches!(statement, Statement::Energy { .. } | Statement::Family { .. } | Statement::Let { .. });
        match statement {
            Statement::Definition { kind: DefinitionKind::Data, name, value: expr }
                if let Some(value) = given::replacement(name, expr, scope, loader) =>
            {
                scope.define(name, Some(value), diagnostics);
            }
            Statement::Definition { kind, name, value: expr } => {
                let mut interpreter = Interpreter::for_definition(name, scope, &builder.graph, loader);
                let coerced = |wanted, located| Some(coerce(wanted, located, &name.text, loader)?.value);
                let value = match (kind, interpreter.evaluate(expr)) {
                    (_, None) => None,
                    (DefinitionKind::Param, Some(default)) => params.declare(name, expr, default, &mut interpreter),
                    (DefinitionKind::Data, Some(located)) => coerced(Type::DataOrGraph, located),
                    (DefinitionKind::Schedule, Some(located)) => named_schedule(name, located, loader),
                    (DefinitionKind::Connect, Some(located)) => builder.add_connection(name, located),
                };
                scope.define(name, value, diagnostics);
            }
            Statement::Family { kind, name, value, loops } => {
                let mut interpreter = Interpreter::for_definition(name, scope, &builder.graph, loader);
                let value = interpreter.add_family(*kind, name, value, loops);
                scope.define_used(name, value, diagnostics);
            }
            Statement::Let { name, indices, value, loops } => {
                let mut interpreter = Interpreter::for_definition(name, scope, &builder.graph, loader);
                let value = interpreter.bind_name(name, indices, value, loops);
                scope.define(name, value, diagnostics);
            }
            Statement::Units { name, role, kind, shape } => {
                let layer = builder.add_layer(name, role.as_ref(), kind, shape, scope);
                scope.define(name, layer, diagnostics);
            }
            Statement::Weight { name, shape, start } => {
                let weight = builder.add_weight(name, shape, start.as_ref(), scope);
                scope.define(name, weight, diagnostics);
            }
            Statement::Energy { keyword, value } => builder.set_energy(*keyword, value, scope),
            Statement::Step { kind, name, rule, data } => {
                steps.add(*kind, name.as_ref(), rule, data.as_ref(), scope, &builder.graph);
            }
            Statement::Invalid { defines, words } => {
                scope.add_invalid_statement(defines.as_ref(), words, diagnostics);
                builder.add_invalid_statement(words);
            }
        }
        builder.graph.declared.append(&mut scope.draft.new_schedules);
    }
    refuse_unknown_overrides(context.overrides, statements, diagnostics);

    builder.apply_defaults(scope);
    let mut needs = steps.needs(&builder.graph);
    if context.is_export {
        needs.only_pairs.insert(0, "`export` takes".into());
    }
    builder.add_formulas(needs, text, scope);
    if builder.is_complete && !diagnostics.has_errors() && can_store_as_patterns(&builder.graph, &steps.pending, loader)
    {
        builder.graph.storage = WeightStorage::Patterns;
    }
    if context.will_run {
        builder.require_memory(steps.has_hebbian(), scope)?;
    }
    builder.check_energy(scope);

    let family = builder.graph.family(steps.is_associative_memory());
    let steps = steps.lower(&mut StepEnv::new(&mut builder.graph, builder.is_complete, loader));
    warn_of_idle_units(&builder.graph, scope, diagnostics);
    scope.warn_of_unused(context.overrides, diagnostics);
    let largest = builder.largest_declaration(scope)?;
    Some(Checked { graph: std::mem::take(&mut builder.graph), family, steps, params: params.finish(), largest })
}
