//! Each step's result as text.

use super::grid::{Align, grid, row};
use super::{
    cut_of, picture, recall, row_text, schedule_text, scores, slot_name, stability, state_text, training, unit_name,
};
use crate::graph::{Dynamics, GradientRule, Graph};
use crate::model::Model;
use crate::run::{Finished, Outcome, Simulated};
use crate::sample::{Estimate, Trace};
use crate::wording::{counted, number, significant};

/// Up to this many units, weights and states are printed in full.
pub const SMALL: usize = 16;

/// `is_first` says that no earlier step has shown the weights.
pub fn text(finished: &Finished, is_first: bool) -> String {
    let Finished { name, model, outcome, seconds, .. } = finished;
    let rule = finished.action.names().1;
    let name = if name.starts_with(rule) { name.to_string() } else { format!("{name} ({rule})") };
    match outcome {
        Outcome::Stored(_) => {
            let patterns = model.patterns.as_ref().map_or(0, |patterns| patterns.rows.rows());
            let load = significant(patterns as f64 / model.units() as f64, 3);
            format!(
                "\n{name}: stored {}, a load of {load} for each unit\n{}",
                counted(patterns, "pattern"),
                weights(model)
            )
        }
        Outcome::Trained(settings, trained) => {
            let weights = if settings.rule == GradientRule::Backprop { String::new() } else { weights(model) };
            let (title, curve) = (training::settings(settings), training::text(settings, trained));
            format!("\n{name}: {title}, {} s\n{curve}{weights}", significant(*seconds, 2))
        }
        Outcome::Pretrained(layerwise, stages) => {
            let (title, stages) = (training::purpose(layerwise), training::stages_text(layerwise, stages));
            format!("\n{name}: {title}, {} s\n{stages}{}", significant(*seconds, 2), weights(model))
        }
        Outcome::Scored(evaluation, scores) => format!(
            "\n{name}: {}\n{}",
            counted(evaluation.data.count, "row"),
            scores::scores_text(&model.graph, evaluation, scores)
        ),
        Outcome::Stability(found) => {
            format!("\n{name}: {}\n{}", counted(found.rows.len(), "row"), stability::text(found))
        }
        Outcome::Simulated(simulated) => {
            let weights = if is_first { weights(model) } else { String::new() };
            format!("{weights}\n{name}: {}\n{}", title(simulated, finished.seconds), body(model, simulated))
        }
    }
}

/// The lowered form's w and b, for a small network.
pub fn weights(model: &Model) -> String {
    if model.slots() > SMALL {
        return String::new();
    }
    let (matrix, has_bias) = (model.matrix(), model.bias.iter().any(|&bias| bias != 0.0));
    let names = || (0..model.slots()).map(|slot| slot_name(&model.graph, slot));
    let titles = ["weights".into()].into_iter().chain(names()).chain(has_bias.then(|| "bias".into()));
    let lines = names().enumerate().map(|(unit, name)| {
        let values = (0..model.slots()).map(|other| matrix[(unit, other)]).chain(has_bias.then(|| model.bias[unit]));
        [name].into_iter().chain(values.map(|value| significant(value, 4))).collect()
    });
    format!("\n{}", grid(&[Align::Left, Align::Right], [titles.collect()].into_iter().chain(lines)))
}

fn title(Simulated { simulation, plan, sampled, .. }: &Simulated, seconds: f64) -> String {
    let chains = counted(simulation.chains(), "chain");
    if simulation.dynamics == Dynamics::Hopfield {
        return format!("{chains}, {} engine", plan.engine());
    }
    let temperature = schedule_text(&sampled.schedule);
    let sweeps = counted(sampled.sweeps(simulation), "sweep");
    format!("T = {temperature}, {chains} x {sweeps}, {} engine, {} s", plan.engine(), significant(seconds, 2))
}

fn body(model: &Model, simulated: &Simulated) -> String {
    let traced = simulated.sampled.trace.as_ref().map(|traced| trace(&model.graph, traced));
    let mut parts = vec![traced.unwrap_or_default(), recall::table(&model.graph, simulated)];
    if simulated.simulation.dynamics != Dynamics::Hopfield || model.patterns.is_none() {
        parts.push(statistics(model, simulated));
    }
    parts.extend(means(&model.graph, simulated));
    parts.retain(|part| !part.is_empty());
    parts.join("\n") + &picture::cues_and_results(&model.graph, simulated)
}

fn statistics(model: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> String {
    let statistics = &sampled.statistics;
    let Estimate { mean, stderr } = statistics.energy;
    let units = model.units() as f64;
    let (energy, magnetization) =
        if simulation.is_stationary() { ("mean energy", "mean") } else { ("mean final energy", "final") };
    let mut lines = vec![
        row([energy, &estimate(statistics.energy)]),
        row(["  for each unit", &estimate(Estimate { mean: mean / units, stderr: stderr / units })]),
    ];
    if !statistics.magnetization.mean.is_nan() {
        lines.push(row([&format!("{magnetization} magnetization"), &estimate(statistics.magnetization)]));
        lines.push(row(["  in absolute value", &estimate(statistics.absolute_magnetization)]));
    }
    if let Some([mean, lowest]) = sampled.free_energy() {
        lines.extend([row(["mean free energy", &number(mean)]), row(["lowest free energy", &number(lowest)])]);
        return grid(&[Align::Left], lines);
    }
    lines.push(row(["best energy", &significant(sampled.best_energy, 10)]));
    lines.extend(cut_of(model, sampled.best_energy).map(|cut| row(["best cut", &significant(cut, 10)])));
    if model.units() <= SMALL {
        lines.push(row(["best state", &row_text(&model.graph, &sampled.best_state, 0)]));
    } else if !simulation.is_stationary() {
        lines.push(row(["best state", "in best.npy, with --out"]));
    }
    grid(&[Align::Left], lines)
}

/// The mean is given to the second digit of its standard error.
pub fn estimate(Estimate { mean, stderr }: Estimate) -> String {
    if stderr.is_nan() || stderr <= 1e-12 * mean.abs() {
        return number(mean);
    }
    match 1 - stderr.log10().floor() as i32 {
        decimals @ -12..=12 => format!("{mean:.0$} ± {stderr:.0$}", decimals.max(0) as usize),
        _ => format!("{} ± {}", number(mean), significant(stderr, 2)),
    }
}

/// What mean field came to in a small model, over the chains of each of the first rows.
fn means(graph: &Graph, Simulated { simulation, sampled, .. }: &Simulated) -> Option<String> {
    const MOST_ROWS: usize = 8;
    let means =
        sampled.means.as_ref().filter(|_| simulation.dynamics == Dynamics::MeanField && graph.slots() <= SMALL)?;
    let rows: Vec<&[f64]> = means.chunks(graph.slots()).take(MOST_ROWS).collect();
    let title = |row: usize| if rows.len() > 1 { format!("mean for cue {}", row + 1) } else { "mean".into() };
    let titles = ["unit".into()].into_iter().chain((0..rows.len()).map(title)).collect();
    let line =
        |slot| [slot_name(graph, slot)].into_iter().chain(rows.iter().map(|row| format!("{:.6}", row[slot]))).collect();
    Some(grid(&[Align::Left, Align::Right], [titles].into_iter().chain((0..graph.slots()).map(line))))
}

fn trace(graph: &Graph, Trace { start, start_energy, updates }: &Trace) -> String {
    let state = if start.len() <= SMALL {
        format!("from {}", state_text(graph, start.iter().copied()))
    } else {
        "starting".into()
    };
    let lines = updates.iter().map(|update| {
        let (sweep, unit, value) = (update.sweep.to_string(), unit_name(graph, update.unit), number(update.value));
        row([
            &sweep,
            &unit,
            &number(update.field),
            &value,
            &number(update.energy),
            if update.flipped && update.value.fract() == 0.0 { "flipped" } else { "" },
        ])
    });
    let table =
        grid(&[Align::Right], [row(["sweep", "unit", "field", "new value", "energy"])].into_iter().chain(lines));
    format!("  the first chain, {state} at energy {}\n{table}", number(*start_energy))
}
