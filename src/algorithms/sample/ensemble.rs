//! Chains of any model that can learn, each with a start and a clamp of its own, whose states are visited as they run.

use std::ops::Range;

use ebmc_core::graph::{Cues, Dynamics, Finite, Graph, PartialStates, Simulation};
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Observer;
use ebmc_core::random::Key;
use ebmc_engine::formula::{Evaluator, Packed};
use ebmc_engine::{AnyEngine, Engine, Pass, SimdLevel, Start, VALUE_LANES, Vector};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rayon::prelude::*;

use super::start::{FeasibleStarts, start};
use super::{ConnectingMoves, Lane, Word};
use crate::factors::Elimination;

/// The blocks are shared out among at most this many tasks, whatever the threads.
const MAX_PARTS: usize = 8;
/// Blocks with fewer units than this in all are not worth a task of their own.
const MIN_TASK_UNITS: usize = 4096;
/// The exact draws of each chain that one descent makes.
const DRAWN_AT_ONCE: usize = 32;

/// How one chain begins. Each list has an item for each unit.
pub struct Origin<'o> {
    /// NaN where any feasible value will do.
    pub values: &'o [f32],
    pub is_free: &'o [bool],
}

pub struct Ensemble {
    /// For each sixteen chains, a vector for each unit.
    pub blocks: Vec<Vec<Vector>>,
    /// For each block and unit, the lanes in which it may change.
    free: Vec<Vec<u16>>,
    chains: usize,
    /// The clamp again, with a row for each chain, if there are constraints.
    cues: Cues,
}

/// The Gibbs sweeps of one run: a warm-up, and then `interval` before each of `count` visits.
#[derive(Clone, Copy)]
pub struct Draws<'d> {
    pub warmup: usize,
    pub interval: usize,
    pub count: usize,
    pub simd: SimdLevel,
    pub key: Key,
    pub observer: &'d dyn Observer,
}

impl Ensemble {
    /// A failure names a chain as its row.
    pub fn new(model: &Model, origins: &[Origin], draws: Draws) -> Result<Self, Failure> {
        let graph = &**model.graph();
        let lowest: Vec<f32> = graph.kinds().map(|kind| kind.low() as f32).collect();
        let block = |origins: &[Origin]| {
            let lanes: [&[f32]; VALUE_LANES] = std::array::from_fn(|lane| origins[lane % origins.len()].values);
            let mut values = vec![Vector::ZERO; lowest.len()];
            for (unit, values) in values.iter_mut().enumerate() {
                for (value, given) in values.0.iter_mut().zip(lanes) {
                    *value = if given[unit].is_nan() { lowest[unit] } else { given[unit] };
                }
            }
            let mut free = vec![0; lowest.len()];
            for (lane, origin) in origins.iter().enumerate() {
                free.iter_mut().zip(origin.is_free).for_each(|(free, &is_free)| *free |= u16::from(is_free) << lane);
            }
            (values, free)
        };
        let (blocks, free) =
            origins.par_chunks(VALUE_LANES).with_min_len(MIN_TASK_UNITS / lowest.len()).map(block).unzip();
        let mut ensemble = Self { blocks, free, chains: origins.len(), cues: Cues::default() };
        if graph.formulas.rules_out_states() {
            ensemble.make_feasible(model, origins, draws)?;
        }
        Ok(ensemble)
    }

    fn make_feasible(&mut self, model: &Model, origins: &[Origin], draws: Draws) -> Result<(), Failure> {
        let graph = &**model.graph();
        let states = |is_given: fn(&Origin, usize) -> bool| {
            let rows = origins.iter().map(|origin| {
                origin
                    .values
                    .iter()
                    .copied()
                    .map(f64::from)
                    .enumerate()
                    .filter(move |&(unit, _)| is_given(origin, unit))
            });
            PartialStates::of(graph, rows, !graph.is_two_valued())
        };
        if origins.iter().any(|origin| origin.is_free.contains(&false)) {
            self.cues.clamp = Some(states(|origin, unit| !origin.is_free[unit]));
        }
        let has_unknown = origins.iter().flat_map(|origin| origin.values).any(|value| value.is_nan());
        if !has_unknown || self.is_feasible(graph, draws.simd) {
            return Ok(());
        }
        let cues = Cues { start: Some(states(|origin, unit| !origin.values[unit].is_nan())), clamp: None };
        let simulation = Simulation { cues, chains_per_row: 1, ..Simulation::annealing() };
        let feasible = FeasibleStarts::find(model, &simulation, draws.simd, draws.key, draws.observer)?;
        for (index, block) in self.blocks.iter_mut().enumerate() {
            let chains = index * VALUE_LANES..self.chains.min((index + 1) * VALUE_LANES);
            let mut slots = start::<Vector>(graph, chains.clone(), |chain| (&simulation.cues, chain), draws.key).states;
            if let Some(feasible) = &feasible {
                feasible.write(graph, chains.clone(), &mut slots);
            }
            for (values, found) in block.iter_mut().zip(Vector::unpack(graph, &slots, 0)) {
                values.0 = std::array::from_fn(|lane| found.0[lane % chains.len()]);
            }
        }
        Ok(())
    }

    /// It may miss that every chain is.
    fn is_feasible(&self, graph: &Graph, simd: SimdLevel) -> bool {
        let Some(general) = graph.formulas.general().filter(|_| !graph.formulas.has_exchanges()) else { return false };
        let mut evaluator = Evaluator::new(simd);
        self.blocks.iter().all(|values| evaluator.evaluate(&general.terms, values).1 == 0xFFFF)
    }

    /// One chain's value of each unit.
    pub fn state(&self, chain: usize) -> impl Iterator<Item = f32> {
        self.blocks[chain / VALUE_LANES].iter().map(move |values| values.0[chain % VALUE_LANES])
    }

    /// `visit` is given the totals of one task, and the numbers of a draw and of a block. Returns them in order.
    pub fn run<T: Send>(
        &mut self,
        (model, engine): (&Model, &AnyEngine),
        draws: Draws,
        totals: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, [usize; 2], &[Vector]) + Sync,
    ) -> Result<Vec<T>, Failure> {
        let graph = &**model.graph();
        let is_free = |unit: usize| self.free.iter().any(|free| free[unit] != 0);
        let mut layers = graph.layers_where(|layer| layer.units().any(is_free));
        // The hidden layers go last, so that they suit the others in the state that is visited.
        layers.sort_by_key(|layer| graph.hidden_layers().contains(layer));
        let run = Run {
            graph,
            pass: Pass::by_layer(graph, layers),
            connecting: ConnectingMoves::new(model, &self.cues, &[1.0], draws.simd),
            free: &self.free,
            chains: self.chains,
            draws,
        };
        let size = self.part_size();
        let parts = self.blocks.par_chunks_mut(size).enumerate().map(|(part, blocks)| {
            let mut totals = totals();
            let visit = &mut |place, values: &[Vector]| visit(&mut totals, place, values);
            match engine {
                AnyEngine::Bits(engine) => run.part(&**engine, part * size, blocks, visit),
                AnyEngine::Values(engine) => run.part(&**engine, part * size, blocks, visit),
                AnyEngine::Classes(engine) => run.part(&**engine, part * size, blocks, visit),
            }?;
            Ok(totals)
        });
        parts.collect::<Vec<_>>().into_iter().collect()
    }

    /// The same with independent draws in place of sweeps. Each block has its own source.
    pub fn redraw<T: Send>(
        &mut self,
        graph: &Graph,
        sources: &[&Elimination],
        Draws { count, key, observer, .. }: Draws,
        totals: impl Fn() -> T + Sync,
        visit: impl Fn(&mut T, [usize; 2], &[Vector]) + Sync,
    ) -> Result<Vec<T>, Failure> {
        let domains: Vec<Finite> = graph.finite_domains().collect();
        let size = self.part_size();
        let parts = self.blocks.par_chunks_mut(size).enumerate().map(|(part, blocks)| {
            let mut totals = totals();
            let mut state = vec![0; domains.len()];
            for (values, block) in blocks.iter_mut().zip(part * size..) {
                let mut rng = Xoshiro256PlusPlus::from_rng(&mut key.stream(block));
                for first in (0..count).step_by(DRAWN_AT_ONCE) {
                    observer.advance(0)?;
                    let (particles, _) = sources[block].draw(DRAWN_AT_ONCE.min(count - first) * VALUE_LANES, &mut rng);
                    for draw in 0..particles.count / VALUE_LANES {
                        for lane in 0..VALUE_LANES {
                            particles.write(draw * VALUE_LANES + lane, &mut state);
                            for ((values, domain), &state) in values.iter_mut().zip(&domains).zip(&state) {
                                values.0[lane] = domain.value_of(state.into()) as f32;
                            }
                        }
                        visit(&mut totals, [first + draw, block], values);
                    }
                }
            }
            Ok(totals)
        });
        parts.collect::<Vec<_>>().into_iter().collect()
    }

    fn part_size(&self) -> usize {
        self.blocks.len().div_ceil(if self.blocks.len() < 4 * MAX_PARTS { 2 } else { MAX_PARTS })
    }
}

struct Run<'r> {
    graph: &'r Graph,
    pass: Pass,
    connecting: Option<ConnectingMoves<'r>>,
    free: &'r [Vec<u16>],
    chains: usize,
    draws: Draws<'r>,
}

impl Run<'_> {
    /// `first` is the number of the first block.
    fn part<W: Word>(
        &self,
        engine: &dyn Engine<W>,
        first: usize,
        blocks: &mut [Vec<Vector>],
        visit: &mut dyn FnMut([usize; 2], &[Vector]),
    ) -> Result<(), Failure> {
        let Draws { warmup, interval, count, simd, key, observer } = self.draws;
        let evaluator = Evaluator::new(simd);
        let size = W::LANES / VALUE_LANES;
        for (blocks, first) in blocks.chunks_mut(size).zip((first..).step_by(size)) {
            let numbers = first * VALUE_LANES..self.chains.min((first + blocks.len()) * VALUE_LANES);
            let lanes: Vec<Lane> = numbers.clone().map(|row| Lane { row, temperature: 1.0 }).collect();
            let mut stream = key.child("connecting").stream(first);
            let start = self.start::<W>(blocks, numbers);
            let mut words = start.states.clone();
            let mut chains = engine.start(start);
            for draw in 0..count {
                for _ in 0..interval + if draw == 0 { warmup } else { 0 } {
                    observer.advance(0)?;
                    if let Some(moves) = &self.connecting {
                        moves.apply(&mut *chains, &lanes, &mut stream);
                    }
                    chains.update(&self.pass, Dynamics::Gibbs, 1.0);
                }
                if let Some(values) = chains.fault() {
                    return Err(Failure::not_finite(self.graph, values));
                }
                chains.read(&mut words);
                for (index, block) in blocks.iter_mut().enumerate() {
                    *block = evaluator.unpack(self.graph, &words, index * VALUE_LANES);
                    visit([draw, first + index], block);
                }
            }
        }
        Ok(())
    }

    fn start<W: Word>(&self, blocks: &[Vec<Vector>], chains: Range<usize>) -> Start<W> {
        let mut states = vec![W::OFF; self.graph.slots()];
        let mut free = vec![0; self.graph.units()];
        for (index, (values, own)) in blocks.iter().zip(&self.free[chains.start / VALUE_LANES..]).enumerate() {
            Evaluator::new(self.draws.simd).pack(self.graph, values, index * VALUE_LANES, &mut states);
            free.iter_mut().zip(own).for_each(|(free, &own)| *free |= u64::from(own) << (index * VALUE_LANES));
        }
        let all = ebmc_core::bits::low_bits(chains.len());
        let is_clamped = self.pass.units.len() < free.len() || free.iter().any(|&lanes| lanes != all);
        Start {
            states,
            free: is_clamped.then_some(free),
            streams: chains.map(|chain| self.draws.key.stream(chain)).collect(),
        }
    }
}
