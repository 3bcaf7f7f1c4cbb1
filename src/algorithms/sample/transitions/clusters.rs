//! Swendsen–Wang updates. The step's kernel only measures these chains.

use ebmc_engine::clusters::{ClusterChain, ClusterUpdater};
use ebmc_engine::{Archive, Bonds, Pass, Start};

use super::transition::Transition;
use crate::sample::job::SimulationJob;
use crate::sample::word::Word;

pub struct Clusters<'j> {
    job: &'j SimulationJob<'j>,
    updater: ClusterUpdater<'j>,
    chains: Vec<ClusterChain>,
}

impl<'j> Clusters<'j> {
    pub fn new<W: Word>(job: &'j SimulationJob, bonds: &'j Bonds, Start { states, free, streams }: Start<W>) -> Self {
        let chain = |(lane, stream)| {
            let values = job.graph.by_unit(&W::slot_values(job.graph, &states, lane));
            let clamped = free.iter().flatten().zip(0..).filter(|&(lanes, _)| lanes >> lane & 1 == 0);
            // The value -1 of a spin becomes the class 0.
            let classes = values.into_iter().map(|value| value as u16).collect();
            ClusterChain { classes, clamped: clamped.map(|(_, unit)| unit).collect(), stream }
        };
        Self { job, updater: ClusterUpdater::new(bonds), chains: streams.into_iter().enumerate().map(chain).collect() }
    }
}

impl<W: Word> Transition<W> for Clusters<'_> {
    fn update(&mut self, _: &Pass, time: usize) -> u64 {
        let temperature = self.job.temperature_at(time);
        for chain in &mut self.chains {
            self.updater.update(chain, temperature);
        }
        u64::MAX
    }

    fn read(&mut self, states: &mut [W]) {
        states.fill(W::OFF);
        for (lane, chain) in self.chains.iter().enumerate() {
            for layer in &self.job.graph.layers {
                let words = &mut states[layer.slots()];
                let classes = &chain.classes[layer.units()];
                if layer.kind.is_two_valued() {
                    words.iter_mut().zip(classes).for_each(|(word, &class)| word.set(layer.kind, lane, class == 1));
                } else {
                    let units = words.chunks_mut(layer.kind.slots()).zip(classes);
                    units.for_each(|(slots, &class)| slots[usize::from(class)].set(layer.kind, lane, true));
                }
            }
        }
    }

    fn archive(&mut self, archive: &mut Archive, with_chains: bool) {
        if !with_chains {
            return;
        }
        for chain in &mut self.chains {
            archive.list(&mut chain.classes);
            archive.stream(&mut chain.stream);
        }
    }
}
