//! The variational free energy, E - T S, of each chain's final means under mean field.

use std::ops::Range;

use ebmc_core::graph::Dynamics;
use ebmc_core::model::{Model, mean_field_entropy};
use ebmc_engine::Archive;

use super::Recorder;
use crate::sample::Sampled;
use crate::sample::group_state::GroupState;
use crate::sample::job::SimulationJob;
use crate::sample::word::Word;

pub struct FreeEnergyRecorder {
    chains: Range<usize>,
    free_energies: Vec<f64>,
}

impl FreeEnergyRecorder {
    pub fn new(job: &SimulationJob, chains: Range<usize>) -> Option<Self> {
        (job.simulation.dynamics() == Dynamics::MeanField).then_some(Self { chains, free_energies: Vec::new() })
    }
}

impl<W: Word> Recorder<W> for FreeEnergyRecorder {
    fn at_end(&mut self, current: &mut GroupState<W>) {
        let job = current.job;
        let model = job.model_at(job.simulation.sweeps - 1);
        for (lane, chain) in self.chains.clone().enumerate() {
            self.free_energies.push(free_energy(
                job,
                &model,
                chain,
                &W::slot_values(job.graph, current.states(), lane),
            ));
        }
    }

    fn archive(&mut self, _: &mut Archive) {}

    fn merge_into(self: Box<Self>, all: &mut Sampled) {
        all.free_energies.extend(self.free_energies);
    }
}

fn free_energy(job: &SimulationJob, model: &Model, chain: usize, means: &[f64]) -> f64 {
    let temperature = job.temperature_at(job.simulation.sweeps - 1);
    let row = job.simulation.row_of(chain);
    let entropies = job.graph.layers.iter().flat_map(|layer| {
        let units = layer.units().filter(|&unit| job.simulation.cues.is_free(row, unit));
        units.map(|unit| {
            let slots = layer.slots_of(unit);
            mean_field_entropy(
                layer.kind,
                &means[slots.clone()],
                temperature / model.parameters().weights().precision(slots.start),
            )
        })
    });
    model.energy_of(means) - if temperature > 0.0 { temperature * entropies.sum::<f64>() } else { 0.0 }
}
