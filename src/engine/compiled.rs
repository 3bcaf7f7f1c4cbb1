//! A model of spins and bits, compiled for one kernel.

#[cfg(test)]
use super::Flaw;
use super::{Chains, Kernel, Measurement, Sampler, Scale, SimdLevel, Start, Strip};
use super::{colours, dense, lanes, measure, reference, sliced};
use crate::graph::Patterns;
use crate::model::BitForm;

/// Whether the kernels sum this model's fields without rounding, and so find every tie.
pub fn is_exact(form: &BitForm) -> bool {
    Scale::of(form).rounding.is_none()
}

pub fn is_measured_in_place(form: &BitForm) -> bool {
    Scale::of(form).is_measured_in_place(form)
}

enum Weights<'m> {
    Lanes(lanes::Rows),
    Sliced(sliced::Ballots),
    Colours(colours::Neighbours),
    Overlaps(&'m Patterns),
    Dense(dense::Panels<Strip>),
    Shorts(dense::Panels<dense::Shorts>),
    Reference,
    #[cfg(test)]
    Flawed(Flaw),
}

/// The kernels that hold each unit as a bit.
pub struct Engine<'m> {
    pub form: &'m BitForm<'m>,
    pub(super) scale: Scale,
    weights: Weights<'m>,
    pub(super) simd: SimdLevel,
}

impl<'m> Engine<'m> {
    pub fn compile(form: &'m BitForm<'m>, kernel: Kernel, simd: SimdLevel) -> Self {
        let scale = match kernel {
            Kernel::Overlaps => Scale::whole(2.0 / form.units() as f64),
            Kernel::Sliced => Scale::whole(1.0),
            _ => Scale::of(form),
        };
        let weights = match kernel {
            Kernel::SparseRows => Weights::Lanes(lanes::Rows::new(form, &scale, true)),
            Kernel::Sliced => Weights::Sliced(sliced::Ballots::new(form, simd)),
            Kernel::Colours => Weights::Colours(colours::Neighbours::new(form, &scale)),
            Kernel::Overlaps => Weights::Overlaps(form.model.hebbian_patterns().expect("the planner has seen them")),
            Kernel::SmallMatrix => Weights::Lanes(lanes::Rows::new(form, &scale, false)),
            Kernel::KeptFields if scale.fits_shorts => Weights::Shorts(dense::Panels::new(form, &scale)),
            Kernel::KeptFields => Weights::Dense(dense::Panels::new(form, &scale)),
            Kernel::ValueRows | Kernel::ValueTiles => unreachable!("these hold values, not bits"),
            Kernel::Reference => Weights::Reference,
            #[cfg(test)]
            Kernel::Flawed(flaw) => Weights::Flawed(flaw),
        };
        Self { form, scale, weights, simd }
    }

    /// The sign of a gap that f32 left in doubt.
    #[cold]
    #[inline(never)]
    pub(super) fn exact_sign(&self, unit: usize, is_on: &dyn Fn(usize) -> bool) -> f32 {
        let field = self.form.field(unit, |other| self.form.kinds[other].value(is_on(other)).into());
        if field == 0.0 { 0.0 } else { field.signum() as f32 }
    }
}

impl Sampler for Engine<'_> {
    type Word = u64;

    fn start(&self, start: Start) -> Box<dyn Chains + '_> {
        match &self.weights {
            Weights::Lanes(rows) => lanes::start(self, rows, start),
            Weights::Sliced(ballots) => Box::new(ballots.start(start)),
            Weights::Colours(neighbours) => Box::new(colours::ColourChains::new(self, neighbours, start)),
            Weights::Overlaps(patterns) => lanes::start_on_overlaps(self, patterns, start),
            Weights::Dense(panels) => Box::new(dense::DenseChains::new(self, panels, start)),
            Weights::Shorts(panels) => Box::new(dense::DenseChains::new(self, panels, start)),
            _ => Box::new(reference::ReferenceChains {
                form: self.form,
                chains: start,
                shares: Vec::new(),
                #[cfg(test)]
                flaw: if let Weights::Flawed(flaw) = self.weights { Some(flaw) } else { None },
            }),
        }
    }

    fn measure(&self, states: &[u64], chains: usize) -> Vec<Measurement> {
        match &self.weights {
            Weights::Sliced(ballots) => ballots.measure(self.form, states, chains),
            Weights::Overlaps(patterns) => lanes::overlaps::measure(patterns, self.form.model.constant, states, chains),
            _ => measure::measure(self.simd, self.form, states, chains),
        }
    }

    fn field_error(&self) -> f64 {
        self.scale.likely_error()
    }
}
