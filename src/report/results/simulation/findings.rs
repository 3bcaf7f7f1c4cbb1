//! The figures of a `simulate` step that answer its question.

use ebmc_algorithms::sample::{Recall, RecallOutcome};
use ebmc_core::model::Model;
use ebmc_core::wording::{fixed, number, significant};

use super::recall::mean_overlap;
use super::record::best_objective;
use crate::report::results::{Finding, measures};
use crate::report::text::estimate_text;
use crate::run::Simulated;

pub fn findings(model: &Model, simulated @ Simulated { simulation, sampled, recall, .. }: &Simulated) -> Vec<Finding> {
    let (graph, statistics) = (model.graph(), &sampled.statistics);
    if let Some(overlap) = mean_overlap(recall) {
        let overlap = Finding::new("mean absolute overlap", fixed(overlap, 3));
        return recalled(simulated).into_iter().chain([overlap]).collect();
    }
    let means = || measures::findings(graph, &statistics.measures, |item| estimate_text(item.estimate));
    if let Some([_, lowest]) = sampled.free_energy() {
        [Finding::new("lowest free energy", number(lowest))].into_iter().chain(means()).collect()
    } else if simulation.is_stationary() {
        let verdict = statistics.is_mixed().map_or("undecided", |is_mixed| if is_mixed { "yes" } else { "no" });
        let energy = Finding::new("mean energy", estimate_text(statistics.energy));
        [energy].into_iter().chain(means()).chain([Finding::new("chains mixed", verdict)]).collect()
    } else {
        let objective = best_objective(model, sampled).map(|(objective, value)| (objective.name(), value));
        let (name, value) = objective.unwrap_or(("energy", sampled.best.energy));
        let best = Finding::new(format!("best {name} found"), significant(value, 10));
        let measured = measures::findings(graph, &statistics.measures, |item| significant(item.best, 10));
        let reached = Finding::share("chains that reached it", sampled.best.chains(), simulation.chains());
        [best, reached].into_iter().chain(measured).collect()
    }
}

/// Only for Hopfield dynamics.
fn recalled(Simulated { recall, .. }: &Simulated) -> Option<Finding> {
    let first = recall.first().filter(|first| first.verdict.is_some())?;
    let is_recalled = |chain: &&Recall| {
        let is_of_cue = chain.cue_nearest.is_none_or(|cued| chain.nearest.is_some_and(|(nearest, _)| nearest == cued));
        chain.verdict == Some(RecallOutcome::Pattern) && is_of_cue
    };
    let label = if first.cue_nearest.is_some() { "ended on the cue's pattern" } else { "ended on a pattern" };
    Some(Finding::share(label, recall.iter().filter(is_recalled).count(), recall.len()))
}
