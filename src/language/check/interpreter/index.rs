//! Square brackets after a layer, data or a list.

use std::rc::Rc;

use ebmc_core::data::to_nfc;
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::formula::{Bounds, Operand};
use ebmc_core::graph::{DeclaredWeight, Layer, PairIndex};
use ebmc_core::wording::{excerpt, number, suggestion};
use smallvec::SmallVec;

use super::blocks::{Subscript, indices};
use super::state::Interpreter;
use crate::check::coerce::coerce;
use crate::check::diagnostics::if_given;
use crate::check::formula::Reach;
use crate::check::signature::Type;
use crate::check::value::{Located, Value};
use crate::check::views::DataTable;
use crate::formats::column_names::is_identifier;

impl Interpreter<'_> {
    pub fn index(&mut self, base: &Value, subscripts: &[Subscript], span: Span) -> Option<Value> {
        if let Some(shape) = self.block_shape(base, subscripts) {
            return self.block(base, subscripts, &shape, span);
        }
        match (base, subscripts) {
            (Value::Entries(entries), _) => {
                let filled = |subscript: &Subscript| subscript.clone().unwrap_or((Value::Number(0.0), span));
                self.entry(entries, &Vec::from_iter(subscripts.iter().map(filled)), span)
            }
            (Value::Layer(layer), [first, second]) if let Some(pairs) = self.env.graph.layers[*layer].pairs => {
                self.index_pairs(&self.env.graph.layers[*layer], pairs, [first, second], span)
            }
            (Value::Weight(id), _) => self.index_weight(&self.env.graph.declared[*id], subscripts, span),
            (Value::Layer(layer), _) => self.index_layer(&self.env.graph.layers[*layer], subscripts, span),
            (Value::Table(table), _) => self.index_table(table, subscripts, span),
            (Value::Row(table, row), [column]) => self.index_table(table, &[fixed(*row, span), column.clone()], span),
            (Value::Column(table, column), [row]) => {
                self.index_table(table, &[row.clone(), fixed(*column, span)], span)
            }
            (Value::List(items), _) if subscripts.iter().any(|subscript| !is_fixed(subscript)) => {
                let table = self.list_table(items, span)?;
                self.index(&Value::Table(table), subscripts, span)
            }
            (Value::List(_) | Value::Units { .. } | Value::Range { .. }, [Some(first), rest @ ..]) => {
                let position = self.position(first, self.length(base)?, "an item")?;
                let element = self.element(base, position, span)?;
                if rest.is_empty() { Some(element) } else { self.index(&element, rest, span) }
            }
            _ => {
                let message = format!("{} cannot take {}", base.describe_in_formula(), indices(subscripts.len()));
                self.fail(Code::Type, span, message, "a layer, data and a list take one index for each of their axes")
            }
        }
    }

    /// The element at two fixed indices, if nothing is wrong with them.
    #[inline]
    pub fn plain_element(&mut self, base: &Value, indices: [Operand; 2]) -> Option<Operand> {
        let within = |axis: usize, length: usize| {
            let value = indices[axis].as_constant()?;
            Some(value as u32 as usize).filter(|&index| index < length && index as f64 == value)
        };
        match base {
            Value::Layer(id)
                if let layer = &self.env.graph.layers[*id]
                    && let [rows, columns] = layer.shape[..] =>
            {
                let unit = layer.start + within(0, rows)? * columns + within(1, columns)?;
                Some(self.scope.draft.unit(unit, layer.kind))
            }
            Value::Layer(id)
                if let layer = &self.env.graph.layers[*id]
                    && let Some(pairs) = layer.pairs =>
            {
                Some(self.unit_of_pair(layer, pairs, [within(0, pairs.things)?, within(1, pairs.things)?]))
            }
            Value::Table(table) => {
                let cell = table.data.cell(within(0, table.rows)?, within(1, table.data.width())?);
                if cell.is_nan() { None } else { Some(Operand::constant(cell)) }
            }
            _ => None,
        }
    }

    fn index_layer(&mut self, layer: &Layer, subscripts: &[Subscript], span: Span) -> Option<Value> {
        let flat = [layer.size()];
        let shape = if subscripts.len() == 1 { &flat } else { layer.shape.as_slice() };
        if shape.len() != subscripts.len() {
            let message =
                format!("`{}` has the shape {:?}, and this has {}", layer.name, layer.shape, indices(subscripts.len()));
            let help = "give one index for each axis, or a single index for the whole layer";
            return self.fail(Code::Shape, span, message, help);
        }
        let mut first = layer.start;
        let mut stride = 1;
        let mut line = None;
        for (subscript, &length) in subscripts.iter().zip(shape).rev() {
            match subscript {
                Some(subscript) => first += stride * self.position(subscript, length, "a unit")?,
                None => line = Some((stride, length)),
            }
            stride *= length;
        }
        Some(match line {
            Some((stride, length)) => Value::Units { first, stride, length, kind: layer.kind },
            None => Value::from(self.scope.draft.unit(first, layer.kind)),
        })
    }

    #[inline]
    fn unit_of_pair(&mut self, layer: &Layer, pairs: PairIndex, [i, j]: [usize; 2]) -> Operand {
        pairs.unit(i, j).map_or(Operand::constant(0.0), |unit| self.scope.draft.unit(layer.start + unit, layer.kind))
    }

    fn index_pairs(&mut self, layer: &Layer, pairs: PairIndex, ends: [&Subscript; 2], span: Span) -> Option<Value> {
        let [first, second] =
            ends.map(|end| if_given(end.as_ref().map(|end| self.position(end, pairs.things, "a unit"))));
        match (first?, second?) {
            (Some(i), Some(j)) => Some(self.unit_of_pair(layer, pairs, [i, j]).into()),
            (None, None) => {
                let help = format!("write `{0}[i, :]` for the pairs of one thing, or `{0}` for them all", layer.name);
                self.fail(Code::Shape, span, "only one index may be `:`", help)
            }
            (i, j) => self.line(pairs.things, span, |this, other| {
                this.unit_of_pair(layer, pairs, [i.unwrap_or(other), j.unwrap_or(other)])
            }),
        }
    }

    /// Its indices may depend on the units.
    fn index_weight(&mut self, weight: &DeclaredWeight, subscripts: &[Subscript], span: Span) -> Option<Value> {
        let flat = [weight.size()];
        let shape = if subscripts.len() == 1 { &flat } else { weight.shape.as_slice() };
        if shape.len() != subscripts.len() {
            let given = indices(subscripts.len());
            let message = format!("`{}` has the shape {:?}, and this has {given}", weight.name, weight.shape);
            let help = "give one index for each axis, or a single index for the whole weight";
            return self.fail(Code::Shape, span, message, help);
        }
        let mut offsets = SmallVec::<[Operand; 4]>::from_elem(Operand::constant(weight.first as f64), 1);
        let mut stride = 1.0;
        let mut line = None;
        for (subscript, &length) in subscripts.iter().zip(shape).rev() {
            match subscript {
                Some(subscript) => offsets.push(self.reach(subscript, length)?.0.scaled(stride)),
                None => line = Some((stride, length)),
            }
            stride *= length as f64;
        }
        let first = self.formula().sum(&offsets);
        let Some((stride, length)) = line else { return Some(self.scope.draft.weight(first).into()) };
        self.line(length, span, |this, index| {
            let position = this.formula().sum(&[first, Operand::constant(stride * index as f64)]);
            this.scope.draft.weight(position)
        })
    }

    /// A list of formulas.
    fn line(&mut self, length: usize, span: Span, item: impl Fn(&mut Self, usize) -> Operand) -> Option<Value> {
        self.count_turns(length, span)?;
        Some(Value::List((0..length).map(|index| Located { value: item(self, index).into(), span }).collect()))
    }

    fn index_table(&mut self, table: &Rc<DataTable>, subscripts: &[Subscript], span: Span) -> Option<Value> {
        let rows = table.data.rows();
        let width = table.data.width();
        let zero = fixed(0, span);
        let (row, column) = match (subscripts, table.data.picture) {
            ([row, column], _) => (row, column),
            ([column], _) if rows == 1 => (&zero, column),
            ([row], _) if width == 1 => (row, &zero),
            ([row, Some(y), Some(x)], Some([height, width])) => {
                let pixel = self.position(y, height, "a pixel")? * width + self.position(x, width, "a pixel")?;
                return self.index_table(table, &[row.clone(), fixed(pixel, span)], span);
            }
            _ => {
                let message = format!("the data is {rows} x {width}, and this has {}", indices(subscripts.len()));
                return self.fail(Code::Shape, span, message, "write `d[i, j]` for a cell, or `d[i, :]` for a row");
            }
        };
        let named = self.named_column(table, column)?;
        match (row, named.as_ref().or(column.as_ref())) {
            (None, None) => Some(Value::Table(table.clone())),
            (Some(row), None) => Some(Value::Row(table.clone(), self.position(row, rows, "a whole row")?)),
            (None, Some(column)) => Some(Value::Column(table.clone(), self.position(column, width, "a whole column")?)),
            (Some(row), Some(column)) => {
                let (row, rows) = self.reach(row, rows)?;
                let (column, columns) = self.reach(column, width)?;
                if row.as_constant().and(column.as_constant()).is_some() {
                    return self.cell(table, [rows[0], columns[0]], span).map(Value::from);
                }
                if column.as_constant().is_none() && columns[0] == 0 {
                    self.refuse_row_names(table, columns[1], span)?;
                }
                let block = table.bounds(rows[0]..=rows[1], columns[0]..=columns[1]);
                let draft = &mut self.scope.draft;
                // The cells of the block that are unknown or infinite may be out of reach.
                let readable = if !block.is_ok_and(Bounds::is_finite)
                    && let Some(reach) = Reach::of([row, column], &draft.formula, self.env.graph)
                {
                    draft.partial_tables.get(&table.data, reach)
                } else {
                    block.map(|bounds| (table.data.clone(), bounds))
                };
                match readable {
                    Ok((data, bounds)) => Some(Value::from(self.formula().cell(data, row, column, bounds))),
                    Err(unknown) => self.cell(table, unknown, span).map(Value::from),
                }
            }
        }
    }

    /// Units pick among the columns from 0 to `last`. Fails if that is all but the last, and column 0 numbers the rows.
    fn refuse_row_names(&self, DataTable { data, rows, .. }: &DataTable, last: usize, span: Span) -> Option<()> {
        if last + 2 != data.width() {
            return Some(());
        }
        let counts_from = |first: usize| (0..*rows).all(|row| data.cell(row, 0) == (first + row) as f64);
        let is_numbered_square = *rows > 3 && *rows + 1 == data.width() && (counts_from(0) || counts_from(1));
        if is_numbered_square || data.names.first().is_some_and(|name| is_identifier(name)) {
            let message = "the first column numbers the rows, and this reads it in place of the last";
            let help = "set it aside with `load(..., labels = 1)`; if it does hold values, leave the last column out";
            return self.fail(Code::Data, span, message, help);
        }
        Some(())
    }

    /// The number of a column that is given by its name. The inner value is `None` for any other subscript.
    fn named_column(&self, table: &DataTable, subscript: &Subscript) -> Option<Subscript> {
        let Some((Value::Text(name), span)) = subscript else { return Some(None) };
        let wanted = to_nfc(&name.text);
        let names = &table.data.names;
        if let Some(column) = names.iter().position(|name| *name == wanted) {
            return Some(fixed(column, *span));
        }
        let help = if names.is_empty() {
            "it has no header, so give the column's number, from 0".into()
        } else {
            suggestion(&wanted, &names.iter().map(String::as_str).collect::<Vec<_>>(), "write")
        };
        self.fail(Code::UnknownName, *span, format!("the data has no column {}", excerpt(&wanted)), help)
    }

    fn list_table(&mut self, items: &Rc<[Located]>, span: Span) -> Option<Rc<DataTable>> {
        const MAX_KEPT: usize = 16;
        if let Some((_, table)) = self.frame.list_tables.iter().find(|(known, _)| Rc::ptr_eq(known, items)) {
            return Some(table.clone());
        }
        let data =
            coerce(Type::Data, Located { value: Value::List(items.clone()), span }, "the list", self.env.loader)?;
        let Value::Table(table) = self.enter_formula(&data.value, span)? else { return None };
        self.frame.list_tables.truncate(MAX_KEPT);
        self.frame.list_tables.insert(0, (items.clone(), table.clone()));
        Some(table)
    }

    /// An index that must be the same in every state. `target` is what it picks out.
    #[inline]
    fn position(&mut self, subscript: &(Value, Span), length: usize, target: &str) -> Option<usize> {
        let (index, [position, _]) = self.reach(subscript, length)?;
        if index.as_constant().is_none() {
            let message = format!("an index that depends on the units can pick a cell, and not {target}");
            let help = "write out the choice, as in `sum((p[i] == k) * x[k] for k in range(n))`";
            return self.fail(Code::Type, subscript.1, message, help);
        }
        Some(position)
    }

    /// An index, with the lowest and the highest value that it can take.
    #[inline]
    fn reach(&mut self, (item, span): &(Value, Span), length: usize) -> Option<(Operand, [usize; 2])> {
        if let Value::Number(value) = *item
            && (value as usize) < length
            && (value as usize) as f64 == value
        {
            return Some((Operand::constant(value), [value as usize; 2]));
        }
        self.checked_reach(item.clone(), *span, length)
    }

    fn checked_reach(&mut self, item: Value, span: Span, length: usize) -> Option<(Operand, [usize; 2])> {
        let index = self.scalar_of(item, span)?;
        let index = match index.as_constant() {
            Some(value) => Operand::constant(self.whole(value, "an index", span)?),
            None => index,
        };
        let bounds = self.formula().bounds(index);
        if bounds.is_whole && bounds.low >= 0.0 && bounds.high < length as f64 {
            return Some((index, [bounds.low as usize, bounds.high as usize]));
        }
        let low = number(bounds.low);
        let high = number(bounds.high);
        let valid = format!("0 to {}", length.saturating_sub(1));
        let (message, help) = match index.as_constant() {
            _ if length == 0 => ("this indexes an empty list".into(), "give it some items"),
            Some(_) => (format!("the index {low} is outside {valid}"), "indices count from 0; `% n` wraps one around"),
            None if !bounds.is_whole => (
                "this index may not be a whole number".into(),
                "a class, a bit or a comparison is one, and `floor(...)` makes one",
            ),
            None => (
                format!("this index runs from {low} to {high}, and must stay within {valid}"),
                "give what it indexes an entry for each value; a spin is 0 or 1 as `s[i] == 1`",
            ),
        };
        self.fail(Code::Range, span, message, help)
    }

    /// 0.1 * 30 is not quite 3 in floating point, and counts as 3.
    pub fn whole(&self, value: f64, what: &str, span: Span) -> Option<f64> {
        if (value - value.round()).abs() <= 1e-9 {
            return Some(value.round() + 0.0);
        }
        let message = format!("{what} must be a whole number, and this is {}", Value::Number(value).describe());
        self.fail(Code::Range, span, message, "`floor(...)` and `round(...)` make a whole number")
    }
}

fn fixed(index: usize, span: Span) -> Subscript {
    Some((Value::Number(index as f64), span))
}

fn is_fixed(subscript: &Subscript) -> bool {
    matches!(subscript, Some((Value::Number(_), _)))
}
