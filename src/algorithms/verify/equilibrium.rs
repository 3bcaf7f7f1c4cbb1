//! The rule leaves the Boltzmann distribution invariant, and converges to it.
//!
//! All but a few units are clamped, so that the exact distribution can be listed, or found by quadrature. Each
//! chain gives one draw, so the draws are independent.

use ebmc_core::bits::LANES;
use ebmc_core::graph::{Cues, Ladder, PartialStates, Rule, Simulation};
use ebmc_core::model::Failure;
use ebmc_core::wording::{counted, grouped, number, significant};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

use super::check::{Check, Law, Statistic};
use super::free_units;
use super::hypothesis_tests::{ChiSquaredTest, ZTest};
use super::subject::Subject;
use super::subsystem::Subsystem;
use crate::sample::States;

const MIN_DRAWS: usize = 128;
const MAX_DRAWS: usize = 32_768;
const MAX_SWEEPS: usize = 250;
/// (E - mean) / T is clipped to this, since a [`ZTest`] needs bounded terms.
const MAX_REDUCED_ENERGY: f64 = 6.0;

/// `temperatures` is a ladder, or just one. The last is the one that is tested.
pub fn checks(subject: &Subject, temperatures: &[f64], with_mixing: bool) -> Result<Vec<Check>, Failure> {
    let model = subject.model;
    let temperature = temperatures[temperatures.len() - 1];
    let burn_in = subject.variant(subject.simulation.dynamics(), temperature, 1, 10);
    let boundary = subject.run("surroundings", &burn_in)?.states;
    let graph = model.graph();
    let takes_steps = |unit: usize| graph.kind_of(unit).moves_by_steps();
    let is_listed = |unit: usize| subject.is_free(unit) && !takes_steps(unit);
    let listed = free_units::choose(model, &boundary.slots(graph, 0), is_listed, temperature);
    let stepped =
        graph.layers.iter().filter_map(|layer| layer.units().find(|&it| takes_steps(it) && subject.is_free(it)));
    let test = EquilibriumTest { subject, temperatures, temperature, boundary };
    let mut checks = Vec::new();
    for units in stepped.map(|unit| vec![unit]).chain([listed]).filter(|units| !units.is_empty()) {
        let subsystems = test.subsystems(&units);
        let tested = &subsystems[subsystems.len() - 1];
        let is_fixed = takes_steps(units[0]) && tested.energies.len() == 1;
        if !tested.is_approximate && !is_fixed {
            checks.extend(checks_with(&test, &subsystems, with_mixing)?);
        }
    }
    Ok(checks)
}

fn checks_with(test: &EquilibriumTest, subsystems: &[Subsystem], with_mixing: bool) -> Result<Vec<Check>, Failure> {
    let &EquilibriumTest { subject, temperature, .. } = test;
    let checks_of = |law: Law, fit: GoodnessOfFit| {
        fit.statistics.map(|statistic| {
            subject.check_against_threshold(law, Some(temperature), statistic, || fit.description.clone())
        })
    };
    let mut invariance = test.run(Origin::ExactDraws, subsystems)?;
    if !invariance.passes() {
        invariance.description = test.shrink(subsystems[0].free_units())?.unwrap_or(invariance.description);
    }
    let mut checks = Vec::from(checks_of(Law::Invariance, invariance));
    if with_mixing {
        checks.extend(checks_of(Law::Convergence, test.run(Origin::OneState, subsystems)?));
    }
    Ok(checks)
}

/// Where the chains begin: in the Boltzmann distribution to test invariance, or in one state to test convergence.
#[derive(Clone, Copy)]
enum Origin {
    ExactDraws,
    OneState,
}

/// How well some draws fit the exact distribution.
struct GoodnessOfFit {
    /// The χ² test of the states, and the worst z-test of a mean.
    statistics: [Statistic; 2],
    /// The largest discrepancy, in words.
    description: String,
}

impl GoodnessOfFit {
    fn passes(&self) -> bool {
        self.statistics.iter().all(Statistic::passes)
    }
}

struct EquilibriumTest<'t> {
    subject: &'t Subject<'t>,
    temperatures: &'t [f64],
    temperature: f64,
    /// A typical state, at which the units outside the subsystem are clamped.
    boundary: States,
}

impl EquilibriumTest<'_> {
    /// Finds a smaller counterexample to invariance, by clamping each unit in turn if the rest still fail.
    fn shrink(&self, mut units: Vec<usize>) -> Result<Option<String>, Failure> {
        let mut description = None;
        for unit in units.clone() {
            let fewer: Vec<usize> = units.iter().copied().filter(|&other| other != unit).collect();
            if fewer.is_empty() {
                continue;
            }
            let fit = self.run(Origin::ExactDraws, &self.subsystems(&fewer))?;
            if !fit.passes() {
                units = fewer;
                description = Some(fit.description);
            }
        }
        Ok(description)
    }

    /// One for each temperature if they have a grid, and otherwise one for all.
    fn subsystems(&self, units: &[usize]) -> Vec<Subsystem> {
        let model = self.subject.model;
        let has_grid = model.graph().kind_of(units[0]).moves_by_steps();
        let temperatures = if has_grid { self.temperatures } else { &[self.temperature] };
        let state = self.boundary.slots(model.graph(), 0);
        temperatures.iter().map(|&temperature| Subsystem::at(temperature, model, state.clone(), units)).collect()
    }

    /// Samples with only the units of the [`subsystems`](Self::subsystems) free.
    fn run(&self, origin: Origin, subsystems: &[Subsystem]) -> Result<GoodnessOfFit, Failure> {
        let subject = self.subject;
        let graph = subject.model.graph();
        let subsystem = &subsystems[subsystems.len() - 1];
        let units = subsystem.free_units();
        let has_grid = graph.kind_of(units[0]).moves_by_steps();
        let (name, source) = match origin {
            Origin::ExactDraws => (format!("Invariance at {:?}", self.temperatures), "exact draws"),
            Origin::OneState => (format!("Convergence at {:?}", self.temperatures), "one fixed state"),
        };
        let mut simulation = self.simulation(origin);
        if has_grid && matches!(origin, Origin::ExactDraws) {
            // Steps are tuned in the warm-up, and keep the distribution only after it.
            simulation.warmup = 0;
        }
        let draws = simulation.chains();
        let mut rng = subject.key.child(&name).stream(0);
        let holds_values = subject.kernel.holds_values();
        let clamped = || self.boundary.row(graph, 0).enumerate().filter(|(unit, _)| !units.contains(unit));
        let clamp = PartialStates::of(graph, [clamped()], holds_values);
        let cues_at = |(&temperature, subsystem): (&f64, &Subsystem)| {
            let exact = WeightedIndex::new(subsystem.boltzmann(temperature)).expect("the probabilities add up to 1");
            let rows = (0..draws).map(|_| {
                let values = match origin {
                    Origin::ExactDraws => subsystem.values(rng.sample(&exact), temperature, &mut rng),
                    Origin::OneState => subsystem.values(subsystem.first_feasible(), 0.0, &mut rng),
                };
                units.iter().copied().zip(values)
            });
            Cues { start: Some(PartialStates::of(graph, rows, holds_values)), clamp: Some(clamp.clone()) }
        };
        let cues: Vec<Cues> = self.temperatures.iter().zip(subsystems.iter().cycle()).map(cues_at).collect();
        simulation.cues = cues[0].clone();
        simulation.chains_per_row = 1;
        if let Rule::Tempering(ladder) = &mut simulation.rule {
            ladder.replica_cues = cues;
        }

        let states = subject.run(&name, &simulation)?.states;
        let mut fit = self.fit(subsystem, &states);
        if let Some((unit, _)) = clamped().find(|&(unit, value)| states.value(graph, draws - 1, unit) != value) {
            fit.statistics[0].value = f64::INFINITY;
            fit.description = format!("the clamped unit {} moved", graph.unit_name(unit));
        }
        let names: Vec<String> = units.iter().map(|&unit| graph.unit_name(unit)).collect();
        let rest = if units.len() < graph.units() { " and the rest clamped" } else { "" };
        let sweeps = counted(simulation.sweeps, "sweep");
        fit.description = format!("with {} free{rest}, {sweeps} from {source}: {}", names.join(", "), fit.description);
        Ok(fit)
    }

    /// The step's rule, with as many chains as the budget allows.
    fn simulation(&self, origin: Origin) -> Simulation {
        let subject = self.subject;
        let replicas = self.temperatures.len();
        let mut simulation = subject.variant(subject.simulation.dynamics(), self.temperatures[0], LANES, 1);
        if let [from, .., to] = *self.temperatures {
            simulation.rule = Rule::Tempering(Ladder::geometric(Some(from), Some(to), replicas));
        }
        let plan = subject.plan(&simulation);
        let sweep_cycles = plan.costs.sweep / LANES as f64;
        let start_cycles = (replicas * subject.model.slots()) as f64 * plan.costs.start;
        let sweeps = match origin {
            // Two rounds of swaps for the even pairs, and two for the odd ones.
            Origin::ExactDraws if replicas > 1 => 4 * plan.swap_interval,
            Origin::ExactDraws => 5,
            Origin::OneState => {
                let affordable_for_512_draws = (subject.cycles / sweep_cycles) as usize / 512;
                subject.simulation.warmup.clamp(1, affordable_for_512_draws.clamp(10, MAX_SWEEPS))
            }
        };
        let draws = (subject.cycles / (start_cycles + sweep_cycles * sweeps as f64)) as usize;
        let max_draws = (4 * MAX_DRAWS / replicas).clamp(MIN_DRAWS, MAX_DRAWS);
        Simulation { sweeps, warmup: sweeps - 1, chains_per_row: draws.clamp(MIN_DRAWS, max_draws), ..simulation }
    }

    /// χ² detects any large fault. The mean energy has more power against a wrong temperature. The gaussians' means and
    /// variances are tested separately.
    fn fit(&self, subsystem: &Subsystem, states: &States) -> GoodnessOfFit {
        let graph = self.subject.model.graph();
        let temperature = self.temperature;
        let draws = states.rows() as f64;
        let probabilities = subsystem.boltzmann(temperature);
        let mut counts = vec![0.0; probabilities.len()];
        let mut gaussians = [ZTest::default(); 2];
        for row in 0..states.rows() {
            let value = |unit| states.value(graph, row, unit);
            counts[subsystem.number(value)] += 1.0;
            for &draw in subsystem.residuals(value, temperature).iter() {
                ZTest::add_normal(&mut gaussians, draw);
            }
        }

        let exact_energy = dot(&subsystem.energies, &probabilities);
        let reduce =
            |energy: &f64| ((energy - exact_energy) / temperature).clamp(-MAX_REDUCED_ENERGY, MAX_REDUCED_ENERGY);
        let reduced: Vec<f64> = subsystem.energies.iter().map(reduce).collect();
        let mean = dot(&reduced, &probabilities);
        let mut energy = ZTest::default();
        let variance = dot(&reduced.iter().map(|value| (value - mean).powi(2)).collect::<Vec<_>>(), &probabilities);
        energy.add_term(dot(&reduced, &counts), mean * draws, variance * draws, 2.0 * MAX_REDUCED_ENERGY);
        let measure = format!("σ of the mean of {}", counted(states.rows(), "draw"));
        let (worst, means) = ZTest::worst(&[energy, gaussians[0], gaussians[1]], measure);

        let test = ChiSquaredTest::of(&counts, &probabilities);
        let measure =
            format!("χ² of {}, {} d.f.", counted(subsystem.units.len(), "unit"), grouped(test.degrees_of_freedom));
        let frequencies = Statistic { measure, value: test.statistic, threshold: test.threshold() };

        let description = if !frequencies.passes() {
            let expected = |state: usize| probabilities[state] * draws;
            let residual = |&state: &usize| (counts[state] - expected(state)).abs() / (1.0 + expected(state)).sqrt();
            let state = (0..counts.len()).max_by(|a, b| residual(a).total_cmp(&residual(b))).unwrap_or(0);
            let values = subsystem.values(state, 0.0, &mut self.subject.key.stream(0));
            let values: Vec<String> = values.into_iter().map(|value| significant(value, 3)).collect();
            let count = grouped(counts[state]);
            let chains = counted(states.rows(), "chain");
            format!(
                "{count} of {chains} ended on ({}), where {} should",
                values.join(", "),
                significant(expected(state), 4)
            )
        } else if worst == 0 {
            let sampled = number(subsystem.offset + dot(&subsystem.energies, &counts) / draws);
            format!("the mean energy is {sampled}, and should be {}", number(subsystem.offset + exact_energy))
        } else {
            format!("the gaussian units have the wrong {}", if worst == 1 { "mean" } else { "spread" })
        };
        GoodnessOfFit { statistics: [frequencies, means], description }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
