//! Maps labels to the numbers of classes.

use std::collections::BTreeMap;

use ebmc_core::data::{Labels, to_nfc};
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::LayerId;
use ebmc_core::limits::CLASSES;
use ebmc_core::wording::{alternatives, counted, excerpt, grouped};

use super::env::StepEnv;
use crate::check::value::{Located, Value};

/// Takes the model's labels from the weights file, or else from all the training data. If neither has any, `classes`
/// takes them from the first labelled rows of any step.
pub fn collect_labels(training_data: &[&Located], env: &mut StepEnv) {
    env.graph.labels = env.loader.context.stored.map(|stored| stored.labels.clone()).unwrap_or_default();
    let names_in = |data: &&Located| Some(env.rows(data)?.labels.as_ref()?.names.to_vec());
    let mut names: Vec<String> = Vec::new();
    for more in training_data.iter().filter_map(names_in) {
        names = Labels::sorted(names.iter().chain(Labels::respelled(&more, &names)));
    }
    if let Some(first) = training_data.first() {
        set_labels_once(names, first.span, env);
    }
}

fn set_labels_once(names: Vec<String>, span: Span, env: &mut StepEnv) -> Option<()> {
    if !env.graph.labels.is_empty() || names.is_empty() {
        return Some(());
    }
    let layer = env.graph.label_layer().map(|layer| &env.graph.layers[layer]);
    let max = layer.map_or(CLASSES, |layer| layer.width());
    if names.len() > max {
        let limit = layer.map_or("the limit is".into(), |layer| format!("`{}` has", layer.name));
        let found = counted(names.len(), "different label");
        let message = format!("the data has {found}, and {limit} {} classes", grouped(max));
        let help = format!("each label needs a class; they are {}", listed(&names));
        return env.diagnostics.fail(Code::Shape, span, message, help);
    }
    warn_of_two_spellings(&names, span, env);
    let by_number = layer.and_then(|_| at_their_numbers(&names, max));
    let is_bare = env.loader.context.stored.is_some_and(|stored| !stored.is_described);
    if is_bare && layer.is_some() && names.len() < max && by_number.is_none() {
        let message = format!("the weights do not name their labels, so these {} take the first classes", names.len());
        let help = "give rows with every label, or keep the metadata that ebmc saves with weights";
        env.diagnostics.emit(Code::Suspect, span, message, help);
    }
    env.graph.labels = by_number.unwrap_or(names);
    Some(())
}

/// The label of every class, if the names are class numbers. They keep those, even if some classes do not occur.
fn at_their_numbers(names: &[String], classes: usize) -> Option<Vec<String>> {
    let mut labels = vec![None; classes];
    for name in names {
        let class = Labels::value_of(name).filter(|value| value.fract() == 0.0 && *value >= 0.0)?;
        if labels.get_mut(class as usize)?.replace(name.clone()).is_some() {
            return None;
        }
    }
    Some(labels.into_iter().zip(numbered(classes)).map(|(name, number)| name.unwrap_or(number)).collect())
}

fn warn_of_two_spellings(names: &[String], span: Span, env: &StepEnv) {
    let mut by_spelling = BTreeMap::new();
    if let Some((first, second)) =
        names.iter().find_map(|name| Some((by_spelling.insert(Labels::plain(name), name)?, name)))
    {
        let message = format!("{} and {} are different labels", excerpt(first), excerpt(second));
        env.diagnostics.emit(Code::Suspect, span, message, "if they are one class, write them alike");
    }
}

/// The class that has this label, or else the only one whose label is the same number.
fn find_class(name: &str, known: &[String]) -> Option<usize> {
    known.iter().position(|label| label == name).or_else(|| {
        let value = Labels::value_of(name)?;
        let mut equal = (0..known.len()).filter(|&class| Labels::value_of(&known[class]) == Some(value));
        match (equal.next(), equal.next()) {
            (Some(only), None) => Some(only),
            _ => None,
        }
    })
}

/// The class of each row, or `None` for a row whose label is unknown.
pub fn classes(labels: &Labels, span: Span, env: &mut StepEnv) -> Option<Vec<Option<u16>>> {
    set_labels_once(labels.names.to_vec(), span, env)?;
    let known = &env.graph.labels[..env.graph.labels.len().min(env.graph.classes())];
    let class_of: Vec<Option<usize>> = labels.names.iter().map(|name| find_class(name, known)).collect();
    let mut matches = labels.names.iter().zip(&class_of).filter_map(|(name, class)| Some((name, &known[(*class)?])));
    if let Some((name, label)) = matches.find(|(name, label)| Labels::plain(name) != Labels::plain(label)) {
        let message = format!("the label {} is taken for the model's {}", excerpt(name), excerpt(label));
        env.diagnostics.emit(Code::Suspect, span, message, "if they are one class, write them alike");
    }
    let unseen = |row| Some((row, labels.index(row).filter(|&index| class_of[index].is_none())?));
    if let Some((row, index)) = (0..labels.count()).find_map(unseen) {
        let label = excerpt(&labels.names[index]);
        let message = format!("row {} has the label {label}, which the model did not learn", row + 1);
        return env.diagnostics.fail(Code::Data, span, message, format!("its labels are {}", listed(known)));
    }
    Some((0..labels.count()).map(|row| Some(class_of[labels.index(row)?]? as u16)).collect())
}

/// The class in a map such as `{y: 3}`. The value is a label if the layer has labels, or else a class number.
pub fn named_class(id: LayerId, given: &Located, env: &StepEnv) -> Option<f64> {
    let layer = &env.graph.layers[id];
    let has_labels = env.graph.label_layer() == Some(id) && !env.graph.labels.is_empty();
    let (noun, names) =
        if has_labels { ("label", env.graph.labels.clone()) } else { ("class", numbered(layer.kind.slots())) };
    let name = match &given.value {
        Value::Text(text) => Some(to_nfc(&text.text)),
        Value::Bool(value) => Labels::name_of((*value).into()),
        _ => given.number().and_then(Labels::name_of),
    };
    let class = name.and_then(|name| find_class(&name, &names[..names.len().min(layer.kind.slots())]));
    class.map(|class| class as f64).or_else(|| {
        let message = format!("{} is not a {noun} of `{}`", given.value.describe(), layer.name);
        env.diagnostics.fail(Code::Range, given.span, message, format!("write {}", listed(&names)))
    })
}

fn numbered(classes: usize) -> Vec<String> {
    (0..classes).map(|class| class.to_string()).collect()
}

fn listed(names: &[String]) -> String {
    const MAX_SHOWN: usize = 12;
    let mut shown: Vec<String> = names.iter().take(MAX_SHOWN).map(|name| excerpt(name)).collect();
    if names.len() > MAX_SHOWN {
        shown.push("others".into());
    }
    alternatives(shown)
}
