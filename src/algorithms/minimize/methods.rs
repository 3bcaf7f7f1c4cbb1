//! Which methods suit a problem, by its structure.

use std::sync::OnceLock;

use ebmc_core::model::Model;
use ebmc_core::random::Stream;
use ebmc_engine::Workload;
use ebmc_engine::incremental::SearchLayout;
use rayon::prelude::*;

use super::annealer::Annealer;
use super::blocks::BlockSearch;
use super::ising::Reduced;
use super::local::{Annealing, Lagrangian, Neighbourhood, Tabu, Tactics, Walk};
use super::population::Population;
use super::portfolio::{Contender, Portfolio};
use super::problem::Problem;
use super::search::{Search, SearchMethod};
use super::steps::{StepAnnealing, StepLayout};
use super::tour::{IteratedSearch, TourProblem};
use crate::factors::Blocks;

/// Beside a method that is made for its structure, a model of more weights than this is not also searched by one chain.
const MAX_WEIGHTS_OF_EXTRA_SEARCH: f64 = 3e6;

/// What the searches of a problem share.
pub struct Methods<'m> {
    problem: &'m Problem<'m>,
    pub reduced: Option<Reduced>,
    tour: Option<TourProblem>,
    pub steps: Option<StepLayout<'m>>,
    /// `None` if a method that is made for the problem is enough, or some unit's values are too many to list.
    pub local: Option<(SearchLayout<'m>, Neighbourhood)>,
    soft_layout: Option<SearchLayout<'m>>,
    /// The proof makes them, once that is worth its time.
    pub blocks: OnceLock<Blocks>,
}

impl<'m> Methods<'m> {
    pub fn new(problem @ Problem { graph, keep, simd, .. }: &'m Problem) -> Self {
        let reduced = Reduced::of(problem);
        let tour = TourProblem::of(problem);
        let steps = StepLayout::of(problem);
        let mut methods =
            Self { problem, reduced, tour, steps, local: None, soft_layout: None, blocks: OnceLock::new() };
        let is_large = methods.annealed_model().is_some() && graph.weights() > MAX_WEIGHTS_OF_EXTRA_SEARCH;
        let is_solved = methods.reduced.as_ref().is_some_and(|reduced| reduced.model.is_none());
        if graph.is_discrete() && (*keep > 1 || !(is_large || is_solved || methods.tour.is_some())) {
            (methods.local, methods.soft_layout) = rayon::join(
                || Some((SearchLayout::new(graph, problem.terms(), *simd), Neighbourhood::new(problem))),
                || SearchLayout::with_soft_clauses(graph, problem.terms(), *simd),
            );
        }
        methods
    }

    /// The model for the kernels that anneal 64 chains of bits, if they can.
    pub fn annealed_model(&self) -> Option<&Model> {
        let Problem { searched, graph, .. } = self.problem;
        let is_polynomial = graph.formulas.general().is_none_or(|general| general.terms.is_polynomial());
        match &self.reduced {
            Some(reduced) => reduced.model.as_ref(),
            None => (graph.is_two_valued() && is_polynomial).then_some(&**searched),
        }
    }

    /// Whether elimination may do better than the method that is made for the problem, if there is one.
    pub fn suits_blocks(&self) -> bool {
        self.tour.is_none() && self.problem.model.pairs().is_none_or(|pairs| !pairs.graph.is_two_valued())
    }

    pub fn annealer<'a>(&'a self, work: &'a Workload) -> Annealer<'a> {
        Annealer::new(self.problem, self.reduced.as_ref(), work)
    }

    pub fn portfolio<'a>(&'a self, annealer: Option<&'a Annealer<'a>>, workers: usize) -> Portfolio<'a> {
        let problem = self.problem;
        let mut contenders = Vec::new();
        let mut add =
            |method: SearchMethod, prior: f64, search: &(dyn Fn(usize, Stream) -> Box<dyn Search + 'a> + Sync)| {
                let key = problem.key.child(method.name());
                contenders.push(Contender::new(
                    method,
                    prior,
                    (0..workers).into_par_iter().map(|worker| search(worker, key.stream(worker))).collect(),
                ));
            };
        if let Some(annealer) = annealer {
            add(SearchMethod::Population, 1.0, &|_, rng| Box::new(Population::new(annealer, rng)));
        }
        if let Some(layout) = &self.steps {
            add(SearchMethod::Steps, 1.0, &|_, rng| Box::new(StepAnnealing::new(layout, rng)));
        }
        if let Some(tour) = &self.tour {
            add(SearchMethod::Tour, 1.0, &|worker, rng| {
                Box::new(IteratedSearch::new(tour, problem.start_of(worker), rng))
            });
        }
        if let Some((layout, neighbourhood)) = &self.local
            && !neighbourhood.kinds.is_empty()
        {
            let is_extra = self.tour.is_some() || annealer.is_some() && problem.model.pairs().is_some();
            let prior = if is_extra { 0.5 } else { 1.0 };
            let walk = |layout, worker, rng| Walk::new(problem, layout, neighbourhood, worker, rng);
            // One chain makes many more sweeps than 64 can, which counts if time is short for the model's size.
            let annealing_prior = if annealer.is_some() { 0.5 } else { prior };
            add(SearchMethod::Annealing, annealing_prior, &|worker, rng| {
                Box::new(Annealing::new(walk(layout, worker, rng)))
            });
            add(SearchMethod::Tabu, prior, &|worker, rng| {
                Box::new(Tabu::new(walk(layout, worker, rng), Tactics::TABU))
            });
            if let Some(relaxation) = &neighbourhood.relaxation {
                add(SearchMethod::Lagrangian, prior, &|worker, rng| {
                    Box::new(Lagrangian::new(walk(layout, worker, rng), relaxation))
                });
            }
            if let Some(layout) = self.soft_layout.as_ref().or(problem.terms().has_constraints().then_some(layout)) {
                add(SearchMethod::Weighting, prior, &|worker, rng| {
                    Box::new(Tabu::new(walk(layout, worker, rng), Tactics::WEIGHTING))
                });
            }
        }
        if self.suits_blocks() && self.local.as_ref().is_some_and(|(_, neighbourhood)| !neighbourhood.kinds.is_empty())
        {
            add(SearchMethod::Blocks, 0.5, &|_, rng| Box::new(BlockSearch::new(problem, &self.blocks, rng)));
        }
        Portfolio { contenders }
    }
}
