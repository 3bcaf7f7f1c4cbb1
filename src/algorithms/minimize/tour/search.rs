//! Iterated local search: a double bridge between nearby places, and then 2-opt and 3-opt moves until none helps.
//!
//! As in Lin and Kernighan (1973), a move removes the edges t1-t2, t3-t4 and t5-t6, and adds t2-t3, t4-t5 and t6-t1.

use ebmc_core::random::Stream;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;

use super::cycle::Cycle;
use super::problem::TourProblem;
use crate::minimize::problem::Generator;
use crate::minimize::search::{Findings, Round, Search};
use crate::minimize::state::State;

/// Each path of a double bridge has up to this many cities.
const MAX_BRIDGED: usize = 50;
/// The mean excess over the best trip that is still taken, in units of `scale`.
const SLACK: f64 = 0.3;

pub struct IteratedSearch<'s> {
    problem: &'s TourProblem,
    rng: Generator,
    cycle: Cycle,
    /// The trip's length, less that of the best so far.
    excess: f64,
    /// The typical cost of taking a farther neighbour.
    scale: f64,
    /// The cities at which a move may help.
    pending: Vec<u32>,
    is_pending: Vec<bool>,
    /// The best trip, if it has not been reported.
    best: Option<Vec<u32>>,
    tried: usize,
}

impl<'s> IteratedSearch<'s> {
    pub fn new(problem: &'s TourProblem, start: Option<&State>, mut stream: Stream) -> Self {
        let mut rng = Generator::from_rng(&mut stream);
        let count = problem.cities;
        let cities = start
            .map_or_else(|| nearest_neighbour_tour(problem, rng.random_range(0..count)), |state| problem.tour(state));
        Self {
            problem,
            rng,
            cycle: Cycle::new(cities),
            excess: 0.0,
            scale: typical_gap(problem),
            pending: (0..count as u32).collect(),
            is_pending: vec![true; count],
            best: None,
            tried: 0,
        }
    }

    fn cycles(&self) -> f64 {
        (22 * self.tried + 6 * self.cycle.swaps) as f64
    }

    /// Makes these reversals, each after its first city, and looks again at their ends.
    fn reverse(&mut self, paths: &[[u32; 3]], ends: &[u32]) {
        paths.iter().for_each(|&[before, first, last]| self.cycle.reverse_after(before, first, last));
        self.pending.extend(ends.iter().filter(|&&city| !std::mem::replace(&mut self.is_pending[city as usize], true)));
        self.tried += 4 * paths.len();
    }

    /// Makes the first move found that removes the edge after `t1`, and returns its gain. Each distance is from an even
    /// city to an odd one, which suits a trip that is read backwards if distances are not symmetric.
    fn improve(&mut self, t1: u32, is_forward: bool) -> Option<f64> {
        let problem = self.problem;
        let cycle = &self.cycle;
        let least = problem.rounding;
        let (next, previous) = (|city| cycle.after(city, 1, is_forward), |city| cycle.after(city, 1, !is_forward));
        let t2 = next(t1);
        let distance = |from, to| problem.distance(from, to);
        self.tried += 2;
        for &(t3, added) in problem.neighbours[t2 as usize].iter().take_while(|&&(_, added)| added < distance(t2, t1)) {
            let gain = distance(t2, t1) - added;
            let t3_at = cycle.steps(t2, t3, is_forward);
            for (t4, is_after) in [(previous(t3), false), (next(t3), true)] {
                if t4 == t2 || t3 == t1 || !(is_after || problem.is_symmetric) {
                    continue;
                }
                let gain = gain + distance(t4, t3);
                self.tried += 1;
                if !is_after
                    && let gain = gain - distance(t4, t1)
                    && gain > least
                {
                    self.reverse(&[[t1, t2, t4]], &[t1, t2, t3, t4]);
                    return Some(gain);
                }
                for &(t5, added) in problem.neighbours[t4 as usize].iter().take_while(|&&(_, added)| added < gain) {
                    let is_inside = cycle.steps(t2, t5, is_forward) < t3_at;
                    let total = |t6: u32| {
                        Some(gain - added + distance(t6, t5) - distance(t6, t1)).filter(|&total| total > least)
                    };
                    let [following, preceding] = [next(t5), previous(t5)];
                    let ends = |t6| [t1, t2, t3, t4, t5, t6];
                    self.tried += 1;
                    if !is_after
                        && t5 != t3
                        && t5 != t1
                        && let t6 = if is_inside { following } else { preceding }
                        && let Some(total) = total(t6)
                    {
                        self.reverse(&[[t1, t2, t4], [t1, t4, t6]], &ends(t6));
                        return Some(total);
                    } else if is_after
                        && is_inside
                        && let Some(total) = total(following)
                    {
                        self.reverse(&[[t1, t2, t3], [t1, t3, following], [t3, t5, t2]], &ends(following));
                        return Some(total);
                    } else if is_after
                        && (is_inside || t5 == t3)
                        && t5 != t2
                        && problem.is_symmetric
                        && let Some(total) = total(preceding)
                    {
                        self.reverse(&[[t1, t2, preceding], [t2, t5, t3]], &ends(preceding));
                        return Some(total);
                    }
                }
            }
        }
        None
    }

    /// Returns the gain.
    fn descend(&mut self) -> f64 {
        let mut gain = 0.0;
        while let Some(city) = self.pending.pop() {
            self.is_pending[city as usize] = false;
            let mut found = self.improve(city, false);
            if found.is_none() && self.problem.is_symmetric {
                found = self.improve(city, true);
            }
            gain += found.unwrap_or(0.0);
        }
        gain
    }

    /// Three paths in a row, B C D, become D C B. Returns the loss.
    fn double_bridge(&mut self) -> f64 {
        let count = self.problem.cities;
        let rng = &mut self.rng;
        let longest = ((count - 2) / 3).min(MAX_BRIDGED);
        let mut city = rng.random_range(0..count as u32);
        let lengths = [0; 3].map(|_| rng.random_range(0..longest));
        let ends @ [a, b1, b2, c1, c2, d1, d2, e] = [0, 1, lengths[0], 1, lengths[1], 1, lengths[2], 1].map(|steps| {
            city = self.cycle.after(city, steps, true);
            city
        });
        self.reverse(&[[a, b1, d2], [a, d2, d1], [d2, c2, c1], [c2, b2, b1]], &ends);
        let length =
            |edges: [[u32; 2]; 4]| edges.iter().map(|&[from, to]| self.problem.distance(from, to)).sum::<f64>();
        length([[a, d1], [d2, c1], [c2, b1], [b2, e]]) - length([[a, b1], [b2, c1], [c2, d1], [d2, e]])
    }
}

impl Search for IteratedSearch<'_> {
    fn advance(&mut self, round: &Round) -> Findings {
        let first = self.cycles();
        if !self.pending.is_empty() {
            self.descend();
            self.best = Some(self.cycle.cities());
        }
        while self.cycles() < first + round.cycles {
            self.cycle.reversals.clear();
            let excess = self.excess + self.double_bridge() - self.descend();
            // A trip that is a little longer than the best is also taken, which gets it out of deep minima.
            if excess < -100.0 * self.problem.rounding {
                self.excess = 0.0;
                self.best = Some(self.cycle.cities());
            } else if excess <= self.excess.max(SLACK * self.scale * self.rng.sample::<f64, _>(Exp1)) {
                self.excess = excess;
            } else {
                self.cycle.undo();
            }
        }
        let states = self.best.take().map(|tour| self.problem.state(&tour)).into_iter().collect();
        Findings { cycles: self.cycles() - first, states, nearest: None }
    }
}

/// The mean gap between a city's nearest neighbour and its farthest that is listed. Roads that a huge cost closes would
/// swamp that, so it is at most some multiple of the median gap to the second nearest.
fn typical_gap(problem: &TourProblem) -> f64 {
    const MAX_MULTIPLE: f64 = 20.0;
    let gaps_to = |rank: usize| problem.neighbours.iter().map(move |nearest| nearest[rank].1 - nearest[0].1);
    let mean = gaps_to(problem.neighbours[0].len() - 1).sum::<f64>() / problem.cities as f64;
    let mut to_second: Vec<f64> = gaps_to(1).filter(|&gap| gap > 0.0).collect();
    to_second.sort_by(f64::total_cmp);
    to_second.get(to_second.len() / 2).map_or(mean, |median| mean.min(MAX_MULTIPLE * median))
}

fn nearest_neighbour_tour(problem: &TourProblem, first: usize) -> Vec<u32> {
    let mut cities: Vec<u32> = (0..problem.cities as u32).collect();
    cities.swap(0, first);
    for place in 1..cities.len() {
        let distance = |other: &usize| problem.distance(cities[place - 1], cities[*other]);
        let nearest = (place..cities.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(place);
        cities.swap(place, nearest);
    }
    cities
}
