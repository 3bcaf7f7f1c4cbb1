//! Chains that outlive a compiled kernel, so that the model's values can change between their sweeps.

use ebmc_core::graph::{Dynamics, Graph, LayerId};
use ebmc_core::random::Stream;
use ebmc_engine::formula::Packed;
use ebmc_engine::{AnyEngine, Chains, Engine, OneHot, Pass, Start, Unsupported, VALUE_LANES, Vector};
use rand::SeedableRng;

use super::word::Word;

/// For each sixteen chains, a vector for each slot.
pub type SlotBlocks = Vec<Vec<Vector>>;

/// Every engine that they are given must come from one [`KernelPlan`](crate::plan::KernelPlan).
pub trait DetachedChains {
    /// Gibbs sweeps over some layers, in the order given.
    fn sweep(&mut self, engine: &AnyEngine, layers: &[LayerId], sweeps: usize);

    fn energies(&self, engine: &AnyEngine) -> Vec<f64>;

    fn states(&self) -> SlotBlocks;

    /// Starts the chains on one engine, for many sweeps over some layers.
    fn attach<'a>(&'a mut self, engine: &'a AnyEngine, layers: &[LayerId]) -> Box<dyn AttachedChains + 'a>;
}

pub trait AttachedChains {
    /// A Gibbs sweep, with an offset to the log odds of each slot.
    fn sweep(&mut self, temperature: f64, logit_offsets: &[f32]) -> Result<(), Unsupported>;

    /// The same chains, as of the last sweep.
    fn detached(&mut self) -> &mut dyn DetachedChains;
}

/// There is a stream for each chain. `free_units` lists those that each chain may change, if not all.
pub fn detached_chains<'g>(
    graph: &'g Graph,
    engine: &AnyEngine,
    states: &[Vec<Vector>],
    free_units: Option<&[Vec<usize>]>,
    streams: Vec<Stream>,
) -> Box<dyn DetachedChains + 'g> {
    match engine {
        AnyEngine::Bits(_) => Box::new(Groups::<u64>::new(graph, states, free_units, streams)),
        AnyEngine::Values(_) => Box::new(Groups::<Vector>::new(graph, states, free_units, streams)),
        AnyEngine::Classes(_) => Box::new(Groups::<OneHot>::new(graph, states, free_units, streams)),
    }
}

struct Groups<'g, W> {
    graph: &'g Graph,
    groups: Vec<Start<W>>,
}

impl<'g, W: Word> Groups<'g, W> {
    fn new(graph: &'g Graph, states: &[Vec<Vector>], free_units: Option<&[Vec<usize>]>, streams: Vec<Stream>) -> Self {
        let mut groups = Vec::new();
        for (index, blocks) in states.chunks(W::LANES / VALUE_LANES).enumerate() {
            let chains = index * W::LANES..streams.len().min((index + 1) * W::LANES);
            let mut words = vec![W::OFF; graph.slots()];
            for (block, slots) in blocks.iter().enumerate() {
                W::pack(graph, &Vector::unpack(graph, slots, 0), block * VALUE_LANES, &mut words);
            }
            let free = free_units.map(|free_units| free_lanes(graph, &free_units[chains.clone()]));
            groups.push(Start { states: words, free, streams: streams[chains].to_vec() });
        }
        Self { graph, groups }
    }
}

fn free_lanes(graph: &Graph, free_units: &[Vec<usize>]) -> Vec<u64> {
    let mut lanes = vec![0; graph.units()];
    for (lane, units) in free_units.iter().enumerate() {
        for &unit in units {
            lanes[unit] |= 1 << lane;
        }
    }
    lanes
}

fn typed<'e, W: Word>(engine: &'e AnyEngine) -> &'e dyn Engine<W> {
    W::engine(engine).expect("one kernel has one kind of word")
}

/// Each start of a group has new streams.
fn restarted<'e, W: Word>(group: &mut Start<W>, engine: &'e AnyEngine) -> Box<dyn Chains<W> + 'e> {
    let streams = group.streams.iter_mut().map(Stream::from_rng).collect();
    typed::<W>(engine).start(Start { states: group.states.clone(), free: group.free.clone(), streams })
}

struct Attached<'a, 'g, W> {
    groups: &'a mut Groups<'g, W>,
    running: Vec<Box<dyn Chains<W> + 'a>>,
    pass: Pass,
}

impl<W: Word> AttachedChains for Attached<'_, '_, W> {
    fn sweep(&mut self, temperature: f64, logit_offsets: &[f32]) -> Result<(), Unsupported> {
        for (chains, group) in self.running.iter_mut().zip(&mut self.groups.groups) {
            chains.set_logit_offsets(logit_offsets)?;
            chains.update(&self.pass, Dynamics::Gibbs, temperature);
            chains.read(&mut group.states);
        }
        Ok(())
    }

    fn detached(&mut self) -> &mut dyn DetachedChains {
        self.groups
    }
}

impl<W: Word> DetachedChains for Groups<'_, W> {
    fn sweep(&mut self, engine: &AnyEngine, layers: &[LayerId], sweeps: usize) {
        let pass = Pass::by_layer(self.graph, layers.to_vec());
        for group in &mut self.groups {
            let mut chains = restarted(group, engine);
            for _ in 0..sweeps {
                chains.update(&pass, Dynamics::Gibbs, 1.0);
            }
            chains.read(&mut group.states);
        }
    }

    fn attach<'a>(&'a mut self, engine: &'a AnyEngine, layers: &[LayerId]) -> Box<dyn AttachedChains + 'a> {
        let running = self.groups.iter_mut().map(|group| restarted(group, engine)).collect();
        Box::new(Attached { pass: Pass::by_layer(self.graph, layers.to_vec()), groups: self, running })
    }

    fn energies(&self, engine: &AnyEngine) -> Vec<f64> {
        let engine = typed::<W>(engine);
        let measurements = self.groups.iter().flat_map(|group| engine.measure(&group.states, group.streams.len()));
        measurements.map(|measurement| measurement.energy).collect()
    }

    fn states(&self) -> SlotBlocks {
        let graph = self.graph;
        let mut blocks = Vec::new();
        for group in &self.groups {
            for first in (0..group.streams.len()).step_by(VALUE_LANES) {
                let mut slots = vec![Vector::ZERO; graph.slots()];
                Vector::pack(graph, &W::unpack(graph, &group.states, first), 0, &mut slots);
                blocks.push(slots);
            }
        }
        blocks
    }
}
