//! Checks `param` statements, and applies their overrides.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::wording::{excerpt, suggestion};

use super::diagnostics::Diagnostics;
use super::interpreter::Interpreter;
use super::overrides::{Override, ParamValue, Setting};
use super::value::{Located, Value};
use crate::syntax::{self, DefinitionKind, Expr, Name, Statement};

/// The value that a parameter had in this run. A path is made absolute, so that it is valid from any folder.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub value: ParamValue,
    /// Whether it was computed from other names, and so must be recomputed if those change.
    pub is_derived: bool,
}

/// The parameters declared so far. They stay `Value`s until the end, when it is known which strings are paths.
#[derive(Default)]
pub struct Params(Vec<DeclaredParam>);

struct DeclaredParam {
    name: String,
    value: Value,
    is_derived: bool,
}

impl Params {
    /// `default` is the value of `expr`. Returns the override if there is one, or else the default.
    pub fn declare(
        &mut self,
        name: &Name,
        expr: &Expr,
        default: Located,
        interpreter: &mut Interpreter,
    ) -> Option<Value> {
        if to_param(&default.value, 0).is_none() {
            let message = format!("a `param` cannot hold {}", default.value.describe());
            let help = "a `param` is a number, a string, `true`, `false` or a list; `let`, `data` and `schedule` name other things";
            return interpreter.env.diagnostics.fail(Code::Type, default.span, message, help);
        }
        let given = interpreter.env.loader.context.overrides.iter().rfind(|given| given.name == name.text);
        let value = match given {
            Some(given) => override_value(given, &default.value, default.span, interpreter)?,
            None => default.value,
        };
        let is_derived = given.is_none() && expr.mentions(&|_| true);
        self.0.push(DeclaredParam { name: name.text.clone(), value: value.clone(), is_derived });
        Some(value)
    }

    pub fn finish(self) -> Vec<Param> {
        let finish = |DeclaredParam { name, value, is_derived }| Param {
            name,
            value: to_param(&value, 0).expect("`declare` has checked the type"),
            is_derived,
        };
        self.0.into_iter().map(finish).collect()
    }
}

fn override_value(given: &Override, default: &Value, span: Span, interpreter: &mut Interpreter) -> Option<Value> {
    let parsed = match (&given.setting, default) {
        (Setting::Value(value), _) => Some(value.clone()),
        (Setting::Typed(text), Value::Text(_)) => {
            let unquoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
            Some(ParamValue::Text(unquoted.unwrap_or(text).into()))
        }
        (Setting::Typed(text), _) => {
            // Diagnostics would point into the override's text, and not into the spec.
            let located = syntax::parse_value(text).and_then(|expr| interpreter.evaluate_quietly(&expr));
            located.and_then(|located| to_param(&located.value, 0))
        }
    };
    let value = parsed.map(|param| to_value(&param, given, span));
    let fits = |value: &Value| {
        std::mem::discriminant(value) == std::mem::discriminant(default) && to_param(value, 0).is_some()
    };
    let shown = match (&given.setting, &value) {
        (_, Some(value)) if fits(value) => return Some(value.clone()),
        (Setting::Typed(text), _) => excerpt(text),
        (_, value) => value.as_ref().map(Value::describe).unwrap_or_default(),
    };
    let wanted = match default {
        Value::Number(_) => "a number",
        Value::Bool(_) => "`true` or `false`",
        Value::Text(_) => "a string",
        _ => "a list",
    };
    let message = format!("{} sets `{}` to {shown}, and it is {wanted}", given.origin, given.name);
    interpreter.env.diagnostics.fail(Code::Param, span, message, "write the value as the spec writes its default")
}

pub fn has_param(text: &str, wanted: &str) -> bool {
    let is_wanted = |statement: &Statement| match statement {
        Statement::Definition { kind: DefinitionKind::Param, name, .. } => name.text == wanted,
        _ => false,
    };
    syntax::parse(text).0.iter().any(is_wanted)
}

pub fn refuse_unknown_overrides(overrides: &[Override], statements: &[Statement], diagnostics: &Diagnostics) {
    let params = statements.iter().filter(|statement| {
        matches!(statement, Statement::Definition { kind: DefinitionKind::Param, .. } | Statement::Invalid { .. })
    });
    let names: Vec<&str> = params.filter_map(Statement::defined_name).map(|name| name.text.as_str()).collect();
    for Override { name, origin, .. } in overrides.iter().filter(|given| !names.contains(&given.name.as_str())) {
        let help = match name.as_str() {
            "seed" => "the seed is set by `--seed`".into(),
            "disorder" => "the disorder is set by `--disorder`".into(),
            _ if names.is_empty() => format!("declare it in the spec, as in `param {name} = 1`"),
            _ => suggestion(name, &names, "set"),
        };
        let message = format!("{origin} sets `{name}`, and the spec has no such `param`");
        diagnostics.emit(Code::Param, None, message, help);
    }
}

/// `None` if a parameter cannot hold this value. `depth` is the number of lists around it.
fn to_param(value: &Value, depth: usize) -> Option<ParamValue> {
    Some(match value {
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => ParamValue::Whole(*number as i64),
        Value::Number(number) => ParamValue::Real(*number),
        Value::Unknown if depth > 0 => ParamValue::Real(f64::NAN),
        Value::Bool(value) => ParamValue::Bool(*value),
        Value::Text(text) if text.is_path.get() => {
            let path = text.path();
            let path = if path.as_os_str().is_empty() { ".".into() } else { path };
            ParamValue::Text(std::path::absolute(&path).unwrap_or(path).to_string_lossy().into())
        }
        Value::Text(text) => ParamValue::Text(text.text.clone()),
        Value::List(items) if depth < 2 => {
            ParamValue::List(items.iter().map(|item| to_param(&item.value, depth + 1)).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

/// An override has no place in the spec, so its items take the span of the default.
fn to_value(param: &ParamValue, given: &Override, span: Span) -> Value {
    match param {
        ParamValue::Whole(number) => Value::Number(*number as f64),
        ParamValue::Real(number) if number.is_nan() => Value::Unknown,
        ParamValue::Real(number) => Value::Number(*number),
        ParamValue::Bool(value) => Value::Bool(*value),
        ParamValue::Text(text) => Value::text(text, &given.folder),
        ParamValue::List(items) => {
            Value::List(items.iter().map(|item| Located { value: to_value(item, given, span), span }).collect())
        }
    }
}
