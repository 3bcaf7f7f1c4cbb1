//! The hypergraph of a model of formulas. A term of a few units becomes a table, and a function of a long linear sum
//! becomes a unit that is coupled to those in the sum. Other terms are *opaque*, but for any linear sums within them.

use super::hypergraph::{Hypergraph, Meaning, combine};
use super::sums::{LinearSum, linear_arguments};
use super::tables::{ENTRY_CYCLES, RoundingGrid, Scope, ScopeTables, TABLE_CYCLES};
use crate::graph::formula::{JointState, KeptSum, Monomial, Operand, Terms};
use crate::model::FormulaModel;

/// The most joint states of a table of more than two units.
const MAX_STATES: f64 = 256.0;
/// The most nodes of a term that is evaluated in each of those states.
const MAX_NODES: usize = 200;
/// A function of a sum is told by its values at these fractions of the way from the sum's mean to its ends.
const PROBES: [f64; 4] = [1.0, 0.77, 0.41, 0.13];

pub fn add(hypergraph: &mut Hypergraph, model: &FormulaModel, temperature: f64, states: &[Vec<f64>], cycles: f64) {
    let weights = model.terms.polynomial.iter().filter(|term| term.degree() > 0).map(|term| term.weight.abs());
    let grid = RoundingGrid::of_energies(temperature, weights.fold(0.0, f64::max));
    let mut reader = TermReader {
        hypergraph,
        grid,
        energy: ScopeTables::default(),
        constraints: ScopeTables::default(),
        cycles_left: cycles,
        has_opaque_terms: false,
    };
    let is_read = reader.read(&model.terms).is_some();
    let TermReader { mut energy, constraints, has_opaque_terms, .. } = reader;
    if is_read {
        energy.add_interactions(hypergraph, grid);
        constraints.add_as_constraints(hypergraph);
    } else {
        *hypergraph = Hypergraph::new(hypergraph.graph, hypergraph.clamp);
    }
    // Opaque terms may break the symmetry of the others, or cancel their fields. The commonest symmetry is tried instead.
    let tries_shift = has_opaque_terms || !is_read;
    let is_shift_symmetric =
        tries_shift && states.iter().all(|state| is_unchanged_by_shift(hypergraph, model, state, grid));
    if is_read && !is_shift_symmetric {
        energy.add_fields(hypergraph, grid);
    }
    if tries_shift && !is_shift_symmetric {
        for (kind, unit) in hypergraph.graph.kinds().zip(0..).filter(|(kind, _)| !kind.is_permutation()) {
            let labels: Vec<u64> =
                (0..kind.expect_finite().states()).map(|state| Meaning::State.label(state as f64)).collect();
            hypergraph.add_table(&[unit], &labels);
        }
    }
}

/// The *shift* flips each free spin, bit and integer, and moves each free categorical unit to its next class.
fn is_unchanged_by_shift(hypergraph: &Hypergraph, model: &FormulaModel, state: &[f64], grid: RoundingGrid) -> bool {
    let graph = hypergraph.graph;
    let shifted = graph.kinds().zip(state).zip(0..).map(|((kind, &value), unit)| {
        if !hypergraph.is_free(unit) || kind.is_permutation() {
            return value;
        }
        let domain = kind.expect_finite();
        let state = usize::from(domain.state_of(value));
        let last = domain.states() - 1;
        domain.value_of(if kind.interval().is_some() { last - state } else { (state + 1) % domain.states() })
    });
    let shifted = graph.by_slot(shifted);
    let energy = model.energy_of(&graph.by_slot(state.iter().copied()));
    let change = model.energy_of(&shifted) - energy;
    (grid.round(change) == 0.0 || change.abs() < 1e-13 * energy.abs()) && model.broken_constraints(&shifted).is_empty()
}

struct TermReader<'r, 'h> {
    hypergraph: &'r mut Hypergraph<'h>,
    grid: RoundingGrid,
    energy: ScopeTables,
    constraints: ScopeTables,
    cycles_left: f64,
    has_opaque_terms: bool,
}

/// Its methods return `None` once the time is spent.
impl TermReader<'_, '_> {
    fn read(&mut self, terms: &Terms) -> Option<()> {
        for Monomial { weight, literals } in &terms.polynomial {
            if self.small_scope(literals.iter().map(|literal| literal.unit)).is_some() {
                self.energy.add_monomial(self.hypergraph, *weight, literals);
            } else {
                self.has_opaque_terms = true;
            }
            self.spend(ENTRY_CYCLES)?;
        }
        for lookup in &terms.lookups {
            let scope = self.small_scope(lookup.units())?;
            self.add_energy(&scope, |value_of| lookup.weight * lookup.cell(|unit| value_of(unit) as usize))?;
        }
        for sum in &terms.sums {
            self.add_sum(sum)?;
        }
        for &output in &terms.outputs {
            self.add_general(terms, output, Meaning::Energy)?;
        }
        for &condition in &terms.conditions {
            self.add_general(terms, condition, Meaning::Constraint)?;
        }
        if self.has_opaque_terms { self.add_arguments(terms) } else { Some(()) }
    }

    /// What is done with them is not known, so their two directions are alike.
    fn add_arguments(&mut self, terms: &Terms) -> Option<()> {
        for polynomial in linear_arguments(&terms.general) {
            self.spend(TABLE_CYCLES * polynomial.len() as f64)?;
            LinearSum::of(self.hypergraph, &polynomial)?.add_to(self.hypergraph, [Meaning::Sum.label(f64::NAN); 2]);
        }
        Some(())
    }

    fn spend(&mut self, cycles: f64) -> Option<()> {
        self.cycles_left -= cycles;
        (self.cycles_left > self.energy.cycles + self.constraints.cycles).then_some(())
    }

    fn states_of(&self, scope: &Scope) -> f64 {
        scope.iter().map(|&unit| self.hypergraph.literals(unit).len() as f64).product()
    }

    /// The free ones among some units, if they are few enough for a table.
    fn small_scope(&self, units: impl Iterator<Item = u32>) -> Option<Scope> {
        let mut scope: Scope = units.filter(|&unit| self.hypergraph.is_free(unit)).collect();
        scope.sort_unstable();
        scope.dedup();
        (scope.len() <= 2 || self.states_of(&scope) <= MAX_STATES).then_some(scope)
    }

    /// A term's value in each joint state. It is given the value of each unit.
    fn tabulate(&mut self, scope: &Scope, term: impl Fn(&dyn Fn(u32) -> f64) -> f64) -> Option<Vec<f64>> {
        self.spend(ENTRY_CYCLES * self.states_of(scope))?;
        let Hypergraph { graph, clamp, .. } = *self.hypergraph;
        // In a table, the last unit's state changes fastest.
        let mut joint =
            JointState::new(scope.iter().rev().map(|&unit| (unit, graph.kind_of(unit as usize).expect_finite())));
        let in_entry = |entry: usize| {
            joint.set(entry);
            term(&|unit| clamp[unit as usize].unwrap_or_else(|| joint.value_of(unit as usize)))
        };
        Some((0..self.states_of(scope) as usize).map(in_entry).collect())
    }

    /// A term need not be finite in states that a constraint rules out.
    fn add_energy(&mut self, scope: &Scope, term: impl Fn(&dyn Fn(u32) -> f64) -> f64) -> Option<()> {
        let values = self.tabulate(scope, term)?;
        for (entry, value) in self.energy.table(self.hypergraph, scope).iter_mut().zip(values) {
            *entry += if value.is_finite() { value } else { 0.0 };
        }
        Some(())
    }

    /// The condition is 1 where it holds.
    fn add_constraint(&mut self, scope: &Scope, condition: impl Fn(&dyn Fn(u32) -> f64) -> f64) -> Option<()> {
        let values = self.tabulate(scope, condition)?;
        for (entry, value) in self.constraints.table(self.hypergraph, scope).iter_mut().zip(values) {
            *entry = entry.max(f64::from(value != 1.0));
        }
        Some(())
    }

    fn add_general(&mut self, terms: &Terms, root: Operand, meaning: Meaning) -> Option<()> {
        let mut roots = [root];
        let part = terms.general.extract_part(&mut roots, &[], MAX_NODES);
        let scope = part.as_ref().and_then(|part| self.small_scope(part.units().map(|(_, unit, _)| unit)));
        let Some((part, scope)) = part.zip(scope) else {
            self.has_opaque_terms = true;
            return self.spend(TABLE_CYCLES);
        };
        let term = |value_of: &dyn Fn(u32) -> f64| roots[0].value(&part.evaluate(|unit| value_of(unit as u32)));
        match meaning {
            Meaning::Constraint => self.add_constraint(&scope, term),
            _ => self.add_energy(&scope, term),
        }
    }

    fn add_sum(&mut self, sum: &KeptSum) -> Option<()> {
        let Some(scope) = self.small_scope(sum.units().into_iter()) else { return self.add_long_sum(sum) };
        let total = |value_of: &dyn Fn(u32) -> f64| -> f64 {
            let product = |term: &Monomial| -> f64 {
                term.literals.iter().map(|literal| literal.at(value_of(literal.unit))).product()
            };
            sum.polynomial.iter().map(|term| term.weight * product(term)).sum()
        };
        if let Some([low, high]) = sum.allowed {
            self.add_constraint(&scope, |value_of| (low..=high).contains(&total(value_of)).into())?;
        }
        self.add_energy(&scope, |value_of| energy_at(sum, total(value_of)))
    }

    /// The sum's two directions are alike if its function and its range are even about its mean. The function's slope
    /// first goes to the units' own tables, where other terms may cancel it.
    fn add_long_sum(&mut self, sum: &KeptSum) -> Option<()> {
        let Some(linear) = LinearSum::of(self.hypergraph, &sum.polynomial) else {
            self.has_opaque_terms = true;
            return Some(());
        };
        self.spend(TABLE_CYCLES * linear.parts.len() as f64)?;
        let mean = linear.mean;
        let reach = linear.reach();
        let slope = (energy_at(sum, mean + reach) - energy_at(sum, mean - reach)) / (2.0 * reach);
        let slope = if slope.is_finite() { slope } else { 0.0 };
        let [low, high] = sum.allowed.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
        let colour = |(direction, room): (f64, f64)| {
            let steps = PROBES.map(|fraction| direction * fraction * reach);
            let rises = steps.map(|step| energy_at(sum, mean + step) - energy_at(sum, mean) - slope * step);
            let room = Meaning::Sum.label(RoundingGrid::FRACTIONS.round((room / reach).min(1.0)));
            self.grid.labels(Meaning::Energy, &rises).into_iter().fold(room, combine)
        };
        let colours = [(-1.0, mean - low), (1.0, high - mean)].map(colour);
        linear.add_to(self.hypergraph, colours);
        for (unit, part) in linear.parts {
            let own = self.energy.table(self.hypergraph, &Scope::from_slice(&[unit]));
            for (entry, value) in own.iter_mut().zip(part) {
                *entry += slope * value;
            }
        }
        Some(())
    }
}

fn energy_at(sum: &KeptSum, total: f64) -> f64 {
    let mut nodes = Vec::new();
    sum.functions.iter().map(|(weight, function)| weight * function.at(total, &mut nodes)).sum()
}
