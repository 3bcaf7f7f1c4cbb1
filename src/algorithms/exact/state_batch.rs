//! Gathers listed states into the lanes of vectors, so that they are evaluated sixteen at a time.

use ebmc_core::bits::low_bits;
use ebmc_core::graph::formula::Terms;
use ebmc_engine::formula::Evaluator;
use ebmc_engine::{VALUE_LANES, Vector};

pub struct StateBatch {
    /// One for each unit. The lanes that are not filled hold earlier states.
    pub values: Vec<Vector>,
    filled: usize,
}

impl StateBatch {
    pub fn new(units: usize) -> Self {
        Self { values: vec![Vector::ZERO; units], filled: 0 }
    }

    #[inline]
    pub fn push(&mut self, state: &[f32]) {
        let lane = self.filled;
        self.values.iter_mut().zip(state).for_each(|(lanes, &value)| lanes.0[lane] = value);
        self.filled += 1;
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.filled == VALUE_LANES
    }

    #[inline]
    pub fn clear(&mut self) {
        self.filled = 0;
    }

    #[inline]
    pub fn state(&self, lane: usize) -> impl Iterator<Item = f32> {
        self.values.iter().map(move |lanes| lanes.0[lane])
    }

    /// The energy in each lane, and the filled lanes whose states are feasible.
    #[inline]
    pub fn evaluate(&self, terms: &Terms, evaluator: &mut Evaluator) -> ([f64; VALUE_LANES], u64) {
        let (energies, feasible) = evaluator.evaluate(terms, &self.values);
        (energies, feasible & low_bits(self.filled))
    }
}
