//! Anneals 64 chains of bits, in longer and longer *runs*.
//!
//! Where states can be recombined, a run is one slow cooling and then many quick ones, each from partway up. After each,
//! a chain takes the better pieces of its own last state, and of other chains.

use ebmc_core::bits::{BitRows, LANES};
use ebmc_core::graph::Dynamics;
use ebmc_core::random::Stream;
use ebmc_engine::Chains;
use rand::{RngExt, SeedableRng};

use super::annealer::Annealer;
use super::ising::Recombiner;
use super::problem::Generator;
use super::search::{Findings, Round, Search, next_length};
use super::state::State;

const FIRST_RUN_SWEEPS: f64 = 50.0;
/// The slow cooling's share of a run that has quick ones.
const SLOW_SHARE: f64 = 0.4;
const QUICK_SWEEPS: f64 = 250.0;
/// The positions that a quick cooling may start from.
const REHEATING: std::ops::Range<f64> = 0.12..0.36;
/// After each cooling, a chain is recombined with this many others on average.
const PARTNERS: usize = 2;
const MAX_DESCENT_SWEEPS: usize = 20;

/// The chains at the end of a cooling.
struct Generation {
    rows: BitRows,
    energies: Vec<f64>,
}

impl Generation {
    /// Once the recombiner has used the cycles that are `allowed`, a chain can only go back to its parent as a whole.
    fn recombine(&mut self, parents: Option<&Self>, recombiner: &mut Recombiner, allowed: usize, rng: &mut Generator) {
        let Self { rows, energies } = self;
        for (lane, (parent, &energy)) in parents.iter().flat_map(|all| all.rows.iter().zip(&all.energies)).enumerate() {
            if recombiner.cycles < allowed {
                energies[lane] += recombiner.recombine(rows.row_mut(lane), parent, rng);
            } else if energy < energies[lane] {
                rows.row_mut(lane).copy_from_slice(parent);
                energies[lane] = energy;
            }
        }
        for _ in 0..PARTNERS * LANES {
            if recombiner.cycles < allowed {
                let lane = rng.random_range(0..LANES);
                let partner = rows.row(rng.random_range(0..LANES)).to_vec();
                energies[lane] += recombiner.recombine(rows.row_mut(lane), &partner, rng);
            }
        }
    }
}

pub struct Population<'p> {
    annealer: &'p Annealer<'p>,
    chains: Box<dyn Chains + 'p>,
    recombiner: Option<Recombiner<'p>>,
    rng: Generator,
    cycles: f64,
    /// Those of this cooling's sweeps.
    swept: f64,
    /// The run's cycles, and those that are left.
    length: f64,
    left: f64,
    /// How far the temperature has fallen, from 0 to 1, and the cycles that the whole way would take.
    position: f64,
    cooling: f64,
    /// In a quick cooling, the states that it started from.
    parents: Option<Generation>,
    /// The best row, with its energy.
    best: Option<(f64, Vec<u64>)>,
    reported_energy: f64,
}

impl<'p> Population<'p> {
    pub fn new(annealer: &'p Annealer, mut stream: Stream) -> Self {
        let length = FIRST_RUN_SWEEPS * annealer.sweep_cycles;
        Self {
            annealer,
            chains: annealer.start(&mut stream),
            recombiner: annealer.reduced.map(|reduced| Recombiner::new(&reduced.glass)),
            rng: Generator::from_rng(&mut stream),
            cycles: 0.0,
            swept: 0.0,
            length,
            left: length,
            position: 0.0,
            cooling: length,
            parents: None,
            best: None,
            reported_energy: f64::INFINITY,
        }
    }

    /// Returns the chains that changed.
    fn sweep(&mut self, dynamics: Dynamics, temperature: f64) -> u64 {
        self.cycles += self.annealer.sweep_cycles;
        self.swept += self.annealer.sweep_cycles;
        self.chains.update(&self.annealer.pass, dynamics, temperature)
    }

    /// Takes the chains down to local minima, and recombines them for no longer than the cooling took, or than `horizon`.
    fn settle(&mut self, elite: Option<&State>, horizon: f64) -> Generation {
        for _ in 0..MAX_DESCENT_SWEEPS {
            if self.sweep(Dynamics::Hopfield, 0.0) == 0 {
                break;
            }
        }
        let allowed = std::mem::take(&mut self.swept).min(horizon) as usize;
        let Self { annealer, chains, recombiner, rng, parents, best, .. } = self;
        let (rows, energies) = annealer.read(&mut **chains);
        let mut children = Generation { rows, energies };
        if let Some(recombiner) = recombiner {
            children.recombine(parents.as_ref(), recombiner, allowed, rng);
        }
        let Generation { rows, energies } = &children;
        let lowest = (0..LANES).min_by(|&a, &b| energies[a].total_cmp(&energies[b])).unwrap_or(0);
        let (energy, row) = best.get_or_insert_with(|| (energies[lowest], rows.row(lowest).into()));
        if let Some(recombiner) = recombiner {
            let elite = elite.map(|state| annealer.row(state));
            let sampled = rows.iter().step_by(8).take(if recombiner.cycles < allowed { LANES } else { 0 });
            for other in sampled.chain([rows.row(lowest)]).chain(elite.as_deref()) {
                *energy += recombiner.recombine(row, other, rng);
            }
            self.cycles += std::mem::take(&mut recombiner.cycles) as f64;
        } else if energies[lowest] < *energy {
            *energy = energies[lowest];
            *row = rows.row(lowest).into();
        }
        self.cycles += annealer.reading_cycles;
        children
    }

    /// A new run starts only if there is time for it to do better than a quick cooling would.
    fn begin_cooling(&mut self, settled: Generation, horizon: f64) {
        let quick = QUICK_SWEEPS * self.annealer.sweep_cycles;
        if self.recombiner.is_some() && (self.left > quick || horizon < self.length) {
            self.chains.write(&settled.rows.to_lanes());
            self.position = self.rng.random_range(REHEATING);
            self.parents = Some(settled);
            self.cooling = quick / (1.0 - self.position);
        } else {
            self.length = next_length(self.length, horizon);
            let has_quick_coolings = self.recombiner.is_some() && self.length > 3.0 * quick;
            self.parents = None;
            self.left = self.length;
            self.position = 0.0;
            self.cooling = self.length * if has_quick_coolings { SLOW_SHARE } else { 1.0 };
        }
    }

    fn findings(&mut self, cycles: f64) -> Findings {
        let mut states = Vec::new();
        if let Some((energy, row)) = &self.best {
            if *energy < self.reported_energy {
                states.push(self.annealer.state(row));
            }
            self.reported_energy = *energy;
        }
        Findings { cycles, states, nearest: None }
    }
}

impl Search for Population<'_> {
    fn advance(&mut self, round: &Round) -> Findings {
        let first = self.cycles;
        while self.cycles < first + round.cycles {
            let before = self.cycles;
            let horizon = (round.horizon - (self.cycles - first)).max(1.0);
            // If the run has lost some of its share of the work, its slow cooling speeds up to fit.
            if self.parents.is_none() && self.left > horizon {
                self.cooling *= horizon / self.left;
            }
            self.left = self.left.min(horizon);
            self.sweep(Dynamics::Metropolis, self.annealer.temperature(self.position));
            self.position += self.annealer.sweep_cycles / self.cooling;
            let settled = if self.position >= 1.0 { Some(self.settle(round.elite, horizon)) } else { None };
            self.left -= self.cycles - before;
            if let Some(settled) = settled {
                self.begin_cooling(settled, horizon);
            }
        }
        self.findings(self.cycles - first)
    }

    fn conclude(&mut self, elite: Option<&State>) -> Findings {
        if self.position > 0.5 || self.best.is_none() {
            self.settle(elite, 0.0);
        }
        self.findings(0.0)
    }
}
