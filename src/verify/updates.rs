//! Each update of one chain in the whole model, against the chances that the reference gives it.

use super::fit::Score;
use super::{BUDGET, Check, Law, Subject};
use crate::engine::{flip_probability, has_exact_gaps};
use crate::exact::BoltzmannWeights;
use crate::graph::{Dynamics, Simulation, UnitKind};
use crate::model::BitForm;
use crate::observer::Interrupted;
use crate::sample::{TRACE_LIMIT, Update};
use crate::wording::{counted, number, significant};

const MOST_RUNS: usize = 4;

/// What each score sums.
const SUMS: [&str; 5] = [
    "ΔE / T, held to ±4,",
    "the moves with ΔE = 0",
    "the moves up, less those down,",
    "the gaussians' quantiles, less ½,",
    "the distances of the gaussians' quantiles from ½",
];

struct Ledger {
    dynamics: Dynamics,
    temperature: f64,
    /// Where weights are rounded, a kernel may take a tie for a tiny ΔE.
    finds_ties: bool,
    moves: [Score; 3],
    gaussians: [Score; 2],
    boltzmann: BoltzmannWeights,
}

impl Subject<'_> {
    pub(super) fn updates(&self, temperature: f64) -> Result<Option<Check>, Interrupted> {
        let (graph, dynamics) = (&self.pairs.graph, self.simulation.dynamics());
        let (simulation, runs) = self.traced(temperature);
        let finds_ties = has_exact_gaps(&BitForm::new(self.pairs)) && !simulation.has_real_values(graph);
        let [moves @ .., centre, spread] = [Score::default(); 5];
        let mut ledger = Ledger {
            dynamics,
            temperature,
            finds_ties,
            moves,
            gaussians: [centre, spread],
            boltzmann: BoltzmannWeights::default(),
        };
        let (mut count, mut first_fault) = (0, None);
        for run in 0..runs {
            let trace = self.run(&format!("updates {run} at {temperature}"), &simulation)?.trace;
            for update in trace.iter().flat_map(|trace| &trace.updates) {
                ledger.add(graph.layers[graph.layer_of(update.unit)].kind, update);
                count += 1;
                if first_fault.is_none()
                    && let Some(sum) = ledger.scores().iter().position(|score| score.deviation() > Score::THRESHOLD)
                {
                    let Score { seen, expected, .. } = ledger.scores()[sum];
                    first_fault = Some(format!(
                        "over the first {} of one chain, {} came to {}, where the rule gives {}; in the last of them, {} had the field {} and went from {} to {}",
                        counted(count, "update"),
                        SUMS[sum],
                        significant(seen, 5),
                        significant(expected, 5),
                        graph.unit_name(update.unit),
                        number(update.field),
                        number(update.old_value),
                        number(update.value),
                    ));
                }
            }
        }
        let (_, reading) = Score::worst(&ledger.scores(), format!("σ over {}", counted(count, "update")));
        let case = || first_fault.unwrap_or_else(|| "an update gave a value that is not a number".into());
        Ok((count > 0).then(|| self.check(Law::Updates, Some(temperature), reading, case)))
    }

    /// A run that fills its trace if the budget allows, and how many such runs it allows.
    fn traced(&self, temperature: f64) -> (Simulation, usize) {
        let graph = &self.pairs.graph;
        let simulation = self.variant(self.simulation.dynamics(), temperature, self.simulation.chains().min(64), 1);
        let free = (0..graph.units()).filter(|&unit| self.is_free(unit)).count().max(1);
        let replaying = free.min(TRACE_LIMIT) as f64 * (300.0 + 16.0 * graph.weights() / graph.units() as f64);
        let affordable =
            (2.0 * BUDGET / (self.plan(&simulation).costs.sweep + 50.0 * graph.slots() as f64 + replaying)) as usize;
        let sweeps = affordable.clamp(1, TRACE_LIMIT.div_ceil(free));
        (
            Simulation { sweeps, warmup: sweeps - 1, trace: true, ..simulation },
            (affordable / sweeps).clamp(1, MOST_RUNS),
        )
    }
}

impl Ledger {
    fn scores(&self) -> [Score; 5] {
        let ([heat, ties, direction], [centre, spread]) = (self.moves, self.gaussians);
        [heat, ties, direction, centre, spread]
    }

    fn add(&mut self, kind: UnitKind, update: &Update) {
        let temperature = self.temperature.max(f64::MIN_POSITIVE);
        if kind == UnitKind::Gaussian {
            // A spread far below the mean is lost in f32.
            if temperature.sqrt() > 1e-3 * update.field.abs() && self.temperature > 0.0 {
                Score::add_normal(&mut self.gaussians, (update.value - update.field) / temperature.sqrt());
            }
            return;
        }
        let fields = if kind.is_two_valued() { std::slice::from_ref(&update.field) } else { &update.class_fields };
        let [old, new] = [update.old_value, update.value].map(|value| value as usize);
        let own = kind.energies(fields).nth(old).unwrap_or(f64::NAN);
        let rises = kind.energies(fields).map(|energy| energy - own).enumerate();
        let is_tie = |(state, delta_energy): (usize, f64)| state != old && delta_energy == 0.0;
        if !self.finds_ties && rises.clone().any(is_tie) {
            return;
        }
        self.boltzmann.weigh(rises.clone().map(|(_, delta_energy)| (delta_energy, 0.0)), temperature);
        let chances = &mut self.boltzmann.chances;
        if kind.is_two_valued() || self.dynamics == Dynamics::Metropolis && temperature.is_finite() {
            let others = (chances.len() - 1) as f64;
            for (state, delta_energy) in rises.clone() {
                chances[state] = if state == old {
                    0.0
                } else {
                    flip_probability(self.dynamics, delta_energy, temperature) / others
                };
            }
            chances[old] = 1.0 - chances.iter().sum::<f64>();
        }
        let terms = rises.map(|(state, delta_energy)| {
            [
                (delta_energy / temperature).clamp(-4.0, 4.0),
                is_tie((state, delta_energy)).into(),
                f64::from(state.cmp(&old) as i8),
            ]
        });
        let seen = terms.clone().nth(new).unwrap_or([f64::NAN; 3]);
        for (index, score) in self.moves.iter_mut().enumerate() {
            score.add(seen[index], chances.iter().copied().zip(terms.clone().map(|terms| terms[index])));
        }
    }
}
