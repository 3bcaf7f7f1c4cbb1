//! `minimize` and its parts, held to an independent evaluation of every state.

use ebmc::run::{self, Machine, Request, Spec};
use ebmc_algorithms::minimize::parts::{Generator, Methods, Problem, Recombiner, Reduced, Round, SearchMethod, State};
use ebmc_algorithms::minimize::{MinimizationJob, Outcome, minimize};
use ebmc_core::graph::{Action, Minimization, Simulation};
use ebmc_core::model::Model;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::{Key, Stream};
use ebmc_engine::incremental::{Chain, Change, SearchLayout};
use ebmc_engine::{SimdLevel, Workload};
use ebmc_language::check::Selection;
use proptest::prelude::*;
use proptest::sample::select;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::config;
use super::expressions::{RandomFormula, formulas, polynomials};

pub struct Case {
    pub model: Model,
    pub minimization: Minimization,
    seed: u64,
}

impl Case {
    pub fn new(model: &str, arguments: &str, seed: u64) -> Self {
        let text = format!("{model}\nsimulate minimize({arguments})");
        let (spec, options) = (Spec::from_text(&text).unwrap(), Request { seed, ..Request::default() });
        let (compiled, diagnostics) = run::compile(&spec, &options, Selection::ALL, Machine::detect(Some(1)));
        let mut compiled = compiled.unwrap_or_else(|| panic!("{text}\n{diagnostics:#?}"));
        let Action::Minimize(minimization) = compiled.steps.remove(0).step.action else { panic!("{text}") };
        Self { model: compiled.model().unwrap(), minimization: *minimization, seed }
    }

    fn simd(&self) -> SimdLevel {
        *SimdLevel::available().choose(&mut self.rng()).unwrap()
    }

    fn rng(&self) -> Stream {
        Key::from_seed(self.seed).stream(0)
    }

    fn problem(&self) -> Problem<'_> {
        Problem::new(&self.model, &self.minimization, 0, self.simd(), Key::from_seed(self.seed))
    }

    pub fn energy(&self, state: &[u16]) -> f64 {
        self.model.energy_of(&self.model.graph().by_slot(self.values(state)))
    }

    pub fn values(&self, state: &[u16]) -> Vec<f64> {
        self.model.graph().finite_domains().zip(state).map(|(domain, &state)| domain.value_of(state.into())).collect()
    }

    pub fn run(&self, threads: usize) -> Outcome {
        let (Self { model, minimization, .. }, key) = (self, Key::from_seed(self.seed));
        let job = MinimizationJob {
            model,
            minimization,
            threads,
            simd: self.simd(),
            key,
            observer: &Unobserved,
            title: &|_| String::new(),
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| minimize(&job)).unwrap().outcomes.remove(0)
    }

    /// The best state that each method's search finds on its own.
    pub fn run_each_search(&self, cycles: f64) -> Vec<(SearchMethod, Option<State>)> {
        let (problem, simulation) = (self.problem(), Simulation::annealing());
        let methods = Methods::new(&problem);
        let work = methods.annealed_model().map(|model| Workload::of_model(model, &simulation));
        let annealer = work.as_ref().map(|work| methods.annealer(work));
        let round = Round { cycles, horizon: f64::INFINITY, elite: None, best: None, threshold: f64::NEG_INFINITY };
        let contenders = methods.portfolio(annealer.as_ref(), 1).contenders.into_iter();
        contenders
            .filter(|contender| contender.searches[0].is_ready(None))
            .map(|mut contender| (contender.method, contender.searches[0].advance(&round).states.into_iter().next()))
            .collect()
    }
}

fn lowest_energies(formula: &RandomFormula) -> Vec<f64> {
    let mut energies: Vec<f64> = formula.feasible_states().iter().map(|state| formula.energy(state)).collect();
    energies.sort_by(f64::total_cmp);
    energies
}

/// Some of a layer's units take new states, or each other's.
fn random_move(model: &Model, state: &[u16], rng: &mut Stream) -> (Vec<Change>, bool) {
    let layer = model.graph().layers.choose(rng).unwrap();
    let mut units: Vec<usize> = layer.units().collect();
    units.shuffle(rng);
    units.truncate(rng.random_range(1..=3));
    let is_rotation = layer.kind.is_permutation() || rng.random();
    let changes = units.iter().zip(units.iter().cycle().skip(1)).map(|(&unit, &next)| {
        (unit, if is_rotation { state[next] } else { rng.random_range(0..layer.kind.expect_finite().states() as u16) })
    });
    (changes.filter(|&(unit, new)| new != state[unit]).collect(), is_rotation && units.len() == 2)
}

fn changed(state: &[u16], changes: &[Change]) -> State {
    let mut state = state.to_vec();
    changes.iter().for_each(|&(unit, new)| state[unit] = new);
    state
}

/// A sparse model of 12 spins and bits, and a clamp for it.
fn sparse_pairs() -> impl Strategy<Value = (String, String)> {
    let weight = || select(&[1.0, -1.0, 2.0, -0.37, 1e-3]);
    let bonds = prop::collection::vec((0..12usize, 0..12usize, weight()), 1..45);
    let fields = prop::collection::vec((0..12usize, weight()), 0..3);
    let cells = prop::collection::vec(prop_oneof![9 => Just("?"), 1 => Just("1")], 12);
    (1..12usize, bonds, fields, cells).prop_map(|(spins, bonds, fields, cells)| {
        let name = |unit: usize| if unit < spins { format!("s[{unit}]") } else { format!("b[{}]", unit - spins) };
        let bonds = bonds.iter().map(|&(i, j, weight)| format!("{weight} * {} * {}", name(i), name(j)));
        let terms: Vec<String> =
            bonds.chain(fields.iter().map(|&(i, weight)| format!("{weight} * {}", name(i)))).collect();
        let units = format!("units s: spin[{spins}]\nunits b: binary[{}]", 12 - spins);
        (format!("{units}\nenergy = {}", terms.join(" + ")), format!("clamp = [{}]", cells.join(", ")))
    })
}

proptest! {
    #![proptest_config(config(150))]

    /// The penalty has no independent value, so a move's is held to that of the way back from a fresh chain.
    #[test]
    fn a_chain_gives_the_effect_of_a_move_and_follows_it(formula in prop_oneof![3 => formulas(), 1 => polynomials()]) {
        let case = Case::new(&formula.text(), "", formula.seed);
        let (problem, mut rng, rounding) = (case.problem(), case.rng(), formula.rounding());
        let hard = SearchLayout::new(problem.graph, problem.terms(), problem.simd);
        for layout in SearchLayout::with_soft_clauses(problem.graph, problem.terms(), problem.simd).iter().chain([&hard]) {
            let mut chain = Chain::new(layout, &problem.random_state(&mut rng));
            let weights: Vec<f64> = layout.weights.iter().map(|_| rng.random_range(1.0..3.0)).collect();
            let reweigh = |chain: &mut Chain| (0..).zip(&weights).for_each(|(index, &weight)| chain.set_weight(index, weight));
            reweigh(&mut chain);
            for _ in 0..40 {
                let (before, (changes, is_exchange)) = (chain.states().to_vec(), random_move(&case.model, chain.states(), &mut rng));
                let effect = match changes[..] {
                    [change] => chain.try_change(change),
                    [(first, _), (second, _)] if is_exchange => chain.try_exchange(first, second),
                    _ => chain.try_move(&changes),
                };
                let (after, back) = (changed(&before, &changes), changes.iter().map(|&(unit, _)| (unit, before[unit])).collect::<Vec<_>>());
                let [old, new] = [&before, &after].map(|state| formula.energy(&case.values(state)));
                prop_assert!((effect.energy - (new - old)).abs() <= rounding, "{changes:?} from {before:?}:\n{}", formula.text());
                let mut fresh = Chain::new(layout, &after);
                reweigh(&mut fresh);
                let error = effect.penalty + fresh.try_move(&back).penalty;
                prop_assert!(error.abs() <= 1e-9 * (1.0 + effect.penalty.abs()), "{changes:?} from {before:?}:\n{}", formula.text());
                if rng.random() {
                    chain.make(&changes);
                    prop_assert!(chain.states() == after && (chain.energy().unwrap() - new).abs() <= rounding);
                    prop_assert_eq!(chain.is_feasible(), formula.is_feasible(&case.values(&after)), "{}", formula.text());
                }
            }
        }
    }

    #[test]
    fn a_reduced_model_keeps_the_order_of_its_states_and_the_lowest((model, clamp) in sparse_pairs(), seed: u64) {
        let case = Case::new(&model, &clamp, seed);
        let (problem, bits) = (case.problem(), |number: usize, count: usize| (0..count).map(move |bit| (number >> bit & 1) as u16));
        let reduced = Reduced::of(&problem).unwrap();
        let is_allowed = |state: &State| state.iter().zip(&problem.clamped).all(|(state, clamped)| clamped.is_none_or(|clamped| clamped == *state));
        let lowest = (0..1 << 12).map(|number| bits(number, 12).collect()).filter(is_allowed).map(|state| case.energy(&state)).fold(f64::INFINITY, f64::min);
        let spins = reduced.glass.spins;
        let mut energies: Vec<[f64; 2]> = (0..1usize << spins).map(|number| {
            let (state, values) = (reduced.expand(|spin| number >> spin & 1 == 1), bits(number, spins).map(|bit| 2.0 * f64::from(bit) - 1.0));
            assert!(is_allowed(&state));
            [reduced.model.as_ref().map_or(0.0, |model| model.energy_of(&values.collect::<Vec<_>>())), case.energy(&state)]
        }).collect();
        energies.sort_by(|a, b| a[0].total_cmp(&b[0]));
        prop_assert!((energies[0][1] - lowest).abs() <= 1e-10, "{model}");
        prop_assert!(energies.windows(2).all(|pair| pair[0][1] <= pair[1][1] + 1e-10), "{model}");
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn the_states_kept_are_the_lowest_that_are_feasible(formula in formulas(), keep in 1..6usize) {
        let outcome = Case::new(&formula.text(), &format!("keep = {keep}"), formula.seed).run(1);
        let (lowest, rounding) = (lowest_energies(&formula), formula.rounding());
        prop_assert!(outcome.is_proved && outcome.kept.len() == keep, "{}", formula.text());
        for (place, kept) in outcome.kept.iter().enumerate() {
            let state: Vec<f64> = kept.values.clone();
            prop_assert!(formula.is_feasible(&state) && outcome.kept[..place].iter().all(|other| other.values != kept.values));
            prop_assert!([formula.energy(&state), lowest[place]].iter().all(|energy| (kept.energy - energy).abs() <= rounding), "{}", formula.text());
        }
    }

    /// On so small a model the exact methods would hide a search that is broken.
    #[test]
    fn each_search_finds_the_lowest_feasible_state_on_its_own(formula in formulas()) {
        let (case, lowest) = (Case::new(&formula.text(), "keep = 2", formula.seed), lowest_energies(&formula)[0]);
        for (method, state) in case.run_each_search(3e7) {
            let state = case.values(&state.unwrap_or_else(|| panic!("{method:?}:\n{}", formula.text())));
            prop_assert!(formula.is_feasible(&state) && formula.energy(&state) <= lowest + formula.rounding(), "{method:?}:\n{}", formula.text());
        }
    }
}

fn glass(side: usize, factor: f64, terms: &str) -> String {
    format!(
        "units s: spin[{side}, {side}]\nconnect c = lattice(s)\nenergy = {factor} * (coupling(c, weights = normal(0, 1)){terms})"
    )
}

#[test]
fn a_recombined_state_is_no_higher_than_either_parent() {
    for (seed, terms) in (0..6).zip(["", " + bias(s, values = normal(0, 1))"].into_iter().cycle()) {
        let case = Case::new(&glass(10, 1.0, terms), "", seed);
        let (reduced, mut rng) = (Reduced::of(&case.problem()).unwrap(), Generator::seed_from_u64(seed));
        let (model, mut recombiner) = (reduced.model.as_ref().unwrap(), Recombiner::new(&reduced.glass));
        let energy = |row: &[u64]| {
            model.energy_of(
                &(0..100).map(|spin| if ebmc_core::bits::bit(row, spin) { 1.0 } else { -1.0 }).collect::<Vec<_>>(),
            )
        };
        let mut gains = 0;
        for _ in 0..30 {
            let [own, other]: [[u64; 2]; 2] = [0; 2].map(|_| [rng.random(), rng.random::<u64>() >> 28]);
            let mut child = own;
            let (change, better) =
                (recombiner.recombine(&mut child, &other, &mut rng), energy(&own).min(energy(&other)));
            let rounding = 1e-10 * energy(&child).abs();
            assert!((energy(&child) - energy(&own) - change).abs() <= rounding && energy(&child) <= better + rounding);
            gains += usize::from(energy(&child) < better - rounding);
        }
        assert!(gains > 15, "{gains}");
    }
}

/// The shortest path through all the cities, with costs for its first and its last, by the dynamic program of Held and Karp.
pub fn shortest_path(distances: &[Vec<f64>], first: impl Fn(usize) -> f64, last: impl Fn(usize) -> f64) -> f64 {
    let n = distances.len();
    let mut shortest = vec![vec![f64::INFINITY; n]; 1 << n];
    (0..n).for_each(|city| shortest[1 << city][city] = first(city));
    for visited in 1..1usize << n {
        for (from, to) in (0..n * n).map(|pair| (pair / n, pair % n)).filter(|(_, to)| visited >> to & 1 == 0) {
            let length = shortest[visited][from] + distances[from][to];
            shortest[visited | 1 << to][to] = shortest[visited | 1 << to][to].min(length);
        }
    }
    (0..n).map(|city| shortest[(1 << n) - 1][city] + last(city)).fold(f64::INFINITY, f64::min)
}

fn shortest_tour(distances: &[Vec<f64>]) -> f64 {
    shortest_path(distances, |city| if city == 0 { 0.0 } else { f64::INFINITY }, |city| distances[city][0])
}

#[test]
fn the_search_for_tours_finds_the_shortest_trip_or_path() {
    const CITIES: usize = 13;
    for seed in 0..12 {
        let (mut rng, is_symmetric, is_path) = (Key::from_seed(seed).stream(0), seed % 2 == 0, seed % 3 == 0);
        let drawn: Vec<f64> = (0..CITIES * CITIES).map(|_| rng.random_range(-10..100).into()).collect();
        let cell =
            |i: usize, j: usize| if is_symmetric { drawn[i.min(j) * CITIES + i.max(j)] } else { drawn[i * CITIES + j] };
        let table = |n: usize| -> Vec<Vec<f64>> {
            (0..n).map(|i| (0..n).map(|j| if i.max(j) < CITIES { cell(i, j) } else { 0.0 }).collect()).collect()
        };
        let legs = CITIES - usize::from(is_path);
        let energy = format!("sum(d[p[i], p[(i + 1) % {CITIES}]] for i in range({legs}))");
        let case = Case::new(
            &format!("data d = {:?}\nunits p: permutation[{CITIES}]\nenergy = {energy}", table(CITIES)),
            "",
            seed,
        );
        let [(SearchMethod::Tour, Some(state))] = &case.run_each_search(3e7)[..] else {
            panic!("it is not seen to be a tour")
        };
        assert_eq!(case.energy(state), shortest_tour(&table(CITIES + usize::from(is_path))), "seed {seed}");
    }
}

fn knapsack(factor: f64) -> String {
    let data = "data items = [[uniform(1, 2), uniform(1, 2)] for i in range(80)]\nunits x: binary[80]";
    let weight = format!("{factor} * sum(items[i, 0] * x[i] for i in range(80))");
    format!(
        "{data}\nconstraint fits = {weight} <= {factor} * 40\nenergy = -{factor} * sum(items[i, 1] * x[i] for i in range(80))"
    )
}

fn assignment(factor: f64) -> String {
    let table = "[[uniform(0, 1) for j in range(16)] for i in range(16)]";
    let energy = format!("{factor} * sum(a[i, j] * b[p[i], p[j]] for i in range(16) for j in range(16))");
    format!("data a = {table}\ndata b = {table}\nunits p: permutation[16]\nenergy = {energy}")
}

/// The budget is too small to reach the lowest state, so only the same path gives the same result. A power of 2 scales
/// the weights without rounding.
#[test]
fn neither_threads_nor_the_scale_of_the_weights_change_a_result() {
    let models: [&dyn Fn(f64) -> String; 3] = [&|factor| glass(40, factor, ""), &knapsack, &assignment];
    for model in models {
        let states = |factor: f64, threads: usize| -> Vec<Vec<f64>> {
            let outcome = Case::new(&model(factor), "sweeps = 60, keep = 3", 1).run(threads);
            outcome.kept.into_iter().map(|kept| kept.values).collect()
        };
        let first = states(1.0, 1);
        assert!(first.len() == 3 && first == states(1.0, 3), "{}", model(1.0));
        assert!([-20.0, 20.0].iter().all(|power: &f64| states(power.exp2(), 1) == first), "{}", model(1.0));
    }
}
