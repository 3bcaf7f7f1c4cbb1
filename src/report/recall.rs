//! Where each cue ended.

use std::collections::BTreeMap;

use super::grid::{Align, grid, row};
use crate::run::Simulated;
use crate::sample::{Recall, Verdict};
use crate::wording::{grouped, number, significant};

const MOST_LISTED: usize = 20;

pub fn table(simulated: &Simulated) -> String {
    let Simulated { simulation, sampled, recall, .. } = simulated;
    let has_cues = simulation.cues.given().next().is_some();
    let line = |(chain, Recall { nearest, verdict }): (usize, &Recall)| {
        let energy = sampled.measurements[chain].last().map(|last| last.energy);
        [
            has_cues.then(|| (simulation.row_of(chain) + 1).to_string()),
            (simulation.chains_per_row > 1).then(|| (chain % simulation.chains_per_row + 1).to_string()),
            nearest.map(|(pattern, _)| (pattern + 1).to_string()),
            nearest.map(|(_, overlap)| format!("{overlap:.3}")),
            energy.map(number),
            sampled.endings.get(chain).map(|ending| ending.sweeps.to_string()),
            verdict.map(|verdict| describe(verdict).into()),
        ]
    };
    let lines: Vec<_> = recall.iter().enumerate().take(MOST_LISTED).map(line).collect();
    let Some(first) = lines.first() else { return String::new() };
    let titles = row(["cue", "chain", "nearest pattern", "overlap", "energy", "sweeps", "ended on"]);
    let titles: Vec<String> =
        titles.into_iter().zip(first).filter(|(_, cell)| cell.is_some()).map(|(title, _)| title).collect();
    let aligns: Vec<Align> =
        titles.iter().map(|title| if title == "ended on" { Align::Left } else { Align::Right }).collect();
    let mut text =
        grid(&aligns, [titles].into_iter().chain(lines.into_iter().map(|line| line.into_iter().flatten().collect())));
    if recall.len() > MOST_LISTED {
        text += &format!("  ... and {} more\n{}", grouped(recall.len() - MOST_LISTED), totals(recall));
    }
    text
}

fn totals(recall: &[Recall]) -> String {
    let mut counts = BTreeMap::new();
    recall.iter().filter_map(|chain| chain.verdict).for_each(|verdict| *counts.entry(verdict).or_insert(0usize) += 1);
    let endings =
        counts.into_iter().map(|(verdict, count)| vec![format!("ended on {}", describe(verdict)), grouped(count)]);
    let overlap = mean_overlap(recall).map(|overlap| vec!["mean |overlap|".into(), significant(overlap, 3)]);
    grid(&[Align::Left], endings.chain(overlap))
}

/// The mean size of each chain's overlap with its nearest pattern.
pub fn mean_overlap(recall: &[Recall]) -> Option<f64> {
    let total: Option<f64> = recall.iter().map(|chain| Some(chain.nearest?.1.abs())).sum();
    total.filter(|_| !recall.is_empty()).map(|total| total / recall.len() as f64)
}

fn describe(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Pattern => "the pattern",
        Verdict::Inverse => "its inverse",
        Verdict::Spurious => "a spurious state",
        Verdict::FixedPoint => "a fixed point",
        Verdict::Cycle => "a two-cycle",
        Verdict::Unsettled => "no fixed point yet",
    }
}
