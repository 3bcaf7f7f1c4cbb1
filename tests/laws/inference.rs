//! Elimination, its bounds and draws, the connecting moves and the estimates of Z, held to a listing of the states.

use ebmc::run::{self, Machine, Request, Spec};
use ebmc_algorithms::exact::{BoltzmannWeights, ExactProblem, Solver};
use ebmc_algorithms::factors::{Blocks, Elimination, EliminationPlan, FactorGraph, Limits};
use ebmc_algorithms::partition::{Effort, PartitionJob, Thermodynamics};
use ebmc_algorithms::plan::{Detail, Settings};
use ebmc_algorithms::sample::Excursions;
use ebmc_algorithms::verify::ChiSquaredTest;
use ebmc_core::graph::formula::Terms;
use ebmc_core::model::Model;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::Key;
use ebmc_core::statistics::Estimate;
use ebmc_engine::SimdLevel;
use ebmc_language::check::Selection;
use proptest::prelude::*;
use proptest::sample::select;
use rand::distr::weighted::WeightedIndex;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::config;
use super::expressions::formulas;

const UNLIMITED: Limits = Limits { nanoseconds: f64::INFINITY, bytes: 1e9 };

/// Constraints that single changes and exchanges seldom connect, on twelve bits.
const ON_BITS: [&str; 8] = [
    "constraint rows = sum(x[i, :]) == 2 for i in range(3)\nconstraint columns = sum(x[:, j]) == 1 + j % 2 for j in range(4)",
    "constraint rows = sum(x[i, :]) == 1 for i in range(3)\nconstraint columns = sum(x[:, j]) <= 1 for j in range(4)",
    "constraint weighed = dot([3, 5, 7, 2, 9, 4, 6, 1, 8, 5, 3, 7], x) == 13",
    "constraint weighed = 1.2 <= sum((0.3 + 0.1 * i) * x[i] for i in range(12)) <= 1.5",
    "constraint pairs = sum(x[i] * x[(i + 1) % 12] for i in range(12)) == 8",
    "constraint even = sum(x) % 11 == 0",
    "constraint tied = x[i] == x[i + 4] for i in range(8)",
    "constraint all = product(x[i] for i in range(12)) == 1 or sum(x) <= 1",
];
const ENERGIES_OF_BITS: [&str; 5] = [
    "sum(normal(0, 0.7) * x[i] * x[(i + 5) % 12] for i in range(12))",
    "sum(normal(0, 0.5) * x[i] for i in range(12)) + cos(sum(x))",
    "-(sum(x) - 4)^2 / 30 + x[0] * x[3] * x[7]",
    "abs(sum(0.1 * i * x[i] for i in range(12)) - 2) + x[2]",
    "product(1 - 2 * x[i] for i in range(5)) - product(x[i] for i in range(12))",
];
const OTHERS: [&str; 4] = [
    "units p: permutation[5]\nconstraint apart = abs(p[i] - p[i + 1]) > 1 for i in range(4)\n\
     energy = sum(normal(0, 0.3) * p[i] * p[i + 1] for i in range(4)) / 3\nmeasure m = p[0] + (p[1] == 2)",
    "units c: categorical(3)[7]\nconstraint proper = c[i] != c[(i + k) % 7] for i in range(6) for k in [1, 3] if i + k < 7\n\
     energy = sum(normal(0, 1) * (c[i] == 0) for i in range(7))\nmeasure m = sum(c[i] for i in range(7))^3",
    "units c: categorical(4)[5]\nconstraint total = sum((i + 1) * c[i] for i in range(5)) == 17\n\
     energy = sum(normal(0, 0.3) * c[i] * c[(i + 1) % 5] for i in range(5))\nmeasure m = max(c[0], c[4])",
    "units s: spin[13]\nconstraint odd = product(s[i] for i in range(13)) == -1\nconstraint low = sum(s) <= -9\n\
     energy = sum(normal(0, 0.5) * s[i] * s[i + 1] for i in range(12))\nmeasure m = s[0] * s[6]",
];

fn constrained() -> impl Strategy<Value = String> {
    let on_bits = (select(&ON_BITS), select(&ENERGIES_OF_BITS)).prop_map(|(constraints, energy)| {
        format!("units x: binary[3, 4]\n{constraints}\nenergy = {energy}\nmeasure m = (sum(x) - x[1] * x[9])^2")
    });
    prop_oneof![3 => on_bits, 1 => select(&OTHERS).prop_map(String::from)]
}

/// Loopy enough for mini-buckets to split, with or without zeros.
fn loopy() -> impl Strategy<Value = String> {
    select(&["", "constraint zeros = x[i] + x[i + 3] + x[i + 7] != 1 for i in range(5)\n"]).prop_map(|zeros| {
        format!(
            "units x: binary[12]\nunits idle: spin\n{zeros}energy = sum(normal(0, 1) * x[i] * x[(i + k) % 12] for i in range(12) \
             for k in [1, 2, 5]) + sum(normal(0, 1) * x[i] * x[i + 1] * x[i + 4] for i in range(8))"
        )
    })
}

fn any_model() -> impl Strategy<Value = String> {
    prop_oneof![constrained(), formulas().prop_map(|formula| formula.text())]
}

fn model_of(text: &str, seed: u64) -> Model {
    let request = Request { seed, ..Request::default() };
    let (compiled, diagnostics) =
        run::compile(&Spec::from_text(text).unwrap(), &request, Selection::ALL, Machine::detect(Some(1)));
    compiled.unwrap_or_else(|| panic!("{text}\n{diagnostics:#?}")).model().unwrap()
}

fn sampled(
    model: &Model,
    clamped: &[Option<u16>],
    temperatures: &[f64],
    cycles: f64,
    seed: u64,
) -> Vec<Thermodynamics> {
    let settings = Settings { engine: None, threads: 1, detail: Detail::Summary };
    let key = Key::from_seed(seed);
    let job = PartitionJob { model, settings, memory: 1e9, simd: SimdLevel::best(), key, observer: &Unobserved };
    job.sampled(clamped, temperatures, Effort { stderr: 0.03, cycles: [cycles; 2], deadline: None })
        .unwrap()
        .by_temperature
}

/// A model, and its feasible states under a clamp, by the plain reference.
struct Listed {
    model: Model,
    clamped: Vec<Option<u16>>,
    states: Vec<Vec<u16>>,
    energies: Vec<f64>,
    /// That of the energy's spread.
    temperature: f64,
    rng: Xoshiro256PlusPlus,
}

impl Listed {
    /// The seed decides whether the second unit is clamped, to a state that is feasible.
    fn new(text: &str, seed: u64) -> Self {
        let model = model_of(text, seed);
        let rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut listed = Self {
            clamped: vec![None; model.units()],
            model,
            states: vec![Vec::new()],
            energies: Vec::new(),
            temperature: 0.0,
            rng,
        };
        let graph = listed.model.graph().clone();
        for (unit, domain) in graph.finite_domains().enumerate() {
            let layer = &graph.layers[graph.layer_of(unit)];
            let longer = |state: &Vec<u16>| {
                let is_new = |next: &u16| !layer.kind.is_permutation() || !state[layer.start..].contains(next);
                Vec::from_iter((0..domain.states() as u16).filter(is_new).map(|next| [&state[..], &[next]].concat()))
            };
            listed.states = listed.states.iter().flat_map(longer).collect();
        }
        let mut states = std::mem::take(&mut listed.states);
        states.retain(|state| listed.model.broken_constraints(&listed.slots(state)).is_empty());
        if seed.is_multiple_of(3) {
            listed.clamped[1] = Some(states[listed.rng.random_range(0..states.len())][1]);
            states.retain(|state| Some(state[1]) == listed.clamped[1]);
        }
        listed.energies = states.iter().map(|state| listed.model.energy_of(&listed.slots(state))).collect();
        listed.states = states;
        listed.temperature =
            ((listed.energies.iter().copied().fold(f64::MIN, f64::max) - listed.lowest()) / 3.0).max(0.1);
        listed
    }

    fn slots(&self, state: &[u16]) -> Vec<f64> {
        let graph = self.model.graph();
        graph.by_slot(graph.finite_domains().zip(state).map(|(domain, &state)| domain.value_of(state.into())))
    }

    fn lowest(&self) -> f64 {
        self.energies.iter().copied().fold(f64::INFINITY, f64::min)
    }

    /// Each state's probability, and ln Z.
    fn boltzmann(&self) -> (Vec<f64>, f64) {
        let mut weights = BoltzmannWeights::default();
        let total = weights.set_weights(self.energies.iter().map(|&energy| (energy, 0.0)), self.temperature);
        (weights.probabilities, total.ln() - self.lowest() / self.temperature)
    }

    fn mean(&self, quantity: impl Fn(usize) -> f64) -> f64 {
        self.boltzmann().0.iter().enumerate().map(|(index, probability)| probability * quantity(index)).sum()
    }

    /// A few thousand roundings of the largest energy.
    fn rounding(&self) -> f64 {
        1e-12 * self.model.resolution().total().max(self.lowest().abs()).max(1.0)
    }

    fn problem(&self) -> ExactProblem<'_> {
        ExactProblem::new(&self.model, &self.clamped, SimdLevel::best(), UNLIMITED)
    }

    fn factors(&self, measures: &[&Terms]) -> FactorGraph {
        self.problem().factor_graph(measures).unwrap().unwrap()
    }

    fn elimination(&self, measures: &[&Terms]) -> Solver {
        Solver::Elimination(EliminationPlan::exact(&self.factors(measures), UNLIMITED).unwrap().into_tree())
    }

    fn index_of(&self, state: &[u16]) -> usize {
        self.states.binary_search_by(|other| other[..].cmp(state)).expect("it is feasible")
    }

    /// Tests what `moved` makes of states that are drawn from the exact distribution.
    fn test_of(&self, draws: usize, mut moved: impl FnMut(&mut [u16], &mut Xoshiro256PlusPlus)) -> ChiSquaredTest {
        let probabilities = self.boltzmann().0;
        let law = WeightedIndex::new(&probabilities).unwrap();
        let mut rng = self.rng.clone();
        let mut counts = vec![0.0; self.states.len()];
        for _ in 0..draws {
            let mut state = self.states[rng.sample(&law)].clone();
            moved(&mut state, &mut rng);
            counts[self.index_of(&state)] += 1.0;
        }
        ChiSquaredTest::of(&counts, &probabilities)
    }
}

proptest! {
    #![proptest_config(config(80))]

    #[test]
    fn elimination_gives_the_sums_over_the_feasible_states(text in any_model(), seed: u64) {
        let listed = Listed::new(&text, seed);
        let (problem, solver, temperature) = (listed.problem(), listed.elimination(&[]), listed.temperature);
        let exact = problem.solve(&solver, temperature, &Unobserved).unwrap();
        let thermal = problem.sum(&solver, temperature, &Unobserved).unwrap();
        // The error of an energy, over T, is the relative error of a probability.
        let relative = 1e-12 + 2.0 * listed.rounding() / temperature;
        let is_close = |found: f64, truth: f64, scale: f64| (found - truth).abs() <= relative * (1.0 + scale);
        for log_z in [exact.log_z, thermal.shifted_log_z - thermal.base_energy / temperature] {
            prop_assert!(is_close(log_z, listed.boltzmann().1, 0.0), "{text}");
        }
        for mean_energy in [exact.mean_energy, thermal.mean_energy] {
            prop_assert!(is_close(mean_energy, listed.mean(|index| listed.energies[index]), 3.0 * temperature + listed.lowest().abs()));
        }
        let slots: Vec<Vec<f64>> = listed.states.iter().map(|state| listed.slots(state)).collect();
        for (slot, (&first, &second)) in exact.marginals.iter().zip(&thermal.marginals).enumerate() {
            prop_assert!(is_close(first, listed.mean(|index| slots[index][slot]), 5.0) && is_close(first, second, 5.0), "{text}");
        }
        let ties = listed.energies.iter().filter(|&&energy| energy <= listed.lowest() + listed.rounding()).count();
        prop_assert!((exact.ground_energy - listed.lowest()).abs() <= listed.rounding());
        prop_assert_eq!(exact.degeneracy.exact(), Some(ties as u64), "{}", text);
        prop_assert!(exact.feasible_states.is_none_or(|count| count.exact() == Some(listed.states.len() as u64)), "{text}");

        let measures = listed.model.measured();
        let found = problem.means_by(&listed.elimination(&measures), &measures, temperature, &Unobserved).unwrap();
        let truth = problem.means_by(&Solver::Listing, &measures, temperature, &Unobserved).unwrap();
        prop_assert!(is_close(found[0], truth[0], 1e3 * (1.0 + truth[0].abs())), "{found:?} for {truth:?}: {text}");
    }

    #[test]
    fn the_beam_of_an_exact_elimination_lists_the_lowest_states(text in any_model(), seed: u64) {
        let listed = Listed::new(&text, seed);
        let Solver::Elimination(tree) = listed.elimination(&[]) else { unreachable!() };
        let elimination = Elimination::minimizing(&tree, SimdLevel::best(), &Unobserved).unwrap();
        let (particles, _) = elimination.lowest_states(5);
        let found = Vec::from_iter((0..particles.count).map(|it| listed.index_of(&particles.state(it, listed.model.units()))));
        let mut lowest = listed.energies.clone();
        lowest.sort_by(f64::total_cmp);
        prop_assert!(found.len() == lowest.len().min(5) && (1..found.len()).all(|end| !found[..end].contains(&found[end])));
        prop_assert!(found.iter().zip(lowest).all(|(&index, energy)| (listed.energies[index] - energy).abs() <= listed.rounding()));
    }

    #[test]
    fn no_state_is_below_a_bound(text in prop_oneof![loopy(), any_model()], width in 1..20usize, work in 0..4i32, seed: u64) {
        let listed = Listed::new(&text, seed);
        let Some(mut relaxed) = listed.factors(&[]).without_sums(listed.energies[0], 10 * width) else { return Ok(()) };
        relaxed.shift_costs(width / 2);
        let limits = Limits { nanoseconds: 3e4 * 1.3f64.powi(work), ..UNLIMITED };
        let tree = EliminationPlan::approximate(relaxed, 1e5).resized(limits).into_tree();
        let elimination = Elimination::minimizing(&tree, SimdLevel::best(), &Unobserved).unwrap();
        let (_, bound) = elimination.lowest_states(width);
        let rounding = 1e3 * listed.rounding();
        prop_assert!(elimination.base_energy() <= bound + rounding && bound <= listed.lowest() + rounding, "{bound}: {text}");
    }
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn an_elimination_draws_from_the_exact_distribution(text in any_model(), seed: u64) {
        const DRAWS: usize = 10_000;
        let listed = Listed::new(&text, seed);
        let Solver::Elimination(tree) = listed.elimination(&[]) else { unreachable!() };
        let elimination = Elimination::summing(&tree, listed.temperature, SimdLevel::best(), &Unobserved).unwrap();
        let (particles, _) = elimination.draw(DRAWS, &mut Xoshiro256PlusPlus::seed_from_u64(!seed));
        let mut numbers = 0..;
        let test = listed.test_of(DRAWS, |state, _| particles.write(numbers.next().unwrap(), state));
        prop_assert!(test.statistic <= test.threshold(), "{test:?}: {text}");
    }

    #[test]
    fn excursions_keep_the_distribution_and_reach_every_state(text in constrained(), seed: u64) {
        let listed = Listed::new(&text, seed);
        let terms = listed.model.terms().unwrap();
        let excursions = Excursions::new(listed.model.graph(), &terms, SimdLevel::best());
        let is_free = |unit: u32| listed.clamped[unit as usize].is_none();
        let test = listed.test_of(2000, |state, rng| excursions.make(state, is_free, listed.temperature, rng));
        prop_assert!(test.statistic <= test.threshold(), "{test:?}: {text}");

        let (mut state, mut rng) = (listed.states[0].clone(), listed.rng.clone());
        let mut unseen = std::collections::BTreeSet::from_iter(1..listed.states.len());
        for _ in 0..1_000_000 {
            excursions.make(&mut state, is_free, f64::INFINITY, &mut rng);
            unseen.remove(&listed.index_of(&state));
            if unseen.is_empty() {
                break;
            }
        }
        prop_assert!(unseen.is_empty(), "{text}");
    }

    #[test]
    fn redrawing_a_block_keeps_the_distribution(text in constrained(), seed: u64) {
        let listed = Listed::new(&text, seed);
        let blocks = Blocks::new(listed.factors(&[]));
        prop_assume!(blocks.graph.variable_count() > 0);
        let test = listed.test_of(600, |state, rng| {
            let block = blocks.grow(8, usize::MAX, |_| true, rng);
            let tree = blocks.plan_given(&block, state, f64::INFINITY).unwrap().into_tree();
            Elimination::summing(&tree, listed.temperature, SimdLevel::best(), &Unobserved).unwrap().draw(1, rng).0.write(0, state);
        });
        prop_assert!(test.statistic <= test.threshold(), "{test:?}: {text}");
    }

    /// The mean of 400 estimates is close to normal, and is 6 errors out once in 10^8 tries.
    #[test]
    fn draws_from_mini_buckets_are_unbiased_for_z(text in loopy(), seed: u64) {
        let mut listed = Listed::new(&text, seed);
        let plan = EliminationPlan::approximate(listed.factors(&[]).with_short_sums_as_tables(), 0.0);
        prop_assume!(!plan.is_exact());
        let elimination = Elimination::summing(&plan.into_tree(), listed.temperature, SimdLevel::best(), &Unobserved).unwrap();
        let shifted_log_z = listed.boltzmann().1 + elimination.base_energy() / listed.temperature;
        let mut ratio = |_| Estimate::of(&Vec::from_iter(elimination.draw(32, &mut listed.rng).1.iter().map(|it| (it - shifted_log_z).exp()))).mean;
        let Estimate { mean, stderr } = Estimate::of(&Vec::from_iter((0..400).map(&mut ratio)));
        prop_assert!(elimination.shifted_log_z() >= shifted_log_z && (mean - 1.0).abs() < 6.0 * stderr, "{mean} ± {stderr}");
    }

    /// Student's t with 23 degrees of freedom passes 7.5 once in 10^7 tries, and the errors are 1.055 times its own.
    #[test]
    fn an_estimate_is_within_its_errors(text in prop_oneof![loopy(), any_model()], seed: u64) {
        let listed = Listed::new(&text, seed);
        let [warm, hot] = sampled(&listed.model, &listed.clamped, &[listed.temperature, f64::INFINITY], Effort::DEFAULT.cycles[0], seed)[..] else { unreachable!() };
        let is_near = |found: Estimate, truth: f64| (found.mean - truth).abs() <= 7.1 * found.stderr + 1e3 * listed.rounding();
        prop_assert!(is_near(warm.log_z, listed.boltzmann().1) && warm.log_z.stderr < 0.1, "{:?}: {text}", warm.log_z);
        prop_assert!(is_near(warm.mean_energy, listed.mean(|index| listed.energies[index])), "{:?}: {text}", warm.mean_energy);
        prop_assert!(is_near(hot.log_z, (listed.states.len() as f64).ln()), "{:?}: {text}", hot.log_z);
    }
}

/// The hidden units freeze off while the model is warm, long before their other state gains nearly all the weight.
#[test]
fn a_phase_that_cooling_misses_is_found_from_base_rates() {
    let text = "units v: binary[300]\nunits h: binary[2]\nconnect c = bipartite(v, h)\n\
                energy = 7 - coupling(c, weights = 12) + bias(v, values = 12) + bias(h, values = 400)";
    let model = model_of(text, 0);
    let mut clamped = vec![None; 302];
    clamped[0] = Some(1);
    clamped[301] = Some(0);
    let [found] = sampled(&model, &clamped, &[2.0], 2e9, 0)[..] else { unreachable!() };
    let [off, on] = [-6.0 + 299.0 * (-6f64).exp().ln_1p(), -200.0 + 299.0 * 2f64.ln()];
    let log_z = (off.exp() + on.exp()).ln() - 3.5;
    assert!((found.log_z.mean - log_z).abs() < 7.1 * found.log_z.stderr.min(0.1), "{:?} for {log_z}", found.log_z);
    assert!((found.mean_energy.mean - 407.0).abs() < 0.1, "{:?}", found.mean_energy);
}
