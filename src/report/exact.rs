//! Exact results as text and JSON.

use serde_json::{Value, json};

use super::grid::{Align, grid, row};
use super::{cut_of, json_value, slot_name, state_text};
use crate::exact::{Exact, Split, listed_states};
use crate::graph::UnitKind;
use crate::model::Model;
use crate::wording::{counted, number, significant};

pub fn text(model: &Model, exact: &Exact) -> String {
    let (graph, listed) = (&model.graph, listed_states(model));
    let gaussians = graph.kinds().filter(|&kind| kind == UnitKind::Gaussian).count();
    let integrals =
        if gaussians > 0 { format!(" x {}", counted(gaussians, "gaussian integral")) } else { String::new() };
    let mut figures = vec![
        row(["log Z", &significant(exact.log_z, 12)]),
        row(["mean energy", &significant(exact.mean_energy, 12)]),
        row(["ground energy", &significant(exact.ground_energy, 12)]),
        row(["ground state", &state_text(graph, exact.ground_state.iter().copied())]),
    ];
    figures.extend(cut_of(model, exact.ground_energy).map(|cut| row(["its cut", &significant(cut, 12)])));
    // Rounded first, so that a mean of -1e-17 does not print as -0.000000.
    let decimals = |value: f64| format!("{:.6}", (value * 1e6).round() / 1e6 + 0.0);
    let means = exact.marginals.iter().enumerate().map(|(slot, &mean)| row([&slot_name(graph, slot), &decimals(mean)]));
    let mut text = format!(
        "\nexact: {}{integrals} at T = {}\n{}\n{}",
        counted(Split::of_every_state(graph).states as u64, "state"),
        number(exact.temperature),
        grid(&[Align::Left], figures),
        grid(&[Align::Left, Align::Right], [row(["unit", "mean"])].into_iter().chain(means)),
    );
    if !listed.is_empty() {
        let lines = listed.into_iter().map(|(state, energy)| {
            row([&state_text(graph, state), &number(energy), &decimals(exact.probability(energy))])
        });
        text += "\n";
        text += &grid(&[Align::Left, Align::Right], [row(["state", "energy", "probability"])].into_iter().chain(lines));
    }
    text
}

pub fn json(model: &Model, exact: &Exact) -> Value {
    let (values, listed) =
        (|state: &[f64]| state.iter().copied().map(json_value).collect::<Value>(), listed_states(model));
    let mut fields = json!({
        "temperature": exact.temperature,
        "log_z": exact.log_z,
        "mean_energy": exact.mean_energy,
        "marginals": exact.marginals,
        "ground_energy": exact.ground_energy,
        "ground_state": values(&exact.ground_state),
    });
    if !listed.is_empty() {
        let entry = |(state, energy): (Vec<f64>, f64)| json!({"state": values(&state), "energy": energy, "probability": exact.probability(energy)});
        fields["states"] = listed.into_iter().map(entry).collect();
    }
    fields
}
