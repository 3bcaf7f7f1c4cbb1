//! Data from the caller, which replaces the spec's `data` of its name, or defines it.

use std::rc::Rc;

use super::loader::{Lazy, LazyData, Loader};
use super::scope::Scope;
use super::value::Value;
use crate::data::Given;
use crate::diagnostic::{Code, Span};
use crate::syntax::{DefinitionKind, Expr, Name, Statement};

fn value(given: &Given) -> Value {
    match given.clone() {
        Given::Rows(rows) => Value::Data(LazyData::literal(rows)),
        Given::Graph(list) => Value::Graph(Rc::new(Lazy::new(move |_| Some(list.clone())))),
    }
}

/// Defines the names that no statement does.
pub fn define_missing(statements: &[Statement], scope: &mut Scope, loader: Loader) {
    for (name, given) in loader.context.data {
        let defines = |statement: &&Statement| statement.defined_name().is_some_and(|defined| defined.text == *name);
        match statements.iter().find(defines) {
            None => scope.define(
                &Name { text: name.clone(), span: Span::default() },
                Some(value(given)),
                loader.diagnostics,
            ),
            Some(Statement::Definition { kind: DefinitionKind::Data, .. } | Statement::Invalid { .. }) => {}
            Some(other) => loader.diagnostics.emit(
                Code::Duplicate,
                other.defined_name().map(|name| name.span),
                format!("the caller gives data named `{name}`, and that is no `data` here"),
                "give the data another name; a `param` is set among the parameters",
            ),
        }
    }
}

/// What stands in place of `data name = expr`, if anything does.
pub fn replacement(name: &Name, expr: &Expr, scope: &mut Scope, loader: Loader) -> Option<Value> {
    let given = loader.context.data.get(&name.text)?;
    scope.mark_mentioned(expr);
    Some(value(given))
}
