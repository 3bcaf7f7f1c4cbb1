//! The rows as conditions on the model. Each has a partition function Z, over the units that it leaves free.
//!
//! The negative log-likelihood is Σ w ln Z over the inputs of the rows, less the same over the rows themselves.

use std::collections::BTreeMap;

use ebmc_core::graph::{Examples, Graph, Role, UnitKind, unit_value};
use ebmc_core::model::{Failure, Model};

#[derive(Clone)]
pub struct Condition {
    /// One for each unit. It is NaN for a free one.
    pub values: Vec<f32>,
    /// It is negative for a row.
    pub weight: f64,
    /// The first row that gave it, from 0.
    pub row: usize,
}

impl Condition {
    pub fn is_free(&self) -> Vec<bool> {
        self.values.iter().map(|value| value.is_nan()).collect()
    }

    pub fn is_whole(&self) -> bool {
        !self.values.iter().any(|value| value.is_nan())
    }

    /// Its values, with those of another state for its free units.
    pub fn filled_from<'c>(&'c self, other: &'c [f32]) -> impl Iterator<Item = f32> + 'c {
        self.values.iter().zip(other).map(|(&own, &other)| if own.is_nan() { other } else { own })
    }

    /// Each unit's state, if it is given. `None` if some value is not a state.
    pub fn clamped(&self, graph: &Graph) -> Option<Vec<Option<u16>>> {
        let state = |(kind, &value): (UnitKind, &f32)| match kind.finite()? {
            _ if value.is_nan() => Some(None),
            domain => domain.has_value(value.into()).then_some(Some(domain.state_of(value.into()))),
        };
        graph.kinds().zip(&self.values).map(state).collect()
    }
}

/// No two of either list are alike.
pub struct Conditions {
    pub rows: Vec<Condition>,
    /// For each row that was given, its position in `rows`.
    pub places: Vec<usize>,
    pub inputs: Vec<Condition>,
    /// For each of `inputs`, the positions in `rows` of those that have them.
    pub rows_of: Vec<Vec<usize>>,
}

impl Conditions {
    /// Rows of weight 0 are left out.
    pub fn of(graph: &Graph, data: &Examples, rows: impl Iterator<Item = usize>) -> Self {
        let rows = rows.filter(|&row| data.weight(row) > 0.0);
        let (rows, places) =
            merged(rows.map(|row| Condition { values: row_values(graph, data, row), weight: -data.weight(row), row }));
        let (inputs, inputs_of) = merged(rows.iter().map(|row| {
            let mut values = row.values.clone();
            for layer in graph.layers.iter().filter(|layer| layer.role != Role::Input) {
                values[layer.units()].fill(f32::NAN);
            }
            Condition { values, weight: -row.weight, row: row.row }
        }));
        let mut rows_of = vec![Vec::new(); inputs.len()];
        inputs_of.into_iter().enumerate().for_each(|(row, inputs)| rows_of[inputs].push(row));
        Self { rows, places, inputs, rows_of }
    }

    /// The sum of the rows' weights.
    pub fn total(&self) -> f64 {
        self.inputs.iter().map(|inputs| inputs.weight).sum()
    }

    /// A state that is like the rows of one of the `inputs`, so that their statistics differ from its own in few places.
    /// Each unit takes its commonest value, unless that may break a constraint.
    pub fn typical_state(&self, graph: &Graph, inputs: usize) -> Vec<f32> {
        let rows = || self.rows_of[inputs].iter().map(|&row| &self.rows[row]);
        let is_bound = graph.formulas.rules_out_states();
        let commonest = |(unit, kind): (usize, UnitKind)| {
            // Boyer and Moore's vote finds a majority, if there is one.
            let mut leader = (kind.low() as f32, 0.0);
            for row in rows().take(if is_bound { 1 } else { usize::MAX }).filter(|row| !row.values[unit].is_nan()) {
                let lead = leader.1 + if row.values[unit] == leader.0 { -row.weight } else { row.weight };
                leader = if lead < 0.0 { (row.values[unit], -lead) } else { (leader.0, lead) };
            }
            leader.0
        };
        graph.kinds().enumerate().map(commonest).collect()
    }
}

/// Adds up the weights of equal conditions. Also gives the position that each went to.
fn merged(conditions: impl Iterator<Item = Condition>) -> (Vec<Condition>, Vec<usize>) {
    let mut positions = BTreeMap::new();
    let mut distinct: Vec<Condition> = Vec::new();
    let mut places = Vec::new();
    for condition in conditions {
        let key: Vec<u8> = bytemuck::cast_slice(&condition.values).into();
        let position = *positions.entry(key).or_insert(distinct.len());
        if position < distinct.len() {
            distinct[position].weight += condition.weight;
        } else {
            distinct.push(condition);
        }
        places.push(position);
    }
    (distinct, places)
}

/// A value for each unit, which is NaN where the row gives none.
pub fn row_values(graph: &Graph, data: &Examples, row: usize) -> Vec<f32> {
    let mut values = vec![f32::NAN; graph.units()];
    for id in data.filled_layers() {
        let layer = &graph.layers[id];
        let own = &mut values[layer.units()];
        if layer.kind.slots() == 1 {
            data.read(graph, id, row, own);
        } else {
            let mut slots = vec![0.0; layer.width()];
            data.read(graph, id, row, &mut slots);
            for (value, slots) in own.iter_mut().zip(slots.chunks(layer.kind.slots())) {
                *value = unit_value(&Vec::from_iter(slots.iter().map(|&slot| f64::from(slot)))) as f32;
            }
        }
        data.unknown_in(graph, id, row).for_each(|unit| own[unit] = f32::NAN);
    }
    values
}

/// Fails if a row that gives every unit breaks a constraint. One of weight 0 may.
pub fn require_feasible(model: &Model, data: &Examples) -> Result<(), Failure> {
    let graph = model.graph();
    if !graph.formulas.has_constraints() || !graph.hidden_layers().is_empty() {
        return Ok(());
    }
    for row in (0..data.count).filter(|&row| data.weight(row) > 0.0 && data.unknown_units(graph, row).is_empty()) {
        if let broken @ Some(_) = model.broken_constraint(&data.state(graph, row)) {
            return Err(Failure::InfeasibleData { broken, row: row + 1 });
        }
    }
    Ok(())
}
