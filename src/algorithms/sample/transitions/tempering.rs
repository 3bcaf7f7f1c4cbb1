//! Parallel tempering. Each chain is a ladder of replicas, which keep their states and exchange their temperatures.

use std::ops::Range;

use ebmc_core::graph::{Cues, Dynamics, Ladder};
use ebmc_core::random::Stream;
use ebmc_engine::{Archive, Chains, Engine, Pass};
use rand::RngExt;

use super::transition::{SwapCounts, Swaps, Transition, archive_chains};
use crate::sample::connecting::Lane;
use crate::sample::job::SimulationJob;
use crate::sample::start::start;
use crate::sample::word::Word;

pub struct Tempering<'j, W> {
    job: &'j SimulationJob<'j>,
    engine: &'j dyn Engine<W>,
    first_chain: usize,
    /// The replicas of the first chain, then of the second, and so on, in as few sets of lanes as will hold them.
    sets: Vec<Box<dyn Chains<W> + 'j>>,
    /// For each chain, the replica at each temperature.
    ladders: Vec<Vec<usize>>,
    /// One for each chain.
    swap_rngs: Vec<Stream>,
    scratch: Vec<W>,
    passes: usize,
    swaps: Swaps,
    /// For each replica, how many ends of the ladder it has reached on its present round trip, which starts at the first.
    ends_reached: Vec<u8>,
}

impl<'j, W: Word> Tempering<'j, W> {
    pub fn new(job: &'j SimulationJob, engine: &'j dyn Engine<W>, ladder: &Ladder, chains: Range<usize>) -> Self {
        let simulation = job.simulation;
        let rungs = ladder.replicas;
        let cues_of = |replica: usize| -> (&Cues, usize) {
            (ladder.replica_cues.get(replica % rungs).unwrap_or(&simulation.cues), simulation.row_of(replica / rungs))
        };
        let end = chains.end * rungs;
        let set = |first: usize| {
            let replicas = first..end.min(first + W::LANES);
            let mut start = start(job.graph, replicas.clone(), cues_of, job.key);
            if ladder.replica_cues.is_empty()
                && let Some(starts) = &job.starts
            {
                starts.write(job.graph, replicas.map(|replica| replica / rungs), &mut start.states);
            }
            engine.start(start)
        };
        let swap_key = job.key.child("swaps");
        let mut tempering = Self {
            job,
            engine,
            first_chain: chains.start,
            sets: (chains.start * rungs..end).step_by(W::LANES).map(set).collect(),
            ladders: (0..chains.len()).map(|chain| (chain * rungs..(chain + 1) * rungs).collect()).collect(),
            ends_reached: (0..chains.len() * rungs).map(|replica| u8::from(replica % rungs == 0)).collect(),
            swap_rngs: chains.map(|chain| swap_key.stream(chain)).collect(),
            scratch: vec![W::OFF; job.graph.slots()],
            passes: 0,
            swaps: Swaps { counts: vec![SwapCounts::default(); rungs - 1], round_trips: 0 },
        };
        tempering.assign_temperatures();
        tempering
    }

    fn hottest(&self) -> f64 {
        let temperatures = &self.job.temperatures.ladder;
        temperatures[0].max(temperatures[temperatures.len() - 1])
    }

    fn assign_temperatures(&mut self) {
        let mut ratios = vec![1.0; self.sets.len() * W::LANES];
        for (&replica, temperature) in
            self.ladders.iter().flat_map(|ladder| ladder.iter().zip(&self.job.temperatures.ladder))
        {
            ratios[replica] = (temperature / self.hottest()) as f32;
        }
        for (set, ratios) in self.sets.iter_mut().zip(ratios.chunks(W::LANES)) {
            set.set_temperature_ratios(ratios)
                .expect("a kernel that applies to tempering has a temperature for each lane");
        }
    }

    /// Proposes a swap between every second pair of temperatures, from pair `first` on. Alternating the even and odd
    /// pairs keeps a replica moving in one direction until a swap is rejected (Okabe, Kawata, Okamoto and Mikami 2001).
    fn swap(&mut self, first: usize) {
        let temperatures = &self.job.temperatures.ladder;
        let mut energies = Vec::new();
        let replicas = self.ladders.len() * temperatures.len();
        for set in &self.sets {
            let measured = set.measure_in_place().unwrap_or_else(|| {
                set.read(&mut self.scratch);
                self.engine.measure(&self.scratch, W::LANES.min(replicas - energies.len()))
            });
            energies.extend(measured.iter().map(|measurement| measurement.energy));
        }
        for (ladder, rng) in self.ladders.iter_mut().zip(&mut self.swap_rngs) {
            for (rung, counts) in self.swaps.counts.iter_mut().enumerate().skip(first).step_by(2) {
                let delta_beta = temperatures[rung + 1].recip() - temperatures[rung].recip();
                counts.proposed += 1;
                if rng.random::<f64>() < (delta_beta * (energies[ladder[rung + 1]] - energies[ladder[rung]])).exp() {
                    ladder.swap(rung, rung + 1);
                    counts.accepted += 1;
                }
            }
            self.swaps.round_trips += u64::from(std::mem::replace(&mut self.ends_reached[ladder[0]], 1) == 2);
            let at_last = &mut self.ends_reached[ladder[ladder.len() - 1]];
            *at_last = 2 * u8::from(*at_last > 0);
        }
        self.assign_temperatures();
    }
}

impl<W: Word> Transition<W> for Tempering<'_, W> {
    fn begin_sweep(&mut self, time: usize) {
        let job = self.job;
        let Some((moves, mut stream)) = job.connecting_at(time, self.first_chain) else { return };
        let mut lanes = vec![Lane { row: 0, temperature: 0.0 }; self.ends_reached.len()];
        for (ladder, chain) in self.ladders.iter().zip(self.first_chain..) {
            for (&replica, &temperature) in ladder.iter().zip(&job.temperatures.ladder) {
                lanes[replica] = Lane { row: job.simulation.row_of(chain), temperature };
            }
        }
        for (set, lanes) in self.sets.iter_mut().zip(lanes.chunks(W::LANES)) {
            moves.apply(&mut **set, lanes, &mut stream);
        }
    }

    fn update(&mut self, pass: &Pass, _: usize) -> u64 {
        let hottest = self.hottest();
        let interval = self.job.plan.swap_interval;
        for set in &mut self.sets {
            set.update(pass, Dynamics::Gibbs, hottest);
        }
        self.passes += 1;
        if self.passes.is_multiple_of(interval) {
            self.swap(self.passes / interval % 2);
        }
        u64::MAX
    }

    /// The replica at each chain's last temperature.
    fn read(&mut self, states: &mut [W]) {
        let mut last_read = None;
        for (chain, ladder) in self.ladders.iter().enumerate() {
            let replica = ladder[ladder.len() - 1];
            let set = replica / W::LANES;
            let lane = replica % W::LANES;
            if last_read.replace(set) != Some(set) {
                self.sets[set].read(&mut self.scratch);
            }
            states.iter_mut().zip(&self.scratch).for_each(|(word, source)| word.copy_lane(chain, source, lane));
        }
    }

    fn fault(&self) -> Option<&[f32]> {
        self.sets.iter().find_map(|set| set.fault())
    }

    fn archive(&mut self, archive: &mut Archive, with_chains: bool) {
        archive.list(&mut self.swaps.counts);
        archive.value(&mut self.swaps.round_trips);
        if with_chains {
            archive.count(&mut self.passes);
            archive.list(&mut self.ends_reached);
            for replica in self.ladders.iter_mut().flatten() {
                archive.count(replica);
            }
            for rng in &mut self.swap_rngs {
                archive.stream(rng);
            }
            for set in &mut self.sets {
                archive_chains(&mut **set, self.scratch.len(), archive);
            }
            self.assign_temperatures();
        }
    }

    fn read_ladder(&mut self) -> Vec<W> {
        let slots = self.scratch.len();
        let rungs = self.job.temperatures.ladder.len();
        let mut sets = vec![W::OFF; self.sets.len() * slots];
        let mut states = vec![W::OFF; rungs * slots];
        for (set, words) in self.sets.iter().zip(sets.chunks_mut(slots)) {
            set.read(words);
        }
        for (chain, ladder) in self.ladders.iter().enumerate() {
            for (words, replica) in states.chunks_mut(slots).zip(ladder) {
                let sources = words.iter_mut().zip(&sets[replica / W::LANES * slots..]);
                sources.for_each(|(word, source)| word.copy_lane(chain, source, replica % W::LANES));
            }
        }
        states
    }

    fn swaps(&self) -> Swaps {
        self.swaps.clone()
    }
}
