//! The new units, and the terms with each old unit replaced by what it is in them.

use ebmc_core::graph::formula::{Formula, Index, KeptSum, Literal, Monomial, Operand, Reading, Relation, Terms, merge};
use ebmc_core::graph::{Graph, Layer, Role, UnitKind};

use super::fixed::Fixed;
use super::groups::{Group, Groups};

/// An old unit is a new one or, given a class, is on when the new one has that class.
#[derive(Clone, Copy)]
pub struct Image {
    pub unit: u32,
    pub class: Option<u16>,
}

pub struct Substitution {
    /// It has only the layers of the new units.
    pub graph: Graph,
    /// One for each old unit.
    pub images: Vec<Image>,
    old_kinds: Vec<UnitKind>,
}

impl Substitution {
    pub fn new(old: &Graph, groups: &Groups) -> Self {
        let mut graph = Graph::default();
        let mut add_layer = |kind: UnitKind, size: usize| {
            let start = graph.units();
            if size > 0 {
                let name = format!("layer{}", graph.layers.len());
                let shape = vec![size];
                graph.add_layer(Layer {
                    name,
                    role: Role::Visible,
                    kind,
                    shape,
                    pairs: None,
                    start,
                    first_slot: 0,
                    copies: 1,
                    has_learned_variance: false,
                });
            }
            start as u32..
        };
        let mut images = vec![Image { unit: 0, class: None }; old.units()];
        let mut join = |members: &[u32], unit: u32| {
            for (class, &member) in members.iter().enumerate() {
                images[member as usize] = Image { unit, class: Some(class as u16) };
            }
        };
        for matrix in &groups.matrices {
            for (row, unit) in matrix.iter().zip(add_layer(UnitKind::Permutation(matrix.len() as u16), matrix.len())) {
                join(row, unit);
            }
        }
        let mut by_size: Vec<&Group> = groups.one_hot.iter().collect();
        by_size.sort_by_key(|group| group.classes());
        for same in by_size.chunk_by(|a, b| a.classes() == b.classes()) {
            let classes = same[0].classes() as u16;
            let kind = if classes == 2 { UnitKind::Binary } else { UnitKind::Categorical(classes) };
            for (group, unit) in same.iter().zip(add_layer(kind, same.len())) {
                join(&group.members, unit);
            }
        }
        for layer in &old.layers {
            let others: Vec<usize> = layer.units().filter(|&unit| images[unit].class.is_none()).collect();
            for (&other, unit) in others.iter().zip(add_layer(layer.kind, others.len())) {
                images[other].unit = unit;
            }
        }
        Self { graph, images, old_kinds: old.kinds().collect() }
    }

    /// The terms in the new units, without the constraints that always hold there.
    pub fn terms(&self, old: &Terms, fixed: &Fixed) -> Terms {
        let mut terms = Terms { polynomial: self.polynomial(&old.polynomial, fixed), ..Terms::default() };
        terms.lookups = old.lookups.clone();
        for index in terms.lookups.iter_mut().flat_map(|lookup| &mut lookup.indices) {
            if let Index::Unit(unit) = index {
                *unit = self.images[*unit as usize].unit;
            }
        }
        for (sum, _) in old.sums.iter().zip(&fixed.sum_holds).filter(|(_, holds)| !**holds) {
            let mut sum = sum.clone();
            sum.polynomial = self.polynomial(&sum.polynomial, fixed).into();
            terms.sums.push(self.as_exclusion(&sum).unwrap_or(sum));
        }
        let conditions = old.conditions.iter().zip(&fixed.condition_holds).filter(|(_, holds)| !**holds);
        let mut roots: Vec<Operand> = old.outputs.iter().chain(conditions.map(|(it, _)| it)).copied().collect();
        let mut nodes = vec![None; self.graph.units()];
        let general = old.general.substituted(&mut roots, |formula, unit| self.operand(unit, formula, &mut nodes));
        terms.general = general.extract(&mut roots);
        terms.conditions = roots.split_off(old.outputs.len());
        terms.outputs = roots;
        terms
    }

    pub fn test(&self, unit: u32, class: u16) -> Literal {
        Literal::test(unit, self.graph.kind_of(unit as usize), class.into())
    }

    /// An old unit's value. `nodes` has those of the new units that are in the formula so far.
    fn operand(&self, old: usize, formula: &mut Formula, nodes: &mut [Option<Operand>]) -> Operand {
        let Image { unit, class } = self.images[old];
        let unit = unit as usize;
        let value = *nodes[unit].get_or_insert_with(|| formula.unit(unit, self.graph.kind_of(unit)));
        let Some(class) = class else { return value };
        let is_on = formula.compare(Relation::Equal, value, Operand::constant(class.into()));
        let kind = self.old_kinds[old];
        formula.sum(&[is_on.scaled(kind.span()), Operand::constant(kind.low())])
    }

    fn polynomial(&self, old: &[Monomial], fixed: &Fixed) -> Vec<Monomial> {
        let mut polynomial = Vec::with_capacity(old.len());
        let mut factors = Vec::new();
        for term in old {
            let first = polynomial.len();
            polynomial.push(Monomial::new(term.weight, []));
            for &literal in &term.literals {
                let (offset, multiple) = self.literal(literal, fixed);
                factors.extend(polynomial.drain(first..));
                for factor in factors.drain(..) {
                    let product = factor.times(&multiple, |unit| self.graph.kind_of(unit as usize));
                    polynomial.extend(product.filter(|product| product.weight != 0.0));
                    if offset != 0.0 {
                        polynomial.push(Monomial { weight: factor.weight * offset, ..factor });
                    }
                }
            }
        }
        merge(&mut polynomial);
        polynomial
    }

    /// An old literal is a constant plus a multiple of a new one.
    fn literal(&self, old: Literal, fixed: &Fixed) -> (f64, Monomial) {
        let Image { unit, class } = self.images[old.unit as usize];
        match (class, fixed.value(old)) {
            (None, Some(value)) => (value, Monomial::new(0.0, [])),
            (None, None) => (0.0, Monomial::new(1.0, [Literal { unit, ..old }])),
            (Some(class), _) => {
                let off = old.at(self.old_kinds[old.unit as usize].low());
                (off, Monomial::new(old.at(1.0) - off, [self.test(unit, class)]))
            }
        }
    }

    /// [a = i] + [b = j] <= 1 is [a = i] [b = j] = 0, which a search need not try in every joint state of a and b.
    fn as_exclusion(&self, sum: &KeptSum) -> Option<KeptSum> {
        let [low, high] = sum.allowed?;
        let [a, b] = sum.variables() else { return None };
        let are_tests =
            [a, b].iter().all(|term| matches!(term.literals[..], [Literal { reading: Reading::Equals(_), .. }]));
        let is_allowed = |rise: f64| (low..=high).contains(&(sum.constant() + rise));
        if !are_tests || [0.0, a.weight, b.weight, a.weight + b.weight].map(is_allowed) != [true, true, true, false] {
            return None;
        }
        let both = a.times(b, |unit| self.graph.kind_of(unit as usize)).filter(|both| both.degree() == 2)?;
        Some(KeptSum::forbidding(both.literals))
    }
}
