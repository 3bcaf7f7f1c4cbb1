//! A grid over the likely values of one unit that moves by steps, given all the others.

use ebmc_core::graph::Interval;
use ebmc_core::limits::{CLASSES, REAL_VALUE};
use ebmc_core::precise::Precise;

const CELLS: usize = 256;
const MAX_CELLS: usize = 8192;
/// A value is likely if its energy is within this many T of the lowest.
const LIKELY: f64 = 25.0;
const MAX_ZOOMS: usize = 20;
const BISECTIONS: usize = 40;

pub struct Grid {
    pub values: Vec<f64>,
    /// Whether each cell's probability follows from the energy at its middle, as closely as a test could tell.
    pub is_fine: bool,
}

/// The middles of equal cells, or every likely value of an integer that has few enough. `energy` is `None` where a value
/// is infeasible, which `start` is not.
pub fn grid(interval: Interval, mut start: f64, temperature: f64, energy: impl Fn(f64) -> Option<Precise>) -> Grid {
    let held = |value: f64| interval.rounded(value);
    let energy = |value: f64| energy(held(value));
    let above = |start: f64| {
        let reference = energy(start).unwrap_or(Precise::exactly(0.0));
        move |value: f64| energy(value).map_or(f64::INFINITY, |energy| (energy - reference).value())
    };
    // The start may be so high that differences from it lose the last digits, so the ends are found twice.
    (_, start) = likely_ends(interval, start, temperature, above(start));
    let energy = above(start);
    let (ends, _) = likely_ends(interval, start, temperature, energy);
    let [low, high] = ends.map(held);
    if interval.is_whole && high - low < CLASSES as f64 {
        return Grid { values: (low as i32..=high as i32).map(f64::from).collect(), is_fine: true };
    }
    let mut cells = CELLS;
    loop {
        let mut values: Vec<f64> = middles(ends, cells).map(held).collect();
        values.dedup();
        let is_fine = is_fine(&Vec::from_iter(values.iter().map(|&value| energy(value) / temperature)));
        if is_fine || cells == MAX_CELLS {
            return Grid { values, is_fine };
        }
        cells *= 2;
    }
}

fn middles([low, high]: [f64; 2], cells: usize) -> impl Iterator<Item = f64> {
    (0..cells).map(move |cell| low + (high - low) * (cell as f64 + 0.5) / cells as f64)
}

/// Given E / T in each cell. If that changes by d from one to the next, their probabilities err by about d² / 12.
fn is_fine(energies: &[f64]) -> bool {
    const MAX_MEAN_SQUARED_ERROR: f64 = 1e-4;
    let lowest = energies.iter().copied().fold(f64::INFINITY, f64::min);
    let weight = |energy: f64| (lowest - energy).exp();
    let error = |pair: &[f64]| weight(pair[0].min(pair[1])) * ((pair[0] - pair[1]).powi(2) / 12.0).min(0.3).powi(2);
    let total: f64 = energies.iter().copied().map(weight).sum();
    energies.windows(2).map(error).sum::<f64>() <= MAX_MEAN_SQUARED_ERROR * total
}

/// With the lowest value that it has met.
fn likely_ends(interval: Interval, start: f64, temperature: f64, energy: impl Fn(f64) -> f64) -> ([f64; 2], f64) {
    let mut lowest = (start, energy(start));
    let is_likely = |own: f64, lowest: f64| own - lowest < LIKELY * temperature;
    let outer_end = |end: f64| {
        if end.is_finite() {
            return end;
        }
        let mut distance = 1f64.copysign(end);
        while distance.abs() < REAL_VALUE && is_likely(energy(start + distance), lowest.1) {
            distance *= 2.0;
        }
        start + distance
    };
    let mut ends = interval.ends().map(outer_end);
    for _ in 0..MAX_ZOOMS {
        let width = ends[1] - ends[0];
        let points: Vec<(f64, f64)> =
            middles(ends, CELLS).map(|value| (value, energy(value))).chain([lowest]).collect();
        lowest = points.iter().fold(lowest, |lowest, &point| if point.1 < lowest.1 { point } else { lowest });
        let likely = points.iter().filter(|point| is_likely(point.1, lowest.1)).map(|point| point.0);
        let inner = [likely.clone().fold(lowest.0, f64::min), likely.fold(lowest.0, f64::max)];
        let cell = width / CELLS as f64;
        let outer = [ends[0].max(inner[0] - cell), ends[1].min(inner[1] + cell)];
        // A constraint may cut the values off where they are likeliest, so no cell may lie across that place.
        ends = [0, 1].map(|side| boundary(inner[side], outer[side], |value| is_likely(energy(value), lowest.1)));
        if ends[1] - ends[0] > width / 2.0 {
            break;
        }
    }
    (ends, lowest.0)
}

/// The last value that passes a test, on the way from one that does to another.
fn boundary(mut inner: f64, mut outer: f64, passes: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..BISECTIONS {
        let middle = inner.midpoint(outer);
        if passes(middle) { inner = middle } else { outer = middle }
    }
    inner
}
