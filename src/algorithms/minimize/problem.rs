//! What is to be minimised: a model, under one row of the step's clamp.

use std::borrow::Cow;
use std::sync::OnceLock;

use ebmc_core::graph::formula::{Resolution, Terms};
use ebmc_core::graph::{Graph, Minimization};
use ebmc_core::model::{Form, Model, Ties};
use ebmc_core::precise::Precise;
use ebmc_core::random::Key;
use ebmc_engine::formula::in_every_lane;
use ebmc_engine::{SimdLevel, Vector};
use rand::RngExt;

use super::presolve::StandIn;
use super::state::{PartialState, State, clamped_in, completed, fix_last_units, known_in, values_of};

/// A search draws a number or two for each move, so its generator is a fast one.
pub type Generator = rand::rngs::Xoshiro256PlusPlus;

pub struct Problem<'p> {
    /// The model as it was written, which judges every state by its [written values](Self::written_values).
    pub reference: &'p Model,
    stand_in: Option<&'p StandIn>,
    /// The stand-in's model if there is one, and otherwise the reference. All else is in its units.
    pub model: &'p Model,
    /// What the searches run: the same without a large constant, and with its huge costs capped.
    pub searched: Cow<'p, Model>,
    /// Whether the two put every state in the same order.
    pub search_keeps_order: bool,
    pub resolution: Resolution,
    pub ties: Ties,
    pub graph: &'p Graph,
    pub clamped: PartialState,
    /// The rows of `start`, with their unknown cells drawn at random.
    pub starts: Vec<State>,
    pub keep: usize,
    pub simd: SimdLevel,
    pub key: Key,
    terms_of_pairs: OnceLock<Terms>,
    screening_terms: OnceLock<Terms>,
}

impl<'p> Problem<'p> {
    /// `None` unless the constraints, under this row of the clamp, imply simpler units.
    pub fn presolve(model: &Model, minimization: &Minimization, row: usize) -> Option<StandIn> {
        StandIn::new(model, &clamped_in(model.graph(), &minimization.cues, row))
    }

    pub fn new(model: &'p Model, minimization: &Minimization, row: usize, simd: SimdLevel, key: Key) -> Self {
        Self::with_stand_in(model, None, minimization, row, simd, key)
    }

    pub fn with_stand_in(
        reference: &'p Model,
        stand_in: Option<&'p StandIn>,
        minimization: &Minimization,
        row: usize,
        simd: SimdLevel,
        key: Key,
    ) -> Self {
        let model = stand_in.map_or(reference, |stand_in| &stand_in.model);
        let graph = &**model.graph();
        let cues = &minimization.cues;
        let mut rng = key.child("start").stream(0);
        let mut clamped = stand_in.map_or_else(|| clamped_in(graph, cues, row), |stand_in| stand_in.encode(&[]));
        fix_last_units(graph, &mut clamped);
        let rows = if minimization.problems() > 1 { row..row + 1 } else { 0..cues.rows() };
        let mut starts = Vec::new();
        for row in rows.filter(|_| cues.start.is_some()) {
            let mut known = known_in(reference.graph(), cues, row);
            if let Some(stand_in) = stand_in {
                known = stand_in.encode(&known);
            }
            starts.push(completed(graph, &known, &mut rng));
        }
        // A huge cost of a fixed unit is now part of the constant.
        let mut searched = match stand_in {
            Some(_) if model.resolution().is_wide() => Cow::Owned(model.without_constant()),
            _ => model.without_large_constant(),
        };
        let mut search_keeps_order = true;
        if let Some(capped) = searched.with_huge_costs_capped(0.0) {
            searched = Cow::Owned(capped.model);
            search_keeps_order = capped.keeps_order;
        }
        Self {
            reference,
            stand_in,
            model,
            searched,
            search_keeps_order,
            resolution: model.resolution(),
            ties: reference.ties(),
            graph,
            clamped,
            starts,
            keep: minimization.keep,
            simd,
            key,
            terms_of_pairs: OnceLock::new(),
            screening_terms: OnceLock::new(),
        }
    }

    /// Whether f64 finds every constraint and energy to far less than the smallest term.
    pub fn is_resolved(&self) -> bool {
        self.resolution.is_resolved() && !self.graph.formulas.has_wide_arguments
    }

    /// By more than the rounding of the two can explain.
    pub fn is_lower(&self, energy: Precise, other: Precise) -> bool {
        (other - energy).value() > (energy.error + other.error).min(self.resolution.negligible())
    }

    /// What an enumeration rules states out with: the terms without their constant, or none if f64 may get them wrong.
    pub fn screening_terms(&self) -> &Terms {
        self.screening_terms.get_or_init(|| {
            let terms = self.model.terms().filter(|_| !self.graph.formulas.has_wide_arguments);
            terms.unwrap_or_default().into_owned().without_constant()
        })
    }

    pub fn in_every_lane(&self, state: &[u16]) -> Vec<Vector> {
        in_every_lane(self.graph, self.values(state))
    }

    /// Those of the searches. For a model of pairs they are a copy of its weights, so they are made only on demand.
    pub fn terms(&self) -> &Terms {
        match self.searched.form() {
            Form::Pairs(model) => self.terms_of_pairs.get_or_init(|| model.terms()),
            Form::Formula(model) => &model.terms,
            Form::Hebbian(_) => unreachable!("the checker keeps the weights explicit for `minimize`"),
        }
    }

    pub fn random_state(&self, rng: &mut impl RngExt) -> State {
        completed(self.graph, &self.clamped, rng)
    }

    /// The row of `start` that a worker begins from, if there is any.
    pub fn start_of(&self, worker: usize) -> Option<&State> {
        self.starts.get(worker % self.starts.len().max(1))
    }

    /// Each unit's value.
    pub fn values<'s>(&'s self, state: &'s [u16]) -> impl Iterator<Item = f64> + 's {
        values_of(self.graph, state)
    }

    /// The value of each of the reference's units.
    pub fn written_values(&self, state: &[u16]) -> Vec<f64> {
        let Some(stand_in) = self.stand_in else { return self.values(state).collect() };
        values_of(self.reference.graph(), &stand_in.decode(state)).collect()
    }
}
