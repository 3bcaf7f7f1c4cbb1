//! Maps labels to the numbers of classes.

use super::env::StepEnv;
use crate::check::value::{Located, Value};
use crate::data::{Labels, to_nfc};
use crate::diagnostic::{Code, Span};
use crate::graph::LayerId;
use crate::limits::CLASSES;
use crate::wording::{alternatives, counted, excerpt, grouped};

/// Takes the model's labels from the weights file, or else from all the training data. If neither has any, `classes`
/// takes them from the first labelled rows of any step.
pub fn collect_labels(training_data: &[&Located], env: &mut StepEnv) {
    env.graph.labels = env.loader.context.stored.map(|stored| stored.labels.clone()).unwrap_or_default();
    let names_in = |data: &&Located| Some(env.rows(data)?.labels.as_ref()?.names.to_vec());
    let names: Vec<String> = training_data.iter().filter_map(names_in).flatten().collect();
    if let Some(first) = training_data.first() {
        set_labels_once(Labels::sorted(names.iter()), first.span, env);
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
    // Labels that are already class numbers keep those numbers, even if some classes do not occur.
    let is_class = |name: &String| name.parse().is_ok_and(|class: usize| class < max && class.to_string() == *name);
    let is_bare = env.loader.context.stored.is_some_and(|stored| !stored.is_described);
    if is_bare && layer.is_some() && names.len() < max && !names.iter().all(is_class) {
        let message = format!("the weights do not name their labels, so these {} take the first classes", names.len());
        let help = "give rows with every label, or keep the metadata that ebmc saves with weights";
        env.diagnostics.emit(Code::Suspect, span, message, help);
    }
    env.graph.labels = if layer.is_some() && names.iter().all(is_class) { numbered(max) } else { names };
    Some(())
}

/// The class of each row, or `None` for a row whose label is unknown.
pub fn classes(labels: &Labels, span: Span, env: &mut StepEnv) -> Option<Vec<Option<u16>>> {
    set_labels_once(labels.names.to_vec(), span, env)?;
    let known = &env.graph.labels[..env.graph.labels.len().min(env.graph.classes())];
    let class_of: Vec<Option<usize>> =
        labels.names.iter().map(|name| known.iter().position(|known| known == name)).collect();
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
    let class = names.iter().take(layer.kind.slots()).position(|known| Some(known) == name.as_ref());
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
    let rest = (names.len() > MAX_SHOWN).then(|| "others".into());
    alternatives(names.iter().take(MAX_SHOWN).map(|name| excerpt(name)).chain(rest))
}
