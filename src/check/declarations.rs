//! The statements that describe the model.

use super::builtins::{Kind, Type};
use super::value::{Located, Value};
use super::{Checker, all};
use crate::diagnostic::{Code, Span};
use crate::graph::{Connection, Energy, Layer, Role, Term, TermKind, UnitKind};
use crate::limits::{CLASSES, LAYERS, UNITS};
use crate::model::Model;
use crate::syntax::{Call, Definer, Expr, Name};
use crate::wording::{counted, grouped, number, suggestion};

impl Checker<'_> {
    pub(super) fn definition(&mut self, definer: Definer, name: &Name, value: &Expr) {
        let value = self.keyed(&format!("define {}", name.text), |checker| {
            let located = checker.evaluate(value)?;
            match definer {
                Definer::Param => checker.param(name, value, located),
                Definer::Data => Some(checker.coerce(Type::DataOrGraph, located, &name.text)?.value),
                Definer::Schedule => Some(checker.coerce(Type::Temperature, located, &name.text)?.value),
                Definer::Connect => checker.connection(name, located),
            }
        });
        self.define(name, value);
    }

    fn connection(&mut self, name: &Name, Located { value, span }: Located) -> Option<Value> {
        let Value::Topology(topology) = value else {
            let message = format!("`connect` needs a connectivity, and this is {}", value.describe());
            return self.fail(Code::Type, span, message, "write it like `full(x)`, `bipartite(v, h)` or `lattice(s)`");
        };
        self.graph.connections.push(Connection { name: name.text.clone(), topology });
        Some(Value::Connection(self.graph.connections.len() - 1))
    }

    pub(super) fn units(&mut self, name: &Name, role: Option<&Name>, kind: &Call, shape: &[Expr]) {
        let layer = self.keyed(&format!("define {}", name.text), |checker| checker.layer(name, role, kind, shape));
        self.is_graph_whole &= layer.is_some();
        let value = layer.map(|layer| Value::Layer(self.graph.add_layer(layer)));
        self.define(name, value);
    }

    fn layer(&mut self, name: &Name, role: Option<&Name>, kind: &Call, shape: &[Expr]) -> Option<Layer> {
        let role = role.map_or(Some(Role::Visible), |role| match role.text.as_str() {
            "visible" => Some(Role::Visible),
            "hidden" => Some(Role::Hidden),
            "input" => Some(Role::Input),
            other => {
                let help = suggestion(other, &["hidden", "input", "visible"], "write");
                self.fail(Code::UnknownName, role.span, format!("`{other}` is not a role"), help)
            }
        });
        let kind = self.unit_kind(kind);
        let lengths = all(shape.iter().map(|length| {
            let length = self.evaluate(length)?;
            self.coerce(Type::Count(1), length, "a length in a shape")?.number()
        }))?;
        let units =
            self.graph.slots() as f64 + lengths.iter().product::<f64>() * kind.map_or(1, UnitKind::slots) as f64;
        if units > UNITS as f64 {
            let message = format!("this makes {} units, and the limit is {}", number(units), grouped(UNITS));
            let help = "use a smaller layer; every unit takes about 100 bytes of memory";
            return self.fail(Code::Limit, name.span, message, help);
        }
        if self.graph.layers.len() == LAYERS {
            return self.fail(
                Code::Limit,
                name.span,
                format!("a model has at most {LAYERS} layers"),
                "merge some of them",
            );
        }
        Some(Layer {
            name: name.text.clone(),
            role: role?,
            kind: kind?,
            shape: lengths.iter().map(|&n| n as usize).collect(),
            start: 0,
            first_slot: 0,
            copies: 1,
        })
    }

    fn unit_kind(&mut self, call: &Call) -> Option<UnitKind> {
        let arguments = self.bind(call, |kind| kind == Kind::UnitType, Kind::UnitType.describe())?;
        Some(match arguments.builtin.name {
            "spin" => UnitKind::Spin,
            "binary" => UnitKind::Binary,
            "gaussian" => UnitKind::Gaussian,
            _ if arguments.count("k") <= CLASSES => UnitKind::Categorical(arguments.count("k") as u16),
            _ => {
                let message = format!("a unit has at most {} classes", grouped(CLASSES));
                return self.fail(Code::Limit, arguments.span_of("k"), message, "use fewer, or a `gaussian` unit");
            }
        })
    }

    pub(super) fn energy(&mut self, keyword: Span, value: &Expr) {
        let located = self.keyed("energy", |checker| checker.evaluate(value));
        if self.energy_span.replace(value.span).is_some() {
            self.fail::<()>(Code::Duplicate, keyword, "the energy is already defined", "add the terms in one `energy`");
        }
        match located.map(|located| located.value) {
            Some(Value::Energy(energy)) => self.graph.energy = energy,
            Some(Value::Number(constant)) => self.graph.energy = Energy { terms: Vec::new(), constant },
            Some(other) => {
                let message = format!("the energy must be a sum of terms, and this is {}", other.describe());
                self.fail::<()>(Code::Type, value.span, message, "write it like `-(coupling(w) + bias(x))`");
            }
            None => return,
        }
        self.refuse_huge_values(value.span);
    }

    /// Supplies the energy if the spec gave none.
    pub(super) fn complete_graph(&mut self) {
        if self.graph.layers.is_empty() && self.is_graph_whole {
            self.is_graph_whole = false;
            let help = "declare some, as in `units x: spin[8, 8]`";
            self.fail::<()>(Code::Model, Span::default(), "the spec has no units", help);
        }
        if self.energy_span.is_some() {
            return;
        }
        let couplings = (0..self.graph.connections.len()).map(TermKind::Coupling);
        let kinds = couplings.chain((0..self.graph.layers.len()).map(TermKind::Bias));
        self.graph.energy.terms =
            kinds.map(|kind| Term { factor: -1.0, kind, values: self.default_values(kind) }).collect();
        for id in 0..self.graph.connections.len() {
            let name = self.graph.connections[id].name.clone();
            self.scope.mark_used(&name);
            self.warn_of_lost_diagonal(id, self.scope.span_of(&name).unwrap_or_default());
        }
    }

    /// Before any step's data is made, which may itself be large.
    pub(super) fn admit_model(&mut self, is_hebbian: bool) -> Option<()> {
        let (units, edges) = (counted(self.graph.units(), "unit"), counted(self.graph.edges(), "edge"));
        let what = format!("a model of {units} and {edges}");
        let help = match is_hebbian {
            true => {
                "use fewer units. A few `hebbian` patterns need no matrix under `ebmc simulate`, if the other steps are \
                     `stability`, or `hopfield`, `gibbs` or `metropolis` without `anneal` or `correlations`"
            }
            false => "use fewer units, or sparser connections",
        };
        self.report(self.context.memory.require(Model::bytes_for(&self.graph), &what, self.largest_declaration(), help))
    }

    /// The connection with the most edges, or else the first layer.
    pub(super) fn largest_declaration(&self) -> Option<Span> {
        let connections = self.graph.active_connections().map(|(_, connection)| connection);
        let largest = connections.max_by_key(|connection| connection.edge_count(&self.graph.layers));
        self.scope.span_of(largest.map_or(&self.graph.layers.first()?.name, |connection| &connection.name))
    }
}
