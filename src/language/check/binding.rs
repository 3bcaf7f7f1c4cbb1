//! Matches the arguments of a call with the parameters of a signature.

use ebmc_core::diagnostic::{Code, Diagnostic, Span};
use ebmc_core::wording::suggestion;

use super::arguments::{Argument, Arguments};
use super::coerce::coerce;
use super::diagnostics::{Diagnostics, collect_all};
use super::loader::Loader;
use super::signature::{Parameter, Presence, Signature};
use super::value::{Located, Value};
use crate::syntax::{self, Expr};

/// `evaluate` is called on each argument in turn, with its parameter, or with `None` if it matches no parameter.
pub fn bind_arguments(
    signature: &Signature,
    written: &[syntax::Argument],
    span: Span,
    loader: Loader,
    mut evaluate: impl FnMut(Option<&Parameter>, &Expr) -> Option<Argument>,
) -> Option<Arguments> {
    let mut matched: Vec<(&str, Option<Argument>)> = Vec::new();
    for argument in written {
        let taken: Vec<&str> = matched.iter().rev().take(signature.parameters.len()).map(|(name, _)| *name).collect();
        let parameter = loader.diagnostics.report(parameter_for(signature, argument, &taken));
        let value = evaluate(parameter, &argument.value);
        if let Some(parameter) = parameter {
            matched.push((parameter.name, value));
        }
    }
    let are_all_matched = matched.len() == written.len();
    let count = |name: &str| matched.iter().filter(|(other, _)| *other == name).count();
    let mut given = Vec::new();
    for parameter in signature.parameters {
        let name = parameter.name;
        let values = matched.iter().filter(|(other, _)| *other == name);
        given.extend(values.map(|(_, value)| Some((name, value.clone()?))));
        // An unmatched argument is probably a misspelling of the missing one, and has been reported already.
        if are_all_matched && let Some(message) = missing_message(signature, parameter, count) {
            given.push(loader.diagnostics.fail(Code::Argument, span, message, how_to_call(signature, parameter)));
        } else if count(name) == 0
            && let Some(value) = default_of(parameter)
        {
            let default = coerce(parameter.accepts, Located { value, span }, name, loader);
            given.push(default.map(|default| (name, Argument::Value(default))));
        }
    }
    if !are_all_matched {
        return None;
    }
    let given = collect_all(given.into_iter())?;
    Some(Arguments { callee: signature.name, span, given })
}

/// The arguments of a call in the order of its signature, not yet evaluated.
pub fn match_arguments<'e>(
    signature: &Signature,
    call: &'e syntax::Call,
    diagnostics: &Diagnostics,
) -> Option<Vec<&'e Expr>> {
    let mut taken = Vec::new();
    for argument in &call.arguments {
        taken.push(diagnostics.report(parameter_for(signature, argument, &taken))?.name);
    }
    let mut ordered = Vec::new();
    for parameter in signature.parameters {
        if let Some(message) = missing_message(signature, parameter, |name| taken.contains(&name).into()) {
            return diagnostics.fail(Code::Argument, call.span, message, how_to_call(signature, parameter));
        }
        if !taken.contains(&parameter.name) && ordered.len() < taken.len() {
            let message = format!("`{}` needs `{}` with these arguments", signature.name, parameter.name);
            return diagnostics.fail(Code::Argument, call.span, message, how_to_call(signature, parameter));
        }
        if let Some(index) = taken.iter().position(|name| *name == parameter.name) {
            ordered.push(&call.arguments[index].value);
        }
    }
    Some(ordered)
}

fn how_to_call(signature: &Signature, missing: &Parameter) -> String {
    format!("write `{}`; `{}` is {}", signature.usage(), missing.name, missing.describe())
}

fn parameter_for(
    signature: &Signature,
    argument: &syntax::Argument,
    taken: &[&str],
) -> Result<&'static Parameter, Diagnostic> {
    let is_open = |parameter: &&Parameter| parameter.is_repeated() || !taken.contains(&parameter.name);
    let callee = signature.name;
    let names = || signature.parameters.iter().map(|parameter| parameter.name).collect::<Vec<_>>();
    let Some(name) = &argument.name else {
        let mut open = signature.parameters.iter().filter(is_open);
        let (message, help) = match (open.clone().find(|parameter| parameter.is_positional()), open.next()) {
            (Some(parameter), _) => return Ok(parameter),
            (None, Some(next)) => (
                "only required arguments may be given by position".into(),
                format!("name it, as in `{} = ...`; `{callee}` takes {}", next.name, names().join(", ")),
            ),
            (None, None) => (format!("too many arguments for `{callee}`"), format!("write `{}`", signature.usage())),
        };
        return Err(Diagnostic::new(Code::Argument, argument.value.span, message, help));
    };
    let text = name.text.as_str();
    let (message, help) = match signature.parameter(text) {
        Some(parameter) if is_open(&parameter) => return Ok(parameter),
        Some(_) => (format!("`{text}` is given twice"), "remove one".into()),
        None => {
            let names = names();
            let help = match text {
                "T" | "t" | "beta" if names.contains(&"temperature") => {
                    "write `temperature`, which is T, or 1 / beta".into()
                }
                _ if names.is_empty() => "it takes none".into(),
                _ => suggestion(text, &names, "it takes"),
            };
            (format!("`{callee}` has no argument `{text}`"), help)
        }
    };
    Err(Diagnostic::new(Code::Argument, name.span, message, help))
}

fn missing_message(signature: &Signature, parameter: &Parameter, count: impl Fn(&str) -> usize) -> Option<String> {
    let callee = signature.name;
    let name = parameter.name;
    Some(match parameter.presence {
        Presence::Required | Presence::Repeated(1) if count(name) == 0 => format!("`{callee}` needs `{name}`"),
        Presence::Repeated(min) if count(name) < min => format!("`{callee}` needs at least {min} {name}s"),
        Presence::RequiredUnless(other) if count(name) + count(other) != 1 => {
            format!("`{callee}` needs either `{name}` or `{other}`")
        }
        _ => return None,
    })
}

fn default_of(parameter: &Parameter) -> Option<Value> {
    match parameter.presence {
        Presence::DefaultNumber(value) => Some(Value::Number(value)),
        Presence::DefaultBool(value) => Some(Value::Bool(value)),
        Presence::DefaultChoice(word) => Some(Value::Choice(word)),
        Presence::Required | Presence::Repeated(_) | Presence::RequiredUnless(_) => None,
        Presence::Optional(_) | Presence::OptionalPositional(_) => None,
    }
}
