//! The exact distribution of a few units, given the state of all the others.
//!
//! It is a mixture, with one gaussian for each joint state of the units that are not gaussian.

use ebmc_core::graph::{Finite, UnitKind};
use ebmc_core::model::{Model, PairModel};
use ebmc_core::random::Stream;
use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::feasibility::fault;
use super::quadrature::{Grid, grid};
use crate::exact::BoltzmannWeights;

pub struct Subsystem {
    /// In ascending order. States are numbered in mixed radix, with the first unit as the lowest digit.
    pub units: Vec<(usize, UnitKind)>,
    /// The energy of each state, with the gaussians at their means. It leaves out `offset`.
    pub energies: Vec<f64>,
    /// The energy of the clamped units alone or, with formulas, that of the lowest state.
    pub offset: f64,
    /// Whether its grid is too coarse for the energy.
    pub is_approximate: bool,
    /// Empty if every state is.
    is_feasible: Vec<bool>,
    /// The values that are a unit's states, if its type does not say: the numbers that a permutation's free units share,
    /// or the points of a grid.
    numbers: Vec<Vec<f64>>,
    /// The gaussians' means in each state.
    means: Vec<DVector<f64>>,
    /// The Cholesky factor L, where L Lᵀ / T is the gaussians' precision.
    lower: DMatrix<f64>,
}

impl Subsystem {
    /// `state` has a value for each slot of the model, and `units` are in order.
    pub fn new(model: &Model, state: Vec<f64>, units: &[usize]) -> Self {
        match model.pairs() {
            Some(pairs) => Self::of_pairs(pairs, state, units),
            None => Self::of_formulas(model, &state, units),
        }
    }

    /// The same at one temperature. A unit that moves by steps must be alone, and has the points of a grid as its states.
    pub fn at(temperature: f64, model: &Model, state: Vec<f64>, units: &[usize]) -> Self {
        let layer = &model.graph().layers[model.graph().layer_of(units[0])];
        let Some(interval) = layer.kind.interval().filter(|_| layer.kind.moves_by_steps()) else {
            return Self::new(model, state, units);
        };
        let slot = layer.slots_of(units[0]).start;
        let energy = |value: f64| {
            let mut state = state.clone();
            state[slot] = value;
            model.feasible_energy(&state).ok()
        };
        let Grid { values, is_fine } = grid(interval, state[slot], temperature, energy);
        Self { is_approximate: !is_fine, ..Self::with_numbers(model, &state, units, vec![values]) }
    }

    fn of_formulas(model: &Model, state: &[f64], units: &[usize]) -> Self {
        let graph = model.graph();
        let values = graph.by_unit(state);
        let numbers_of = |&unit: &usize| -> Vec<f64> {
            let is_shared = |&&other: &&usize| {
                graph.kind_of(unit).is_permutation() && graph.layer_of(other) == graph.layer_of(unit)
            };
            units.iter().filter(is_shared).map(|&other| values[other]).collect()
        };
        Self::with_numbers(model, state, units, units.iter().map(numbers_of).collect())
    }

    /// Evaluates the energy and the constraints in each state.
    fn with_numbers(model: &Model, state: &[f64], units: &[usize], numbers: Vec<Vec<f64>>) -> Self {
        let graph = model.graph();
        let mut values = graph.by_unit(state);
        let kind = |(&unit, numbers): (&usize, &Vec<f64>)| {
            (unit, if numbers.is_empty() { graph.kind_of(unit) } else { UnitKind::Permutation(numbers.len() as u16) })
        };
        let kinds: Vec<_> = units.iter().zip(&numbers).map(kind).collect();
        let states = kinds.iter().map(|&(_, kind)| radix(kind)).product();
        let means = vec![DVector::zeros(0); states];
        let lower = DMatrix::zeros(0, 0);
        let mut subsystem = Self {
            units: kinds,
            energies: Vec::new(),
            offset: 0.0,
            is_approximate: false,
            is_feasible: Vec::new(),
            numbers,
            means,
            lower,
        };
        let mut energies = Vec::new();
        for number in 0..states {
            for (&unit, value) in units.iter().zip(subsystem.values_around(number, &[])) {
                values[unit] = value;
            }
            let state = graph.by_slot(values.iter().copied());
            let energy = fault(model, &state).is_none().then(|| model.precise_energy(&state));
            energies.push(energy.filter(|energy| energy.value().is_finite()));
        }
        // The clamped units' terms may be far larger than the differences.
        if let Some(&lowest) = energies.iter().flatten().min_by(|a, b| a.value().total_cmp(&b.value())) {
            subsystem.offset = lowest.value();
            subsystem.energies = energies.iter().map(|it| it.map_or(0.0, |energy| (energy - lowest).value())).collect();
        }
        subsystem.energies.resize(states, 0.0);
        subsystem.is_feasible = energies.iter().map(Option::is_some).collect();
        subsystem
    }

    pub fn free_units(&self) -> Vec<usize> {
        self.units.iter().map(|&(unit, _)| unit).collect()
    }

    pub fn first_feasible(&self) -> usize {
        self.is_feasible.iter().position(|&is_feasible| is_feasible).unwrap_or(0)
    }

    pub fn of_pairs(model: &PairModel, mut state: Vec<f64>, units: &[usize]) -> Self {
        let graph = &model.graph;
        let layer = |unit| &graph.layers[graph.layer_of(unit)];
        let slots: Vec<usize> = units.iter().flat_map(|&unit| layer(unit).slots_of(unit)).collect();
        let mut indices = vec![None; state.len()];
        for (&slot, index) in slots.iter().zip(0u32..) {
            indices[slot] = Some(index);
            state[slot] = 0.0;
        }
        let mut fields = DVector::from_iterator(slots.len(), slots.iter().map(|&slot| model.bias[slot]));
        let mut weights = DMatrix::zeros(slots.len(), slots.len());
        model.for_each_edge(|i, j, weight| {
            for (own, other) in [(i, j), (j, i)] {
                match (indices[own], indices[other]) {
                    (Some(own), Some(other)) => weights[(own as usize, other as usize)] += weight,
                    (Some(own), None) => fields[own as usize] += weight * state[other],
                    _ => {}
                }
            }
        });
        let is_gaussian = |&index: &usize| graph.layers[graph.layer_of_slot(slots[index])].kind == UnitKind::Gaussian;
        let gaussians: Vec<usize> = (0..slots.len()).filter(is_gaussian).collect();
        let own_precisions = gaussians.iter().map(|&index| model.precision(slots[index]));
        let precision = DMatrix::from_diagonal(&DVector::from_iterator(gaussians.len(), own_precisions))
            - weights.select_rows(&gaussians).select_columns(&gaussians);
        let cholesky = precision.cholesky().expect("the model's energy is bounded");

        let units: Vec<_> = units.iter().map(|&unit| (unit, layer(unit).kind)).collect();
        let kinds: Vec<UnitKind> = units.iter().map(|&(_, kind)| kind).collect();
        let mut energies = discrete_energies(&kinds, &fields, &weights);
        let mut means = vec![DVector::zeros(0); energies.len()];
        let of_others: Vec<Vec<f64>> =
            gaussians.iter().map(|&slot| sums_by_state(&kinds, weights.column(slot).as_slice())).collect();
        if !gaussians.is_empty() {
            for (state, (energy, means)) in energies.iter_mut().zip(&mut means).enumerate() {
                let field = |index: usize, _| fields[gaussians[index]] + of_others[index][state];
                let gaussian_fields = DVector::from_fn(gaussians.len(), field);
                *means = cholesky.solve(&gaussian_fields);
                *energy -= gaussian_fields.dot(means) / 2.0;
            }
        }
        let offset = model.energy_of(&state);
        Self {
            units,
            energies,
            offset,
            is_approximate: false,
            is_feasible: Vec::new(),
            numbers: Vec::new(),
            means,
            lower: cholesky.l(),
        }
    }

    /// Each unit's state and type, in the joint state with this number. A gaussian's state is 0.
    fn digits(&self, mut number: usize) -> impl Iterator<Item = (usize, UnitKind)> {
        self.units.iter().map(move |&(_, kind)| {
            let digit = number % radix(kind);
            number /= radix(kind);
            (digit, kind)
        })
    }

    pub fn boltzmann(&self, temperature: f64) -> Vec<f64> {
        let mut boltzmann = BoltzmannWeights::default();
        let log_factor =
            |state: usize| if self.is_feasible.get(state) == Some(&false) { f64::NEG_INFINITY } else { 0.0 };
        boltzmann.set_weights(
            self.energies.iter().enumerate().map(|(state, &energy)| (energy, log_factor(state))),
            temperature,
        );
        boltzmann.probabilities
    }

    /// Each unit's value in the state with this number, with the gaussians drawn at a temperature.
    pub fn values(&self, number: usize, temperature: f64, rng: &mut Stream) -> Vec<f64> {
        let noise =
            DVector::from_fn(self.lower.nrows(), |_, _| temperature.sqrt() * rng.sample::<f64, _>(StandardNormal));
        let drawn = &self.means[number] + self.lower.tr_solve_lower_triangular_unchecked(&noise);
        self.values_around(number, drawn.as_slice())
    }

    fn values_around(&self, number: usize, gaussians: &[f64]) -> Vec<f64> {
        let mut gaussians = gaussians.iter();
        let value = |(index, (digit, kind)): (usize, _)| match kind {
            UnitKind::Permutation(_) => self.numbers[index][digit],
            UnitKind::Gaussian => gaussians.next().copied().unwrap_or(0.0),
            _ => kind.expect_finite().value_of(digit),
        };
        self.digits(number).enumerate().map(value).collect()
    }

    /// The number of the state in which the model's units have these values.
    pub fn number(&self, value: impl Fn(usize) -> f64) -> usize {
        let digit = |index: usize, unit, kind| match kind {
            UnitKind::Permutation(_) => {
                let distances = self.numbers[index].iter().map(|number| (number - value(unit)).abs());
                distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(nearest, _)| nearest)
            }
            _ => kind.finite().map_or(0, |domain| domain.state_of(value(unit)).into()).min(radix(kind) - 1),
        };
        self.units
            .iter()
            .enumerate()
            .rev()
            .fold(0, |number, (index, &(unit, kind))| number * radix(kind) + digit(index, unit, kind))
    }

    /// The gaussians' values, whitened: they should be independent and standard normal.
    pub fn residuals(&self, value: impl Fn(usize) -> f64, temperature: f64) -> DVector<f64> {
        let gaussians = self.units.iter().filter(|(_, kind)| *kind == UnitKind::Gaussian);
        let drawn = DVector::from_iterator(self.lower.nrows(), gaussians.map(|&(unit, _)| value(unit)));
        self.lower.tr_mul(&(drawn - &self.means[self.number(value)])) / temperature.sqrt()
    }
}

fn radix(kind: UnitKind) -> usize {
    kind.finite().map_or(1, Finite::states)
}

/// For each state of a unit, the slot that it sets and that slot's value. A gaussian's stays at 0.
fn slot_values(kind: UnitKind) -> impl Iterator<Item = (usize, f64)> {
    (0..radix(kind)).map(move |state| match kind.finite() {
        Some(_) if kind.slots() > 1 => (state, 1.0),
        Some(domain) => (0, domain.value_of(state)),
        None => (0, 0.0),
    })
}

/// Σ factor x value over the slots of some units, in each of their joint states.
fn sums_by_state(kinds: &[UnitKind], mut factors: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0];
    for &kind in kinds {
        let with = |(slot, value): (usize, f64)| sums.iter().map(move |sum| sum + factors[slot] * value);
        sums = slot_values(kind).flat_map(with).collect();
        factors = &factors[kind.slots()..];
    }
    sums
}

/// Each unit in turn adds its terms with the earlier ones, to each of their joint states.
fn discrete_energies(kinds: &[UnitKind], fields: &DVector<f64>, weights: &DMatrix<f64>) -> Vec<f64> {
    let mut energies = vec![0.0];
    let mut first = 0;
    for (index, &kind) in kinds.iter().enumerate() {
        let earlier = std::mem::take(&mut energies);
        for (slot, value) in slot_values(kind) {
            let of_earlier = sums_by_state(&kinds[..index], weights.column(first + slot).as_slice());
            let own = |field: f64| value * (fields[first + slot] + field);
            energies.extend(earlier.iter().zip(of_earlier).map(|(energy, field)| energy - own(field)));
        }
        first += kind.slots();
    }
    energies
}
