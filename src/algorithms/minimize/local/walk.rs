//! A chain on its way: its best states, and the weights of the constraints, which rise while they are broken.

use ebmc_core::random::Stream;
use ebmc_engine::incremental::{Chain, Change, Effect, SearchLayout};
use rand::{RngExt, SeedableRng};

use super::best_visited::{BestVisited, score};
use super::neighbourhood::{Move, Neighbourhood, below, pick};
use crate::minimize::problem::{Generator, Problem};
use crate::minimize::search::StateScore;
use crate::minimize::state::State;

/// The most that the penalty can weigh, as a multiple of the typical cost of a move.
const MAX_MULTIPLIER: f64 = 1e4;

pub struct Walk<'w> {
    pub problem: &'w Problem<'w>,
    pub neighbourhood: &'w Neighbourhood,
    pub chain: Chain<'w>,
    pub rng: Generator,
    pub visited: BestVisited,
    /// The typical size of a move's cost, against which all else is measured, so that no result depends on units.
    pub scale: f64,
    /// A cost up to this is only rounding.
    pub tie: f64,
    /// A move's cost is its ΔE, plus this times its change in the penalty.
    pub multiplier: f64,
    /// The most that the multiplier may be in this run or anneal, and whether it has got there.
    ceiling: f64,
    is_at_ceiling: bool,
    /// Whether there is both an energy and a penalty to weigh.
    is_balancing: bool,
    /// The constraints whose weights are above their first, and how often any has been raised since they last shrank.
    raised: Vec<u32>,
    raises: f64,
}

impl<'w> Walk<'w> {
    pub fn new(
        problem: &'w Problem,
        layout: &'w SearchLayout,
        neighbourhood: &'w Neighbourhood,
        worker: usize,
        mut stream: Stream,
    ) -> Self {
        const SAMPLED_MOVES: usize = 200;
        let mut rng = Generator::from_rng(&mut stream);
        let state = problem.start_of(worker).cloned().unwrap_or_else(|| problem.random_state(&mut rng));
        let mut chain = Chain::new(layout, &state);
        let mut visited = BestVisited::new(&state, problem.keep);
        let mut changes = Vec::new();
        visited.note(&mut chain, []);
        let sampled = neighbourhood.kinds.iter().take(2).cycle().take(SAMPLED_MOVES).filter_map(|&kind| {
            let unit = pick(&mut rng, &neighbourhood.free)? as usize;
            let size = neighbourhood.draw(kind, unit, &mut chain, &mut rng, &mut changes)?.energy.abs();
            // One state of a small model may be far from typical.
            if problem.starts.is_empty() {
                chain.make(&changes);
                visited.note(&mut chain, changes.iter().copied());
            }
            size.is_normal().then_some(size)
        });
        let (count, total) = sampled.fold((0.0, 0.0), |(count, total), size| (count + 1.0, total + size));
        let terms = problem.terms();
        let scale = [total / count, terms.largest_weight()]
            .into_iter()
            .find(|size| size.is_normal() && terms.has_energy())
            .unwrap_or(1.0);
        let is_balancing = terms.has_energy() && terms.has_constraints();
        Self {
            problem,
            neighbourhood,
            chain,
            rng,
            visited,
            scale,
            tie: (1e-12 * scale).min(terms.resolution.negligible_beside_huge_terms()),
            multiplier: scale,
            ceiling: MAX_MULTIPLIER * scale,
            is_at_ceiling: false,
            is_balancing,
            raised: Vec::new(),
            raises: 0.0,
        }
    }

    /// What rounding leaves of 0 is 0.
    #[inline(always)]
    pub fn cost(&self, Effect { energy, penalty }: Effect) -> f64 {
        let cost = if self.chain.layout.is_soft { self.scale * penalty } else { energy + self.multiplier * penalty };
        if cost.abs() <= self.tie { 0.0 } else { cost }
    }

    #[inline(always)]
    pub fn make(&mut self, changes: &[Change]) {
        self.chain.make(changes);
        self.visited.note(&mut self.chain, changes.iter().copied());
    }

    #[inline(always)]
    pub fn score(&self) -> StateScore {
        score(&self.chain)
    }

    /// This also clears the rounding that the chain has built up.
    pub fn jump(&mut self, state: State) {
        self.chain.reset(state.clone());
        self.visited.note(&mut self.chain, state.into_iter().enumerate());
    }

    /// Makes this many moves, whatever they cost.
    pub fn perturb(&mut self, count: usize) {
        let mut changes = Vec::new();
        for &kind in self.neighbourhood.kinds.iter().take(2).cycle().take(count) {
            let unit = self.neighbourhood.free[below(&mut self.rng, self.neighbourhood.free.len())] as usize;
            if self.neighbourhood.draw(kind, unit, &mut self.chain, &mut self.rng, &mut changes).is_some() {
                self.make(&changes);
            }
        }
    }

    /// Makes random moves that go downhill, until few do.
    pub fn descend(&mut self) {
        const MAX_SWEEPS: usize = 20;
        let neighbourhood = self.neighbourhood;
        let mut changes = Vec::new();
        for _ in 0..MAX_SWEEPS {
            let mut made = 0;
            for unit in neighbourhood.free.iter().map(|&unit| unit as usize) {
                let kind = if neighbourhood.choices[unit] > 0 { Move::Change } else { Move::Exchange };
                if neighbourhood
                    .draw(kind, unit, &mut self.chain, &mut self.rng, &mut changes)
                    .is_some_and(|effect| self.cost(effect) < 0.0)
                {
                    self.make(&changes);
                    made += 1;
                }
            }
            if made <= neighbourhood.free.len() / 50 {
                break;
            }
        }
    }

    /// Gives the penalty more weight if over `tolerated` constraints are broken, and otherwise less.
    #[inline(always)]
    pub fn balance(&mut self, tolerated: f64, factor: f64) {
        if self.is_balancing {
            let factor = if self.chain.broken().len() as f64 > tolerated { factor } else { factor.recip() };
            self.multiplier = (self.multiplier * factor).clamp(1e-6 * self.scale, self.ceiling);
            self.is_at_ceiling |= self.multiplier == self.ceiling;
        }
    }

    /// Call before each run or anneal. An equation with large coefficients seldom holds, so its penalty comes to
    /// outweigh the energy altogether. Once a state is known to meet it, most runs keep the penalty low.
    pub fn draw_ceiling(&mut self) {
        let is_outweighed = std::mem::take(&mut self.is_at_ceiling) && self.visited.is_feasible();
        let is_low = is_outweighed && self.rng.random_bool(0.85);
        self.ceiling = self.scale * if is_low { 0.2 * 100f64.powf(self.rng.random()) } else { MAX_MULTIPLIER };
        self.multiplier = self.multiplier.min(self.ceiling);
    }

    /// Adds `step` times its first weight to that of each broken constraint, or of a sample of them. Once that has been
    /// done `memory` times, every weight goes half of the way back.
    pub fn raise_weights(&mut self, step: f64, memory: f64) {
        const MAX_RAISED: usize = 64;
        let first_weights = &self.chain.layout.weights;
        let chain = &mut self.chain;
        let count = chain.broken().len();
        for index in 0..count.min(MAX_RAISED) {
            let constraint = chain.broken()[if count > MAX_RAISED { below(&mut self.rng, count) } else { index }];
            let weight = chain.weight(constraint);
            let first = first_weights[constraint as usize];
            if weight == first {
                self.raised.push(constraint);
            }
            chain.set_weight(constraint, weight + step * first);
        }
        self.raises += 1.0;
        if self.raises >= memory {
            self.raises = 0.0;
            self.raised.retain(|&constraint| {
                let first = first_weights[constraint as usize];
                let excess = (chain.weight(constraint) - first) / 2.0;
                let stays_raised = excess >= step * first / 4.0;
                chain.set_weight(constraint, first + if stays_raised { excess } else { 0.0 });
                stays_raised
            });
        }
    }
}
