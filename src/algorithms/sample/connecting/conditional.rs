//! Excursions of the units that have lists of states, while the real units, angles and wide integers stay as they are.

use ebmc_core::graph::formula::{Moves, Terms};
use ebmc_core::graph::{Graph, UnitKind};
use ebmc_engine::{SimdLevel, Vector};
use rand::RngExt;

use super::excursion::Excursions;

pub struct ConditionalExcursions<'c> {
    terms: &'c Terms,
    kinds: Vec<UnitKind>,
    /// The model's layers, with bits in place of the units that stay. No term reads those.
    listed: Graph,
    simd: SimdLevel,
    /// Roughly, for one chain.
    pub nanoseconds: f64,
}

impl<'c> ConditionalExcursions<'c> {
    /// `None` if they are not needed.
    pub fn new(graph: &Graph, terms: &'c Terms, simd: SimdLevel) -> Option<Self> {
        let mut listed = Graph { layers: graph.layers.clone(), ..Graph::default() };
        for layer in listed.layers.iter_mut().filter(|layer| layer.kind.is_unlisted()) {
            layer.kind = UnitKind::Binary;
        }
        let kinds: Vec<UnitKind> = graph.kinds().collect();
        let typical = terms.given(|unit| kinds[unit as usize].is_unlisted().then_some(1.0));
        if Moves::surely_connect(&typical, &listed.layers) {
            return None;
        }
        let nanoseconds = 200.0 * terms.size() as f64 + Excursions::new(&listed, &typical, simd).nanoseconds();
        Some(Self { terms, kinds, listed, simd, nanoseconds })
    }

    /// Moves the chain in one lane, which is feasible and stays so.
    pub fn make(
        &self,
        values: &mut [Vector],
        lane: usize,
        is_free: impl Fn(u32) -> bool,
        temperature: f64,
        rng: &mut impl RngExt,
    ) {
        let stays = |unit: u32| self.kinds[unit as usize].is_unlisted();
        let value = |unit: usize| self.kinds[unit].decode(values[unit].0[lane]);
        let terms = self.terms.given(|unit| stays(unit).then(|| value(unit as usize)));
        let state_of = |unit: usize| self.kinds[unit].finite().map_or(0, |domain| domain.state_of(value(unit)));
        let mut state: Vec<u16> = (0..values.len()).map(state_of).collect();
        let excursions = Excursions::new(&self.listed, &terms, self.simd);
        excursions.make(&mut state, |unit| !stays(unit) && is_free(unit), temperature, rng);
        for ((values, kind), state) in values.iter_mut().zip(&self.kinds).zip(state) {
            if let Some(domain) = kind.finite() {
                values.0[lane] = domain.value_of(state.into()) as f32;
            }
        }
    }
}
