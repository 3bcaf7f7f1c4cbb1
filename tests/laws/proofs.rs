//! What `minimize` proves of whole numbers up to 2^53, held to every state in integer arithmetic.

use ebmc_core::random::{Key, Stream};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::minimizing::Case;

const MAX_WEIGHT: i128 = 1 << 53;

type ValueInState = Box<dyn Fn(&[i128]) -> i128>;

/// A part of a spec, and its value in any state.
struct Part {
    text: String,
    value: ValueInState,
}

impl Part {
    fn new(text: String, value: impl Fn(&[i128]) -> i128 + 'static) -> Self {
        Self { text, value: Box::new(value) }
    }
}

struct Generator {
    rng: Stream,
    units: usize,
    /// The values of a unit.
    domain: Vec<i128>,
    /// Most large weights are near a multiple of this, so that they cancel.
    huge: i128,
    /// The statements of the tables that the terms read.
    tables: Vec<String>,
}

impl Generator {
    fn weight(&mut self) -> i128 {
        let small = self.rng.random_range(-9..=9);
        let weight = match self.rng.random_range(0..10) {
            0..4 => small,
            4..6 => self.huge,
            6..9 => self.huge * [-2, -1, 1].choose(&mut self.rng).unwrap() + small,
            _ => self.rng.random_range(-self.huge..=self.huge),
        };
        weight.clamp(-MAX_WEIGHT, MAX_WEIGHT)
    }

    fn weights(&mut self, count: usize) -> Vec<i128> {
        (0..count).map(|_| self.weight()).collect()
    }

    fn pair(&mut self) -> [usize; 2] {
        let first = self.rng.random_range(0..self.units);
        [first, (first + self.rng.random_range(1..self.units)) % self.units]
    }

    /// A linear sum, and a number that is at or near one of its values.
    fn sum_and_limit(&mut self) -> (Part, i128) {
        let weights = self.weights(self.units);
        let reached: i128 = weights.iter().map(|weight| weight * self.domain.choose(&mut self.rng).unwrap()).sum();
        let limit = (reached + self.rng.random_range(-1..=1)).clamp(-MAX_WEIGHT, MAX_WEIGHT);
        (Part::new(format!("dot({weights:?}, x)"), move |x| weights.iter().zip(x).map(|(w, x)| w * x).sum()), limit)
    }

    fn formula(&mut self) -> Part {
        let ([i, j], w) = (self.pair(), self.weight());
        match self.rng.random_range(0..9) {
            0 => Part::new(format!("{w} * x[{i}] * x[{j}]"), move |x| w * x[i] * x[j]),
            1 => Part::new(format!("{w} * (1 - x[{i}]) * (1 - x[{j}])"), move |x| w * (1 - x[i]) * (1 - x[j])),
            2 => Part::new(format!("{w} * (x[{i}] != x[{j}])"), move |x| w * i128::from(x[i] != x[j])),
            3 => Part::new(format!("{w} * (sum(x) - 1)^2"), move |x| w * (x.iter().sum::<i128>() - 1).pow(2)),
            4 => {
                let (Part { text, value }, limit) = self.sum_and_limit();
                Part::new(format!("({text} - {limit})^2"), move |x| (value(x) - limit).pow(2))
            }
            5 => {
                let (Part { text, value }, limit) = self.sum_and_limit();
                Part::new(format!("abs({text} - {limit})"), move |x| (value(x) - limit).abs())
            }
            6 if self.domain[0] == 0 => {
                let table: Vec<Vec<i128>> =
                    self.domain.clone().iter().map(|_| self.weights(self.domain.len())).collect();
                let name = format!("table{}", self.tables.len());
                self.tables.push(format!("data {name} = {table:?}\n"));
                Part::new(format!("{name}[x[{i}], x[{j}]]"), move |x| table[x[i] as usize][x[j] as usize])
            }
            _ => self.sum_and_limit().0,
        }
    }

    /// On a full connection, whose weights are listed by the later unit of each pair.
    fn built_in(&mut self) -> Part {
        let pairs: Vec<[usize; 2]> = (0..self.units).flat_map(|j| (0..j).map(move |i| [i, j])).collect();
        let weights = self.weights(pairs.len());
        let mut matrix = vec![vec![0; self.units]; self.units];
        for (&[i, j], &weight) in pairs.iter().zip(&weights) {
            matrix[i][j] = weight;
            matrix[j][i] = weight;
        }
        let over_pairs = move |x: &[i128], term: fn(i128, i128) -> i128| {
            pairs.iter().zip(&weights).map(|(&[i, j], weight)| weight * term(x[i], x[j])).sum()
        };
        match self.rng.random_range(0..3) {
            0 => Part::new(format!("coupling(c, weights = {matrix:?})"), move |x| over_pairs(x, |a, b| a * b)),
            1 => Part::new(format!("cut(c, weights = {matrix:?})"), move |x| over_pairs(x, |a, b| (a != b).into())),
            _ => {
                let biases = self.weights(self.units);
                Part::new(format!("bias(x, values = {biases:?})"), move |x| {
                    biases.iter().zip(x).map(|(b, x)| b * x).sum()
                })
            }
        }
    }

    fn constraint(&mut self) -> Part {
        let (Part { text, value }, limit) = self.sum_and_limit();
        match self.rng.random_range(0..4) {
            0 => Part::new(format!("{text} <= {limit}"), move |x| (value(x) <= limit).into()),
            1 => Part::new(format!("{text} > {limit}"), move |x| (value(x) > limit).into()),
            2 => Part::new(format!("{text} == {limit}"), move |x| (value(x) == limit).into()),
            _ => {
                let other = self.sum_and_limit().0;
                Part::new(format!("{text} < {}", other.text), move |x| (value(x) < (other.value)(x)).into())
            }
        }
    }
}

struct Problem {
    text: String,
    terms: Vec<Part>,
    constraints: Vec<Part>,
    states: Vec<Vec<i128>>,
}

impl Problem {
    fn random(seed: u64) -> Self {
        let mut rng = Key::from_seed(seed).stream(0);
        let kinds = [
            ("binary", vec![0, 1]),
            ("spin", vec![-1, 1]),
            ("categorical(3)", vec![0, 1, 2]),
            ("permutation", vec![0, 1, 2, 3]),
        ];
        let (kind, domain) = kinds[[0, 0, 0, 1, 1, 2, 3][rng.random_range(0..7)]].clone();
        let units = if domain.len() == 2 { rng.random_range(2..=7) } else { 4 };
        let bits = if rng.random() { rng.random_range(44..=53) } else { rng.random_range(4..=53) };
        let huge = rng.random_range(1 << (bits - 1)..=1 << bits);
        let built_in_share = if domain.len() == 2 { [0.0, 0.4, 1.0][rng.random_range(0..3)] } else { 0.0 };
        let (terms, constraints) = (rng.random_range(1..=4), [0, 0, 1, 2][rng.random_range(0..4)]);
        let mut generator = Generator { rng, units, domain: domain.clone(), huge, tables: Vec::new() };
        let mut term =
            || if generator.rng.random_bool(built_in_share) { generator.built_in() } else { generator.formula() };
        let mut terms: Vec<Part> = (0..terms).map(|_| term()).collect();
        let constant = if generator.rng.random() { generator.rng.random_range(-MAX_WEIGHT..=MAX_WEIGHT) } else { 0 };
        terms.push(Part::new(constant.to_string(), move |_| constant));
        let mut constraints: Vec<Part> = (0..constraints).map(|_| generator.constraint()).collect();

        let mut states = vec![Vec::new()];
        for _ in 0..units {
            states = states
                .iter()
                .flat_map(|state| domain.iter().map(move |value| [state, &[*value][..]].concat()))
                .collect();
        }
        states.retain(|state: &Vec<i128>| kind != "permutation" || domain.iter().all(|value| state.contains(value)));
        // One that can never hold is an error in the spec.
        constraints.retain(|constraint| states.iter().any(|state| (constraint.value)(state) == 1));

        let mut text = format!("units x: {kind}[{units}]\nconnect c = full(x)\n{}", generator.tables.concat());
        text.extend(constraints.iter().zip(0..).map(|(part, index)| format!("constraint k{index} = {}\n", part.text)));
        text += &format!("energy = {}", terms.iter().map(|term| &*term.text).collect::<Vec<_>>().join(" + "));
        Self { text, terms, constraints, states }
    }

    /// `None` if the state is infeasible.
    fn energy(&self, state: &[i128]) -> Option<i128> {
        let is_feasible = self.constraints.iter().all(|constraint| (constraint.value)(state) == 1);
        is_feasible.then(|| self.terms.iter().map(|term| (term.value)(state)).sum())
    }
}

#[test]
fn no_proof_is_false_for_whole_numbers_of_any_size() {
    const PROBLEMS: u64 = 1000;
    let mut proofs = 0;
    for seed in 0..PROBLEMS {
        let problem = Problem::random(seed);
        let outcome = Case::new(&problem.text, "sweeps = 15000", seed).run(1);
        let found = outcome.kept.first().map(|best| {
            let state: Vec<i128> = best.values.iter().map(|&value| value as i128).collect();
            (
                best.energy,
                problem.energy(&state).unwrap_or_else(|| panic!("{state:?} is infeasible:\n{}", problem.text)),
            )
        });
        if outcome.is_proved {
            let lowest = problem.states.iter().filter_map(|state| problem.energy(state)).min();
            assert_eq!(found.map(|(_, energy)| energy), lowest, "seed {seed}:\n{}", problem.text);
            let is_right = |(reported, energy): (f64, i128)| {
                (reported / energy as f64 - 1.0).abs() <= 1e-12 || reported == energy as f64
            };
            assert!(found.is_none_or(is_right), "seed {seed}: {found:?}\n{}", problem.text);
            proofs += 1;
        }
    }
    // Claiming no proof at all would pass the rest.
    assert!(proofs >= PROBLEMS * 3 / 4, "{proofs} proofs");
    println!("{proofs} proofs");
}
