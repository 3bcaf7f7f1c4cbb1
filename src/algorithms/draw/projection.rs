//! The rows and fresh draws from the model, on the rows' first two principal components. A lost mode shows there at once.

use ebmc_core::graph::{Examples, Graph, Rule, Schedule, Simulation, Temperature};
use ebmc_core::model::{Failure, Model};
use ebmc_engine::batch::{BatchContext, Matrix};

use super::budget::Budget;
use super::driver::draw_within;
use crate::learn::components::PrincipalComponents;
use crate::plan::{Detail, Plan, Settings};
use crate::sample::Context;

const POINTS: usize = 500;
/// Following more components than are shown speeds up the iteration.
const COMPONENTS: usize = 6;
const ITERATIONS: usize = 20;
const MAX_SLOTS: usize = 20_000;

pub struct Projection {
    pub rows: Vec<(f64, f64)>,
    pub draws: Vec<(f64, f64)>,
    /// Whether the draws can be trusted to have the model's distribution.
    pub is_mixed: bool,
}

impl Projection {
    /// The draws may take about as much work as this many sweeps of each. `None` if there is no such picture of the model.
    pub fn of(
        model: &Model,
        data: &Examples,
        sweeps: f64,
        settings: Settings,
        context: Context,
    ) -> Result<Option<Self>, Failure> {
        let graph = model.graph();
        let has_permutation = graph.layers.iter().any(|layer| layer.kind.is_permutation());
        if graph.is_conditional()
            || has_permutation
            || data.count < 3
            || !(2..=MAX_SLOTS).contains(&graph.visible_slots())
        {
            return Ok(None);
        }
        let rule = Rule::Draw(Temperature::Given(Schedule::Constant(1.0)));
        let step = Simulation { rule, chains_per_row: POINTS, ..Simulation::annealing() };
        let settings = Settings { detail: Detail::Summary, ..settings };
        let budget = Budget::new(sweeps * Plan::for_model(model, &step, settings).costs.sweep, None);
        let sampled = draw_within(budget, model, &step, settings, context)?.sampled;
        let draws = visible_part(graph, (0..POINTS).map(|row| sampled.states.slots(graph, row)));
        let rows = visible_part(graph, filled_rows(model, data));
        let batch = BatchContext { simd: context.simd, is_threaded: true };
        let mut means = Matrix::zeros(1, rows.columns());
        batch.add_rows((rows.rows() as f32).recip(), &rows, &mut means);
        let [rows, draws] = [rows, draws].map(|values| batch.deviations(&values, &means));
        let mut components = PrincipalComponents::new(COMPONENTS, rows.columns());
        (0..ITERATIONS).for_each(|_| components.add(&rows, 1.0, batch));
        let [rows, draws] = [rows, draws].map(|deviations| {
            let projections = components.project(&deviations, batch);
            (0..deviations.rows()).map(|row| (projections.get(0, row).into(), projections.get(1, row).into())).collect()
        });
        Ok(Some(Self { rows, draws, is_mixed: sampled.statistics.is_mixed() != Some(false) }))
    }
}

/// A sample of the rows, with the base rates in their unknown cells, or else the middle of their range.
fn filled_rows(model: &Model, data: &Examples) -> impl Iterator<Item = Vec<f64>> {
    let graph = model.graph();
    let count = if data.weights.is_some() { POINTS } else { POINTS.min(data.count) };
    data.stratified_sample(count).into_iter().map(move |row| {
        let mut state = data.state(graph, row);
        for unit in data.unknown_units(graph, row) {
            let id = graph.layer_of(unit);
            let layer = &graph.layers[id];
            for slot in layer.slots_of(unit) {
                let rate = model.learned.base_rates[id].as_ref().map_or(0.5, |rates| rates[slot - layer.first_slot]);
                state[slot] = layer.kind.low() + layer.kind.span() * f64::from(rate);
            }
        }
        state
    })
}

/// states x visible slots
fn visible_part(graph: &Graph, states: impl Iterator<Item = Vec<f64>>) -> Matrix {
    let slots: Vec<usize> = graph.visible_layers().into_iter().flat_map(|layer| graph.layers[layer].slots()).collect();
    let values: Vec<f32> = states.flat_map(|state| slots.iter().map(move |&slot| state[slot] as f32)).collect();
    Matrix::from_values(values.len() / slots.len(), slots.len(), values)
}
