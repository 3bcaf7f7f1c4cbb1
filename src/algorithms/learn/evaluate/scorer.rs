//! The free energy and the posterior means of each row, by an exact sum or by mean field.

use ebmc_core::graph::{Evaluation, LayerId, Marginalisation};
use ebmc_core::model::{Learned, PairModel};
use ebmc_core::observer::{Interrupted, Observer};
use ebmc_engine::batch::BatchContext;
use rayon::prelude::*;

use super::variational;
use crate::exact::{Marginaliser, WeightColumns};
use crate::learn::network::{GibbsMethod, Network, Particles};

pub struct Scorer<'s> {
    pub model: &'s PairModel,
    pub learned: &'s Learned,
    pub evaluation: &'s Evaluation,
    pub context: BatchContext,
    /// How AIS sweeps, if not by the cheapest method.
    pub gibbs_method: Option<GibbsMethod>,
    pub observer: &'s dyn Observer,
}

impl Scorer<'_> {
    pub fn free_energies(&self) -> Result<Vec<f64>, Interrupted> {
        let model = self.model;
        let data = &self.evaluation.data;
        if self.evaluation.is_variational {
            let energies =
                self.map_mean_field(|network, particles| variational::free_energies(network, data, particles))?;
            return Ok(energies.into_iter().map(|energy| energy + model.constant).collect());
        }
        self.map_exact(Marginalisation::of_rows(&model.graph, data), |marginaliser, row, state| {
            let marginaliser = marginaliser.also_over(data.unknown_units(&model.graph, row));
            vec![-marginaliser.log_sum(&marginaliser.columns.state(&state))]
        })
    }

    /// The means of some layers, given each row.
    pub fn means(&self, layers: &[LayerId]) -> Result<Vec<f64>, Interrupted> {
        let graph = &self.model.graph;
        if self.evaluation.is_variational {
            return self.map_mean_field(|_, particles| particles.rows(layers));
        }
        self.map_exact(Marginalisation::of_rows(graph, &self.evaluation.data), |marginaliser, _, state| {
            let means = marginaliser.means(&marginaliser.columns.state(&state));
            layers.iter().flat_map(|&layer| &means[graph.layers[layer].slots()]).copied().collect()
        })
    }

    /// Calls `read` with each row and its state, and concatenates the results.
    pub fn map_exact(
        &self,
        split: Marginalisation,
        read: impl Fn(&Marginaliser, usize, Vec<f64>) -> Vec<f64> + Sync,
    ) -> Result<Vec<f64>, Interrupted> {
        let columns = WeightColumns::new(self.model);
        let data = &self.evaluation.data;
        let marginaliser = Marginaliser::new(&columns, split);
        let rows = (0..data.count)
            .into_par_iter()
            .map(|row| self.observer.advance(1).map(|()| read(&marginaliser, row, data.state(&self.model.graph, row))));
        Ok(rows.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Calls `read` with the mean-field solution of each batch of rows, and concatenates the results.
    fn map_mean_field(
        &self,
        read: impl Fn(&Network, &mut Particles) -> Vec<f64> + Sync,
    ) -> Result<Vec<f64>, Interrupted> {
        let network = Network::new(&self.model.graph, self.model, self.context);
        let data = &self.evaluation.data;
        let rows: Vec<usize> = (0..data.count).collect();
        variational::map_mean_field(&network, data, &rows, self.context, self.observer, |particles| {
            read(&network, particles)
        })
    }
}
