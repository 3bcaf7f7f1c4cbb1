//! Lowers huge costs, as users write for "forbidden", until they only just outweigh all the others.
//!
//! If each huge weight is k H + r for a whole k, the energy is H K(x) + R(x), where K is whole. Any H above the range of
//! R then puts the states in the same order.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Coupling, Form, Model, PairWeights};
use crate::data::Dataset;
use crate::graph::Layer;
use crate::graph::formula::{Bounds, Function, KeptSum, Operand, Terms, resolution_of};

/// A weight is huge if it is this many times the range of all the smaller terms.
const MIN_RATIO: f64 = 64.0;
/// H may be this fraction of the smallest huge weight, as it is for penalties of 2 P and 3 P.
const MAX_DENOMINATOR: u32 = 6;
/// Huge weights that are no multiples of one H stay this many times the range of the rest.
const SCALED_RATIO: f64 = 1024.0;
const MAX_LEVELS: usize = 4;

pub struct Capped {
    pub model: Model,
    /// If not, huge weights were only scaled down, and the states that pay some of them may have changed places.
    pub keeps_order: bool,
}

/// A weight, and what it multiplies.
#[derive(Clone, Copy)]
struct Cost {
    weight: f64,
    /// The highest value of what it multiplies, less the lowest.
    range: f64,
    is_whole: bool,
    /// For a cell, the number of its table. A look-up reads only one cell.
    table: Option<usize>,
}

/// Replaces `unit` with `new_unit` in each weight from `threshold` on.
struct Cap {
    threshold: f64,
    unit: f64,
    new_unit: f64,
    keeps_order: bool,
}

impl Model {
    /// A model with the same distribution up to this temperature, whose energies f64 holds better: it has no large
    /// constant, and no cost is larger than it need be.
    pub fn simplified_up_to(&self, temperature: f64) -> Cow<'_, Self> {
        let simpler = self.without_large_constant();
        // Paying a capped cost must leave a state no weight, even beside the number of states and an energy of 1e100.
        let min_excess = temperature * (300.0 + self.slots() as f64);
        if !self.resolution().bears_rounding()
            && let Some(capped) = simpler.with_huge_costs_capped(min_excess).filter(|capped| capped.keeps_order)
        {
            return Cow::Owned(capped.model);
        }
        simpler
    }

    /// `None` if no cost is huge. A capped cost exceeds the range of the others by at least `min_excess`.
    /// The constant is left out, since it may have been there to cancel the huge costs.
    pub fn with_huge_costs_capped(&self, min_excess: f64) -> Option<Capped> {
        if !self.graph().is_discrete() {
            return None;
        }
        let mut capped: Option<Capped> = None;
        for _ in 0..MAX_LEVELS {
            let model = capped.as_ref().map_or(self, |capped| &capped.model);
            let mut thresholds = thresholds(model).into_iter();
            let Some(cap) = thresholds.find_map(|threshold| Cap::find(model, threshold, min_excess)) else { break };
            let keeps_order = cap.keeps_order && capped.as_ref().is_none_or(|earlier| earlier.keeps_order);
            let mut form = match capped {
                Some(earlier) => earlier.model.form().clone(),
                None => self.form().without_constant(),
            };
            cap.apply_to(&mut form);
            let mut model = self.with_form(form);
            // Capped weights do not follow from the patterns.
            model.parameters.patterns = None;
            capped = Some(Capped { model, keeps_order });
        }
        capped
    }
}

/// The sizes below which some powers of two have no weight, from the largest.
fn thresholds(model: &Model) -> Vec<f64> {
    const MAX_TRIED: usize = 8;
    let mut is_present = [false; 2048];
    let exponent_bits = |weight: f64| (weight.abs().to_bits() >> 52) as usize;
    costs(model).for_each(|cost| is_present[exponent_bits(cost.weight)] = true);
    let begins_cluster = |&bits: &usize| is_present[bits] && !is_present[bits - 5..bits].contains(&true);
    (6..2047).rev().filter(begins_cluster).map(|bits| f64::from_bits((bits as u64) << 52)).take(MAX_TRIED).collect()
}

impl Cap {
    fn find(model: &Model, threshold: f64, min_excess: f64) -> Option<Self> {
        let is_huge = |cost: &Cost| cost.weight.abs() >= threshold;
        let smallest = costs(model).filter(is_huge).map(|cost| cost.weight.abs()).fold(f64::INFINITY, f64::min);
        let cap = |unit: f64, least: f64, keeps_order: bool| {
            let new_unit = least.log2().ceil().exp2();
            (4.0 * new_unit <= unit).then_some(Self { threshold, unit, new_unit, keeps_order })
        };
        let of_small = range_up_to(costs(model).filter(|cost| !is_huge(cost)), smallest / MIN_RATIO)?;
        let resolution = model.resolution();
        for unit in (1..=MAX_DENOMINATOR).map(|denominator| smallest / f64::from(denominator)) {
            let residual =
                |cost: Cost| if cost.is_whole { Cost { weight: split(cost.weight, unit).1, ..cost } } else { cost };
            if let Some(of_residuals) = range_up_to(costs(model).filter(is_huge).map(residual), unit / MIN_RATIO) {
                // Decimals such as 0.3 and 1 miss the multiples of 0.1 only by their rounding.
                let noise = if resolution.is_whole() { 0.0 } else { resolution.rounding() };
                if of_small == 0.0 && of_residuals <= noise {
                    return None;
                }
                return cap(unit, 2.0 * (of_small + of_residuals) + min_excess, true);
            }
        }
        let is_needed = of_small > 0.0 && resolution.is_wide();
        if is_needed { cap(smallest, SCALED_RATIO * of_small + min_excess, false) } else { None }
    }

    fn apply(&self, weight: f64) -> f64 {
        if weight.abs() < self.threshold {
            return weight;
        }
        let (multiple, residual) = if self.keeps_order { split(weight, self.unit) } else { (weight / self.unit, 0.0) };
        multiple * self.new_unit + residual
    }

    fn apply_to(&self, form: &mut Form) {
        match form {
            Form::Pairs(model) => {
                let PairWeights { couplings, bias, .. } = model.weights_mut();
                let weights = couplings.iter_mut().flat_map(Coupling::values_mut);
                weights.chain(bias).for_each(|weight| *weight = self.apply(*weight));
            }
            Form::Formula(model) => self.apply_to_terms(&mut model.terms),
            Form::Hebbian(_) => {}
        }
    }

    fn apply_to_terms(&self, terms: &mut Terms) {
        for SharedTable { data, lightest, .. } in tables(terms) {
            let cell = |cell: f64| {
                if (cell * lightest).abs() < self.threshold { cell } else { self.apply(cell * lightest) / lightest }
            };
            let capped = Arc::new(data.with_values(data.values().map(cell)));
            for lookup in terms.lookups.iter_mut().filter(|lookup| Arc::ptr_eq(&lookup.data, &data)) {
                lookup.data = capped.clone();
            }
        }
        let monomials = terms.polynomial.iter_mut().filter(|term| term.degree() > 0).map(|term| &mut term.weight);
        let functions = terms.sums.iter_mut().flat_map(|sum| &mut sum.functions).map(|(weight, _)| weight);
        let outputs = terms.outputs.iter_mut().map(|output| &mut output.factor);
        monomials.chain(functions).chain(outputs).for_each(|weight| *weight = self.apply(*weight));
    }
}

/// The k and the r of k `unit` + r.
fn split(weight: f64, unit: f64) -> (f64, f64) {
    let multiple = (weight / unit).round();
    (multiple, (-multiple).mul_add(unit, weight))
}

/// The range of the sum of some costs. `None` if it is above `limit`.
fn range_up_to(costs: impl Iterator<Item = Cost>, limit: f64) -> Option<f64> {
    let mut total = 0.0;
    // Only the widest cell of each table counts.
    let mut by_table: BTreeMap<usize, f64> = BTreeMap::new();
    for cost in costs.filter(|cost| cost.weight != 0.0) {
        let range = cost.weight.abs() * cost.range;
        let mut counted = 0.0;
        if let Some(table) = cost.table {
            let widest = by_table.entry(table).or_insert(0.0);
            counted = *widest;
            *widest = range.max(counted);
        }
        total += (range - counted).max(0.0);
        if total > limit {
            return None;
        }
    }
    Some(total)
}

fn costs(model: &Model) -> Box<dyn Iterator<Item = Cost> + '_> {
    match model.form() {
        Form::Pairs(model) => {
            let weights = model.couplings.iter().flat_map(Coupling::values).chain(&model.bias);
            Box::new(weights.map(|&weight| Cost { weight, range: 2.0, is_whole: true, table: None }))
        }
        Form::Formula(model) => Box::new(costs_of_terms(&model.terms, &model.graph.layers)),
        Form::Hebbian(_) => Box::new(std::iter::empty()),
    }
}

fn costs_of_terms<'t>(terms: &'t Terms, layers: &'t [Layer]) -> impl Iterator<Item = Cost> + 't {
    let cost = |weight, reach: f64, is_whole| Cost { weight, range: 2.0 * reach, is_whole, table: None };
    let monomials = terms.polynomial.iter().filter(|term| term.degree() > 0);
    let monomials = monomials.map(move |term| cost(term.weight, term.reach(layers), true));
    let of_sum = move |sum: &'t KeptSum| {
        let inner = resolution_of(&sum.polynomial, layers);
        sum.functions.iter().map(move |(weight, function)| match function {
            Function::Power(power) => cost(*weight, inner.total().powi(*power as i32), inner.is_whole()),
            Function::Other(formula) => {
                let bounds = formula.bounds(Operand::of(formula.ids().end - 1));
                cost(*weight, bounds.magnitude(), bounds.is_whole)
            }
            Function::Table(cells) => cost(*weight, Bounds::covering(cells.iter().copied(), false).magnitude(), false),
            Function::Outside { .. } => cost(*weight, f64::INFINITY, false),
        })
    };
    let outputs = terms.outputs.iter().map(move |output| {
        let bounds = terms.general.bounds(Operand::of(output.node));
        cost(output.factor, bounds.magnitude(), bounds.is_whole)
    });
    let cells = tables(terms).into_iter().enumerate().flat_map(move |(number, table)| {
        let cells = table.data.values().len();
        (0..cells).map(move |index| Cost {
            table: Some(number),
            ..cost(table.data.flat(index) * table.lightest, table.reach, table.is_whole)
        })
    });
    monomials
        .chain(terms.sums.iter().flat_map(of_sum))
        .chain(outputs)
        .chain(cells.filter(|cell| cell.weight.is_finite()))
}

/// The look-ups of one table, whose weights are taken as multiples of the lightest.
struct SharedTable {
    data: Arc<Dataset>,
    lightest: f64,
    /// The sum of those multiples, and whether each is whole.
    reach: f64,
    is_whole: bool,
}

fn tables(terms: &Terms) -> Vec<SharedTable> {
    let mut seen = BTreeSet::new();
    let firsts = terms.lookups.iter().filter(|lookup| seen.insert(Arc::as_ptr(&lookup.data)));
    let table = |data: &Arc<Dataset>| {
        let weights =
            terms.lookups.iter().filter(|other| Arc::ptr_eq(&other.data, data)).map(|other| other.weight.abs());
        let lightest = weights.clone().fold(f64::INFINITY, f64::min);
        let multiples = weights.map(|weight| weight / lightest);
        let is_whole = multiples.clone().all(|multiple| multiple.fract() == 0.0);
        SharedTable { data: data.clone(), lightest, reach: multiples.sum(), is_whole }
    };
    firsts.map(|lookup| table(&lookup.data)).collect()
}
