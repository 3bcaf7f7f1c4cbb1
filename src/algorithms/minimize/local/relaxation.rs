//! The Lagrangian relaxation of a linear problem: min over x of E(x) + Σ λ (sum(x) - limit), with a λ for each linear
//! constraint. A *choice* is one state of one unit.

use ebmc_core::graph::formula::Monomial;
use ebmc_core::rows::Rows;

use crate::factors::Multipliers;
use crate::minimize::problem::Problem;

const MAX_STEPS: usize = 1000;
/// With more than this many, the ascent would take most of a run.
const MAX_ENTRIES: usize = 2_000_000;

pub struct Relaxation {
    /// Each unit's first choice, and then the number of choices.
    pub firsts: Vec<usize>,
    /// For each choice: its energy, which is ∞ if the clamp rules it out, and what it adds to each constraint's sum.
    pub energies: Vec<f64>,
    pub entries: Rows<(u32, f64)>,
    /// For each constraint, the range of its sum.
    pub ranges: Vec<[f64; 2]>,
    /// The typical energy of a unit's second choice, above its first.
    pub scale: f64,
}

impl Relaxation {
    /// `None` unless the energy is linear, no unit is in a permutation, and some linear constraint is of several units.
    pub fn of(problem: &Problem) -> Option<Self> {
        let terms = problem.terms();
        let is_linear = |polynomial: &[Monomial]| polynomial.iter().all(|term| term.degree() <= 1);
        let sums: Vec<_> =
            terms.sums.iter().filter(|sum| sum.allowed.is_some() && is_linear(&sum.polynomial)).collect();
        let has_permutation = problem.graph.layers.iter().any(|layer| layer.kind.is_permutation());
        if has_permutation || !sums.iter().any(|sum| sum.variables().len() > 2) || !terms.has_linear_energy() {
            return None;
        }
        let domains: Vec<_> = problem.graph.finite_domains().collect();
        let mut firsts = vec![0];
        for domain in &domains {
            firsts.push(firsts[firsts.len() - 1] + domain.states());
        }
        // A test is not 0 in one state, and a unit's value may be in any.
        let choices_of = |term: &Monomial| {
            let weight = term.weight;
            let literal = term.literals[0];
            let domain = domains[literal.unit as usize];
            let first = firsts[literal.unit as usize];
            let tested = literal.equals().map(|value| usize::from(domain.state_of(value.into())));
            let states = tested.map_or(0..domain.states(), |state| state..state + 1);
            states.map(move |state| (first + state, weight * literal.at(domain.value_of(state))))
        };
        let choices = firsts[domains.len()];
        let variables = terms.monomials().filter(|term| term.degree() == 1);
        if choices + variables.map(|term| choices_of(term).len()).sum::<usize>() > MAX_ENTRIES {
            return None;
        }
        let mut energies = vec![0.0; choices];
        for (choice, energy) in terms.polynomial.iter().filter(|term| term.degree() == 1).flat_map(choices_of) {
            energies[choice] += energy;
        }
        for (unit, clamped) in problem.clamped.iter().enumerate() {
            for state in (0..domains[unit].states()).filter(|&state| clamped.is_some_and(|only| state != only.into())) {
                energies[firsts[unit] + state] = f64::INFINITY;
            }
        }
        // Each sum is scaled so that its largest weight is 1, since one length of step serves them all.
        let scales: Vec<f64> = sums
            .iter()
            .map(|sum| sum.variables().iter().fold(f64::MIN_POSITIVE, |a, b| a.max(b.weight.abs())))
            .collect();
        let entries = Rows::new(choices, |rows| {
            for (index, (sum, scale)) in (0..).zip(sums.iter().zip(&scales)) {
                for (choice, weight) in sum.variables().iter().flat_map(choices_of).filter(|entry| entry.1 != 0.0) {
                    rows.add(choice, (index, weight / scale));
                }
            }
        });
        // The range of a whole number reaches half way to the next.
        let tightened = |[low, high]: [f64; 2]| {
            [
                if low.fract().abs() == 0.5 { low + 0.5 } else { low },
                if high.fract().abs() == 0.5 { high - 0.5 } else { high },
            ]
        };
        let mut ranges = Vec::new();
        for (sum, scale) in sums.iter().zip(&scales) {
            ranges.push(tightened(sum.allowed?).map(|end| (end - sum.constant()) / scale));
        }
        let mut relaxation = Self { firsts, energies, entries, ranges, scale: 0.0 };
        relaxation.scale = relaxation.median_gap(&relaxation.reduced_costs(&vec![0.0; choices]));
        relaxation.scale.is_normal().then_some(relaxation)
    }

    pub fn first_multipliers(&self) -> Multipliers {
        Multipliers::new(self.ranges.len(), 0.5 * self.scale * self.firsts.len() as f64, MAX_STEPS)
    }

    /// Sets each choice's price, Σ λ x its entries, and takes a step from the cheapest choices. Returns the cycles taken.
    pub fn ascend(&self, multipliers: &mut Multipliers, prices: &mut [f64]) -> usize {
        let Self { firsts, energies, entries, ranges, .. } = self;
        for (choice, price) in prices.iter_mut().enumerate() {
            *price = entries.row(choice).iter().map(|&(sum, weight)| multipliers.values[sum as usize] * weight).sum();
        }
        let mut energy = 0.0;
        let mut totals = vec![0.0; ranges.len()];
        for choices in firsts.windows(2) {
            let cost = |choice: &usize| energies[*choice] + prices[*choice];
            let cheapest = (choices[0]..choices[1]).min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(choices[0]);
            energy += energies[cheapest];
            entries.row(cheapest).iter().for_each(|&(sum, weight)| totals[sum as usize] += weight);
        }
        multipliers.step(energy, &totals, ranges);
        500 + 12 * energies.len() + 4 * entries.entries().len() + 20 * ranges.len()
    }

    /// For each choice, how much dearer it is at these prices than its unit's cheapest.
    pub fn reduced_costs(&self, prices: &[f64]) -> Vec<f64> {
        let mut costs: Vec<f64> = self.energies.iter().zip(prices).map(|(energy, price)| energy + price).collect();
        for choices in self.firsts.windows(2) {
            let costs = &mut costs[choices[0]..choices[1]];
            let least = costs.iter().copied().fold(f64::INFINITY, f64::min);
            costs.iter_mut().for_each(|cost| *cost -= least);
        }
        costs
    }

    /// Over the units, the median of the least reduced cost above 0. Unlike the mean, it ignores a few huge costs.
    pub fn median_gap(&self, reduced_costs: &[f64]) -> f64 {
        let gap = |choices: &[usize]| {
            let costs = reduced_costs[choices[0]..choices[1]].iter().copied();
            costs.filter(|cost| cost.is_normal()).reduce(f64::min)
        };
        let mut gaps: Vec<f64> = self.firsts.windows(2).filter_map(gap).collect();
        gaps.sort_by(f64::total_cmp);
        gaps.get(gaps.len() / 2).copied().unwrap_or(0.0)
    }
}
