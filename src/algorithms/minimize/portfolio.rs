//! Shares the work among the methods, by how well each has done for the work that it has had.

use std::time::Instant;

use ebmc_core::model::Failure;
use rayon::prelude::*;

use super::best_states::BestStates;
use super::budget::Budget;
use super::problem::Problem;
use super::search::{Findings, Round, Search, SearchMethod, StateScore};
use super::state::State;

/// The work that a method gets while another does better, as a fraction of that other's.
const TRAILING_SHARE: f64 = 1.0 / 12.0;
/// One that improves on the others keeps its share for this many times the work that its last gain took.
const PATIENCE: f64 = 1.5;

/// A method with its searches, and how it has done so far.
pub struct Contender<'e> {
    pub method: SearchMethod,
    pub searches: Vec<Box<dyn Search + 'e>>,
    /// Its share of the work while no method leads, relative to the others'.
    prior: f64,
    spent: f64,
    /// The same, when it last bettered the states that are kept.
    spent_at_gain: f64,
    /// The same, as its searches estimate it. The two differ if the clock is what counts.
    estimated: f64,
    /// The work that it is behind its share by.
    credit: f64,
    /// Each score that it has reached, after the work that it took.
    scores: Vec<(f64, StateScore)>,
    elite: Option<State>,
}

pub struct Portfolio<'p> {
    pub contenders: Vec<Contender<'p>>,
}

impl<'e> Contender<'e> {
    pub fn new(method: SearchMethod, prior: f64, searches: Vec<Box<dyn Search + 'e>>) -> Self {
        Self {
            method,
            searches,
            prior,
            spent: 0.0,
            spent_at_gain: 0.0,
            estimated: 0.0,
            credit: 0.0,
            scores: Vec::new(),
            elite: None,
        }
    }

    fn improves_on_others(&self) -> bool {
        self.method == SearchMethod::Blocks
    }

    fn score_after(&self, work: f64) -> StateScore {
        let reached = self.scores.iter().take_while(|(spent, _)| *spent <= work);
        reached.last().map_or(StateScore::WORST, |(_, score)| *score)
    }

    fn best(&self) -> StateScore {
        self.score_after(f64::INFINITY)
    }

    fn absorb(&mut self, findings: Vec<Findings>, best_states: &mut BestStates) -> Result<(), Failure> {
        for Findings { states, nearest, .. } in findings {
            for state in states {
                let Some(energy) = best_states.offer(&state, self.method)? else { continue };
                let Problem { model, resolution, .. } = best_states.problem;
                if self.note(StateScore::feasible((energy - model.constant()).value(), resolution)) {
                    self.elite = Some(state);
                }
            }
            if let Some((violation, state)) = nearest {
                best_states.offer_nearest(violation, &state);
                self.note(StateScore::infeasible(violation));
            }
        }
        Ok(())
    }

    fn note(&mut self, score: StateScore) -> bool {
        let is_gain = score.is_better_than(self.best());
        if is_gain {
            self.scores.push((self.spent, score));
        }
        is_gain
    }
}

impl Portfolio<'_> {
    /// A method trails if another had done better with no more work. For a method that the model's structure speaks
    /// against, a tie is enough. One that only improves on the others trails once it has ceased to.
    fn shares(&self, best: Option<&State>) -> Vec<f64> {
        let trails = |contender: &Contender| {
            self.contenders.iter().filter(|other| !other.improves_on_others()).any(|other| {
                let [own, others] = [contender, other].map(|one| one.score_after(contender.spent.min(other.spent)));
                others.is_better_than(own) && other.best().is_better_than(contender.best())
                    || contender.prior < other.prior && !contender.best().is_better_than(other.best())
            })
        };
        let weight = |contender: &Contender| match contender.improves_on_others() {
            _ if !contender.searches[0].is_ready(best) => 0.0,
            true if contender.spent <= PATIENCE * contender.spent_at_gain => contender.prior,
            false if !trails(contender) => 1.0,
            _ => contender.prior * TRAILING_SHARE,
        };
        let weights: Vec<f64> = self.contenders.iter().map(weight).collect();
        weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
    }

    /// Runs one round of the method that is furthest behind its share.
    pub fn advance(&mut self, budget: &mut Budget, best_states: &mut BestStates) -> Result<(), Failure> {
        let threshold = best_states.search_threshold();
        let best = best_states.kept.first().map(|(_, state)| state);
        let shares = self.shares(best);
        let gains = best_states.gains;
        let chosen = (0..shares.len())
            .rev()
            .filter(|&index| shares[index] > 0.0)
            .max_by(|&a, &b| self.contenders[a].credit.total_cmp(&self.contenders[b].credit))
            .unwrap_or(0);
        let contender = &mut self.contenders[chosen];
        let began = Instant::now();
        let pace = if contender.spent > 0.0 { contender.estimated / contender.spent } else { 1.0 };
        let round = Round {
            cycles: pace * budget.round(),
            horizon: pace * budget.left() * shares[chosen] / budget.workers as f64,
            elite: contender.elite.as_ref(),
            best,
            threshold,
        };
        let findings: Vec<_> =
            contender.searches.par_iter_mut().with_max_len(1).map(|search| search.advance(&round)).collect();
        let estimated: f64 = findings.iter().map(|found| found.cycles).sum();
        let cycles = budget.work_by_clock(began.elapsed().as_secs_f64()).unwrap_or(estimated);
        contender.spent += cycles;
        contender.estimated += estimated;
        contender.credit -= cycles;
        contender.absorb(findings, best_states)?;
        if best_states.gains > gains {
            contender.spent_at_gain = contender.spent;
        }
        for (contender, share) in self.contenders.iter_mut().zip(shares) {
            contender.credit += share * cycles;
        }
        budget.spend(cycles, best_states.gains > gains);
        Ok(())
    }

    pub fn conclude(&mut self, best_states: &mut BestStates) -> Result<(), Failure> {
        for contender in &mut self.contenders {
            let findings =
                contender.searches.par_iter_mut().map(|search| search.conclude(contender.elite.as_ref())).collect();
            contender.absorb(findings, best_states)?;
        }
        Ok(())
    }

    /// The share of the work that each method has had.
    pub fn spent(&self) -> Vec<(SearchMethod, f64)> {
        let total: f64 = self.contenders.iter().map(|contender| contender.spent).sum();
        self.contenders
            .iter()
            .filter(|contender| contender.spent > 0.0)
            .map(|contender| (contender.method, contender.spent / total))
            .collect()
    }
}
