//! Where each cue ended.

use std::collections::BTreeMap;

use ebmc_algorithms::sample::{Recall, RecallOutcome};
use ebmc_core::graph::Graph;
use ebmc_core::wording::{grouped, number, significant};

use crate::report::body::Body;
use crate::report::grid::{Align, row};
use crate::report::record::{Record, record};
use crate::report::text::{MAX_UNITS_PRINTED, row_text};
use crate::run::Simulated;

const MAX_LISTED: usize = 20;

pub fn table(graph: &Graph, simulated: &Simulated) -> Body {
    let Simulated { simulation, sampled, recall, .. } = simulated;
    let has_cues = simulation.cues.given().next().is_some();
    let line = |(chain, recall): (usize, &Recall)| {
        let nearest = recall.nearest;
        let energy = sampled.series.measurements[chain].last().map(|last| last.energy);
        [
            has_cues.then(|| (simulation.row_of(chain) + 1).to_string()),
            (simulation.chains_per_row > 1).then(|| (chain % simulation.chains_per_row + 1).to_string()),
            nearest.map(|(pattern, _)| (pattern + 1).to_string()),
            nearest.map(|(_, overlap)| format!("{overlap:.3}")),
            energy.map(number),
            sampled.convergence.get(chain).map(|convergence| convergence.sweeps.to_string()),
            describe(recall).map(String::from),
            (graph.units() <= MAX_UNITS_PRINTED).then(|| row_text(graph, &sampled.states, chain)),
        ]
    };
    let lines: Vec<_> = recall.iter().enumerate().take(MAX_LISTED).map(line).collect();
    let Some(first) = lines.first() else { return Body::default() };
    let titles = row(["cue", "chain", "nearest pattern", "overlap", "energy", "sweeps", "ended on", "state"]);
    let titles: Vec<String> =
        titles.into_iter().zip(first).filter(|(_, cell)| cell.is_some()).map(|(title, _)| title).collect();
    let aligns: Vec<Align> = titles
        .iter()
        .map(|title| if ["ended on", "state"].contains(&title.as_str()) { Align::Left } else { Align::Right })
        .collect();
    let table = Body::table(&aligns, titles, lines.into_iter().map(|line| line.into_iter().flatten().collect()));
    if recall.len() <= MAX_LISTED {
        return table;
    }
    table + Body::note(format!("... and {} more", grouped(recall.len() - MAX_LISTED))) + totals(recall)
}

fn totals(recall: &[Recall]) -> Body {
    let mut counts = BTreeMap::new();
    recall
        .iter()
        .filter_map(|chain| chain.verdict.zip(describe(chain)))
        .for_each(|outcome| *counts.entry(outcome).or_insert(0usize) += 1);
    let outcomes = counts.into_iter().map(|((_, outcome), count)| vec![format!("ended on {outcome}"), grouped(count)]);
    let overlap = mean_overlap(recall).map(|overlap| vec!["mean |overlap|".into(), significant(overlap, 3)]);
    Body::facts(outcomes.chain(overlap))
}

pub fn records(Simulated { simulation, sampled, recall, .. }: &Simulated) -> Vec<Record> {
    let outcome = |outcome| match outcome {
        RecallOutcome::Pattern => "pattern",
        RecallOutcome::Inverse => "inverse",
        RecallOutcome::Spurious => "spurious",
        RecallOutcome::FixedPoint => "fixed_point",
        RecallOutcome::Cycle => "cycle",
        RecallOutcome::Unsettled => "unsettled",
    };
    let of_chain = |(chain, recall): (usize, &Recall)| {
        record! {
            "cue": simulation.row_of(chain),
            "cue_nearest": recall.cue_nearest,
            "nearest": recall.nearest.map(|(pattern, _)| pattern),
            "overlap": recall.nearest.map(|(_, overlap)| overlap),
            "outcome": recall.verdict.map(outcome),
            "sweeps": sampled.convergence.get(chain).map_or(sampled.sweeps, |convergence| convergence.sweeps),
            "energy": sampled.series.measurements[chain].last().map(|last| last.energy),
        }
    };
    recall.iter().enumerate().map(of_chain).collect()
}

/// The mean size of each chain's overlap with its nearest pattern.
pub fn mean_overlap(recall: &[Recall]) -> Option<f64> {
    let total: Option<f64> = recall.iter().map(|chain| Some(chain.nearest?.1.abs())).sum();
    total.filter(|_| !recall.is_empty()).map(|total| total / recall.len() as f64)
}

fn describe(recall: &Recall) -> Option<&'static str> {
    let is_other_pattern =
        recall.cue_nearest.is_some() && recall.cue_nearest != recall.nearest.map(|(pattern, _)| pattern);
    Some(match recall.verdict? {
        RecallOutcome::Pattern if is_other_pattern => "a pattern, not the cue's nearest",
        RecallOutcome::Inverse if is_other_pattern => "an inverse, not of the cue's nearest",
        RecallOutcome::Pattern => "the pattern",
        RecallOutcome::Inverse => "its inverse",
        RecallOutcome::Spurious => "a spurious state",
        RecallOutcome::FixedPoint => "a fixed point",
        RecallOutcome::Cycle => "a two-cycle",
        RecallOutcome::Unsettled => "no fixed point yet",
    })
}
