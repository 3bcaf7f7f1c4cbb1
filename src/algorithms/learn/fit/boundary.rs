//! The weights whose statistics are as low, or as high, in every row as they can be. They have no finite estimate.
//!
//! Chains cannot run at an infinite weight, so each is given a value at which its statistic seldom leaves that bound.

use ebmc_core::graph::formula::{WeightId, WeightedFunction};
use nalgebra::DVector;

use super::problem::Problem;
use crate::learn::formulas::{Derivatives, Profile};

/// How often such a statistic is to leave its bound, in as many states as there are rows.
const EXPECTED_COUNT: f64 = 0.05;

/// A cell of a table of weights, such as `V[sum(x)]`, beyond all those that the rows reach.
struct OuterCell {
    weight: usize,
    /// The outermost cell that the rows reach, how far that is, and what the two are multiplied by.
    edge: usize,
    distance: f64,
    factors: [f64; 2],
}

#[derive(Default)]
pub struct Boundary {
    /// Each parameter, with the direction in which it would run: +1 if its statistic is at its lowest.
    inner: Vec<(usize, f64)>,
    outer: Vec<OuterCell>,
}

/// +1 if a statistic's mean is as low as it can be, and -1 if it is as high.
pub fn direction(Profile { bounds, .. }: &Profile, mean: f64) -> Option<f64> {
    let is_at = |end: f64| bounds.low < bounds.high && end.is_finite() && (mean - end).abs() <= 1e-12 * end.abs();
    [(bounds.low, 1.0), (bounds.high, -1.0)].into_iter().find(|end| is_at(end.0)).map(|end| end.1)
}

impl Boundary {
    pub fn of(problem: &Problem) -> Self {
        let mut boundary = Self::default();
        if problem.are_inputs_listed || !problem.conditions.rows.iter().all(|row| row.is_whole()) {
            return boundary;
        }
        let means = &problem.listed.linear / problem.conditions.total();
        let direction = |index: usize| direction(&problem.profiles[index], means[index]);
        let mut is_outer = vec![false; means.len()];
        let mut last_table = std::ptr::null();
        for sum in &problem.energy.terms.sums {
            let WeightedFunction::Table(cells) = &sum.function else { continue };
            if std::mem::replace(&mut last_table, cells.as_ptr()) == cells.as_ptr() {
                continue;
            }
            let is_reached =
                |cell: &(WeightId, f64)| direction(cell.0 as usize).is_none() || means[cell.0 as usize] != 0.0;
            let (Some(first), Some(last)) = (cells.iter().position(is_reached), cells.iter().rposition(is_reached))
            else {
                continue;
            };
            for place in (0..first).chain(last + 1..cells.len()).filter(|&place| cells[place].1 != 0.0) {
                let edge = place.clamp(first, last);
                let weight = cells[place].0 as usize;
                if !std::mem::replace(&mut is_outer[weight], true) {
                    let factors = [place, edge].map(|place| sum.factor * cells[place].1);
                    let distance = place.abs_diff(edge) as f64;
                    boundary.outer.push(OuterCell { weight, edge: cells[edge].0 as usize, distance, factors });
                }
            }
        }
        boundary.inner =
            (0..means.len()).filter(|&index| !is_outer[index]).filter_map(|it| Some((it, direction(it)?))).collect();
        boundary
    }

    /// In order.
    pub fn parameters(&self) -> Vec<usize> {
        let mut all: Vec<usize> =
            self.inner.iter().map(|inner| inner.0).chain(self.outer.iter().map(|cell| cell.weight)).collect();
        all.sort_unstable();
        all
    }

    /// Whether a parameter follows from the others, and takes no steps of its own.
    pub fn is_outer(&self, parameter: usize) -> bool {
        self.outer.iter().any(|cell| cell.weight == parameter)
    }

    pub fn has_outer_cells(&self) -> bool {
        !self.outer.is_empty()
    }

    /// Raises the energy of each outer cell over that of the one before it, by more than a change of one unit can gain.
    /// No state out there is then probable, and a chain that starts there comes back.
    pub fn close(&self, problem: &Problem, point: &mut DVector<f64>) {
        if self.outer.is_empty() {
            return;
        }
        let graph = &problem.energy.graph;
        let mut gains = vec![0.0; graph.units()];
        for (weight, monomial) in &problem.energy.terms.polynomial {
            let size =
                (point.get(*weight as usize).unwrap_or(&1.0) * monomial.weight).abs() * monomial.reach(&graph.layers);
            for unit in monomial.literals.iter().map(|literal| literal.unit as usize) {
                gains[unit] += size * graph.kind_of(unit).span();
            }
        }
        let rise = gains.into_iter().fold(0.0, f64::max) + (graph.slots() as f64 / EXPECTED_COUNT).ln();
        for &OuterCell { weight, edge, distance, factors } in &self.outer {
            point[weight] = (point[edge] * factors[1] + rise * distance) / factors[0];
        }
    }

    /// How often each of the other statistics leaves its bound, in as many states as there are rows.
    fn counts<'b>(&'b self, problem: &'b Problem, derivatives: &'b Derivatives) -> impl Iterator<Item = f64> + 'b {
        let count = |&(index, _): &(usize, f64)| match derivatives.model[(index, index)] {
            0.0 => 0.0,
            _ => derivatives.gradient[index].abs() / problem.profiles[index].step,
        };
        self.inner.iter().map(count)
    }

    /// What they add to twice the gain that a Newton step promises, once they have their values. `noise` is the count
    /// that a single visit by a chain stands for.
    pub fn allowance(&self, problem: &Problem, derivatives: &Derivatives, noise: f64) -> f64 {
        self.counts(problem, derivatives).map(|count| count.min(4.0 * EXPECTED_COUNT.max(noise))).sum()
    }

    /// A Newton step takes such a weight one unit further each time, and the others to their limits. This makes its own
    /// part aim at the expected count instead.
    pub fn correct(
        &self,
        problem: &Problem,
        (point, derivatives): (&DVector<f64>, &Derivatives),
        share: f64,
        step: &mut DVector<f64>,
    ) {
        for (&(index, direction), count) in self.inner.iter().zip(self.counts(problem, derivatives)) {
            let unit = direction / problem.profiles[index].step;
            let wanted = (count / EXPECTED_COUNT + 0.5).ln().min(3.0);
            step[index] += unit * share * (wanted - f64::from(count > 0.0));
            // A statistic that never left its bound is no reason to give its weight the other sign.
            if count == 0.0 && (point[index] + step[index]) / unit < 1.0 {
                step[index] = unit - point[index];
            }
        }
    }
}
