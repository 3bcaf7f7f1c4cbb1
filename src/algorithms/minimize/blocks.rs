//! Large-neighbourhood search: it takes one block of the best state after another to its lowest energy, by elimination.

use std::sync::OnceLock;

use ebmc_core::observer::Unobserved;
use ebmc_core::random::Stream;
use rand::{RngExt, SeedableRng};

use super::problem::{Generator, Problem};
use super::search::{Findings, Round, Search};
use super::state::State;
use crate::factors::{Blocks, Elimination, EliminationPlan};

/// The links that a variable may have to a block that it joins. Few give a large block that is nearly a tree.
const MAX_LINKS: [usize; 3] = [1, 2, usize::MAX];
/// A block's elimination may take this many times as long as setting it up.
const ELIMINATION_RATIO: f64 = 3.0;
const MAX_SIZE: f64 = 2000.0;

pub struct BlockSearch<'b> {
    problem: &'b Problem<'b>,
    blocks: &'b OnceLock<Blocks>,
    rng: Generator,
    /// For each of [`MAX_LINKS`], about the largest block that can be eliminated.
    sizes: [f64; 3],
    /// The best state when it last looked, and the one that it has made of that.
    adopted: State,
    state: State,
}

impl<'b> BlockSearch<'b> {
    pub fn new(problem: &'b Problem, blocks: &'b OnceLock<Blocks>, mut stream: Stream) -> Self {
        let rng = Generator::from_rng(&mut stream);
        Self { problem, blocks, rng, sizes: [8.0; 3], adopted: State::new(), state: State::new() }
    }

    /// Returns the cycles that it took.
    fn minimize_block(&mut self, blocks: &Blocks) -> f64 {
        let kind = self.rng.random_range(0..MAX_LINKS.len());
        let size = &mut self.sizes[kind];
        let block = blocks.grow(*size as usize, MAX_LINKS[kind], |_| true, &mut self.rng);
        let setup = blocks.nanoseconds(block.len());
        let Some(mut part) = blocks.given(&block, &self.state) else { return 4.0 * setup };
        // Ties are broken at random, so that the search drifts across plateaus.
        part.add_noise(self.problem.resolution.negligible().min(1.0) / MAX_SIZE, &mut self.rng);
        let limit = ELIMINATION_RATIO * setup;
        let Some(plan) = EliminationPlan::by_heuristics(&part, limit).filter(|plan| plan.nanoseconds() <= limit) else {
            *size = (0.8 * *size).max(1.0);
            return 4.0 * setup;
        };
        *size = (1.1 * *size).min(MAX_SIZE).min(1.5 * block.len() as f64 + 1.0);
        let nanoseconds = setup + plan.nanoseconds();
        if let Ok(elimination) = Elimination::minimizing(&plan.into_tree(), self.problem.simd, &Unobserved)
            && let (particles, _) = elimination.lowest_states(1)
            && particles.count > 0
        {
            particles.write(0, &mut self.state);
        }
        4.0 * nanoseconds
    }
}

impl Search for BlockSearch<'_> {
    fn is_ready(&self, best: Option<&State>) -> bool {
        best.is_some() && self.blocks.get().is_some_and(|blocks| blocks.graph.variable_count() > 0)
    }

    fn advance(&mut self, round: &Round) -> Findings {
        let (Some(blocks), Some(best)) = (self.blocks.get(), round.best) else { return Findings::default() };
        if *best != self.adopted {
            self.adopted.clone_from(best);
            self.state.clone_from(best);
        }
        let mut cycles = 0.0;
        while cycles < round.cycles {
            cycles += self.minimize_block(blocks);
        }
        Findings { cycles, states: vec![self.state.clone()], nearest: None }
    }
}
