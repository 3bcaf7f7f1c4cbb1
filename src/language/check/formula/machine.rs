//! The state of one running expression: its loop variables, its random stream, and how far its loops have come.

use std::rc::Rc;

use ebmc_core::data::Dataset;
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::{Formula, Operand};
use ebmc_core::graph::{Graph, Initializer};
use ebmc_core::limits::LOOP_TURNS;
use ebmc_core::random::Stream;
use ebmc_core::wording::{number, roughly};

use super::draft::BYTES_PER_NODE;
use super::host::Host;
use super::item::{Item, Table};
use super::progress::{Progress, Work};
use crate::check::loader::{LazyData, Loader};
use crate::check::value::{EnergyValue, Located, Value};

/// The size of the whole is projected each time that this much more work has been done.
const CHECK_INTERVAL: usize = 1 << 19;

pub struct Machine<'m, 'a, H> {
    pub host: &'m mut H,
    pub graph: &'a Graph,
    pub loader: Loader<'a>,
    pub variables: Vec<(&'m str, Item)>,
    /// The operands of the sums and products that are being made.
    pub operands: Vec<Operand>,
    /// For each loop that is running, from the outermost.
    pub progress: Vec<Progress>,
    /// The lists that units have indexed, as tables.
    pub list_tables: Vec<(Rc<[Located]>, Rc<Table>)>,
    /// The items of the lists made so far.
    pub listed: usize,
    pub turns: usize,
    pub has_warned_of_spin: bool,
    next_check: usize,
    rng: Option<Stream>,
}

impl<'m, 'a, H: Host<'a>> Machine<'m, 'a, H> {
    pub fn new(host: &'m mut H) -> Self {
        let (graph, loader) = (host.env().graph, host.env().loader);
        Self {
            host,
            graph,
            loader,
            variables: Vec::new(),
            operands: Vec::new(),
            progress: Vec::new(),
            list_tables: Vec::new(),
            listed: 0,
            turns: 0,
            has_warned_of_spin: false,
            next_check: CHECK_INTERVAL,
            rng: None,
        }
    }

    #[inline]
    pub fn formula(&mut self) -> &mut Formula {
        &mut self.host.draft().formula
    }

    /// ", at i = 3, j = 4", or nothing outside a loop.
    pub fn loop_values(&self) -> String {
        let describe = |(name, item): &(&str, Item)| match item {
            Item::Scalar(operand) => Some(format!("{name} = {}", number(operand.factor))),
            Item::Row(_, row) => Some(format!("{name} = DATA[{row}, :]")),
            _ => None,
        };
        let values: Vec<String> = self.variables.iter().filter_map(describe).collect();
        if values.is_empty() { String::new() } else { format!(", at {}", values.join(", ")) }
    }

    #[cold]
    pub fn fail<T>(&self, code: Code, span: Span, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.loader.diagnostics.fail(code, span, message.into() + &self.loop_values(), help)
    }

    pub fn draw(&mut self, distribution: &Initializer, span: Span) -> Option<Operand> {
        if self.variables.is_empty() {
            let help = "it is drawn once in each turn of a `for`, as in `sum(normal(0, 1) * x[i] for i in range(n))`";
            return self.fail(Code::Type, span, "a distribution outside a loop is not a number", help);
        }
        let rng = self.rng.get_or_insert_with(|| self.host.env().next_key().stream(0));
        Some(Operand::constant(distribution.value(0, rng)))
    }

    /// Counts work of this many turns, and refuses the expression once it is clear that the whole will be too large.
    #[inline]
    pub fn count_turns(&mut self, turns: usize, span: Span) -> Option<()> {
        self.turns = self.turns.saturating_add(turns);
        if self.turns < self.next_check { Some(()) } else { self.check_size(turns, span) }
    }

    pub fn work(&mut self) -> Work {
        [self.turns, self.formula().size() + self.operands.len() + self.listed].map(|count| count as f64)
    }

    /// `ahead` of the turns counted are still to come.
    #[cold]
    fn check_size(&mut self, ahead: usize, span: Span) -> Option<()> {
        if self.loader.context.observer.advance(0).is_err() {
            return self.fail(Code::Limit, span, "the check was interrupted", "check the spec again");
        }
        self.next_check = self.turns.saturating_add(CHECK_INTERVAL);
        let [turns, held] = self.work();
        let [turns, held] =
            self.progress.iter().rev().fold([turns, held + ahead as f64], |work, progress| progress.project(work));
        if turns > LOOP_TURNS {
            let message =
                format!("this takes about {} turns of its loops, and the limit is {LOOP_TURNS:e}", roughly(turns));
            let help = "loop only over the terms that are not zero, or write a double sum as a product of sums";
            return self.loader.diagnostics.fail(Code::Limit, span, message, help);
        }
        let bytes = BYTES_PER_NODE * held;
        let what = format!("a formula of about {} turns", roughly(turns));
        let help = "write a double sum as a product of sums, or use a built-in term such as `coupling`";
        self.loader.diagnostics.report(self.loader.context.memory.require(bytes, &what, span, help))
    }

    pub fn item_of(&mut self, value: &Value, span: Span) -> Option<Item> {
        Some(match value {
            Value::Number(number) => Item::number(*number),
            Value::Bool(flag) => Item::number((*flag).into()),
            Value::List(items) => Item::List(items.clone()),
            Value::Layer(layer) => {
                let (bytes, help) = (100.0 * self.graph.units() as f64, "use fewer units");
                self.loader.diagnostics.report(self.loader.context.memory.require(
                    bytes,
                    "a formula of these units",
                    span,
                    help,
                ))?;
                Item::Layer(*layer)
            }
            Value::Data(data) => Item::Table(Table::new(data.rows(self.loader)?)),
            Value::Energy(energy) => Item::Scalar(self.host.draft().operand(energy, span, self.graph, self.loader)?),
            other => Item::Other(Rc::new(other.clone())),
        })
    }

    pub fn value_of(&mut self, item: Item, span: Span) -> Option<Value> {
        Some(match item {
            Item::Scalar(operand) => EnergyValue::of_operand(operand, span),
            Item::Layer(layer) => Value::Layer(layer),
            Item::Table(table) => Value::Data(LazyData::literal(Dataset::clone(&table.data))),
            Item::List(items) => Value::List(items),
            Item::Other(value) => Value::clone(&value),
            Item::Edges(_) => {
                return self.fail(Code::Type, span, "edges are only looped over", "write `for i, j in ...`");
            }
            Item::Units { .. } | Item::Row(..) | Item::Column(..) | Item::Range { .. } => {
                let length = self.length(&item).unwrap_or(0);
                self.count_turns(length, span)?;
                self.listed += length;
                let value = |index| match &item {
                    Item::Row(table, row) if table.data.cell(*row, index).is_nan() => Some(Value::Unknown),
                    _ => self.element(&item, index, span).and_then(|element| self.value_of(element, span)),
                };
                Value::List(
                    (0..length).map(value).map(|value| Some(Located { value: value?, span })).collect::<Option<_>>()?,
                )
            }
        })
    }

    /// The number of its elements, with all the cells of a table or a layer in one line. `None` if it has none.
    pub fn length(&self, item: &Item) -> Option<usize> {
        Some(match item {
            Item::Layer(layer) => self.graph.layers[*layer].size(),
            Item::Units { length, .. } | Item::Range { length, .. } => *length,
            Item::Table(table) => table.data.rows() * table.data.width(),
            Item::Row(table, _) => table.data.width(),
            Item::Column(table, _) => table.data.rows(),
            Item::List(items) => items.len(),
            Item::Scalar(_) | Item::Edges(_) | Item::Other(_) => return None,
        })
    }

    /// `index` is below the item's [`length`](Self::length).
    #[inline]
    pub fn element(&mut self, item: &Item, index: usize, span: Span) -> Option<Item> {
        let (table, row, column) = match item {
            Item::Layer(layer) => {
                let layer = &self.graph.layers[*layer];
                return Some(Item::Scalar(self.host.draft().unit(layer.start + index, layer.kind)));
            }
            Item::Units { first, stride, kind, .. } => {
                return Some(Item::Scalar(self.host.draft().unit(first + index * stride, *kind)));
            }
            Item::Range { from, step, .. } => return Some(Item::number(from + step * index as f64)),
            Item::List(items) => return self.item_of(&items[index].value, span),
            Item::Table(table) => (table, index / table.data.width(), index % table.data.width()),
            Item::Row(table, row) => (table, *row, index),
            Item::Column(table, column) => (table, index, *column),
            Item::Scalar(_) | Item::Edges(_) | Item::Other(_) => unreachable!("it has no length"),
        };
        self.cell(table, [row, column], span).map(Item::Scalar)
    }

    #[inline]
    pub fn cell(&self, table: &Table, [row, column]: [usize; 2], span: Span) -> Option<Operand> {
        match table.data.cell(row, column) {
            cell if cell.is_nan() => {
                let help =
                    "a formula needs a number in every cell that it reads; fill it in, or pass over it with `if`";
                self.fail(Code::Data, span, format!("the cell [{row}, {column}] is unknown"), help)
            }
            cell => Some(Operand::constant(cell)),
        }
    }

    /// A layer, a row or a table of one element stands for that element.
    pub fn scalar_of(&mut self, item: Item, span: Span) -> Option<Operand> {
        let help = match &item {
            Item::Scalar(operand) => return Some(*operand),
            Item::Other(value) if let Value::Distribution(distribution) = &**value => {
                return self.draw(distribution, span);
            }
            Item::Layer(_) | Item::Row(..) | Item::Table(_) if self.length(&item) == Some(1) => {
                return self.element(&item, 0, span).and_then(|element| self.scalar_of(element, span));
            }
            Item::Row(table, _) if table.data.rows() == 1 => {
                "a loop over data takes its rows; for the cells of one, loop over `DATA[0, :]`"
            }
            _ if self.length(&item).is_some() => "index it, as in `x[i]`, or reduce it with `sum`, `mean` or `dot`",
            _ => "write a number, or a formula of the units",
        };
        self.fail(Code::Type, span, format!("a number is needed here, and this is {}", item.describe()), help)
    }
}
