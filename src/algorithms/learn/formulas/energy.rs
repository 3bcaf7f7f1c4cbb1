//! A model's whole energy as statistics: one for each parameter, in the order of their vector, and then a few more.

use std::sync::Arc;

use ebmc_core::graph::formula::{
    Bounds, Function, Index, KeptSum, Literal, Lookup, Monomial, Operand, Terms, WeightId, WeightedFunction,
    WeightedSum, WeightedTerm, WeightedTerms,
};
use ebmc_core::graph::{Graph, Layer, Role, UnitKind};
use ebmc_core::model::{Failure, Model, PairWeights, Parameters};

/// A cell of a table below this share of its largest does not count as a step.
const NEGLIGIBLE: f64 = 1e-6;
/// f32 holds a weight that is the inverse of such a step, with room to spare.
const STEPS: std::ops::Range<f64> = 1e-30..1e30;

pub struct LinearEnergy {
    pub graph: Arc<Graph>,
    /// The number of parameters.
    pub count: usize,
    /// Of its `fixed` terms, only the general formula is left.
    pub terms: WeightedTerms,
}

/// What is known of a statistic from its terms alone.
#[derive(Clone, Copy)]
pub struct Profile {
    pub bounds: Bounds,
    /// What one of its terms typically changes by, and the least that one does. They are ∞ if there is no term.
    pub step: f64,
    pub least_step: f64,
    /// Whether some term reads two units that are not inputs.
    pub is_interaction: bool,
}

impl LinearEnergy {
    /// The statistics after those of the parameters: E₀, what is above 0 if a constraint is broken, and a count of the
    /// terms that are not finite.
    pub const EXTRA: usize = 3;

    pub fn fixed(&self) -> WeightId {
        self.count as WeightId
    }

    pub fn broken(&self) -> WeightId {
        self.fixed() + 1
    }

    pub fn not_finite(&self) -> WeightId {
        self.fixed() + 2
    }

    pub fn of(model: &Model) -> Self {
        let graph = model.graph().clone();
        let formulas = &graph.formulas;
        let mut terms = formulas.weighted.clone().unwrap_or_default();
        // What is left of the built-in terms once their parameters are taken out is fixed.
        let mut rest = PairWeights { couplings: Vec::new(), ..model.parameters().weights().clone() };
        let literals = graph.slot_literals();
        let mut weights = graph.declared_count() as WeightId..;
        let mut add = |monomial| terms.polynomial.extend(weights.next().map(|weight| (weight, monomial)));
        model.parameters().weights().for_each_edge(|i, j, _| add(Monomial::new(-1.0, [literals[i], literals[j]])));
        for slot in Parameters::learned_biases(&graph) {
            add(Monomial::new(-1.0, [literals[slot]]));
            rest.bias[slot] = 0.0;
        }
        let mut fixed = match (&formulas.weighted, formulas.general(), formulas.pairs()) {
            (None, Some(general), _) => general.terms.clone(),
            (None, _, Some(pairs)) => {
                rest.add_pair_terms(pairs);
                Terms::default()
            }
            _ => std::mem::take(&mut terms.fixed),
        };
        fixed.polynomial.extend(rest.monomials());
        let mut energy = Self { count: weights.start as usize, graph, terms };
        energy.add_fixed(fixed);
        energy
    }

    fn add_fixed(&mut self, Terms { polynomial, lookups, sums, mut general, outputs, conditions, .. }: Terms) {
        let [fixed, broken] = [self.fixed(), self.broken()];
        let terms = &mut self.terms;
        terms.polynomial.extend(polynomial.into_iter().map(|monomial| (fixed, monomial)));
        for KeptSum { polynomial, functions, allowed, .. } in sums {
            let outside = allowed.map(|range| (broken, (1.0, Function::Outside { range, scale: f64::INFINITY })));
            for (weight, (factor, function)) in functions.into_iter().map(|function| (fixed, function)).chain(outside) {
                let function = WeightedFunction::Of(weight, function);
                terms.sums.push(WeightedSum { polynomial: polynomial.clone(), factor, function, gate: None });
            }
        }
        let mut add = |weight: WeightId, statistic| {
            terms.outputs.push(WeightedTerm { position: Operand::constant(weight.into()), statistic });
        };
        outputs.into_iter().for_each(|output| add(fixed, output));
        conditions.into_iter().for_each(|condition| add(broken, general.not(condition)));
        for Lookup { weight, data, indices, .. } in lookups {
            let [row, column] = indices.map(|index| match index {
                Index::Unit(unit) => general.unit(unit as usize, self.graph.kind_of(unit as usize)),
                Index::Fixed(fixed) => Operand::constant(fixed.into()),
            });
            add(fixed, general.cell(data, row, column, Bounds::ANY).scaled(weight));
        }
        terms.fixed.general = general;
    }

    /// The same energy wherever the other parameters are 0.
    pub fn with_only(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let is_kept = |weight: usize| weight >= self.count || is_kept(weight);
        let mut terms = self.terms.clone();
        terms.polynomial.retain(|(weight, _)| is_kept(*weight as usize));
        terms.sums.retain(|sum| sum.weights().into_iter().any(|weight| is_kept(weight as usize)));
        terms.outputs.retain(|term| terms.fixed.general.bounds(term.position).indices().any(is_kept));
        Self { graph: self.graph.clone(), count: self.count, terms }
    }

    /// Roughly the operations that the statistics of one state take.
    pub fn size(&self) -> f64 {
        let of_sum = |sum: &WeightedSum| 20 + sum.polynomial.len() / if sum.gate.is_some() { 4 } else { 1 };
        let sums: usize = self.terms.sums.iter().map(of_sum).sum();
        (self.count + self.terms.polynomial.len() + sums + self.terms.fixed.general.size()) as f64
    }

    /// The parameters, with those first that are to be kept if the model cannot tell some apart: the built-in ones, and
    /// then each declared weight from its last number back. So the first class of anything is the one that is held.
    pub fn preferred_order(&self) -> Vec<usize> {
        let declared = self.graph.declared.iter().flat_map(|weight| weight.positions().rev());
        (self.graph.declared_count()..self.count).rev().chain(declared).collect()
    }

    /// One for each parameter.
    pub fn profiles(&self) -> Result<Vec<Profile>, Failure> {
        let empty = Profile {
            bounds: Bounds::exactly(0.0),
            step: f64::INFINITY,
            least_step: f64::INFINITY,
            is_interaction: false,
        };
        let mut profiles = vec![empty; self.count + Self::EXTRA];
        // The steps and their squares. Their ratio is not swayed by terms that are nearly 0.
        let mut sums = vec![[0.0; 2]; profiles.len()];
        let mut add = |weight: usize, bounds: Bounds, least: f64, integer_span: f64| {
            let profile = &mut profiles[weight];
            profile.bounds = profile.bounds.plus(bounds);
            if least.is_finite() && least > 0.0 {
                // A uniform value deviates by 1 / √12 of its span.
                let step = least.max(integer_span / 12f64.sqrt());
                profile.least_step = profile.least_step.min(least);
                sums[weight] = [sums[weight][0] + step, sums[weight][1] + step * step];
            }
        };
        for (weight, monomial) in &self.terms.polynomial {
            let least = if monomial.degree() > 0 { monomial.weight.abs() } else { f64::INFINITY };
            add(*weight as usize, monomial.bounds(&self.graph.layers), least, self.integer_span(monomial));
        }
        for sum in &self.terms.sums {
            match &sum.function {
                WeightedFunction::Of(weight, _) => {
                    add(*weight as usize, Bounds::ANY, sum.factor.abs(), self.integer_span_of_sum(sum))
                }
                WeightedFunction::Table(cells) => {
                    for same in cells.chunk_by(|a, b| a.0 == b.0) {
                        let values = same.iter().map(|cell| sum.factor * cell.1);
                        let elsewhere = Some(0.0).filter(|_| same.len() < cells.len());
                        let bounds = Bounds::covering(values.clone().chain(elsewhere), false);
                        let sizes = values.map(f64::abs).filter(|&size| size > NEGLIGIBLE * bounds.magnitude());
                        add(same[0].0 as usize, bounds, sizes.fold(f64::INFINITY, f64::min), 0.0);
                    }
                }
            }
        }
        let general = &self.terms.fixed.general;
        for term in &self.terms.outputs {
            let Bounds { low, high, .. } = general.bounds(term.statistic);
            let elsewhere = Some(0.0).filter(|_| term.position.as_constant().is_none());
            let bounds = Bounds::covering([low, high].into_iter().chain(elsewhere), false);
            general
                .bounds(term.position)
                .indices()
                .for_each(|weight| add(weight, bounds, term.statistic.factor.abs(), 0.0));
        }
        self.terms.for_each_scope(|weights, units| {
            let is_modelled = |unit: &&u32| Layer::of_unit(&self.graph.layers, **unit as usize).role != Role::Input;
            let mut units = units.iter().filter(is_modelled);
            if units.next().is_some_and(|first| units.any(|other| other != first)) {
                weights.iter().for_each(|&weight| profiles[weight as usize].is_interaction = true);
            }
        });
        profiles.truncate(self.count);
        for (profile, [steps, squares]) in profiles.iter_mut().zip(sums).filter(|(_, sums)| sums[0] > 0.0) {
            profile.step = squares / steps;
        }
        match profiles.iter().position(|profile| profile.step.is_finite() && !STEPS.contains(&profile.step)) {
            Some(weight) => Err(Failure::UnscaledWeight(self.graph.declared_at(weight).name_of(weight))),
            None => Ok(profiles),
        }
    }

    /// How far a monomial of integers may move. It is 0 for any other.
    fn integer_span(&self, monomial: &Monomial) -> f64 {
        let is_integer = |literal: &Literal| matches!(self.graph.kind_of(literal.unit as usize), UnitKind::Integer(_));
        if !monomial.literals.iter().any(is_integer) {
            return 0.0;
        }
        let Bounds { low, high, .. } = monomial.bounds(&self.graph.layers);
        high - low
    }

    /// How far the widest such monomial moves a function of a sum, about the middle of that sum.
    fn integer_span_of_sum(&self, sum: &WeightedSum) -> f64 {
        let span = sum.polynomial.iter().map(|term| self.integer_span(term)).fold(0.0, f64::max);
        if span == 0.0 {
            return 0.0;
        }
        let middle: f64 =
            sum.polynomial.iter().map(|term| term.bounds(&self.graph.layers)).map(|it| it.low.midpoint(it.high)).sum();
        let values =
            Bounds::covering([-0.5, 0.0, 0.5].map(|share| sum.at(middle + share * span, &mut Vec::new()).1), false);
        if values.is_finite() { values.high - values.low } else { 0.0 }
    }

    /// The free units, in blocks that no term and no permutation joins, and that are therefore independent.
    pub fn independent_blocks(&self, is_free: &[bool]) -> Vec<Vec<usize>> {
        fn root(parents: &mut [usize], mut unit: usize) -> usize {
            while parents[unit] != unit {
                parents[unit] = parents[parents[unit]];
                unit = parents[unit];
            }
            unit
        }
        let mut parents: Vec<usize> = (0..is_free.len()).collect();
        let mut join = |units: &[u32]| {
            let mut free = units.iter().map(|&unit| unit as usize).filter(|&unit| is_free[unit]);
            let Some(first) = free.next().map(|first| root(&mut parents, first)) else { return };
            for unit in free {
                let other = root(&mut parents, unit);
                parents[other] = first;
            }
        };
        self.terms.for_each_scope(|_, units| join(units));
        for layer in self.graph.layers.iter().filter(|layer| layer.kind.is_permutation()) {
            join(&Vec::from_iter(layer.units().map(|unit| unit as u32)));
        }
        let mut blocks = vec![Vec::new(); is_free.len()];
        for unit in (0..is_free.len()).filter(|&unit| is_free[unit]) {
            blocks[root(&mut parents, unit)].push(unit);
        }
        blocks.retain(|block| !block.is_empty());
        blocks
    }
}
