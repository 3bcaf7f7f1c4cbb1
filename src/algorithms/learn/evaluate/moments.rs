//! Compares the connected correlations of fresh chains with those of some rows.

use ebmc_core::graph::{Dynamics, MomentComparison, Rule, Schedule, Simulation, Temperature};
use ebmc_core::model::{Failure, Model};
use ebmc_engine::batch::BatchContext;

use crate::learn::correlations::{Agreement, Correlations};
use crate::plan::{Plan, Settings};
use crate::sample::{Context, simulate};

const SAMPLES: usize = 10;
/// Unless the sweeps are given, they are doubled until the chains have mixed, or one run would pass these limits.
const FIRST_SWEEPS: usize = 100;
const MAX_SWEEPS: usize = 25_600;
const MAX_CYCLES: f64 = 4e11;

pub struct MomentAgreement {
    pub of_rows: Correlations,
    pub of_chains: Correlations,
    pub agreement: Agreement,
    pub sweeps: usize,
    /// `None` if the chains are too short to tell.
    pub is_mixed: Option<bool>,
}

impl MomentAgreement {
    pub fn of(
        model: &Model,
        comparison: &MomentComparison,
        settings: Settings,
        context: Context,
    ) -> Result<Self, Failure> {
        let graph = model.graph();
        let mut sweeps = comparison.sweeps.unwrap_or(FIRST_SWEEPS);
        let sampled = loop {
            let simulation = Simulation {
                rule: Rule::Local(Dynamics::Gibbs, Temperature::Given(Schedule::Constant(1.0))),
                sweeps,
                warmup: sweeps / 2,
                chains_per_row: comparison.chains,
                samples: SAMPLES,
                ..Simulation::annealing()
            };
            let plan = Plan::for_model(model, &simulation, settings);
            context.observer.end();
            context
                .observer
                .begin(&format!("chains of {sweeps} sweeps"), (comparison.chains as u64).saturating_mul(sweeps as u64));
            let sampled = simulate(model, &simulation, &plan, context)?;
            let is_last = comparison.sweeps.is_some()
                || sweeps >= MAX_SWEEPS
                || 2.0 * sweeps as f64 * plan.costs.sweep > MAX_CYCLES;
            if is_last || sampled.statistics.is_mixed() != Some(false) {
                break sampled;
            }
            sweeps *= 2;
        };
        let batch_context = BatchContext { simd: context.simd, is_threaded: true };
        let visible: Vec<usize> =
            graph.visible_layers().into_iter().flat_map(|layer| graph.layers[layer].slots()).collect();
        let of_chains = Correlations::of(graph, sampled.samples.rows(), false, batch_context, |row, cells| {
            let state = sampled.samples.slots(graph, row);
            cells.iter_mut().zip(&visible).for_each(|(cell, &slot)| *cell = state[slot] as f32);
            1.0
        });
        let of_rows = Correlations::of_rows(graph, &comparison.data, batch_context);
        let agreement = of_chains.agreement_with(&of_rows);
        let is_mixed = sampled.statistics.is_mixed();
        Ok(Self { of_rows, of_chains, agreement, sweeps, is_mixed })
    }
}
