//! Energies that no feasible state is below. None of them has the model's constant.

use ebmc_core::graph::Graph;
use ebmc_core::graph::formula::Terms;
use ebmc_core::model::Failure;
use ebmc_core::observer::Unobserved;
use ebmc_core::precise::CompensatedSum;

use super::problem::Problem;
use super::state::State;
use crate::factors::{Elimination, EliminationPlan, FactorGraph, Limits};

/// The most that the messages of a proof or a bound may take.
pub const MAX_BYTES: f64 = 1e9;
/// The shares of a bound's work that go to the multipliers, to shifting costs, to the order, to the mini-buckets and to
/// the beam.
const SHARES: [f64; 5] = [0.25, 0.2, 0.1, 0.3, 0.15];
const MAX_MULTIPLIER_STEPS: usize = 2000;
const MAX_SHIFTING_SWEEPS: usize = 1000;
const BEAM_NANOSECONDS_PER_VARIABLE: f64 = 300.0;
/// Shifting a cost a thousand times leaves it right to this fraction.
const ROUNDING: f64 = 1e-12;

#[derive(Clone, Copy)]
pub struct Bound {
    pub energy: f64,
    /// How far rounding may have raised it.
    pub rounding: f64,
}

impl Bound {
    /// As if every term could be at its lowest.
    pub fn of_terms(graph: &Graph, terms: &Terms) -> Self {
        let lowest = (terms.polynomial.iter().map(|term| term.bounds(&graph.layers).low))
            .chain(terms.lookups.iter().map(|term| term.bounds.low))
            .chain(terms.sums.iter().map(|sum| sum.lowest_energy()))
            .chain(terms.outputs.iter().map(|&output| terms.general.bounds(output).low));
        Self { energy: CompensatedSum::of(lowest).value(), rounding: terms.resolution.rounding() }
    }

    /// From mini-buckets, in about this many cycles. Also gives the lowest states that a beam search finds under their
    /// guidance, which may break a long sum's range. `goal` is the energy of some feasible state.
    pub fn of_mini_buckets(
        problem: &Problem,
        factors: &FactorGraph,
        goal: Option<f64>,
        cycles: f64,
    ) -> Result<Option<(Self, Vec<State>)>, Failure> {
        let [multipliers, shifting, order, buckets, beam] = SHARES.map(|share| share * cycles / 4.0);
        let factors = factors.clone().with_short_sums_as_tables();
        let shifting = shifting + if factors.has_sums() { 0.0 } else { multipliers };
        let steps = ((multipliers / factors.sweep_nanoseconds()) as usize).min(MAX_MULTIPLIER_STEPS);
        let goal = goal.unwrap_or_else(|| factors.magnitude());
        let Some(mut relaxed) = factors.without_sums(goal, steps) else { return Ok(None) };
        let rounding = ROUNDING * relaxed.magnitude().max(problem.resolution.total());
        relaxed.shift_costs(((shifting / relaxed.sweep_nanoseconds()) as usize).min(MAX_SHIFTING_SWEEPS));
        let variables = relaxed.variable_count().max(1) as f64;
        // Each variable of each state in the beam is held until the end.
        let width = (beam / BEAM_NANOSECONDS_PER_VARIABLE).min(MAX_BYTES / 32.0) / variables;
        let plan =
            EliminationPlan::approximate(relaxed, order).resized(Limits { nanoseconds: buckets, bytes: MAX_BYTES });
        let width = if plan.is_exact() { problem.keep } else { (width as usize).max(1) };
        let elimination = Elimination::minimizing(&plan.into_tree(), problem.simd, &Unobserved)?;
        let (particles, energy) = elimination.lowest_states(width);
        let states =
            (0..particles.count.min(problem.keep)).map(|particle| particles.state(particle, problem.clamped.len()));
        Ok(Some((Self { energy, rounding }, states.collect())))
    }

    pub fn floor(self) -> f64 {
        self.energy - self.rounding
    }
}
