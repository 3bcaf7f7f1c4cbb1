//! What the kernels for spins and bits share, to turn a unit's [gap](ebmc_core::model::BitForm) into a decision.

use ebmc_core::graph::{Dynamics, Graph};
use ebmc_core::model::{LocalFields, Model};

use super::SimdLevel;
use super::scale::Scale;
use super::threshold::FlipRule;

pub struct GapContext<'m> {
    pub scale: Scale,
    pub simd: SimdLevel,
    graph: &'m Graph,
    fields: Box<dyn LocalFields + 'm>,
}

impl<'m> GapContext<'m> {
    pub fn new(model: &'m Model, scale: Scale, simd: SimdLevel) -> Self {
        Self { scale, simd, graph: model.graph(), fields: model.local_fields() }
    }

    pub fn rule(&self, dynamics: Dynamics, temperature: f64) -> FlipRule {
        FlipRule::new(dynamics, temperature, &self.scale)
    }

    /// The sign of a gap, in f64, where its f32 sum is too near zero to tell.
    #[cold]
    #[inline(never)]
    pub fn exact_sign(&self, unit: usize, is_on: &dyn Fn(usize) -> bool) -> f32 {
        let value = |other| self.graph.kind_of(other).value(is_on(other)).into();
        let field = self.fields.field(unit, &value);
        if field == 0.0 { 0.0 } else { field.signum() as f32 }
    }
}
