//! Tabu search: it makes the best move of those that it weighs, and a unit may not go back to a state for a while.
//!
//! With *weighting*, that while is short, and it leaves a local minimum by raising the weights of what is broken there.

use ebmc_engine::incremental::{Change, Effect, FEW_STATES};
use rand::RngExt;

use super::neighbourhood::below;
use super::walk::Walk;
use crate::minimize::search::{Findings, Round, Search, StateScore};

/// For each move that is made, the moves of this many units are weighed at most, and for about this many cycles.
const MAX_CANDIDATES: usize = 2048;
const MAX_CYCLES: usize = 300_000;

#[derive(Clone, Copy)]
pub struct Tactics {
    /// A run's tenure lies between this many iterations and this many for each free unit.
    tenures: [f64; 2],
    /// At a local minimum, the weight of a broken constraint rises by this fraction of its first.
    weight_step: f64,
    /// The candidates are the units of this many broken constraints.
    focus: usize,
}

impl Tactics {
    pub const TABU: Self = Self { tenures: [4.0, 0.5], weight_step: 0.01, focus: 64 };
    pub const WEIGHTING: Self = Self { tenures: [1.0, 0.05], weight_step: 1.0, focus: 3 };
}

pub struct Tabu<'t> {
    walk: Walk<'t>,
    tactics: Tactics,
    /// For each state of each unit, the iteration from which the unit may take it again. Of many states, several share one.
    free_from: Vec<u64>,
    first_states: Vec<usize>,
    iteration: u64,
    /// A state stays tabu for up to this many iterations. It is drawn anew for each run.
    tenure: usize,
    /// The run's best score, and the iteration at which it ends unless that is bettered.
    lowest: StateScore,
    deadline: u64,
    patience: u64,
    /// The units whose moves are weighed, and for each unit the last iteration in which it was one of them.
    candidates: Vec<u32>,
    listed_at: Vec<u64>,
    weighed_at: Vec<u64>,
}

/// The best move so far. Of those that tie, each is as likely to be taken.
struct BestMove {
    cost: f64,
    ties: usize,
    changes: [Change; 2],
}

impl<'t> Tabu<'t> {
    pub fn new(walk: Walk<'t>, tactics: Tactics) -> Self {
        let domains = walk.chain.layout.domains();
        let first_states: Vec<usize> = domains
            .iter()
            .scan(0, |next, domain| Some(std::mem::replace(next, *next + domain.states().min(FEW_STATES))))
            .collect();
        let mut tabu = Self {
            free_from: vec![0; domains.iter().map(|domain| domain.states().min(FEW_STATES)).sum()],
            listed_at: vec![0; domains.len()],
            weighed_at: vec![0; domains.len()],
            patience: (20 * walk.neighbourhood.free.len() as u64).max(500),
            tactics,
            first_states,
            iteration: 0,
            tenure: 0,
            lowest: StateScore::WORST,
            deadline: 0,
            candidates: Vec::new(),
            walk,
        };
        tabu.begin_run();
        tabu
    }

    fn begin_run(&mut self) {
        let neighbourhood = self.walk.neighbourhood;
        let [shortest, per_unit] = self.tactics.tenures;
        // An exchange is tabu only if both of its changes are, so it takes longer tenures to have the same effect.
        let factor = if neighbourhood.has_permutation() { 4.0 } else { 1.0 };
        let longest = (per_unit * neighbourhood.free.len() as f64 * factor).max(2.0 * shortest);
        self.tenure = (shortest * (longest / shortest).powf(self.walk.rng.random())).round() as usize;
        self.lowest = StateScore::WORST;
        self.deadline = self.iteration + self.patience;
    }

    /// Goes on from the best state or from here, after a few moves or many.
    fn restart(&mut self) {
        let walk = &mut self.walk;
        let state = if walk.rng.random() { walk.visited.best.clone() } else { walk.chain.states().into() };
        walk.jump(state);
        let count = walk.neighbourhood.free.len() as f64 * 0.05f64.powf(walk.rng.random());
        walk.perturb(count as usize + 2);
        walk.descend();
        walk.draw_ceiling();
        self.patience += self.patience / 50;
        self.begin_run();
    }

    /// The units of some broken constraints, or all the units if none is broken or they are few.
    fn list_candidates(&mut self) {
        let Self { walk: Walk { chain, neighbourhood, rng, problem, .. }, candidates, listed_at, .. } = self;
        let broken = chain.broken();
        let free = &neighbourhood.free;
        let sampled = self.tactics.focus;
        let mut add = |unit: u32| {
            if problem.clamped[unit as usize].is_none()
                && std::mem::replace(&mut listed_at[unit as usize], self.iteration) != self.iteration
            {
                candidates.push(unit);
            }
            candidates.len() < MAX_CANDIDATES
        };
        let first = below(rng, broken.len());
        let mut is_known = !broken.is_empty();
        for index in 0..broken.len().min(sampled) {
            let units = chain.layout.units_of.row(broken[(first + index) % broken.len()] as usize);
            let (earlier, later) =
                units.split_at(if units.len() > MAX_CANDIDATES { below(rng, units.len()) } else { 0 });
            is_known &= !units.is_empty();
            if !later.iter().chain(earlier).all(|&unit| add(unit)) {
                break;
            }
        }
        if !is_known {
            let (earlier, later) = free.split_at(if free.len() > MAX_CANDIDATES { below(rng, free.len()) } else { 0 });
            later.iter().chain(earlier).all(|&unit| add(unit));
        }
        chain.cycles += 150 + 12 * self.candidates.len();
    }

    #[inline(always)]
    fn is_tabu(&self, (unit, state): Change) -> bool {
        self.free_from[self.first_states[unit] + usize::from(state) % FEW_STATES] > self.iteration
    }

    /// A tabu move is allowed if it gives the run's lowest energy. `aspiration` is the ΔE that does.
    #[inline(always)]
    fn weigh(&mut self, changes: [Change; 2], effect: Effect, aspiration: f64, best: &mut BestMove) {
        let cost = self.walk.cost(effect);
        let is_allowed = || {
            !changes.iter().all(|&change| self.is_tabu(change)) || effect.energy < aspiration && effect.penalty <= 0.0
        };
        if cost <= best.cost && is_allowed() {
            let ties = if cost < best.cost { 1 } else { best.ties + 1 };
            let changes = if ties == 1 || below(&mut self.walk.rng, ties) == 0 { changes } else { best.changes };
            *best = BestMove { cost, ties, changes };
        }
    }

    fn choose(&mut self) -> BestMove {
        let neighbourhood = self.walk.neighbourhood;
        let mut best = BestMove { cost: f64::INFINITY, ties: 0, changes: [(0, 0); 2] };
        let energy = self.walk.chain.energy().filter(|_| self.walk.chain.is_feasible());
        let aspiration =
            energy.map_or(f64::NEG_INFINITY, |energy| self.lowest.energy.min(energy) - energy - 10.0 * self.walk.tie);
        let candidates = std::mem::take(&mut self.candidates);
        let end = self.walk.chain.cycles + MAX_CYCLES;
        let (earlier, later) = candidates.split_at(below(&mut self.walk.rng, candidates.len()));
        for unit in later.iter().chain(earlier).map(|&unit| unit as usize) {
            if self.walk.chain.cycles > end {
                break;
            }
            // An exchange is weighed from the first of its units.
            self.weighed_at[unit] = self.iteration;
            let own = self.walk.chain.states()[unit];
            for state in (0..neighbourhood.choices[unit]).filter(|&state| state != own) {
                let effect = self.walk.chain.try_change((unit, state));
                self.weigh([(unit, state); 2], effect, aspiration, &mut best);
            }
            for other in neighbourhood.permutation_of(unit).iter().map(|&other| other as usize) {
                if self.weighed_at[other] != self.iteration {
                    let effect = self.walk.chain.try_exchange(unit, other);
                    self.weigh([(unit, self.walk.chain.states()[other]), (other, own)], effect, aspiration, &mut best);
                }
            }
        }
        self.candidates = candidates;
        self.candidates.clear();
        best
    }

    fn iterate(&mut self) {
        if self.iteration == 0 {
            self.walk.descend();
        }
        self.iteration += 1;
        self.list_candidates();
        let BestMove { cost, ties, changes } = self.choose();
        let walk = &mut self.walk;
        if cost >= 0.0 && !walk.chain.broken().is_empty() {
            walk.raise_weights(self.tactics.weight_step, 2.0 * walk.neighbourhood.free.len() as f64);
        }
        let changes = &changes[..if ties == 0 { 0 } else { 1 + usize::from(changes[0] != changes[1]) }];
        for &(unit, _) in changes {
            let tenure = 2 + below(&mut walk.rng, self.tenure + 1) as u64;
            let state = usize::from(walk.chain.states()[unit]) % FEW_STATES;
            self.free_from[self.first_states[unit] + state] = self.iteration + tenure;
        }
        walk.make(changes);
        walk.balance(0.0, 1.02);
        if walk.score().is_better_than(self.lowest) {
            self.lowest = walk.score();
            self.deadline = self.iteration + self.patience;
        } else if self.iteration >= self.deadline {
            self.restart();
        }
    }
}

impl Search for Tabu<'_> {
    fn advance(&mut self, round: &Round) -> Findings {
        let first = self.walk.chain.cycles;
        self.walk.visited.begin_round(round.threshold);
        while ((self.walk.chain.cycles - first) as f64) < round.cycles {
            self.iterate();
        }
        self.walk.visited.findings(self.walk.chain.cycles - first)
    }
}
