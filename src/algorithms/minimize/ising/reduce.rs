//! Removes the spins of up to three bonds, exactly.
//!
//! At its best such a spin adds -|a s₁ + b s₂ + c s₃|, which is a constant plus a bond between each two neighbours.

use ebmc_core::model::Model;

use super::spin_glass::{ROUNDING, SpinGlass};
use crate::minimize::problem::Problem;
use crate::minimize::state::State;

/// With more neighbours than this on average, no spin is likely to go, and two states differ in one connected piece.
const MAX_MEAN_DEGREE: f64 = 32.0;

pub struct Reduced {
    pub glass: SpinGlass,
    /// The same for the kernels. `None` if no spin is left.
    pub model: Option<Model>,
    /// The unit that each spin stands for, and then the anchor's number among the units.
    units: Vec<u32>,
    /// In the order of their removal, with their bonds at that time. Those that they lack have J = 0.
    removed: Vec<(u32, [(u32, f64); 3])>,
    clamped: Vec<(usize, u16)>,
}

impl Reduced {
    /// `None` unless the problem is a sparse model of pairs of spins or bits, whose weights may be rounded.
    pub fn of(Problem { searched, graph, clamped, .. }: &Problem) -> Option<Self> {
        let is_sparse = 2.0 * graph.weights() <= MAX_MEAN_DEGREE * graph.units() as f64;
        let pairs = searched.pairs().filter(|_| graph.is_two_valued() && is_sparse)?;
        if !pairs.resolution_of_weights().bears_rounding() {
            return None;
        }
        let mut reduced = Self {
            glass: SpinGlass::of(pairs, clamped),
            model: None,
            units: (0..=graph.units() as u32).collect(),
            removed: Vec::new(),
            clamped: clamped.iter().enumerate().filter_map(|(unit, state)| Some((unit, (*state)?))).collect(),
        };
        // Those of three bonds go last, since they leave their neighbours with more.
        while reduced.remove(2) || reduced.remove(3) {}
        if reduced.glass.spins > 0 {
            reduced.model = Some(reduced.glass.model());
        }
        Some(reduced)
    }

    /// Removes a set of spins of up to `degree` bonds, no two of which are neighbours. Returns false, and removes none,
    /// if they are too few to be worth a copy of the rest.
    fn remove(&mut self, degree: usize) -> bool {
        let SpinGlass { spins, bonds } = &self.glass;
        let mut is_removed = vec![false; spins + 1];
        let mut count = 0;
        for spin in 0..*spins {
            let row = bonds.row(spin);
            is_removed[spin] = row.len() <= degree && row.iter().all(|&(other, _)| !is_removed[other as usize]);
            count += usize::from(is_removed[spin]);
        }
        if count <= spins / 500 {
            return false;
        }
        let mut kept: Vec<_> =
            self.glass.list().filter(|&(i, j, _)| !is_removed[i as usize] && !is_removed[j as usize]).collect();
        for spin in (0..*spins).filter(|&spin| is_removed[spin]) {
            let own @ [(i, a), (j, b), (k, c)] =
                std::array::from_fn(|index| bonds.row(spin).get(index).copied().unwrap_or((*spins as u32, 0.0)));
            let [all, without_k, without_j, without_i] = [a + b + c, a + b - c, a - b + c, b + c - a].map(f64::abs);
            let new = [
                (i, j, all + without_k - without_j - without_i),
                (i, k, all - without_k + without_j - without_i),
                (j, k, all - without_k - without_j + without_i),
            ];
            let new = new.into_iter().filter(|bond| bond.2.abs() > ROUNDING * (a.abs() + b.abs() + c.abs()));
            kept.extend(new.map(|(i, j, coupling)| (i, j, coupling / 4.0)));
            self.removed.push((self.units[spin], own.map(|(other, coupling)| (self.units[other as usize], coupling))));
        }
        let numbers: Vec<u32> = is_removed
            .iter()
            .scan(0, |next, &is_removed| Some(std::mem::replace(next, *next + u32::from(!is_removed))))
            .collect();
        for (i, j, _) in &mut kept {
            (*i, *j) = (numbers[*i as usize], numbers[*j as usize]);
        }
        let mut is_removed = is_removed.into_iter();
        self.units.retain(|_| is_removed.next() == Some(false));
        self.glass = SpinGlass::new(self.units.len() - 1, &kept);
        true
    }

    /// The best state of all the units, given whether each spin that is left is on.
    pub fn expand(&self, is_on: impl Fn(usize) -> bool) -> State {
        let mut state = vec![1; self.units[self.glass.spins] as usize + 1];
        for (spin, &unit) in self.units[..self.glass.spins].iter().enumerate() {
            state[unit as usize] = is_on(spin).into();
        }
        for (unit, bonds) in self.removed.iter().rev() {
            let field: f64 = bonds
                .iter()
                .map(|&(other, coupling)| if state[other as usize] == 1 { coupling } else { -coupling })
                .sum();
            state[*unit as usize] = (field > 0.0).into();
        }
        for &(unit, clamped) in &self.clamped {
            state[unit] = clamped;
        }
        state.pop();
        state
    }

    pub fn unit_of(&self, spin: usize) -> usize {
        self.units[spin] as usize
    }
}
