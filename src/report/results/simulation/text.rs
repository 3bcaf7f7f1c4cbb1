//! The result of a `simulate` step as tables.

use ebmc_algorithms::sample::{GOOD_RHAT, MIN_EFFECTIVE_SIZE, Stop, Trace};
use ebmc_core::graph::{Dynamics, Graph, UnitKind};
use ebmc_core::model::Model;
use ebmc_core::statistics::{Estimate, Mixing};
use ebmc_core::wording::{counted, fixed, grouped, number, significant};

use super::record::best_objective;
use super::{measures, recall, text_pictures};
use crate::report::body::{Block, Body};
use crate::report::grid::{Align, row};
use crate::report::results::solution;
use crate::report::text::{
    MAX_UNITS_PRINTED, estimate_text, round_to_error, row_text, schedule_text, slot_name, state_text,
};
use crate::run::Simulated;

pub fn title(Simulated { simulation, plan, sampled, .. }: &Simulated, seconds: f64) -> String {
    let chains = counted(simulation.chains(), "chain");
    if simulation.dynamics() == Dynamics::Hopfield {
        return format!("{chains}, {} engine", plan.engine());
    }
    let ladder = sampled
        .temperatures
        .first()
        .map(|&from| format!(", with {} replicas from {}", sampled.temperatures.len(), number(from)));
    let temperature = schedule_text(&sampled.schedule) + &ladder.unwrap_or_default();
    let sweeps = counted(sampled.sweeps, "sweep");
    format!("T = {temperature}, {chains} x {sweeps}, {} engine, {} s", plan.engine(), significant(seconds, 2))
}

pub fn body(model: &Model, simulated: &Simulated) -> Body {
    let traced = simulated.sampled.trace.as_ref().map(|traced| trace(model.graph(), traced));
    let mut parts = vec![traced.unwrap_or_default(), recall::table(model.graph(), simulated)];
    let measured = measures::lines(model.graph(), simulated);
    let has_patterns = model.patterns().is_some() || simulated.simulation.patterns.is_some();
    if simulated.simulation.dynamics() != Dynamics::Hopfield || !has_patterns {
        let lines = [averages(model, simulated), measured, extremes(model, simulated), verdict(simulated)];
        parts.push(Body::facts(lines.concat()));
    } else {
        parts.push(Body::facts(measured));
    }
    parts.extend(means(model, simulated));
    let parts = parts.into_iter().filter(|part| !part.is_empty());
    let pictures = Block::TerminalOnly(text_pictures::cues_and_results(model.graph(), simulated));
    parts.reduce(|all, part| all + Body::blank_line() + part).unwrap_or_default() + pictures.into()
}

fn averages(model: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> Vec<Vec<String>> {
    let (statistics, is_stationary) = (&sampled.statistics, simulation.is_stationary());
    let [heat_capacity, susceptibility] = sampled.heat_capacity_and_susceptibility();
    let has_bits = model.graph().layers.iter().any(|layer| layer.kind == UnitKind::Binary);
    let mut figures = vec![
        (if is_stationary { "mean energy" } else { "mean final energy" }, statistics.energy),
        ("  for each unit", statistics.energy.scaled(1.0 / model.units() as f64)),
        (if is_stationary { "mean magnetization" } else { "final magnetization" }, statistics.magnetization),
        (
            if has_bits { "  as spins, in absolute value" } else { "  in absolute value" },
            statistics.absolute_magnetization,
        ),
    ];
    if statistics.mixing[0].is_some() {
        figures.extend([
            ("heat capacity", heat_capacity),
            ("susceptibility", susceptibility),
            ("Binder cumulant", statistics.binder),
        ]);
    }
    if let Some(overlap) = statistics.overlap {
        figures.extend([
            ("mean absolute overlap", overlap.absolute),
            ("  mean square", overlap.m2),
            ("  Binder cumulant", overlap.binder),
        ]);
    }
    let line =
        |(title, figure): (&str, Estimate)| figure.mean.is_finite().then(|| row([title, &estimate_text(figure)]));
    let mut lines: Vec<_> = figures.into_iter().filter_map(line).collect();
    if let Some(interval) = statistics.intervals[0].filter(|_| is_stationary && statistics.energy.stderr > 0.0) {
        let [low, high] = interval.map(|end| round_to_error(end, statistics.energy.stderr));
        lines[0][1] += &format!(", or from {low} to {high} with 95% confidence");
    }
    lines
}

fn extremes(model: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> Vec<Vec<String>> {
    if let Some([mean, lowest]) = sampled.free_energy() {
        return vec![row(["mean free energy", &number(mean)]), row(["lowest free energy", &number(lowest)])];
    }
    let best = &sampled.best;
    let mut lines = vec![row(["best energy", &significant(best.energy, 10)])];
    lines.extend(
        best_objective(model, sampled)
            .map(|(objective, value)| row([&format!("best {}", objective.name()), &significant(value, 10)])),
    );
    let is_searching = !simulation.is_stationary() || simulation.ladder().is_some() || simulation.target.is_some();
    if is_searching {
        lines.push(row([
            "reached by",
            &format!("{} of {}", grouped(best.chains()), counted(simulation.chains(), "chain")),
        ]));
    }
    if model.units() <= MAX_UNITS_PRINTED {
        lines.push(row(["best state", &row_text(model.graph(), &best.state, 0)]));
    } else if is_searching {
        lines.push(row(["best state", "in best.npy, with --out"]));
    }
    if is_searching {
        let values: Vec<f32> = best.state.row(model.graph(), 0).collect();
        lines.extend(solution::by_layer(model.graph(), &values).into_iter().map(Vec::from));
    }
    lines
}

fn verdict(Simulated { simulation, sampled, .. }: &Simulated) -> Vec<Vec<String>> {
    let mut lines = Vec::new();
    if !sampled.swap_rates.is_empty() {
        let rates: Vec<String> = sampled.swap_rates.iter().map(|&rate| fixed(rate, 2).replace("NaN", "-")).collect();
        let titles = std::iter::once("swap rates").chain(std::iter::repeat(""));
        lines.extend(titles.zip(rates.chunks(16)).map(|(title, rates)| row([title, &rates.join(" ")])));
        lines.push(row(["round trips", &grouped(sampled.round_trips)]));
    }
    lines.extend(
        sampled.stop.map(|stop| row(["stopped", if stop == Stop::Target { "at the target" } else { "by the clock" }])),
    );
    if !simulation.is_stationary() {
        return lines;
    }
    let statistics = &sampled.statistics;
    let both = |figure: fn(Mixing) -> String| {
        let others = [statistics.signed_mixing, statistics.worst_of_measures(), statistics.overlap_mixing()];
        let names = ["energy", "absolute magnetization", "magnetization", "the worst measure", "overlap"];
        let moving = statistics.mixing.into_iter().chain(others).zip(names);
        let parts = moving.filter_map(|(mixing, name)| {
            Some(format!("{} for {name}", figure(mixing.filter(|mixing| !mixing.rhat.is_nan())?)))
        });
        parts.collect::<Vec<_>>()
    };
    if !statistics.rhat().is_nan() {
        let mut rhats = both(|mixing| fixed(mixing.rhat, 3));
        let of_units = statistics.unit_rhat.filter(|&rhat| rhat > GOOD_RHAT);
        rhats.extend(of_units.map(|rhat| format!("{} for the units' means", fixed(rhat, 3))));
        lines.push(row(["R-hat", &rhats.join(", ")]));
        let sizes = both(|mixing| grouped(mixing.effective_size.round()));
        lines.extend((!sizes.is_empty()).then(|| row(["effective samples", &sizes.join(", ")])));
    }
    let verdict = match statistics.rhat() {
        _ if statistics.mixing[0].is_none() => "too few sweeps after the warm-up to tell whether the chains have mixed",
        rhat if rhat.is_nan() => "the energy never changed, so there is no telling whether the chains have mixed",
        _ if statistics.is_mixed() == Some(false) => "not mixed: do not trust these means",
        _ if !statistics.has_enough_samples() => &format!(
            "under {MIN_EFFECTIVE_SIZE} effective samples, too few to tell whether the chains have mixed; raise `sweeps`"
        ),
        rhat if rhat > GOOD_RHAT => &format!(
            "R-hat is above {GOOD_RHAT}, so the chains are too short to tell whether they have mixed; raise `sweeps`"
        ),
        _ if simulation.chains() == 1 => "the chain's two halves agree",
        _ => "the chains agree",
    };
    lines.push(row(["verdict", verdict]));
    lines
}

/// Each unit's mean in a small model, and any correlations, for each of the first rows.
fn means(model: &Model, Simulated { simulation, sampled, .. }: &Simulated) -> Option<Body> {
    const MAX_ROWS: usize = 8;
    let (graph, is_mean_field) = (model.graph(), simulation.dynamics() == Dynamics::MeanField);
    let means =
        sampled.means.as_ref().filter(|_| is_mean_field || simulation.is_stationary() || simulation.correlations)?;
    if graph.slots() > MAX_UNITS_PRINTED {
        return simulation.correlations.then(|| Body::note("correlations are in correlations.npy, with --out"));
    }
    let (rows, decimals) = (simulation.cues.rows(), if is_mean_field { 6 } else { 3 });
    let title = |row: usize| if rows > 1 { format!("mean for cue {}", row + 1) } else { "mean".into() };
    let line = |name: String, values: &[f64], index: usize| {
        let cells = values.chunks(values.len() / rows).take(MAX_ROWS).map(|row| fixed(row[index], decimals));
        [name].into_iter().chain(cells).collect()
    };
    let first = if simulation.correlations { "unit or pair" } else { "unit" };
    let titles = [first.into()].into_iter().chain((0..rows.min(MAX_ROWS)).map(title)).collect();
    let mut lines: Vec<_> = (0..graph.slots()).map(|slot| line(slot_name(graph, slot), &means.slots, slot)).collect();
    if simulation.correlations {
        let name = |[i, j]: [u32; 2]| [i, j].map(|slot| slot_name(graph, slot as usize)).join(" ");
        lines.extend(
            means.edges.iter().copied().enumerate().map(|(edge, ends)| line(name(ends), &means.products, edge)),
        );
    }
    Some(Body::table(&[Align::Left, Align::Right], titles, lines))
}

fn trace(graph: &Graph, Trace { start, start_energy, updates }: &Trace) -> Body {
    let state = if start.len() <= MAX_UNITS_PRINTED {
        format!("from {}", state_text(graph, start.iter().copied()))
    } else {
        "starting".into()
    };
    let lines = updates.iter().map(|update| {
        let (sweep, unit, value) = (update.sweep.to_string(), graph.unit_name(update.unit), number(update.value));
        row([
            &sweep,
            &unit,
            &number(update.field),
            &value,
            &number(update.energy),
            if update.value != update.old_value && update.value.fract() == 0.0 { "flipped" } else { "" },
        ])
    });
    let table = Body::table(&[Align::Right], row(["sweep", "unit", "field", "new value", "energy"]), lines);
    Body::note(format!("the first chain, {state} at energy {}", number(*start_energy))) + table
}
