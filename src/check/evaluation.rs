//! Checks the `evaluate` rules, and chooses between exact sums and estimates.

use super::Checker;
use super::arguments::Arguments;
use super::examples::Purpose;
use super::value::Located;
use crate::diagnostic::{Code, Span};
use crate::exact::Marginalisation;
use crate::graph::{Action, Evaluation, Method, Role, Score};

/// Units visited: the most for a sum to be exact unasked, and the most that is ever attempted.
const QUICK_WORK: f64 = 2e9;
const MOST_WORK: f64 = 2e11;

impl Checker<'_> {
    pub(super) fn stability(&mut self, span: Span, data: &Located) -> Option<Action> {
        let unfit = self.graph.layers.iter().find(|layer| !layer.kind.is_two_valued() || layer.role != Role::Visible);
        if let Some(layer) = unfit {
            let message = format!("`stability` needs visible spins or bits, and `{}` is not such a layer", layer.name);
            return self.fail(Code::Model, span, message, "`evaluate energy` scores the rows of any model");
        }
        Some(Action::Stability(self.examples(data, Purpose::Scoring)?.bits(&self.graph)))
    }

    pub(super) fn evaluation(
        &mut self,
        arguments: &Arguments,
        data: &Located,
        has_classifier: bool,
    ) -> Option<Evaluation> {
        let (name, graph) = (arguments.builtin.name, &self.graph);
        let lack = match name {
            "features" if graph.hidden_layers().is_empty() => {
                Some(("features are the means of hidden units, and there are none", "declare a `hidden` layer"))
            }
            "accuracy" if !has_classifier && graph.label_layer().is_none() => Some((
                "nothing predicts a label",
                "put `learn backprop` before this step, or give the model one visible `categorical(k)` unit",
            )),
            "likelihood" if graph.is_conditional() && graph.layers.iter().all(|layer| layer.role != Role::Visible) => {
                Some((
                    "no layer is visible, so there is nothing to score",
                    "declare a layer without `input` or `hidden`",
                ))
            }
            _ => None,
        };
        if let Some((message, help)) = lack.filter(|_| self.is_graph_whole) {
            return self.fail(Code::Model, arguments.span, message, help);
        }
        let purpose = match name {
            "features" => Purpose::Describing,
            "accuracy" => Purpose::Predicting,
            _ => Purpose::Scoring,
        };
        let (data, graph) = (self.examples(data, purpose)?, &self.graph);
        let (open, normalising) =
            (Marginalisation::of_rows(graph, &data), Marginalisation::normalising_work(graph, data.count));
        let method = arguments.optional("method", Arguments::choice);
        let is_variational = match method {
            Some("exact") => false,
            Some("bound") => open.is_beyond(data.count, 0.0),
            _ => open.is_beyond(data.count, QUICK_WORK),
        };
        let score = match (name, method) {
            ("energy", _) => Score::Energy,
            ("features", _) => Score::Features,
            ("accuracy", _) => Score::Accuracy,
            (_, Some("exact")) if normalising > MOST_WORK || open.is_beyond(data.count, MOST_WORK) => {
                let (what, split) = if normalising > MOST_WORK {
                    ("log Z", Marginalisation::of_model(graph))
                } else {
                    ("free energy for each row", open)
                };
                let message = format!("an exact {what} would sum over {}", split.describe(graph));
                return self.fail(Code::Limit, arguments.span_of("method"), message, "use `method = ais`");
            }
            (_, Some("exact")) => Score::Likelihood(Method::Exact),
            (_, Some("auto" | "bound")) if normalising <= QUICK_WORK => Score::Likelihood(Method::Exact),
            _ => Score::Likelihood(Method::Ais {
                chains: arguments.optional("chains", Arguments::count).unwrap_or(if graph.is_conditional() {
                    16
                } else {
                    256
                }),
                steps: arguments.optional("steps", Arguments::count),
            }),
        };
        Some(Evaluation { score, data, is_variational })
    }
}
