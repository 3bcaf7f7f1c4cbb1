//! A model as a round trip through a table of distances.

use ebmc_core::graph::formula::Resolution;
use rayon::prelude::*;

use super::route::{Route, is_symmetric};
use crate::minimize::problem::Problem;
use crate::minimize::state::State;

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
    clamped: Vec<(usize, u16)>,
}

impl TourProblem {
    /// `None` unless the look-ups lead through all the units. One unit of a round trip may be clamped. The ends of a path
    /// may be clamped, or have terms of their own.
    pub fn of(problem: &Problem) -> Option<Self> {
        problem.graph.formulas.general()?;
        let terms = problem.terms();
        let [layer] = &problem.graph.layers[..] else { return None };
        let size = layer.size();
        if !layer.kind.is_permutation() || size < MIN_CITIES || !terms.sums.is_empty() || !terms.outputs.is_empty() {
            return None;
        }
        let clamped: Vec<(usize, u16)> =
            problem.clamped.iter().enumerate().filter_map(|(unit, city)| Some((unit, (*city)?))).collect();
        let route = Route::of(terms, size, clamped.first().map_or(0, |&(unit, _)| unit))?;
        let cities = size + usize::from(!route.is_round);
        let mut distances = route.distances(terms, cities)?;
        let longest = distances.iter().fold(0.0, |longest: f64, distance| longest.max(distance.abs()));
        // Two trips differ by less than this.
        let prohibitive = if longest > 0.0 { 2.0 * cities as f64 * longest } else { 1.0 };
        for (from, to) in route.closed_roads(terms)? {
            distances[from * cities + to] = prohibitive;
        }
        let is_symmetric = is_symmetric(cities, |from, to| distances[from * cities + to]);
        let Route { units, is_round, .. } = route;
        let first_city = match clamped[..] {
            _ if !is_round => size as u32,
            [] => 0,
            [(_, city)] => city.into(),
            _ => return None,
        };
        // A clamped end is drawn to the extra city. A symmetric path may lie either way round.
        for &(unit, city) in clamped.iter().filter(|_| !is_round) {
            let end = [units[0], units[size - 1]].iter().position(|&end| end == unit)?;
            let roads = [size * cities + usize::from(city), usize::from(city) * cities + size];
            for side in (0..2).filter(|&side| side == end || is_symmetric) {
                distances[roads[side]] -= 3.0 * prohibitive;
            }
        }
        if distances.iter().any(|distance| !distance.is_finite()) {
            return None;
        }
        let neighbours = distances.par_chunks(cities).enumerate().map(|(from, row)| nearest(from, row)).collect();
        let rounding = Resolution::of(distances.iter().copied()).chosen(8.0).rounding();
        Some(Self { cities, distances, is_symmetric, neighbours, rounding, units, first_city, clamped })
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
        if self.is_symmetric && self.clamped.iter().any(|&(unit, city)| state[unit] != city) {
            for (&unit, &mirrored) in self.units.iter().zip(self.units.iter().rev()).take(self.units.len() / 2) {
                state.swap(unit, mirrored);
            }
        }
        for &(unit, city) in &self.clamped {
            let holder = state.iter().position(|&other| other == city).unwrap_or(unit);
            state.swap(unit, holder);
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
