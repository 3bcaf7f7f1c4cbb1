//! Finds the weights that have no finite estimate only together, as when every row has the same count and the energy is
//! a parabola in it.
//!
//! Along such a combination all the rows have one energy, and no state has less. The states that are tried are the rows'
//! neighbours and the last sample.

use ebmc_core::model::Failure;

use super::problem::Problem;
use crate::learn::formulas::{Choices, Lister, minimise};

const MAX_PARAMETERS: usize = 300;
const TOLERANCE: f64 = 1e-5;

/// In order. `known` have no finite estimate on their own, and `sampled` gives the states under one setting of the inputs.
pub fn separated(
    problem: &Problem,
    mut pseudolikelihood: Choices,
    known: &[usize],
    sampled: impl Fn(usize) -> Vec<Vec<f32>>,
) -> Result<Vec<usize>, Failure> {
    let Problem { energy, conditions, order, .. } = problem;
    if energy.count > MAX_PARAMETERS || !conditions.rows.iter().all(|row| row.is_whole()) {
        return Ok(Vec::new());
    }
    let infinite = |choices: &Choices| {
        let solution = minimise(choices, problem.origin(), order, TOLERANCE, problem.observer())?;
        Ok::<_, Failure>(Vec::from_iter(solution.infinite.into_iter().filter(|index| !known.contains(index))))
    };
    // The neighbours alone mostly rule it out.
    if infinite(&pseudolikelihood)?.is_empty() {
        return Ok(Vec::new());
    }
    let lister = Lister::new(energy, Lister::MAX_SIZE / 10, problem.observer());
    let Some(among_states) = lister.among(conditions, sampled)? else { return Ok(Vec::new()) };
    pseudolikelihood.append(among_states);
    infinite(&pseudolikelihood)
}
