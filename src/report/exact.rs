//! Exact results as text and JSON.

use serde_json::{Value, json};

use super::grid::{Align, grid, row};
use super::steps::state_text;
use super::{cut_of, unit_name};
use crate::exact::Exact;
use crate::model::Model;
use crate::wording::{counted, number, significant};

/// Up to this many units, every state is listed.
const MOST_LISTED: usize = 6;

/// Every state with its energy, in the order of a truth table: the last unit changes fastest.
fn states(model: &Model) -> impl Iterator<Item = (u64, f64)> {
    let count = if model.units() <= MOST_LISTED { 1u64 << model.units() } else { 0 };
    let states = (0..count).map(|index| index.reverse_bits() >> (64 - model.units()));
    states.map(|state| (state, model.energy(is_on(state))))
}

fn is_on(state: u64) -> impl Fn(usize) -> bool {
    move |unit| state >> unit & 1 == 1
}

pub fn text(model: &Model, exact: &Exact) -> String {
    let graph = &model.graph;
    let mut figures = vec![
        row(["log Z", &significant(exact.log_z, 12)]),
        row(["mean energy", &significant(exact.mean_energy, 12)]),
        row(["ground energy", &significant(exact.ground_energy, 12)]),
        row(["ground state", &state_text(graph, is_on(exact.ground_state))]),
    ];
    figures.extend(cut_of(model, exact.ground_energy).map(|cut| row(["its cut", &significant(cut, 12)])));
    // Rounded first, so that a mean of -1e-17 does not print as -0.000000.
    let decimals = |value: f64| format!("{:.6}", (value * 1e6).round() / 1e6 + 0.0);
    let means = exact.marginals.iter().enumerate().map(|(unit, &mean)| row([&unit_name(graph, unit), &decimals(mean)]));
    let mut text = format!(
        "\nexact: {} at T = {}\n{}\n{}",
        counted(1u64 << model.units(), "state"),
        number(exact.temperature),
        grid(&[Align::Left], figures),
        grid(&[Align::Left, Align::Right], [row(["unit", "mean"])].into_iter().chain(means)),
    );
    if model.units() <= MOST_LISTED {
        let lines = states(model).map(|(state, energy)| {
            row([&state_text(graph, is_on(state)), &number(energy), &decimals(exact.probability(energy))])
        });
        text += "\n";
        text += &grid(&[Align::Left, Align::Right], [row(["state", "energy", "probability"])].into_iter().chain(lines));
    }
    text
}

pub fn json(model: &Model, exact: &Exact) -> Value {
    let values =
        |state| model.graph.kinds().enumerate().map(|(unit, kind)| kind.value(is_on(state)(unit))).collect::<Vec<_>>();
    let mut fields = json!({
        "temperature": exact.temperature,
        "log_z": exact.log_z,
        "mean_energy": exact.mean_energy,
        "marginals": exact.marginals,
        "ground_energy": exact.ground_energy,
        "ground_state": values(exact.ground_state),
    });
    if model.units() <= MOST_LISTED {
        let entry = |(state, energy)| json!({"state": values(state), "energy": energy, "probability": exact.probability(energy)});
        fields["states"] = states(model).map(entry).collect();
    }
    fields
}
