//! Coupling files. They all look like lines of `i j value`, and mean different things.

pub mod coo;
mod dimacs;
mod edgelist;
pub(super) mod entries;
mod gset;
mod matrix;
pub mod mtx;
pub mod note;
mod orlib;
pub mod qubo;

use super::{array, decode_lossy, npy};
use crate::data::{DataError, EdgeList, GraphFormat};
use entries::{content_lines, fields};

/// `problem` picks one, from 1, of a file that holds several.
pub fn read(bytes: &[u8], format: GraphFormat, problem: usize) -> Result<EdgeList, DataError> {
    let array = array::read(bytes);
    if array.is_some() && format != GraphFormat::Matrix {
        return Err(DataError::new("it is an array or a picture, and not text", "an array has the format `matrix`"));
    }
    match format {
        GraphFormat::Gset => gset::read(&decode_lossy(bytes)),
        GraphFormat::Qubo => qubo::read(&decode_lossy(bytes)),
        GraphFormat::Coo => coo::read(&decode_lossy(bytes)),
        GraphFormat::Orlib => orlib::read(&decode_lossy(bytes), problem),
        GraphFormat::Mtx => mtx::read(&decode_lossy(bytes)),
        GraphFormat::Dimacs => dimacs::read(&decode_lossy(bytes)),
        GraphFormat::Edgelist => edgelist::read(&decode_lossy(bytes)),
        GraphFormat::Matrix => matrix::read(&array.unwrap_or_else(|| matrix::parse(&decode_lossy(bytes)))?),
    }
}

/// Detects the format from the header. Without one it does not guess, since nodes may count from 0 or from 1.
pub fn detect(bytes: &[u8]) -> Option<GraphFormat> {
    let text = &*decode_lossy(bytes);
    if bytes.starts_with(npy::MAGIC) {
        return Some(GraphFormat::Matrix);
    } else if mtx::banner(text).is_some() {
        return Some(GraphFormat::Mtx);
    } else if coo::vartype(text).is_some() || coo::is_csv(text) {
        return Some(GraphFormat::Coo);
    }
    let first = content_lines(text, &['#', 'c', 'C']).next()?.text;
    let is_count = |word: &str| word.parse::<usize>().is_ok();
    match (fields(first), fields(first)) {
        _ if first.starts_with(['p', 'P']) && first.to_lowercase().contains("qubo") => Some(GraphFormat::Qubo),
        _ if dimacs::header(first).is_some() => Some(GraphFormat::Dimacs),
        (Some([problems]), _) if is_count(problems) => Some(GraphFormat::Orlib),
        (_, Some([nodes, edges])) if is_count(nodes) && is_count(edges) => Some(GraphFormat::Gset),
        _ => None,
    }
}
