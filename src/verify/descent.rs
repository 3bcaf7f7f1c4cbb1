//! The laws that hold for certain: sign tests only go downhill, agree with the reference, and report the right energy.

use super::{BUDGET, Check, Law, Reading, Subject};
use crate::engine::Reference;
use crate::graph::{Dynamics, Simulation};
use crate::model::PairModel;
use crate::observer::Interrupted;
use crate::plan::Plan;
use crate::sample::Sampled;
use crate::wording::{counted, number, significant};

const SWEEPS: usize = 4;

/// The sum of the sizes of the energy's terms, where no value is larger than `largest`.
fn magnitude(model: &PairModel, largest: f64) -> f64 {
    let mut magnitude = model.bias.iter().map(|bias| bias.abs()).sum::<f64>();
    model.for_each_edge(|_, _, weight| magnitude += weight.abs());
    let squares = if model.graph.is_two_valued() { 0.0 } else { model.slots() as f64 };
    model.constant.abs() + largest * largest * (magnitude + squares)
}

/// The most that rounding in f64 could add to an energy.
fn rounding(model: &PairModel, largest: f64) -> f64 {
    4.0 * f64::EPSILON * (model.graph.weights() + model.slots() as f64) * magnitude(model, largest)
}

fn largest_value(sampled: &Sampled) -> f64 {
    let traced = sampled.trace.iter().flat_map(|trace| &trace.updates).map(|update| update.old_value);
    sampled.states.values.iter().map(|&value| value.into()).chain(traced).fold(1.0, |most, value| value.abs().max(most))
}

impl Subject<'_> {
    pub(super) fn sign_tests(&self) -> Result<Vec<Check>, Interrupted> {
        let rule =
            if self.simulation.dynamics() == Dynamics::Metropolis { Dynamics::Metropolis } else { Dynamics::Gibbs };
        let mut checks = vec![self.energy(&self.run("energy", &self.variant(rule, 0.0, 64, 1))?), self.descents(rule)?];
        if !self.kernel.holds_values() {
            checks.extend([self.descents(Dynamics::Hopfield)?, self.agreement()?]);
        }
        Ok(checks)
    }

    /// The worst of a few runs, since the traced chain of a small model may start at rest.
    fn descents(&self, dynamics: Dynamics) -> Result<Check, Interrupted> {
        let simulation = Simulation { warmup: 0, trace: true, ..self.variant(dynamics, 0.0, 64, SWEEPS) };
        let runs = (0..(1000 / self.pairs.slots()).clamp(1, 16))
            .map(|run| Ok(self.descent(dynamics, &self.run(&format!("{} {run}", dynamics.name()), &simulation)?)));
        let checks = runs.collect::<Result<Vec<Check>, _>>()?.into_iter();
        Ok(checks
            .max_by(|a, b| (a.statistic - a.threshold).total_cmp(&(b.statistic - b.threshold)))
            .expect("there is a run"))
    }

    /// Over every update of the first chain, and from one measurement to the next in them all.
    fn descent(&self, dynamics: Dynamics, sampled: &Sampled) -> Check {
        let (graph, largest) = (&self.pairs.graph, largest_value(sampled));
        // Kernels that hold values take their signs in f32.
        let threshold = if self.kernel.holds_values() { 1e-6 * magnitude(self.pairs, largest) } else { 0.0 };
        let (updates, slack) = (sampled.trace.iter().flat_map(|trace| &trace.updates), rounding(self.pairs, largest));
        let sweeps = sampled.measurements.iter().enumerate();
        let sweeps =
            sweeps.flat_map(|(chain, all)| all.windows(2).map(move |pair| (chain, pair[1].energy - pair[0].energy)));
        let rises = updates
            .clone()
            .map(|update| update.delta_energy)
            .chain(sweeps.clone().map(|(_, delta_energy)| delta_energy - slack));
        let reading = Reading { measure: "largest rise".into(), statistic: worst(rises), threshold };
        self.check(Law::Descent(dynamics), None, reading, || {
            match (
                updates.clone().find(|update| update.delta_energy > threshold),
                sweeps.max_by(|a, b| a.1.total_cmp(&b.1)),
            ) {
                (Some(update), _) => format!(
                    "in sweep {}, {} had the field {} and went from {} to {}, which raised the energy by {}",
                    update.sweep,
                    graph.unit_name(update.unit),
                    number(update.field),
                    number(update.old_value),
                    number(update.value),
                    number(update.delta_energy),
                ),
                (_, Some((chain, delta_energy))) => {
                    format!("a sweep raised the energy of chain {} by {}", chain + 1, number(delta_energy))
                }
                _ => "an energy is not a number".into(),
            }
        })
    }

    fn energy(&self, sampled: &Sampled) -> Check {
        // One from each vector of lanes.
        let energies = [0, 21, 42, 63].map(|chain| {
            let reported = sampled.measurements[chain].last().map_or(f64::NAN, |last| last.energy);
            (reported, self.pairs.energy_of(&sampled.states.slots(&self.pairs.graph, chain)))
        });
        let statistic = worst(energies.iter().map(|(reported, right)| (reported - right).abs()));
        let threshold = rounding(self.pairs, largest_value(sampled));
        self.check(Law::Energy, None, Reading { measure: "largest error".into(), statistic, threshold }, || {
            let (reported, right) =
                energies.into_iter().find(|(a, b)| (a - b).abs() > threshold).unwrap_or(energies[0]);
            format!("a state of energy {} is reported as {}", significant(right, 15), significant(reported, 15))
        })
    }

    /// Hopfield updates draw nothing, so the kernel must follow the reference bit for bit.
    fn agreement(&self) -> Result<Check, Interrupted> {
        let graph = &self.pairs.graph;
        let chains =
            ((BUDGET / (16.0 * SWEEPS as f64 * (graph.weights() + graph.units() as f64))) as usize).clamp(1, 64);
        let differences = |sweeps| {
            let simulation =
                Simulation { order: self.simulation.order, ..self.variant(Dynamics::Hopfield, 0.0, chains, sweeps) };
            let plan = self.plan(&simulation);
            let own = self.run_as("agreement", &simulation, &plan)?.states.on;
            let right = self.run_as("agreement", &simulation, &Plan { kernel: &Reference::CORRECT, ..plan })?.states.on;
            let cells = (0..chains).flat_map(|chain| (0..graph.units()).map(move |unit| (chain, unit)));
            Ok(cells.filter(|&(chain, unit)| own.get(chain, unit) != right.get(chain, unit)).collect::<Vec<_>>())
        };
        let (mut sweeps, mut cells) = (SWEEPS, differences(SWEEPS)?);
        let measure = format!("units that differ in {}", counted(chains, "chain"));
        let reading = Reading { measure, statistic: cells.len() as f64, threshold: 0.0 };
        while sweeps > 1
            && !cells.is_empty()
            && let earlier = differences(sweeps - 1)?
            && !earlier.is_empty()
        {
            (sweeps, cells) = (sweeps - 1, earlier);
        }
        Ok(self.check(Law::Agreement, None, reading, || {
            let (chain, unit) = cells[0];
            format!(
                "after {} of `hopfield`, {} in chain {} is not as the reference has it",
                counted(sweeps, "sweep"),
                graph.unit_name(unit),
                chain + 1
            )
        }))
    }
}

/// At least 0, and ∞ if one is not a number.
pub(super) fn worst(misses: impl Iterator<Item = f64>) -> f64 {
    misses
        .map(|miss| if miss.is_nan() { f64::INFINITY } else { miss })
        .fold(0.0, |worst, miss| if miss > worst { miss } else { worst })
}
