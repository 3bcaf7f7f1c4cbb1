//! An energy that is linear in some weights, E = E₀ + Σ θ_k f_k(x), sorted by kind of term.

use std::sync::Arc;

use super::nodes::{Formula, Operand};
use super::polynomial::{Literal, Monomial, merge, resolution_of};
use super::resolution::Resolution;
use super::terms::{Function, KeptSum, Terms};
use super::weights::WeightedTerm;
use crate::data::Dataset;
use crate::graph::layer::Layer;

/// A weight's position among all the weights.
pub type WeightId = u32;

#[derive(Clone, Debug, Default)]
pub struct WeightedTerms {
    /// E₀ and the constraints. Its general formula also holds the nodes of `outputs`.
    pub fixed: Terms,
    pub polynomial: Vec<(WeightId, Monomial)>,
    pub sums: Vec<WeightedSum>,
    pub outputs: Vec<WeightedTerm>,
}

/// `factor` times a function of a polynomial.
#[derive(Clone, Debug)]
pub struct WeightedSum {
    pub polynomial: Arc<[Monomial]>,
    pub factor: f64,
    pub function: WeightedFunction,
    /// A literal, if the term is known to be 0 whenever that is.
    pub gate: Option<Literal>,
}

#[derive(Clone, Debug)]
pub enum WeightedFunction {
    /// For each value of a whole sum, from 0: a weight, and what that is multiplied by.
    Table(Arc<[(WeightId, f64)]>),
    Of(WeightId, Function),
}

impl WeightedSum {
    /// The weight that it uses at one value of the sum, and its statistic. `nodes` is scratch space.
    #[inline]
    pub fn at(&self, sum: f64, nodes: &mut Vec<f64>) -> (WeightId, f64) {
        let (weight, value) = match &self.function {
            WeightedFunction::Table(cells) => cells[(sum as usize).min(cells.len() - 1)],
            WeightedFunction::Of(weight, function) => (*weight, function.at(sum, nodes)),
        };
        (weight, self.factor * value)
    }

    /// Those that it may use, with repeats.
    pub fn weights(&self) -> Vec<WeightId> {
        match &self.function {
            WeightedFunction::Table(cells) => cells.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0).collect(),
            WeightedFunction::Of(weight, _) => vec![*weight],
        }
    }
}

impl WeightedTerms {
    /// Values under which no term vanishes and no two cancel. The structure of a model is found with these.
    pub fn generic_weights(count: usize) -> Vec<f64> {
        (0..count).map(|weight| 1.0 + (1.0 + weight as f64).sin().powi(2) / 2.0).collect()
    }

    /// Neither may have been [finished](Self::finish).
    pub fn append(&mut self, other: Self) {
        self.polynomial.extend(other.polynomial);
        self.sums.extend(other.sums);
        self.outputs.extend(other.outputs);
    }

    /// Takes the fixed terms, and copies the general ones of both kinds out of the written formula.
    pub fn finish(mut self, mut fixed: Terms, written: &Formula) -> Self {
        let count = fixed.outputs.len();
        fixed.outputs.extend(self.outputs.iter().flat_map(|term| [term.position, term.statistic]));
        self.fixed = fixed.finish(written);
        let roots = self.fixed.outputs.split_off(count);
        let terms = roots.as_chunks().0.iter().map(|&[position, statistic]| WeightedTerm { position, statistic });
        Self { outputs: terms.collect(), ..self }
    }

    /// The weighted monomials, at these values.
    pub fn monomials(&self, weights: &[f64]) -> impl Iterator<Item = Monomial> {
        let scaled = |(weight, monomial): &(WeightId, Monomial)| Monomial {
            weight: weights[*weight as usize] * monomial.weight,
            literals: monomial.literals.clone(),
        };
        self.polynomial.iter().map(scaled).filter(|monomial| monomial.weight != 0.0)
    }

    /// The weighted sums, at these values. One that is 0 in every state is left out.
    pub fn kept_sums(&self, weights: &[f64]) -> Vec<KeptSum> {
        let mut kept = Vec::new();
        let mut last_table = (std::ptr::null(), Arc::<[f64]>::default());
        for WeightedSum { polynomial, factor, function, .. } in &self.sums {
            let function = match function {
                WeightedFunction::Of(weight, _) if weights[*weight as usize] == 0.0 => continue,
                WeightedFunction::Of(weight, function) => (factor * weights[*weight as usize], function.clone()),
                WeightedFunction::Table(cells) => {
                    if last_table.0 != cells.as_ptr() {
                        let values = cells.iter().map(|&(weight, value)| weights[weight as usize] * value);
                        last_table = (cells.as_ptr(), values.collect());
                    }
                    if last_table.1.iter().all(|&value| value == 0.0) {
                        continue;
                    }
                    (*factor, Function::Table(last_table.1.clone()))
                }
            };
            kept.push(KeptSum { node: None, polynomial: polynomial.clone(), functions: vec![function], allowed: None });
        }
        kept
    }

    /// The whole energy, and the constraints, at these values. Its resolution is only that of the weighted terms.
    pub fn at(&self, weights: &[f64], layers: &[Layer]) -> Terms {
        let mut terms = self.fixed.clone();
        let monomials: Vec<Monomial> = self.monomials(weights).collect();
        terms.resolution = resolution_of(&monomials, layers);
        terms.polynomial.extend(monomials);
        merge(&mut terms.polynomial);
        let sums = self.kept_sums(weights);
        for (factor, function) in sums.iter().flat_map(|sum| &sum.functions) {
            let size = if let Function::Table(cells) = function { largest(cells) } else { 1.0 };
            terms.resolution = terms.resolution.plus(Resolution::of_real(factor * size));
        }
        terms.sums.extend(sums);
        if !self.outputs.is_empty() {
            self.add_outputs(weights, &mut terms);
        }
        terms
    }

    fn add_outputs(&self, weights: &[f64], terms: &mut Terms) {
        let table = Arc::new(Dataset::new(weights.iter().copied().collect(), weights.len()));
        for &WeightedTerm { position, statistic } in &self.outputs {
            let weight = terms.general.cell_in_reach(&table, Operand::constant(0.0), position);
            terms.resolution = terms.resolution.plus(Resolution::of_real(terms.general.bounds(weight).magnitude()));
            let output = terms.general.product(&[weight, statistic]);
            terms.outputs.extend(Some(output).filter(|output| output.factor != 0.0));
        }
        let mut roots = [terms.outputs.as_slice(), &terms.conditions].concat();
        terms.general = terms.general.extract(&mut roots);
        terms.conditions = roots.split_off(terms.outputs.len());
        terms.outputs = roots;
    }

    /// Visits each term with the weights that it may use and the units that it reads. Both may have repeats.
    pub fn for_each_scope(&self, mut visit: impl FnMut(&[WeightId], &[u32])) {
        let mut units = Vec::new();
        let mut of_monomials = |weights: &[WeightId], monomials: &[Monomial]| {
            units.clear();
            units.extend(monomials.iter().flat_map(|monomial| &monomial.literals).map(|literal| literal.unit));
            visit(weights, &units);
        };
        for (weight, monomial) in &self.polynomial {
            of_monomials(&[*weight], std::slice::from_ref(monomial));
        }
        for sum in &self.sums {
            of_monomials(&sum.weights(), &sum.polynomial);
        }
        let general = &self.fixed.general;
        for &WeightedTerm { position, statistic } in &self.outputs {
            let weights: Vec<WeightId> = general.bounds(position).indices().map(|weight| weight as WeightId).collect();
            let part = general.extract_part(&mut [position, statistic], &[], usize::MAX).expect("there is no limit");
            visit(&weights, &Vec::from_iter(part.units().map(|(_, unit, _)| unit)));
        }
    }
}

fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |largest, value| value.abs().max(largest))
}
