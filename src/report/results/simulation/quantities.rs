//! The quantities of a `simulate` step.

use ebmc_algorithms::draw::DrawMethod;
use ebmc_algorithms::plan::MAX_MEANS_SHOWN;
use ebmc_algorithms::sample::{GOOD_RHAT, MIN_EFFECTIVE_SIZE, Observable, Statistics, Stop, Update};
use ebmc_core::graph::{Dynamics, Graph};
use ebmc_core::model::Model;
use ebmc_core::statistics::Mixing;
use ebmc_core::wording::{counted, fixed, grouped, significant};

use super::recall;
use super::statistics::{self, Averages, Question};
use super::trajectory::Trajectory;
use crate::report::quantities::{Finding, Quantities};
use crate::report::record::{record, unit_value};
use crate::report::results::objective::{self, ObjectiveValue};
use crate::report::results::{measures, solution};
use crate::report::text::{MAX_UNITS_PRINTED, estimate_text, row_text, schedule_text, share_text};
use crate::run::Simulated;

/// The order in which these keys were released.
#[rustfmt::skip]
const KEYS: &[&str] = &[
    "engine", "chains", "sweeps", "energy", "magnetization", "overlap", "measures", "measured_every", "clamped_rows",
    "mixed", "rhat", "heat_capacity", "susceptibility", "binder", "stopped", "temperatures", "swap_rates",
    "round_trips", "by_temperature", "means", "edges", "correlations", "temperature",
];

/// More correlations than this go only to their file.
const MAX_CORRELATIONS: usize = 100_000;
const SWAP_RATES_PER_LINE: usize = 16;

/// All but its long lists, which only the JSON has.
pub fn summary(model: &Model, simulated: &Simulated) -> Quantities {
    let Simulated { simulation, sampled, .. } = simulated;
    let graph = model.graph();
    let question = question(simulated);
    let temperature = if simulation.is_stationary() { Some(sampled.schedule.at(0, 1)) } else { None };
    let averages = Averages { graph, statistics: &sampled.statistics, temperature, question };
    let mut all = Quantities::default();
    all.order_keys(KEYS);
    declare_settings(&mut all, simulated);
    averages.declare(&mut all);
    declare_measures(&mut all, graph, simulated);
    // Energies at different values of a schedule cannot be compared.
    if !simulation.is_driven {
        declare_lowest_energies(&mut all, model, simulated, question);
        declare_best_state(&mut all, graph, simulated, question);
    }
    declare_draws(&mut all, graph, simulated);
    recall::declare(&mut all, &simulated.recall);
    declare_swaps(&mut all, simulated);
    declare_stop(&mut all, simulated);
    if simulation.is_stationary() {
        averages.declare_diagnostics(&mut all);
        declare_mixing(&mut all, simulated);
    }
    all.findings(closing_findings(graph, &sampled.statistics, question));
    all
}

fn question(Simulated { simulation, sampled, recall, .. }: &Simulated) -> Question {
    if simulation.is_driven {
        Question::Trajectory
    } else if recall::mean_overlap(recall).is_some() {
        Question::Recall
    } else if sampled.free_energy().is_some() {
        Question::FreeEnergy
    } else if simulation.is_stationary() {
        Question::Means
    } else {
        Question::BestState
    }
}

fn declare_settings(all: &mut Quantities, simulated: &Simulated) {
    let Simulated { simulation, plan, sampled, draw_method, .. } = simulated;
    if let Some(method) = draw_method {
        let name = match method {
            DrawMethod::Elimination => "exact",
            DrawMethod::Annealing(_) => "annealing",
            DrawMethod::Chains => simulation.rule.name(),
        };
        all.field("method", name);
        all.field("count", simulated.states_per_row());
    }
    all.field("engine", plan.engine());
    all.field("chains", simulation.chains());
    all.field("sweeps", sampled.sweeps);
    all.field("measured_every", plan.interval);
    let clamped_rows = simulation.cues.clamp.as_ref().map_or(0, |clamp| clamp.known.rows());
    if clamped_rows > 1 {
        all.field("clamped_rows", clamped_rows);
    }
    if simulation.dynamics() != Dynamics::Hopfield {
        let [from, to] = [0, simulation.sweeps - 1].map(|sweep| sampled.schedule.at(sweep, simulation.sweeps));
        all.field("temperature", record! {"schedule": schedule_text(&sampled.schedule), "from": from, "to": to});
    }
}

pub fn declare_measures(all: &mut Quantities, graph: &Graph, Simulated { simulation, sampled, .. }: &Simulated) {
    let items = &sampled.statistics.measures;
    let text = |item: &Observable| {
        let mean = estimate_text(item.estimate);
        if simulation.is_stationary() || simulation.is_driven || !sampled.free_energies.is_empty() {
            return mean;
        }
        format!("{mean}, and {} in the best state", significant(item.best, 10))
    };
    measures::declare(all, graph, items, |item| item.estimate, text);
    measures::declare_fields(all, graph, items, |results| {
        let values = record! {
            "mean": results.each(|item| item.estimate.mean),
            "stderr": results.each(|item| item.estimate.stderr),
        };
        if simulation.is_driven {
            return values;
        }
        let values = values.and(record! {"best": results.each(|item| item.best)});
        if !simulation.is_stationary() {
            return values;
        }
        values.and(record! {
            "interval": results.each(|item| item.interval),
            "rhat": results.each(|item| item.mixing.map(|mixing| mixing.rhat)),
            "ess": results.each(|item| item.mixing.map(|mixing| mixing.effective_size)),
        })
    });
    measures::declare_columns(all, graph, items, "mean", |item| item.estimate.mean);
    measures::declare_columns(all, graph, items, "stderr", |item| item.estimate.stderr);
}

fn declare_lowest_energies(all: &mut Quantities, model: &Model, simulated: &Simulated, question: Question) {
    let Simulated { simulation, sampled, .. } = simulated;
    let free_energy = sampled.free_energy();
    all.number("mean free energy", free_energy.map(|[mean, _]| mean)).key("free_energy.mean").scanned_as("free energy");
    let lowest = all.number("lowest free energy", free_energy.map(|[_, lowest]| lowest)).key("free_energy.best");
    if question == Question::FreeEnergy {
        lowest.headline();
    }

    // The means of mean field are not a solution.
    let is_solution = free_energy.is_none();
    let objective = ObjectiveValue::at_energy(model, sampled.best.energy).filter(|_| is_solution);
    let best = all.number("best energy", sampled.best.energy).digits(10).listed_if(is_solution).key("energy.best");
    best.scanned_if(!simulation.is_stationary(), "best energy");
    if question == Question::BestState && objective.is_none() {
        best.headline_as("best energy found");
    }
    objective::declare_best(all, objective, (question == Question::BestState).then_some(" found"));
}

fn declare_best_state(all: &mut Quantities, graph: &Graph, simulated: &Simulated, question: Question) {
    let Simulated { simulation, sampled, .. } = simulated;
    let best = &sampled.best;
    let is_solution = sampled.free_energy().is_none();
    let is_tempering = simulation.ladder().is_some() && simulated.draw_method.is_none();
    let is_searching = !simulation.is_stationary() || is_tempering || simulation.target.is_some();
    let reached = all
        .count("reached by", best.chains())
        .text(share_text(best.chains(), simulation.chains()))
        .in_full(format!("{} of {}", grouped(best.chains()), counted(simulation.chains(), "chain")))
        .listed_if(is_solution && is_searching)
        .key("energy.chains_at_best");
    if question == Question::BestState {
        reached.headline_as("chains that reached it");
    }
    if !is_solution {
        return;
    }
    if graph.units() <= MAX_UNITS_PRINTED {
        all.line("best state", row_text(graph, &best.state, 0));
    } else if is_searching {
        all.line("best state", "in best.npy, with --out");
    }
    if is_searching {
        let values: Vec<f64> = best.state.row(graph, 0).collect();
        for [title, list] in solution::by_layer(graph, &values) {
            all.line(&title, list);
        }
    }
}

fn declare_draws(all: &mut Quantities, graph: &Graph, Simulated { sampled, draw_method, .. }: &Simulated) {
    const MAX_PRINTED: usize = 3;
    if draw_method.is_none() {
        return;
    }
    let printed = if graph.units() <= MAX_UNITS_PRINTED { MAX_PRINTED.min(sampled.states.rows()) } else { 0 };
    for row in 0..printed {
        all.line(&format!("draw {}", row + 1), row_text(graph, &sampled.states, row));
    }
    if printed < sampled.states.rows() {
        all.line("all the draws", "in states.npy, with --out");
    }
}

fn declare_swaps(all: &mut Quantities, Simulated { simulation, sampled, .. }: &Simulated) {
    if simulation.ladder().is_none() {
        return;
    }
    all.field("temperatures", &sampled.temperatures);
    all.field("swap_rates", &sampled.swap_rates);
    let rates: Vec<String> = sampled.swap_rates.iter().map(|&rate| fixed(rate, 2).replace("NaN", "-")).collect();
    for (index, rates) in rates.chunks(SWAP_RATES_PER_LINE).enumerate() {
        all.line(if index == 0 { "swap rates" } else { "" }, rates.join(" "));
    }
    all.count("round trips", sampled.round_trips as usize).listed_if(!rates.is_empty()).key("round_trips");
}

fn declare_stop(all: &mut Quantities, Simulated { simulation, sampled, .. }: &Simulated) {
    let wording = sampled.stop.map(|stop| match stop {
        Stop::Target => ("target", "at the target"),
        Stop::Seconds => ("seconds", "by the clock"),
    });
    if simulation.has_stops() {
        all.field("stopped", wording.map(|(name, _)| name));
    }
    if let Some((_, text)) = wording {
        all.line("stopped", text);
    }
}

fn declare_mixing(all: &mut Quantities, Simulated { simulation, sampled, draw_method, .. }: &Simulated) {
    let statistics = &sampled.statistics;
    let remedy = if draw_method.is_some() { "raise `seconds`" } else { "raise `sweeps`" };
    if !statistics.rhat().is_nan() {
        let mut rhats = for_each_varying(statistics, |mixing| fixed(mixing.rhat, 3));
        if let Some(rhat) = statistics.unit_rhat.filter(|&rhat| rhat > GOOD_RHAT) {
            rhats.push(format!("{} for the units' means", fixed(rhat, 3)));
        }
        all.line("R-hat", rhats.join(", "));
        let sizes = for_each_varying(statistics, |mixing| grouped(mixing.effective_size.round()));
        all.line("effective samples", sizes.join(", ")).listed_if(!sizes.is_empty());
    }
    let verdict = match statistics.rhat() {
        _ if *draw_method == Some(DrawMethod::Elimination) => "the states are exact and independent",
        _ if statistics.are_independent == Some(true) => {
            "the importance weights are even, so the states are nearly independent"
        }
        _ if statistics.are_independent == Some(false) => "the importance weights are uneven: do not trust these means",
        _ if statistics.mixing[0].is_none() => "too few sweeps after the warm-up to tell whether the chains have mixed",
        rhat if rhat.is_nan() => "the energy never changed, so there is no telling whether the chains have mixed",
        _ if statistics.is_mixed() == Some(false) => "not mixed: do not trust these means",
        _ if !statistics.has_enough_samples() => &format!(
            "under {MIN_EFFECTIVE_SIZE} effective samples, too few to tell whether the chains have mixed; {remedy}"
        ),
        rhat if rhat > GOOD_RHAT => &format!(
            "R-hat is above {GOOD_RHAT}, so the chains are too short to tell whether they have mixed; {remedy}"
        ),
        _ if simulation.chains() == 1 => "the chain's two halves agree",
        _ => "the chains agree",
    };
    all.line("verdict", verdict);
}

/// "1.002 for energy", and so on for each quantity that is not constant.
fn for_each_varying(statistics: &Statistics, text: impl Fn(Mixing) -> String) -> Vec<String> {
    let watched = [
        ("energy", statistics.mixing[0]),
        ("absolute magnetization", statistics.mixing[1]),
        ("magnetization", statistics.signed_mixing),
        ("the worst measure", statistics.worst_of_measures()),
        ("overlap", statistics.overlap_mixing()),
    ];
    let mut parts = Vec::new();
    for (name, mixing) in watched {
        if let Some(mixing) = mixing.filter(|mixing| !mixing.rhat.is_nan()) {
            parts.push(format!("{} for {name}", text(mixing)));
        }
    }
    parts
}

fn closing_findings(graph: &Graph, statistics: &Statistics, question: Question) -> Vec<Finding> {
    let mut findings = match question {
        Question::Recall => Vec::new(),
        Question::BestState => measures::findings(graph, &statistics.measures, |item| significant(item.best, 10)),
        Question::FreeEnergy | Question::Means | Question::Trajectory => {
            measures::findings(graph, &statistics.measures, |item| estimate_text(item.estimate))
        }
    };
    if question == Question::Means {
        let verdict = statistics.is_mixed().map_or("undecided", |is_mixed| if is_mixed { "yes" } else { "no" });
        findings.push(Finding::new("chains mixed", verdict));
    }
    findings
}

/// The lists with an entry for each temperature, unit, edge, chain or update.
pub fn declare_lists(all: &mut Quantities, graph: &Graph, simulated: &Simulated) {
    let Simulated { simulation, sampled, recall, .. } = simulated;
    if simulation.ladder().is_some() {
        let level = |(temperature, level)| statistics::of_level(graph, level, temperature).into_record();
        all.field("by_temperature", Vec::from_iter(sampled.by_temperature().map(level)));
    }
    if let Some(trajectory) = Trajectory::of(graph, simulated) {
        all.field("trajectory", trajectory.record());
    }
    if let Some(means) = &sampled.means {
        let rows = simulation.cues.rows();
        if means.slots.len() <= MAX_MEANS_SHOWN {
            all.field("means", by_row(&means.slots, rows));
        }
        if simulation.correlations && means.products.len() <= MAX_CORRELATIONS {
            all.field("edges", &means.edges);
            all.field("correlations", by_row(&means.products, rows));
        }
    }
    if !recall.is_empty() {
        all.field("recall", recall::records(simulated));
    }
    if let Some(trace) = &sampled.trace {
        let entry = |&Update { sweep, unit, field, value, energy, .. }: &Update| {
            record! {"sweep": sweep, "unit": unit, "field": field, "value": unit_value(value), "energy": energy}
        };
        all.field("trace", Vec::from_iter(trace.updates.iter().map(entry)));
    }
}

fn by_row(values: &[f64], rows: usize) -> Vec<&[f64]> {
    values.chunks((values.len() / rows).max(1)).collect()
}
