//! The statements that act on the model. Their arguments are checked where they stand, and their fit with the model
//! once it is whole.

use std::collections::{BTreeMap, BTreeSet};

use super::arguments::Arguments;
use super::builtins::{Kind, Type};
use super::value::Located;
use super::{Checker, Selection, if_given};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::graph::{Action, Step, StorageRule};
use crate::syntax::{Call, Expr, Name, Statement, Verb};
use crate::wording::suggestion;

pub struct Pending {
    pub name: String,
    pub verb: Verb,
    pub arguments: Arguments,
    pub data: Option<Located>,
}

impl Pending {
    fn storing(&self) -> Option<StorageRule> {
        StorageRule::named(self.arguments.builtin.name)
    }
}

pub struct Finished {
    pub selected: Vec<(Step, Option<Span>)>,
    /// Whether any step stores or recalls patterns.
    pub has_memory: bool,
}

pub struct Names {
    /// The names that the spec gives, in lower case, which unnamed steps avoid.
    written: BTreeSet<String>,
    taken: BTreeSet<String>,
    folders: BTreeSet<String>,
    /// How many unnamed steps each rule has had.
    unnamed: BTreeMap<String, usize>,
    has_simulation: bool,
}

impl Names {
    pub fn new(statements: &[Statement]) -> Self {
        let steps = statements.iter().filter_map(|statement| match statement {
            Statement::Step { verb, name, .. } => Some((*verb, name)),
            _ => None,
        });
        Self {
            written: steps.clone().filter_map(|(_, name)| Some(name.as_ref()?.text.to_lowercase())).collect(),
            taken: BTreeSet::new(),
            folders: BTreeSet::new(),
            unnamed: BTreeMap::new(),
            has_simulation: steps.clone().any(|(verb, _)| verb == Verb::Simulate),
        }
    }

    /// `gibbs`, then `gibbs-2`. A written name cannot hold a dash.
    fn after_rule(&mut self, rule: &str) -> String {
        let count = self.unnamed.entry(rule.into()).or_insert(usize::from(self.written.contains(rule)));
        *count += 1;
        let name = if *count == 1 { rule.into() } else { format!("{rule}-{count}") };
        self.taken.insert(name.clone());
        name
    }
}

impl Checker<'_> {
    pub(super) fn step_name(&mut self, names: &mut Names, name: Option<&Name>, rule: &Call) -> String {
        let Some(name) = name else { return names.after_rule(&rule.name.text) };
        // Some file systems take `A` and `a` for one folder.
        names.taken.insert(name.text.clone());
        if !names.folders.insert(name.text.to_lowercase()) {
            let message = format!("another step is named `{}`", name.text);
            self.fail::<()>(
                Code::Duplicate,
                name.span,
                message,
                "each step's results go under its name; choose another",
            );
        }
        name.text.clone()
    }

    pub(super) fn step(&mut self, verb: Verb, name: String, rule: &Call, data: Option<&Expr>) -> Option<Pending> {
        let wanted = match verb {
            Verb::Learn => Kind::Learn,
            Verb::Evaluate => Kind::Evaluate,
            Verb::Simulate => Kind::Simulate,
        };
        let (arguments, data) = self.keyed(&format!("step {name}"), |checker| {
            let arguments = checker.bind(rule, |kind| kind == wanted, wanted.describe());
            (arguments, data.map(|data| checker.evaluate(data).and_then(|data| checker.coerce(Type::Data, data, "on"))))
        });
        Some(Pending { name, verb, arguments: arguments?, data: if_given(data)? })
    }

    pub(super) fn finish_steps(&mut self, mut pending: Vec<Pending>, names: &mut Names) -> Finished {
        let written = pending.len();
        let has_memory =
            pending.iter().any(|step| step.storing().is_some() || step.arguments.builtin.name == "hopfield");
        if !names.has_simulation && !self.has_errors() {
            pending.extend(self.default_step(&pending, names));
        }
        let Selection { learn, evaluate, simulate, only } = self.context.selection;
        let known: Vec<&str> = names.taken.iter().map(String::as_str).collect();
        for name in only.iter().filter(|name| !names.taken.contains(*name)) {
            let message = format!("--only names `{name}`, and the spec has no such step");
            self.diagnostics.push(Diagnostic::new(Code::UnknownName, None, message, suggestion(name, &known, "name")));
        }
        for step in pending.iter().filter(|step| !simulate && step.verb == Verb::Simulate && only.contains(&step.name))
        {
            let message = format!("--only names `{}`, and this command runs no `simulate` step", step.name);
            self.warn(Code::Unused, None, message, "use `ebmc simulate`");
        }
        let is_classifying = |step: &Pending| step.arguments.builtin.name == "backprop";
        let takes_labels = |step: &&Pending| {
            learn && step.verb == Verb::Learn && (is_classifying(step) || self.graph.label_layer().is_some())
        };
        self.settle_labels(
            &pending.iter().filter(takes_labels).filter_map(|step| step.data.as_ref()).collect::<Vec<_>>(),
        );
        let mut has_classifier = self.context.learned.is_some_and(|learned| learned.has_classifier);
        let mut selected = Vec::new();
        for (index, step) in pending.into_iter().enumerate() {
            let (arguments, is_named) = (&step.arguments, only.is_empty() || only.contains(&step.name));
            has_classifier |= learn && is_classifying(&step);
            let action = match (step.verb, &step.data) {
                (Verb::Learn, Some(data)) if learn => match arguments.builtin.name {
                    _ if let Some(rule) = step.storing() => self.store(rule, arguments.span, data),
                    "layerwise" => self.layerwise(arguments, data).map(Action::Layerwise),
                    "backprop" => self.backprop(arguments, data).map(Box::new).map(Action::Backprop),
                    _ => self.training(arguments, data).map(Box::new).map(Action::Train),
                },
                (Verb::Evaluate, Some(data)) if evaluate && is_named => match arguments.builtin.name {
                    "stability" => self.stability(arguments.span, data),
                    _ => self.evaluation(arguments, data, has_classifier).map(Action::Evaluate),
                },
                (Verb::Simulate, inputs) if simulate && is_named => {
                    self.simulation(arguments, inputs.as_ref()).map(Box::new).map(Action::Simulate)
                }
                _ => None,
            };
            let span = (index < written).then_some(step.arguments.span);
            selected.extend(action.map(|action| (Step { name: step.name, action }, span)));
        }
        self.warn_of_early_backprop(&selected);
        Finished { selected, has_memory }
    }

    /// A classifier keeps the weights that it started from, whatever the model learns afterwards.
    fn warn_of_early_backprop(&mut self, steps: &[(Step, Option<Span>)]) {
        let is_generative = |(step, _): &(Step, _)| matches!(step.action, Action::Train(_) | Action::Layerwise(_));
        let first = steps.iter().position(is_generative).filter(|_| self.context.learned.is_none());
        for (step, span) in &steps[..first.unwrap_or(0)] {
            if matches!(&step.action, Action::Backprop(backprop) if backprop.is_pretrained) {
                let message = "this classifier starts from the model's weights before they have been learned";
                self.warn(
                    Code::Suspect,
                    *span,
                    message,
                    "move it after the other `learn` step, or write `init = random`",
                );
            }
        }
    }

    /// Recall from the patterns if some are stored, and otherwise Gibbs sampling. Inputs come from the last step's rows.
    fn default_step(&mut self, pending: &[Pending], names: &mut Names) -> Option<Pending> {
        let stored = pending.iter().rfind(|step| step.storing().is_some()).and_then(|step| step.data.clone());
        let (rule, span) = (if stored.is_some() { "hopfield" } else { "gibbs" }, Span::default());
        let call = Call { name: Name { text: rule.into(), span }, arguments: Vec::new(), span };
        let mut step = self.step(Verb::Simulate, names.after_rule(rule), &call, None)?;
        if let Some(stored) = stored {
            step.arguments.replace("start", stored);
        }
        if self.graph.is_conditional() {
            step.data = Some(pending.iter().rev().find_map(|step| step.data.clone())?);
        }
        Some(step)
    }
}
