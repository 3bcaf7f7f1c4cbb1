//! Recognises a tour in a model's terms.

use std::sync::Arc;

use ebmc_core::graph::formula::{Index, Lookup, Resolution};
use rayon::prelude::*;

use crate::minimize::problem::{Problem, State};

/// A smaller tour is quick to enumerate.
const MIN_CITIES: usize = 10;
/// The moves of a city are to this many of its nearest.
const NEIGHBOURS: usize = 10;

pub struct TourProblem {
    /// A path has one more than its units, at no distance from any other.
    pub cities: usize,
    distances: Vec<f64>,
    pub is_symmetric: bool,
    /// For each city, the nearest to go to, with their distances.
    pub neighbours: Vec<Vec<(u32, f64)>>,
    /// A gain up to this may be only rounding.
    pub rounding: f64,
    /// The units in the order of the tour, from the one that holds `first_city`. A path's extra city has none.
    units: Vec<usize>,
    first_city: u32,
}

impl TourProblem {
    /// `None` unless the look-ups lead through all the units, and at most one unit of a round trip is clamped.
    pub fn of(problem: &Problem) -> Option<Self> {
        problem.graph.formulas.general()?;
        let terms = problem.terms();
        let [layer] = &problem.graph.layers[..] else { return None };
        let size = layer.size();
        let Lookup { data, weight, .. } = terms.lookups.first()?;
        let has_more = terms.polynomial.iter().any(|term| term.degree() > 0)
            || !(terms.sums.is_empty() && terms.outputs.is_empty() && terms.conditions.is_empty());
        if !layer.kind.is_permutation() || size < MIN_CITIES || has_more {
            return None;
        }
        let mut next = vec![None; size];
        let mut is_reached = vec![false; size];
        for term in &terms.lookups {
            let [Index::Unit(from), Index::Unit(to)] = term.indices else { return None };
            let is_new = next[from as usize].replace(to as usize).is_none()
                && !std::mem::replace(&mut is_reached[to as usize], true);
            if !is_new || !Arc::ptr_eq(&term.data, data) || term.weight != *weight {
                return None;
            }
        }
        let clamped: Vec<(usize, u16)> =
            problem.clamped.iter().enumerate().filter_map(|(unit, city)| Some((unit, (*city)?))).collect();
        let (cities, first_unit, first_city) =
            match (is_reached.iter().position(|is_reached| !is_reached), &clamped[..]) {
                (None, []) => (size, 0, 0),
                (None, &[(unit, city)]) => (size, unit, city.into()),
                (Some(head), []) => (size + 1, head, size as u32),
                _ => return None,
            };
        let later = std::iter::successors(next[first_unit], |&unit| next[unit]).take_while(|&unit| unit != first_unit);
        let units: Vec<usize> = [first_unit].into_iter().chain(later).collect();
        let distance =
            |from, to| if from == to || from == size || to == size { 0.0 } else { weight * data.cell(from, to) };
        let distances: Vec<f64> = (0..cities * cities).map(|at| distance(at / cities, at % cities)).collect();
        if units.len() != size || distances.iter().any(|distance| !distance.is_finite()) {
            return None;
        }
        let is_symmetric =
            (0..cities).all(|from| (0..from).all(|to| distances[from * cities + to] == distances[to * cities + from]));
        let neighbours = distances.par_chunks(cities).enumerate().map(|(from, row)| nearest(from, row)).collect();
        let rounding = Resolution::of(distances.iter().copied()).chosen(8.0).rounding();
        Some(Self { cities, distances, is_symmetric, neighbours, rounding, units, first_city })
    }

    #[inline(always)]
    pub fn distance(&self, from: u32, to: u32) -> f64 {
        self.distances[from as usize * self.cities + to as usize]
    }

    pub fn state(&self, tour: &[u32]) -> State {
        let first = tour.iter().position(|&city| city == self.first_city).unwrap_or(0);
        let mut state = vec![0; self.units.len()];
        let cities = tour[first..].iter().chain(&tour[..first]);
        for (&unit, &city) in self.units.iter().zip(cities.skip(self.cities - self.units.len())) {
            state[unit] = city as u16;
        }
        state
    }

    pub fn tour(&self, state: &State) -> Vec<u32> {
        self.units.iter().map(|&unit| state[unit].into()).chain(self.units.len() as u32..self.cities as u32).collect()
    }
}

fn nearest(from: usize, distances: &[f64]) -> Vec<(u32, f64)> {
    let mut others: Vec<(u32, f64)> =
        (0..).zip(distances.iter().copied()).filter(|&(to, _)| to as usize != from).collect();
    // Ties go to the next cities by number, so that not every city has the same neighbours.
    let order = |a: &(u32, f64), b: &(u32, f64)| {
        a.1.total_cmp(&b.1).then(a.0.wrapping_sub(from as u32).cmp(&b.0.wrapping_sub(from as u32)))
    };
    let count = NEIGHBOURS.min(others.len());
    others.select_nth_unstable_by(count - 1, order);
    others[..count].sort_by(order);
    others[..count].into()
}
