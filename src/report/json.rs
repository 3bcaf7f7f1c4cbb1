//! The summary. Its keys are a promise: add to them, and never rename one. A number that is not finite is `null`.

use serde_json::{Value, json};

use super::recall::mean_overlap;
use super::{goal_of, json_value, schedule_text, scores, stability, training, warnings};
use crate::graph::Dynamics;
use crate::model::Model;
use crate::plan::MAX_MEANS_SHOWN;
use crate::run::{Compiled, Finished, Outcome, Simulated};
use crate::sample::{Recall, RecallOutcome, Sampled, Stop};

pub const FORMAT: u32 = 1;

/// More than these go only to their file.
const MOST_CORRELATIONS: usize = 100_000;

pub fn summary(compiled: &Compiled, steps: Vec<Value>) -> Value {
    json!({
        "format": FORMAT,
        "version": env!("CARGO_PKG_VERSION"),
        "seed": compiled.seed,
        "model": {"family": compiled.family, "units": compiled.graph.units(), "edges": compiled.graph.edges()},
        "steps": steps,
    })
}

/// The fields of both objects.
pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

pub fn to_text(value: &Value) -> String {
    format!("{value:#}\n")
}

pub fn step(Finished { name, action, model, seconds, outcome }: &Finished) -> Value {
    let fields = match outcome {
        Outcome::Stored(_) => {
            let patterns = model.patterns().map(|patterns| patterns.rows.rows());
            json!({"patterns": patterns})
        }
        Outcome::Trained(settings, trained) => training::json(settings, trained),
        Outcome::Pretrained(layerwise, stages) => training::stages_json(layerwise, stages),
        Outcome::Scored(evaluation, scores) => scores::scores_json(model.graph(), evaluation, scores),
        Outcome::Stability(found) => stability::json(found),
        Outcome::Simulated(simulated) => simulation(model, simulated),
    };
    let (step, rule) = action.names();
    merged(
        json!({"name": name, "step": step, "rule": rule, "seconds": seconds}),
        merged(fields, json!({"warnings": warnings(model, outcome)})),
    )
}

fn simulation(model: &Model, simulated: &Simulated) -> Value {
    let Simulated { simulation, plan, sampled, recall } = simulated;
    let statistics = &sampled.statistics;
    let mut fields = json!({
        "engine": plan.engine(),
        "chains": simulation.chains(),
        "sweeps": sampled.sweeps,
        "energy": {"mean": statistics.energy.mean, "stderr": statistics.energy.stderr, "best": sampled.best.energy, "chains_at_best": sampled.best.chains()},
        "magnetization": {
            "mean": statistics.magnetization.mean,
            "stderr": statistics.magnetization.stderr,
            "abs": statistics.absolute_magnetization.mean,
            "abs_stderr": statistics.absolute_magnetization.stderr,
            "m2": statistics.m2,
            "m4": statistics.m4,
        },
        "measured_every": plan.interval,
    });
    if simulation.is_stationary() {
        add_verdict(&mut fields, sampled);
    }
    if simulation.has_stops() {
        fields["stopped"] = sampled.stop.map(|stop| if stop == Stop::Target { "target" } else { "seconds" }).into();
    }
    if !sampled.temperatures.is_empty() {
        fields = merged(fields, json!({"temperatures": sampled.temperatures, "swap_rates": sampled.swap_rates}));
    }
    if let Some(means) = &sampled.means {
        let by_row =
            |values: &[f64]| -> Value { values.chunks((values.len() / simulation.cues.rows()).max(1)).collect() };
        if means.slots.len() <= MAX_MEANS_SHOWN {
            fields["means"] = by_row(&means.slots);
        }
        if simulation.correlations && means.products.len() <= MOST_CORRELATIONS {
            fields = merged(fields, json!({"edges": means.edges.clone(), "correlations": by_row(&means.products)}));
        }
    }
    if simulation.dynamics() != Dynamics::Hopfield {
        let at = |sweep| sampled.schedule.at(sweep, simulation.sweeps);
        fields["temperature"] =
            json!({"schedule": schedule_text(&sampled.schedule), "from": at(0), "to": at(simulation.sweeps - 1)});
    }
    if let Some([mean, best]) = sampled.free_energy() {
        fields["free_energy"] = json!({"mean": mean, "best": best});
    } else if let Some((goal, value)) = goal_of(model.graph(), model.patterns().is_some(), sampled.best.energy) {
        fields[format!("best_{goal}")] = value.into();
    }
    if let Some(overlap) = mean_overlap(recall) {
        fields["mean_overlap"] = overlap.into();
    }
    if !recall.is_empty() {
        fields["recall"] =
            recall.iter().enumerate().map(|(chain, recall)| recalled(simulated, chain, recall)).collect();
    }
    if let Some(trace) = &sampled.trace {
        let updates = trace.updates.iter().map(|update| {
            json!({"sweep": update.sweep, "unit": update.unit, "field": update.field, "value": json_value(update.value), "energy": update.energy})
        });
        fields["trace"] = updates.collect();
    }
    fields
}

fn add_verdict(fields: &mut Value, sampled: &Sampled) {
    let statistics = &sampled.statistics;
    let quantities = [("energy", "", statistics.energy), ("magnetization", "abs_", statistics.absolute_magnetization)];
    for ((quantity, prefix, estimate), mixing) in quantities.into_iter().zip(statistics.mixing) {
        fields[quantity][format!("{prefix}interval")] = json!(mixing.map(|_| estimate.interval()));
        fields[quantity][format!("{prefix}rhat")] = mixing.map(|mixing| mixing.rhat).into();
        fields[quantity][format!("{prefix}ess")] = mixing.map(|mixing| mixing.effective_size).into();
    }
    fields["mixed"] = statistics.is_mixed().into();
    let [heat_capacity, susceptibility] = sampled.responses();
    for (name, estimate) in
        [("heat_capacity", heat_capacity), ("susceptibility", susceptibility), ("binder", statistics.binder)]
    {
        fields[name] = json!({"mean": estimate.mean, "stderr": estimate.stderr});
    }
}

fn recalled(Simulated { simulation, sampled, .. }: &Simulated, chain: usize, recall: &Recall) -> Value {
    let outcome = recall.verdict.map(|verdict| match verdict {
        RecallOutcome::Pattern => "pattern",
        RecallOutcome::Inverse => "inverse",
        RecallOutcome::Spurious => "spurious",
        RecallOutcome::FixedPoint => "fixed_point",
        RecallOutcome::Cycle => "cycle",
        RecallOutcome::Unsettled => "unsettled",
    });
    json!({
        "cue": simulation.row_of(chain),
        "cue_nearest": recall.cue_nearest,
        "nearest": recall.nearest.map(|(pattern, _)| pattern),
        "overlap": recall.nearest.map(|(_, overlap)| overlap),
        "outcome": outcome,
        "sweeps": sampled.convergence.get(chain).map_or(sampled.sweeps, |ending| ending.sweeps),
        "energy": sampled.measurements[chain].last().map(|last| last.energy),
    })
}
