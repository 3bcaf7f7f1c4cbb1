//! Multiplies a node out into a polynomial, where that does not make it much larger.

use super::joint_state::JointState;
use super::nodes::{Formula, NodeId, Op, Operand};
use super::operators::{Binary, Relation};
use super::polynomial::{Literal, Monomial, Reading, merge, resolution_of};
use crate::graph::domain::Finite;
use crate::graph::layer::{Layer, UnitKind};

/// Two sums are multiplied out if that gives at most this many terms.
const MAX_SMALL_PRODUCT: usize = 64;
/// So are two counts of up to this many units, as in a one-hot penalty.
const MAX_COUNT: usize = 256;
/// Each user of a sum gets a copy of its terms, unless they are more than a few and the copies come to over this many.
const MAX_COPIED_TERMS: usize = 1 << 18;
const FEW_USES: usize = 4;
const MAX_DEGREE: usize = 64;
const MAX_DEPTH: usize = 200;
/// Any function of a few units is tabulated, if it has at most this many operations and states.
const MAX_TABULATED_NODES: usize = 200;
const MAX_STATES_OF_PAIR: f64 = 4096.0;
const MAX_STATES_OF_MORE: f64 = 64.0;

pub struct Expander<'f> {
    formula: &'f Formula,
    layers: &'f [Layer],
    /// How often each node is an input.
    uses: Vec<u32>,
    /// Whether whatever comes to pairs is multiplied out, however large.
    pub wants_pairs: bool,
    /// Whether no two sums are multiplied out, because huge terms that cancel would swallow the others.
    pub keeps_products: bool,
    /// Whether some product has been kept whole for its digits, and whether one has in the present operand.
    pub has_kept_digits: bool,
    is_keeping_digits: bool,
    /// The terms that may still be made. Shared nodes could otherwise take exponential time.
    pub budget: f64,
    /// The most terms that were refused for want of budget.
    pub largest_refused: f64,
}

impl<'f> Expander<'f> {
    pub fn new(formula: &'f Formula, layers: &'f [Layer], budget: f64) -> Self {
        let mut uses = vec![0; formula.ids().len()];
        for input in formula.ids().flat_map(|node| formula.inputs(node)) {
            uses[input.node as usize] += 1;
        }
        Self {
            formula,
            layers,
            uses,
            wants_pairs: false,
            keeps_products: false,
            has_kept_digits: false,
            is_keeping_digits: false,
            budget,
            largest_refused: 0.0,
        }
    }

    /// Appends the operand's monomials, or leaves `out` as it was and returns false.
    pub fn expand(&mut self, operand: Operand, out: &mut Vec<Monomial>) -> bool {
        self.is_keeping_digits = false;
        self.append(operand, 0, out).is_some()
    }

    /// Whether a function of two units with this many joint states becomes weights.
    pub fn tabulates_pair(&self, states: f64) -> bool {
        states <= MAX_STATES_OF_PAIR || self.wants_pairs
    }

    /// Whether a copy of a sum's terms for each of its users would be too much.
    pub fn is_widely_shared(&self, node: NodeId) -> bool {
        let uses = self.uses[node as usize] as usize;
        uses > FEW_USES && uses * self.width(node) > MAX_COPIED_TERMS
    }

    fn spend(&mut self, terms: f64) -> Option<()> {
        if terms > self.budget {
            self.largest_refused = self.largest_refused.max(terms);
            return None;
        }
        self.budget -= terms;
        Some(())
    }

    fn append(&mut self, operand: Operand, depth: usize, out: &mut Vec<Monomial>) -> Option<()> {
        self.spend(1.0)?;
        if depth >= MAX_DEPTH {
            return None;
        }
        let start = out.len();
        if self.by_algebra(operand, depth + 1, out).is_some() {
            return Some(());
        }
        out.truncate(start);
        // The weights of a table would cancel in the same way.
        if self.is_keeping_digits {
            return None;
        }
        if self.by_table(operand, out).is_none() {
            out.truncate(start);
            return None;
        }
        Some(())
    }

    fn by_algebra(&mut self, Operand { factor, node }: Operand, depth: usize, out: &mut Vec<Monomial>) -> Option<()> {
        let formula = self.formula;
        if let Some((terms, scale)) = formula.as_linear(node) {
            if depth > 1 && self.is_widely_shared(node) && !self.wants_pairs {
                return None;
            }
            return terms.iter().try_for_each(|term| self.append(term.scaled(factor * scale), depth, out));
        }
        match (formula.op(node), formula.inputs(node)) {
            (Op::One, _) => out.push(Monomial::new(factor, [])),
            (&Op::Unit(unit, kind), _) => out.push(Monomial::new(factor, [Literal::value_of(unit, kind)])),
            (Op::Product, &[a, b])
                if let (Some((a, a_kind)), Some((b, b_kind))) = (formula.as_unit(a), formula.as_unit(b))
                    && a != b =>
            {
                out.push(Monomial::pair(factor, Literal::value_of(a, a_kind), Literal::value_of(b, b_kind)))
            }
            (Op::Product, inputs) => self.product(factor, inputs, depth, out)?,
            (Op::Binary(Binary::Power), &[base, exponent]) => {
                self.power(factor, base, exponent.as_small_power()?, depth, out)?
            }
            (Op::Compare(relation @ (Relation::Equal | Relation::Unequal), _), &[a, b]) => {
                let is_equal = *relation == Relation::Equal;
                if !is_equal {
                    out.push(Monomial::new(factor, []));
                }
                self.equality(if is_equal { factor } else { -factor }, a, b, out)?
            }
            _ => return None,
        }
        Some(())
    }

    /// [a = b] of a unit and a whole number, or of two categorical units.
    fn equality(&mut self, weight: f64, a: Operand, b: Operand, out: &mut Vec<Monomial>) -> Option<()> {
        let (a, b) = if a.as_constant().is_some() { (b, a) } else { (a, b) };
        let (unit, kind) = self.formula.as_unit(a)?;
        let domain = kind.finite()?;
        match (b.as_constant(), kind, self.formula.as_unit(b)) {
            (Some(value), ..) if value.fract() == 0.0 => {
                if domain.has_value(value) {
                    out.push(Monomial::new(weight, [Literal::test(unit, kind, value)]));
                }
            }
            (_, UnitKind::Categorical(own), Some((other, UnitKind::Categorical(classes)))) if other != unit => {
                self.spend(own.min(classes).into())?;
                let both = |class| [unit, other].map(|unit| Literal::test(unit, kind, f64::from(class)));
                out.extend((0..own.min(classes)).map(|class| Monomial::new(weight, both(class))))
            }
            _ => return None,
        }
        Some(())
    }

    fn product(&mut self, weight: f64, inputs: &[Operand], depth: usize, out: &mut Vec<Monomial>) -> Option<()> {
        // The literals among the inputs make one monomial, so the usual product allocates nothing.
        let mut single = Monomial::new(weight, []);
        let mut sums = None::<Vec<Monomial>>;
        for &input in inputs {
            if let Some(literal) = self.as_literal(input, inputs.len() > 2 || self.keeps_products) {
                single = self.times(&single, &literal)?;
                continue;
            }
            let mut terms = Vec::new();
            self.append(input, depth, &mut terms)?;
            sums = Some(match sums {
                Some(earlier) => self.multiply(&earlier, &terms)?,
                None => terms,
            });
        }
        match sums {
            Some(sums) => {
                for term in &sums {
                    out.push(self.times(&single, term)?);
                }
            }
            None => out.push(single),
        }
        Some(())
    }

    /// The number of terms in a linear node, looking through any that only shift or scale another.
    fn width(&self, mut node: NodeId) -> usize {
        while let Some((terms, _)) = self.formula.as_linear(node) {
            match terms {
                [only] => node = only.node,
                [only, constant] if constant.as_constant().is_some() => node = only.node,
                _ => return terms.len(),
            }
        }
        1
    }

    /// A unit or, with `takes_tests`, a sum such as 1 - x that is zero in one of a unit's two states.
    fn as_literal(&self, operand: Operand, takes_tests: bool) -> Option<Monomial> {
        match (self.formula.op(operand.node), self.formula.inputs(operand.node)) {
            (&Op::Unit(unit, kind), _) => Some(Monomial::new(operand.factor, [Literal::value_of(unit, kind)])),
            (Op::Sum, &[term, constant]) if takes_tests => {
                let (unit, kind) =
                    self.formula.as_unit(Operand::of(term.node)).filter(|(_, kind)| kind.is_two_valued())?;
                let constant = constant.as_constant()?;
                let (value, weight) = match [kind.low(), 1.0].map(|value| term.factor * value + constant) {
                    [0.0, on] => (1.0, on),
                    [off, 0.0] => (kind.low(), off),
                    _ => return None,
                };
                Some(Monomial::new(operand.factor * weight, [Literal::test(unit, kind, value)]))
            }
            _ => None,
        }
    }

    fn power(
        &mut self,
        weight: f64,
        base: Operand,
        exponent: usize,
        depth: usize,
        out: &mut Vec<Monomial>,
    ) -> Option<()> {
        if self.width(base.node) > MAX_COUNT + 1 && !self.wants_pairs {
            return None;
        }
        let mut terms = Vec::new();
        self.append(base, depth, &mut terms)?;
        if exponent > 2 {
            let mut power = vec![Monomial::new(weight, [])];
            for _ in 0..exponent {
                power = self.multiply(&power, &terms).filter(|power| power.len() <= MAX_SMALL_PRODUCT)?;
            }
            out.extend(power);
            return Some(());
        }
        self.allow_product(&terms, &terms, 0.5)?;
        for (index, a) in terms.iter().enumerate() {
            for (offset, b) in terms[index..].iter().enumerate() {
                let term = self.times(a, b)?;
                out.push(Monomial { weight: term.weight * weight * if offset > 0 { 2.0 } else { 1.0 }, ..term });
            }
        }
        Some(())
    }

    fn multiply(&mut self, a: &[Monomial], b: &[Monomial]) -> Option<Vec<Monomial>> {
        self.allow_product(a, b, 1.0)?;
        let mut product = a.iter().flat_map(|a| b.iter().map(|b| self.times(a, b))).collect::<Option<_>>()?;
        merge(&mut product);
        Some(product)
    }

    /// `share` is the fraction of the products that will be made.
    fn allow_product(&mut self, a: &[Monomial], b: &[Monomial], share: f64) -> Option<()> {
        let is_linear = |terms: &[Monomial]| terms.iter().all(|term| term.degree() <= 1);
        let is_count = |terms: &[Monomial]| {
            let mut weights = terms.iter().filter(|term| term.degree() > 0).map(|term| term.weight);
            terms.len() <= MAX_COUNT + 1 && weights.next().is_none_or(|first| weights.all(|weight| weight == first))
        };
        let is_small = a.len().min(b.len()) <= 1 || a.len() * b.len() <= MAX_SMALL_PRODUCT;
        let gives_pairs = is_linear(a) && is_linear(b) && (self.wants_pairs || is_count(a) && is_count(b));
        if !(is_small || gives_pairs) {
            return None;
        }
        if a.len().min(b.len()) > 1 && !self.wants_pairs && (self.keeps_products || self.loses_digits(a, b)) {
            self.has_kept_digits = true;
            self.is_keeping_digits = true;
            return None;
        }
        self.spend(share * a.len() as f64 * b.len() as f64)
    }

    /// Whether the product can be so much smaller than its terms that their rounding would hide it.
    fn loses_digits(&self, a: &[Monomial], b: &[Monomial]) -> bool {
        const MIN_FRACTION: f64 = 1e-12;
        let product = resolution_of(a, self.layers).times(resolution_of(b, self.layers));
        !product.is_exact() && self.nearest_to_zero(a) * self.nearest_to_zero(b) < MIN_FRACTION
    }

    /// The smallest size other than 0 that a short sum can take, as a fraction of the sizes of its terms.
    fn nearest_to_zero(&self, terms: &[Monomial]) -> f64 {
        const MAX_VALUES: usize = 1024;
        let mut values = vec![0.0];
        for term in terms {
            let choices: Vec<f64> = match term.literals[..] {
                [] => vec![1.0],
                [Literal { unit, reading: Reading::Value }] => {
                    let kind = Layer::of_unit(self.layers, unit as usize).kind;
                    // A gaussian's value counts as 0 or 1.
                    kind.finite().unwrap_or(Finite::below(2)).values().collect()
                }
                _ => vec![0.0, 1.0],
            };
            if values.len() * choices.len() > MAX_VALUES {
                return 1.0;
            }
            values =
                choices.iter().flat_map(|choice| values.iter().map(move |sum| sum + term.weight * choice)).collect();
        }
        let resolution = resolution_of(terms, self.layers);
        let sizes = values.into_iter().map(f64::abs).filter(|&size| size > resolution.rounding() / 4.0);
        sizes.fold(resolution.total(), f64::min) / resolution.total()
    }

    fn times(&self, a: &Monomial, b: &Monomial) -> Option<Monomial> {
        a.times(b, |unit| Layer::of_unit(self.layers, unit as usize).kind).filter(|term| term.degree() <= MAX_DEGREE)
    }

    /// One monomial for each joint state of the operand's units.
    fn by_table(&mut self, operand: Operand, out: &mut Vec<Monomial>) -> Option<()> {
        self.tabulate(operand, Operand::default(), |_, monomial| out.push(monomial))
    }

    /// Visits the same monomials, each with the value that `label` has in its state. It may fail after some visits.
    pub fn tabulate(&mut self, operand: Operand, label: Operand, mut visit: impl FnMut(f64, Monomial)) -> Option<()> {
        let mut roots = [operand, label];
        let part = self.formula.extract_part(&mut roots, &[], MAX_TABULATED_NODES)?;
        let mut units = Vec::new();
        for (_, unit, kind) in part.units() {
            units.push((unit, kind.finite().filter(|_| !kind.is_permutation() && !kind.moves_by_steps())?));
        }
        let states: f64 = units.iter().map(|(_, domain)| domain.states() as f64).product();
        let is_small = match units.len() {
            1 => true,
            2 => self.tabulates_pair(states),
            _ => states <= MAX_STATES_OF_MORE,
        };
        if !is_small {
            return None;
        }
        self.spend(states)?;
        let mut joint = JointState::new(units);
        for number in 0..states as usize {
            joint.set(number);
            let values = part.evaluate(|unit| joint.value_of(unit));
            let weight = roots[0].value(&values);
            if !weight.is_finite() {
                return None;
            }
            if weight != 0.0 {
                let tests = joint.units().iter().map(|&(unit, domain, state)| {
                    Literal::test(unit, Layer::of_unit(self.layers, unit as usize).kind, domain.value_of(state))
                });
                visit(roots[1].value(&values), Monomial::new(weight, tests));
            }
        }
        Some(())
    }
}
