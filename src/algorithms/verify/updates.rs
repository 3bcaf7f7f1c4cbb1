//! Each update of one chain, in the whole model, has the transition probabilities of its rule.

use ebmc_core::bits::LANES;
use ebmc_core::graph::{Dynamics, Simulation, UnitKind};
use ebmc_core::model::{BitForm, Failure};
use ebmc_core::wording::{counted, number, significant};
use ebmc_engine::{flip_probability, has_exact_gaps};

use super::check::{Check, Law};
use super::hypothesis_tests::ZTest;
use super::subject::Subject;
use crate::exact::BoltzmannWeights;
use crate::sample::{MAX_TRACE_UPDATES, Update};

const MAX_RUNS: usize = 4;

/// A gaussian is tested only if sd / |mean| is above this, so that f32 rounds it by under 1e-4 of its sd.
const MIN_RELATIVE_SD: f64 = 1e-3;

/// What each of [`UpdateTests::all`] sums.
const SUMS: [&str; 5] = [
    "ΔE / T, held to ±4,",
    "the moves with ΔE = 0",
    "the moves up, less those down,",
    "the gaussians' quantiles, less ½,",
    "the distances of the gaussians' quantiles from ½",
];

/// `None` if no unit is free, or if constraints or the size of a formula keep the updates from being traced.
pub fn check(subject: &Subject, temperature: f64) -> Result<Option<Check>, Failure> {
    let graph = subject.model.graph();
    let Some((simulation, runs)) = traced_runs(subject, temperature) else { return Ok(None) };
    let mut tests = UpdateTests {
        dynamics: subject.simulation.dynamics(),
        temperature,
        has_exact_ties: subject.model.pairs().is_some_and(|pairs| has_exact_gaps(&BitForm::new(pairs)))
            && !simulation.has_real_values(graph),
        discrete: Default::default(),
        gaussians: Default::default(),
        boltzmann: BoltzmannWeights::default(),
    };
    let mut count = 0;
    let mut first_failure = None;
    for run in 0..runs {
        let trace = subject.run(&format!("updates {run} at {temperature}"), &simulation)?.trace;
        for update in trace.iter().flat_map(|trace| &trace.updates) {
            let layer = &graph.layers[graph.layer_of(update.unit)];
            tests.add(
                layer.kind,
                subject.model.parameters().weights().precision(layer.slots_of(update.unit).start),
                update,
            );
            count += 1;
            if first_failure.is_none()
                && let Some((test, sum)) =
                    tests.all().iter().zip(SUMS).find(|(test, _)| test.z_score() > ZTest::THRESHOLD)
            {
                first_failure = Some(format!(
                    "over the first {} of one chain, {sum} came to {}, where the rule gives {}; in the last of them, {} had the field {} and went from {} to {}",
                    counted(count, "update"),
                    significant(test.observed, 5),
                    significant(test.expected, 5),
                    graph.unit_name(update.unit),
                    number(update.field),
                    number(update.old_value),
                    number(update.value),
                ));
            }
        }
    }
    if count == 0 {
        return Ok(None);
    }
    let (_, statistic) = ZTest::worst(&tests.all(), format!("σ over {}", counted(count, "update")));
    let case = || first_failure.unwrap_or_else(|| "an update gave a value that is not a number".into());
    Ok(Some(subject.check_against_threshold(Law::Updates, Some(temperature), statistic, case)))
}

/// A run that fills its trace if the budget allows, and how many such runs to make.
fn traced_runs(subject: &Subject, temperature: f64) -> Option<(Simulation, usize)> {
    let graph = subject.model.graph();
    let chains = subject.simulation.chains().min(LANES);
    let simulation = subject.variant(subject.simulation.dynamics(), temperature, chains, 1);
    let free = (0..graph.units()).filter(|&unit| subject.is_free(unit)).count().max(1);
    let tracing_cycles = free.min(MAX_TRACE_UPDATES) as f64 * subject.tracing_cycles()?;
    // At T = 0 the rounding of a formula could break a tie either way.
    let is_traceable = !graph.formulas.has_constraints() && temperature > 0.0 && tracing_cycles < 4.0 * subject.cycles;
    if subject.model.pairs().is_none() && !is_traceable {
        return None;
    }
    let sweep_cycles = subject.plan(&simulation).costs.sweep + 50.0 * graph.slots() as f64 + tracing_cycles;
    let affordable = (2.0 * subject.cycles / sweep_cycles) as usize;
    let sweeps = affordable.clamp(1, MAX_TRACE_UPDATES.div_ceil(free));
    let runs = (affordable / sweeps).clamp(1, MAX_RUNS);
    Some((Simulation { sweeps, warmup: sweeps - 1, trace: true, ..simulation }, runs))
}

struct UpdateTests {
    dynamics: Dynamics,
    temperature: f64,
    /// False if the weights are rounded, so that a kernel may take a tie for a tiny ΔE. Ties are then left out.
    has_exact_ties: bool,
    discrete: [ZTest; 3],
    gaussians: [ZTest; 2],
    boltzmann: BoltzmannWeights,
}

impl UpdateTests {
    fn all(&self) -> [ZTest; 5] {
        let [energy, ties, direction] = self.discrete;
        let [location, scale] = self.gaussians;
        [energy, ties, direction, location, scale]
    }

    fn add(&mut self, kind: UnitKind, precision: f64, update: &Update) {
        let temperature = self.temperature.max(f64::MIN_POSITIVE);
        let Some(domain) = kind.finite() else {
            let mean = update.field / precision;
            let sd = (temperature / precision).sqrt();
            if sd > MIN_RELATIVE_SD * mean.abs() && self.temperature > 0.0 {
                ZTest::add_normal(&mut self.gaussians, (update.value - mean) / sd);
            }
            return;
        };
        let fields = if kind.is_two_valued() { std::slice::from_ref(&update.field) } else { &update.class_fields };
        let [old, new] = [update.old_value, update.value].map(|value| value as usize);
        let old_energy = domain.energies(fields).nth(old).unwrap_or(f64::NAN);
        let moves = domain.energies(fields).map(|energy| energy - old_energy).enumerate();
        let is_tie = |(state, delta_energy): (usize, f64)| state != old && delta_energy == 0.0;
        if !self.has_exact_ties && moves.clone().any(is_tie) {
            return;
        }
        self.boltzmann.set_weights(moves.clone().map(|(_, delta_energy)| (delta_energy, 0.0)), temperature);
        let probabilities = &mut self.boltzmann.probabilities;
        // These updates propose one of the other states and may reject it. The rest draw from the Boltzmann weights.
        if kind.is_two_valued() || self.dynamics == Dynamics::Metropolis && temperature.is_finite() {
            let others = (probabilities.len() - 1) as f64;
            for (state, delta_energy) in moves.clone() {
                let acceptance =
                    if state == old { 0.0 } else { flip_probability(self.dynamics, delta_energy, temperature) };
                probabilities[state] = acceptance / others;
            }
            probabilities[old] = 1.0 - probabilities.iter().sum::<f64>();
        }
        let terms = moves.map(|(state, delta_energy)| {
            let direction = f64::from(state.cmp(&old) as i8);
            [(delta_energy / temperature).clamp(-4.0, 4.0), is_tie((state, delta_energy)).into(), direction]
        });
        let observed = terms.clone().nth(new).unwrap_or([f64::NAN; 3]);
        for (index, test) in self.discrete.iter_mut().enumerate() {
            test.add(observed[index], probabilities.iter().copied().zip(terms.clone().map(|terms| terms[index])));
        }
    }
}
