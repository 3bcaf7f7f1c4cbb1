//! Loops: what a `for` runs over, and the values that its names take.

use std::rc::Rc;

use ebmc_core::data::{Direction, EdgeList};
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Connection, Topology};
use ebmc_core::model::unit_edges;
use ebmc_core::random::Key;
use ebmc_core::wording::counted;

use super::code::LoopClause;
use super::progress::Progress;
use super::state::Interpreter;
use crate::check::value::Value;
use crate::check::views::Edges;

impl Interpreter<'_> {
    /// Calls `body` in each turn that the conditions let through, with the loops' variables in scope.
    pub fn each_turn(
        &mut self,
        clauses: &[LoopClause],
        span: Span,
        body: &mut impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let (names, code, rest) = match clauses.split_first() {
            None => return body(self),
            Some((LoopClause::For(names, code), rest)) => (names, code, rest),
            Some((LoopClause::If(condition), rest)) => {
                return match self.bit(condition, "if")?.as_constant() {
                    Some(0.0) => Some(()),
                    Some(_) => self.each_turn(rest, span, body),
                    None => {
                        let help = "write `TERM if CONDITION else 0` before the `for`";
                        self.fail(Code::Type, condition.span, "the `if` of a loop may not depend on the units", help)
                    }
                };
            }
        };
        let items = self.run(code).and_then(|items| self.iterable(items, code.span))?;
        let turns = self.turns(&items, code.span)?;
        let outer = self.frame.variables.len();
        let depth = self.frame.progress.len();
        let start = self.work();
        self.frame.progress.push(Progress::new(turns, start));
        for turn in 0..turns {
            self.frame.progress[depth].begin(turn, self.frame.turns);
            self.count_turns(1, span)?;
            self.bind_variables(names, &items, turn, code.span)?;
            self.each_turn(rest, span, body)?;
            self.frame.variables.truncate(outer);
        }
        self.frame.progress.pop();
        Some(())
    }

    /// Turns a graph or a connection into its edges, and leaves other items as they are.
    pub fn iterable(&mut self, item: Value, span: Span) -> Option<Value> {
        let seed = self.env.loader.context.seed;
        let edges = match &item {
            Value::Graph(graph) => self.graph_edges(&*graph.get(self.env.loader)?, span),
            Value::Connection(id) => self.connection_edges(&self.env.graph.connections[*id], seed, span)?,
            Value::Topology(topology) => {
                let seed = if let Topology::Random { .. } = topology { self.env.next_key() } else { seed };
                self.connection_edges(&Connection { name: String::new(), topology: topology.clone() }, seed, span)?
            }
            _ => return Some(item),
        };
        if let Value::Connection(_) = item {
            self.scope.draft.looped_connection.get_or_insert(span);
        }
        Some(Value::Edges(Rc::new(edges)))
    }

    fn graph_edges(&self, list: &EdgeList, span: Span) -> Edges {
        if list.diagonal.iter().any(|&(_, value)| value != 0.0) {
            let message =
                format!("this loop passes over the graph's {}", counted(list.diagonal.len(), "diagonal value"));
            let help = "a loop takes only the edges between two nodes; `quadratic` includes the diagonal";
            self.env.diagnostics.emit(Code::Suspect, span, message, help);
        }
        if let Direction::Listed { two_way: two_way @ 1.. } = list.direction {
            let message = format!(
                "the graph has {} in both directions, and this loop takes only the first arc of each",
                counted(two_way, "edge")
            );
            let help =
                "if direction matters, read the arcs with `load`, and loop over its rows; if not, list each edge once";
            self.env.diagnostics.emit(Code::Suspect, span, message, help);
        }
        let pairs = match list.direction {
            Direction::Listed { .. } => list.pairs.clone(),
            Direction::None => list.pairs.iter().map(|&[i, j]| [i.min(j), i.max(j)]).collect(),
        };
        Edges::Listed(pairs, Some(list.values.clone()))
    }

    fn connection_edges(&mut self, connection: &Connection, seed: Key, span: Span) -> Option<Edges> {
        let layers = &self.env.graph.layers;
        let sizes: Vec<usize> = connection.layers().iter().map(|&layer| layers[layer].size()).collect();
        Some(match (&connection.topology, &sizes[..]) {
            (Topology::Edges { list, .. }, _) => self.graph_edges(list, span),
            (Topology::Full(_), &[units]) => Edges::Complete(units),
            (Topology::Bipartite(..) | Topology::Layered(_), &[first, second]) => Edges::Bipartite([first, second]),
            (Topology::Full(_) | Topology::Bipartite(..) | Topology::Layered(_), _) => {
                let message = format!("this joins {} layers, so two numbers cannot name an edge", sizes.len());
                return self.fail(
                    Code::Type,
                    span,
                    message,
                    "loop over a connection within one layer, or a `bipartite` one",
                );
            }
            (Topology::Lattice { .. } | Topology::Random { .. }, _) => {
                let bytes = 32.0 * connection.edge_count(layers) as f64;
                self.env.loader.require_memory(bytes, "this loop", span, "use fewer edges")?;
                let mut pairs = Vec::new();
                unit_edges(connection, layers, seed, |i, j| pairs.push([i.min(j) as u32, i.max(j) as u32]));
                Edges::Listed(pairs, None)
            }
        })
    }

    fn turns(&self, items: &Value, span: Span) -> Option<usize> {
        match items {
            Value::Table(table) => Some(table.data.rows()),
            Value::Edges(edges) => Some(edges.count()),
            Value::Weight(_) => {
                let help = "loop over its indices, as in `for i in range(size(w))`, and write `w[i]`";
                self.fail(Code::Type, span, "cannot loop over a weight", help)
            }
            Value::Layer(_) | Value::Units { .. } => {
                let help = "loop over their numbers, as in `for i in range(size(x))`, and write `x[i]`";
                self.fail(Code::Type, span, "what is looped over may not depend on the units", help)
            }
            _ => self.length(items).or_else(|| {
                let help = "loop over `range(n)`, a list, data, a graph or a connection";
                self.fail(Code::Type, span, format!("cannot loop over {}", items.describe_in_formula()), help)
            }),
        }
    }

    /// Adds the variables of one turn.
    #[inline]
    fn bind_variables(&mut self, names: &[Rc<str>], items: &Value, turn: usize, span: Span) -> Option<()> {
        let item = match items {
            Value::Range { from, step, .. } if let [name] = names => {
                self.frame.variables.push((name.clone(), Value::Number(from + step * turn as f64)));
                return Some(());
            }
            Value::Table(table) => Value::Row(table.clone(), turn),
            Value::Edges(edges) => {
                let ([i, j], weight) = edges.get(turn);
                if names.len() != 2 && (names.len() != 3 || weight.is_none()) {
                    let help =
                        "write `for i, j in ...`; only a graph's edges also have weights, as in `for i, j, w in g`";
                    return self.fail(
                        Code::Shape,
                        span,
                        format!("an edge cannot fill {}", counted(names.len(), "name")),
                        help,
                    );
                }
                let values = [i as f64, j as f64, weight.unwrap_or_default()];
                self.frame
                    .variables
                    .extend(names.iter().zip(values).map(|(name, value)| (name.clone(), Value::Number(value))));
                return Some(());
            }
            _ => self.element(items, turn, span)?,
        };
        if let [name] = names {
            return self.bind_one(name, item, span);
        }
        if self.length(&item) != Some(names.len()) {
            let size = self.length(&item).map_or(String::new(), |length| format!(" of {length}"));
            let message = format!("{}{size} cannot fill {}", item.describe_in_formula(), counted(names.len(), "name"));
            return self.fail(Code::Shape, span, message, "give one name, or one for each value in a row");
        }
        for (index, name) in names.iter().enumerate() {
            let element = self.element(&item, index, span)?;
            self.bind_one(name, element, span)?;
        }
        Some(())
    }

    #[inline]
    fn bind_one(&mut self, name: &Rc<str>, item: Value, span: Span) -> Option<()> {
        if let Value::Formula(_) = item {
            let help = "loop over numbers, and use them as indices";
            return self.fail(Code::Type, span, "what is looped over may not depend on the units", help);
        }
        self.frame.variables.push((name.clone(), item));
        Some(())
    }
}
