//! The kinds of term in a formula, and what each adds to one update.

use super::nodes::Formula;
use super::polynomial::Monomial;
use super::terms::Terms;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Pairs,
    Factors,
    FunctionsOfSums,
    General,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pairs => "pairs",
            Self::Factors => "factors",
            Self::FunctionsOfSums => "functions of sums",
            Self::General => "general",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct KindCost {
    pub kind: Kind,
    /// Its terms, factors, sums or operations.
    pub count: usize,
    /// How many terms or operations an update reads, on average over the model's units.
    pub per_update: f64,
}

impl Terms {
    /// The kinds that are present. `general` is the formula that the outputs and conditions refer to.
    pub fn costs(&self, general: &Formula, units: usize) -> Vec<KindCost> {
        let (pairs, in_pairs) = tally(self.polynomial.iter().filter(|term| term.degree() <= 2));
        let (factors, in_factors) = tally(self.polynomial.iter().filter(|term| term.degree() > 2));
        let in_lookups: usize = self.lookups.iter().map(|lookup| lookup.units().count()).sum();
        let (_, in_sums) = tally(self.sums.iter().flat_map(|sum| sum.polynomial.iter()));
        let general = general.extract(&mut [self.outputs.as_slice(), &self.conditions].concat());
        let costs = [
            (Kind::Pairs, pairs, in_pairs as f64),
            (Kind::Factors, factors + self.lookups.len(), (in_factors + in_lookups) as f64),
            (Kind::FunctionsOfSums, self.sums.len(), in_sums as f64),
            (Kind::General, general.ids().len() - 1 - general.units().count(), operations_per_sweep(&general)),
        ];
        let present = costs.into_iter().filter(|&(_, count, _)| count > 0);
        present.map(|(kind, count, reads)| KindCost { kind, count, per_update: reads / units as f64 }).collect()
    }
}

/// The number of monomials that are not constants, and that of their literals.
fn tally<'m>(monomials: impl Iterator<Item = &'m Monomial>) -> (usize, usize) {
    let degrees = monomials.map(Monomial::degree).filter(|&degree| degree > 0);
    degrees.fold((0, 0), |(count, literals), degree| (count + 1, literals + degree))
}

/// The nodes that depend on each unit, summed over the units. It is estimated from a few of them.
fn operations_per_sweep(formula: &Formula) -> f64 {
    const SAMPLED: usize = 32;
    let users = formula.users();
    let leaves = formula.units().map(|(node, ..)| node).collect::<Vec<_>>();
    let mut last_reached_from = vec![0; formula.ids().len()];
    let mut reached = 0.0;
    let mut sampled = 0.0;
    for &leaf in leaves.iter().step_by(leaves.len().div_ceil(SAMPLED).max(1)) {
        let mut pending = vec![leaf];
        while let Some(node) = pending.pop() {
            for user in users.row(node as usize) {
                if std::mem::replace(&mut last_reached_from[user.node as usize], leaf) != leaf {
                    reached += 1.0;
                    pending.push(user.node);
                }
            }
        }
        sampled += 1.0;
    }
    reached / f64::max(sampled, 1.0) * leaves.len() as f64
}
