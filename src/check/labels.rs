//! Which class each label names.

use super::Checker;
use super::value::{Located, Value};
use crate::data::{Labels, composed};
use crate::diagnostic::{Code, Span};
use crate::graph::LayerId;
use crate::limits::CLASSES;
use crate::wording::{alternatives, counted, excerpt, grouped};

fn listed(names: &[String]) -> String {
    const MOST_SHOWN: usize = 12;
    let rest = (names.len() > MOST_SHOWN).then(|| "others".into());
    alternatives(names.iter().take(MOST_SHOWN).map(|name| excerpt(name)).chain(rest))
}

impl Checker<'_> {
    /// The classes are those in the file of weights, or else all the labels that the model learns from, or else those of
    /// the first rows that it meets.
    pub(super) fn settle_labels(&mut self, learned_from: &[&Located]) {
        self.graph.labels = self.context.learned.map(|learned| learned.labels.clone()).unwrap_or_default();
        let mut names = Vec::new();
        for given in learned_from {
            let Value::Data(data) = &given.value else { continue };
            names.extend(
                self.rows(data).and_then(|rows| Some(rows.labels.as_ref()?.names.to_vec())).unwrap_or_default(),
            );
        }
        if let Some(first) = learned_from.first() {
            self.adopt(Labels::sorted(names.iter()), first.span);
        }
    }

    fn adopt(&mut self, mut names: Vec<String>, span: Span) -> Option<()> {
        if !self.graph.labels.is_empty() || names.is_empty() {
            return Some(());
        }
        let label = self.graph.label_layer().map(|layer| &self.graph.layers[layer]);
        let most = label.map_or(CLASSES, |layer| layer.width());
        if names.len() > most {
            let room = label.map_or("the limit is".into(), |layer| format!("`{}` has", layer.name));
            let message = format!(
                "the data has {}, and {room} {} classes",
                counted(names.len(), "different label"),
                grouped(most)
            );
            return self.fail(
                Code::Shape,
                span,
                message,
                format!("each label needs a class; they are {}", listed(&names)),
            );
        }
        // Labels that are already the numbers of classes keep those, though some may be missing.
        if label.is_some()
            && names
                .iter()
                .all(|name| name.parse().is_ok_and(|class: usize| class < most && class.to_string() == *name))
        {
            names = (0..most).map(|class| class.to_string()).collect();
        }
        self.graph.labels = names;
        Some(())
    }

    /// The class of each row, unless its label is unknown.
    pub(super) fn classes(&mut self, labels: &Labels, span: Span) -> Option<Vec<Option<u16>>> {
        self.adopt(labels.names.to_vec(), span)?;
        let known = &self.graph.labels[..self.graph.labels.len().min(self.graph.classes())];
        let class_of: Vec<Option<usize>> =
            labels.names.iter().map(|name| known.iter().position(|known| known == name)).collect();
        let stranger = (0..labels.count())
            .find_map(|row| Some((row, labels.index(row).filter(|&index| class_of[index].is_none())?)));
        if let Some((row, index)) = stranger {
            let message = format!(
                "row {} has the label {}, which the model did not learn",
                row + 1,
                excerpt(&labels.names[index])
            );
            return self.fail(Code::Data, span, message, format!("its labels are {}", listed(known)));
        }
        Some((0..labels.count()).map(|row| Some(class_of[labels.index(row)?]? as u16)).collect())
    }

    /// The class that a map names: a label, if the layer takes those and they are known, and otherwise an index.
    pub(super) fn named_class(&mut self, layer: LayerId, given: &Located) -> Option<f64> {
        let numbers = || (0..self.graph.layers[layer].kind.slots()).map(|class| class.to_string()).collect();
        let has_labels = self.graph.label_layer() == Some(layer) && !self.graph.labels.is_empty();
        let names: Vec<String> = if has_labels { self.graph.labels.clone() } else { numbers() };
        let name = match &given.value {
            Value::Text(text) => Some(composed(&text.text)),
            Value::Bool(value) => Labels::name_of((*value).into()),
            _ => given.number().and_then(Labels::name_of),
        };
        let class =
            names.iter().take(self.graph.layers[layer].kind.slots()).position(|known| Some(known) == name.as_ref());
        class.map(|class| class as f64).or_else(|| {
            let message = format!(
                "{} is not a {} of `{}`",
                given.value.describe(),
                if has_labels { "label" } else { "class" },
                self.graph.layers[layer].name
            );
            self.fail(Code::Range, given.span, message, format!("write {}", listed(&names)))
        })
    }
}
