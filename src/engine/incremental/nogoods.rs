//! Small constraints as *nogoods*: tests of units that must not all hold. A clause is one, and `a != b` is one for each
//! class. They come first among the constraints.
//!
//! A test's *penalty slope* is the weight of its nogoods whose other tests all hold.

use ebmc_core::graph::formula::{Formula, JointState, KeptSum, Monomial, Op, Operand, Relation};
use ebmc_core::rows::Rows;

use super::literals::Literals;
use super::violations::Violations;

/// A constraint on a few units is tried in each of their joint states, if it has at most this many.
const MAX_STATES_OF_PAIR: usize = 4096;
const MAX_STATES_OF_MORE: usize = 16;
const MAX_NODES: usize = 64;
/// The joint states that are tried, over all the constraints.
const MAX_TRIED: usize = 20_000_000;

/// Collects nogoods. Each method adds all those of its constraint, or returns `None` and adds none.
pub struct NogoodList<'l> {
    literals: &'l Literals,
    tests: Rows<u32>,
    tried: usize,
}

impl<'l> NogoodList<'l> {
    pub fn new(literals: &'l Literals) -> Self {
        Self { literals, tests: Rows::default(), tried: 0 }
    }

    /// A monomial of tests, which must be 0.
    pub fn add_monomial(&mut self, term: &Monomial) -> Option<()> {
        let tests: Option<Vec<u32>> = term.literals.iter().map(|&literal| self.literals.as_test(literal)).collect();
        self.tests.push(tests?);
        Some(())
    }

    pub fn add_range(&mut self, sum: &KeptSum) -> Option<()> {
        let [low, high] = sum.allowed?;
        let is_allowed = |value: f64| (low..=high).contains(&value);
        let constant = sum.constant();
        if let [only] = sum.variables()
            && is_allowed(constant)
            && !is_allowed(constant + only.weight)
            && self.add_monomial(only).is_some()
        {
            return Some(());
        }
        let units: Vec<usize> = sum.units().into_iter().map(|unit| unit as usize).collect();
        self.tabulate(&units, |value_of| {
            let product = |term: &Monomial| {
                term.literals
                    .iter()
                    .fold(term.weight, |product, literal| product * literal.at(value_of(literal.unit as usize)))
            };
            is_allowed(sum.polynomial.iter().map(product).sum())
        })
    }

    pub fn add_condition(&mut self, formula: &Formula, condition: Operand) -> Option<()> {
        if let (Op::Compare(Relation::Unequal, _), &[a, b]) =
            (formula.op(condition.node), formula.inputs(condition.node))
            && let (Some((a, kind)), Some((b, other))) = (formula.as_unit(a), formula.as_unit(b))
            && (kind == other && a != b && condition.factor == 1.0)
        {
            let states = self.literals.domains[a as usize].states();
            self.spend(states)?;
            for state in 0..states as u16 {
                self.tests.push([a, b].map(|unit| self.literals.test(unit as usize, state)));
            }
            return Some(());
        }
        let mut root = [condition];
        let part = formula.extract_part(&mut root, &[], MAX_NODES)?;
        let units: Vec<usize> = part.units().map(|(_, unit, _)| unit as usize).collect();
        self.tabulate(&units, |value_of| root[0].value(&part.evaluate(value_of)) == 1.0)
    }

    fn spend(&mut self, states: usize) -> Option<()> {
        if self.tried + states > MAX_TRIED {
            return None;
        }
        self.tried += states;
        Some(())
    }

    fn tabulate(&mut self, units: &[usize], holds: impl Fn(&dyn Fn(usize) -> f64) -> bool) -> Option<()> {
        let domains = &self.literals.domains;
        let states = units.iter().try_fold(1usize, |product, &unit| product.checked_mul(domains[unit].states()))?;
        let limit = if units.len() <= 2 { MAX_STATES_OF_PAIR } else { MAX_STATES_OF_MORE };
        if units.is_empty() || states > limit || units.iter().any(|&unit| !self.literals.has_tests[unit]) {
            return None;
        }
        self.spend(4 * states)?;
        let mut joint = JointState::new(units.iter().map(|&unit| (unit as u32, domains[unit])));
        let mut found = Vec::new();
        for number in 0..states {
            joint.set(number);
            if !holds(&|unit| joint.value_of(unit)) {
                found.extend(
                    joint.units().iter().map(|&(unit, _, state)| self.literals.test(unit as usize, state as u16)),
                );
            }
        }
        // A nogood does not say how far from holding its constraint is, which matters once most states break that.
        let count = found.len() / units.len();
        if states > 4 && 2 * count > states {
            return None;
        }
        for tests in found.chunks(units.len()) {
            self.tests.push(tests.iter().copied());
        }
        Some(())
    }
}

pub struct Nogoods {
    pub tests: Rows<u32>,
    /// For each literal, the nogoods that it is in.
    containing: Rows<u32>,
}

/// Of a nogood's tests, how many fail, and the XOR of their numbers. If one fails, that is its number.
#[derive(Clone, Copy)]
struct Failing {
    count: u32,
    tests: u32,
}

pub struct NogoodState {
    failing: Vec<Failing>,
    pub slopes: Vec<f64>,
}

impl Nogoods {
    pub fn new(NogoodList { literals, tests, .. }: NogoodList) -> Self {
        let containing = Rows::new(literals.count(), |rows| {
            for nogood in 0..tests.count() {
                for &test in tests.row(nogood) {
                    rows.add(test as usize, nogood as u32);
                }
            }
        });
        Self { tests, containing }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.tests.count() == 0
    }

    /// The state in which every test fails.
    pub fn start(&self, weights: &[f64]) -> NogoodState {
        let mut slopes = vec![0.0; self.containing.count()];
        let failing = (0..self.tests.count()).map(|nogood| {
            let tests = self.tests.row(nogood);
            if let [only] = tests {
                slopes[*only as usize] += weights[nogood];
            }
            Failing { count: tests.len() as u32, tests: tests.iter().fold(0, |all, test| all ^ test) }
        });
        NogoodState { failing: failing.collect(), slopes }
    }

    /// Notes that a test has come to hold, or has ceased to. Returns the cycles taken.
    #[inline(always)]
    pub fn turn<const HOLDS: bool>(&self, test: u32, state: &mut NogoodState, violations: &mut Violations) -> usize {
        let nogoods = self.containing.row(test as usize);
        for &nogood in nogoods {
            let failing = &mut state.failing[nogood as usize];
            let weight = violations.weights[nogood as usize];
            let before = *failing;
            *failing =
                Failing { count: if HOLDS { before.count - 1 } else { before.count + 1 }, tests: before.tests ^ test };
            let (others, weight) = if HOLDS { (*failing, weight) } else { (before, -weight) };
            // A failing test that is not the only one adds 0, to save a branch.
            state.slopes[if others.count == 1 { others.tests as usize } else { 0 }] +=
                if others.count == 1 { weight } else { 0.0 };
            if others.count == 0 {
                let tests = self.tests.row(nogood as usize).iter().filter(|&&other| other != test);
                tests.for_each(|&other| state.slopes[other as usize] += weight);
                violations.set(nogood, HOLDS.into());
            }
        }
        10 * nogoods.len()
    }

    /// A test's penalty slope, summed afresh, and the cycles taken.
    #[inline(always)]
    pub fn slope(&self, test: u32, values: &[f32], weights: &[f64]) -> (f64, usize) {
        let nogoods = self.containing.row(test as usize);
        let others_hold = |nogood: &&u32| {
            self.tests.row(**nogood as usize).iter().all(|&other| other == test || values[other as usize] != 0.0)
        };
        (nogoods.iter().filter(others_hold).map(|&nogood| weights[nogood as usize]).sum(), 12 * nogoods.len())
    }

    /// Brings the slopes up to date with a change in a nogood's weight.
    #[inline(always)]
    pub fn reweigh(&self, nogood: u32, change: f64, state: &mut NogoodState) {
        match state.failing[nogood as usize] {
            Failing { count: 0, .. } => {
                self.tests.row(nogood as usize).iter().for_each(|&test| state.slopes[test as usize] += change)
            }
            Failing { count: 1, tests } => state.slopes[tests as usize] += change,
            Failing { .. } => {}
        }
    }
}
