//! Sums over the feasible states of any model of discrete units, evaluating sixteen states at a time.

use ebmc_core::bits::ones;
use ebmc_core::graph::Graph;
use ebmc_core::graph::formula::Terms;
use ebmc_core::model::{Failure, Model};
use ebmc_core::observer::Observer;
use ebmc_engine::formula::Evaluator;
use ebmc_engine::{SimdLevel, VALUE_LANES, Vector};
use rayon::prelude::*;

use super::ground::TieTolerance;
use super::solution::Exact;
use super::state_batch::StateBatch;
use super::state_list::MAX_LISTED_STATES;
use super::state_tree::{StateTree, Visit};
use super::sums::BoltzmannSums;
use crate::factors::Count;

/// Roughly in nanoseconds of one core.
const MAX_WORK: f64 = 3e11;

pub struct FormulaEnumerator<'e> {
    model: &'e Model,
    terms: &'e Terms,
    measures: Vec<&'e Terms>,
    tree: StateTree<'e>,
    work: f64,
}

/// What one part of the tree adds up to.
struct SubtreeSums {
    sums: BoltzmannSums,
    ground_state: Vec<f32>,
    count: u64,
    listed: Vec<(Vec<f64>, f64)>,
}

impl<'e> FormulaEnumerator<'e> {
    /// `None` if some unit has no list of states.
    pub fn new(model: &'e Model, terms: &'e Terms, clamped: &[Option<u16>]) -> Option<Self> {
        let graph = model.graph();
        if !graph.is_discrete() {
            return None;
        }
        let tree = StateTree::new(graph, terms, |unit| clamped[unit]);
        let size = terms.size() + graph.formulas.measured().map(|measure| 20 + measure.size()).sum::<usize>();
        let (work, _) = tree.nanoseconds(terms, size, MAX_WORK);
        Some(Self { model, terms, measures: model.measured(), tree, work })
    }

    /// The estimated number of states to evaluate.
    pub fn states(&self) -> f64 {
        self.tree.nanoseconds(self.terms, 0, f64::INFINITY).1
    }

    /// `None` if it is too long.
    pub fn nanoseconds(&self) -> Option<f64> {
        (self.work <= MAX_WORK).then_some(self.work)
    }

    pub fn solve(&self, temperature: f64, simd: SimdLevel, observer: &dyn Observer) -> Result<Exact, Failure> {
        const PARTS: usize = 256;
        let graph = self.model.graph();
        let prefixes = self.tree.prefixes(PARTS);
        observer.begin("exact", prefixes.len() as u64);
        let parts = prefixes.par_iter().with_max_len(1).map(|prefix| self.sum(prefix, temperature, simd, observer));
        let parts: Result<Vec<SubtreeSums>, Failure> = parts.collect();
        observer.end();
        let merge = |mut all: SubtreeSums, part: SubtreeSums| {
            if part.sums.ground_energy < all.sums.ground_energy {
                all.ground_state = part.ground_state;
            }
            all.listed.extend(part.listed);
            SubtreeSums { sums: all.sums.merge(part.sums, temperature), count: all.count + part.count, ..all }
        };
        let SubtreeSums { sums, ground_state, count, listed } =
            parts?.into_iter().filter(|part| part.count > 0).reduce(merge).ok_or(Failure::Infeasible)?;
        let mut marginals: Vec<f64> = sums.values.iter().map(|sum| sum / sums.weight).collect();
        let mut exact = Exact {
            temperature,
            log_z: sums.shifted_log_z() - sums.ground_energy / temperature,
            mean_energy: sums.energy / sums.weight,
            measures: marginals.split_off(graph.slots()).into_iter().map(Some).collect(),
            marginals,
            ground_energy: sums.ground_energy,
            ground_state: ground_state.into_iter().map(f64::from).collect(),
            degeneracy: sums.ground_level.degeneracy,
            shifted_log_z: sums.shifted_log_z(),
            feasible_states: Some(Count::of(count as f64)),
            listed: Vec::new(),
        };
        if count <= MAX_LISTED_STATES as u64 {
            exact.list(listed);
        }
        Ok(exact)
    }

    fn sum(
        &self,
        prefix: &[usize],
        temperature: f64,
        simd: SimdLevel,
        observer: &dyn Observer,
    ) -> Result<SubtreeSums, Failure> {
        let graph = self.model.graph();
        let sums = BoltzmannSums::zeros(
            graph.slots() + graph.formulas.measured().count(),
            TieTolerance::of_terms(graph, self.terms),
        );
        let mut totals = SubtreeSums { sums, ground_state: Vec::new(), count: 0, listed: Vec::new() };
        let mut batch = StateBatch::new(graph.units());
        let mut evaluator = Evaluator::new(simd);
        self.tree.for_each(prefix, graph.units(), |visit| {
            let Visit::Path { values, .. } = visit else { return Ok(observer.advance(0)?) };
            batch.push(values);
            if batch.is_full() {
                self.add(&batch, temperature, &mut evaluator, &mut totals)?;
                batch.clear();
            }
            Ok::<_, Failure>(())
        })?;
        self.add(&batch, temperature, &mut evaluator, &mut totals)?;
        observer.advance(1)?;
        Ok(totals)
    }

    fn add(
        &self,
        batch: &StateBatch,
        temperature: f64,
        evaluator: &mut Evaluator,
        totals: &mut SubtreeSums,
    ) -> Result<(), Failure> {
        let graph = self.model.graph();
        let sums = &mut totals.sums;
        let (energies, lanes) = batch.evaluate(self.terms, evaluator);
        if let Some(lane) = ones(lanes).find(|&lane| !energies[lane].is_finite()) {
            return Err(Failure::not_finite(graph, &batch.state(lane).collect::<Vec<_>>()));
        }
        let Some(best) = ones(lanes).min_by(|&a, &b| energies[a].total_cmp(&energies[b])) else { return Ok(()) };
        if energies[best] < sums.ground_energy {
            totals.ground_state = batch.state(best).collect();
        }
        let factor = sums.rescale_for(energies[best], 0, 0.0, temperature);
        let mut weights = [0.0; VALUE_LANES];
        for lane in ones(lanes) {
            weights[lane] = factor * ((energies[best] - energies[lane]) / temperature).exp();
            sums.add(weights[lane], 1.0, energies[lane], &[]);
            sums.ground_level.add(energies[lane], || Count::ONE);
            totals.count += 1;
            if totals.count <= MAX_LISTED_STATES as u64 {
                totals.listed.push((batch.state(lane).map(f64::from).collect(), energies[lane]));
            }
        }
        let (slots, measures) = sums.values.split_at_mut(graph.slots());
        add_slots(graph, &batch.values, &weights, slots);
        for (sum, measure) in measures.iter_mut().zip(&self.measures) {
            let values = evaluator.evaluate(measure, &batch.values).0;
            *sum += ones(lanes).map(|lane| weights[lane] * values[lane]).sum::<f64>();
        }
        Ok(())
    }
}

fn add_slots(graph: &Graph, batch: &[Vector], weights: &[f64; VALUE_LANES], sums: &mut [f64]) {
    for layer in &graph.layers {
        for (slots, values) in sums[layer.slots()].chunks_exact_mut(layer.kind.slots()).zip(&batch[layer.units()]) {
            let weighted = weights.iter().zip(values.0);
            match slots {
                [sum] => *sum += weighted.map(|(weight, value)| weight * f64::from(value)).sum::<f64>(),
                _ => weighted.for_each(|(weight, class)| slots[class as usize] += weight),
            }
        }
    }
}
