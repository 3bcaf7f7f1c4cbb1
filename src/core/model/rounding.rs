//! What rounding can do to a model's energies, and the energies that are free of it.

use std::borrow::Cow;

use super::{Coupling, Form, HebbianModel, Model, PairWeights};
use crate::graph::formula::Resolution;
use crate::graph::{Graph, Term, TermKind, UnitKind};
use crate::precise::{CompensatedSum, Precise};

/// Says which energies of a model differ only by rounding.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ties {
    resolution: Resolution,
    constant: f64,
}

impl Ties {
    /// How far from this energy another may be, and still tie with it. Whole numbers compare exactly.
    pub fn at(self, energy: f64) -> f64 {
        let is_whole = self.resolution.is_whole() && self.constant.fract() == 0.0;
        let last_digits = if is_whole { 0.0 } else { 4.0 * f64::EPSILON * energy.abs() };
        self.resolution.tie(energy - self.constant) + last_digits.min(self.resolution.negligible())
    }

    /// Whether an energy is at or below a goal.
    pub fn reaches(self, energy: f64, goal: f64) -> bool {
        energy <= goal || energy - goal <= self.at(goal)
    }
}

impl PairWeights {
    /// Weights that the spec states are judged term by term, since adding them up may have rounded them.
    pub(super) fn resolution_of_built_in_terms(&self, are_learned: bool) -> Resolution {
        if are_learned { self.resolution_of_weights() } else { self.graph.resolution_of_built_in_terms() }
    }

    pub fn resolution_of_weights(&self) -> Resolution {
        Resolution::of(self.couplings.iter().flat_map(Coupling::values).chain(&self.bias).copied())
    }

    pub fn precise_energy(&self, values: &[f64]) -> Precise {
        if !self.graph.is_whole() {
            return Precise::coefficient(self.energy_of(values));
        }
        let mut sum = CompensatedSum::default();
        let mut error = 0.0;
        let mut add = |term: f64| {
            sum.add(term);
            error += Precise::error_of_coefficient(term);
        };
        for (bias, value) in self.bias.iter().zip(values) {
            add(-bias * value);
        }
        self.for_each_edge(|i, j, weight| add(-weight * values[i] * values[j]));
        Precise::of_sum(sum, error) + self.precise_constant()
    }

    pub(super) fn precise_constant(&self) -> Precise {
        Precise::exactly(self.constant) + Precise::exactly(self.constant_remainder)
    }
}

impl Model {
    /// That of the energy without its constant.
    pub fn resolution(&self) -> Resolution {
        match self.form() {
            Form::Pairs(model) => model.resolution(),
            Form::Hebbian(model) => Resolution::of_real(1.0).chosen((model.graph.units() as f64).powi(2)),
            Form::Formula(model) => model.terms.resolution,
        }
    }

    pub fn ties(&self) -> Ties {
        Ties { resolution: self.resolution(), constant: self.constant().value() }
    }

    /// The energy from its definition, with twice the digits of f64. `values` has one for each slot.
    pub fn precise_energy(&self, values: &[f64]) -> Precise {
        match self.form() {
            Form::Pairs(model) => model.precise_energy(values),
            Form::Hebbian(model) => Precise::coefficient(model.energy_of(values)),
            Form::Formula(model) => model.precise_energy(values),
        }
    }

    /// Whether [`precise_energy`](Self::precise_energy) has every term that the spec wrote, however small. It may not
    /// if several terms were added into one weight.
    pub fn keeps_every_term(&self) -> bool {
        let graph = self.graph();
        if let Some(pairs) = graph.formulas.pairs()
            && graph.formulas.text.is_some()
        {
            return graph.energy.terms.is_empty() && pairs.rounding <= graph.formulas.resolution.negligible();
        }
        self.parameters().are_learned || has_one_term_for_each_weight(graph)
    }

    /// What every state's energy has in common.
    pub fn constant(&self) -> Precise {
        match self.form() {
            Form::Pairs(model) => model.precise_constant(),
            Form::Hebbian(model) => Precise::exactly(model.constant),
            Form::Formula(model) => Precise::of_sum(model.terms.constant(), 0.0),
        }
    }

    /// Whether the constant is over this many times all the other terms.
    pub fn has_constant_above(&self, ratio: f64) -> bool {
        let size = self.constant().value().abs();
        size > 0.0 && size > ratio * self.resolution().total()
    }

    /// The model without its constant, if that is so large that it would take digits from the energies.
    pub fn without_large_constant(&self) -> Cow<'_, Self> {
        if self.has_constant_above(8.0) { Cow::Owned(self.without_constant()) } else { Cow::Borrowed(self) }
    }

    pub fn without_constant(&self) -> Self {
        self.with_form(self.form().without_constant())
    }
}

impl Form {
    pub(super) fn without_constant(&self) -> Self {
        match self {
            Self::Pairs(model) => Self::Pairs(model.without_constant()),
            Self::Hebbian(model) => Self::Hebbian(HebbianModel { constant: 0.0, ..model.clone() }),
            Self::Formula(model) => Self::Formula(model.without_constant().into()),
        }
    }
}

fn has_one_term_for_each_weight(graph: &Graph) -> bool {
    let terms = &graph.energy.terms;
    let biased_layers = |term: &Term| match term.kind {
        TermKind::Bias(layer) => vec![layer],
        TermKind::Quadratic(id) => graph.connections[id].layers(),
        TermKind::Coupling(_) | TermKind::Cut(_) => Vec::new(),
    };
    let overlap = |a: &Term, b: &Term| {
        a.connection().is_some() && a.connection() == b.connection()
            || biased_layers(a).iter().any(|layer| biased_layers(b).contains(layer))
    };
    // Each edge of a cut adds to the biases of bits.
    let cuts_bits = |term: &Term| {
        let is_bit = |&layer: &usize| graph.layers[layer].kind == UnitKind::Binary;
        matches!(term.kind, TermKind::Cut(id) if graph.connections[id].layers().iter().any(is_bit))
    };
    terms
        .iter()
        .enumerate()
        .all(|(index, term)| !cuts_bits(term) && !terms[..index].iter().any(|other| overlap(term, other)))
}
