//! A move, and the rule that tests its ΔE / T. No one unit of energy suits every kind of term.

use ebmc_core::graph::Dynamics;

use crate::gaps::GapContext;
use crate::threshold::FlipRule;

/// An exchange of two units' values or, if the partner is the unit itself, a flip.
#[derive(Clone, Copy)]
pub struct Move {
    pub unit: u32,
    pub partner: u32,
}

pub struct MoveRule {
    /// The rule at T = 1.
    pub at_one: FlipRule,
    pub inverse_temperature: f64,
    /// The energy that a gap of 1 stands for, and that over T.
    pub step: f64,
    pub reduced_step: f32,
    /// As in [`FlipRule`].
    pub rounding_bound: Option<f32>,
}

impl MoveRule {
    pub fn new(context: &GapContext, dynamics: Dynamics, temperature: f64) -> Self {
        let (at_one, temperature) = FlipRule::reduced(dynamics, temperature);
        let step = context.scale.step;
        Self {
            at_one,
            inverse_temperature: temperature.recip(),
            step,
            reduced_step: (step / temperature).min(1e20) as f32,
            rounding_bound: context.rule(dynamics, temperature).rounding_bound,
        }
    }
}
