//! The features of a model, crossed at random: built-in terms, formulas, constraints, stored and loaded weights, hidden
//! units and clamps. Every step and kernel is held to an energy that shares no code with ebmc's.

use std::collections::BTreeSet;
use std::sync::Arc;

use ebmc::run::weights::{NamedWeights, WeightsSource};
use ebmc::run::{self, Compiled, Machine, NoCheckpoints, Output, Request, Spec};
use ebmc_algorithms::plan::{Detail, Plan, Settings};
use ebmc_algorithms::sample::{self, Sampled};
use ebmc_core::graph::Action;
use ebmc_core::model::Model;
use ebmc_core::observer::Unobserved;
use ebmc_core::random::{Key, Stream};
use ebmc_engine::{KERNELS, SimdLevel, Workload};
use ebmc_language::check::Selection;
use ebmc_language::formats::tensors::{Tensor, Tensors};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::oracle::fits;

/// The visible spins. A layer `y` of two more units may follow them.
const SPINS: usize = 4;
const CHAINS: usize = 2000;
const TEMPERATURE: f64 = 2.0;
/// The energies are sums of a few dozen terms of order 1.
const ROUNDING: f64 = 1e-12;

type Function = fn(&[f64]) -> f64;

const FORMULAS: [(&str, Function); 5] = [
    ("0.5 * sum(s)", |x| 0.5 * x[..SPINS].iter().sum::<f64>()),
    ("0.75 * s[0] * s[2]", |x| 0.75 * x[0] * x[2]),
    ("0.25 * (sum(s) - 1)^2", |x| 0.25 * (x[..SPINS].iter().sum::<f64>() - 1.0).powi(2)),
    ("s[0] * s[1] * s[3]", |x| x[0] * x[1] * x[3]),
    ("max(s[0] + s[1], s[2] - s[3]) / 2", |x| (x[0] + x[1]).max(x[2] - x[3]) / 2.0),
];
const FORMULAS_OF_Y: [(&str, Function); 3] = [
    ("0.5 * s[1] * y[0] - 0.75 * s[3] * y[1]", |x| 0.5 * x[1] * x[SPINS] - 0.75 * x[3] * x[SPINS + 1]),
    ("(y[0] == y[1])", |x| (x[SPINS] == x[SPINS + 1]).into()),
    ("0.5 * y[1]", |x| 0.5 * x[SPINS + 1]),
];
const CONSTRAINTS: [(&str, Function); 2] = [
    ("sum(s) <= 2", |x| (x[..SPINS].iter().sum::<f64>() <= 2.0).into()),
    ("s[1] == -1 or s[2] == -1", |x| (x[1] == -1.0 || x[2] == -1.0).into()),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Stated,
    Loaded,
    /// By `learn hebbian`, in the same spec.
    Stored,
    /// By `learn hebbian`, in a spec whose weights this one loads.
    StoredAndLoaded,
}

struct Crossing {
    text: String,
    options: Request,
    source: Source,
    /// The values of each unit.
    domains: Vec<Vec<f64>>,
    is_y_hidden: bool,
    /// E = constant - Σ w x_i x_j - Σ b x_i + the formulas
    constant: f64,
    weights: Vec<([usize; 2], f64)>,
    biases: Vec<f64>,
    formulas: Vec<Function>,
    constraint: Option<Function>,
    is_clamped: bool,
    seed: u64,
}

fn quarters(count: usize, rng: &mut Stream) -> Vec<f64> {
    (0..count).map(|_| f64::from(rng.random_range(-3..=3)) / 4.0).collect()
}

fn compile(text: &str, options: &Request) -> Result<Compiled, String> {
    let (compiled, diagnostics) =
        run::compile(&Spec::from_text(text).unwrap(), options, Selection::ALL, Machine::detect(Some(1)));
    compiled.ok_or_else(|| diagnostics.iter().map(|diagnostic| diagnostic.message.clone()).collect())
}

fn finish(compiled: &Compiled, mut read: impl FnMut(Output)) -> Model {
    let model = compiled.run(&Unobserved, &mut NoCheckpoints, |result| {
        read(result.output);
        Ok(())
    });
    model.unwrap_or_else(|_| panic!("a step failed"))
}

impl Crossing {
    fn random(seed: u64) -> Self {
        let rng = &mut Key::from_seed(seed).stream(0);
        let source = *[Source::Stated, Source::Loaded, Source::Stored, Source::StoredAndLoaded].choose(rng).unwrap();
        let is_memory = matches!(source, Source::Stored | Source::StoredAndLoaded);
        let mut crossing = Self {
            text: format!("units s: spin[{SPINS}]\nconnect w = full(s)\n"),
            options: Request { seed, ..Request::default() },
            source,
            domains: vec![vec![-1.0, 1.0]; SPINS],
            is_y_hidden: false,
            constant: *[0.0, 3.0].choose(rng).unwrap(),
            weights: Vec::new(),
            biases: if rng.random() { quarters(SPINS, rng) } else { Vec::new() },
            formulas: Vec::new(),
            constraint: None,
            is_clamped: rng.random_bool(0.3),
            seed,
        };
        let mut terms = vec![crossing.constant.to_string()];
        let learning = crossing.add_built_in_terms(&mut terms, rng);
        let mut formulas = FORMULAS.to_vec();
        if !is_memory && rng.random_bool(0.7) {
            crossing.add_second_layer(rng);
            formulas.extend(FORMULAS_OF_Y.repeat(2));
        }
        // `hebbian` takes no formula.
        let count = if source == Source::Stored { 0 } else { rng.random_range(0..=2) };
        for &(text, function) in formulas.sample(rng, count) {
            terms.push(text.into());
            crossing.formulas.push(function);
        }
        if source != Source::Stored && rng.random_bool(0.25) {
            let &(text, function) = CONSTRAINTS.choose(rng).unwrap();
            crossing.text += &format!("constraint k = {text}\n");
            crossing.constraint = Some(function);
        }
        crossing.text += &format!("measure m = s[0] * s[1]\nenergy = {}\n{learning}", terms.join(" + "));
        crossing
    }

    /// Returns the `learn` step, if there is one.
    fn add_built_in_terms(&mut self, terms: &mut Vec<String>, rng: &mut Stream) -> String {
        let patterns: Vec<Vec<f64>> =
            (0..3).map(|_| (0..SPINS).map(|_| *[-1.0, 1.0].choose(rng).unwrap()).collect()).collect();
        let learning = format!("learn hebbian on {patterns:?}\n");
        let mut matrix = [[0.0; SPINS]; SPINS];
        for (i, j) in (0..SPINS).flat_map(|j| (0..j).map(move |i| (i, j))) {
            matrix[i][j] = match self.source {
                Source::Stated | Source::Loaded => quarters(1, rng)[0],
                _ => patterns.iter().map(|pattern| pattern[i] * pattern[j]).sum::<f64>() / SPINS as f64,
            };
            matrix[j][i] = matrix[i][j];
            self.weights.push(([i, j], matrix[i][j]));
        }
        let stated = if self.source == Source::Stated { format!(", weights = {matrix:?}") } else { String::new() };
        terms.push(format!("-coupling(w{stated})"));
        if !self.biases.is_empty() {
            let stated =
                if self.source == Source::Loaded { String::new() } else { format!(", values = {:?}", self.biases) };
            terms.push(format!("-bias(s{stated})"));
        }
        let named = match self.source {
            Source::Stated => return String::new(),
            Source::Stored => return learning,
            Source::Loaded => {
                let mut tensors = Tensors::from([("w".into(), Tensor::floats(vec![SPINS; 2], matrix.concat()))]);
                if !self.biases.is_empty() {
                    tensors.insert("s.bias".into(), Tensor::floats(vec![SPINS], self.biases.clone()));
                }
                NamedWeights { tensors, metadata: serde_json::Value::Null }
            }
            Source::StoredAndLoaded => {
                let compiled = compile(&(self.text.clone() + &learning + "simulate hopfield"), &self.options).unwrap();
                NamedWeights::of(&finish(&compiled, |_| ()))
            }
        };
        self.options.weights = Some(WeightsSource::Given(Arc::new(named)));
        String::new()
    }

    fn add_second_layer(&mut self, rng: &mut Stream) {
        let kinds = [("binary", vec![0.0, 1.0]), ("spin", vec![-1.0, 1.0]), ("categorical(3)", vec![0.0, 1.0, 2.0])];
        let (kind, domain) = kinds.choose(rng).unwrap();
        self.is_y_hidden = rng.random();
        self.text += &format!("units y: {} {kind}[2]\n", if self.is_y_hidden { "hidden" } else { "" });
        self.domains.extend([domain.clone(), domain.clone()]);
    }

    fn energy(&self, x: &[f64]) -> f64 {
        let pairs: f64 = self.weights.iter().map(|&([i, j], weight)| weight * x[i] * x[j]).sum();
        let linear: f64 = self.biases.iter().zip(x).map(|(bias, x)| bias * x).sum();
        self.constant - pairs - linear + self.formulas.iter().map(|formula| formula(x)).sum::<f64>()
    }

    /// The feasible states, in ascending order.
    fn states(&self, is_clamped: bool) -> Vec<Vec<f64>> {
        let mut states = vec![Vec::new()];
        for domain in &self.domains {
            states = states
                .iter()
                .flat_map(|state| domain.iter().map(move |value| [state, &[*value][..]].concat()))
                .collect();
        }
        states.retain(|x| self.constraint.is_none_or(|holds| holds(x) == 1.0) && (!is_clamped || x[0] == 1.0));
        states
    }

    fn log_sum<'s>(&self, states: impl IntoIterator<Item = &'s Vec<f64>>, temperature: f64) -> f64 {
        states.into_iter().map(|x| (-self.energy(x) / temperature).exp()).sum::<f64>().ln()
    }

    fn clamp(&self) -> &str {
        if self.is_clamped { "clamp = {s: [1, ?, ?, ?]}" } else { "" }
    }

    /// `None` if the checker refuses the step for what the model is.
    fn compile(&self, step: &str) -> Option<Compiled> {
        const REFUSALS: [&str; 4] =
            ["only terms of one or two units", "`swendsen_wang`", "`stability`", "the means of hidden units"];
        let text = format!("{}{step}", self.text);
        match compile(&text, &self.options) {
            Err(message) if REFUSALS.iter().any(|refusal| message.contains(refusal)) => None,
            compiled => Some(compiled.unwrap_or_else(|message| panic!("{message}\n{text}"))),
        }
    }

    /// The last step's result on every kernel that can run it.
    fn on_every_kernel(&self, mut compiled: Compiled) -> Vec<(String, Vec<Vec<f64>>, Sampled)> {
        let Action::Simulate(simulation) = compiled.steps.pop().unwrap().step.action else {
            panic!("it is no simulation")
        };
        let model = finish(&compiled, |_| ());
        let (work, levels) = (Workload::of_model(&model, &simulation), SimdLevel::available());
        let settings = Settings { engine: None, threads: 1, detail: Detail::Summary };
        let simd = levels[self.seed as usize % levels.len()];
        let run = |plan: Plan| {
            let context = sample::Context { simd, key: Key::from_seed(self.seed), observer: &Unobserved, store: None };
            let sampled = sample::simulate(&model, &simulation, &plan, context).unwrap();
            let rows = (0..sampled.states.rows()).map(|row| sampled.states.row(model.graph(), row).collect());
            (format!("{:?}", plan.kernel), rows.collect(), sampled)
        };
        KERNELS.iter().filter_map(|&kernel| Plan::with_kernel(&work, settings, kernel)).map(run).collect()
    }

    /// Returns the kernels that ran.
    fn check_sampler(&self, rule: &str) -> Vec<String> {
        let rule = rule.replace('T', &TEMPERATURE.to_string());
        let step = format!("simulate {rule}, sweeps = 30, warmup = 29, chains = {CHAINS}, {})", self.clamp());
        let Some(compiled) = self.compile(&step) else { return Vec::new() };
        let states = self.states(self.is_clamped);
        let log_z = self.log_sum(&states, TEMPERATURE);
        let probabilities: Vec<f64> = states.iter().map(|x| (-self.energy(x) / TEMPERATURE - log_z).exp()).collect();
        let check = |(kernel, rows, sampled): (String, Vec<Vec<f64>>, Sampled)| {
            let counts: Vec<f64> = states.iter().map(|x| rows.iter().filter(|row| *row == x).count() as f64).collect();
            let tested = (counts.iter().sum::<f64>(), fits(&counts, &probabilities));
            assert_eq!(tested, (CHAINS as f64, Ok(())), "{kernel}:\n{}{step}", self.text);
            let reported = sampled.series.measurements[0].last().unwrap().energy;
            assert!((reported - self.energy(&rows[0])).abs() < ROUNDING, "{kernel}:\n{}{step}", self.text);
            kernel
        };
        self.on_every_kernel(compiled).into_iter().map(check).collect()
    }

    fn check_hopfield(&self) {
        let compiled = self.compile(&format!("simulate hopfield(chains = 20, {})", self.clamp())).unwrap();
        let states = self.states(self.is_clamped);
        for (kernel, rows, _) in self.on_every_kernel(compiled) {
            for row in rows {
                let mut neighbours = states.iter().filter(|x| x.iter().zip(&row).filter(|(a, b)| a != b).count() == 1);
                let is_minimum = neighbours.all(|x| self.energy(x) >= self.energy(&row));
                assert!(states.contains(&row) && is_minimum, "{kernel} ends at {row:?}:\n{}", self.text);
            }
        }
    }

    /// Each spin's mean must follow from the mean of the energy over the other units, taken as independent.
    fn check_mean_field(&self) -> bool {
        let step = format!("simulate mean_field(temperature = 8, chains = 1, {})", self.clamp());
        let Some(compiled) = self.compile(&step) else { return false };
        for (kernel, _, sampled) in self.on_every_kernel(compiled) {
            let means = sampled.means.unwrap().slots;
            let probability = |unit: usize, value: f64| match self.domains[unit][..] {
                [low, high] => ((means[unit] - if value == high { low } else { high }) / (high - low)).abs(),
                _ => means[SPINS + 3 * (unit - SPINS) + value as usize],
            };
            let others = |x: &[f64]| {
                (0..x.len()).filter(|&unit| unit != 1).map(|unit| probability(unit, x[unit])).product::<f64>()
            };
            let field: f64 = self.states(false).iter().map(|x| -x[1] * others(x) * self.energy(x) / 2.0).sum();
            // The last sweep moves each mean by about 1e-6.
            assert!((means[1] - (field / 8.0).tanh()).abs() < 1e-5, "{kernel}:\n{}", self.text);
        }
        true
    }

    fn check_minimize_and_exact(&self) {
        let compiled = self.compile(&format!("simulate minimize({})", self.clamp())).unwrap();
        let lowest = self.states(self.is_clamped).iter().map(|x| self.energy(x)).fold(f64::INFINITY, f64::min);
        let mut best = None;
        let model = finish(&compiled, |output| {
            if let Output::Minimized(_, minimized) = output {
                best = minimized.best().map(|outcome| (outcome.kept[0].energy, outcome.is_proved));
            }
        });
        assert_eq!(best, Some((lowest, true)), "{}", self.text);
        let states = self.states(false);
        let log_z = self.log_sum(&states, TEMPERATURE);
        let measure: f64 = states.iter().map(|x| x[0] * x[1] * (-self.energy(x) / TEMPERATURE - log_z).exp()).sum();
        let Ok((_, exact)) = compiled.exact(&model, TEMPERATURE, &Unobserved) else { panic!("{}", self.text) };
        assert!((exact.log_z - log_z).abs() + (exact.measures[0].unwrap() - measure).abs() < ROUNDING, "{}", self.text);
    }

    /// Returns the scores that the model takes.
    fn check_scores(&self) -> Vec<&'static str> {
        let states = self.states(false);
        let row =
            &states[self.seed as usize % states.len()][..if self.is_y_hidden { SPINS } else { self.domains.len() }];
        let completions = || states.iter().filter(|x| x.starts_with(row));
        let (log_weight, log_z) = (self.log_sum(completions(), 1.0), self.log_sum(&states, 1.0));
        let is_on = |x: &&Vec<f64>| x.get(SPINS) == self.domains.last().unwrap().last();
        let first_on = (self.log_sum(completions().filter(is_on), 1.0) - log_weight).exp();
        let flips = states.iter().filter(|x| x.iter().zip(row).filter(|(a, b)| a != b).count() == 1);
        let unstable = flips.filter(|x| !self.is_y_hidden && self.energy(x) < self.energy(row)).count();
        // Spins and bits are both typed as 0 and 1.
        let cells: Vec<f64> = row.iter().map(|value| value.max(0.0)).collect();
        let scores =
            ["energy", "likelihood(method = exact)", "likelihood(method = ais, steps = 100)", "features", "stability"];
        let check = |&score: &&str| {
            let Some(mut compiled) = self.compile(&format!("evaluate {score} on [{cells:?}]")) else { return false };
            compiled.steps.pop();
            finish(&compiled, |output| match output {
                Output::Stability(stability) => assert_eq!(stability.rows[0].unstable_bits, unstable, "{}", self.text),
                Output::Scored(_, scores) => {
                    let (found, expected) = match (score, &self.domains.last().unwrap()[..]) {
                        ("energy", _) => (scores.values[0], -log_weight),
                        ("features", &[low, high]) => (scores.values[0], low + (high - low) * first_on),
                        ("features", _) => (scores.values[2], first_on),
                        _ => (scores.values[0], log_weight - log_z),
                    };
                    let stderr = scores.partition_function.and_then(|z| z.ais).map_or(0.0, |ais| ais.log_z.stderr);
                    // AIS runs in f32.
                    let allowed = if stderr > 0.0 { 6.0 * stderr + 1e-5 } else { ROUNDING };
                    assert!((found - expected).abs() < allowed, "{score}: {found} for {expected}\n{}", self.text);
                }
                _ => {}
            });
            true
        };
        scores.into_iter().filter(check).collect()
    }
}

#[test]
fn every_step_and_kernel_runs_the_whole_model() {
    const SAMPLERS: [&str; 4] = [
        "gibbs(temperature = T",
        "metropolis(temperature = T",
        "tempering(2 * T, T, 2",
        "swendsen_wang(temperature = T",
    ];
    let mut met = BTreeSet::new();
    for seed in 0..120 {
        let crossing = Crossing::random(seed);
        let sampler = SAMPLERS[seed as usize % SAMPLERS.len()];
        let kernels = crossing.check_sampler(sampler);
        crossing.check_hopfield();
        crossing.check_minimize_and_exact();
        let mut steps = crossing.check_scores();
        steps.extend(crossing.check_mean_field().then_some("mean_field"));
        steps.extend((!kernels.is_empty()).then_some(sampler));
        let has_formulas = !crossing.formulas.is_empty();
        met.extend(steps.iter().map(|step| format!("{step} {has_formulas}")));
        met.insert(format!("{:?} {has_formulas}", crossing.source));
        met.extend(kernels);
    }
    // Ten steps, with formulas and without, and the sources but for `learn` beside a formula.
    assert_eq!(
        met.iter().filter(|name| name.ends_with(" true") || name.ends_with(" false")).count(),
        2 * 10 + 7,
        "{met:#?}"
    );
    assert!(met.contains("Overlaps") && met.contains("Factors") && met.contains("BitSliced"), "{met:#?}");
}
