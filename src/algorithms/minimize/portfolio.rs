//! Shares the work among the methods, by how well each has done for the work that it has had.

use std::time::Instant;

use ebmc_core::model::Failure;
use rayon::prelude::*;

use super::archive::Archive;
use super::budget::Budget;
use super::problem::{Problem, State};
use super::search::{Findings, Method, Round, Score, Search};

/// The work that a method gets while another does better, as a fraction of that other's.
const TRAILING_SHARE: f64 = 1.0 / 12.0;

pub struct Entry<'e> {
    pub method: Method,
    pub searches: Vec<Box<dyn Search + 'e>>,
    /// Its share of the work while no method leads, relative to the others'.
    prior: f64,
    spent: f64,
    /// The same, as its searches estimate it. The two differ if the clock is what counts.
    estimated: f64,
    /// The work that it is behind its share by.
    credit: f64,
    /// Each score that it has reached, after the work that it took.
    scores: Vec<(f64, Score)>,
    elite: Option<State>,
}

pub struct Portfolio<'p>(pub Vec<Entry<'p>>);

impl<'e> Entry<'e> {
    pub fn new(method: Method, prior: f64, searches: Vec<Box<dyn Search + 'e>>) -> Self {
        Self { method, searches, prior, spent: 0.0, estimated: 0.0, credit: 0.0, scores: Vec::new(), elite: None }
    }

    fn score_after(&self, work: f64) -> Score {
        let reached = self.scores.iter().take_while(|(spent, _)| *spent <= work);
        reached.last().map_or(Score::WORST, |(_, score)| *score)
    }

    fn best(&self) -> Score {
        self.score_after(f64::INFINITY)
    }

    fn absorb(&mut self, findings: Vec<Findings>, archive: &mut Archive) -> Result<(), Failure> {
        for Findings { states, nearest, .. } in findings {
            for state in states {
                let Some(energy) = archive.offer(&state, self.method)? else { continue };
                let Problem { model, resolution, .. } = archive.problem;
                if self.note(Score::feasible((energy - model.constant()).value(), resolution)) {
                    self.elite = Some(state);
                }
            }
            if let Some((violation, state)) = nearest {
                archive.offer_nearest(violation, &state);
                self.note(Score::infeasible(violation));
            }
        }
        Ok(())
    }

    fn note(&mut self, score: Score) -> bool {
        let is_gain = score.is_better_than(self.best());
        self.scores.extend(is_gain.then_some((self.spent, score)));
        is_gain
    }
}

impl Portfolio<'_> {
    /// A method trails if another had done better with no more work. For a method that the model's structure speaks
    /// against, a tie is enough.
    fn shares(&self) -> Vec<f64> {
        let trails = |entry: &Entry| {
            self.0.iter().any(|other| {
                let [own, others] = [entry, other].map(|one| one.score_after(entry.spent.min(other.spent)));
                others.is_better_than(own) && other.best().is_better_than(entry.best())
                    || entry.prior < other.prior && !entry.best().is_better_than(other.best())
            })
        };
        let weights: Vec<f64> =
            self.0.iter().map(|entry| if trails(entry) { entry.prior * TRAILING_SHARE } else { 1.0 }).collect();
        weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect()
    }

    /// Runs one round of the method that is furthest behind its share.
    pub fn advance(&mut self, budget: &mut Budget, archive: &mut Archive) -> Result<(), Failure> {
        let (shares, gains) = (self.shares(), archive.gains);
        let chosen =
            (0..shares.len()).rev().max_by(|&a, &b| self.0[a].credit.total_cmp(&self.0[b].credit)).unwrap_or(0);
        let entry = &mut self.0[chosen];
        let (began, pace) = (Instant::now(), if entry.spent > 0.0 { entry.estimated / entry.spent } else { 1.0 });
        let round = Round {
            cycles: pace * budget.round(),
            horizon: pace * budget.left() * shares[chosen] / budget.workers as f64,
            elite: entry.elite.as_ref(),
            threshold: archive.search_threshold(),
        };
        let findings: Vec<_> =
            entry.searches.par_iter_mut().with_max_len(1).map(|search| search.advance(&round)).collect();
        let estimated: f64 = findings.iter().map(|found| found.cycles).sum();
        let cycles = budget.work_by_clock(began.elapsed().as_secs_f64()).unwrap_or(estimated);
        (entry.spent, entry.estimated, entry.credit) =
            (entry.spent + cycles, entry.estimated + estimated, entry.credit - cycles);
        entry.absorb(findings, archive)?;
        self.0.iter_mut().zip(shares).for_each(|(entry, share)| entry.credit += share * cycles);
        budget.spend(cycles, archive.gains > gains);
        Ok(())
    }

    pub fn conclude(&mut self, archive: &mut Archive) -> Result<(), Failure> {
        self.0.iter_mut().try_for_each(|entry| {
            let findings = entry.searches.par_iter_mut().map(|search| search.conclude(entry.elite.as_ref())).collect();
            entry.absorb(findings, archive)
        })
    }

    /// The share of the work that each method has had.
    pub fn spent(&self) -> Vec<(Method, f64)> {
        let total: f64 = self.0.iter().map(|entry| entry.spent).sum();
        self.0.iter().filter(|entry| entry.spent > 0.0).map(|entry| (entry.method, entry.spent / total)).collect()
    }
}
