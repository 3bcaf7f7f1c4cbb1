//! The rules as a textbook states them, in f64, one unit at a time. The fast kernels are held to it.

use rand::RngExt;

use super::threshold::TIE_FLIP_PROBABILITY;
use super::{Chains, Manner, Pass, Start};
use crate::graph::Dynamics;
use crate::model::BitForm;

/// A bug for the reference to have, so that tests can see it caught.
#[cfg(test)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    WrongSign,
    FivePercentHot,
    AllAtOnce,
    TiesAlwaysFlip,
}

/// `rise` is the flip's ΔE.
pub fn flip_probability(dynamics: Dynamics, rise: f64, temperature: f64) -> f64 {
    match dynamics {
        Dynamics::Hopfield => f64::from(rise < 0.0),
        Dynamics::MeanField => unreachable!("means are not bits"),
        _ if temperature == f64::INFINITY => 0.5,
        Dynamics::Gibbs if rise == 0.0 => 0.5,
        Dynamics::Gibbs => 1.0 / (1.0 + (rise / temperature).exp()),
        Dynamics::Metropolis if rise == 0.0 => TIE_FLIP_PROBABILITY,
        Dynamics::Metropolis => (-rise / temperature).exp().min(1.0),
    }
}

pub struct ReferenceChains<'m> {
    pub form: &'m BitForm<'m>,
    pub chains: Start,
    pub shares: Vec<f32>,
    #[cfg(test)]
    pub flaw: Option<Flaw>,
}

impl Chains for ReferenceChains<'_> {
    fn update(&mut self, pass: &Pass, dynamics: Dynamics, temperature: f64) -> u64 {
        let (Start { states, free, streams }, kinds) = (&mut self.chains, &self.form.kinds);
        let (chance, is_together) = (flip_probability, pass.manner == Manner::Together);
        #[cfg(test)]
        let (chance, is_together) = (
            |dynamics, rise: f64, temperature: f64| match self.flaw {
                Some(Flaw::WrongSign) => chance(dynamics, -rise, temperature),
                Some(Flaw::FivePercentHot) => chance(dynamics, rise, 1.05 * temperature),
                Some(Flaw::TiesAlwaysFlip) if rise == 0.0 && dynamics == Dynamics::Metropolis => 1.0,
                _ => chance(dynamics, rise, temperature),
            },
            is_together || self.flaw == Some(Flaw::AllAtOnce),
        );
        let mut changed = 0;
        for (chain, stream) in streams.iter_mut().enumerate() {
            let (lane, share) = (1 << chain, self.shares.get(chain).map_or(1.0, |&share| share.into()));
            let mut values: Vec<f64> =
                kinds.iter().zip(&*states).map(|(kind, on)| kind.value(on & lane != 0).into()).collect();
            let units = pass.units.iter().map(|&unit| unit as usize);
            for unit in units.filter(|&unit| free.as_ref().is_none_or(|free| free[unit] & lane != 0)) {
                let flipped = f64::from(kinds[unit].value(states[unit] & lane == 0));
                let rise = (values[unit] - flipped) * self.form.field(unit, |other| values[other]);
                if stream.random_bool(chance(dynamics, rise, share * temperature)) {
                    states[unit] ^= lane;
                    changed |= lane;
                    if !is_together {
                        values[unit] = flipped;
                    }
                }
            }
        }
        changed
    }

    fn cool(&mut self, shares: &[f32]) {
        shares.clone_into(&mut self.shares);
    }

    fn read(&self, states: &mut [u64]) {
        states.copy_from_slice(&self.chains.states);
    }
}
