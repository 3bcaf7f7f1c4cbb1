//! Parameters, and the values from outside the spec that override them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Checker;
use super::value::{Located, Value};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::syntax::{self, Definer, Expr, ExprKind, Name, Statement};
use crate::wording::{excerpt, suggestion};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a parameter is a number, a string, true, false or a list")]
pub enum ParamValue {
    Whole(i64),
    Real(f64),
    Bool(bool),
    Text(String),
    List(Vec<ParamValue>),
}

#[derive(Clone, Debug)]
pub enum Setting {
    /// Read as the type of the default.
    Typed(String),
    Value(ParamValue),
}

/// Of two for one name, the later wins.
#[derive(Clone, Debug)]
pub struct Override {
    pub name: String,
    pub setting: Setting,
    /// The folder that a path in it is relative to.
    pub folder: PathBuf,
    /// Where it was given, for messages.
    pub origin: String,
}

impl Override {
    /// As by `--set`.
    pub fn typed(name: &str, value: &str) -> Self {
        Self {
            name: name.into(),
            setting: Setting::Typed(value.into()),
            folder: PathBuf::new(),
            origin: "--set".into(),
        }
    }
}

/// The value that a parameter had. A path is absolute, so that it means the same anywhere.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub value: ParamValue,
    /// Whether it was worked out from other names, and so would follow them in another run.
    pub is_derived: bool,
}

pub struct Declared {
    name: String,
    value: Value,
    is_derived: bool,
}

impl Declared {
    pub fn record(&self) -> Param {
        let value = plain(&self.value, 0).expect("only plain values are declared");
        Param { name: self.name.clone(), value, is_derived: self.is_derived }
    }
}

/// `None` unless it is something that a parameter may hold.
fn plain(value: &Value, depth: usize) -> Option<ParamValue> {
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
            ParamValue::List(items.iter().map(|item| plain(&item.value, depth + 1)).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

fn mentions_a_name(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Number(_) | ExprKind::Bool(_) | ExprKind::Text(_) | ExprKind::Unknown => false,
        ExprKind::Name(_) | ExprKind::Map(_) => true,
        ExprKind::Call(call) => call.arguments.iter().any(|argument| mentions_a_name(&argument.value)),
        ExprKind::List(items) => items.iter().any(mentions_a_name),
        ExprKind::Chain(first, rest) => {
            mentions_a_name(first) || rest.iter().any(|(_, operand)| mentions_a_name(operand))
        }
        ExprKind::Tower(operands) => operands.iter().any(|(_, operand)| mentions_a_name(operand)),
    }
}

/// Every part of the value takes the span of the parameter that it stands in for.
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

impl Checker<'_> {
    pub(super) fn param(
        &mut self,
        name: &Name,
        written: &Expr,
        Located { value: default, span }: Located,
    ) -> Option<Value> {
        if plain(&default, 0).is_none() {
            let help =
                "a `param` is a number, a string, `true`, `false` or a list; `data` and `schedule` name other things";
            return self.fail(Code::Type, span, format!("a `param` cannot hold {}", default.describe()), help);
        }
        let given = self.context.overrides.iter().rfind(|given| given.name == name.text);
        let value = match given {
            Some(given) => self.overridden(given, &default, span)?,
            None => default,
        };
        let is_derived = given.is_none() && mentions_a_name(written);
        self.params.push(Declared { name: name.text.clone(), value: value.clone(), is_derived });
        Some(value)
    }

    fn overridden(&mut self, given: &Override, default: &Value, span: Span) -> Option<Value> {
        let read = match (&given.setting, default) {
            (Setting::Value(value), _) => Some(value.clone()),
            (Setting::Typed(text), Value::Text(_)) => {
                let unquoted = text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
                Some(ParamValue::Text(unquoted.unwrap_or(text).into()))
            }
            (Setting::Typed(text), _) => {
                // Its own diagnostics would point into text that is not the spec's.
                let reported = self.diagnostics.len();
                let located = syntax::parse_value(text).and_then(|expr| self.evaluate(&expr));
                self.diagnostics.truncate(reported);
                located.and_then(|located| plain(&located.value, 0))
            }
        };
        let value = read.map(|param| to_value(&param, given, span));
        let fits = |value: &Value| {
            std::mem::discriminant(value) == std::mem::discriminant(default) && plain(value, 0).is_some()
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
        self.fail(Code::Param, span, message, "write the value as the spec writes its default")
    }

    pub(super) fn refuse_unknown_overrides(&mut self, statements: &[Statement]) {
        let params = statements.iter().filter(|statement| {
            matches!(statement, Statement::Definition { definer: Definer::Param, .. } | Statement::Broken { .. })
        });
        let names: Vec<&str> = params.filter_map(Statement::defined_name).map(|name| name.text.as_str()).collect();
        for Override { name, origin, .. } in
            self.context.overrides.iter().filter(|given| !names.contains(&given.name.as_str()))
        {
            let help = match name.as_str() {
                "seed" => "the seed is set by `--seed`".into(),
                _ if names.is_empty() => format!("declare it in the spec, as in `param {name} = 1`"),
                _ => suggestion(name, &names, "set"),
            };
            let message = format!("{origin} sets `{name}`, and the spec has no such `param`");
            self.diagnostics.push(Diagnostic::new(Code::Param, None, message, help));
        }
    }
}
