//! Where each cue ended.

use std::collections::BTreeMap;

use ebmc_algorithms::sample::{Recall, RecallOutcome};
use ebmc_core::graph::Graph;
use ebmc_core::wording::{grouped, number, significant};

use crate::report::body::{Align, Body};
use crate::report::quantities::{Finding, Quantities};
use crate::report::record::{JsonRecord, record};
use crate::report::text::{MAX_UNITS_PRINTED, row_text};
use crate::run::Simulated;

const MAX_LISTED: usize = 20;

pub fn declare(all: &mut Quantities, recall: &[Recall]) {
    let overlap = mean_overlap(recall);
    if overlap.is_some() {
        all.findings(recalled(recall));
    }
    all.number("mean absolute overlap", overlap)
        .decimals(3)
        .unlisted()
        .key("mean_overlap")
        .scanned_as("mean overlap")
        .headline();
    all.number("mean overlap with the cue's pattern", mean_cue_overlap(recall))
        .decimals(3)
        .unlisted()
        .key("mean_cue_overlap")
        .scanned_as("cue overlap")
        .headline();
}

/// Only for Hopfield dynamics.
fn recalled(recall: &[Recall]) -> Option<Finding> {
    let first = recall.first().filter(|first| first.verdict.is_some())?;
    let is_recalled = |chain: &&Recall| chain.verdict == Some(RecallOutcome::Pattern) && !has_left_its_cue(chain);
    let label = if first.cue_nearest.is_some() { "ended on the cue's pattern" } else { "ended on a pattern" };
    Some(Finding::share(label, recall.iter().filter(is_recalled).count(), recall.len()))
}

/// Whether it ended nearer to another pattern than to its cue's.
fn has_left_its_cue(chain: &Recall) -> bool {
    chain.cue_nearest.is_some() && chain.cue_nearest != chain.nearest.map(|(pattern, _)| pattern)
}

pub fn table(graph: &Graph, simulated: &Simulated) -> Body {
    let Simulated { simulation, sampled, recall, .. } = simulated;
    if recall.is_empty() {
        return Body::default();
    }
    let has_cues = simulation.cues.given().next().is_some();
    // Each cell has its column's title and alignment. A column applies to every chain or to none.
    let cells = |chain: usize| {
        let mut cells = Vec::new();
        if has_cues {
            cells.push(("cue", Align::Right, (simulation.row_of(chain) + 1).to_string()));
        }
        if simulation.chains_per_row > 1 {
            cells.push(("chain", Align::Right, (chain % simulation.chains_per_row + 1).to_string()));
        }
        if let Some((pattern, overlap)) = recall[chain].nearest {
            cells.push(("nearest pattern", Align::Right, (pattern + 1).to_string()));
            cells.push(("overlap", Align::Right, format!("{overlap:.3}")));
        }
        if let Some(last) = sampled.series.measurements[chain].last() {
            cells.push(("energy", Align::Right, number(last.energy)));
        }
        if let Some(convergence) = sampled.convergence.get(chain) {
            cells.push(("sweeps", Align::Right, convergence.sweeps.to_string()));
        }
        if let Some(outcome) = describe(&recall[chain]) {
            cells.push(("ended on", Align::Left, outcome.into()));
        }
        if graph.units() <= MAX_UNITS_PRINTED {
            cells.push(("state", Align::Left, row_text(graph, &sampled.states, chain)));
        }
        cells
    };
    let (titles, aligns): (_, Vec<_>) = cells(0).into_iter().map(|(title, align, _)| (title.to_owned(), align)).unzip();
    let line = |chain| cells(chain).into_iter().map(|(_, _, text)| text).collect();
    let table = Body::table(&aligns, titles, (0..recall.len().min(MAX_LISTED)).map(line));
    if recall.len() <= MAX_LISTED {
        return table;
    }
    table + Body::more(recall.len(), MAX_LISTED) + totals(recall)
}

fn totals(recall: &[Recall]) -> Body {
    let mut counts = BTreeMap::new();
    for outcome in recall.iter().filter_map(|chain| chain.verdict.zip(describe(chain))) {
        *counts.entry(outcome).or_insert(0usize) += 1;
    }
    let outcomes = counts.into_iter().map(|((_, outcome), count)| vec![format!("ended on {outcome}"), grouped(count)]);
    let overlap =
        mean_overlap(recall).map(|overlap| vec!["mean |overlap| with the nearest".into(), significant(overlap, 3)]);
    let with_cue =
        mean_cue_overlap(recall).map(|overlap| vec!["  with the cue's pattern".into(), significant(overlap, 3)]);
    Body::facts(outcomes.chain(overlap).chain(with_cue))
}

pub fn records(Simulated { simulation, sampled, recall, .. }: &Simulated) -> Vec<JsonRecord> {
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
            "cue_overlap": recall.cue_overlap,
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
    mean_of(recall, |chain| Some(chain.nearest?.1.abs()))
}

fn mean_cue_overlap(recall: &[Recall]) -> Option<f64> {
    mean_of(recall, |chain| chain.cue_overlap)
}

fn mean_of(recall: &[Recall], overlap: fn(&Recall) -> Option<f64>) -> Option<f64> {
    let total: Option<f64> = recall.iter().map(overlap).sum();
    total.filter(|_| !recall.is_empty()).map(|total| total / recall.len() as f64)
}

fn describe(recall: &Recall) -> Option<&'static str> {
    let is_other_pattern = has_left_its_cue(recall);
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
