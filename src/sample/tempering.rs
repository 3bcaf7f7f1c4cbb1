//! Parallel tempering. Each chain is a ladder of replicas, which keep their states and trade their temperatures.

use std::ops::Range;

use rand::RngExt;

use super::Job;
use super::start::start;
use super::word::Word;
use crate::engine::{Chains, Pass, Sampler};
use crate::graph::{Cues, Dynamics, Ladder};
use crate::random::Stream;

/// For each two neighbouring rungs, how many swaps were tried, and how many were made.
pub type Swaps = Vec<[u64; 2]>;

pub struct Ladders<'a, E: Sampler> {
    job: &'a Job<'a>,
    engine: &'a E,
    /// The replicas of the first chain, then of the second, and so on, in as few sets of lanes as will hold them.
    sets: Vec<Box<dyn Chains<E::Word> + 'a>>,
    /// For each chain, the replica on each rung.
    holders: Vec<Vec<usize>>,
    /// Each chain's draws for its swaps.
    streams: Vec<Stream>,
    scratch: Vec<E::Word>,
    passes: usize,
    pub swaps: Swaps,
}

impl<'a, E: Sampler<Word: Word>> Ladders<'a, E> {
    pub fn new(job: &'a Job, engine: &'a E, ladder: &Ladder, chains: Range<usize>) -> Self {
        let (simulation, graph, rungs) = (job.simulation, &job.form.model.graph, ladder.replicas);
        let cues_of = |replica: usize| -> (&Cues, usize) {
            (ladder.own_cues.get(replica % rungs).unwrap_or(&simulation.cues), simulation.row_of(replica / rungs))
        };
        let replicas = chains.start * rungs..chains.end * rungs;
        let sets = replicas
            .clone()
            .step_by(E::Word::LANES)
            .map(|first| engine.start(start(graph, first..replicas.end.min(first + E::Word::LANES), cues_of, job.key)));
        let swap_key = job.key.child("swaps");
        let mut ladders = Self {
            job,
            engine,
            sets: sets.collect(),
            holders: (0..chains.len()).map(|chain| (chain * rungs..(chain + 1) * rungs).collect()).collect(),
            streams: chains.map(|chain| swap_key.stream(chain)).collect(),
            scratch: vec![E::Word::OFF; graph.slots()],
            passes: 0,
            swaps: vec![[0; 2]; rungs - 1],
        };
        ladders.hand_out_temperatures();
        ladders
    }

    fn hottest(&self) -> f64 {
        self.job.rungs[0].max(self.job.rungs[self.swaps.len()])
    }

    fn hand_out_temperatures(&mut self) {
        let mut shares = vec![1.0; self.sets.len() * E::Word::LANES];
        for (&replica, temperature) in self.holders.iter().flat_map(|holders| holders.iter().zip(&self.job.rungs)) {
            shares[replica] = (temperature / self.hottest()) as f32;
        }
        self.sets.iter_mut().zip(shares.chunks(E::Word::LANES)).for_each(|(set, shares)| set.cool(shares));
    }

    /// Offers a swap to every other pair of rungs, from `first` on. Taking the even and the odd pairs in turn keeps a
    /// replica moving one way until it is refused (Okabe, Kawata, Okamoto and Mikami 2001).
    fn swap(&mut self, first: usize) {
        let (mut energies, replicas) = (Vec::new(), self.holders.len() * self.job.rungs.len());
        for set in &self.sets {
            set.read(&mut self.scratch);
            let measured = self.engine.measure(&self.scratch, E::Word::LANES.min(replicas - energies.len()));
            energies.extend(measured.iter().map(|measurement| measurement.energy));
        }
        for (holders, stream) in self.holders.iter_mut().zip(&mut self.streams) {
            for (rung, [tried, made]) in self.swaps.iter_mut().enumerate().skip(first).step_by(2) {
                let colder_by = self.job.rungs[rung + 1].recip() - self.job.rungs[rung].recip();
                let log_odds = colder_by * (energies[holders[rung + 1]] - energies[holders[rung]]);
                *tried += 1;
                if stream.random::<f64>() < log_odds.exp() {
                    holders.swap(rung, rung + 1);
                    *made += 1;
                }
            }
        }
        self.hand_out_temperatures();
    }

    pub fn update(&mut self, pass: &Pass) {
        let (hottest, interval) = (self.hottest(), self.job.plan.swap_interval);
        for set in &mut self.sets {
            set.update(pass, Dynamics::Gibbs, hottest);
        }
        self.passes += 1;
        if self.passes.is_multiple_of(interval) {
            self.swap(self.passes / interval % 2);
        }
    }

    /// The state on each chain's last rung.
    pub fn read(&mut self, states: &mut [E::Word]) {
        let mut in_hand = None;
        for (chain, holders) in self.holders.iter().enumerate() {
            let (set, lane) =
                (holders[holders.len() - 1] / E::Word::LANES, holders[holders.len() - 1] % E::Word::LANES);
            if in_hand.replace(set) != Some(set) {
                self.sets[set].read(&mut self.scratch);
            }
            states.iter_mut().zip(&self.scratch).for_each(|(word, source)| word.copy_lane(chain, source, lane));
        }
    }
}
