//! The Binder cumulant, from the moments ⟨m²⟩ and ⟨m⁴⟩.

use super::Estimate;

pub type Moments = [f64; 2];

pub fn cumulant([m2, m4]: Moments) -> f64 {
    1.0 - m4 / (3.0 * m2 * m2)
}

/// The influence function, whose mean has the cumulant's error by the delta method.
pub fn influence([m2, m4]: Moments, m: f64) -> f64 {
    (2.0 * m4 / m2 - m * m) * m * m / (3.0 * m2 * m2)
}

pub fn mean(samples: impl ExactSizeIterator<Item = Moments>) -> Moments {
    let count = samples.len() as f64;
    samples.fold([0.0; 2], |sums, moments| [sums[0] + moments[0], sums[1] + moments[1]]).map(|sum| sum / count)
}

/// The cumulant of the mean moments of independent samples, with the jackknife's error.
pub fn averaged(samples: &[Moments]) -> Estimate {
    let count = samples.len() as f64;
    let all = mean(samples.iter().copied());
    let without = |sample: &Moments| cumulant([0, 1].map(|k| (count * all[k] - sample[k]) / (count - 1.0)));
    let spread = Estimate::of(&samples.iter().map(without).collect::<Vec<_>>()).stderr;
    Estimate { mean: cumulant(all), stderr: (count - 1.0) * spread }
}
