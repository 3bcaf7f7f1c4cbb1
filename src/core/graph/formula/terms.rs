//! A formula and its constraints, sorted by how they run.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::bounds::Bounds;
use super::nodes::{Formula, NodeId, Op, Operand};
use super::operators::{Binary, Relation, Unary};
use super::polynomial::{Literal, Monomial, merge};
use super::resolution::Resolution;
use crate::data::Dataset;
use crate::precise::CompensatedSum;

/// The value is the sum of all the parts.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub polynomial: Vec<Monomial>,
    pub lookups: Vec<Lookup>,
    pub sums: Vec<KeptSum>,
    /// The operations of what is left, of which `outputs` are terms and `conditions` must be 1.
    pub general: Formula,
    pub outputs: Vec<Operand>,
    pub conditions: Vec<Operand>,
    /// That of the value, as it was written.
    pub resolution: Resolution,
}

/// A multiple of a table's cell.
#[derive(Clone, Debug)]
pub struct Lookup {
    pub weight: f64,
    pub data: Arc<Dataset>,
    /// The row and the column.
    pub indices: [Index; 2],
    /// Of the whole term.
    pub bounds: Bounds,
}

#[derive(Clone, Copy, Debug)]
pub enum Index {
    Unit(u32),
    Fixed(u32),
}

/// A polynomial whose value each chain keeps.
#[derive(Clone, Debug)]
pub struct KeptSum {
    /// Its node in the written formula, by which the functions that share it are found. A constraint has none.
    pub(super) node: Option<NodeId>,
    /// Its like terms are merged.
    pub polynomial: Arc<[Monomial]>,
    /// Each with its weight.
    pub functions: Vec<(f64, Function)>,
    /// The lowest and highest values that a constraint allows it.
    pub allowed: Option<[f64; 2]>,
}

#[derive(Clone, Debug)]
pub enum Function {
    Power(u32),
    /// 0 within a range, and otherwise 1 plus the distance from it in units of `scale`.
    Outside {
        range: [f64; 2],
        scale: f64,
    },
    /// Its values at 0, 1, 2 and so on, for a whole sum that stays in that range.
    Table(Arc<[f64]>),
    /// The last node of a formula whose only unit, node 1, stands for the sum.
    Other(Formula),
}

impl Function {
    /// It may miss that two are equal.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Power(own), Self::Power(other)) => own == other,
            (Self::Other(own), Self::Other(other)) => own.is_same_as(other),
            _ => false,
        }
    }

    /// Its value in plain f64. `nodes` is scratch space.
    #[inline]
    pub fn at(&self, sum: f64, nodes: &mut Vec<f64>) -> f64 {
        match self {
            Self::Power(exponent) => sum.powi(*exponent as i32),
            Self::Outside { range: [low, high], scale } => match (low - sum).max(sum - high) {
                ..=0.0 => 0.0,
                distance => 1.0 + distance / scale,
            },
            Self::Table(cells) => cells[(sum as usize).min(cells.len() - 1)],
            Self::Other(formula) => {
                nodes.clear();
                nodes.extend([1.0, sum]);
                for node in formula.ids().skip(2) {
                    nodes.push(formula.operation(node, nodes));
                }
                nodes[nodes.len() - 1]
            }
        }
    }
}

impl Lookup {
    /// The cell that it reads, without the weight.
    pub fn cell(&self, value_of_unit: impl Fn(u32) -> usize) -> f64 {
        let [row, column] = self.indices.map(|index| match index {
            Index::Unit(unit) => value_of_unit(unit),
            Index::Fixed(fixed) => fixed as usize,
        });
        self.data.cell(row, column)
    }

    pub fn units(&self) -> impl Iterator<Item = u32> {
        let [row, column] = self.indices.map(|index| if let Index::Unit(unit) = index { Some(unit) } else { None });
        row.into_iter().chain(column.filter(|_| row != column))
    }
}

impl KeptSum {
    /// The constraint that these tests do not all hold.
    pub fn forbidding(tests: impl IntoIterator<Item = Literal>) -> Self {
        let polynomial = [Monomial::new(1.0, tests)].into();
        Self { node: None, polynomial, functions: Vec::new(), allowed: Some([f64::NEG_INFINITY, 0.5]) }
    }

    pub fn constant(&self) -> f64 {
        self.polynomial.iter().take_while(|term| term.degree() == 0).map(|term| term.weight).sum()
    }

    /// The monomials other than the constant, which comes first.
    #[inline]
    pub fn variables(&self) -> &[Monomial] {
        &self.polynomial[self.polynomial.partition_point(|term| term.degree() == 0)..]
    }

    pub fn is_linear(&self) -> bool {
        self.polynomial.iter().all(|term| term.degree() <= 1)
    }

    /// No total of its functions is below this.
    pub fn lowest_energy(&self) -> f64 {
        let lowest = |(weight, function): &(f64, Function)| match function {
            Function::Power(exponent) if exponent % 2 == 0 && *weight > 0.0 => 0.0,
            Function::Other(formula) => formula.bounds(Operand { factor: *weight, node: formula.ids().end - 1 }).low,
            Function::Table(cells) => cells.iter().map(|cell| weight * cell).fold(f64::INFINITY, f64::min),
            Function::Power(_) | Function::Outside { .. } => f64::NEG_INFINITY,
        };
        self.functions.iter().map(lowest).sum()
    }

    /// In order, each once.
    pub fn units(&self) -> Vec<u32> {
        let mut units: Vec<u32> =
            self.polynomial.iter().flat_map(|term| &term.literals).map(|literal| literal.unit).collect();
        units.sort_unstable();
        units.dedup();
        units
    }
}

impl Terms {
    #[inline]
    pub fn is_polynomial(&self) -> bool {
        self.lookups.is_empty() && self.sums.is_empty() && self.outputs.is_empty() && self.conditions.is_empty()
    }

    /// False if every feasible state has the same value.
    pub fn has_energy(&self) -> bool {
        let has_functions = self.sums.iter().any(|sum| !sum.functions.is_empty());
        let has_variables = self.polynomial.iter().any(|term| term.degree() > 0);
        has_functions || has_variables || !self.lookups.is_empty() || !self.outputs.is_empty()
    }

    pub fn constant(&self) -> CompensatedSum {
        CompensatedSum::of(self.polynomial.iter().take_while(|term| term.degree() == 0).map(|term| term.weight))
    }

    #[inline]
    pub fn without_constant(mut self) -> Self {
        self.polynomial.retain(|term| term.degree() > 0);
        self
    }

    pub fn has_linear_energy(&self) -> bool {
        let has_functions = self.sums.iter().any(|sum| !sum.functions.is_empty());
        let degree = self.polynomial.iter().map(Monomial::degree).max();
        degree == Some(1) && !has_functions && self.lookups.is_empty() && self.outputs.is_empty()
    }

    pub fn has_constraints(&self) -> bool {
        !self.conditions.is_empty() || self.sums.iter().any(|sum| sum.allowed.is_some())
    }

    /// Every monomial, of the terms and of the kept sums.
    pub fn monomials(&self) -> impl Iterator<Item = &Monomial> {
        self.polynomial.iter().chain(self.sums.iter().flat_map(|sum| sum.polynomial.iter()))
    }

    /// The largest weight in size. It is NaN if any weight is.
    pub fn largest_weight(&self) -> f64 {
        let functions = self.sums.iter().flat_map(|sum| &sum.functions).map(|(weight, _)| *weight);
        let weights = (self.monomials().map(|term| term.weight))
            .chain(self.lookups.iter().map(|lookup| lookup.weight))
            .chain(self.outputs.iter().map(|output| output.factor));
        weights.chain(functions).fold(0.0, |largest, weight| Binary::Max.apply(largest, weight.abs()))
    }

    /// Roughly the operations of one full evaluation.
    #[inline]
    pub fn size(&self) -> usize {
        let literals: usize = self.monomials().map(|term| 1 + term.degree()).sum();
        literals + 8 * (self.lookups.len() + self.sums.len()) + self.general.size()
    }

    /// Neither may have been [finished](Self::finish).
    pub fn plus(mut self, other: Self) -> Self {
        self.polynomial.extend(other.polynomial);
        self.lookups.extend(other.lookups);
        self.sums.extend(other.sums);
        self.outputs.extend(other.outputs);
        self.conditions.extend(other.conditions);
        self
    }

    /// Joins the functions of one sum, and likewise its ranges.
    pub fn merge_sums(&mut self) {
        let mut sums = Vec::<KeptSum>::new();
        let mut positions = BTreeMap::new();
        for sum in std::mem::take(&mut self.sums) {
            // Ranges are joined by their polynomial, since each end may be a constraint of its own.
            let mut terms = Vec::new();
            if sum.allowed.is_some() {
                terms.extend(sum.polynomial.iter().map(|term| (term.weight.to_bits(), term.literals.clone())));
            }
            let position = *positions.entry((sum.node, terms)).or_insert(sums.len());
            let Some(first) = sums.get_mut(position) else {
                sums.push(sum);
                continue;
            };
            first.functions.extend(sum.functions);
            first.allowed = first.allowed.zip(sum.allowed).map(|(a, b)| [a[0].max(b[0]), a[1].min(b[1])]);
        }
        self.sums = sums;
    }

    /// Merges like terms, and copies the general ones out of the written formula, to which they referred.
    pub fn finish(mut self, written: &Formula) -> Self {
        merge(&mut self.polynomial);
        self.merge_sums();
        let mut roots = [self.outputs.as_slice(), &self.conditions].concat();
        let general = written.extract(&mut roots);
        let conditions = roots.split_off(self.outputs.len());
        Self { general, outputs: roots, conditions, ..self }
    }

    /// Those that still vary while some units are held at the values that `value_of` gives. No look-up may read those.
    pub fn given(&self, value_of: impl Fn(u32) -> Option<f64>) -> Self {
        let reduced = |polynomial: &[Monomial]| {
            let mut polynomial = polynomial.to_vec();
            for Monomial { weight, literals } in &mut polynomial {
                *weight *= literals.iter().filter_map(|it| Some(it.at(value_of(it.unit)?))).product::<f64>();
                literals.retain(|literal| value_of(literal.unit).is_none());
            }
            merge(&mut polynomial);
            polynomial
        };
        let sums = self.sums.iter().map(|sum| KeptSum { polynomial: reduced(&sum.polynomial).into(), ..sum.clone() });
        let mut roots = [self.outputs.as_slice(), &self.conditions].concat();
        let general = self.general.given(&mut roots, &value_of);
        let varying = |roots: &[Operand]| roots.iter().copied().filter(|root| root.as_constant().is_none()).collect();
        let (outputs, conditions) = roots.split_at(self.outputs.len());
        Self {
            polynomial: reduced(&self.polynomial),
            lookups: self.lookups.clone(),
            sums: sums.filter(|sum| !sum.variables().is_empty()).collect(),
            general,
            outputs: varying(outputs),
            conditions: varying(conditions),
            resolution: self.resolution,
        }
    }

    /// Terms without constraints, which are 0 in a feasible state and grow with the distance from one.
    pub fn violation(&self) -> Self {
        let sums = self.sums.iter().filter_map(|sum| {
            let weights = sum.polynomial.iter().filter(|term| term.degree() > 0).map(|term| term.weight.abs());
            let scale = (weights.clone().sum::<f64>() / weights.count() as f64).max(f64::MIN_POSITIVE);
            let functions = vec![(1.0, Function::Outside { range: sum.allowed?, scale })];
            Some(KeptSum { functions, allowed: None, ..sum.clone() })
        });
        let mut general = self.general.clone();
        let units = self.general.units().count() as f64;
        let mut outputs: Vec<Operand> =
            self.conditions.iter().map(|&condition| violation_of(&mut general, condition, units)).collect();
        Self { sums: sums.collect(), general: general.extract(&mut outputs), outputs, ..Self::default() }
    }
}

/// A broken comparison also counts its distance, in units of what one of `units` might change.
pub fn violation_of(formula: &mut Formula, condition: Operand, units: f64) -> Operand {
    const MAX_DISTANCE: f64 = 1e6;
    let is_broken = formula.not(condition);
    let (Op::Compare(relation, _), &[a, b]) = (formula.op(condition.node), formula.inputs(condition.node)) else {
        return is_broken;
    };
    if *relation == Relation::Unequal {
        return is_broken;
    }
    let difference = formula.sum(&[a, b.scaled(-1.0)]);
    let bounds = formula.bounds(difference);
    let scale = if bounds.is_finite() && bounds.high > bounds.low { (bounds.high - bounds.low) / units } else { 1.0 };
    let distance = formula.unary(Unary::Abs, difference.scaled(scale.recip()));
    let distance = formula.binary(Binary::Min, distance, Operand::constant(MAX_DISTANCE));
    let cost = formula.sum(&[distance, Operand::constant(1.0)]);
    formula.product(&[is_broken, cost])
}
