//! A model that has constraints, permutations, or terms of more than two units.
//!
//! Its methods evaluate the formulas as they were written, in [`Precise`]. The kernels run the sorted terms instead.

use std::sync::{Arc, OnceLock};

use super::fields::FieldSum;
use super::{FieldTerms, LocalFields, PairWeights, Parameters};
use crate::bits::BitRows;
use crate::graph::formula::{Constraint, Formula, General, Op, Operand, Resolution, Terms, Tolerance, merge};
use crate::graph::{Graph, UnitKind, unit_value};
use crate::precise::Precise;
use crate::rows::Rows;

#[derive(Clone, Debug)]
pub struct FormulaModel {
    pub graph: Arc<Graph>,
    /// The whole energy, with the built-in terms, and the constraints.
    pub terms: Terms,
    built_in: Arc<PairWeights>,
    declared: Arc<[f64]>,
    /// What has been taken from every energy.
    removed_constant: Precise,
}

/// One turn of a constraint that a state breaks.
pub struct Broken {
    pub constraint: usize,
    pub turn: usize,
    /// How far apart the sides of its comparison are from meeting it, or 1 if there is no such distance.
    pub amount: f64,
}

/// The [amount](Broken::amount) by which a condition is broken. A chain of comparisons gives that of the first to fail.
fn shortfall(formula: &Formula, mut condition: Operand, nodes: &[Precise]) -> f64 {
    let is_zero = |input: &&Operand| input.precise_value(nodes).value() == 0.0;
    loop {
        match (formula.op(condition.node), formula.inputs(condition.node)) {
            (Op::Product, inputs) if let Some(failing) = inputs.iter().find(is_zero) => condition = *failing,
            (Op::Compare(relation, tolerance), [a, b]) => {
                let is_strict = !relation.outcomes()[1] && *tolerance == Tolerance::Exact;
                let gap = (a.precise_value(nodes) - b.precise_value(nodes)).value().abs() + f64::from(is_strict);
                return if gap > 0.0 { gap } else { 1.0 };
            }
            _ => return 1.0,
        }
    }
}

impl FormulaModel {
    pub(super) fn new(parameters: &Parameters, formulas: &General) -> Self {
        let graph = parameters.graph().clone();
        let built_in = parameters.shared_weights();
        let declared = parameters.declared.clone();
        let mut terms = match &graph.formulas.weighted {
            Some(weighted) => weighted.at(&declared, &graph.layers),
            None => Terms { resolution: Resolution::default(), ..formulas.terms.clone() },
        };
        let of_formulas = graph.formulas.resolution.plus(terms.resolution);
        terms.polynomial.extend(built_in.monomials());
        merge(&mut terms.polynomial);
        terms.resolution = built_in.resolution_of_built_in_terms(parameters.are_learned).plus(of_formulas);
        Self { graph, terms, built_in, declared, removed_constant: Precise::exactly(0.0) }
    }

    pub(super) fn without_constant(&self) -> Self {
        let removed_constant = self.removed_constant + Precise::of_sum(self.terms.constant(), 0.0);
        let model = self.clone();
        Self { terms: model.terms.without_constant(), removed_constant, ..model }
    }

    fn general(&self) -> &General {
        self.graph.formulas.general().expect("only general formulas give this form")
    }

    /// The value of every written node, given a value for each slot.
    fn evaluate(&self, values: &[f64]) -> Vec<Precise> {
        let units = self.graph.by_unit(values);
        self.general().written.evaluate_precisely(|unit| units[unit], &self.declared)
    }

    /// The energy, whether or not the state is feasible.
    pub fn energy_of(&self, values: &[f64]) -> f64 {
        self.precise_energy(values).value()
    }

    pub fn precise_energy(&self, values: &[f64]) -> Precise {
        self.energy_at(values, &self.evaluate(values))
    }

    /// It is 0 if rounding leaves its sign in doubt.
    pub fn energy_change(&self, from: &[f64], to: &[f64]) -> f64 {
        let change = self.precise_energy(to) - self.precise_energy(from);
        let tie = change.error.min(self.terms.resolution.negligible_beside_huge_terms());
        if change.value().abs() <= tie { 0.0 } else { change.value() }
    }

    fn energy_at(&self, values: &[f64], nodes: &[Precise]) -> Precise {
        let of_formulas = self.general().energy.precise_value(nodes);
        self.built_in.precise_energy(values) - self.removed_constant + of_formulas
    }

    pub fn broken_constraints(&self, values: &[f64]) -> Vec<Broken> {
        self.broken_at(&self.evaluate(values))
    }

    /// The energy, or the constraints that are broken.
    pub fn feasible_energy(&self, values: &[f64]) -> Result<Precise, Vec<Broken>> {
        let nodes = self.evaluate(values);
        let broken = self.broken_at(&nodes);
        if broken.is_empty() { Ok(self.energy_at(values, &nodes)) } else { Err(broken) }
    }

    fn broken_at(&self, nodes: &[Precise]) -> Vec<Broken> {
        let General { written, constraints, .. } = self.general();
        let mut broken = Vec::new();
        for (constraint, Constraint { conditions, .. }) in constraints.iter().enumerate() {
            for (turn, &condition) in conditions.iter().enumerate() {
                if condition.precise_value(nodes).value() != 1.0 {
                    broken.push(Broken { constraint, turn, amount: shortfall(written, condition, nodes) });
                }
            }
        }
        broken
    }

    pub fn local_fields(&self) -> FormulaFields<'_> {
        FormulaFields { model: self, monomials_of: OnceLock::new() }
    }

    pub(super) fn fields_of_rows(&self, states: &BitRows, chosen: &[usize]) -> Vec<Vec<f64>> {
        let fields = self.local_fields();
        let of_row = |&row: &usize| {
            let value = |unit| self.graph.kind_of(unit).value(states.get(row, unit)).into();
            (0..self.graph.units()).map(|unit| fields.field(unit, &value)).collect()
        };
        chosen.iter().map(of_row).collect()
    }

    pub(super) fn field_work(&self) -> u64 {
        (self.terms.size() * if self.terms.is_polynomial() { 4 } else { 8 * self.graph.units() }) as u64
    }

    /// Its fields are already zero where rounding leaves them in doubt.
    pub(super) fn field_terms(&self) -> Vec<FieldTerms> {
        vec![FieldTerms { neighbours: 0.0, magnitude: 0.0 }; self.graph.units()]
    }
}

/// A spin's or a bit's field is (E(off) - E(on)) / span, and a class's is E(its unit's class) - E(class).
/// Constraints are ignored.
pub struct FormulaFields<'m> {
    model: &'m FormulaModel,
    /// The monomials that each unit is in.
    monomials_of: OnceLock<Rows<u32>>,
}

impl LocalFields for FormulaFields<'_> {
    fn field(&self, slot: usize, value: &dyn Fn(usize) -> f64) -> f64 {
        let FormulaModel { graph, terms, .. } = self.model;
        let layer = &graph.layers[graph.layer_of_slot(slot)];
        let kind = layer.kind;
        let unit = layer.start + (slot - layer.first_slot) / kind.slots();
        let domain = kind.expect_finite();
        let states = match kind {
            UnitKind::Categorical(_) => {
                [unit_value(&layer.slots_of(unit).map(value).collect::<Vec<_>>()) as usize, layer.class_of(slot)]
            }
            _ => [0, 1],
        };
        let mut gap = FieldSum::new(0.0);
        if terms.is_polynomial() {
            let value_of = |other: usize| {
                let slots = graph.layers[graph.layer_of(other)].slots_of(other);
                if slots.len() == 1 { value(slots.start) } else { unit_value(&slots.map(value).collect::<Vec<_>>()) }
            };
            for monomial in self.monomials_of().row(unit).iter().map(|&index| &terms.polynomial[index as usize]) {
                let factors = monomial.literals.iter().map(|literal| match literal.unit as usize {
                    other if other != unit => literal.at(value_of(other)),
                    _ => literal.at(domain.value_of(states[0])) - literal.at(domain.value_of(states[1])),
                });
                gap.add(monomial.weight * factors.product::<f64>());
            }
        } else {
            let [from, to] = states.map(|state| {
                let mut values: Vec<f64> = (0..graph.slots()).map(value).collect();
                domain.write(state, &mut values[layer.slots_of(unit)]);
                values
            });
            gap.add(self.model.energy_change(&to, &from));
        }
        gap.total() / kind.span()
    }
}

impl FormulaFields<'_> {
    fn monomials_of(&self) -> &Rows<u32> {
        self.monomials_of.get_or_init(|| {
            Rows::new(self.model.graph.units(), |rows| {
                for (monomial, index) in self.model.terms.polynomial.iter().zip(0..) {
                    for literal in &monomial.literals {
                        rows.add(literal.unit as usize, index);
                    }
                }
            })
        })
    }
}
