//! Cuts a pass into runs of uncoupled units, which may be updated at once.

use std::sync::{Arc, OnceLock};

use super::{Pass, UpdateMode};

pub fn segments<N: Iterator<Item = usize>>(pass: &Pass, units: usize, neighbours: impl Fn(usize) -> N) -> Vec<&[u32]> {
    if pass.mode == UpdateMode::Synchronous {
        return vec![&pass.units[..]];
    }
    let mut runs = Vec::new();
    let mut start = 0;
    let mut is_in_run = vec![false; units];
    for (position, &unit) in pass.units.iter().enumerate() {
        if neighbours(unit as usize).any(|other| is_in_run[other]) {
            let run = &pass.units[start..position];
            for &member in run {
                is_in_run[member as usize] = false;
            }
            runs.push(run);
            start = position;
        }
        is_in_run[unit as usize] = true;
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
