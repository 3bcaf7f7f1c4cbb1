//! A bar for the probability of each state and, beside it, one for how often it was sampled.

use ebmc_core::graph::Graph;
use ebmc_core::wording::{counted, fixed, number};
use maud::html;

use super::figure::{BLUE, FAINT, Figure, INK, ORANGE, svg};
use crate::report::text::compact_state_text;
use crate::run::{Frequencies, Frequency, SamplingRun};

const MAX_STATES: usize = 32;
const WIDTH: usize = 560;
const TOP: usize = 34;
const PITCH: usize = 26;
/// The room for the number at the end of a bar.
const RIGHT: usize = 60;

pub fn bars(graph: &Graph, found @ Frequencies { sampler, states, .. }: &Frequencies) -> Figure {
    let shown = &states[..states.len().min(MAX_STATES)];
    let labels: Vec<String> = shown.iter().map(|shown| compact_state_text(graph, &shown.state)).collect();
    let left = 16 + 8 * labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
    let error_bar = |state: &Frequency| {
        state.sampled.map(|share| [-1.0, 1.0].map(|sign| (share.mean + sign * share.stderr.max(0.0)).max(0.0)))
    };
    let ends = shown.iter().flat_map(|state| error_bar(state).into_iter().flatten().chain([state.probability]));
    let scale = (WIDTH - RIGHT - left) as f64 / ends.fold(f64::MIN_POSITIVE, f64::max);
    let length = |share: f64| fixed(scale * share, 1);
    let end = |share: f64| fixed(left as f64 + scale * share, 1);
    let height = TOP + PITCH * shown.len();
    let thickness = if sampler.is_some() { 10 } else { 20 };
    let keys = [(BLUE, "Boltzmann probability"), (ORANGE, "sampled frequency")];
    let content = html! {
        @for (&(colour, name), x) in keys.iter().zip([left, left + 190]).take(1 + usize::from(sampler.is_some())) {
            rect x=(x) y="8" width="12" height="10" fill=(colour) {}
            text x=(x + 17) y="18" { (name) }
        }
        path d={ "M" (left) " " (TOP - 4) "V" (height) } stroke=(FAINT) {}
        @for ((state, label), y) in shown.iter().zip(&labels).zip((TOP..).step_by(PITCH)) {
            text x=(left - 8) y=(y + 14) text-anchor="end" font-family="monospace" { (label) }
            rect x=(left) y=(y) width=(length(state.probability)) height=(thickness) fill=(BLUE) {}
            text x=(end(state.probability)) dx="5" y=(y + thickness / 2 + 4) font-size="11" { (fixed(state.probability, 4)) }
            @if let Some((share, [low, high])) = state.sampled.zip(error_bar(state)) {
                rect x=(left) y=(y + thickness) width=(length(share.mean)) height=(thickness) fill=(ORANGE) {}
                path d={ "M" (end(low)) " " (y + 15) "H" (end(high)) } stroke=(INK) stroke-width="1.5" {}
                text x=(end(high)) dx="5" y=(y + 20) font-size="11" { (fixed(share.mean, 4)) }
            }
        }
    };
    let name = sampler
        .as_ref()
        .map_or("probabilities.svg".into(), |SamplingRun { step, .. }| format!("frequencies-{step}.svg"));
    Figure::new(name, caption(found), svg([WIDTH, height + 4], content))
}

fn caption(Frequencies { temperature, is_clamped, sampler, states }: &Frequencies) -> String {
    let which = if states.len() > MAX_STATES {
        format!("the {MAX_STATES} likeliest of {}", counted(states.len(), "state"))
    } else {
        "each state".into()
    };
    let given = if *is_clamped { ", given the clamp" } else { "" };
    let first = format!("The probability of {which} at T = {}{given}", number(*temperature));
    let Some(SamplingRun { step, chains, samples }) = sampler else { return first + "." };
    let differences = states.iter().filter_map(|state| Some((state.sampled?.mean - state.probability).abs()));
    format!(
        "{first}, and how often the step “{step}” visited it in {} x {}{}. The total variation distance is {}.",
        counted(chains, "chain"),
        counted(samples, "sample"),
        if *chains > 1 { ", with one standard error" } else { "" },
        fixed(differences.sum::<f64>() / 2.0, 4)
    )
}
