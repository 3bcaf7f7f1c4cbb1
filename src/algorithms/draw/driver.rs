//! Chooses the method.

use ebmc_core::graph::{Schedule, Simulation};
use ebmc_core::model::{Failure, Model};

use super::budget::Budget;
use super::job::{DrawJob, Drawn};
use super::{annealing, chains, elimination};
use crate::plan::Settings;
use crate::sample::Context;

const DEFAULT_CYCLES: f64 = 3e11;

/// `step` has the rule `Draw`.
pub fn draw(model: &Model, step: &Simulation, settings: Settings, context: Context) -> Result<Drawn, Failure> {
    draw_within(Budget::new(DEFAULT_CYCLES, step.seconds), model, step, settings, context)
}

pub fn draw_within(
    mut budget: Budget,
    model: &Model,
    step: &Simulation,
    settings: Settings,
    context: Context,
) -> Result<Drawn, Failure> {
    let temperature = step.schedule().and_then(Schedule::fixed).expect("a draw has one temperature");
    let job = DrawJob { model, step, temperature, settings, context };
    if let Some(drawn) = elimination::draw(&job, &budget)? {
        return Ok(drawn);
    }
    match (model.pairs(), &model.learned.path) {
        (Some(pairs), Some(path)) if temperature == 1.0 && step.cues.clamp.is_none() => {
            annealing::draw(&job, pairs, path, &mut budget)
        }
        _ => chains::draw(&job, &mut budget),
    }
}
