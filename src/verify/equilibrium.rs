//! The rule keeps the Boltzmann distribution, and reaches it. Each chain gives one draw, so the draws are independent.

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;

use super::fit::{Pearson, Score};
use super::subsystem::{self, Subsystem};
use super::{BUDGET, Check, Law, Reading, Subject};

use crate::graph::{Cues, Ladder, PartialStates, Rule, Simulation};
use crate::observer::Interrupted;
use crate::sample::States;
use crate::wording::{counted, grouped, number, significant};

const FEWEST_DRAWS: usize = 128;
const MOST_DRAWS: usize = 32_768;

struct Experiment<'e> {
    subject: &'e Subject<'e>,
    /// The temperatures of a ladder, or just one. The last is the one that is tested.
    temperatures: &'e [f64],
    /// A typical state, in which the units outside the patch are clamped.
    surroundings: States,
}

/// What some draws came to.
struct Outcome {
    readings: [Reading; 2],
    account: String,
}

impl Outcome {
    fn holds(&self) -> bool {
        self.readings.iter().all(Reading::holds)
    }
}

impl Subject<'_> {
    pub(super) fn equilibrium(&self, temperatures: &[f64], converges: bool) -> Result<Vec<Check>, Interrupted> {
        let (graph, temperature) = (&self.pairs.graph, temperatures[temperatures.len() - 1]);
        let settling = self.variant(self.simulation.dynamics(), temperature, 1, 10);
        let experiment =
            Experiment { subject: self, temperatures, surroundings: self.run("surroundings", &settling)?.states };
        let units = subsystem::choose(
            self.pairs,
            &experiment.surroundings.slots(graph, 0),
            |unit| self.is_free(unit),
            temperature,
        );
        let mut checks = Vec::new();
        for law in [Law::Invariance, Law::Convergence]
            .into_iter()
            .take(1 + usize::from(converges))
            .filter(|_| !units.is_empty())
        {
            let outcome = experiment.outcome(law, &units)?;
            let is_failure = law == Law::Invariance && !outcome.holds();
            let smaller = if is_failure { experiment.shrink(units.clone())? } else { None };
            let account = smaller.unwrap_or(outcome.account);
            checks.extend(
                outcome.readings.map(|reading| self.check(law, Some(temperature), reading, || account.clone())),
            );
        }
        Ok(checks)
    }
}

impl Experiment<'_> {
    /// Clamps each unit in turn, if the rest still fail.
    fn shrink(&self, mut units: Vec<usize>) -> Result<Option<String>, Interrupted> {
        let mut account = None;
        for unit in units.clone() {
            let fewer: Vec<usize> = units.iter().copied().filter(|&other| other != unit).collect();
            let outcome = (!fewer.is_empty()).then(|| self.outcome(Law::Invariance, &fewer)).transpose()?;
            if let Some(outcome) = outcome.filter(|outcome| !outcome.holds()) {
                (units, account) = (fewer, Some(outcome.account));
            }
        }
        Ok(account)
    }

    fn outcome(&self, law: Law, units: &[usize]) -> Result<Outcome, Interrupted> {
        let (subject, graph) = (self.subject, &self.subject.pairs.graph);
        let subsystem = Subsystem::new(subject.pairs, self.surroundings.slots(graph, 0), units);
        let (mut simulation, purpose) = (self.sized(law), format!("{law:?} at {:?}", self.temperatures));
        let (draws, mut stream) = (simulation.chains(), subject.key.child(&purpose).stream(0));
        let outside = self.surroundings.row(graph, 0).enumerate().filter(|(unit, _)| !units.contains(unit));
        let clamp = PartialStates::of(graph, [outside], subject.kernel.holds_values());
        let mut cues_at = |temperature: f64| {
            let exact = WeightedIndex::new(subsystem.boltzmann(temperature)).expect("the chances add up to 1");
            let rows = (0..draws).map(|_| {
                let (number, spread) =
                    if law == Law::Invariance { (stream.sample(&exact), temperature) } else { (0, 0.0) };
                units.iter().copied().zip(subsystem.values(number, spread, &mut stream))
            });
            Cues {
                start: Some(PartialStates::of(graph, rows, subject.kernel.holds_values())),
                clamp: Some(clamp.clone()),
            }
        };
        let mut cues: Vec<Cues> = self.temperatures.iter().map(|&temperature| cues_at(temperature)).collect();
        (simulation.cues, simulation.chains_per_row) = (cues[0].clone(), 1);
        if let Rule::Tempering(ladder) = &mut simulation.rule {
            ladder.own_cues.append(&mut cues);
        }
        let states = subject.run(&purpose, &simulation)?.states;
        let mut outcome = self.judge(&subsystem, &states);
        let is_moved =
            |(unit, value): &(usize, f32)| !units.contains(unit) && states.value(graph, draws - 1, *unit) != *value;
        if let Some((unit, _)) = self.surroundings.row(graph, 0).enumerate().find(is_moved) {
            (outcome.readings[0].statistic, outcome.account) =
                (f64::INFINITY, format!("the clamped unit {} moved", graph.unit_name(unit)));
        }
        let names: Vec<String> = units.iter().map(|&unit| graph.unit_name(unit)).collect();
        let rest = if units.len() < graph.units() { " and the rest clamped" } else { "" };
        let start = if law == Law::Invariance { "exact draws" } else { "one fixed state" };
        let sweeps = counted(simulation.sweeps, "sweep");
        outcome.account = format!("with {} free{rest}, {sweeps} from {start}: {}", names.join(", "), outcome.account);
        Ok(outcome)
    }

    /// The step's rule, with as many chains as the budget allows.
    fn sized(&self, law: Law) -> Simulation {
        const MOST_SWEEPS: usize = 250;
        let (subject, temperatures) = (self.subject, self.temperatures);
        let mut simulation = subject.variant(subject.simulation.dynamics(), temperatures[0], 64, 1);
        if let [from, .., to] = *temperatures {
            let ladder = Ladder { from: Some(from), to: Some(to), replicas: temperatures.len(), own_cues: Vec::new() };
            simulation.rule = Rule::Tempering(ladder);
        }
        let plan = subject.plan(&simulation);
        let per_sweep = plan.costs.sweep / 64.0;
        let per_start = (temperatures.len() * subject.pairs.slots()) as f64 * plan.costs.start;
        let sweeps = match law {
            Law::Invariance if temperatures.len() > 1 => 4 * plan.swap_interval,
            Law::Invariance => 5,
            _ => subject.simulation.warmup.clamp(1, ((BUDGET / per_sweep) as usize / 512).clamp(10, MOST_SWEEPS)),
        };
        let draws = (BUDGET / (per_start + per_sweep * sweeps as f64)) as usize;
        let chains_per_row =
            draws.clamp(FEWEST_DRAWS, (4 * MOST_DRAWS / temperatures.len()).clamp(FEWEST_DRAWS, MOST_DRAWS));
        Simulation { sweeps, warmup: sweeps - 1, chains_per_row, ..simulation }
    }

    /// χ² sees any large fault. The mean energy is keener for a wrong temperature, and the gaussians have scores too.
    fn judge(&self, subsystem: &Subsystem, states: &States) -> Outcome {
        let (graph, temperature, draws) =
            (&self.subject.pairs.graph, self.temperatures[self.temperatures.len() - 1], states.rows());
        let (chances, mut gaussians) = (subsystem.boltzmann(temperature), [Score::default(); 2]);
        let mut counts = vec![0.0; chances.len()];
        for row in 0..draws {
            let value = |unit| states.value(graph, row, unit);
            counts[subsystem.number(value)] += 1.0;
            subsystem.residuals(value, temperature).iter().for_each(|&draw| Score::add_normal(&mut gaussians, draw));
        }
        let mean = |values: &[f64], weights: &[f64]| {
            values.iter().zip(weights).map(|(value, weight)| value * weight).sum::<f64>()
        };
        let exact_energy = mean(&subsystem.energies, &chances);
        let heats: Vec<f64> =
            subsystem.energies.iter().map(|energy| ((energy - exact_energy) / temperature).clamp(-6.0, 6.0)).collect();
        let (centre, mut energy) = (mean(&heats, &chances), Score::default());
        let variance = mean(&heats.iter().map(|heat| (heat - centre).powi(2)).collect::<Vec<_>>(), &chances);
        energy.add_term(mean(&heats, &counts), centre * draws as f64, variance * draws as f64, 12.0);

        let pearson = Pearson::of(&counts, &chances);
        let measure = format!("χ² of {}, {} d.f.", counted(subsystem.units.len(), "unit"), grouped(pearson.freedom));
        let states = Reading { measure, statistic: pearson.statistic, threshold: pearson.threshold() };
        let (worst, means) =
            Score::worst(&[energy, gaussians[0], gaussians[1]], format!("σ of the mean of {}", counted(draws, "draw")));
        let account = if !states.holds() {
            let miss = |&state: &usize| {
                (counts[state] - chances[state] * draws as f64).abs() / (1.0 + chances[state] * draws as f64).sqrt()
            };
            let state = (0..counts.len()).max_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or(0);
            let values = subsystem.values(state, 0.0, &mut self.subject.key.stream(0));
            let values: Vec<String> = values.into_iter().map(|value| significant(value.into(), 3)).collect();
            let expected = significant(chances[state] * draws as f64, 4);
            format!(
                "{} of {} ended on ({}), where {expected} should",
                grouped(counts[state]),
                counted(draws, "chain"),
                values.join(", ")
            )
        } else if worst == 0 {
            format!(
                "the mean energy is {}, and should be {}",
                number(subsystem.offset + mean(&subsystem.energies, &counts) / draws as f64),
                number(subsystem.offset + exact_energy)
            )
        } else {
            format!("the gaussian units have the wrong {}", if worst == 1 { "mean" } else { "spread" })
        };
        Outcome { readings: [states, means], account }
    }
}
