//! Builds the graph from the `units`, `connect`, `weight` and `energy` statements.

use ebmc_core::data::Labels;
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Connection, Energy, Graph, Layer, Role, TermKind, UnitKind};
use ebmc_core::limits::{CLASSES, LAYERS, UNITS};
use ebmc_core::model::{Model, UNBOUNDED};
use ebmc_core::wording::{counted, grouped, number, suggestion};

use super::builtins;
use super::coerce::coerce;
use super::declared::{break_symmetry, declare};
use super::diagnostics::{Diagnostics, collect_all};
use super::energy::{check_term, is_bounded, refuse_huge_values};
use super::formula::{self, Needs};
use super::interpreter::Interpreter;
use super::loader::Loader;
use super::scope::Scope;
use super::signature::Type;
use super::term_warnings::{warn_of_pictures_on_spins, warn_of_unwrapped_axes};
use super::value::{Located, Value};
use super::weights::{default_term, warn_of_ignored_diagonal};
use crate::syntax::{Call, Expr, ExprKind, Name};

pub struct GraphBuilder<'a> {
    pub graph: Graph,
    /// False once an error may have left out a layer or a connection. Data is then not checked against the graph.
    pub is_complete: bool,
    energy_span: Option<Span>,
    loader: Loader<'a>,
    diagnostics: &'a Diagnostics,
}

impl<'a> GraphBuilder<'a> {
    pub fn new(loader: Loader<'a>) -> Self {
        let columns = loader.context.stored.map(|stored| stored.columns.clone()).unwrap_or_default();
        let graph = Graph { columns, ..Graph::default() };
        Self { graph, is_complete: true, energy_span: None, loader, diagnostics: loader.diagnostics }
    }

    /// A statement that did not parse may have been part of the model, unless its keyword says otherwise.
    pub fn add_invalid_statement(&mut self, words: &[String]) {
        let keyword = words.first().map_or("", String::as_str);
        self.is_complete &=
            ["param", "data", "schedule", "weight", "let", "constraint", "measure", "learn", "evaluate", "simulate"]
                .contains(&keyword);
    }

    pub fn add_connection(&mut self, name: &Name, Located { value, span }: Located) -> Option<Value> {
        let Value::Topology(topology) = value else {
            let message = format!("`connect` needs a connectivity, and this is {}", value.describe());
            let help = "write it like `full(x)`, `bipartite(v, h)` or `lattice(s)`";
            return self.diagnostics.fail(Code::Type, span, message, help);
        };
        self.graph.connections.push(Connection { name: name.text.clone(), topology });
        Some(Value::Connection(self.graph.connections.len() - 1))
    }

    pub fn add_layer(
        &mut self,
        name: &Name,
        role: Option<&Name>,
        kind: &Call,
        shape: &[Expr],
        scope: &mut Scope,
    ) -> Option<Value> {
        let layer = self.layer(name, role, kind, shape, scope);
        self.is_complete &= layer.is_some();
        let id = self.graph.add_layer(layer?);
        if let Some(labels) = self.labels_of_counted_rows(shape, scope) {
            self.graph.unit_labels.insert(id, labels.into());
        }
        Some(Value::Layer(id))
    }

    fn labels_of_counted_rows(&self, shape: &[Expr], scope: &mut Scope) -> Option<Labels> {
        let [Expr { kind: ExprKind::Call(call), .. }] = shape else { return None };
        let ("count", ExprKind::Name(name)) = (&*call.name.text, &call.arguments.first()?.value.kind) else {
            return None;
        };
        let Value::Data(data) = scope.resolve(&name.text)?? else { return None };
        if data.known_shape.is_some() {
            return None;
        }
        data.rows_with_infinities(self.loader)?.labels.clone()
    }

    fn layer(&self, name: &Name, role: Option<&Name>, kind: &Call, shape: &[Expr], scope: &mut Scope) -> Option<Layer> {
        let mut interpreter = Interpreter::for_definition(name, scope, &self.graph, self.loader);
        let role = role.map_or(Some(Role::Visible), |role| self.role(role));
        let bound = interpreter.bind(kind, &builtins::UNIT_TYPES);
        let unit_type = bound.and_then(|(lower, arguments)| lower(&arguments, self.diagnostics));
        let has_learned_variance = unit_type.is_some_and(|unit_type| unit_type.has_learned_variance);
        if has_learned_variance && role? != Role::Visible {
            let message = "only a visible unit has a variance to learn";
            return self.diagnostics.fail(Code::Model, kind.name.span, message, "write `gaussian` alone");
        }
        let kind = unit_type.map(|unit_type| unit_type.kind);
        let mut pairs = None;
        let length = |expr| match interpreter.evaluate(expr)? {
            Located { value: Value::Pairs(given), .. } if shape.len() == 1 => Some(pairs.insert(given).count()),
            length => coerce(Type::Count(1), length, "a length in a shape", self.loader)?.number(),
        };
        let lengths = collect_all(shape.iter().map(length))?;
        let new_slots = lengths.iter().product::<f64>() * kind.map_or(1, UnitKind::slots) as f64;
        let slots = self.graph.slots() as f64 + new_slots;
        if slots > UNITS as f64 {
            let message = format!("this makes {} units, and the limit is {}", number(slots), grouped(UNITS));
            let help = "use a smaller layer; every unit takes about 100 bytes of memory";
            return self.diagnostics.fail(Code::Limit, name.span, message, help);
        }
        if self.graph.layers.len() == LAYERS {
            let message = format!("a model has at most {LAYERS} layers");
            return self.diagnostics.fail(Code::Limit, name.span, message, "merge some of them");
        }
        let kind = match kind {
            Some(UnitKind::Permutation(_)) if !(2.0..=CLASSES as f64).contains(&new_slots) => {
                let message = format!(
                    "a permutation has from 2 to {} units, and this has {}",
                    grouped(CLASSES),
                    number(new_slots)
                );
                return self.diagnostics.fail(
                    Code::Range,
                    name.span,
                    message,
                    "write it like `units p: permutation[10]`",
                );
            }
            Some(UnitKind::Permutation(_)) => Some(UnitKind::Permutation(new_slots as u16)),
            other => other,
        };
        let shape = lengths.iter().map(|&length| length as usize).collect();
        Some(Layer {
            name: name.text.clone(),
            role: role?,
            kind: kind?,
            shape,
            pairs,
            start: 0,
            first_slot: 0,
            copies: 1,
            has_learned_variance,
        })
    }

    fn role(&self, Name { text, span }: &Name) -> Option<Role> {
        const ROLES: [Role; 3] = [Role::Hidden, Role::Input, Role::Visible];
        ROLES.into_iter().find(|role| role.name() == text).or_else(|| {
            let help = suggestion(text, &ROLES.map(Role::name), "write");
            self.diagnostics.fail(Code::UnknownName, *span, format!("`{text}` is not a role"), help)
        })
    }

    pub fn add_weight(
        &mut self,
        name: &Name,
        shape: &[Expr],
        start: Option<&Expr>,
        scope: &mut Scope,
    ) -> Option<Value> {
        let weight =
            declare(name, shape, start, &mut Interpreter::for_definition(name, scope, &self.graph, self.loader))?;
        self.graph.declared.push(weight);
        Some(Value::Weight(self.graph.declared.len() - 1))
    }

    pub fn set_energy(&mut self, keyword: Span, expr: &Expr, scope: &mut Scope) {
        let value = Interpreter::new("energy", scope, &self.graph, self.loader).evaluate_energy(expr);
        if self.energy_span.replace(expr.span).is_some() {
            let help = "add the terms in one `energy`";
            self.diagnostics.emit(Code::Duplicate, keyword, "the energy is already defined", help);
        }
        match value {
            Some(Value::Energy(energy)) => {
                self.graph.energy = energy.built_in;
                scope.draft.energy = energy.formulas;
            }
            Some(Value::Number(constant)) => self.graph.energy = Energy { terms: Vec::new(), constant },
            Some(other) => {
                let message = format!("the energy must be a sum of terms, and this is {}", other.describe());
                self.diagnostics.emit(Code::Type, expr.span, message, "write it like `-(coupling(w) + bias(x))`");
            }
            None => return,
        }
        refuse_huge_values(&self.graph.energy, expr.span, self.diagnostics);
    }

    /// Call after the last statement. Without an `energy`, each connection gets a coupling and each layer a bias.
    pub fn apply_defaults(&mut self, scope: &mut Scope) {
        if self.graph.layers.is_empty() && self.is_complete {
            self.is_complete = false;
            let help = "declare some, as in `units x: spin[8, 8]`";
            self.diagnostics.emit(Code::Model, Span::default(), "the spec has no units", help);
        }
        if self.energy_span.is_some() {
            return;
        }
        if let Some(span) = scope.draft.looped_connection {
            let help = "without one, each connection gets a `coupling`; write `energy = 0` if that is what is meant";
            self.diagnostics.emit(
                Code::Model,
                span,
                "a spec that loops over a connection must write its `energy`",
                help,
            );
        }
        let couplings = (0..self.graph.connections.len()).map(TermKind::Coupling);
        let kinds = couplings.chain((0..self.graph.layers.len()).map(TermKind::Bias));
        self.graph.energy.terms = kinds.map(|kind| default_term(-1.0, kind, &self.graph)).collect();
        for connection in &self.graph.connections {
            scope.mark_used(&connection.name);
            warn_of_ignored_diagonal(connection, scope.span_of(&connection.name).unwrap_or_default(), self.diagnostics);
        }
    }

    /// Call after [`apply_defaults`](Self::apply_defaults).
    pub fn add_formulas(&mut self, mut needs: Needs, text: &str, scope: &mut Scope) {
        if self.graph.layers.iter().any(|layer| layer.kind == UnitKind::Gaussian) {
            needs.only_pairs.push("a model with gaussian units takes".into());
        }
        let draft = std::mem::take(&mut scope.draft);
        if let Some(formulas) = formula::finish(draft, &self.graph, &needs, self.energy_span, text, self.loader) {
            self.graph.formulas = formulas.into();
            break_symmetry(&mut self.graph);
        }
    }

    /// Fails unless the model fits in memory. Call it before the steps load their data, which may also be large.
    pub fn require_memory(&self, is_hebbian: bool, scope: &Scope) -> Option<()> {
        let units = counted(self.graph.units(), "unit");
        let edges = counted(self.graph.edges(), "edge");
        let what = format!("a model of {units} and {edges}");
        let help = if is_hebbian {
            "use fewer units. A few `hebbian` patterns need no matrix under `ebmc simulate`, if the other steps are \
             `stability`, or `hopfield`, `gibbs` or `metropolis` without `anneal` or `correlations`"
        } else {
            "use fewer units, or sparser connections"
        };
        let bytes = Model::bytes_for(&self.graph);
        let span = self.largest_declaration(scope);
        self.loader.require_memory(bytes, &what, span, help)
    }

    pub fn check_energy(&self, scope: &Scope) {
        for term in &self.graph.energy.terms {
            check_term(term, &self.graph, |name| self.energy_span.or(scope.span_of(name)), self.diagnostics);
        }
        warn_of_unwrapped_axes(&self.graph, scope, self.diagnostics);
        warn_of_pictures_on_spins(&self.graph, self.energy_span, self.diagnostics);
        if !self.diagnostics.has_errors() && is_bounded(&self.graph, self.loader.context) == Some(false) {
            let help = "weaken them until every eigenvalue of their matrix is below 1; it is enough if the sizes of each \
                        unit's weights add up to less than 1";
            let span = self.energy_span.or(self.largest_declaration(scope)).unwrap_or_default();
            self.diagnostics.emit(Code::Model, span, UNBOUNDED, help);
        }
    }

    /// The span of the connection with the most edges, or else of the first layer.
    pub fn largest_declaration(&self, scope: &Scope) -> Option<Span> {
        let connections = self.graph.active_connections().map(|(_, connection)| connection);
        let largest = connections.max_by_key(|connection| connection.edge_count(&self.graph.layers));
        scope.span_of(largest.map_or(&self.graph.layers.first()?.name, |connection| &connection.name))
    }
}
