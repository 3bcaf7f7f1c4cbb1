//! Anneals sixteen chains on the kernel for formulas, whose steps and transfers suit integers.

use std::collections::HashSet;

use ebmc_core::bits::ones;
use ebmc_core::graph::formula::{Moves, Terms};
use ebmc_core::graph::{Dynamics, Schedule};
use ebmc_core::model::Failure;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Stream;
use ebmc_engine::formula::{Evaluator, FormulaBlock, Incidence, every_unit, find_feasible, in_lane};
use ebmc_engine::{Pass, VALUE_LANES, Vector};
use rand::SeedableRng;

use super::best_states::BestStates;
use super::problem::Problem;
use super::search::{Findings, Round, Search, SearchMethod, next_length};
use super::state::{State, state_of};
use crate::plan::range_of_formulas;
use crate::sample::ConditionalExcursions;

const FIRST_SWEEPS: f64 = 100.0;
/// The most sweeps of the descent that ends an anneal.
const MAX_DESCENT: usize = 20;
/// About the work of a search for a feasible state that finds none.
const FAILED_SEARCH_CYCLES: f64 = 1e9;

/// What the searches share.
pub struct StepLayout<'s> {
    problem: &'s Problem<'s>,
    incidence: Incidence<'s>,
    moves: Moves,
    /// If no other method is there to cross between the feasible states. One chain makes them after each sweep.
    excursions: Option<ConditionalExcursions<'s>>,
    violation: Terms,
    pass: Pass,
    schedule: Schedule,
    sweep_cycles: f64,
}

impl<'s> StepLayout<'s> {
    /// `None` unless some unit is an integer.
    pub fn of(problem @ Problem { graph, .. }: &'s Problem) -> Option<Self> {
        graph.interval_layer()?;
        let terms = problem.terms();
        let moves = Moves::new(terms, &graph.layers);
        let excursions =
            if graph.is_discrete() { None } else { ConditionalExcursions::new(graph, terms, problem.simd) };
        let of_excursions = excursions.as_ref().map_or(0.0, |it| 4.0 * it.nanoseconds);
        Some(Self {
            problem,
            incidence: Incidence::new(graph, terms),
            violation: terms.violation(),
            pass: every_unit(graph),
            schedule: range_of_formulas(graph, terms, &moves),
            sweep_cycles: 1000.0 * graph.units() as f64 + 60.0 * terms.size() as f64 + of_excursions,
            excursions,
            moves,
        })
    }

    /// The last descent, which lets the reference judge the neighbours of the kept states. f64 may not tell them apart.
    pub fn polish(&self, best_states: &mut BestStates, cycles: f64) -> Result<(), Failure> {
        const MIN_CYCLES: f64 = 1e8;
        let Problem { graph, clamped, .. } = self.problem;
        let takes = |unit: usize, value: f64| {
            clamped[unit].is_none() && graph.kind_of(unit).interval().is_some_and(|it| it.has_value(value))
        };
        let mut left = cycles.max(MIN_CYCLES);
        let mut visited = HashSet::new();
        while let Some((_, state)) = best_states.kept.iter().find(|(_, state)| !visited.contains(state)).cloned() {
            let values: Vec<f64> = self.problem.values(&state).collect();
            for changes in (0..graph.units()).flat_map(|unit| self.incidence.shortest_moves(unit)) {
                left -= self.sweep_cycles / 4.0;
                if left < 0.0 {
                    return Ok(());
                }
                if changes.iter().all(|&(unit, change)| takes(unit, values[unit] + change)) {
                    let mut neighbour = values.clone();
                    changes.iter().for_each(|&(unit, change)| neighbour[unit] += change);
                    best_states.offer(&state_of(graph, neighbour.into_iter()), SearchMethod::Descent)?;
                }
            }
            visited.insert(state);
        }
        Ok(())
    }

    fn free(&self) -> Option<Vec<u16>> {
        let clamped = &self.problem.clamped[..self.problem.graph.units()];
        Some(clamped.iter().map(|state| if state.is_none() { u16::MAX } else { 0 }).collect())
    }

    /// Whether no other method can take the problem.
    fn is_alone(&self) -> bool {
        !self.problem.graph.is_discrete()
    }

    /// Adds the chains' states to `lowest`, which holds in order as many distinct states as the step keeps.
    fn note_lowest(&self, values: &[Vector], threshold: f64, lowest: &mut Vec<(f64, State)>) {
        let (energies, _) = Evaluator::new(self.problem.simd).evaluate(self.problem.terms(), values);
        for (lane, energy) in energies.into_iter().enumerate() {
            if energy < lowest.get(self.problem.keep - 1).map_or(threshold, |(last, _)| *last) {
                let visited = (energy, self.state_in(values, lane));
                if let Err(place) =
                    lowest.binary_search_by(|(own, state)| own.total_cmp(&energy).then(state.cmp(&visited.1)))
                {
                    lowest.insert(place, visited);
                    lowest.truncate(self.problem.keep);
                }
            }
        }
    }

    fn state_in(&self, values: &[Vector], lane: usize) -> State {
        let graph = self.problem.graph;
        state_of(graph, in_lane(graph, values, lane))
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
    fn start(&mut self, best: Option<&State>, findings: &mut Findings) -> Option<FormulaBlock<'s>> {
        let StepLayout { problem, incidence, moves, .. } = self.layout;
        let mut streams: Vec<Stream> = (0..VALUE_LANES).map(|_| Stream::from_rng(&mut self.rng)).collect();
        let values = match best {
            Some(best) => problem.in_every_lane(best),
            None => problem.in_every_lane(&self.feasible_state(&mut streams, findings)?),
        };
        Some(FormulaBlock::new(incidence, moves, problem.simd, values, self.layout.free(), &mut streams))
    }

    /// If it finds none, `findings` gets the nearest.
    fn feasible_state(&mut self, streams: &mut [Stream], findings: &mut Findings) -> Option<State> {
        let layout @ StepLayout { problem, moves, violation, .. } = self.layout;
        self.has_searched = true;
        let mut values = problem.in_every_lane(&problem.random_state(&mut self.rng));
        let chains = (&mut values[..], layout.free(), streams);
        let found = find_feasible(problem.simd, problem.graph, violation, moves, chains, &Unobserved).ok()?;
        if let Some(lane) = ones(found).next() {
            return Some(layout.state_in(&values, lane));
        }
        findings.cycles += FAILED_SEARCH_CYCLES;
        if layout.is_alone() {
            let (violations, _) = Evaluator::new(problem.simd).evaluate(violation, &values);
            let lane = (0..VALUE_LANES).min_by(|&a, &b| violations[a].total_cmp(&violations[b]))?;
            findings.nearest = Some((violations[lane], layout.state_in(&values, lane)));
        }
        None
    }

    /// Ends the anneal, and gives the local minimum below each chain.
    fn finish(&mut self, findings: &mut Findings) {
        let layout @ StepLayout { pass, sweep_cycles, .. } = self.layout;
        let Some(mut block) = self.block.take() else { return };
        for _ in 0..MAX_DESCENT {
            findings.cycles += 4.0 * sweep_cycles;
            if block.update(pass, Dynamics::Hopfield, 0.0) == 0 {
                break;
            }
        }
        findings.states.extend((0..VALUE_LANES).map(|lane| layout.state_in(block.values(), lane)));
    }
}

impl Search for StepAnnealing<'_> {
    fn is_ready(&self, best: Option<&State>) -> bool {
        best.is_some() || !self.has_searched || self.block.is_some() || self.layout.is_alone()
    }

    fn advance(&mut self, round: &Round) -> Findings {
        let layout @ StepLayout { problem, pass, schedule, sweep_cycles, .. } = self.layout;
        let mut findings = Findings::default();
        if self.block.is_none() {
            self.block = self.start(round.best, &mut findings);
            self.sweep = 0;
            self.sweeps = next_length(self.sweeps as f64, round.horizon / sweep_cycles).max(FIRST_SWEEPS) as usize;
        }
        let Some(block) = &mut self.block else { return findings };
        let mut visited = Vec::new();
        while findings.cycles < round.cycles && self.sweep < self.sweeps {
            let temperature = schedule.at(self.sweep, self.sweeps);
            block.update(pass, Dynamics::Metropolis, temperature);
            if let Some(excursions) = &layout.excursions {
                let mut values = block.values().to_vec();
                let is_free = |unit: u32| problem.clamped[unit as usize].is_none();
                excursions.make(&mut values, self.sweep % VALUE_LANES, is_free, temperature, &mut self.rng);
                block.write(values);
            }
            self.sweep += 1;
            findings.cycles += sweep_cycles;
            if problem.keep > 1 && layout.is_alone() {
                layout.note_lowest(block.values(), round.threshold, &mut visited);
            }
        }
        findings.states.extend(visited.into_iter().map(|(_, state)| state));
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
