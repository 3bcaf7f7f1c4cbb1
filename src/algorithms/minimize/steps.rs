//! Anneals sixteen chains on the kernel for formulas, whose steps and transfers suit integers.

use ebmc_core::bits::ones;
use ebmc_core::graph::formula::{Moves, Terms};
use ebmc_core::graph::{Dynamics, Schedule};
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Stream;
use ebmc_engine::formula::{FormulaBlock, Incidence, every_unit, find_feasible};
use ebmc_engine::{Pass, VALUE_LANES, Vector};
use rand::SeedableRng;

use super::problem::{Problem, State};
use super::search::{Findings, Round, Search, next_length};
use crate::plan::range_of_formulas;

const FIRST_SWEEPS: f64 = 100.0;
/// The most sweeps of the descent that ends an anneal.
const MAX_DESCENT: usize = 20;

/// What the searches share.
pub struct StepLayout<'s> {
    problem: &'s Problem<'s>,
    incidence: Incidence<'s>,
    moves: Moves,
    violation: Terms,
    pass: Pass,
    schedule: Schedule,
    sweep_cycles: f64,
}

impl<'s> StepLayout<'s> {
    /// `None` unless some unit is an integer.
    pub fn of(problem @ Problem { graph, .. }: &'s Problem) -> Option<Self> {
        graph.layers.iter().find(|layer| layer.kind.interval().is_some())?;
        let terms = problem.terms();
        let moves = Moves::new(terms, &graph.layers);
        Some(Self {
            problem,
            incidence: Incidence::new(graph, terms),
            violation: terms.violation(),
            pass: every_unit(graph),
            schedule: range_of_formulas(graph, terms, &moves),
            sweep_cycles: 1000.0 * graph.units() as f64 + 60.0 * terms.size() as f64,
            moves,
        })
    }

    fn free(&self) -> Option<Vec<u16>> {
        Some(self.problem.clamped.iter().map(|state| if state.is_none() { u16::MAX } else { 0 }).collect())
    }
}

pub struct StepAnnealing<'s> {
    layout: &'s StepLayout<'s>,
    rng: Stream,
    /// The chains of the anneal that is under way, and its sweeps so far and in all.
    block: Option<FormulaBlock<'s>>,
    sweep: usize,
    sweeps: usize,
    /// Whether it has looked for feasible states of its own.
    has_searched: bool,
}

impl<'s> StepAnnealing<'s> {
    pub fn new(layout: &'s StepLayout, rng: Stream) -> Self {
        Self { layout, rng, block: None, sweep: 0, sweeps: 0, has_searched: false }
    }

    /// Chains in the best state if there is one, which the first temperatures make them forget.
    fn start(&mut self, best: Option<&State>) -> Option<FormulaBlock<'s>> {
        let StepLayout { problem, incidence, moves, violation, .. } = self.layout;
        let mut streams: Vec<Stream> = (0..VALUE_LANES).map(|_| Stream::from_rng(&mut self.rng)).collect();
        let mut values = problem.in_every_lane(&best.cloned().unwrap_or_else(|| problem.random_state(&mut self.rng)));
        let chains = (&mut values[..], self.layout.free(), &mut streams[..]);
        self.has_searched = true;
        let found = find_feasible(problem.simd, problem.graph, violation, moves, chains, &Unobserved).ok()?;
        let lane = ones(found).next()?;
        let values = values.into_iter().map(|values| Vector([values.0[lane]; VALUE_LANES])).collect();
        Some(FormulaBlock::new(incidence, moves, problem.simd, values, self.layout.free(), &mut streams))
    }

    /// Ends the anneal, and gives the local minimum below each chain.
    fn finish(&mut self, findings: &mut Findings) {
        let StepLayout { problem, pass, sweep_cycles, .. } = self.layout;
        let Some(mut block) = self.block.take() else { return };
        for _ in 0..MAX_DESCENT {
            findings.cycles += 4.0 * sweep_cycles;
            if block.update(pass, Dynamics::Hopfield, 0.0) == 0 {
                break;
            }
        }
        let state = |lane: usize| problem.state(block.values().iter().map(|values| values.0[lane]));
        findings.states.extend((0..VALUE_LANES).map(state));
    }
}

impl Search for StepAnnealing<'_> {
    fn is_ready(&self, best: Option<&State>) -> bool {
        best.is_some() || !self.has_searched || self.block.is_some()
    }

    fn advance(&mut self, round: &Round) -> Findings {
        let StepLayout { pass, schedule, sweep_cycles, .. } = self.layout;
        let mut findings = Findings::default();
        if self.block.is_none() {
            self.block = self.start(round.best);
            self.sweep = 0;
            self.sweeps = next_length(self.sweeps as f64, round.horizon / sweep_cycles).max(FIRST_SWEEPS) as usize;
        }
        let Some(block) = &mut self.block else { return Findings { cycles: round.cycles, ..findings } };
        while findings.cycles < round.cycles && self.sweep < self.sweeps {
            block.update(pass, Dynamics::Metropolis, schedule.at(self.sweep, self.sweeps));
            self.sweep += 1;
            findings.cycles += sweep_cycles;
        }
        if self.sweep == self.sweeps {
            self.finish(&mut findings);
        }
        findings
    }

    fn conclude(&mut self, _: Option<&State>) -> Findings {
        let mut findings = Findings::default();
        self.finish(&mut findings);
        findings
    }
}
