//! Finds a real unit that has run off to infinity, or would in time. The state then gets a fault in which it has.

use ebmc_core::limits::REAL_VALUE;

use super::evaluate::Evaluator;
use super::incidence::Incidence;
use super::lanes::Lanes;
use super::state::BlockState;
use super::steps::Stepper;
use crate::SimdLevel;

const PROBE: f64 = 2.0 * REAL_VALUE;

pub fn check_values(incidence: &Incidence, state: &mut BlockState) {
    for &unit in &incidence.unbounded {
        let is_far = Lanes::of(&state.values[unit]).test(|value| value.abs() > REAL_VALUE);
        if is_far.any() {
            state.record_fault(is_far.bits());
        }
    }
}

/// Whether exp(-ΔE / T) has fallen no faster than 1 / x, on the way from this distance to the probe.
fn is_unconfined(delta_energy: Lanes, distance: Lanes, temperature: f64) -> Lanes {
    delta_energy.test_with(distance, |delta, distance| delta <= temperature * (PROBE / distance.max(1.0)).ln())
}

/// Takes each unit far out on its own.
pub fn check_axes(
    incidence: &Incidence,
    stepper: &Stepper,
    state: &mut BlockState,
    is_free: impl Fn(usize) -> Lanes,
    temperature: f64,
) {
    let mut fault = state.fault.take();
    for (&unit, sign) in incidence.unbounded.iter().flat_map(|unit| [(unit, 1.0), (unit, -1.0)]) {
        let distance = Lanes::of(&state.values[unit]).abs();
        let delta_energy = stepper.propose(state, &[(unit, sign)], Lanes::splat(PROBE), is_free(unit));
        let lanes = is_unconfined(delta_energy, distance, temperature) * delta_energy.test(f64::is_finite);
        // An energy may overflow so far out, and that is no fault.
        state.fault = None;
        state.record_fault(lanes.bits());
        fault = fault.or(state.fault.take());
        state.settle(Lanes::ZERO);
    }
    state.fault = fault;
}

/// Takes them all far out together, in the direction in which each chain has gone.
pub fn check_ray(
    incidence: &Incidence,
    simd: SimdLevel,
    state: &mut BlockState,
    is_free: impl Fn(usize) -> Lanes,
    temperature: f64,
) {
    let offset = |unit: usize| {
        let ends = incidence.kinds[unit].interval().into_iter().flat_map(|interval| interval.ends());
        let origin: f64 = ends.filter(|end| end.is_finite()).sum();
        (Lanes::of(&state.values[unit]) - Lanes::splat(origin)) * is_free(unit)
    };
    let largest =
        incidence.unbounded.iter().fold(Lanes::ZERO, |largest, &unit| largest.zip(offset(unit).abs(), f64::max));
    let stretch = largest.map(|largest| if largest > 0.0 { PROBE / largest } else { 0.0 });
    let mut far = state.values.clone();
    for &unit in &incidence.unbounded {
        far[unit] = (Lanes::of(&far[unit]) + offset(unit) * stretch).narrowed();
    }
    let mut evaluator = Evaluator::new(simd);
    let (here, _) = evaluator.evaluate(incidence.terms, &state.values);
    let (there, feasible) = evaluator.evaluate(incidence.terms, &far);
    let lanes = is_unconfined(Lanes(there) - Lanes(here), largest, temperature).bits() & feasible & stretch.bits();
    std::mem::swap(&mut state.values, &mut far);
    state.record_fault(lanes);
    state.values = far;
}
