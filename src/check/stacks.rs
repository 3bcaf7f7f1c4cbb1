//! Checks the rules that need the layers to form a stack.

use std::sync::Arc;

use super::arguments::Arguments;
use super::examples::Purpose;
use super::value::Located;
use super::{Checker, all};
use crate::diagnostic::Code;
use crate::graph::{Backprop, Layerwise, Stack, Stage, UnitKind};

impl Checker<'_> {
    fn stack(&mut self, arguments: &Arguments) -> Option<Stack> {
        if !self.is_graph_whole || self.has_errors() {
            return None;
        }
        Stack::of(&self.graph).map_or_else(
            |fault| {
                let message = format!("`{}` needs a stack of layers, and {fault}", arguments.builtin.name);
                self.fail(
                    Code::Model,
                    arguments.span,
                    message,
                    "join each layer to the next alone, as `layered(v, h1, h2)` does",
                )
            },
            Some,
        )
    }

    pub(super) fn layerwise(&mut self, arguments: &Arguments, data: &Located) -> Option<Layerwise> {
        let (rule, is_dbm) = (arguments.rule("rule"), arguments.choice("model") == "dbm");
        let rows = self.training_rows(&rule, data, [Purpose::Learning, Purpose::Scoring]);
        self.refuse_unlearnable(arguments.span)?;
        let (stack, rows) = (self.stack(arguments)?, rows?);
        if stack.hidden.is_empty() {
            let help = format!("declare one, or use `{}` alone", rule.builtin.name);
            return self.fail(Code::Model, arguments.span, "there is no hidden layer to pretrain", help);
        }
        let stages = (0..stack.hidden.len()).map(|level| {
            let (rbm, layers) = stack.rbm(&self.graph, level, is_dbm);
            Some(Stage { training: self.settings(&rule, &rbm, rows.clone())?, rbm: Arc::new(rbm), layers })
        });
        Some(Layerwise { stages: all(stages)?, is_dbm })
    }

    pub(super) fn backprop(&mut self, arguments: &Arguments, data: &Located) -> Option<Backprop> {
        let rows = self.training_rows(arguments, data, [Purpose::Predicting; 2]);
        let (stack, is_pretrained) = (self.stack(arguments)?, arguments.choice("init") == "pretrained");
        let training = self.settings(arguments, &self.graph.clone(), rows?)?;
        let [dropout, input_dropout] = ["dropout", "input_dropout"].map(|name| arguments.number(name));
        let mut hidden = stack.hidden.iter().map(|&layer| &self.graph.layers[layer]);
        let (name, message, help) = if let Some(layer) =
            hidden.find(|layer| is_pretrained && !layer.kind.is_two_valued())
        {
            let message = format!(
                "`{}` is {}, so its weights cannot start a sigmoid or tanh layer",
                layer.name,
                layer.kind.name()
            );
            ("", message, "make it `binary` or `spin`, or use `init = random`")
        } else if self.graph.classes() < 2 {
            (
                "",
                "every row has the same label, so there is nothing to tell apart".into(),
                "check the column that `labels` names",
            )
        } else if dropout.max(input_dropout) >= 1.0 {
            (
                if dropout >= 1.0 { "dropout" } else { "input_dropout" },
                "this leaves out every unit".into(),
                "use less, such as 0.2",
            )
        } else {
            let activation = if arguments.choice("activation") == "tanh" { UnitKind::Spin } else { UnitKind::Binary };
            return Some(Backprop { training, stack, activation, is_pretrained, dropout, input_dropout });
        };
        self.fail(Code::Model, arguments.span_of(name), message, help)
    }
}
