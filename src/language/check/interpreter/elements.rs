//! Values as a formula reads them: as one number, or element by element.

use ebmc_core::data::Dataset;
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::Operand;

use super::state::Interpreter;
use crate::check::loader::LazyData;
use crate::check::schedules::schedule_in_formula;
use crate::check::value::{EnergyValue, Located, Value};
use crate::check::views::DataTable;

impl Interpreter<'_> {
    /// A flag becomes a number, data is read, and an energy term is written out.
    #[inline]
    pub fn enter_formula(&mut self, value: &Value, span: Span) -> Option<Value> {
        let graph = self.env.graph;
        let loader = self.env.loader;
        Some(match value {
            Value::Bool(flag) => Value::Number((*flag).into()),
            Value::Layer(_) => {
                let bytes = 100.0 * graph.units() as f64;
                loader.require_memory(bytes, "a formula of these units", span, "use fewer units")?;
                value.clone()
            }
            Value::Weight(id) if graph.declared[*id].shape.is_empty() => self.element(value, 0, span)?,
            Value::Schedule(schedule, name) if self.scope.draft.takes_schedules => {
                let draft = &mut self.scope.draft;
                schedule_in_formula((schedule, name.as_deref()), span, draft, graph, loader.diagnostics)?.into()
            }
            Value::Data(data) => Value::Table(DataTable::new(data.rows_with_infinities(loader)?)),
            Value::Energy(energy) => self.scope.draft.operand(energy, span, graph, loader)?.into(),
            other => other.clone(),
        })
    }

    /// Turns a value that occurs only inside a formula into one that a name, a list or an argument may hold.
    pub fn leave_formula(&mut self, value: Value, span: Span) -> Option<Value> {
        match value {
            Value::Formula(operand) => Some(EnergyValue::of_operand(operand, span)),
            Value::Table(table) => Some(Value::Data(LazyData::literal(Dataset::clone(&table.data), Some(span)))),
            Value::Edges(_) => self.fail(Code::Type, span, "edges are only looped over", "write `for i, j in ...`"),
            Value::Units { .. } | Value::Row(..) | Value::Column(..) | Value::Range { .. } => {
                self.as_list(&value, span)
            }
            Value::List(ref items) if items.iter().any(|item| matches!(item.value, Value::Formula(_))) => {
                self.as_list(&value, span)
            }
            other => Some(other),
        }
    }

    fn as_list(&mut self, line: &Value, span: Span) -> Option<Value> {
        let length = self.length(line).unwrap_or(0);
        self.count_turns(length, span)?;
        self.frame.listed += length;
        let mut items = Vec::new();
        for index in 0..length {
            let element = match line {
                Value::Row(table, row) if table.data.cell(*row, index).is_nan() => Value::Unknown,
                _ => self.element(line, index, span)?,
            };
            items.push(Located { value: self.leave_formula(element, span)?, span });
        }
        Some(Value::List(items.into()))
    }

    /// The number of its elements, with all the cells of a table or a layer in one line. `None` if it has none.
    pub fn length(&self, item: &Value) -> Option<usize> {
        Some(match item {
            Value::Layer(layer) => self.env.graph.layers[*layer].size(),
            Value::Weight(id) => self.env.graph.declared[*id].size(),
            Value::Units { length, .. } | Value::Range { length, .. } => *length,
            Value::Table(table) => table.data.rows() * table.data.width(),
            Value::Row(table, _) => table.data.width(),
            Value::Column(table, _) => table.data.rows(),
            Value::List(items) => items.len(),
            Value::Entries(entries) if entries.is_complete.get() => entries.operands.borrow().len(),
            _ => return None,
        })
    }

    /// `index` is below the item's [`length`](Self::length).
    #[inline]
    pub fn element(&mut self, item: &Value, index: usize, span: Span) -> Option<Value> {
        let (table, row, column) = match item {
            Value::Layer(layer) => {
                let layer = &self.env.graph.layers[*layer];
                return Some(Value::from(self.scope.draft.unit(layer.start + index, layer.kind)));
            }
            Value::Weight(id) => {
                let position = self.env.graph.declared[*id].first + index;
                return Some(Value::from(self.scope.draft.weight(Operand::constant(position as f64))));
            }
            Value::Units { first, stride, kind, .. } => {
                return Some(Value::from(self.scope.draft.unit(first + index * stride, *kind)));
            }
            Value::Range { from, step, .. } => return Some(Value::Number(from + step * index as f64)),
            Value::List(items) => return self.enter_formula(&items[index].value, span),
            Value::Entries(entries) => return Some(entries.operands.borrow()[index].into()),
            Value::Table(table) => (table, index / table.data.width(), index % table.data.width()),
            Value::Row(table, row) => (table, *row, index),
            Value::Column(table, column) => (table, index, *column),
            _ => unreachable!("it has no length"),
        };
        self.cell(table, [row, column], span).map(Value::from)
    }

    #[inline]
    pub fn cell(&self, table: &DataTable, [row, column]: [usize; 2], span: Span) -> Option<Operand> {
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
    pub fn scalar_of(&mut self, item: Value, span: Span) -> Option<Operand> {
        if let Some(operand) = item.as_operand() {
            return Some(operand);
        }
        let help = match &item {
            Value::Distribution(distribution) => return self.draw(distribution, span),
            Value::Layer(_) | Value::Weight(_) | Value::Row(..) | Value::Table(_) if self.length(&item) == Some(1) => {
                return self.element(&item, 0, span).and_then(|element| self.scalar_of(element, span));
            }
            Value::Row(table, _) if table.data.rows() == 1 => {
                "a loop over data takes its rows; for the cells of one, loop over `DATA[0, :]`"
            }
            _ if self.length(&item).is_some() => "index it, as in `x[i]`, or reduce it with `sum`, `mean` or `dot`",
            _ => "write a number, or a formula of the units",
        };
        self.fail(
            Code::Type,
            span,
            format!("a number is needed here, and this is {}", item.describe_in_formula()),
            help,
        )
    }
}
