//! Exact results as text and JSON.

use serde_json::{Value, json};

use super::grid::{Align, grid, row};
use super::{goal_of, json_value, slot_name, state_text};
use crate::exact::{Exact, Solver, listed_states};
use crate::graph::{Graph, UnitKind};
use crate::model::PairModel;
use crate::wording::{counted, fixed, grouped, number, significant};

/// The most means, and the longest state, that the text shows.
const MOST_SHOWN: usize = 100;

pub fn text(model: &PairModel, solver: &Solver, exact: &Exact) -> String {
    let (graph, listed) = (&model.graph, listed_states(model));
    let mut figures = vec![
        row(["log Z", &significant(exact.log_z, 12)]),
        row(["mean energy", &significant(exact.mean_energy, 12)]),
        row(["ground energy", &significant(exact.ground_energy, 12)]),
    ];
    if graph.units() <= MOST_SHOWN {
        figures.push(row(["ground state", &state_text(graph, exact.ground_state.iter().copied())]));
    }
    figures.extend(
        goal_of(graph, model.patterns.is_some(), exact.ground_energy)
            .map(|(goal, value)| row([&format!("its {goal}"), &significant(value, 12)])),
    );
    let shown = exact.marginals.iter().take(if graph.slots() <= MOST_SHOWN { MOST_SHOWN } else { 10 });
    let means = shown.clone().enumerate().map(|(slot, &mean)| row([&slot_name(graph, slot), &fixed(mean, 6)]));
    let mut text = format!(
        "\nexact: {} at T = {}\n{}\n{}",
        describe(graph, solver),
        number(exact.temperature),
        grid(&[Align::Left], figures),
        grid(&[Align::Left, Align::Right], [row(["unit", "mean"])].into_iter().chain(means)),
    );
    if shown.len() < graph.slots() {
        text += &format!(
            "  ... and {} more; --json has them all, and a ground state\n",
            grouped(graph.slots() - shown.len())
        );
    }
    if !listed.is_empty() {
        let lines = listed.into_iter().map(|(state, energy)| {
            row([&state_text(graph, state), &number(energy), &fixed(exact.probability(energy), 6)])
        });
        text += "\n";
        text += &grid(&[Align::Left, Align::Right], [row(["state", "energy", "probability"])].into_iter().chain(lines));
    }
    text
}

/// The layers, other than gaussian ones, that are summed out.
fn summed_layers<'g>(graph: &'g Graph, solver: &Solver) -> Vec<&'g str> {
    let Solver::Layers(split) = solver else { return Vec::new() };
    let layers = split.summed.iter().map(|&id| &graph.layers[id]);
    layers.filter(|layer| layer.kind != UnitKind::Gaussian).map(|layer| layer.name.as_str()).collect()
}

fn describe(graph: &Graph, solver: &Solver) -> String {
    let mut text = match solver {
        Solver::Enumeration => counted(1u64 << graph.units(), "state"),
        Solver::Layers(split) => counted(split.states as u64, "state"),
        Solver::Elimination(ordering) => format!("variable elimination of width {}", ordering.width()),
    };
    let (gaussians, summed) =
        (graph.kinds().filter(|&kind| kind == UnitKind::Gaussian).count(), summed_layers(graph, solver));
    if gaussians > 0 {
        text += &format!(" x {}", counted(gaussians, "gaussian integral"));
    }
    if summed.is_empty() { text } else { format!("{text}, with {} summed out,", summed.join(" and ")) }
}

pub fn json(model: &PairModel, solver: &Solver, exact: &Exact) -> Value {
    let (values, listed) =
        (|state: &[f64]| state.iter().copied().map(json_value).collect::<Value>(), listed_states(model));
    let mut fields = json!({
        "method": match solver {
            Solver::Elimination(_) => "elimination",
            _ if summed_layers(&model.graph, solver).is_empty() => "enumeration",
            _ => "layers",
        },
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
