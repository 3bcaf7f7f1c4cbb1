//! Where the Binder curves of two sizes cross.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::Estimate;
use super::binder::{self, Moments};
use crate::random::Key;

const RESAMPLES: usize = 400;

/// A cumulant at one value of the parameter.
#[derive(Clone)]
pub struct BinderPoint {
    pub cumulant: Estimate,
    /// Those of each run that it averages over.
    pub samples: Vec<Moments>,
}

#[derive(Clone, Copy, Debug)]
pub struct Crossing {
    pub at: Estimate,
    pub cumulant: f64,
}

/// `grid` is rising, and the smaller size comes first. `None` unless the larger is clearly lower on the disordered side,
/// and higher on the ordered one.
pub fn crossing(grid: &[f64], curves: [&[BinderPoint]; 2]) -> Option<Crossing> {
    let errors: Vec<f64> =
        curves[0].iter().zip(curves[1]).map(|(a, b)| a.cumulant.stderr.hypot(b.cumulant.stderr)).collect();
    let means = curves.map(|curve| curve.iter().map(|point| point.cumulant.mean).collect());
    let degree = grid.len().checked_sub(1).filter(|&degree| degree >= 2)?.min(3);
    let (at, cumulant) = locate(grid, &means, &errors, 2.0, degree)?;
    // What a lower degree would change stands for the error of the interpolation.
    let coarseness = at - locate(grid, &means, &errors, 2.0, degree - 1)?.0;
    let resampled = |index| {
        let means = [0, 1].map(|size| resample(curves[size], Key::from_seed(size as u64), index));
        Some(locate(grid, &means, &errors, 0.0, degree)?.0)
    };
    let found: Vec<f64> = (0..RESAMPLES).filter_map(resampled).collect();
    // If the curves often fail to cross on the grid, the spread of the other cases understates the error.
    let is_bracketed = found.len() >= RESAMPLES * 9 / 10;
    let stderr = if is_bracketed { Estimate::of(&found).stderr * (found.len() as f64).sqrt() } else { f64::NAN };
    Some(Crossing { at: Estimate { mean: at, stderr: stderr.hypot(coarseness) }, cumulant })
}

/// The bootstrap over samples or, for single runs, a normal draw. The points of a curve share their seeds, and so their
/// errors, so they all take the same draws.
fn resample(curve: &[BinderPoint], key: Key, index: usize) -> Vec<f64> {
    let draw = |BinderPoint { cumulant, samples }: &BinderPoint| {
        let mut rng = key.stream(index);
        let count = samples.len();
        match count {
            ..2 => cumulant.mean + cumulant.stderr * rng.sample::<f64, _>(StandardNormal),
            _ => binder::cumulant(binder::mean((0..count).map(|_| samples[rng.random_range(0..count)]))),
        }
    };
    curve.iter().map(draw).collect()
}

/// Far from the transition both curves are flat, and cross by chance. So the crossing is looked for in the gap that best
/// parts the rises from the falls, and the falls must add up to `significance` standard errors.
fn locate(
    grid: &[f64],
    [small, large]: &[Vec<f64>; 2],
    errors: &[f64],
    significance: f64,
    degree: usize,
) -> Option<(f64, f64)> {
    let rises: Vec<f64> = large.iter().zip(small).map(|(large, small)| large - small).collect();
    let scores: Vec<f64> = rises.iter().zip(errors).map(|(rise, error)| rise / error).collect();
    // 1 if the ordered side comes first.
    let order = (small.first()? - small.last()?).signum();
    let sides =
        |gap: usize| if order > 0.0 { (&scores[..gap], &scores[gap..]) } else { (&scores[gap..], &scores[..gap]) };
    let contrast = |&gap: &usize| sides(gap).0.iter().sum::<f64>() - sides(gap).1.iter().sum::<f64>();
    let gap = (0..=grid.len())
        .max_by(|a, b| contrast(a).total_cmp(&contrast(b)))
        .filter(|gap| (1..grid.len()).contains(gap))?;
    let disordered = sides(gap).1;
    let is_significant = -disordered.iter().sum::<f64>() > significance * (disordered.len() as f64).sqrt();
    if !is_significant {
        return None;
    }
    // A polynomial through the nearest points.
    let first = gap.saturating_sub(degree.div_ceil(2)).min(grid.len() - degree - 1);
    let near = first..first + degree + 1;
    let between = |values: &[f64], x: f64| -> f64 {
        let basis =
            |i: usize| near.clone().filter(|&j| j != i).map(|j| (x - grid[j]) / (grid[i] - grid[j])).product::<f64>();
        near.clone().map(|i| values[i] * basis(i)).sum()
    };
    let mut ends = [grid[gap - 1], grid[gap]];
    for _ in 0..50 {
        let middle = (ends[0] + ends[1]) / 2.0;
        ends[usize::from(order * between(&rises, middle) < 0.0)] = middle;
    }
    Some((ends[0], between(large, ends[0])))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Curves that cross at 2, with errors of 0.002 that are shared along each.
    fn found(grid: &[f64], direction: f64, seed: u64) -> Option<Crossing> {
        let mut rng = Key::from_seed(seed).stream(0);
        let curves = [4.0, 8.0].map(|size: f64| {
            let shift = 0.002 * rng.sample::<f64, _>(StandardNormal);
            let mean = |x: f64| shift + (1.0 - (direction * size * (x - 2.0) - 0.5).tanh()) / 3.0;
            grid.iter()
                .map(|&x| BinderPoint { cumulant: Estimate { mean: mean(x), stderr: 0.002 }, samples: Vec::new() })
                .collect::<Vec<_>>()
        });
        crossing(grid, [&curves[0], &curves[1]])
    }

    /// The mean square of 200 standard normal draws is 1 ± 0.1.
    #[test]
    fn the_error_is_the_spread_of_the_crossing() {
        let grid: Vec<f64> = (0..41).map(|step| 1.01 + 0.05 * f64::from(step)).collect();
        for direction in [1.0, -1.0] {
            let scores =
                (0..200).map(|seed| found(&grid, direction, seed).unwrap().at).map(|at| (at.mean - 2.0) / at.stderr);
            let mean_square = scores.map(|score| score * score).sum::<f64>() / 200.0;
            assert!((0.6..1.4).contains(&mean_square), "{mean_square}");
        }
    }

    #[test]
    fn a_coarse_grid_gives_a_wide_error_or_no_crossing() {
        assert!(found(&[1.9, 2.3], 1.0, 0).is_none());
        let at = found(&[1.9, 2.2, 2.5], 1.0, 0).unwrap().at;
        assert!((at.mean - 2.0).abs() > 0.02 && at.stderr > 0.005, "{at:?}");
    }

    #[test]
    fn curves_that_only_merge_do_not_cross() {
        for first in [0.9, 2.1] {
            let grid: Vec<f64> = (0..21).map(|step| first + 0.05 * f64::from(step)).collect();
            assert!((0..50).all(|seed| found(&grid, 1.0, seed).is_none()), "from {first}");
        }
    }
}
