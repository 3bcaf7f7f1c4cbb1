//! Weights in random formulas, against a likelihood that is enumerated from the definition of the energy.

use ebmc::run::{self, Machine, Request, Spec};
use ebmc_algorithms::learn::exact_gradient;
use ebmc_core::graph::{Action, Examples};
use ebmc_core::model::Model;
use ebmc_core::random::Key;
use ebmc_engine::formula::{Evaluator, Lanes, Statistics};
use ebmc_engine::{SimdLevel, Vector};
use ebmc_language::check::Selection;
use proptest::prelude::*;
use proptest::sample::select;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;

use super::config;
use super::expressions::{RandomFormula, formulas};

/// Where each weight begins in the vector of parameters, after `w[3]`.
const V: usize = 3;
const A: usize = V + 5;
const BIASES: usize = A + 9;

/// What the random terms are multiplied by in turn: as text, and as multiples of `w` and of 1.
const FACTORS: [(&str, [f64; 4]); 4] = [
    ("w[0]", [1.0, 0.0, 0.0, 0.0]),
    ("(w[0] - w[2] / 2 + 1)", [1.0, 0.0, -0.5, 1.0]),
    ("1", [0.0, 0.0, 0.0, 1.0]),
    ("w[1]", [0.0, 1.0, 0.0, 0.0]),
];

#[derive(Debug)]
struct Case {
    formula: RandomFormula,
    /// One for each layer. The second, of bits, is visible.
    roles: Vec<&'static str>,
    /// What keeps each term within ±1.
    scales: Vec<f64>,
    /// A value for each unit, unless it is hidden or unknown.
    rows: Vec<Vec<Option<f64>>>,
}

impl Case {
    fn new(formula: RandomFormula, [first, last]: [&'static str; 2], unknown: f64) -> Self {
        let layers = formula.layers.0;
        let mut roles = vec![""; layers.len()];
        roles[layers.len() - 1] = last;
        roles[..2].copy_from_slice(&[first, ""]);
        let states = formula.layers.states();
        let scales = formula.terms().map(|(term, _)| states.iter().map(|it| term.value(it).abs()).fold(1.0, f64::max));
        let mut case = Self { scales: scales.collect(), roles, rows: Vec::new(), formula };
        let feasible = case.formula.feasible_states();
        let mut rng = Key::from_seed(case.formula.seed).stream(0);
        for _ in 0..8 {
            let state = feasible.choose(&mut rng).unwrap();
            let cell = |(role, &value): (&str, &f64)| match role {
                "hidden" => None,
                "input" => Some(value),
                _ => Some(value).filter(|_| !rng.random_bool(unknown)),
            };
            case.rows.push(case.unit_roles().into_iter().zip(state).map(cell).collect());
        }
        case
    }

    fn unit_roles(&self) -> Vec<&'static str> {
        self.formula.layers.0.iter().zip(&self.roles).flat_map(|(layer, &role)| vec![role; layer.2]).collect()
    }

    fn bits(&self) -> std::ops::Range<usize> {
        let layers = self.formula.layers.0;
        layers[0].2..layers[0].2 + layers[1].2
    }

    /// `ROWS` in the step stands for the rows.
    fn text(&self, step: &str) -> String {
        let layers = self.formula.layers.0;
        let (last, _, size) = layers[layers.len() - 1];
        let mut energy = format!("-bias(b, values = normal(0, 0.5)) + V[sum(b)] - A[b[0], {last}[{size} - 1]] * s[0]");
        for (((_, term), scale), (factor, _)) in self.formula.terms().zip(&self.scales).zip(FACTORS.iter().cycle()) {
            energy += &format!(" + {term} * {factor} / {scale}");
        }
        let mut entries = Vec::new();
        let mut first = 0;
        for (&(name, _, size), &role) in layers.iter().zip(&self.roles) {
            let cell = |cell: &Option<f64>| cell.map_or("?".into(), |value| value.to_string());
            let row = |row: &Vec<Option<f64>>| Vec::from_iter(row[first..first + size].iter().map(cell)).join(", ");
            let rows = Vec::from_iter(self.rows.iter().map(row)).join("], [");
            entries.extend((role != "hidden").then(|| format!("{name}: [[{rows}]]")));
            first += size;
        }
        format!(
            "{}weight w[3] = normal(0, 1)\nweight V[5] = normal(0, 1)\nweight A[3, 3] = normal(0, 1)\nenergy = {energy}\n{}",
            self.formula.text_without_energy(&self.roles),
            step.replace("ROWS", &format!("{{{}}}", entries.join(", ")))
        )
    }

    fn compile(&self) -> (Model, Examples) {
        let text = self.text("learn exact on ROWS");
        let spec = Spec::from_text(&text).unwrap();
        let (compiled, diagnostics) =
            run::compile(&spec, &Request::default(), Selection::ALL, Machine::detect(Some(1)));
        let mut compiled = compiled.unwrap_or_else(|| panic!("{text}\n{diagnostics:#?}"));
        let Action::Train(training) = compiled.steps.remove(0).step.action else { panic!("{text}") };
        (compiled.model().unwrap(), training.data)
    }

    /// The summary of the step.
    fn run(&self, step: &str) -> Value {
        let text = self.text(step);
        let program = ebmc::Program::compile(&text, &ebmc::Options::default().threads(1)).unwrap();
        let results = program.run(&ebmc::Run::train()).unwrap_or_else(|error| panic!("{text}\n{error}"));
        serde_json::from_str::<Value>(results.summary_json()).unwrap()["steps"][0].take()
    }

    fn energy(&self, point: &[f64], state: &[f64]) -> f64 {
        let bits = &state[self.bits()];
        let mut energy = point[V + bits.iter().sum::<f64>() as usize] - dot(&point[BIASES..], bits);
        energy -= point[A + (3.0 * bits[0] + state[state.len() - 1]) as usize] * state[0];
        for (((term, _), scale), (_, factor)) in self.formula.terms().zip(&self.scales).zip(FACTORS.iter().cycle()) {
            energy += term.value(state) * (dot(&factor[..3], point) + factor[3]) / scale;
        }
        energy
    }

    /// The total log-likelihood, as a function of the parameters.
    fn likelihood(&self) -> impl Fn(&[f64]) -> f64 {
        let count = BIASES + self.bits().len();
        let states = self.formula.feasible_states();
        // The energy is linear, so its values at 0 and at each unit vector give it everywhere.
        let coefficients = |state: &Vec<f64>| {
            let fixed = self.energy(&vec![0.0; count], state);
            let slope = |index| self.energy(&shifted(&vec![0.0; count], index, 1.0), state) - fixed;
            (fixed, Vec::from_iter((0..count).map(slope)))
        };
        let lines: Vec<(f64, Vec<f64>)> = states.iter().map(coefficients).collect();
        let roles = self.unit_roles();
        move |point| {
            let energies: Vec<f64> = lines.iter().map(|(fixed, slopes)| fixed + dot(slopes, point)).collect();
            let log_z = |row: &[Option<f64>], is_given: fn(&str) -> bool| {
                let agrees = |state: &[f64]| {
                    (0..row.len()).all(|unit| !is_given(roles[unit]) || row[unit].is_none_or(|it| it == state[unit]))
                };
                let own = || states.iter().zip(&energies).filter(|(state, _)| agrees(state)).map(|(_, energy)| energy);
                let lowest = own().copied().fold(f64::INFINITY, f64::min);
                own().map(|energy| (lowest - energy).exp()).sum::<f64>().ln() - lowest
            };
            self.rows.iter().map(|row| log_z(row, |_| true) - log_z(row, |role| role == "input")).sum()
        }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn shifted(point: &[f64], index: usize, by: f64) -> Vec<f64> {
    let mut point = point.to_vec();
    point[index] += by;
    point
}

fn finite_difference(likelihood: impl Fn(&[f64]) -> f64, point: &[f64], index: usize) -> f64 {
    const STEP: f64 = 1e-4;
    (likelihood(&shifted(point, index, STEP)) - likelihood(&shifted(point, index, -STEP))) / (2.0 * STEP)
}

fn flattened(value: &Value) -> Vec<f64> {
    value.as_array().map_or_else(|| vec![value.as_f64().unwrap()], |items| items.iter().flat_map(flattened).collect())
}

fn cases(first: &'static [&'static str], last: &'static [&'static str]) -> impl Strategy<Value = Case> {
    (formulas(), select(first), select(last), select(&[0.0, 0.2]))
        .prop_map(|(formula, first, last, unknown)| Case::new(formula, [first, last], unknown))
}

fn any_case() -> impl Strategy<Value = Case> {
    cases(&["", "input", "hidden"], &["", "hidden"])
}

proptest! {
    #![proptest_config(config(120))]

    #[test]
    fn the_gradient_matches_finite_differences(case in any_case()) {
        /// A central difference is off by 1e-8 / 6 times the third derivative, which is below 8 rows x 2 sums x a range of 6, cubed.
        const TOLERANCE: f64 = 6e-6;
        let (model, data) = case.compile();
        let point = model.parameters().to_vector();
        let (value, gradient) = exact_gradient(&model, &data).unwrap().unwrap();
        let likelihood = case.likelihood();
        prop_assert!((value - likelihood(point.as_slice())).abs() < 1e-10, "{}", case.text("ROWS"));
        for (index, derivative) in gradient.iter().enumerate() {
            let expected = finite_difference(&likelihood, point.as_slice(), index);
            prop_assert!((derivative - expected).abs() < TOLERANCE, "{index}: {derivative} for {expected}\n{}", case.text("ROWS"));
        }
        let scored = case.run("evaluate likelihood on ROWS")["mean"].as_f64().unwrap();
        prop_assert!((scored * case.rows.len() as f64 - value).abs() < 1e-10, "{}", case.text("ROWS"));
    }

    /// These are what the sampled gradients average.
    #[test]
    fn the_statistics_of_chains_are_the_slopes_of_the_energy(case in any_case()) {
        let (model, _) = case.compile();
        let graph = model.graph();
        let states = case.formula.layers.states();
        let mut rng = Key::from_seed(case.formula.seed).stream(1);
        let states: [&Vec<f64>; 16] = std::array::from_fn(|_| states.choose(&mut rng).unwrap());
        let values: Vec<Vector> = (0..graph.units()).map(|unit| Vector(states.map(|state| state[unit] as f32))).collect();
        let statistics = Statistics::new(graph.formulas.weighted.as_ref().unwrap(), &graph.layers);
        let point = model.parameters().to_vector();
        for simd in SimdLevel::available() {
            let mut found = [Lanes::ZERO; BIASES];
            Evaluator::new(simd).statistics(&statistics, &values, &mut found);
            for (index, lane) in (0..BIASES).flat_map(|index| [0, 7, 15].map(|lane| (index, lane))) {
                let [before, after] = [0.0, 1.0].map(|by| case.energy(&shifted(point.as_slice(), index, by), states[lane]));
                prop_assert!((found[index].0[lane] - (after - before)).abs() < 1e-11, "{index}:\n{}", case.text(""));
            }
        }
    }

    /// With so few rows, many weights cannot be told apart or have no finite estimate.
    #[test]
    fn a_fit_ends_where_the_gradient_vanishes(case in cases(&["", "input"], &[""])) {
        let step = case.run("learn fit on ROWS");
        let point = ["w", "V", "A", "b.bias"].map(|name| flattened(&step["weights"][name]["value"])).concat();
        let likelihood = case.likelihood();
        prop_assert!(step["converged"] == true, "{}", case.text("learn fit on ROWS"));
        // It ends within 1e-5 of the maximum, and is then rounded to f32. The curvature is below 8 rows x 3².
        prop_assert!((step["log_likelihood"].as_f64().unwrap() - likelihood(&point)).abs() < 1e-5, "{}", case.text("learn fit on ROWS"));
        for index in 0..point.len() {
            prop_assert!(finite_difference(&likelihood, &point, index).abs() < (72e-5f64).sqrt(), "{index}:\n{}", case.text("learn fit on ROWS"));
        }
    }
}
