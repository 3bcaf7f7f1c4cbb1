//! Each step's result as text.

use super::grid::{Align, grid};
use super::{scores, simulation, slot_name, stability, training};
use crate::graph::GradientRule;
use crate::model::Model;
use crate::run::{Finished, Outcome};
use crate::wording::{counted, significant};

/// Up to this many units, weights and states are printed in full.
pub const SMALL: usize = 16;

/// `is_first` says that no earlier step has shown the weights.
pub fn text(finished: &Finished, is_first: bool) -> String {
    let Finished { name, model, outcome, seconds, .. } = finished;
    let rule = finished.action.names().1;
    let name = if name.starts_with(rule) { name.to_string() } else { format!("{name} ({rule})") };
    match outcome {
        Outcome::Stored(_) => {
            let patterns = model.patterns().map_or(0, |patterns| patterns.rows.rows());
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
            scores::scores_text(model.graph(), evaluation, scores)
        ),
        Outcome::Stability(found) => {
            format!("\n{name}: {}\n{}", counted(found.rows.len(), "row"), stability::text(found))
        }
        Outcome::Simulated(simulated) => {
            let weights = if is_first { weights(model) } else { String::new() };
            format!(
                "{weights}\n{name}: {}\n{}",
                simulation::title(simulated, finished.seconds),
                simulation::text(model, simulated)
            )
        }
    }
}

/// The lowered form's w and b, for a small network.
pub fn weights(model: &Model) -> String {
    let Some(model) = model.pairs().filter(|model| model.slots() <= SMALL) else { return String::new() };
    let (matrix, has_bias) = (model.matrix(), model.bias.iter().any(|&bias| bias != 0.0));
    let names = || (0..model.slots()).map(|slot| slot_name(&model.graph, slot));
    let titles = ["weights".into()].into_iter().chain(names()).chain(has_bias.then(|| "bias".into()));
    let lines = names().enumerate().map(|(unit, name)| {
        let values = (0..model.slots()).map(|other| matrix[(unit, other)]).chain(has_bias.then(|| model.bias[unit]));
        [name].into_iter().chain(values.map(|value| significant(value, 4))).collect()
    });
    format!("\n{}", grid(&[Align::Left, Align::Right], [titles.collect()].into_iter().chain(lines)))
}
