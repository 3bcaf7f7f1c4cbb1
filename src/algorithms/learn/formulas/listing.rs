//! Lists the states of blocks of units, as the choices of a likelihood or of a pseudo-likelihood.

use std::collections::BTreeMap;

use ebmc_core::graph::Layer;
use ebmc_core::graph::formula::WeightId;
use ebmc_core::model::Failure;
use ebmc_core::observer::Observer;
use ebmc_core::rows::Rows;

use super::changes::{Readers, Tracker};
use super::choices::Choices;
use super::conditions::{Condition, Conditions};
use super::energy::LinearEnergy;

/// Equal choices are merged, if they hold at most this many numbers, and until this many are known.
const MAX_MERGED_SIZE: usize = 64;
const MAX_KNOWN: usize = 100_000;
/// In a pseudo-likelihood, a unit that exchanges values is paired with up to this many others.
const MAX_PARTNERS: usize = 16;

pub struct Lister<'l> {
    readers: Readers<'l>,
    /// Nothing is listed that would be larger than this [size](Choices::size).
    max_size: usize,
    observer: &'l dyn Observer,
}

impl<'l> Lister<'l> {
    /// Choices of this size take about 400 MB, and a second for each step of Newton's method.
    pub const MAX_SIZE: usize = 25_000_000;

    pub fn new(energy: &'l LinearEnergy, max_size: usize, observer: &'l dyn Observer) -> Self {
        Self { readers: Readers::new(energy), max_size, observer }
    }

    /// The negative log-likelihood. `None` if it is too large.
    pub fn likelihood(&self, conditions: &Conditions) -> Result<Option<Choices>, Failure> {
        let Some(mut choices) = self.inputs(conditions)? else { return Ok(None) };
        let Some(rows) = self.rows(conditions, |_| true)? else { return Ok(None) };
        choices.append(rows);
        Ok(Some(choices))
    }

    /// Its part that normalises.
    pub fn inputs(&self, conditions: &Conditions) -> Result<Option<Choices>, Failure> {
        self.partition_functions(conditions, |inputs| vec![&conditions.inputs[inputs]])
    }

    /// Its part for some of the rows. Those that give every unit come to their sufficient statistics.
    pub fn rows(&self, conditions: &Conditions, is_wanted: fn(&Condition) -> bool) -> Result<Option<Choices>, Failure> {
        let rows_of = |inputs: usize| conditions.rows_of[inputs].iter().map(|&row| &conditions.rows[row]);
        self.partition_functions(conditions, |inputs| rows_of(inputs).filter(|row| is_wanted(row)).collect())
    }

    /// Σ w ln Z, over the conditions that `select` gives for each setting of the inputs.
    fn partition_functions<'c>(
        &self,
        conditions: &'c Conditions,
        select: impl Fn(usize) -> Vec<&'c Condition>,
    ) -> Result<Option<Choices>, Failure> {
        let energy = self.readers.energy;
        let mut blocks = BTreeMap::new();
        let mut states = 0.0;
        for condition in (0..conditions.inputs.len()).flat_map(&select).filter(|condition| !condition.is_whole()) {
            let own =
                blocks.entry(condition.is_free()).or_insert_with_key(|is_free| energy.independent_blocks(is_free));
            states += own.iter().map(|block| self.joint_states(block)).sum::<f64>();
            if states > self.max_size as f64 / 4.0 {
                return Ok(None);
            }
        }
        let mut list = List::new(&self.readers, self.max_size);
        for inputs in 0..conditions.inputs.len() {
            let typical = conditions.typical_state(&energy.graph, inputs);
            for condition in select(inputs) {
                self.observer.advance(0)?;
                list.move_to(condition.filled_from(&typical));
                list.add_energy(-condition.weight);
                let own = if condition.is_whole() { &[][..] } else { &blocks[&condition.is_free()] };
                for block in own {
                    list.faults = list.add_choice(condition.weight, block)?;
                }
                if list.is_full() {
                    return Ok(None);
                }
                list.require_sound(condition.row)?;
            }
        }
        Ok(Some(list.choices))
    }

    /// The negative log-likelihood if there were no states but the rows, which are whole, and some `others` for each
    /// setting of the inputs. `None` if it is too large.
    pub fn among(
        &self,
        conditions: &Conditions,
        others: impl Fn(usize) -> Vec<Vec<f32>>,
    ) -> Result<Option<Choices>, Failure> {
        let mut list = List::new(&self.readers, self.max_size);
        for (inputs, rows) in conditions.rows_of.iter().enumerate() {
            let rows = rows.iter().map(|&row| &conditions.rows[row]);
            list.move_to(conditions.rows[conditions.rows_of[inputs][0]].values.iter().copied());
            list.begin_choice();
            let others = others(inputs);
            let states = rows.map(|row| (&row.values, -row.weight)).chain(others.iter().map(|state| (state, 0.0)));
            for (state, weight) in states {
                self.observer.advance(0)?;
                state.iter().enumerate().for_each(|(unit, &value)| list.tracker.set(unit, value.into()));
                list.add_energy(weight);
                list.add_alternative();
                if list.is_full() {
                    return Ok(None);
                }
            }
            list.keep_choice(conditions.inputs[inputs].weight);
        }
        Ok(Some(list.choices))
    }

    fn joint_states(&self, block: &[usize]) -> f64 {
        let layers = &self.readers.energy.graph.layers;
        let of_layer = |units: &[usize]| match Layer::of_unit(layers, units[0]).kind {
            kind if kind.is_permutation() => (1..=units.len()).map(|left| left as f64).product(),
            kind => kind.finite().map_or(f64::INFINITY, |domain| (domain.states() as f64).powf(units.len() as f64)),
        };
        block.chunk_by(|&a, &b| Layer::of_unit(layers, a).units().contains(&b)).map(of_layer).product()
    }

    /// Roughly the operations that one row of a pseudo-likelihood takes.
    pub fn work_per_row(&self) -> f64 {
        let graph = &self.readers.energy.graph;
        let partners = if graph.formulas.has_exchanges() { 4 * MAX_PARTNERS } else { 1 };
        self.readers.size() * (graph.max_states() * partners) as f64
    }

    /// The negative sum over the rows of log p(unit | the rest), and likewise for two units that exchange their values.
    /// `None` if it is too large. The rows give every unit.
    pub fn pseudolikelihood(&self, rows: &[Condition]) -> Result<Option<Choices>, Failure> {
        let graph = &self.readers.energy.graph;
        let moves = graph.formulas.general().map(|general| &general.moves);
        let mut is_visible = vec![false; graph.units()];
        graph.visible_layers().into_iter().for_each(|layer| is_visible[graph.layers[layer].units()].fill(true));
        let alone =
            (0..graph.units()).filter(|&unit| is_visible[unit] && moves.is_none_or(|it| it.changes_alone[unit]));
        let mut blocks: Rows<usize> = alone.map(|unit| [unit]).collect();
        for group in moves.iter().flat_map(|moves| &moves.groups) {
            let group: Vec<usize> = group.iter().map(|&unit| unit as usize).filter(|&unit| is_visible[unit]).collect();
            for distance in (1..group.len()).step_by(group.len().div_ceil(2 * MAX_PARTNERS).max(1)) {
                group.iter().zip(&group[distance..]).for_each(|(&first, &second)| blocks.push([first, second]));
            }
        }
        let mut list = List::new(&self.readers, self.max_size);
        for row in rows {
            self.observer.advance(0)?;
            list.move_to(row.values.iter().copied());
            list.require_sound(row.row)?;
            for block in 0..blocks.count() {
                list.add_choice(-row.weight, blocks.row(block))?;
            }
            if list.is_full() {
                return Ok(None);
            }
        }
        Ok(Some(list.choices))
    }
}

/// The constraints that a state breaks, and its terms that are not finite.
type Faults = [f64; 2];

/// Choices that are being made.
struct List<'l> {
    energy: &'l LinearEnergy,
    tracker: Tracker<'l>,
    choices: Choices,
    max_size: usize,
    /// The position of each small choice, by its numbers.
    known: BTreeMap<Vec<u64>, usize>,
    /// Those of the present state, had each block so far taken one of its alternatives.
    faults: Faults,
    /// The alternatives of one block with the fewest broken constraints so far, and what they add to `faults`.
    statistics: Rows<(WeightId, f64)>,
    energies: Vec<f64>,
    fewest: f64,
    /// The fewest terms that are not finite in one of those, and a state that has more.
    least_not_finite: f64,
    worst: Option<(f64, Vec<f32>)>,
}

impl<'l> List<'l> {
    fn new(readers: &'l Readers, max_size: usize) -> Self {
        Self {
            energy: readers.energy,
            tracker: Tracker::new(readers),
            choices: Choices::empty(readers.energy.count),
            max_size,
            known: BTreeMap::new(),
            faults: [0.0; 2],
            statistics: Rows::default(),
            energies: Vec::new(),
            fewest: 0.0,
            least_not_finite: 0.0,
            worst: None,
        }
    }

    fn is_full(&self) -> bool {
        self.choices.size() + self.statistics.entries().len() > self.max_size
    }

    fn changed_faults(&self) -> Faults {
        [self.energy.broken(), self.energy.not_finite()].map(|index| self.tracker.changes.get(index))
    }

    fn move_to(&mut self, values: impl Iterator<Item = f32>) {
        self.tracker.reset(values);
        self.faults = self.changed_faults();
    }

    /// Adds a multiple of the energy of the present state, less that at the beginning of the choice if one has begun.
    fn add_energy(&mut self, factor: f64) {
        self.choices.constant += factor * self.tracker.changes.get(self.energy.fixed());
        for (index, value) in self.tracker.changes.entries().filter(|entry| entry.0 < self.energy.fixed()) {
            self.choices.linear[index as usize] += factor * value;
        }
    }

    fn present_state(&self) -> Vec<f32> {
        self.tracker.values.iter().map(|&value| value as f32).collect()
    }

    fn require_sound(&self, row: usize) -> Result<(), Failure> {
        let [broken, not_finite] = self.faults;
        if broken > 0.0 {
            return Err(Failure::InfeasibleData { broken: None, row: row + 1 });
        } else if not_finite > 0.0 {
            return Err(Failure::not_finite(&self.energy.graph, &self.present_state()));
        }
        Ok(())
    }

    /// Its alternatives will be relative to the present state.
    fn begin_choice(&mut self) {
        self.tracker.changes.clear();
        self.fewest = f64::INFINITY;
    }

    /// Adds the choice among a block's joint states, and returns the faults that are left if it takes one of them.
    fn add_choice(&mut self, weight: f64, block: &[usize]) -> Result<Faults, Failure> {
        self.begin_choice();
        self.visit_states(block);
        if let Some((_, state)) = self.worst.take().filter(|worst| worst.0 > self.least_not_finite) {
            return Err(Failure::not_finite(&self.energy.graph, &state));
        }
        let is_trivial = self.energies == [0.0] && self.statistics.entries().is_empty();
        if !is_trivial && !self.is_full() {
            self.keep_choice(weight);
        }
        Ok([self.faults[0] + self.fewest, self.faults[1] + self.least_not_finite])
    }

    fn keep_choice(&mut self, weight: f64) {
        let Choices { choices, statistics, energies, .. } = &mut self.choices;
        if self.statistics.entries().len() + self.energies.len() <= MAX_MERGED_SIZE {
            let mut key = vec![weight.signum().to_bits()];
            for (row, energy) in self.energies.iter().enumerate() {
                key.extend([self.statistics.row(row).len() as u64, energy.to_bits()]);
                key.extend(self.statistics.row(row).iter().flat_map(|&(index, value)| [index.into(), value.to_bits()]));
            }
            if let Some(&position) = self.known.get(&key) {
                choices[position].0 += weight;
                return;
            } else if self.known.len() < MAX_KNOWN {
                self.known.insert(key, choices.len());
            }
        }
        choices.push((weight, energies.len()..energies.len() + self.energies.len()));
        energies.append(&mut self.energies);
        if statistics.count() == 0 {
            return std::mem::swap(statistics, &mut self.statistics);
        }
        (0..self.statistics.count()).for_each(|row| statistics.push(self.statistics.row(row).iter().copied()));
        self.statistics.clear();
    }

    /// Leaves the units as it found them.
    fn visit_states(&mut self, units: &[usize]) {
        let Some((&unit, later)) = units.split_first() else { return self.add_alternative() };
        let layer = Layer::of_unit(&self.energy.graph.layers, unit);
        let own = self.tracker.values[unit];
        for value in layer.kind.expect_finite().values() {
            let holds_it = |other: usize| self.tracker.values[other] == value && !units.contains(&other);
            if !(layer.kind.is_permutation() && layer.units().any(holds_it) || self.is_full()) {
                self.tracker.set(unit, value);
                self.visit_states(later);
            }
        }
        self.tracker.set(unit, own);
    }

    fn add_alternative(&mut self) {
        let [broken, not_finite] = self.changed_faults();
        if broken < self.fewest {
            self.fewest = broken;
            self.least_not_finite = not_finite;
            self.worst = None;
            self.statistics.clear();
            self.energies.clear();
        } else if broken > self.fewest {
            return;
        }
        self.least_not_finite = self.least_not_finite.min(not_finite);
        if self.faults[1] + not_finite > 0.0 && self.worst.as_ref().is_none_or(|worst| not_finite > worst.0) {
            self.worst = Some((not_finite, self.present_state()));
        }
        let fixed = self.energy.fixed();
        self.energies.push(self.tracker.changes.get(fixed));
        self.statistics.push(self.tracker.changes.entries().filter(|entry| entry.0 < fixed));
    }
}
