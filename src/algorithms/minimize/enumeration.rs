//! Tries every state. The sorted terms rule out most of them in f64, and the reference judges those that are left.

use ebmc_core::bits::{low_bits, ones};
use ebmc_core::graph::formula::Terms;
use ebmc_core::model::Failure;
use ebmc_core::precise::Precise;
use ebmc_engine::formula::Evaluator;
use ebmc_engine::{VALUE_LANES, Vector};

use super::archive::Archive;
use super::problem::{Problem, State};
use super::search::Method;
use crate::exact::{StateTree, Visit};

pub struct Enumeration<'p> {
    problem: &'p Problem<'p>,
    terms: &'p Terms,
    tree: StateTree<'p>,
    /// The cycles that the reference takes for one state.
    judging_cost: f64,
}

/// One run through the states.
struct Pass<'r, 'a> {
    enumeration: &'r Enumeration<'r>,
    archive: &'r mut Archive<'a>,
    evaluator: Evaluator,
    /// A state whose terms come to this or more cannot be kept.
    ceiling: f64,
    /// The two lowest energies that the judged states could have, within the reference's errors.
    floors: Vec<(Precise, State)>,
    cycles: f64,
}

impl<'p> Enumeration<'p> {
    pub fn new(problem: &'p Problem) -> Self {
        let (graph, terms) = (problem.graph, problem.screening_terms());
        let tree = StateTree::new(graph, terms, |unit| problem.clamped[unit].map(f32::from));
        let written = graph.formulas.general().map_or(0, |general| general.written.size());
        let judging_cost = 1000.0 + 100.0 * (written + graph.slots()) as f64 + 10.0 * graph.weights();
        Self { problem, terms, tree, judging_cost }
    }

    /// In cycles. Past `limit`, it may be too low.
    pub fn cost(&self, limit: f64) -> f64 {
        let (nanoseconds, states) = self.tree.nanoseconds(self.terms, self.terms.size(), limit / 4.0);
        let judged = if self.problem.graph.formulas.has_wide_arguments { states } else { 0.0 };
        4.0 * nanoseconds + judged * self.judging_cost
    }

    /// Offers the lowest of the feasible states. Returns false if that proves nothing: because `cost` was far too low
    /// an estimate, or because even the reference cannot tell which is lowest.
    pub fn run(&self, cost: f64, archive: &mut Archive) -> Result<bool, Failure> {
        const CYCLES_PER_PULSE: f64 = 1e8;
        let units = self.problem.graph.units();
        let per_state = 100.0 + (self.terms.size() + 8 * units) as f64;
        let evaluator = Evaluator::new(self.problem.simd);
        let mut pass = Pass { enumeration: self, archive, evaluator, ceiling: 0.0, floors: Vec::new(), cycles: 0.0 };
        pass.update_ceiling();
        let (mut batch, mut filled) = (vec![Vector::ZERO; units], 0);
        let visited = self.tree.for_each(&[], units, |visit| {
            if let Visit::Path { values, .. } = visit {
                pass.cycles += per_state;
                batch.iter_mut().zip(values).for_each(|(lanes, &value)| lanes.0[filled] = value);
                filled = (filled + 1) % VALUE_LANES;
                if filled == 0 {
                    pass.screen(&batch, VALUE_LANES).map_err(Some)?;
                }
            } else {
                pass.cycles += CYCLES_PER_PULSE;
            }
            if pass.cycles < 4.0 * cost + 4.0 * CYCLES_PER_PULSE { Ok(()) } else { Err(None) }
        });
        match visited {
            Ok(()) => pass.screen(&batch, filled).map(|()| pass.is_beyond_doubt()),
            Err(failure) => failure.map_or(Ok(false), Err),
        }
    }
}

impl Pass<'_, '_> {
    fn update_ceiling(&mut self) {
        let Enumeration { problem, terms, .. } = self.enumeration;
        let Some((_, last)) = self.archive.kept.get(problem.keep - 1) else { return self.ceiling = f64::INFINITY };
        let energy = self.evaluator.evaluate(terms, &problem.in_every_lane(last)).0[0];
        self.ceiling = if problem.graph.formulas.has_wide_arguments {
            f64::INFINITY
        } else if problem.is_resolved() {
            energy - problem.resolution.tie(energy)
        } else {
            energy + 4.0 * problem.resolution.rounding()
        };
    }

    fn screen(&mut self, batch: &[Vector], filled: usize) -> Result<(), Failure> {
        let (energies, feasible) = self.evaluator.evaluate(self.enumeration.terms, batch);
        for lane in ones(feasible & low_bits(filled)) {
            if energies[lane] < self.ceiling || !energies[lane].is_finite() {
                self.judge(batch.iter().map(|values| values.0[lane] as u16).collect())?;
            }
        }
        Ok(())
    }

    fn judge(&mut self, state: State) -> Result<(), Failure> {
        self.cycles += self.enumeration.judging_cost;
        let gains = self.archive.gains;
        let Some(energy) = self.archive.offer(&state, Method::Enumeration)? else { return Ok(()) };
        if self.archive.gains > gains {
            self.update_ceiling();
        }
        let floor = energy - Precise::exactly(energy.error);
        self.floors.insert(self.floors.partition_point(|(other, _)| *other <= floor), (floor, state));
        self.floors.truncate(2);
        Ok(())
    }

    /// Whether no other state could be lower than the best, by a difference that counts.
    fn is_beyond_doubt(&self) -> bool {
        let problem = self.enumeration.problem;
        if problem.is_resolved() {
            return true;
        }
        let Some((best, best_state)) = self.archive.kept.first() else { return true };
        let resolution = problem.resolution;
        let allowed =
            if resolution.is_wide() { resolution.negligible() } else { resolution.negligible_beside_huge_terms() };
        let mut rivals = self.floors.iter().filter(|(_, state)| state != best_state);
        problem.model.keeps_every_term() && rivals.all(|&(floor, _)| (*best - floor).value() + best.error <= allowed)
    }
}
