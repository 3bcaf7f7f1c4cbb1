//! Turns a model's terms into a factor graph.

use std::collections::BTreeMap;
use std::sync::Arc;

use ebmc_core::graph::formula::{Formula, KeptSum, Literal, Monomial, Operand, Sorter, Terms, resolution_of};
use ebmc_core::graph::{Finite, Graph, Layer};

use super::graph::{Cost, FORBIDDEN, FactorGraph, NOT_FINITE, Scope, Sum, Table, Variable, merge};

/// A table takes as much memory as this many entries, beside its own.
const TABLE_OVERHEAD: f64 = 16.0;
/// A monomial of more joint states than this becomes a count of its literals.
const MAX_MONOMIAL_ENTRIES: f64 = 4096.0;
/// The most operations and joint states of a general term.
const MAX_NODES: usize = 10_000;
const MAX_GENERAL_ENTRIES: f64 = (1 << 22) as f64;
const ANY_TOTAL: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

impl FactorGraph {
    /// `clamped` gives each unit's state, if it has one. `None` if the tables would have over `max_entries` in all.
    pub fn of(
        graph: &Graph,
        terms: &Terms,
        measures: &[&Terms],
        clamped: &[Option<u16>],
        max_entries: f64,
    ) -> Option<Self> {
        let domains: Vec<Finite> = graph.finite_domains().collect();
        let mut budget = max_entries - domains.iter().map(|domain| 4.0 + domain.states() as f64 / 4.0).sum::<f64>();
        if budget < 0.0 {
            return None;
        }
        let variable = |((domain, clamped), unit): ((&Finite, &Option<u16>), u32)| {
            let states = clamped.map_or(0..domain.states() as u16, |state| state..state + 1);
            Variable { unit: Some(unit), states: states.collect() }
        };
        let variables = domains.iter().zip(clamped).zip(0..).map(variable).collect();
        let mut lowering = Lowering {
            factors: Self { variables, ..Self::default() },
            layers: &graph.layers,
            values: vec![0.0; domains.len()],
            domains,
            measure: None,
            budget: &mut budget,
        };
        lowering.apply_constraints_of_one_unit(terms)?;
        for layer in graph.layers.iter().filter(|layer| layer.kind.is_permutation()) {
            lowering.add_permutation(layer)?;
        }
        lowering.add_terms(terms)?;
        for (measure, number) in measures.iter().zip(0..) {
            lowering.measure = Some(number);
            lowering.add_terms(measure)?;
        }
        let mut factors = lowering.factors;
        merge_sums(&mut factors.sums);
        Some(factors)
    }
}

/// Each unit is the variable of the same number.
struct Lowering<'l> {
    factors: FactorGraph,
    layers: &'l [Layer],
    domains: Vec<Finite>,
    /// A value for each unit, while a table is filled.
    values: Vec<f64>,
    measure: Option<u32>,
    /// The entries that may still be made.
    budget: &'l mut f64,
}

impl Lowering<'_> {
    fn spend(&mut self, entries: f64) -> Option<()> {
        *self.budget -= entries;
        (*self.budget >= 0.0).then_some(())
    }

    fn values_of(&self, unit: u32) -> impl Iterator<Item = f64> {
        let domain = self.domains[unit as usize];
        self.factors.variables[unit as usize].states.iter().map(move |&state| domain.value_of(state.into()))
    }

    fn zeros(&mut self, scope: Scope) -> Option<Table> {
        let entries = self.factors.joint_states(&scope);
        self.spend(entries + TABLE_OVERHEAD)?;
        Some(Table { scope, values: vec![0.0; entries as usize], measure: self.measure })
    }

    /// `entry` is given a value for each unit.
    fn tabulate(&mut self, mut scope: Scope, entry: impl Fn(&[f64]) -> f64) -> Option<Table> {
        scope.sort_unstable();
        scope.dedup();
        let mut table = self.zeros(scope)?;
        for (mut rest, value) in table.values.iter_mut().enumerate() {
            for unit in table.scope.iter().map(|&unit| unit as usize) {
                let states = &self.factors.variables[unit].states;
                self.values[unit] = self.domains[unit].value_of(states[rest % states.len()].into());
                rest /= states.len();
            }
            *value = entry(&self.values);
        }
        Some(table)
    }

    /// This comes first, so that no table has entries for the states that a unit never takes.
    fn apply_constraints_of_one_unit(&mut self, terms: &Terms) -> Option<()> {
        const MAX_SMALL_NODES: usize = 32;
        for sum in &terms.sums {
            if let (Some([low, high]), &[unit]) = (sum.allowed, &sum.units()[..]) {
                let total = |value: f64| sum.polynomial.iter().map(|term| value_at(term, value)).sum::<f64>();
                self.restrict(unit, |value| (low..=high).contains(&total(value)));
            }
        }
        for &condition in &terms.conditions {
            let mut root = [condition];
            if let Some(part) = terms.general.extract_part(&mut root, &[], MAX_SMALL_NODES)
                && let [unit] = units_of(&part)[..]
            {
                self.restrict(unit, |value| root[0].value(&part.evaluate(|_| value)) == 1.0);
            }
            self.spend(1.0)?;
        }
        Some(())
    }

    /// One state is always left, and the constraint's own table rules it out if need be.
    fn restrict(&mut self, unit: u32, is_allowed: impl Fn(f64) -> bool) {
        let domain = self.domains[unit as usize];
        let states = &mut self.factors.variables[unit as usize].states;
        let first = states[0];
        states.retain(|state| is_allowed(domain.value_of((*state).into())));
        if states.is_empty() {
            states.push(first);
        }
    }

    /// Each number is held by exactly one unit.
    fn add_permutation(&mut self, layer: &Layer) -> Option<()> {
        let entries: f64 = layer.units().map(|unit| self.factors.states(unit as u32) as f64).sum();
        if entries * layer.size() as f64 > *self.budget {
            return None;
        }
        for number in (0..layer.size()).map(|number| number as f64) {
            let holds = |unit| self.tabulate([unit as u32][..].into(), |values| (values[unit] == number).into());
            let terms = layer.units().map(holds).collect::<Option<_>>()?;
            self.factors.sums.push(Sum { terms, offset: 0.0, allowed: [1.0, 1.0], costs: Vec::new() });
        }
        Some(())
    }

    fn add_terms(&mut self, terms: &Terms) -> Option<()> {
        let (long, short): (Vec<&Monomial>, _) = terms.polynomial.iter().partition(|term| self.is_long(term));
        let tables = self.polynomial(short, |weight| weight)?;
        self.factors.tables.extend(tables);
        for term in long {
            self.add_long_monomial(term, term.weight.abs().copysign(-1.0), |value| value)?;
        }
        for term in &terms.lookups {
            let cell = |values: &[f64]| finite(term.weight * term.cell(|unit| values[unit as usize] as usize));
            let table = self.tabulate(term.units().collect(), cell)?;
            self.factors.tables.push(table);
        }
        for sum in &terms.sums {
            match sum.allowed {
                Some(allowed) => self.add_range(sum, allowed)?,
                None => self.add_function(sum, sum.lowest_energy(), finite)?,
            }
        }
        for &output in &terms.outputs {
            self.add_general(&terms.general, output, finite)?;
        }
        let mut sorter = None;
        for &condition in &terms.conditions {
            if self.add_general(&terms.general, condition, |holds| forbidden_unless(holds == 1.0)).is_none() {
                let sorter = sorter.get_or_insert_with(|| Sorter::new(&terms.general, self.layers, *self.budget));
                self.add_condition_on_sum(&sorter.sum(condition))?;
            }
        }
        Some(())
    }

    fn is_long(&self, term: &Monomial) -> bool {
        term.degree() > 2 && self.factors.joint_states(&scope_of(term)) > MAX_MONOMIAL_ENTRIES
    }

    /// One table for each set of units.
    fn polynomial(&mut self, mut terms: Vec<&Monomial>, weight_of: impl Fn(f64) -> f64) -> Option<Vec<Table>> {
        terms.sort_by_cached_key(|term| scope_of(term));
        let mut tables = Vec::new();
        let mut entries = Vec::new();
        for same in terms.chunk_by(|a, b| scope_of(a) == scope_of(b)) {
            let mut table = self.zeros(scope_of(same[0]))?;
            for term in same {
                entries.push((0, weight_of(term.weight)));
                let mut stride = 1;
                for literal in &term.literals {
                    let faster = entries.len();
                    for (position, value) in self.values_of(literal.unit).enumerate() {
                        let factor = literal.at(value);
                        for entry in 0..if factor == 0.0 { 0 } else { faster } {
                            let (index, product) = entries[entry];
                            entries.push((index + position * stride, product * factor));
                        }
                    }
                    entries.drain(..faster);
                    stride *= self.factors.states(literal.unit);
                }
                for (index, product) in entries.drain(..) {
                    table.values[index] += product;
                }
            }
            tables.push(table);
        }
        Some(tables)
    }

    /// A product of 0 and ±1 follows from a count, in which each 0 outweighs all the factors of -1.
    fn add_long_monomial(
        &mut self,
        term: &Monomial,
        lowest: f64,
        cost: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Option<()> {
        let factors =
            |literal: &Literal| self.values_of(literal.unit).map(|value| literal.at(value)).collect::<Vec<_>>();
        let factors: Vec<Vec<f64>> = term.literals.iter().map(factors).collect();
        if factors.iter().flatten().any(|factor| factor.abs() > 1.0) {
            return None;
        }
        let of_zero = 1.0 + factors.iter().filter(|factors| factors.contains(&-1.0)).count() as f64;
        let count = |factor: &f64| if *factor == 0.0 { of_zero } else { f64::from(*factor < 0.0) };
        let terms = term.literals.iter().zip(&factors);
        let terms =
            terms.map(|(literal, factors)| Table::of_energy(&[literal.unit], factors.iter().map(count).collect()));
        let weight = term.weight;
        let at = move |total: f64| cost(if total >= of_zero { 0.0 } else { weight * (1.0 - 2.0 * (total % 2.0)) });
        self.add_sum(terms.collect(), Cost { at: Arc::new(at), lowest, measure: self.measure });
        Some(())
    }

    fn add_sum(&mut self, terms: Vec<Table>, cost: Cost) {
        self.factors.sums.push(Sum { terms, offset: 0.0, allowed: ANY_TOTAL, costs: vec![cost] });
    }

    fn terms_of(&mut self, sum: &KeptSum, weight_of: impl Fn(f64) -> f64) -> Option<Vec<Table>> {
        let mut terms = self.polynomial(sum.variables().iter().collect(), weight_of)?;
        for term in &mut terms {
            term.measure = None;
        }
        Some(terms)
    }

    fn add_range(&mut self, sum: &KeptSum, allowed: [f64; 2]) -> Option<()> {
        let [low, high] = allowed.map(|end| end - sum.constant());
        if let [clause] = sum.variables()
            && self.is_long(clause)
        {
            return self.add_long_monomial(clause, 0.0, move |value| forbidden_unless((low..=high).contains(&value)));
        }
        let terms = self.terms_of(sum, |weight| weight)?;
        self.factors.sums.push(Sum { terms, offset: 0.0, allowed: [low, high], costs: Vec::new() });
        Some(())
    }

    /// `cost` is given the total of the sum's functions.
    fn add_function(
        &mut self,
        sum: &KeptSum,
        lowest: f64,
        cost: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Option<()> {
        let scale = scale_to_whole(&sum.polynomial, self.layers);
        let terms = self.terms_of(sum, |weight| (weight * scale).round())?;
        let constant = (sum.constant() * scale).round();
        let functions = sum.functions.clone();
        let at = move |total: f64| {
            let total = (total + constant) / scale;
            cost(functions.iter().map(|(weight, function)| weight * function.at(total, &mut Vec::new())).sum())
        };
        self.add_sum(terms, Cost { at: Arc::new(at), lowest, measure: self.measure });
        Some(())
    }

    fn add_general(&mut self, formula: &Formula, root: Operand, entry: impl Fn(f64) -> f64) -> Option<()> {
        let mut root = [root];
        let part = formula.extract_part(&mut root, &[], MAX_NODES)?;
        let scope = units_of(&part);
        let entries = self.factors.joint_states(&scope);
        if entries > MAX_GENERAL_ENTRIES {
            return None;
        }
        // Each entry takes far longer to find than to store.
        self.spend(entries * part.size() as f64 / 16.0)?;
        let table = self.tabulate(scope, |values| entry(root[0].value(&part.evaluate(|unit| values[unit]))))?;
        self.factors.tables.push(table);
        Some(())
    }

    /// A condition such as `sum(x) % 2 == 0`, as sorted terms whose value is 0 or 1.
    fn add_condition_on_sum(&mut self, condition: &Terms) -> Option<()> {
        let [sum] = &condition.sums[..] else { return None };
        let has_more = condition.polynomial.iter().any(|term| term.degree() > 0)
            || !(condition.lookups.is_empty() && condition.outputs.is_empty());
        let constant = condition.constant().value();
        if has_more { None } else { self.add_function(sum, 0.0, move |value| forbidden_unless(value + constant > 0.5)) }
    }
}

fn finite(value: f64) -> f64 {
    if value.is_finite() { value } else { NOT_FINITE }
}

fn forbidden_unless(holds: bool) -> f64 {
    if holds { 0.0 } else { FORBIDDEN }
}

fn scope_of(term: &Monomial) -> Scope {
    term.literals.iter().map(|literal| literal.unit).collect()
}

fn units_of(formula: &Formula) -> Scope {
    formula.units().map(|(_, unit, _)| unit).collect()
}

/// Of a monomial of at most one unit.
fn value_at(term: &Monomial, value: f64) -> f64 {
    term.literals.iter().fold(term.weight, |product, literal| product * literal.at(value))
}

/// A small factor that makes the weights whole, or else the largest at which their rounded sums are exact.
fn scale_to_whole(polynomial: &[Monomial], layers: &[Layer]) -> f64 {
    let sizes = || polynomial.iter().map(|term| term.weight.abs());
    let largest_scale = (52.0 - resolution_of(polynomial, layers).total().log2().ceil()).clamp(-1000.0, 1000.0).exp2();
    let is_whole = |size: f64| (size - size.round()).abs() <= 4.0 * f64::EPSILON * size;
    let of_smallest = sizes().fold(f64::INFINITY, f64::min).recip();
    let mut scales = [1.0, of_smallest].into_iter().chain((1..10).map(|places| 10f64.powi(places)));
    let suits = |&scale: &f64| scale > 0.0 && scale <= largest_scale && sizes().all(|size| is_whole(size * scale));
    scales.find(suits).unwrap_or(largest_scale)
}

/// Sums of the same terms share one running total.
fn merge_sums(sums: &mut Vec<Sum>) {
    let mut positions = BTreeMap::new();
    for mut sum in std::mem::take(sums) {
        merge(&mut sum.terms);
        let bits = |term: &Table| term.values.iter().map(|value| (value + 0.0).to_bits()).collect::<Vec<_>>();
        let key: Vec<_> = sum.terms.iter().map(|term| (term.scope.clone(), bits(term))).collect();
        let position = *positions.entry(key).or_insert(sums.len());
        let Some(first) = sums.get_mut(position) else {
            sums.push(sum);
            continue;
        };
        first.allowed = [first.allowed[0].max(sum.allowed[0]), first.allowed[1].min(sum.allowed[1])];
        first.costs.extend(sum.costs);
    }
}
