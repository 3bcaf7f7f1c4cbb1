//! Coupling files. They all look like lines of `i j value`, and mean different things.

pub mod coo;
mod entries;
mod gset;
mod mtx;
mod orlib;
pub mod qubo;

use crate::data::{DataError, EdgeList, GraphFormat};
use entries::{content, fields};

/// `problem` picks one, from 1, of a file that holds several.
pub fn read(text: &str, format: GraphFormat, problem: usize) -> Result<EdgeList, DataError> {
    match format {
        GraphFormat::Gset => gset::read(text),
        GraphFormat::Qubo => qubo::read(text),
        GraphFormat::Coo => coo::read(text),
        GraphFormat::Orlib => orlib::read(text, problem),
        GraphFormat::Mtx => mtx::read(text),
    }
}

/// The format that the header shows. A file with no header could be numbered from 0 or from 1, and mean anything.
pub fn detect(text: &str) -> Option<GraphFormat> {
    if mtx::banner(text).is_some() {
        return Some(GraphFormat::Mtx);
    } else if coo::vartype(text).is_some() {
        return Some(GraphFormat::Coo);
    }
    let first = content(text, &['#', 'c', 'C']).next()?.text;
    let is_count = |word: &str| word.parse::<usize>().is_ok();
    match (fields(first), fields(first)) {
        _ if first.starts_with(['p', 'P']) && first.to_lowercase().contains("qubo") => Some(GraphFormat::Qubo),
        (Some([problems]), _) if is_count(problems) => Some(GraphFormat::Orlib),
        (_, Some([nodes, edges])) if is_count(nodes) && is_count(edges) => Some(GraphFormat::Gset),
        _ => None,
    }
}
