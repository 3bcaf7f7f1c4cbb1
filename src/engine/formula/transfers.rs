//! A *transfer* steps two integers of a constraint's sum, so that the sum stays as it is.

use ebmc_core::graph::UnitKind;
use ebmc_core::graph::formula::{Function, KeptSum, Monomial, Terms, greatest_common_divisor};
use ebmc_core::rows::Rows;

/// A unit, and what a step of 1 adds to it.
pub type Rate = (usize, f64);

pub struct Transfers {
    /// For each sum, its integers and their weights.
    members: Vec<Vec<Rate>>,
    /// For each unit, its sums and its weights in them.
    sums_of: Rows<(u32, f64)>,
}

impl Transfers {
    pub fn new(terms: &Terms, kinds: &[UnitKind]) -> Self {
        let member = |term: &Monomial| {
            let literal = term.literals[0];
            let is_integer = matches!(kinds[literal.unit as usize], UnitKind::Integer(_)) && literal.equals().is_none();
            (is_integer && term.weight.fract() == 0.0).then_some((literal.unit as usize, term.weight))
        };
        let is_constraint = |sum: &&KeptSum| {
            sum.is_linear() && (sum.allowed.is_some() || matches!(sum.functions[..], [(_, Function::Outside { .. })]))
        };
        let members_of = |sum: &KeptSum| sum.variables().iter().filter_map(member).collect::<Vec<_>>();
        let has_integers = kinds.iter().any(|kind| matches!(kind, UnitKind::Integer(_)));
        let sums = if has_integers { &terms.sums[..] } else { &[] };
        let members: Vec<_> = sums.iter().filter(is_constraint).map(members_of).filter(|it| it.len() > 1).collect();
        let sums_of = Rows::new(kinds.len(), |rows| {
            for (sum, members) in (0..).zip(&members) {
                members.iter().for_each(|&(unit, weight)| rows.add(unit, (sum, weight)));
            }
        });
        Self { members, sums_of }
    }

    /// For each of a unit's sums: its own weight, and the members, of which it is one.
    #[inline(always)]
    pub fn of(&self, unit: usize) -> impl Iterator<Item = (f64, &[Rate])> {
        self.sums_of.row(unit).iter().map(|&(sum, weight)| (weight, &self.members[sum as usize][..]))
    }

    /// The shortest transfer between two members. `None` if they are one unit.
    pub fn direction((unit, weight): Rate, (other, other_weight): Rate) -> Option<[Rate; 2]> {
        let divisor = greatest_common_divisor(weight.abs(), other_weight.abs());
        (unit != other).then_some([(unit, other_weight / divisor), (other, -weight / divisor)])
    }
}
