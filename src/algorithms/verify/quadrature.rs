//! A grid over the likely values of one unit that moves by steps, given all the others.

use ebmc_core::graph::Interval;
use ebmc_core::limits::{CLASSES, REAL_VALUE};

const CELLS: usize = 256;
/// A value is likely if its energy is within this many T of the lowest.
const LIKELY: f64 = 25.0;
const MAX_ZOOMS: usize = 20;
const BISECTIONS: usize = 40;

/// The middles of equal cells, or every likely value of an integer that has few enough. `start` has a finite energy.
pub fn grid(interval: Interval, start: f64, temperature: f64, energy: impl Fn(f64) -> f64) -> Vec<f32> {
    let held = |value: f64| f64::from(if interval.is_whole { value.round() } else { value } as f32);
    let energy = |value: f64| energy(held(value));
    let middles =
        |[low, high]: [f64; 2]| (0..CELLS).map(move |cell| low + (high - low) * (cell as f64 + 0.5) / CELLS as f64);
    let mut lowest = (start, energy(start));
    let is_likely = |own: f64, lowest: f64| own - lowest < LIKELY * temperature;
    let outer_end = |end: f64| {
        let mut distance = 1f64.copysign(end);
        while distance.abs() < REAL_VALUE && is_likely(energy(start + distance), lowest.1) {
            distance *= 2.0;
        }
        if end.is_finite() { end } else { start + distance }
    };
    let mut ends = interval.ends().map(outer_end);
    for _ in 0..MAX_ZOOMS {
        let width = ends[1] - ends[0];
        let points: Vec<(f64, f64)> = middles(ends).map(|value| (value, energy(value))).chain([lowest]).collect();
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
    let [low, high] = ends.map(held);
    let mut values: Vec<f32> = if interval.is_whole && high - low < CLASSES as f64 {
        (low as i32..=high as i32).map(|value| value as f32).collect()
    } else {
        middles(ends).map(|value| held(value) as f32).collect()
    };
    values.dedup();
    values
}

/// The last value that passes a test, on the way from one that does to another.
fn boundary(mut inner: f64, mut outer: f64, passes: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..BISECTIONS {
        let middle = inner.midpoint(outer);
        if passes(middle) { inner = middle } else { outer = middle }
    }
    inner
}
