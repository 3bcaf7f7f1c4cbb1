//! The temperatures of `anneal` and `tempering`, from the weights.

use ebmc_core::graph::formula::{Moves, Terms};
use ebmc_core::graph::{Graph, Ladder, Rule, Schedule, Temperature};
use ebmc_core::model::BitForm;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::{Key, Stream};
use ebmc_core::statistics::mean_and_variance;
use ebmc_engine::formula::{EnergyChanges, energy_changes, find_feasible};
use ebmc_engine::{SimdLevel, VALUE_LANES, Vector, Workload};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::quench::LocalMinima;

/// A step's temperatures, with those that the spec left open filled in.
pub struct Temperatures {
    /// Under tempering, it is constant at the ladder's last temperature.
    pub schedule: Schedule,
    /// Under tempering, the temperature of each replica.
    pub ladder: Vec<f64>,
}

impl Temperatures {
    /// `None` if some must be chosen from the weights, and the model is held as its patterns.
    pub fn of(work: &Workload) -> Option<Self> {
        let (schedule, ladder) = match &work.simulation.rule {
            Rule::Local(_, temperature) | Rule::Clusters(temperature) | Rule::Draw(temperature) => match temperature {
                Temperature::Given(schedule) => (schedule.clone(), Vec::new()),
                Temperature::Anneal => (annealing_schedule(work)?, Vec::new()),
            },
            Rule::Tempering(Ladder { temperatures: Some(ladder), .. }) => {
                (Schedule::Constant(ladder[ladder.len() - 1]), ladder.to_vec())
            }
            Rule::Tempering(ladder) => {
                let range = match (ladder.from, ladder.to) {
                    (Some(_), Some(to)) => Schedule::Constant(to),
                    _ => annealing_schedule(work)?,
                };
                let ladder = ladder_temperatures(ladder, range);
                (Schedule::Constant(ladder[ladder.len() - 1]), ladder)
            }
        };
        Some(Self { schedule, ladder })
    }
}

/// `None` unless the weights exist, and are explicit.
pub(super) fn annealing_schedule(work: &Workload) -> Option<Schedule> {
    match work.graph.formulas.general() {
        Some(general) => Some(range_of_formulas(work.graph, work.terms()?, &general.moves)),
        None => work.bit_form().map(annealing_range),
    }
}

/// An end that the ladder leaves open is taken from `range`.
fn ladder_temperatures(ladder: &Ladder, range: Schedule) -> Vec<f64> {
    let chosen = |end| range.at(end, 2);
    let from = ladder.from.unwrap_or_else(|| match ladder.to {
        Some(to) => chosen(0).clamp(2.0 * to, Ladder::MAX_RATIO * to),
        None => chosen(0),
    });
    let to = ladder.to.unwrap_or_else(|| chosen(1).clamp(from / Ladder::MAX_RATIO, from / 2.0));
    (0..ladder.replicas).map(|index| Schedule::Geometric { from, to }.at(index, ladder.replicas)).collect()
}

/// Starts at the size of a typical field in a random state, about where a spin glass freezes, and ends where breaking
/// one weak bond is rare, or colder if low states would not have frozen there. Fields and bonds are those of the
/// equivalent spin model, whose couplings are J / 4.
fn annealing_range(form: &BitForm) -> Schedule {
    /// Breaking a bond of strength w at T = w / 4 is accepted once in e^8 tries.
    const COLD_FRACTION: f64 = 0.25;
    /// Tiny bonds alone do not take the end below this fraction of the start, which would waste sweeps.
    const MIN_COLD_TO_HOT: f64 = 1e-3;

    let hot = typical_field(form);
    if hot == 0.0 {
        return Schedule::Constant(1.0);
    }
    let mut bonds = Vec::new();
    form.for_each_edge(|_, _, coupling| bonds.push(coupling.abs() / 4.0));
    // In a problem with penalties, the objective often lies in small biases beside large couplings.
    let biases =
        form.model.bias.iter().zip(form.model.graph.slot_kinds()).map(|(bias, kind)| bias.abs() * kind.span() / 2.0);
    let tie = (1e-12 * hot).min(form.model.resolution().negligible_beside_huge_terms());
    let weakest = bonds.iter().copied().filter(|&bond| bond > tie).fold(f64::INFINITY, f64::min);
    let weak = lower_quartile(bonds).min(lower_quartile(biases.filter(|&bias| bias > 0.0).collect())).min(hot);
    let mut cold = (COLD_FRACTION * weak).max(MIN_COLD_TO_HOT * hot);
    let minima = LocalMinima::find(form.model, tie);
    if minima.has_cancellation {
        // Under P (Σ w x - C)², the smallest step from a feasible state is P w², about the size of the weakest bond.
        cold = cold.min(COLD_FRACTION * weakest);
    }
    Schedule::Geometric { from: hot, to: freezing_temperature(minima, cold) }
}

/// The same for any formula, from the changes in energy that its moves make. Half a ΔE stands for a field or a bond.
pub fn range_of_formulas(graph: &Graph, terms: &Terms, moves: &Moves) -> Schedule {
    if !terms.has_energy() {
        return Schedule::Constant(1.0);
    }
    let simd = SimdLevel::best();
    let key = Key::from_seed(0).child("quench");
    let mut streams: Vec<Stream> = (0..VALUE_LANES).map(|lane| key.stream(lane)).collect();
    let mut values = vec![Vector::ZERO; graph.units()];
    for (lane, rng) in streams.iter_mut().enumerate() {
        for layer in &graph.layers {
            if let Some(interval) = layer.kind.interval() {
                values[layer.units()]
                    .iter_mut()
                    .for_each(|value| value.0[lane] = layer.kind.encode(interval.draw(rng)));
                continue;
            }
            let mut states: Vec<usize> = (0..layer.size()).collect();
            let domain = layer.kind.expect_finite();
            if layer.kind.is_permutation() {
                states.shuffle(rng);
            } else {
                states.fill_with(|| rng.random_range(0..domain.states()));
            }
            for (value, state) in values[layer.units()].iter_mut().zip(states) {
                value.0[lane] = domain.value_of(state) as f32;
            }
        }
    }
    // If no state is feasible, the step's own search says so.
    let _ = find_feasible(simd, graph, &terms.violation(), moves, (&mut values, None, &mut streams), &Unobserved);
    let EnergyChanges { at_start: at_random, at_minima: mut excitations, energies } =
        energy_changes(simd, graph, terms, moves, values, &mut streams);
    let hot = (at_random.iter().map(|delta| delta * delta).sum::<f64>() / at_random.len() as f64).sqrt() / 2.0;
    if !hot.is_normal() {
        return Schedule::Constant(1.0);
    }
    let tie = (1e-12 * hot).min(terms.resolution.negligible_beside_huge_terms());
    excitations.retain(|&delta| delta > tie);
    let cold = (lower_quartile(excitations.clone()) / 8.0).min(hot / 4.0);
    let energies = energies.into_iter().filter(|energy| energy.is_finite()).collect();
    Schedule::Geometric {
        from: hot,
        to: freezing_temperature(LocalMinima { energies, excitations, has_cancellation: false }, cold),
    }
}

/// Cools from `temperature` until the thermal energy above a local minimum, Σ ΔE / (1 + exp(ΔE / T)), no longer matters.
fn freezing_temperature(LocalMinima { energies, mut excitations, .. }: LocalMinima, mut temperature: f64) -> f64 {
    /// It may be this fraction of the spread between minima, which is what annealing chooses among.
    const FRACTION_OF_SPREAD: f64 = 0.2;
    /// If the minima are all alike, a chain may be one step above its minimum with about this probability.
    const EXCITED_FRACTION: f64 = 0.02;
    const COOLING: f64 = 0.9;

    let smallest = excitations.iter().copied().fold(f64::INFINITY, f64::min);
    let allowed = (FRACTION_OF_SPREAD * mean_and_variance(&energies).1.sqrt()).max(EXCITED_FRACTION * smallest);
    loop {
        // Larger ones have a probability under 1e-17.
        excitations.retain(|&delta_energy| delta_energy < 40.0 * temperature);
        let thermal = excitations.iter().map(|delta_energy| delta_energy / (1.0 + (delta_energy / temperature).exp()));
        if excitations.is_empty() || thermal.sum::<f64>() <= allowed * energies.len() as f64 {
            return temperature;
        }
        temperature *= COOLING;
    }
}

/// The root-mean-square field in a random state of the equivalent spin model.
pub fn typical_field(form: &BitForm) -> f64 {
    let mut means: Vec<f64> = form.linear.iter().map(|linear| linear / 2.0).collect();
    let mut variance: f64 = 0.0;
    form.for_each_edge(|i, j, coupling| {
        means[i] += coupling / 4.0;
        means[j] += coupling / 4.0;
        variance += 2.0 * (coupling / 4.0).powi(2);
    });
    ((means.iter().map(|mean| mean * mean).sum::<f64>() + variance) / form.units() as f64).sqrt()
}

/// The smallest value is never taken, so that one tiny weight has no effect. ∞ if there are fewer than two.
fn lower_quartile(mut values: Vec<f64>) -> f64 {
    let rank = (values.len() / 4).max(1);
    if rank < values.len() { *values.select_nth_unstable_by(rank, f64::total_cmp).1 } else { f64::INFINITY }
}
