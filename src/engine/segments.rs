//! Cuts a pass into runs of units that do not hear one another, and so may be updated at once.

use std::sync::{Arc, OnceLock};

use super::{Manner, Pass};

pub fn segments<N: Iterator<Item = usize>>(pass: &Pass, units: usize, neighbours: impl Fn(usize) -> N) -> Vec<&[u32]> {
    // For each unit, the start of the last run that held it.
    let (mut runs, mut start, mut holders) = (Vec::new(), 0, vec![usize::MAX; units]);
    for (position, &unit) in pass.units.iter().enumerate().filter(|_| pass.manner != Manner::Together) {
        if neighbours(unit as usize).any(|other| holders[other] == start) {
            runs.push(&pass.units[std::mem::replace(&mut start, position)..position]);
        }
        holders[unit as usize] = start;
    }
    runs.push(&pass.units[start..]);
    runs
}

/// Something made for one pass.
pub struct ForPass<T> {
    pass: Pass,
    pub made: T,
}

impl<T> ForPass<T> {
    pub fn serves(&self, pass: &Pass) -> bool {
        Arc::ptr_eq(&self.pass.units, &pass.units) && self.pass.manner == pass.manner
    }

    /// What is made for the first pass is kept for every group, since a planned step has no other.
    pub fn shared(first: &OnceLock<Arc<Self>>, pass: &Pass, make: impl Fn() -> T) -> Arc<Self> {
        let fresh = || Arc::new(Self { pass: pass.clone(), made: make() });
        Some(first.get_or_init(fresh)).filter(|kept| kept.serves(pass)).map_or_else(fresh, Arc::clone)
    }
}
