//! The form of an energy that is all terms of one or two units, with no constraint.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::{PairWeights, Parameters, greedy_colours};
use crate::graph::formula::{Monomial, PairTerms, Resolution, Terms, resolution_of};

/// Only a [`Model`](super::Model) makes one from parameters, so code that takes this type has the whole energy.
#[derive(Clone, Debug)]
pub struct PairModel {
    /// They are shared with the parameters, unless a formula adds to them.
    weights: Arc<PairWeights>,
    has_learned_weights: bool,
    of_formulas: Resolution,
    resolution: OnceLock<Resolution>,
    colours: OnceLock<Arc<Vec<u32>>>,
}

impl Deref for PairModel {
    type Target = PairWeights;

    #[inline(always)]
    fn deref(&self) -> &PairWeights {
        &self.weights
    }
}

impl PairModel {
    pub(super) fn new(parameters: &Parameters, formulas: &PairTerms) -> Self {
        let model = Self::of_built_in_terms(parameters);
        let graph = parameters.graph();
        let Some(weighted) = &graph.formulas.weighted else {
            return if formulas.is_empty() { model } else { model.plus(formulas) };
        };
        let monomials: Vec<Monomial> = weighted.monomials(&parameters.declared).collect();
        let terms = PairTerms::new(weighted.fixed.polynomial.iter().chain(&monomials), &graph.layers);
        Self { of_formulas: model.of_formulas.plus(resolution_of(&monomials, &graph.layers)), ..model.plus(&terms) }
    }

    pub(super) fn of_built_in_terms(parameters: &Parameters) -> Self {
        Self {
            weights: parameters.shared_weights(),
            has_learned_weights: parameters.are_learned,
            of_formulas: parameters.graph().formulas.resolution,
            resolution: OnceLock::new(),
            colours: OnceLock::new(),
        }
    }

    /// The model with more terms, which must hold no squares of their own.
    pub fn plus(&self, terms: &PairTerms) -> Self {
        let mut model = self.clone();
        model.weights_mut().add_pair_terms(terms);
        model
    }

    /// A model of the same units, whose energy is these terms.
    pub fn of_pair_terms(&self, terms: &PairTerms) -> Self {
        let mut weights = PairWeights::zero(self.graph.clone());
        weights.add_pair_terms(terms);
        Self {
            weights: Arc::new(weights),
            has_learned_weights: false,
            resolution: OnceLock::new(),
            colours: OnceLock::new(),
            ..*self
        }
    }

    pub fn without_constant(&self) -> Self {
        let mut model = self.clone();
        model.weights_mut().set_constant(0.0);
        model
    }

    /// That of the energy without its constant.
    pub fn resolution(&self) -> Resolution {
        *self
            .resolution
            .get_or_init(|| self.resolution_of_built_in_terms(self.has_learned_weights).plus(self.of_formulas))
    }

    /// One for each slot, which differs from those of its neighbours.
    pub fn colours(&self) -> &[u32] {
        self.colours
            .get_or_init(|| greedy_colours(self.slots(), |visit| self.for_each_edge(|i, j, _| visit(i, j))).into())
    }

    pub fn terms(&self) -> Terms {
        Terms { polynomial: self.monomials(), resolution: self.resolution(), ..Terms::default() }
    }

    pub(super) fn weights_mut(&mut self) -> &mut PairWeights {
        self.resolution.take();
        self.colours.take();
        Arc::make_mut(&mut self.weights)
    }
}
