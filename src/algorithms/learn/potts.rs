//! The phases of `cd` and `pcd` for a Potts model: one visible layer of categorical units, with every two coupled. Its
//! states are held as classes.

use ebmc_core::graph::{Examples, GradientRule, LayerData, LayerId, Training};
use ebmc_core::model::{Coupling, PairModel};
use ebmc_core::random::Key;
use ebmc_engine::ClassTable;
use ebmc_engine::batch::{BatchContext, ClassBatch, Matrix};

use super::gradient::{Draws, Gradient, Sampler, Update};
use super::phases::{MIN_INFERENCE_SWEEPS, first_rows};
use crate::learn::network::Network;

/// The rows x units of the data, if this is a Potts model.
pub fn potts_cells<'d>(model: &PairModel, data: &'d Examples) -> Option<&'d [u16]> {
    match (&data.layer_data[..], &model.couplings[..]) {
        ([Some(LayerData::Classes(cells))], [Coupling::Matrix { .. }]) => Some(&cells[..data.count * model.units()]),
        _ => None,
    }
}

pub struct PottsSampler<'t> {
    training: &'t Training,
    /// The training rows x units.
    cells: &'t [u16],
    table: ClassTable,
    chains: ClassBatch,
    /// The last update's rows and, under `cd`, the chains that started at them.
    positive: ClassBatch,
    from_rows: Option<ClassBatch>,
    context: BatchContext,
}

impl<'t> PottsSampler<'t> {
    /// `cells` is from [`potts_cells`].
    pub fn new(network: &Network, training: &'t Training, cells: &'t [u16], context: BatchContext, key: Key) -> Self {
        let units = network.graph.units();
        let classes = network.graph.layers[0].kind.slots();
        let table = ClassTable::complete(units, classes);
        let chains = ClassBatch::new(0, units, classes, |_, _| 0);
        let mut sampler = Self { training, cells, table, positive: chains.clone(), from_rows: None, chains, context };
        context.fill_class_table(&network.blocks[0].weights, &network.biases[0], &mut sampler.table);
        sampler.chains = sampler.completed(&first_rows(network.graph, training, key), key);
        sampler
    }

    /// Some rows, with their unknown cells drawn from the model.
    fn completed(&self, rows: &[usize], key: Key) -> ClassBatch {
        let units = self.table.0.len();
        let classes = self.table.0[0].classes;
        let cell = |row: usize, unit: usize| self.cells[rows[row] * units + unit];
        let is_unknown = |row, unit| cell(row, unit) == LayerData::UNKNOWN_CLASS;
        let class_of = |row, unit| if is_unknown(row, unit) { 0 } else { cell(row, unit).into() };
        let mut batch = ClassBatch::new(rows.len(), units, classes, class_of);
        if self.training.data.has_unknown && !rows.is_empty() {
            let free = batch.cells_where(is_unknown);
            self.context.sweep_classes(&self.table, &mut batch, Some(&free), MIN_INFERENCE_SWEEPS, key.stream(0));
        }
        batch
    }
}

impl Sampler for PottsSampler<'_> {
    fn estimate(&mut self, network: &Network, Update { rows, sweeps, key, .. }: Update, gradient: &mut Gradient) {
        let context = self.context;
        context.fill_class_table(&network.blocks[0].weights, &network.biases[0], &mut self.table);
        let positive = self.completed(rows, key);
        let mut from_rows = (self.training.rule == GradientRule::Cd).then(|| positive.clone());
        for (batch, stream) in from_rows.iter_mut().chain([&mut self.chains]).zip(1..) {
            if batch.rows() > 0 {
                context.sweep_classes(&self.table, batch, None, sweeps, key.stream(stream));
            }
        }
        let negative = from_rows.as_ref().unwrap_or(&self.chains);
        let terms = [(&positive, 1.0 / positive.rows() as f32), (negative, -1.0 / negative.rows() as f32)];
        context.count_class_pairs(&terms, &mut gradient.weights[0]);
        gradient.data_means[0].clear();
        positive.count_slots(terms[0].1, &mut gradient.data_means[0]);
        gradient.biases[0].clone_from(&gradient.data_means[0]);
        negative.count_slots(terms[1].1, &mut gradient.biases[0]);
        self.positive = positive;
        self.from_rows = from_rows;
    }

    fn statistics(&self, _: &Network) -> [Vec<Matrix>; 2] {
        [&self.positive, self.from_rows.as_ref().unwrap_or(&self.chains)].map(|batch| vec![batch.one_hot()])
    }

    fn for_each_layer(&mut self, _: &Network, visit: &mut dyn FnMut(LayerId, &mut Matrix)) {
        let mut slots = self.chains.one_hot();
        visit(0, &mut slots);
        self.chains.set_from_one_hot(&slots);
    }

    fn draws<'s>(&'s self, network: &'s Network, sweeps: usize, key: Key) -> Draws<'s> {
        let mut chains = self.chains.clone();
        let mut table = self.table.clone();
        self.context.fill_class_table(&network.blocks[0].weights, &network.biases[0], &mut table);
        Box::new((0..).map(move |draw| {
            self.context.sweep_classes(&table, &mut chains, None, sweeps, key.stream(draw));
            vec![chains.one_hot()]
        }))
    }
}
