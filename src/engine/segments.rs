//! Cuts a pass into runs of uncoupled units, which may be updated at once.

use std::sync::{Arc, OnceLock};

use ebmc_core::model::PairModel;

use super::{Pass, UpdateMode};

pub fn segments<'p>(pass: &'p Pass, model: &PairModel) -> Vec<&'p [u32]> {
    if pass.mode == UpdateMode::Synchronous {
        return vec![&pass.units[..]];
    }
    // Positions count from 1, and are 0 outside the pass.
    let mut positions = vec![0u32; model.units()];
    for (&unit, position) in pass.units.iter().zip(1..) {
        positions[unit as usize] = position;
    }
    // For each position, the last before it that holds a neighbour.
    let mut last_neighbours = vec![0u32; pass.units.len() + 1];
    model.for_each_edge(|i, j, weight| {
        if weight != 0.0 {
            let last = &mut last_neighbours[positions[i].max(positions[j]) as usize];
            *last = positions[i].min(positions[j]).max(*last);
        }
    });
    let mut runs = Vec::new();
    let mut start = 0;
    for (end, &last) in last_neighbours[1..].iter().enumerate() {
        if last as usize > start {
            runs.push(&pass.units[start..end]);
            start = end;
        }
    }
    runs.push(&pass.units[start..]);
    runs
}

/// A kernel's layout for one pass.
pub struct PassLayout<T> {
    pass: Pass,
    pub inner: T,
}

impl<T> PassLayout<T> {
    pub fn is_for(&self, pass: &Pass) -> bool {
        Arc::ptr_eq(&self.pass.units, &pass.units) && self.pass.mode == pass.mode
    }

    /// The layout of the first pass is built once for all groups. With the planner's order, a step has no other pass.
    pub fn shared(first: &OnceLock<Arc<Self>>, pass: &Pass, make: impl Fn() -> T) -> Arc<Self> {
        let fresh = || Arc::new(Self { pass: pass.clone(), inner: make() });
        let cached = first.get_or_init(fresh);
        if cached.is_for(pass) { Arc::clone(cached) } else { fresh() }
    }
}
