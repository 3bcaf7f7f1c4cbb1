//! Warnings about rows that fit the model but are probably a mistake.

use std::collections::BTreeSet;

use ebmc_core::data::{Dataset, Scaling};
use ebmc_core::diagnostic::{Code, Span};
use ebmc_core::graph::{Examples, LayerData, Role, UnitKind};
use ebmc_core::wording::{excerpt, significant};

use super::env::StepEnv;
use crate::check::diagnostics::Diagnostics;

/// To fit data with a larger standard deviation, gaussian units need weights so large that the chains do not mix.
const MAX_SD: f64 = 3.0;

pub fn warn_of_mismatch_with_training(rows: &Dataset, span: Span, env: &StepEnv) {
    warn_of_reordered_columns(&env.graph.columns, rows, "the training rows", span, env.diagnostics);
    // Rows that are standardised by their own means look more typical to the model than they are.
    let is_comparable = env.training_scaling.as_ref().is_some_and(|scaling| scaling.mean.len() == rows.width());
    if is_comparable && rows.scaling != env.training_scaling {
        let message = "these rows are not standardised as those that the model learned from were";
        env.diagnostics.emit(Code::Scaling, span, message, "write `standardize(ROWS, like = TRAINING_ROWS)`");
    }
}

/// `known` are the column names of the rows that `other` describes.
pub fn warn_of_reordered_columns(known: &[String], rows: &Dataset, other: &str, span: Span, diagnostics: &Diagnostics) {
    let known_set: BTreeSet<&String> = known.iter().collect();
    let moved = rows.names.iter().zip(known).position(|(name, there)| name != there && known_set.contains(name));
    if known.len() == rows.names.len()
        && let Some(index) = moved
    {
        let here = excerpt(&rows.names[index]);
        let there = excerpt(&known[index]);
        let message = format!("column {} is {here} here, and {there} in {other}", index + 1);
        let help = "cells are taken by position; `load(..., columns = [NAMES])` puts them in order";
        diagnostics.emit(Code::Suspect, span, message, help);
    }
}

pub fn warn_of_large_sd(examples: &Examples, span: Span, env: &StepEnv) {
    for (layer, data) in env.graph.layers.iter().zip(&examples.layer_data) {
        let Some(LayerData::Columns { rows, first }) = data else { continue };
        if layer.kind != UnitKind::Gaussian
            || layer.role != Role::Visible
            || layer.has_learned_variance
            || rows.scaling.is_some()
        {
            continue;
        }
        let total_variance: f64 = Scaling::of(rows).sd[*first..][..layer.size()].iter().map(|sd| sd * sd).sum();
        let sd = (total_variance / layer.size() as f64).sqrt();
        if sd > MAX_SD {
            let name = &layer.name;
            let sd = significant(sd, 2);
            let message =
                format!("the values for `{name}` have a standard deviation of {sd}, and a gaussian unit has one of 1");
            return env.diagnostics.emit(Code::Scaling, span, message, "learn from `standardize(ROWS)`");
        }
    }
}
