//! The `learn`, `evaluate` and `simulate` statements. A step's arguments are checked where it is written, and it is
//! checked against the model after the last statement.

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Action, Graph, Layer, Role, Step, StorageRule, UnitKind};
use ebmc_core::limits::LISTED_INTEGERS;

use super::arguments::Arguments;
use super::binding::bind_arguments;
use super::builtins::{
    CORRELATIONS, EVALUATE_RULES, EvaluateRule, LEARN_RULES, LearnRule, SIMULATE_RULES, START, SimulateRule,
};
use super::context::Selection;
use super::diagnostics::if_given;
use super::formula::Needs;
use super::interpreter::Interpreter;
use super::loader::Loader;
use super::rows::{FinalStates, StepEnv, as_rows, collect_labels};
use super::scope::Scope;
use super::signature::Type;
use super::step_names::StepNames;
use super::step_warnings::{warn_of_early_backprop, warn_of_unlearned_scores};
use super::value::{Located, Value};
use crate::syntax::{Call, Expr, Name, Statement, StepKind};

#[derive(Clone, Copy, PartialEq)]
pub enum StepRule {
    Learn(LearnRule),
    Evaluate(EvaluateRule),
    Simulate(SimulateRule),
}

impl StepRule {
    pub fn is_hebbian(self) -> bool {
        self == Self::Learn(LearnRule::Store(StorageRule::Hebbian))
    }

    fn takes_rows(self) -> bool {
        !matches!(self, Self::Simulate(_) | Self::Evaluate(EvaluateRule::Couplings | EvaluateRule::FreeEnergy))
    }

    fn follows_schedules(self) -> bool {
        use SimulateRule::{Gibbs, Hopfield, MeanField, Metropolis};
        matches!(self, Self::Simulate(Gibbs | Metropolis | Hopfield | MeanField))
    }

    /// The first layer whose values are too many to list, unless it takes such units.
    fn refused_layer(self, graph: &Graph) -> Option<&Layer> {
        use SimulateRule::{Draw, Gibbs, Hopfield, Metropolis, Minimize, Tempering};
        let takes = |kind: UnitKind| match self {
            Self::Simulate(Metropolis | Tempering | Draw | Hopfield) => true,
            Self::Simulate(Gibbs | Minimize) => !kind.is_continuous(),
            Self::Evaluate(EvaluateRule::Energy) => graph.hidden_layers().is_empty(),
            _ => false,
        };
        graph.layers.iter().find(|layer| layer.kind.is_unlisted() && !takes(layer.kind))
    }

    fn stores_patterns(self) -> bool {
        matches!(self, Self::Learn(LearnRule::Store(_)))
    }
}

/// A step that has not yet been checked against the model.
pub struct PendingStep {
    name: String,
    pub rule: StepRule,
    pub arguments: Arguments,
    pub data: Option<Located>,
    /// Whether a selected step starts from it.
    is_needed: bool,
}

impl PendingStep {
    pub fn is_selected(&self, Selection { learn, evaluate, simulate, only }: Selection) -> bool {
        let is_named = only.is_empty() || only.contains(&self.name);
        match self.rule {
            StepRule::Learn(_) => learn,
            StepRule::Evaluate(_) => evaluate && is_named,
            StepRule::Simulate(_) => simulate && is_named || self.is_needed,
        }
    }

    fn starts_from(&self) -> Option<String> {
        match self.arguments.optional(START)?.value {
            Value::Step(name) => Some(name.to_string()),
            _ => None,
        }
    }

    fn lower(&self, env: &mut StepEnv) -> Option<Action> {
        if let Some((weight, _)) = env.graph.schedules().next().filter(|_| !self.rule.follows_schedules()) {
            let message =
                format!("`{}` needs one energy, and the schedule `{}` changes it", self.arguments.callee, weight.name);
            let help =
                "only `gibbs`, `metropolis`, `hopfield` and `mean_field` follow it; for one value, use a `param`";
            return env.diagnostics.fail(Code::Model, self.arguments.span, message, help);
        }
        if let Some(Layer { name, kind, role, .. }) = self.rule.refused_layer(env.graph) {
            let message = format!(
                "`{}` needs a list of each unit's values, and `{name}` is {}",
                self.arguments.callee,
                kind.name()
            );
            let help = match self.rule {
                _ if !kind.is_continuous() => LISTED_INTEGERS,
                StepRule::Simulate(SimulateRule::Minimize) => {
                    "write `simulate cooled = metropolis(temperature = anneal)`, and then `simulate hopfield(start = cooled)`"
                }
                StepRule::Simulate(_) => "`metropolis`, `tempering`, `draw` and `hopfield` take it",
                _ if *role == Role::Input => "for inputs of real numbers, write `input gaussian` in a model of pairs",
                StepRule::Learn(_) | StepRule::Evaluate(_) => "a model of pairs can learn and score `gaussian` units",
            };
            return env.diagnostics.fail(Code::Model, self.arguments.span, message, help);
        }
        match self.rule {
            StepRule::Learn(LearnRule::Store(_) | LearnRule::Layerwise | LearnRule::Backprop)
                if env.graph.has_formulas() =>
            {
                let callee = self.arguments.callee;
                let message = format!(
                    "`{callee}` takes only the built-in terms, and no formula, constraint, permutation or integer"
                );
                let help =
                    "`fit` learns any energy; or learn in one spec with `--out`, and give this one its `--weights`";
                env.diagnostics.fail(Code::Model, self.arguments.span, message, help)
            }
            StepRule::Learn(rule) => rule.lower(&self.arguments, self.data.as_ref()?, env),
            StepRule::Evaluate(metric) => metric.lower(&self.arguments, self.data.as_ref(), env),
            StepRule::Simulate(sampler) => sampler.lower(&self.arguments, self.data.as_ref(), env),
        }
    }
}

pub struct Steps<'a> {
    pub pending: Vec<PendingStep>,
    names: StepNames,
    has_simulation: bool,
    /// Counting those with errors.
    learn_statements: usize,
    loader: Loader<'a>,
}

impl<'a> Steps<'a> {
    pub fn new(statements: &[Statement], loader: Loader<'a>) -> Self {
        let learns = |statement: &&Statement| match statement {
            Statement::Invalid { words, .. } => {
                words.first().and_then(|word| StepKind::of_keyword(word)) == Some(StepKind::Learn)
            }
            other => matches!(other, Statement::Step { kind: StepKind::Learn, .. }),
        };
        let learn_statements = statements.iter().filter(learns).count();
        Self { pending: Vec::new(), names: StepNames::new(statements), has_simulation: false, learn_statements, loader }
    }

    pub fn add(
        &mut self,
        kind: StepKind,
        name: Option<&Name>,
        call: &Call,
        data: Option<&Expr>,
        scope: &mut Scope,
        graph: &Graph,
    ) {
        self.has_simulation |= kind == StepKind::Simulate;
        let name = match name {
            Some(name) => self.names.claim(name, self.loader.diagnostics),
            None => self.names.generate(&call.name.text),
        };
        let mut interpreter = Interpreter::for_step(&name, scope, graph, self.loader);
        let bound = match kind {
            StepKind::Learn => interpreter.bind(call, &LEARN_RULES).map(|(rule, args)| (StepRule::Learn(rule), args)),
            StepKind::Evaluate => {
                interpreter.bind(call, &EVALUATE_RULES).map(|(rule, args)| (StepRule::Evaluate(rule), args))
            }
            StepKind::Simulate => {
                interpreter.bind(call, &SIMULATE_RULES).map(|(rule, args)| (StepRule::Simulate(rule), args))
            }
        };
        let data = data.map(|data| interpreter.evaluate_as(Type::Rows, data, "on"));
        if kind == StepKind::Simulate {
            scope.simulations.insert(name.clone());
        }
        if let (Some((rule, arguments)), Some(data)) = (bound, if_given(data)) {
            let takes_rows = rule.takes_rows();
            let callee = arguments.callee;
            let (span, message, help) = match &data {
                None if takes_rows => (call.span, "needs rows", format!("write `{callee} on DATA`")),
                Some(data) if !takes_rows => (data.span, "takes no rows", "remove `on` and what follows it".into()),
                _ => return self.push(PendingStep { name, rule, arguments, data, is_needed: false }),
            };
            self.loader.diagnostics.emit(Code::Argument, span, format!("`{callee}` {message}"), help);
        }
    }

    fn push(&mut self, step: PendingStep) {
        let mut needed = step.starts_from().filter(|_| step.is_selected(self.loader.context.selection));
        for earlier in self.pending.iter_mut().rev() {
            if needed.as_ref() == Some(&earlier.name) {
                earlier.is_needed = true;
                needed = earlier.starts_from();
            }
        }
        self.pending.push(step);
    }

    /// Those of the selected steps.
    pub fn needs(&self, graph: &Graph) -> Needs {
        let selected = self.pending.iter().filter(|step| step.is_selected(self.loader.context.selection));
        let is_score = |step: &PendingStep| {
            matches!(step.rule, StepRule::Evaluate(EvaluateRule::Likelihood | EvaluateRule::Features))
        };
        let need = |step: &PendingStep| match step.rule {
            // It gets an error of its own.
            _ if step.rule.refused_layer(graph).is_some() => None,
            StepRule::Evaluate(EvaluateRule::Energy) if graph.hidden_layers().is_empty() => None,
            StepRule::Evaluate(EvaluateRule::Energy) => Some("with hidden units, `evaluate energy` takes".into()),
            StepRule::Learn(_) => None,
            StepRule::Evaluate(EvaluateRule::Stability | EvaluateRule::Moments | EvaluateRule::FreeEnergy) => None,
            StepRule::Evaluate(_) if is_score(step) => None,
            StepRule::Evaluate(_) => Some(format!("`evaluate {}` takes", step.arguments.callee)),
            StepRule::Simulate(SimulateRule::MeanField) => Some("`mean_field` takes".into()),
            StepRule::Simulate(SimulateRule::SwendsenWang) => Some("`swendsen_wang` takes".into()),
            StepRule::Simulate(_) if step.arguments.optional(CORRELATIONS) == Some(true) => {
                Some("`correlations` takes".into())
            }
            StepRule::Simulate(_) => None,
        };
        Needs { prefers_pairs: selected.clone().any(is_score), only_pairs: selected.filter_map(need).collect() }
    }

    pub fn has_hebbian(&self) -> bool {
        self.pending.iter().any(|step| step.rule.is_hebbian())
    }

    /// Whether any step stores or recalls patterns.
    pub fn is_associative_memory(&self) -> bool {
        self.pending
            .iter()
            .any(|step| step.rule.stores_patterns() || step.rule == StepRule::Simulate(SimulateRule::Hopfield))
    }

    /// Checks the selected steps against the model. Each is returned with its span, which the default step lacks.
    pub fn lower(mut self, env: &mut StepEnv) -> Vec<(Step, Option<Span>)> {
        let selection = env.loader.context.selection;
        let written = self.pending.len();
        // A sum over the states is a result of its own, so it needs no default step.
        let has_sum = self.pending.iter().any(|step| step.rule == StepRule::Evaluate(EvaluateRule::FreeEnergy));
        if !self.has_simulation && !has_sum && !env.diagnostics.has_errors() {
            self.add_default_step(env.graph);
        }
        self.check_selection(selection);
        for step in self.pending.iter_mut().filter(|step| step.is_selected(selection)) {
            step.data =
                step.data.take().map(|data| as_rows(&data, env).unwrap_or(Located { value: Value::Unknown, ..data }));
        }
        let is_backprop = |step: &PendingStep| step.rule == StepRule::Learn(LearnRule::Backprop);
        let learns_labels = |step: &&PendingStep| {
            let is_learning = selection.learn && matches!(step.rule, StepRule::Learn(_));
            is_learning && (is_backprop(step) || env.graph.label_layer().is_some())
        };
        let labelled: Vec<_> =
            self.pending.iter().filter(learns_labels).filter_map(|step| step.data.as_ref()).collect();
        collect_labels(&labelled, env);

        // A step with an error may have been meant to train a classifier.
        env.has_classifier |=
            self.pending.iter().filter(|step| matches!(step.rule, StepRule::Learn(_))).count() < self.learn_statements;
        let mut steps = Vec::new();
        for (index, step) in self.pending.into_iter().enumerate().filter(|(_, step)| step.is_selected(selection)) {
            env.has_classifier |= is_backprop(&step);
            let span = if index < written { Some(step.arguments.span) } else { None };
            if let Some(action) = step.lower(env) {
                env.final_states.extend(FinalStates::of(&action).map(|states| (step.name.clone(), states)));
                steps.push((Step { starts_from: step.starts_from(), name: step.name, action }, span));
            }
        }
        if self.loader.context.stored.is_none() {
            warn_of_early_backprop(&steps, env.diagnostics);
            warn_of_unlearned_scores(&steps, env.graph, env.diagnostics);
        }
        steps
    }

    fn check_selection(&self, Selection { simulate, only, .. }: Selection) {
        self.names.refuse_unknown(only, self.loader.diagnostics);
        let simulations = self.pending.iter().filter(|step| matches!(step.rule, StepRule::Simulate(_)));
        for step in simulations.filter(|step| !simulate && only.contains(&step.name)) {
            let message = format!("--only names `{}`, and this command runs no `simulate` step", step.name);
            self.loader.diagnostics.emit(Code::Unused, None, message, "use `ebmc simulate`");
        }
    }

    /// Adds Hopfield recall from the stored patterns if there are any, or else a sampler. A conditional model
    /// takes its inputs from the last step that has data.
    fn add_default_step(&mut self, graph: &Graph) -> Option<()> {
        let patterns = self.pending.iter().rfind(|step| step.rule.stores_patterns()).and_then(|step| step.data.clone());
        let sampler = match patterns {
            Some(_) => SimulateRule::Hopfield,
            None if graph.unlisted_layer().is_some() => SimulateRule::Metropolis,
            None => SimulateRule::Gibbs,
        };
        let builtin = SIMULATE_RULES.entries.iter().find(|builtin| builtin.lowering == sampler)?;
        let name = self.names.generate(builtin.signature.name);
        let mut arguments = bind_arguments(&builtin.signature, &[], Span::default(), self.loader, |_, _| None)?;
        if let Some(patterns) = patterns {
            arguments.replace(START, patterns);
        }
        let last_data = self.pending.iter().rev().find_map(|step| step.data.clone());
        let data = if graph.is_conditional() { Some(last_data?) } else { None };
        self.pending.push(PendingStep { name, rule: StepRule::Simulate(sampler), arguments, data, is_needed: false });
        Some(())
    }
}
