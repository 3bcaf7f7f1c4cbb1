//! Coupling files. They all look like lines of `i j value`, and mean different things.

mod columns;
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
mod thousands;

use ebmc_core::data::{DataError, EdgeList, GraphFormat, Loaded};
use entries::{content_lines, fields};

use super::{array, decode_lossy, npy};

/// `problem` picks one, from 1, of a file that holds several.
pub fn read(bytes: &[u8], format: GraphFormat, problem: usize) -> Result<EdgeList, DataError> {
    match (array::read(bytes), format) {
        (None, _) => {}
        (Some(rows), GraphFormat::Matrix) => {
            return matrix::read(Loaded { rows: rows?, warnings: npy::rounded_integer(bytes).into_iter().collect() });
        }
        (Some(_), _) => {
            let message = "it is an array or a picture, and not text";
            return Err(DataError::new(message, "an array has the format `matrix`"));
        }
    }
    let text = decode_lossy(bytes);
    let entries = || thousands::without_points(&text);
    match format {
        GraphFormat::Gset => gset::read(&entries()?),
        GraphFormat::Qubo => qubo::read(&entries()?),
        GraphFormat::Coo => coo::read(&entries()?),
        GraphFormat::Orlib => orlib::read(&entries()?, problem),
        GraphFormat::Mtx => mtx::read(&entries()?),
        GraphFormat::Dimacs => dimacs::read(&entries()?),
        GraphFormat::Edgelist => edgelist::read(&entries()?),
        GraphFormat::Matrix => matrix::read(matrix::parse(&text)?),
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
