//! The exact distribution of a few units, given the state of all the others.
//!
//! It is a mixture, with one gaussian for each joint state of the units that are not gaussian.

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::exact::BoltzmannWeights;
use crate::graph::UnitKind;
use crate::model::PairModel;
use crate::random::Stream;

pub struct Subsystem {
    /// In order, with their types. In the number of a state, the first changes fastest.
    pub units: Vec<(usize, UnitKind)>,
    /// Of each state, with the gaussians at their means, less the offset that the other units give them all.
    pub energies: Vec<f64>,
    pub offset: f64,
    means: Vec<DVector<f64>>,
    /// L, where L Lᵀ / T is the gaussians' precision.
    factor: DMatrix<f64>,
}

impl Subsystem {
    /// `state` has a value for each slot of the model, and `units` are in order.
    pub fn new(model: &PairModel, mut state: Vec<f64>, units: &[usize]) -> Self {
        let graph = &model.graph;
        let layer = |unit| &graph.layers[graph.layer_of(unit)];
        let slots: Vec<usize> = units.iter().flat_map(|&unit| layer(unit).slots_of(unit)).collect();
        let mut places = vec![None; state.len()];
        slots.iter().zip(0u32..).for_each(|(&slot, place)| (places[slot], state[slot]) = (Some(place), 0.0));
        let mut fields = DVector::from_iterator(slots.len(), slots.iter().map(|&slot| model.bias[slot]));
        let mut weights = DMatrix::zeros(slots.len(), slots.len());
        model.for_each_edge(|i, j, weight| {
            for (own, other) in [(i, j), (j, i)] {
                match (places[own], places[other]) {
                    (Some(own), Some(other)) => weights[(own as usize, other as usize)] += weight,
                    (Some(own), None) => fields[own as usize] += weight * state[other],
                    _ => {}
                }
            }
        });
        let is_gaussian = |&place: &usize| graph.layers[graph.layer_of_slot(slots[place])].kind == UnitKind::Gaussian;
        let gaussians: Vec<usize> = (0..slots.len()).filter(is_gaussian).collect();
        let precision = DMatrix::identity(gaussians.len(), gaussians.len())
            - weights.select_rows(&gaussians).select_columns(&gaussians);
        let cholesky = precision.cholesky().expect("the model's energy is bounded");

        let units = units.iter().map(|&unit| (unit, layer(unit).kind)).collect();
        let mut subsystem = Self {
            units,
            energies: Vec::new(),
            offset: model.energy_of(&state),
            means: Vec::new(),
            factor: cholesky.l(),
        };
        for number in 0..subsystem.units.iter().map(|&(_, kind)| radix(kind)).product() {
            let own_slots = |(state, kind): (usize, UnitKind)| {
                (0..kind.slots())
                    .map(move |slot| if kind == UnitKind::Gaussian { 0.0 } else { kind.slot_value(state, slot) })
            };
            let values = DVector::from_iterator(slots.len(), subsystem.digits(number).flat_map(own_slots));
            let pulls = &weights * &values;
            let heard = (&fields + &pulls).select_rows(&gaussians);
            let means = cholesky.solve(&heard);
            subsystem.energies.push(-values.dot(&(&fields + pulls / 2.0)) - heard.dot(&means) / 2.0);
            subsystem.means.push(means);
        }
        subsystem
    }

    /// Each unit's own state, which is 0 for a gaussian, and its type.
    fn digits(&self, mut number: usize) -> impl Iterator<Item = (usize, UnitKind)> {
        self.units.iter().map(move |&(_, kind)| {
            let digit = number % radix(kind);
            number /= radix(kind);
            (digit, kind)
        })
    }

    pub fn boltzmann(&self, temperature: f64) -> Vec<f64> {
        let mut boltzmann = BoltzmannWeights::default();
        boltzmann.weigh(self.energies.iter().map(|&energy| (energy, 0.0)), temperature);
        boltzmann.chances
    }

    /// A value for each of its units in a state, with the gaussians drawn at a temperature.
    pub fn values(&self, number: usize, temperature: f64, stream: &mut Stream) -> Vec<f32> {
        let noise =
            DVector::from_fn(self.factor.nrows(), |_, _| temperature.sqrt() * stream.sample::<f64, _>(StandardNormal));
        let drawn = &self.means[number] + self.factor.tr_solve_lower_triangular_unchecked(&noise);
        let mut gaussians = drawn.iter();
        let value = |(digit, kind)| match kind {
            UnitKind::Gaussian => gaussians.next().map_or(0.0, |&value| value as f32),
            UnitKind::Categorical(_) => digit as f32,
            _ => kind.value(digit == 1).into(),
        };
        self.digits(number).map(value).collect()
    }

    /// The number of the state in which the model's units have these values.
    pub fn number(&self, value: impl Fn(usize) -> f32) -> usize {
        let digit = |unit, kind| (value(unit) as usize).min(radix(kind) - 1);
        self.units.iter().rev().fold(0, |number, &(unit, kind)| number * radix(kind) + digit(unit, kind))
    }

    /// The gaussians' values, transformed so that they should be independent and standard normal.
    pub fn residuals(&self, value: impl Fn(usize) -> f32, temperature: f64) -> DVector<f64> {
        let gaussians = self.units.iter().filter(|(_, kind)| *kind == UnitKind::Gaussian);
        let drawn = DVector::from_iterator(self.factor.nrows(), gaussians.map(|&(unit, _)| value(unit).into()));
        self.factor.tr_mul(&(drawn - &self.means[self.number(value)])) / temperature.sqrt()
    }
}

fn radix(kind: UnitKind) -> usize {
    if kind == UnitKind::Gaussian { 1 } else { kind.states() }
}

/// Every free unit, if they have few states. Otherwise a connected few: the least certain one, and then each time the
/// one whose uncertainty and ties to those already taken are greatest together.
pub fn choose(model: &PairModel, state: &[f64], is_free: impl Fn(usize) -> bool, temperature: f64) -> Vec<usize> {
    const MOST_STATES_OF_ALL: f64 = 4096.0;
    const MOST_STATES: f64 = 256.0;
    let layers = model.graph.layers.iter().filter(|layer| layer.kind.states() as f64 <= MOST_STATES);
    let units = layers.flat_map(|layer| layer.units().map(|unit| (unit, layer.kind, layer.slots_of(unit))));
    let mut open: Vec<_> = units.filter(|(unit, ..)| is_free(*unit)).collect();
    if open.iter().map(|(_, kind, _)| kind.states() as f64).product::<f64>() <= MOST_STATES_OF_ALL {
        return open.into_iter().map(|(unit, ..)| unit).collect();
    }
    let (fields, mut boltzmann) = (model.fields(state), BoltzmannWeights::default());
    let mut uncertainty = |kind: UnitKind, fields: &[f64]| {
        boltzmann.weigh(kind.energies(fields).map(|energy| (energy, 0.0)), temperature);
        if kind == UnitKind::Gaussian { 0.5 } else { 1.001 - boltzmann.chances[boltzmann.best] }
    };
    let (mut chosen, mut room, mut ties) = (Vec::new(), MOST_STATES, vec![0.0; state.len()]);
    loop {
        let fitting = open.iter().enumerate().filter(|(_, (_, kind, _))| kind.states() as f64 <= room);
        let merits = fitting.map(|(place, (_, kind, slots))| {
            let tie = ties[slots.clone()].iter().sum::<f64>() / slots.len() as f64;
            (place, (tie + f64::MIN_POSITIVE.sqrt()) * uncertainty(*kind, &fields[slots.clone()]))
        });
        let Some((place, _)) = merits.min_by(|a, b| b.1.total_cmp(&a.1)) else { break };
        let (unit, kind, slots) = open.remove(place);
        chosen.push(unit);
        room /= kind.states() as f64;
        model.for_each_edge(|i, j, weight| {
            ties[j] += if slots.contains(&i) { weight.abs() } else { 0.0 };
            ties[i] += if slots.contains(&j) { weight.abs() } else { 0.0 };
        });
    }
    chosen.sort_unstable();
    chosen
}
