//! Lists the states that may be feasible, depth first. A branch ends as soon as it is sure to break a constraint.

use std::convert::Infallible;
use std::ops::Range;

use ebmc_core::graph::formula::{Bounds, Formula, Monomial, Operand, Terms};
use ebmc_core::graph::{Finite, Graph, Layer};
use ebmc_core::random::Key;
use ebmc_core::rows::Rows;
use rand::RngExt;

/// A larger condition is left to the caller, who checks every constraint in the states that are listed.
const MAX_CONDITION_NODES: usize = 200;

pub struct StateTree<'t> {
    domains: Vec<Finite>,
    /// For each unit: the first of its permutation, if it is in one, and the states that it may take.
    choices: Vec<(Option<usize>, Range<usize>)>,
    parts: Vec<SumPart<'t>>,
    /// For each unit, the parts and the conditions of which it is the last unit.
    parts_at: Rows<usize>,
    conditions_at: Vec<Vec<(Formula, Operand)>>,
}

/// The monomials of a bounded sum that have the same last unit.
struct SumPart<'t> {
    unit: usize,
    monomials: Vec<&'t Monomial>,
    /// The sum's part before this one.
    before: Option<usize>,
    /// What the parts so far must lie within, if the later parts are to bring it into range.
    allowed: [f64; 2],
}

/// A path from the root.
struct Path {
    states: Vec<usize>,
    values: Vec<f32>,
    partial_sums: Vec<f64>,
    /// For each number of a permutation, the unit that last took it.
    holders: Vec<usize>,
}

impl<'t> StateTree<'t> {
    /// `fixed` gives a clamped unit's state.
    pub fn new(graph: &Graph, terms: &'t Terms, fixed: impl Fn(usize) -> Option<u16>) -> Self {
        let domains = graph.finite_domains().collect::<Vec<_>>();
        let mut parts = Vec::new();
        for sum in &terms.sums {
            if let Some(allowed) = sum.allowed {
                add_parts(&sum.polynomial, allowed, &graph.layers, &mut parts);
            }
        }
        let mut conditions_at = vec![Vec::new(); domains.len()];
        for &condition in &terms.conditions {
            let mut root = [condition];
            let Some(part) = terms.general.extract_part(&mut root, &[], MAX_CONDITION_NODES) else { continue };
            let last = part.units().map(|(_, unit, _)| unit as usize).max().unwrap_or(0);
            conditions_at[last].push((part, root[0]));
        }
        let choice = |(unit, domain): (usize, &Finite)| {
            let states = fixed(unit).map_or(0..domain.states(), |state| state.into()..usize::from(state) + 1);
            let layer = &graph.layers[graph.layer_of(unit)];
            (layer.kind.is_permutation().then_some(layer.start), states)
        };
        let parts_at = Rows::new(domains.len(), |rows| {
            for (index, part) in parts.iter().enumerate() {
                rows.add(part.unit, index);
            }
        });
        Self { choices: domains.iter().enumerate().map(choice).collect(), domains, parts, parts_at, conditions_at }
    }

    fn root(&self) -> Path {
        let units = self.domains.len();
        Path {
            states: vec![0; units],
            values: vec![0.0; units],
            partial_sums: vec![0.0; self.parts.len()],
            holders: vec![usize::MAX; units],
        }
    }

    /// Gives a state to the unit after those on the path. False if no feasible state can follow.
    #[inline]
    fn assign(&self, path: &mut Path, unit: usize, state: usize) -> bool {
        if let (Some(first), _) = self.choices[unit] {
            let holder = &mut path.holders[first + state];
            if *holder < unit && path.states[*holder] == state {
                return false;
            }
            *holder = unit;
        }
        path.states[unit] = state;
        path.values[unit] = self.domains[unit].value_of(state) as f32;
        let Path { values, partial_sums, .. } = path;
        let is_in_reach = |&index: &usize| {
            let SumPart { monomials, before, allowed: [low, high], .. } = &self.parts[index];
            let value_of = |term: &&Monomial| {
                term.literals
                    .iter()
                    .fold(term.weight, |product, literal| product * literal.at(values[literal.unit as usize].into()))
            };
            partial_sums[index] =
                before.map_or(0.0, |before| partial_sums[before]) + monomials.iter().map(value_of).sum::<f64>();
            (*low..=*high).contains(&partial_sums[index])
        };
        let holds =
            |(formula, root): &(Formula, Operand)| root.value(&formula.evaluate(|unit| values[unit].into())) == 1.0;
        self.parts_at.row(unit).iter().all(is_in_reach) && self.conditions_at[unit].iter().all(holds)
    }

    /// Visits each path that begins with `prefix` and has `depth` units, with the last unit changing fastest.
    pub fn for_each<E>(
        &self,
        prefix: &[usize],
        depth: usize,
        mut visit: impl FnMut(Visit) -> Result<(), E>,
    ) -> Result<(), E> {
        /// The caller hears from the search this often, even if it finds nothing.
        const STEPS_PER_PULSE: usize = 1 << 20;
        let mut path = self.root();
        for (unit, &state) in prefix.iter().enumerate() {
            self.assign(&mut path, unit, state);
        }
        let mut untried: Vec<Range<usize>> = Vec::new();
        let mut has_advanced = true;
        for step in 1.. {
            let length = prefix.len() + untried.len();
            if has_advanced && length == depth {
                visit(Visit::Path { states: &path.states[..depth], values: &path.values })?;
            } else if has_advanced {
                untried.push(self.choices[length].1.clone());
            }
            let unit = (prefix.len() + untried.len()).wrapping_sub(1);
            let Some(states) = untried.last_mut() else { break };
            has_advanced = states.any(|state| self.assign(&mut path, unit, state));
            if !has_advanced {
                untried.pop();
            }
            if step % STEPS_PER_PULSE == 0 {
                visit(Visit::Searching)?;
            }
        }
        Ok(())
    }

    /// The same for a walk that runs to its end. `visit` is given the path's states and their values.
    pub fn for_each_path(&self, prefix: &[usize], depth: usize, mut visit: impl FnMut(&[usize], &[f32])) {
        let Ok(()) = self.for_each::<Infallible>(prefix, depth, |event| {
            if let Visit::Path { states, values } = event {
                visit(states, values);
            }
            Ok(())
        });
    }

    /// Prefixes that share out the tree, in order.
    pub fn prefixes(&self, wanted: usize) -> Vec<Vec<usize>> {
        let mut prefixes = vec![Vec::new()];
        for depth in 1..=self.domains.len().min(64) {
            if prefixes.len() >= wanted {
                break;
            }
            let mut longer = Vec::new();
            for prefix in &prefixes {
                self.for_each_path(prefix, depth, |states, _| longer.push(states.to_vec()));
            }
            prefixes = longer;
        }
        prefixes
    }

    /// Roughly the time to list the states and evaluate terms of this size in each, and the number of states.
    /// Past `limit`, both may be too low.
    pub fn nanoseconds(&self, terms: &Terms, size: usize, limit: f64) -> (f64, f64) {
        let [tried, states] = self.estimate_size(limit / 10.0);
        let units = self.domains.len() as f64;
        let per_assignment = 10.0 + 100.0 * terms.conditions.len() as f64 / units;
        (tried * per_assignment + states * (30.0 + 0.2 * size as f64 + 2.0 * units), states)
    }

    /// The numbers of assignments tried and of states listed, estimated from random paths (Knuth 1975). It
    /// stops early once the first is sure to be over `limit`.
    fn estimate_size(&self, limit: f64) -> [f64; 2] {
        const ASSIGNMENTS: usize = 4_000_000;
        let per_path: usize = self.choices.iter().map(|(_, states)| states.len()).sum();
        let paths = (ASSIGNMENTS / per_path).clamp(1, 1000);
        let mut rng = Key::from_seed(0).stream(0);
        let mut tried = 0.0;
        let mut listed = 0.0;
        for _ in 0..paths {
            let mut path = self.root();
            let mut width = 1.0;
            for (unit, (_, states)) in self.choices.iter().enumerate() {
                let open: Vec<usize> = states.clone().filter(|&state| self.assign(&mut path, unit, state)).collect();
                tried += width * states.len() as f64;
                width *= open.len() as f64;
                if tried > limit * paths as f64 {
                    return [tried / paths as f64, 0.0];
                }
                if open.is_empty() || width.is_infinite() {
                    break;
                }
                self.assign(&mut path, unit, open[rng.random_range(0..open.len())]);
            }
            listed += width;
        }
        [tried, listed].map(|total| total / paths as f64)
    }
}

pub enum Visit<'p> {
    Path { states: &'p [usize], values: &'p [f32] },
    Searching,
}

fn add_parts<'t>(polynomial: &'t [Monomial], [low, high]: [f64; 2], layers: &[Layer], parts: &mut Vec<SumPart<'t>>) {
    let last_unit = |term: &&Monomial| term.literals.last().map(|literal| literal.unit as usize);
    let (mut monomials, constant): (Vec<&Monomial>, Vec<_>) = polynomial.iter().partition(|term| term.degree() > 0);
    monomials.sort_by_key(last_unit);
    let first = parts.len();
    let mut before = None;
    let [low, high] = [low, high].map(|end| end - constant.iter().map(|term| term.weight).sum::<f64>());
    for same in monomials.chunk_by(|a, b| last_unit(a) == last_unit(b)) {
        parts.push(SumPart {
            unit: last_unit(&same[0]).unwrap_or(0),
            monomials: same.to_vec(),
            before,
            allowed: [low, high],
        });
        before = Some(parts.len() - 1);
    }
    let mut later = Bounds::exactly(0.0);
    for part in parts[first..].iter_mut().rev() {
        // The margin is for adding the terms in another order than the final check does.
        let margin = 1e-12 * (later.magnitude() + constant.iter().map(|term| term.weight.abs()).sum::<f64>());
        part.allowed = [low - later.high - margin, high - later.low + margin];
        later = part.monomials.iter().fold(later, |later, term| later.plus(term.bounds(layers)));
    }
}
