//! The words that may stand at the cursor. The editor filters them by what has been typed.

use ebmc_core::graph::Role;
use ebmc_language::check::{Definition, Entry, Parameter, Position, Type, ValueKind};
use ebmc_language::syntax::{KEYWORDS, Keyword, Name};
use gen_lsp_types::{CompletionItem, CompletionItemKind as Kind};

use super::cursor::{Cursor, Expected};
use super::hover;

/// The likeliest come first.
pub fn items(cursor: &Cursor, definitions: &[Definition]) -> Vec<CompletionItem> {
    let mut items: Vec<CompletionItem> = match cursor.expected() {
        Expected::Nothing => Vec::new(),
        Expected::Keyword => KEYWORDS.iter().map(keyword).collect(),
        Expected::Builtin(position) => builtins(position).collect(),
        Expected::RoleOrUnitType => {
            let roles = [Role::Hidden, Role::Input].map(|role| item(role.name(), Kind::Keyword));
            builtins(Position::UnitType).chain(roles).collect()
        }
        Expected::On => vec![item("on", Kind::Keyword)],
        Expected::Argument(callee) => {
            let open = cursor.open_parameters(callee);
            let next = open.iter().find(|parameter| parameter.is_positional());
            let values = next.map(|&next| values_of(next, cursor, definitions)).unwrap_or_default();
            // A repeated argument, or an item of a formula, is never named in practice.
            let is_named = |parameter: &&&Parameter| {
                !parameter.is_repeated() && !matches!(parameter.accepts, Type::Formula | Type::Items)
            };
            values
                .into_iter()
                .chain(open.iter().filter(is_named).map(|parameter| argument(parameter, cursor)))
                .collect()
        }
        Expected::ValueOf(parameter) => values_of(parameter, cursor, definitions),
        Expected::Value(kinds) => values(kinds, cursor, definitions),
    };
    items.iter_mut().enumerate().for_each(|(rank, item)| item.sort_text = Some(format!("{rank:06}")));
    items
}

fn values_of(
    parameter @ Parameter { accepts, .. }: &Parameter,
    cursor: &Cursor,
    definitions: &[Definition],
) -> Vec<CompletionItem> {
    let options = match accepts {
        Type::Bool => vec!["true", "false"],
        Type::GradientRule => return Entry::all().filter(|entry| entry.is_gradient_rule()).map(builtin).collect(),
        _ => accepts.words(),
    };
    let options = options.into_iter().map(|option| item(option, Kind::EnumMember));
    let steps = cursor.steps_for(parameter).into_iter().map(|step| item(&step.text, Kind::Variable));
    options.chain(steps).chain(values(accepts.kinds(), cursor, definitions)).collect()
}

/// The loop variables, and then the names and the built-ins of each kind. A name with an error counts as plain.
fn values(kinds: &[ValueKind], cursor: &Cursor, definitions: &[Definition]) -> Vec<CompletionItem> {
    let variables = cursor.loop_variables().into_iter().filter(|_| kinds.contains(&ValueKind::Plain));
    let mut items: Vec<_> = variables.map(|variable| item(variable.text, Kind::Variable)).collect();
    let names: Vec<Name> = cursor.defined_names().into_iter().filter(|name| cursor.follows(name)).collect();
    for &kind in kinds {
        items.extend(names.iter().filter_map(|name| {
            let definition = definitions.iter().find(|definition| definition.name == name.text);
            let detail = definition.map(|definition| definition.description.clone());
            let fits = definition.map_or(ValueKind::Plain, |definition| definition.kind) == kind;
            fits.then(|| CompletionItem { detail, ..item(&name.text, Kind::Variable) })
        }));
    }
    items.extend(kinds.iter().flat_map(|&kind| builtins(Position::Expression(kind))));
    items
}

fn item(label: &str, kind: Kind) -> CompletionItem {
    CompletionItem { label: label.into(), kind: Some(kind), ..Default::default() }
}

fn keyword(keyword: &Keyword) -> CompletionItem {
    let detail = Some(keyword.form.into());
    let documentation = Some(hover::of_keyword(keyword).into());
    CompletionItem { detail, documentation, ..item(keyword.word, Kind::Keyword) }
}

fn builtins(position: Position) -> impl Iterator<Item = CompletionItem> {
    Entry::all().filter(move |entry| entry.position == position).map(builtin)
}

fn builtin(entry: Entry) -> CompletionItem {
    let detail = Some(entry.category.noun.into());
    let documentation = Some(hover::of_builtin(entry).into());
    CompletionItem { detail, documentation, ..item(entry.signature.name, Kind::Function) }
}

fn argument(parameter: &Parameter, cursor: &Cursor) -> CompletionItem {
    let has_equals = cursor.neighbour(cursor.word.is_some().into()) == "=";
    CompletionItem {
        detail: Some(parameter.accepts.describe().replace('`', "")),
        documentation: Some(hover::of_parameter(parameter).into()),
        insert_text: Some([parameter.name, if has_equals { "" } else { " = " }].concat()),
        ..item(parameter.name, Kind::Property)
    }
}
