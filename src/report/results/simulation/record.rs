//! The JSON keys of a `simulate` step, and the metrics that a scan shows of it.

use ebmc_algorithms::plan::MAX_MEANS_SHOWN;
use ebmc_algorithms::sample::{Sampled, Stop, Update};
use ebmc_core::graph::{Dynamics, Simulation};
use ebmc_core::model::Model;

use super::{measures, recall, statistics};
use crate::report::record::{Record, record, unit_value};
use crate::report::results::Metric;
use crate::report::results::objective::Objective;
use crate::report::text::schedule_text;
use crate::run::Simulated;

/// More correlations than this go only to their file.
const MAX_CORRELATIONS: usize = 100_000;

pub fn record(model: &Model, simulated: &Simulated) -> Record {
    let Simulated { simulation, plan, sampled, recall } = simulated;
    let stopped = sampled.stop.map(|stop| match stop {
        Stop::Target => "target",
        Stop::Seconds => "seconds",
    });
    let (graph, is_stationary) = (model.graph(), simulation.is_stationary());
    let best = record! {"best": sampled.best.energy, "chains_at_best": sampled.best.chains()};
    let free_energy = |[mean, best]: [f64; 2]| record! {"free_energy": record! {"mean": mean, "best": best}};
    let objective =
        |(objective, value): (Objective, f64)| record! {}.with(&format!("best_{}", objective.name()), value);
    let trace = sampled.trace.as_ref().map(|trace| trace.updates.iter().map(update).collect::<Vec<_>>());
    let clamped_rows = simulation.cues.clamp.as_ref().map_or(0, |clamp| clamp.known.rows());
    record! {"engine": plan.engine(), "chains": simulation.chains(), "sweeps": sampled.sweeps}
        .and(statistics::averages(&sampled.statistics, is_stationary, Some(best)))
        .and(measures::record(model.graph(), simulated))
        .with("measured_every", plan.interval)
        .and((clamped_rows > 1).then(|| record! {"clamped_rows": clamped_rows}))
        .and(is_stationary.then(|| statistics::thermodynamics(graph, &sampled.statistics, sampled.schedule.at(0, 1))))
        .and(simulation.has_stops().then(|| record! {"stopped": stopped}))
        .and(simulation.ladder().map(|_| statistics::ladder(graph, sampled)))
        .and(means(simulation, sampled))
        .and(temperature(simulation, sampled))
        .and(sampled.free_energy().map(free_energy))
        .and(best_objective(model, sampled).map(objective))
        .and(recall::mean_overlap(recall).map(|overlap| record! {"mean_overlap": overlap}))
        .and((!recall.is_empty()).then(|| record! {"recall": recall::records(simulated)}))
        .and(trace.map(|trace| record! {"trace": trace}))
}

pub fn metrics(model: &Model, Simulated { simulation, sampled, recall, .. }: &Simulated) -> Vec<Metric> {
    let (overlap, temperature) =
        (recall::mean_overlap(recall), simulation.is_stationary().then(|| sampled.schedule.at(0, 1)));
    let best = |wanted| best_objective(model, sampled).filter(|found| found.0 == wanted).map(|found| found.1);
    let others = vec![
        Metric::without_error("free energy", sampled.free_energy().map(|[mean, _]| mean)),
        Metric::without_error("best energy", (!simulation.is_stationary()).then_some(sampled.best.energy)),
        Metric::without_error("best cut", best(Objective::Cut)),
        Metric::without_error("best objective", best(Objective::Quadratic)),
        Metric::without_error("mean overlap", overlap),
    ];
    statistics::metrics(model.graph(), &sampled.statistics, temperature, overlap.is_some(), others)
}

/// `None` under mean field, whose means are not a solution.
pub fn best_objective(model: &Model, sampled: &Sampled) -> Option<(Objective, f64)> {
    Objective::at_energy(model.graph(), model.patterns().is_some(), sampled.best.energy)
        .filter(|_| sampled.free_energy().is_none())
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
