//! Conditions in the operations of a formula: `a if c else b`, `and` and `all_different`.

use std::collections::{BTreeMap, BTreeSet};

use super::bounds::Bounds;
use super::nodes::{Dependence, Formula, Op, Operand};
use super::operators::{Binary, Relation};

impl Formula {
    /// `condition` is 0 or 1.
    pub fn choice(&mut self, condition: Operand, if_true: Operand, if_false: Operand) -> Operand {
        let opposite = self.not(condition);
        let parts = [self.only_where(condition, if_true), self.only_where(opposite, if_false)];
        if parts.iter().any(|part| part.as_constant().is_some()) {
            return self.sum(&parts);
        }
        // The bounds of a sum would allow for both parts at once.
        let [a, b] = [if_true, if_false].map(|value| self.bounds(value));
        self.push(Op::Sum, parts, Bounds::covering([a.low, a.high, b.low, b.high], a.is_whole && b.is_whole))
    }

    /// A product can be multiplied out, but would be NaN where the value is not finite.
    fn only_where(&mut self, condition: Operand, value: Operand) -> Operand {
        if self.dependence(value) == Dependence::Linear && !self.is_finite_at_any_weights(value) {
            // The weights go outside, so that the energy stays linear in them.
            let (fixed, weighted) = self.split(value);
            let mut parts = vec![self.only_where(condition, fixed)];
            for term in weighted {
                let factors = [self.weight(term.position), self.only_where(condition, term.statistic)];
                parts.push(self.product(&factors));
            }
            return self.sum(&parts);
        }
        let is_plain = matches!(self.op(value.node), Op::One | Op::Unit(..));
        if is_plain || self.bounds(value).is_finite() || self.is_weighted(value) {
            self.product(&[condition, value])
        } else {
            self.binary(Binary::Where, value, condition)
        }
    }

    /// For a value that is linear in the weights.
    fn is_finite_at_any_weights(&self, value: Operand) -> bool {
        let mut pending = BTreeSet::from([value.node]);
        while let Some(node) = pending.pop_last() {
            let inputs = self.inputs(node);
            let is_ratio = *self.op(node) == Op::Binary(Binary::Divide) && inputs[1].as_constant().is_none();
            if is_ratio || inputs.iter().any(|&input| !self.is_weighted(input) && !self.bounds(input).is_finite()) {
                return false;
            }
            pending.extend(inputs.iter().filter(|&&input| self.is_weighted(input)).map(|input| input.node));
        }
        true
    }

    /// The conditions that `and` joins into this one.
    pub fn conjuncts(&self, condition: Operand) -> Vec<Operand> {
        let mut conjuncts = Vec::new();
        let mut pending = BTreeMap::from([(condition.node, condition)]);
        while let Some((node, condition)) = pending.pop_last() {
            let inputs = self.inputs(node);
            let is_conjunction = matches!(self.op(node), Op::Product)
                && condition.factor == 1.0
                && inputs.iter().all(|&input| self.bounds(input).is_bit());
            if is_conjunction {
                pending.extend(inputs.iter().map(|&input| (input.node, input)));
            } else {
                conjuncts.push(condition);
            }
        }
        conjuncts
    }

    /// Items that share a few whole values are counted at each, since searches and exchanges work on sums.
    pub fn all_different(&mut self, items: &[Operand]) -> Operand {
        const MAX_VALUES_PER_ITEM: f64 = 4.0;
        let bounds: Vec<Bounds> = items.iter().map(|&item| self.bounds(item)).collect();
        let all = Bounds::covering(bounds.iter().flat_map(|it| [it.low, it.high]), bounds.iter().all(|it| it.is_whole));
        let values = all.high - all.low + 1.0;
        let count = items.len() as f64;
        let mut conditions = Vec::new();
        if items.len() <= 2 || !all.is_whole || values > MAX_VALUES_PER_ITEM * count {
            for (index, &item) in items.iter().enumerate() {
                conditions.extend(items[..index].iter().map(|&earlier| self.compare(Relation::Unequal, earlier, item)));
            }
        } else if values < count {
            return Operand::constant(0.0);
        } else {
            let relation = if values == count { Relation::Equal } else { Relation::AtMost };
            for value in (0..values as usize).map(|offset| all.low + offset as f64) {
                let able = items.iter().zip(&bounds).filter(|(_, own)| (own.low..=own.high).contains(&value));
                let tests: Vec<Operand> =
                    able.map(|(&item, _)| self.compare(Relation::Equal, item, Operand::constant(value))).collect();
                let takers = self.sum(&tests);
                conditions.push(self.compare(relation, takers, Operand::constant(1.0)));
            }
        }
        self.product(&conditions)
    }
}
