//! Simulated annealing. Each anneal starts at half the typical cost of a move, and ends a little below where the last froze.

use ebmc_engine::incremental::Change;
use rand::RngExt;
use rand_distr::Exp1;

use super::neighbourhood::Move;
use super::walk::Walk;
use crate::minimize::search::{Findings, Round, Search, StateScore, next_length};

/// From this position in an anneal on, it takes no uphill move.
const QUENCH: f64 = 0.98;
/// A kind of move that has achieved nothing still gets this share of the work.
const MIN_SHARE: f64 = 0.04;
/// Over a whole anneal, the logarithm of a constraint's weight can change by about this much.
const ADAPTATION: f64 = 50.0;

pub struct Annealing<'a> {
    walk: Walk<'a>,
    /// The temperature at the end of the anneal, as a fraction of that at its start.
    coldest: f64,
    /// The best score of this anneal, and the temperature at which it was reached, as such a fraction.
    lowest: (StateScore, f64),
    /// The anneal's cycles, and how far it has come, from 0 to 1.
    length: f64,
    position: f64,
    /// For each kind of move, fading sums of its cycles and of the moves that it made downhill.
    yields: Vec<[f64; 2]>,
    next_unit: usize,
    changes: Vec<Change>,
}

impl<'a> Annealing<'a> {
    pub fn new(walk: Walk<'a>) -> Self {
        let is_refining = !walk.problem.starts.is_empty();
        Self {
            coldest: 1e-3,
            lowest: (StateScore::WORST, 1e-3),
            length: 2e6 + 10.0 * walk.chain.cycles as f64,
            position: if is_refining { 0.6 } else { 0.0 },
            yields: vec![[1.0; 2]; walk.neighbourhood.kinds.len()],
            next_unit: 0,
            changes: Vec::new(),
            walk,
        }
    }

    /// Each kind's chance follows what it has achieved for its cycles.
    fn choose_kind(&mut self) -> usize {
        let rates = self.yields.iter().map(|[cycles, made]| made / cycles);
        let best = rates.clone().fold(0.0, f64::max);
        let weights = rates.map(|rate| (rate / best).max(MIN_SHARE));
        let drawn = self.walk.rng.random::<f64>() * weights.clone().sum::<f64>();
        let mut total = 0.0;
        for (index, weight) in weights.enumerate() {
            total += weight;
            if total >= drawn {
                return index;
            }
        }
        0
    }

    /// How many constraints may be broken before their weights rise. At first they are enough for the chain to move
    /// freely, and for the last part there are none.
    fn tolerated(&self) -> f64 {
        let count = self.walk.neighbourhood.free.len().min(self.walk.chain.layout.weights.len()) as f64;
        let few = if self.position < 0.9 { (count / 5.0).min(2.0) } else { 0.0 };
        few + 0.05 * count * (1.0 - self.position / 0.8).max(0.0).powi(2)
    }

    /// Tries moves of one kind for some cycles, at this fraction of the first temperature. Returns how many went downhill.
    #[inline(always)]
    fn try_moves(&mut self, kind: Move, cycles: f64, fraction: f64) -> usize {
        let tolerated = self.tolerated();
        let Self { walk, changes, next_unit, .. } = self;
        let neighbourhood = walk.neighbourhood;
        let end = walk.chain.cycles + cycles as usize;
        let mut downhill = 0;
        let temperature = 0.5 * walk.scale * fraction;
        while walk.chain.cycles < end {
            let before = walk.chain.cycles;
            for _ in 0..neighbourhood.free.len().clamp(16, 256) {
                *next_unit = if *next_unit + 1 < neighbourhood.free.len() { *next_unit + 1 } else { 0 };
                let unit = neighbourhood.free[*next_unit] as usize;
                let Some(effect) = neighbourhood.draw(kind, unit, &mut walk.chain, &mut walk.rng, changes) else {
                    continue;
                };
                let cost = walk.cost(effect);
                // A tie is taken 9 times in 10, as `metropolis` takes it.
                let barrier = if cost == 0.0 { 0.1 * temperature } else { cost };
                if barrier < 20.0 * temperature && barrier < temperature * walk.rng.sample::<f64, _>(Exp1) {
                    downhill += usize::from(cost < 0.0);
                    walk.make(changes);
                    if self.position > 0.1 && walk.score().is_better_than(self.lowest.0) {
                        self.lowest = (walk.score(), fraction.max(self.coldest / 4.0));
                    }
                }
            }
            let rate = (ADAPTATION * (walk.chain.cycles - before) as f64 / self.length).min(0.05);
            walk.balance(tolerated, 1.0 + rate);
            if walk.chain.broken().len() as f64 > tolerated {
                walk.raise_weights(rate, 4.0 / rate);
            }
        }
        downhill
    }

    fn batch(&mut self, horizon: f64) {
        let index = self.choose_kind();
        let before = self.walk.chain.cycles;
        let kind = self.walk.neighbourhood.kinds[index];
        let cycles = (self.length / 2000.0).clamp(5e3, 4e5);
        let fraction = self.coldest.powf(self.position.sqrt()) * if self.position < QUENCH { 1.0 } else { 1e-6 };
        // The quick kinds each get a loop of their own.
        let downhill = match kind {
            Move::Change => self.try_moves(Move::Change, cycles, fraction),
            Move::Exchange => self.try_moves(Move::Exchange, cycles, fraction),
            Move::Reversal | Move::Insertion => self.try_moves(kind, cycles, fraction),
        };
        let cycles = (self.walk.chain.cycles - before) as f64;
        self.yields[index] =
            [0.97 * self.yields[index][0] + cycles, 0.97 * self.yields[index][1] + downhill as f64 + 0.001];
        self.position += cycles * self.length.recip().max((1.0 - self.position) / horizon.max(cycles));
        if self.position >= 1.0 {
            self.coldest = (self.coldest.powf(0.3) * (0.5 * self.lowest.1).powf(0.7)).clamp(1e-15, 0.2);
            self.length = next_length(self.length, horizon);
            self.position = 0.0;
            self.lowest.0 = StateScore::WORST;
            let state = self.walk.problem.random_state(&mut self.walk.rng);
            self.walk.jump(state);
            self.walk.draw_ceiling();
        }
    }
}

impl Search for Annealing<'_> {
    fn advance(&mut self, round: &Round) -> Findings {
        let first = self.walk.chain.cycles;
        self.walk.visited.begin_round(round.threshold);
        while let spent = (self.walk.chain.cycles - first) as f64
            && spent < round.cycles
        {
            self.batch(round.horizon - spent);
        }
        self.walk.visited.findings(self.walk.chain.cycles - first)
    }
}
