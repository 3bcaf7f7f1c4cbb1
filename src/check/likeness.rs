//! Warnings about rows that fit the model, and yet are unlikely to be what was meant.

use std::collections::BTreeSet;

use super::Checker;
use super::arguments::Arguments;
use super::value::{Located, Value};
use crate::data::{Dataset, Scaling};
use crate::diagnostic::{Code, Span};
use crate::graph::{Examples, LayerData, Role, UnitKind};
use crate::wording::{excerpt, significant};

/// Gaussian units that learn from a wider spread than this need weights too large for chains to mix.
const WIDEST_SPREAD: f64 = 3.0;

impl Checker<'_> {
    /// Later rows are held to these.
    pub(super) fn note_training_rows(&mut self, given: &Located) {
        let Value::Data(data) = &given.value else { return };
        let Some(rows) = self.rows(data) else { return };
        self.scaling = rows.scaling.clone();
        if self.graph.columns.is_empty() {
            self.graph.columns = rows.names.to_vec();
        }
    }

    pub(super) fn warn_of_unlike_rows(&mut self, rows: &Dataset, span: Span) {
        self.warn_of_reordered_columns(&self.graph.columns.clone(), rows, "the training rows", span);
        // Rows that were standardised by their own means look more typical than they are.
        if self.scaling.as_ref().is_some_and(|scaling| scaling.mean.len() == rows.width())
            && rows.scaling != self.scaling
        {
            let message = "these rows are not standardised as those that the model learned from were";
            self.warn(Code::Scaling, span, message, "write `standardize(ROWS, like = TRAINING_ROWS)`");
        }
    }

    pub(super) fn warn_of_reordered_columns(&mut self, known: &[String], rows: &Dataset, other: &str, span: Span) {
        let anywhere: BTreeSet<&String> = known.iter().collect();
        let moved = rows.names.iter().zip(known).position(|(name, there)| name != there && anywhere.contains(name));
        if let Some(index) = moved.filter(|_| known.len() == rows.names.len()) {
            let (here, there) = (excerpt(&rows.names[index]), excerpt(&known[index]));
            let message = format!("column {} is {here} here, and {there} in {other}", index + 1);
            let help = "cells are taken by position; `load(..., columns = [NAMES])` puts them in order";
            self.warn(Code::Suspect, span, message, help);
        }
    }

    pub(super) fn warn_of_row_numbers(&mut self, rows: &Dataset, arguments: &Arguments) {
        const FEWEST_ROWS: usize = 8;
        let counts =
            |&column: &usize| (1..rows.rows()).all(|row| rows.cell(row, column) == rows.cell(row - 1, column) + 1.0);
        let is_open = rows.rows() >= FEWEST_ROWS && rows.width() > 1 && arguments.get("columns").is_none();
        if let Some(column) = (0..rows.names.len()).find(counts).filter(|_| is_open) {
            let message =
                format!("the column {} only numbers the rows, and is read as a cell", excerpt(&rows.names[column]));
            self.warn(Code::Suspect, arguments.span, message, "choose the others with `columns = [...]`");
        }
    }

    pub(super) fn warn_of_blank_pictures(&mut self, pictures: &Dataset, span: Span) {
        if let Some(row) = (0..pictures.rows()).find(|&row| pictures.row(row).all(|cell| cell == pictures.cell(row, 0)))
        {
            let message = format!("this leaves picture {}, in name order, all {}", row + 1, pictures.cell(row, 0));
            self.warn(Code::Suspect, span, message, "try another threshold; what is transparent counts as white");
        }
    }

    pub(super) fn warn_of_wide_spread(&mut self, examples: &Examples, span: Span) {
        let spreads = self.graph.layers.iter().zip(&examples.layer_data).filter_map(|(layer, layer_data)| {
            let Some(LayerData::Columns { rows, first }) = layer_data else { return None };
            (layer.kind == UnitKind::Gaussian && layer.role == Role::Visible && rows.scaling.is_none()).then(|| {
                let squares: f64 = Scaling::of(rows).sd[*first..][..layer.size()].iter().map(|sd| sd * sd).sum();
                (layer.name.clone(), (squares / layer.size() as f64).sqrt())
            })
        });
        if let Some((name, spread)) = spreads.into_iter().find(|&(_, spread)| spread > WIDEST_SPREAD) {
            let message = format!(
                "the values for `{name}` have a standard deviation of {}, and a gaussian unit has one of 1",
                significant(spread, 2)
            );
            self.warn(Code::Scaling, span, message, "learn from `standardize(ROWS)`");
        }
    }
}
