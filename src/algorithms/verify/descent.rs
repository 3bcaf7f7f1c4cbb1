//! At T = 0, updates never raise the energy, agree with the reference kernel, and report the right energy.

use ebmc_core::bits::LANES;
use ebmc_core::graph::formula::Monomial;
use ebmc_core::graph::{Dynamics, Graph, Simulation};
use ebmc_core::model::{Failure, Model};
use ebmc_core::wording::{counted, number, significant};
use ebmc_engine::Reference;

use super::check::{Check, Law, Statistic, max_error};
use super::subject::Subject;
use crate::plan::Plan;
use crate::sample::Sampled;

const SWEEPS: usize = 4;

/// The relative error of a field that is summed in f32: eight roundings of 1.2e-7.
const F32_ROUNDING: f64 = 1e-6;

pub fn checks(subject: &Subject) -> Result<Vec<Check>, Failure> {
    let is_metropolis = subject.simulation.dynamics() == Dynamics::Metropolis;
    let dynamics = if is_metropolis { Dynamics::Metropolis } else { Dynamics::Gibbs };
    let mut checks = vec![reported_energy(subject, dynamics)?, worst_descent(subject, dynamics)?];
    if subject.simulation.moves_clusters() {
        return Ok(checks);
    }
    if !subject.kernel.holds_values() && subject.model.pairs().is_some() {
        checks.extend([worst_descent(subject, Dynamics::Hopfield)?, agreement(subject)?]);
    } else if subject.simulation.dynamics() == Dynamics::Hopfield {
        checks.push(worst_descent(subject, Dynamics::Hopfield)?);
    }
    Ok(checks)
}

fn reported_energy(subject: &Subject, dynamics: Dynamics) -> Result<Check, Failure> {
    let model = subject.model;
    let sampled = subject.run("energy", &subject.variant(dynamics, 0.0, LANES, 1))?;
    // One chain from each vector of 16 lanes.
    let energies = [0, 21, 42, 63].map(|chain| {
        let reported = sampled.series.measurements[chain].last().map_or(f64::NAN, |last| last.energy);
        (reported, model.energy_of(&sampled.states.slots(model.graph(), chain)))
    });
    let value = max_error(energies.iter().map(|(reported, exact)| (reported - exact).abs()));
    let threshold = energy_rounding(model, &sampled);
    Ok(subject.check_against_threshold(
        Law::Energy,
        None,
        Statistic { measure: "largest error".into(), value, threshold },
        || {
            let (reported, exact) =
                energies.into_iter().find(|(a, b)| (a - b).abs() > threshold).unwrap_or(energies[0]);
            format!("a state of energy {} is reported as {}", significant(exact, 15), significant(reported, 15))
        },
    ))
}

/// A small model gets several runs, since its traced chain may start at a local minimum.
fn worst_descent(subject: &Subject, dynamics: Dynamics) -> Result<Check, Failure> {
    let updates = (SWEEPS * subject.model.units()) as f64;
    let trace = subject.model.pairs().is_some()
        || subject.tracing_cycles().is_some_and(|cycles| cycles * updates < subject.cycles / 4.0);
    let trace = trace && !subject.simulation.moves_clusters();
    let simulation = Simulation { warmup: 0, trace, ..subject.variant(dynamics, 0.0, LANES, SWEEPS) };
    let mut checks = Vec::new();
    for run in 0..(1000 / subject.model.slots()).clamp(1, 16) {
        checks.push(descent(subject, dynamics, &subject.run(&format!("{} {run}", dynamics.name()), &simulation)?));
    }
    let excess = |check: &Check| check.statistic - check.threshold;
    Ok(checks.into_iter().max_by(|a, b| excess(a).total_cmp(&excess(b))).expect("there is a run"))
}

/// Looks at every update of the first chain, and at consecutive measurements of every chain.
fn descent(subject: &Subject, dynamics: Dynamics, sampled: &Sampled) -> Check {
    let model = subject.model;
    let rounding = energy_rounding(model, sampled);
    // Kernels that hold bits find signs exactly, and the others find them in f32. A formula's ΔE is traced by subtraction.
    let threshold = match model.pairs() {
        Some(_) if subject.kernel.holds_values() => F32_ROUNDING * magnitude(model, sampled),
        Some(_) => 0.0,
        None => rounding,
    };
    let mut updates = sampled.trace.iter().flat_map(|trace| &trace.updates);
    let sweeps = sampled.series.measurements.iter().enumerate().flat_map(|(chain, measurements)| {
        measurements.windows(2).map(move |pair| (chain, pair[1].energy - pair[0].energy))
    });
    let by_update = updates.clone().map(|update| update.delta_energy);
    let by_sweep = sweeps.clone().map(|(_, delta_energy)| delta_energy - rounding);
    let statistic =
        Statistic { measure: "largest rise".into(), value: max_error(by_update.chain(by_sweep)), threshold };
    subject.check_against_threshold(Law::Descent(dynamics), None, statistic, || {
        if let Some(update) = updates.find(|update| update.delta_energy > threshold) {
            format!(
                "in sweep {}, {} had the field {} and went from {} to {}, which raised the energy by {}",
                update.sweep,
                model.graph().unit_name(update.unit),
                number(update.field),
                number(update.old_value),
                number(update.value),
                number(update.delta_energy),
            )
        } else if let Some((chain, delta_energy)) = sweeps.max_by(|a, b| a.1.total_cmp(&b.1)) {
            format!("a sweep raised the energy of chain {} by {}", chain + 1, number(delta_energy))
        } else {
            "an energy is not a number".into()
        }
    })
}

/// Hopfield updates are deterministic, so the kernel must follow the reference bit for bit.
fn agreement(subject: &Subject) -> Result<Check, Failure> {
    let graph = subject.model.graph();
    let cycles_per_chain = 16.0 * SWEEPS as f64 * (graph.weights() + graph.units() as f64);
    let chains = ((subject.cycles / cycles_per_chain) as usize).clamp(1, LANES);
    let differences = |sweeps| {
        let variant = subject.variant(Dynamics::Hopfield, 0.0, chains, sweeps);
        let simulation = Simulation { order: subject.simulation.order.clone(), ..variant };
        let run = |plan: &Plan| subject.run_with_plan("agreement", &simulation, plan);
        let plan = subject.plan(&simulation);
        let actual = run(&plan)?.states.on;
        let expected = run(&Plan { kernel: &Reference::CORRECT, ..plan })?.states.on;
        let cells = (0..chains).flat_map(|chain| (0..graph.units()).map(move |unit| (chain, unit)));
        Ok::<_, Failure>(
            cells.filter(|&(chain, unit)| actual.get(chain, unit) != expected.get(chain, unit)).collect::<Vec<_>>(),
        )
    };
    let mut sweeps = SWEEPS;
    let mut cells = differences(SWEEPS)?;
    let measure = format!("units that differ in {}", counted(chains, "chain"));
    let statistic = Statistic { measure, value: cells.len() as f64, threshold: 0.0 };
    // Shrinks the counterexample to the first sweep that differs.
    while sweeps > 1
        && !cells.is_empty()
        && let earlier = differences(sweeps - 1)?
        && !earlier.is_empty()
    {
        sweeps -= 1;
        cells = earlier;
    }
    Ok(subject.check_against_threshold(Law::Agreement, None, statistic, || {
        let (chain, unit) = cells[0];
        let sweeps = counted(sweeps, "sweep");
        let name = graph.unit_name(unit);
        format!("after {sweeps} of `hopfield`, {name} in chain {} is not as the reference has it", chain + 1)
    }))
}

/// The largest absolute value that a unit took, and at least 1.
fn max_value(graph: &Graph, sampled: &Sampled) -> f64 {
    let traced = sampled.trace.iter().flat_map(|trace| &trace.updates).map(|update| update.old_value);
    let held = sampled.states.values.iter().zip(std::iter::repeat_with(|| graph.kinds()).flatten());
    held.map(|(&value, kind)| kind.decode(value)).chain(traced).fold(1.0, |max, value| value.abs().max(max))
}

/// A bound on Σ |term| over the energy's terms.
fn magnitude(model: &Model, sampled: &Sampled) -> f64 {
    let graph = model.graph();
    let max_value = max_value(graph, sampled);
    let Some(model) = model.pairs() else {
        // Where a formula has no bound, the largest energy that was met stands in for one.
        let written = graph.formulas.general().map(|general| general.written.bounds(general.energy).magnitude());
        let met = sampled.series.measurements.iter().flatten().map(|state| state.energy.abs()).fold(1.0, f64::max);
        let size = |term: &Monomial| {
            let values =
                term.literals.iter().filter(|literal| graph.kind_of(literal.unit as usize).interval().is_some());
            term.weight.abs() * max_value.powi(values.filter(|literal| literal.equals().is_none()).count() as i32)
        };
        let weights: f64 = model.terms().iter().flat_map(|terms| &terms.polynomial).map(size).sum();
        return written.filter(|bound| bound.is_finite()).unwrap_or(0.0) + met + weights;
    };
    let mut magnitude = model.bias.iter().map(|bias| bias.abs()).sum::<f64>();
    model.for_each_edge(|_, _, weight| magnitude += weight.abs());
    let squares = if graph.is_two_valued() { 0.0 } else { (0..model.slots()).map(|slot| model.precision(slot)).sum() };
    model.constant.abs() + max_value * max_value * (magnitude + squares)
}

/// n additions in f64 err by at most n ε Σ |term|. Kernels sum over bits, where a coupling is up to 4 times its weight.
fn energy_rounding(model: &Model, sampled: &Sampled) -> f64 {
    let nodes = model.graph().formulas.general().map_or(0, |general| general.written.size());
    4.0 * f64::EPSILON * (model.graph().weights() + (model.slots() + nodes) as f64) * magnitude(model, sampled)
}
