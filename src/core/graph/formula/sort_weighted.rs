//! Sorts the terms that have a weight: into monomials, tables of one sum, other functions of a sum, and the rest.

use std::sync::Arc;

use super::nodes::{Formula, NodeId, Op, Operand};
use super::polynomial::{Literal, Monomial};
use super::sort::{Sorter, merged};
use super::weighted::{WeightId, WeightedFunction, WeightedSum, WeightedTerms};
use super::weights::WeightedTerm;

/// A table stands for at most this many operations, on at most this many sums and units.
const MAX_TABLE_NODES: usize = 32;
const MAX_LEAVES: usize = 4;
const MAX_CELLS: f64 = 65_536.0;

/// A table, with the formula and the roots that it was made from. The terms of a loop mostly share one.
struct KnownTable {
    part: Formula,
    roots: [Operand; 2],
    cells: Arc<[(WeightId, f64)]>,
}

/// A unit or a whole sum, of which a term is a function.
struct Leaf {
    node: NodeId,
    polynomial: Vec<Monomial>,
    lowest: f64,
    values: f64,
}

impl Sorter<'_> {
    /// What it gives refers to the written formula until it is [finished](WeightedTerms::finish).
    pub fn weighted(&mut self, written: &[WeightedTerm]) -> WeightedTerms {
        let mut terms = WeightedTerms::default();
        let mut last_table = None;
        for &WeightedTerm { position, statistic } in written {
            self.formula.for_each_summand(statistic, |statistic| {
                if statistic.factor != 0.0 {
                    self.add_weighted(WeightedTerm { position, statistic }, &mut last_table, &mut terms);
                }
            });
        }
        terms
    }

    fn add_weighted(&mut self, term: WeightedTerm, last_table: &mut Option<KnownTable>, terms: &mut WeightedTerms) {
        if let Some(monomials) = self.weighted_monomials(term) {
            terms.polynomial.extend(monomials);
        } else if let Some(sum) = self.table_of_sum(term, last_table).or_else(|| self.weighted_function(term)) {
            terms.sums.push(sum);
        } else {
            terms.outputs.push(term);
        }
    }

    fn weighted_monomials(&mut self, term: WeightedTerm) -> Option<Vec<(WeightId, Monomial)>> {
        if let Some(weight) = term.position.as_constant() {
            let mut monomials = Vec::new();
            let is_polynomial = self.expander.expand(term.statistic, &mut monomials);
            let monomials = monomials.into_iter().filter(|monomial| monomial.weight != 0.0);
            return is_polynomial.then(|| monomials.map(|monomial| (weight as WeightId, monomial)).collect());
        }
        let mut monomials = Vec::new();
        let add = |weight, monomial| monomials.push((weight as WeightId, monomial));
        self.expander.tabulate(term.statistic, term.position, add)?;
        Some(monomials)
    }

    fn weighted_function(&mut self, term: WeightedTerm) -> Option<WeightedSum> {
        let weight = term.position.as_constant()? as WeightId;
        let mut sum = self.function_of_sum(term.statistic)?;
        let (factor, function) = sum.functions.pop()?;
        Some(WeightedSum {
            polynomial: sum.polynomial,
            factor,
            function: WeightedFunction::Of(weight, function),
            gate: None,
        })
    }

    /// A function of a few whole sums and units is a table of one sum, in which each of them is a digit.
    fn table_of_sum(
        &mut self,
        WeightedTerm { position, statistic }: WeightedTerm,
        last_table: &mut Option<KnownTable>,
    ) -> Option<WeightedSum> {
        let mut roots = [position, Operand::of(statistic.node)];
        let mut leaves = self.leaves_of(&roots)?;
        // The longest sum is the lowest digit, so that its monomials keep their weights.
        leaves.sort_by_key(|leaf| std::cmp::Reverse(leaf.polynomial.len()));
        let is_copied = leaves.len() > 1 && leaves.iter().any(|leaf| self.expander.is_widely_shared(leaf.node));
        if is_copied || leaves.iter().map(|leaf| leaf.values).product::<f64>() > MAX_CELLS {
            return None;
        }
        let nodes: Vec<NodeId> = leaves.iter().map(|leaf| leaf.node).collect();
        let part = self.formula.extract_part(&mut roots, &nodes, MAX_TABLE_NODES)?;
        if !last_table.as_ref().is_some_and(|known| known.roots == roots && known.part.is_same_as(&part)) {
            *last_table = Some(KnownTable { cells: cells(&part, roots, &leaves)?, part, roots });
        }
        let mut polynomial = Vec::new();
        let mut place = 1.0;
        for leaf in leaves {
            polynomial.push(Monomial::new(-place * leaf.lowest, []));
            polynomial.extend(leaf.polynomial.into_iter().map(|term| Monomial { weight: place * term.weight, ..term }));
            place *= leaf.values;
        }
        let function = WeightedFunction::Table(last_table.as_ref()?.cells.clone());
        Some(WeightedSum {
            polynomial: merged(polynomial),
            factor: statistic.factor,
            function,
            gate: self.gate_of(statistic),
        })
    }

    /// A unit that is one of the factors of a product.
    fn gate_of(&self, term: Operand) -> Option<Literal> {
        let factors =
            self.formula.inputs(term.node).iter().filter(|_| matches!(self.formula.op(term.node), Op::Product));
        factors
            .filter_map(|&factor| self.formula.as_unit(factor))
            .map(|(unit, kind)| Literal::value_of(unit, kind))
            .next()
    }

    /// The units and whole polynomial sums that are nearest below the roots. `None` if they are many, or not whole.
    fn leaves_of(&mut self, roots: &[Operand]) -> Option<Vec<Leaf>> {
        let formula = self.formula;
        let mut leaves = Vec::new();
        let mut seen = Vec::new();
        let mut pending = roots.to_vec();
        while let Some(operand) = pending.pop() {
            let node = operand.node;
            if operand.as_constant().is_some() || seen.contains(&node) {
                continue;
            }
            seen.push(node);
            let bounds = formula.bounds(Operand::of(node));
            let is_tabulable = bounds.is_whole && bounds.high - bounds.low < MAX_CELLS;
            let mut polynomial = Vec::new();
            let is_leaf = match formula.op(node) {
                Op::Unit(..) if !is_tabulable => return None,
                &Op::Unit(unit, kind) => {
                    polynomial.push(Monomial::new(1.0, [Literal::value_of(unit, kind)]));
                    true
                }
                Op::Sum => is_tabulable && self.expander.expand(Operand::of(node), &mut polynomial),
                _ => false,
            };
            if is_leaf {
                leaves.push(Leaf { node, polynomial, lowest: bounds.low, values: bounds.high - bounds.low + 1.0 });
            } else {
                pending.extend(formula.inputs(node).iter().take(MAX_TABLE_NODES));
            }
            if leaves.len() > MAX_LEAVES || seen.len() > MAX_TABLE_NODES {
                return None;
            }
        }
        Some(leaves)
    }
}

/// The weight and the statistic at each joint value of the leaves. `None` if a statistic is not finite.
fn cells(part: &Formula, [position, statistic]: [Operand; 2], leaves: &[Leaf]) -> Option<Arc<[(WeightId, f64)]>> {
    let cell = |mut number: usize| {
        let mut digits = Vec::new();
        for leaf in leaves {
            digits.push(leaf.lowest + (number % leaf.values as usize) as f64);
            number /= leaf.values as usize;
        }
        let values = part.evaluate(|leaf| digits[leaf]);
        Some((position.value(&values) as WeightId, statistic.value(&values))).filter(|cell| cell.1.is_finite())
    };
    (0..leaves.iter().map(|leaf| leaf.values as usize).product()).map(cell).collect()
}
