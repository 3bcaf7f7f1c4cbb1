//! Indices with ranges, such as `x[0:3, :]`, which pick a block.

use std::ops::Range;

use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::wording::number;

use super::state::Interpreter;
use crate::check::value::{Located, Value};
use crate::check::views::DataTable;

/// `None` is `:`.
pub type Subscript = Option<(Value, Span)>;

impl Interpreter<'_> {
    /// The lengths of the axes that these subscripts run over. `None` unless they pick a block.
    pub fn block_shape(&self, base: &Value, subscripts: &[Subscript]) -> Option<Vec<usize>> {
        let has_slice = subscripts.iter().any(|subscript| matches!(subscript, Some((Value::Slice { .. }, _))));
        let whole_axes = subscripts.iter().filter(|subscript| subscript.is_none()).count();
        if !has_slice && whole_axes == 0 {
            return None;
        }
        let graph = self.env.graph;
        let shape = match (base, subscripts.len()) {
            (Value::Entries(entries), _) => entries.shape.borrow().clone(),
            (Value::Layer(id), 2) if let Some(pairs) = graph.layers[*id].pairs => {
                Some(vec![pairs.things; 2]).filter(|_| has_slice)?
            }
            (Value::Layer(id), 2..) if has_slice || whole_axes > 1 => graph.layers[*id].shape.clone(),
            (Value::Weight(id), 2..) if has_slice || whole_axes > 1 => graph.declared[*id].shape.clone(),
            _ if !has_slice => return None,
            (Value::Table(table), 1) if table.rows.min(table.data.width()) > 1 => return None,
            (Value::Table(table), 2) => vec![table.rows, table.data.width()],
            (Value::Table(table), 3) => [&[table.rows], &table.data.picture?[..]].concat(),
            _ => vec![self.length(base)?],
        };
        Some(shape).filter(|shape| shape.len() == subscripts.len())
    }

    /// A block of data with two ranges is data. Any other is a list, in row-major order.
    pub fn block(&mut self, base: &Value, subscripts: &[Subscript], shape: &[usize], span: Span) -> Option<Value> {
        let mut ranges = Vec::new();
        for (subscript, &length) in subscripts.iter().zip(shape) {
            ranges.push(match subscript {
                None => Some(0..length),
                Some((Value::Slice { from, to }, span)) => Some(self.slice(*from, *to, length, *span)?),
                Some(_) => None,
            });
        }
        if let Value::Entries(entries) = base
            && !entries.is_complete.get()
            && subscripts.iter().any(|it| matches!(it, None | Some((Value::Slice { to: None, .. }, _))))
        {
            let message = format!("`{}` is still being defined, so this range has no end", entries.name);
            return self.fail(Code::Range, span, message, "give the range an end, as in `0:i`");
        }
        let count = ranges.iter().flatten().map(Range::len).product();
        self.count_turns(count, span)?;
        self.frame.listed += count;
        if let (Value::Table(table), [Some(rows), Some(columns)], 1..) = (base, &ranges[..], count) {
            let mut block = table.data.select_rows(rows.clone()).select(&Vec::from_iter(columns.clone()));
            block.names = table.data.names.get(columns.clone()).unwrap_or_default().into();
            return Some(Value::Table(DataTable::new(block.into())));
        }
        if let (Value::Layer(id), [Some(range)], 1..) = (base, &ranges[..], count) {
            let layer = &self.env.graph.layers[*id];
            return Some(Value::Units { first: layer.start + range.start, stride: 1, length: count, kind: layer.kind });
        }
        let mut items = Vec::new();
        let mut chosen = subscripts.to_vec();
        for mut rest in 0..count {
            for (subscript, range) in chosen.iter_mut().zip(&ranges).rev() {
                if let Some(range) = range {
                    *subscript = Some((Value::Number((range.start + rest % range.len()) as f64), span));
                    rest /= range.len();
                }
            }
            items.push(Located { value: self.index(base, &chosen, span)?, span });
        }
        Some(Value::List(items.into()))
    }

    fn slice(&self, from: f64, to: Option<f64>, length: usize, span: Span) -> Option<Range<usize>> {
        let to = to.unwrap_or(length as f64);
        if 0.0 <= from && from <= to && to <= length as f64 {
            return Some(from as usize..to as usize);
        }
        let message = format!("the range {}:{} is not within 0:{length}", number(from), number(to));
        self.fail(
            Code::Range,
            span,
            message,
            "a range rises from its start, which counts from 0, and leaves out its end",
        )
    }
}

pub fn indices(count: usize) -> String {
    if count == 1 { "1 index".into() } else { format!("{count} indices") }
}
