//! The figures of a `simulate` step that each temperature of a ladder also has.

use ebmc_algorithms::sample::{Overlap, Sampled, Statistics};
use ebmc_core::graph::Graph;
use ebmc_core::statistics::Estimate;

use crate::report::record::{Record, record};
use crate::report::results::{Metric, measures};

fn estimate(estimate: Estimate) -> Record {
    record! {"mean": estimate.mean, "stderr": estimate.stderr}
}

/// `energy` holds more fields of the energy.
pub fn averages(statistics: &Statistics, is_stationary: bool, energy: Option<Record>) -> Record {
    let diagnostics = |prefix: &str, quantity: usize| {
        let mixing = statistics.mixing[quantity];
        let fields = record! {}
            .with(&format!("{prefix}interval"), statistics.intervals[quantity])
            .with(&format!("{prefix}rhat"), mixing.map(|mixing| mixing.rhat))
            .with(&format!("{prefix}ess"), mixing.map(|mixing| mixing.effective_size));
        is_stationary.then_some(fields)
    };
    let absolute = statistics.absolute_magnetization;
    let energy = estimate(statistics.energy).and(energy).and(diagnostics("", 0));
    let magnetization = estimate(statistics.magnetization)
        .and(record! {"abs": absolute.mean, "abs_stderr": absolute.stderr, "m2": statistics.m2, "m4": statistics.m4})
        .and(diagnostics("abs_", 1));
    let overlap = statistics.overlap.map(|Overlap { absolute, m2, m4, binder, .. }| {
        record! {"overlap": record! {"abs": estimate(absolute), "m2": estimate(m2), "m4": estimate(m4), "binder": estimate(binder)}}
    });
    record! {"energy": energy, "magnetization": magnetization}.and(overlap)
}

pub fn thermodynamics(graph: &Graph, statistics: &Statistics, temperature: f64) -> Record {
    let [heat_capacity, susceptibility] = statistics.heat_capacity_and_susceptibility(temperature, graph.units());
    record! {
        "mixed": statistics.is_mixed(),
        "rhat": statistics.rhat(),
        "heat_capacity": estimate(heat_capacity),
        "susceptibility": estimate(susceptibility),
        "binder": estimate(statistics.binder),
    }
}

pub fn ladder(graph: &Graph, sampled: &Sampled) -> Record {
    let level = |(temperature, statistics): (f64, &Statistics)| {
        let measured = measures::record(graph, &statistics.measures, |results| {
            record! {"mean": results.each(|item| item.estimate.mean), "stderr": results.each(|item| item.estimate.stderr)}
        });
        let figures =
            averages(statistics, true, None).and(measured).and(thermodynamics(graph, statistics, temperature));
        record! {"temperature": temperature}.and(figures)
    };
    record! {
        "temperatures": sampled.temperatures,
        "swap_rates": sampled.swap_rates,
        "round_trips": sampled.round_trips,
        "by_temperature": sampled.by_temperature().map(level).collect::<Vec<_>>(),
    }
}

/// `temperature` is `None` unless the run is stationary. `others` go before the spec's own measures.
pub fn metrics(
    graph: &Graph,
    statistics: &Statistics,
    temperature: Option<f64>,
    is_recall: bool,
    others: Vec<Metric>,
) -> Vec<Metric> {
    let responses =
        temperature.map(|temperature| statistics.heat_capacity_and_susceptibility(temperature, graph.units()));
    let (overlap, is_stationary) = (statistics.overlap, temperature.is_some());
    let metrics = [
        Metric::new("energy per unit", statistics.energy.scaled(1.0 / graph.units() as f64)),
        Metric::new("|magnetization|", (!is_recall).then_some(statistics.absolute_magnetization)),
        Metric::new("heat capacity", responses.map(|responses| responses[0])),
        Metric::new("susceptibility", responses.map(|responses| responses[1])),
        Metric::binder("Binder", is_stationary.then_some((statistics.binder, [statistics.m2, statistics.m4]))),
        Metric::new("overlap squared", overlap.map(|overlap| overlap.m2)),
        Metric::binder("overlap Binder", overlap.map(|overlap| (overlap.binder, [overlap.m2.mean, overlap.m4.mean]))),
        Metric::rhat(if is_stationary { statistics.rhat() } else { f64::NAN }),
    ];
    let means: Vec<Estimate> = statistics.measures.iter().map(|item| item.estimate).collect();
    metrics.into_iter().chain(others).chain(measures::metrics(graph, &means)).collect()
}
