//! The JSON keys of a `simulate` step, and the metrics that a scan shows of it.

use super::{measures, recall};
use crate::graph::{Dynamics, Simulation};
use crate::model::Model;
use crate::plan::MAX_MEANS_SHOWN;
use crate::report::record::{Record, record, unit_value};
use crate::report::results::Metric;
use crate::report::results::measures::metrics as measure_metrics;
use crate::report::results::objective::Objective;
use crate::report::text::schedule_text;
use crate::run::Simulated;
use crate::sample::{Sampled, Stop, Update};
use crate::statistics::Estimate;

/// More correlations than this go only to their file.
const MAX_CORRELATIONS: usize = 100_000;

pub fn record(model: &Model, simulated: &Simulated) -> Record {
    let Simulated { simulation, plan, sampled, recall } = simulated;
    let stopped = sampled.stop.map(|stop| match stop {
        Stop::Target => "target",
        Stop::Seconds => "seconds",
    });
    let ladder = record! {"temperatures": sampled.temperatures, "swap_rates": sampled.swap_rates};
    let free_energy = |[mean, best]: [f64; 2]| record! {"free_energy": record! {"mean": mean, "best": best}};
    let objective =
        |(objective, value): (Objective, f64)| record! {}.with(&format!("best_{}", objective.name()), value);
    let trace = sampled.trace.as_ref().map(|trace| trace.updates.iter().map(update).collect::<Vec<_>>());
    record! {"engine": plan.engine(), "chains": simulation.chains(), "sweeps": sampled.sweeps}
        .and(averages(simulation, sampled))
        .and(measures::record(model.graph(), simulated))
        .with("measured_every", plan.interval)
        .and(simulation.is_stationary().then(|| thermodynamics(sampled)))
        .and(simulation.has_stops().then(|| record! {"stopped": stopped}))
        .and(simulation.ladder().map(|_| ladder))
        .and(means(simulation, sampled))
        .and(temperature(simulation, sampled))
        .and(sampled.free_energy().map(free_energy))
        .and(best_objective(model, sampled).map(objective))
        .and(recall::mean_overlap(recall).map(|overlap| record! {"mean_overlap": overlap}))
        .and((!recall.is_empty()).then(|| record! {"recall": recall::records(simulated)}))
        .and(trace.map(|trace| record! {"trace": trace}))
}

pub fn metrics(model: &Model, Simulated { simulation, sampled, recall, .. }: &Simulated) -> Vec<Metric> {
    let (statistics, overlap) = (&sampled.statistics, recall::mean_overlap(recall));
    let if_stationary = |estimate: Estimate| simulation.is_stationary().then_some(estimate);
    let [heat_capacity, susceptibility] = sampled.heat_capacity_and_susceptibility().map(if_stationary);
    let mixing = statistics.mixing[0].filter(|_| simulation.is_stationary());
    let best = |wanted| best_objective(model, sampled).filter(|found| found.0 == wanted).map(|found| found.1);
    let means: Vec<Estimate> = statistics.measures.iter().map(|item| item.estimate).collect();
    let metrics = [
        Metric::new("energy per unit", statistics.energy.scaled(1.0 / model.units() as f64)),
        Metric::new("|magnetization|", overlap.is_none().then_some(statistics.absolute_magnetization)),
        Metric::new("heat capacity", heat_capacity),
        Metric::new("susceptibility", susceptibility),
        Metric::new("Binder", if_stationary(statistics.binder)),
        Metric::without_error("R-hat", mixing.map(|mixing| mixing.rhat)),
        Metric::without_error("free energy", sampled.free_energy().map(|[mean, _]| mean)),
        Metric::without_error("best energy", (!simulation.is_stationary()).then_some(sampled.best.energy)),
        Metric::without_error("best cut", best(Objective::Cut)),
        Metric::without_error("best objective", best(Objective::Quadratic)),
        Metric::without_error("mean overlap", overlap),
    ];
    metrics.into_iter().chain(measure_metrics(model.graph(), &means)).collect()
}

/// `None` under mean field, whose means are not a solution.
pub fn best_objective(model: &Model, sampled: &Sampled) -> Option<(Objective, f64)> {
    Objective::at_energy(model.graph(), model.patterns().is_some(), sampled.best.energy)
        .filter(|_| sampled.free_energy().is_none())
}

fn estimate(estimate: Estimate) -> Record {
    record! {"mean": estimate.mean, "stderr": estimate.stderr}
}

fn averages(simulation: &Simulation, Sampled { statistics, best, .. }: &Sampled) -> Record {
    let diagnostics = |prefix: &str, quantity: usize| {
        let mixing = statistics.mixing[quantity];
        let fields = record! {}
            .with(&format!("{prefix}interval"), statistics.intervals[quantity])
            .with(&format!("{prefix}rhat"), mixing.map(|mixing| mixing.rhat))
            .with(&format!("{prefix}ess"), mixing.map(|mixing| mixing.effective_size));
        simulation.is_stationary().then_some(fields)
    };
    let absolute = statistics.absolute_magnetization;
    let energy = estimate(statistics.energy)
        .and(record! {"best": best.energy, "chains_at_best": best.chains()})
        .and(diagnostics("", 0));
    let magnetization = estimate(statistics.magnetization)
        .and(record! {"abs": absolute.mean, "abs_stderr": absolute.stderr, "m2": statistics.m2, "m4": statistics.m4})
        .and(diagnostics("abs_", 1));
    record! {"energy": energy, "magnetization": magnetization}
}

fn thermodynamics(sampled: &Sampled) -> Record {
    let [heat_capacity, susceptibility] = sampled.heat_capacity_and_susceptibility();
    record! {
        "mixed": sampled.statistics.is_mixed(),
        "heat_capacity": estimate(heat_capacity),
        "susceptibility": estimate(susceptibility),
        "binder": estimate(sampled.statistics.binder),
    }
}

fn means<'r>(simulation: &Simulation, sampled: &'r Sampled) -> Option<Record> {
    let means = sampled.means.as_ref()?;
    let by_row = |values: &'r [f64]| values.chunks((values.len() / simulation.cues.rows()).max(1)).collect::<Vec<_>>();
    let has_correlations = simulation.correlations && means.products.len() <= MAX_CORRELATIONS;
    let correlations =
        has_correlations.then(|| record! {"edges": means.edges, "correlations": by_row(&means.products)});
    let slots = (means.slots.len() <= MAX_MEANS_SHOWN).then(|| record! {"means": by_row(&means.slots)});
    Some(slots.unwrap_or_default().and(correlations))
}

fn temperature(simulation: &Simulation, Sampled { schedule, .. }: &Sampled) -> Option<Record> {
    let [from, to] = [0, simulation.sweeps - 1].map(|sweep| schedule.at(sweep, simulation.sweeps));
    let temperature = record! {"schedule": schedule_text(schedule), "from": from, "to": to};
    (simulation.dynamics() != Dynamics::Hopfield).then(|| record! {"temperature": temperature})
}

fn update(update: &Update) -> Record {
    let Update { sweep, unit, field, value, energy, .. } = *update;
    record! {"sweep": sweep, "unit": unit, "field": field, "value": unit_value(value), "energy": energy}
}
