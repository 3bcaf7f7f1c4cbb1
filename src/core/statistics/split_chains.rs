//! Split R-hat and effective sample size (Vehtari, Gelman, Simpson, Carpenter and
//! Bürkner 2021). Each figure is defined as in ArviZ.

use rustfft::algorithm::Radix4;
use rustfft::num_complex::Complex;
use rustfft::{Fft, FftDirection};
use statrs::distribution::{ContinuousCDF, Normal};

/// The halves of some chains, each of which is compared as a chain of its own.
pub struct SplitChains {
    values: Vec<f64>,
    length: usize,
}

pub struct EffectiveSize {
    pub size: f64,
    /// The lags that were summed. `None` if the chains end before their autocorrelation does, which makes `size` too high.
    pub lags: Option<usize>,
}

impl SplitChains {
    /// `values` holds one chain after another. `None` if they have fewer than four draws each.
    pub fn of(values: &[f64], chains: usize) -> Option<Self> {
        let draws = values.len() / chains;
        let length = draws / 2;
        let halves = values.chunks(draws).flat_map(|chain| [&chain[..length], &chain[draws - length..]]);
        (length >= 2).then(|| Self { values: halves.collect::<Vec<_>>().concat(), length })
    }

    /// One half after another.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub fn half_means(&self) -> Vec<f64> {
        self.values.chunks(self.length).map(|half| mean_and_variance(half).0).collect()
    }

    /// The rank-normalised R-hat, of the bulk or of the tails, whichever is worse; and the bulk's normal scores.
    /// R-hat is NaN if no value differs from another.
    pub fn rank_normalized(&self) -> (f64, Self) {
        let mut sorted: Vec<(f64, usize)> = self.values.iter().copied().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        join_rounded(&mut sorted);
        let mut quantiles = vec![f64::NAN; 2 * sorted.len()];
        let bulk = self.normal_scores(&sorted, &mut quantiles);
        let median = (sorted[sorted.len() / 2 - 1].0 + sorted[sorted.len() / 2].0) / 2.0;
        sorted[..self.values.len() / 2].reverse();
        for (value, _) in &mut sorted {
            *value = (*value - median).abs();
        }
        // Two sorted runs, which a stable sort only merges.
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        (bulk.rhat().max(self.normal_scores(&sorted, &mut quantiles).rhat()), bulk)
    }

    /// Replaces each value with the normal quantile of its rank. Equal values share their mean rank.
    /// `quantiles` holds those found so far, for each rank and half rank, and otherwise NaN.
    fn normal_scores(&self, sorted: &[(f64, usize)], quantiles: &mut [f64]) -> Self {
        let mut values = vec![0.0; sorted.len()];
        let mut below = 0;
        for equals in sorted.chunk_by(|a, b| a.0 == b.0) {
            let rank = below as f64 + (equals.len() + 1) as f64 / 2.0;
            let score = &mut quantiles[2 * below + equals.len()];
            if score.is_nan() {
                *score = Normal::standard().inverse_cdf((rank - 0.375) / (sorted.len() as f64 + 0.25));
            }
            for &(_, index) in equals {
                values[index] = *score;
            }
            below += equals.len();
        }
        Self { values, length: self.length }
    }

    /// W, the mean variance within a half, and var⁺, the estimate of the marginal variance.
    fn variances(&self) -> (f64, f64) {
        let (means, variances): (Vec<f64>, Vec<f64>) = self.values.chunks(self.length).map(mean_and_variance).unzip();
        let within = mean_and_variance(&variances).0;
        (within, within * (1.0 - 1.0 / self.length as f64) + mean_and_variance(&means).1)
    }

    fn rhat(&self) -> f64 {
        let (within, total) = self.variances();
        (total / within).sqrt()
    }

    /// The number of draws over their autocorrelation time, by Geyer's initial monotone sequence (1992).
    pub fn effective_size(&self) -> EffectiveSize {
        let draws = self.values.len() as f64;
        let (within, total) = self.variances();
        if total == 0.0 {
            return EffectiveSize { size: draws, lags: Some(0) };
        }
        let covariances = self.autocovariances();
        let correlation = |lag: usize| if lag == 0 { 1.0 } else { 1.0 - (within - covariances[lag]) / total };
        let pair = |lag: usize| correlation(lag) + correlation(lag + 1);
        let mut lag = 0;
        let mut lowest = f64::INFINITY;
        let mut time = -1.0;
        while lag + 4 < self.length && pair(lag) > 0.0 {
            lowest = lowest.min(pair(lag));
            time += 2.0 * lowest;
            lag += 2;
        }
        time += if pair(lag) >= 0.0 { correlation(lag) } else { correlation(lag).max(0.0) };
        EffectiveSize { size: draws / time.max(1.0 / draws.log10()), lags: (pair(lag) <= 0.0).then_some(lag) }
    }

    /// The autocovariance at each lag, averaged over the halves. One complex FFT serves two real halves.
    fn autocovariances(&self) -> Vec<f64> {
        let size = (2 * self.length).next_power_of_two();
        let transform = Radix4::new(size, FftDirection::Forward);
        let [mut power, mut signal, mut scratch] =
            [size, size, transform.get_inplace_scratch_len()].map(|size| vec![Complex::<f64>::ZERO; size]);
        for (first, second) in self.values.chunks(2 * self.length).map(|chain| chain.split_at(self.length)) {
            let mean = Complex::new(mean_and_variance(first).0, mean_and_variance(second).0);
            signal.clear();
            signal.extend(first.iter().zip(second).map(|(&a, &b)| Complex::new(a, b) - mean));
            signal.resize(size, Complex::ZERO);
            transform.process_with_scratch(&mut signal, &mut scratch);
            for (power, amplitude) in power.iter_mut().zip(&signal) {
                power.re += amplitude.norm_sqr();
            }
        }
        // The power is real, so its forward and inverse transforms have the same real part.
        transform.process_with_scratch(&mut power, &mut scratch);
        power[..self.length].iter().map(|sum| sum.re / size as f64 / self.values.len() as f64).collect()
    }
}

/// Makes values equal if they differ only by rounding, as the energies of mirror images do in a model of bits. Their
/// ranks would otherwise tell the images apart.
fn join_rounded(sorted: &mut [(f64, usize)]) {
    let [lowest, highest] = [sorted[0].0, sorted[sorted.len() - 1].0];
    let rounding = (1e-11 * (highest - lowest)).max(1e-13 * lowest.abs().max(highest.abs()));
    for index in 1..sorted.len() {
        if sorted[index].0 - sorted[index - 1].0 < rounding {
            sorted[index].0 = sorted[index - 1].0;
        }
    }
}

/// Sums are taken about the first value, so that equal values have no variance at all.
pub fn mean_and_variance(values: &[f64]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = values[0] + sum_of(values, |value| value - values[0]) / count;
    (mean, sum_of(values, |value| (value - mean).powi(2)) / (count - 1.0))
}

/// Eight running sums do not wait for one another, as the terms of a single sum do.
fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let mut sums = [0.0; 8];
    let (chunks, rest) = values.as_chunks::<8>();
    for chunk in chunks {
        for (sum, &value) in sums.iter_mut().zip(chunk) {
            *sum += term(value);
        }
    }
    sums.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are ArviZ 0.23's, for a slow series, one with ties whose chains lie apart, and one that alternates.
    /// They are given to twelve places, and the FFT of a thousand values loses about three.
    #[test]
    fn rhat_and_effective_sizes_agree_with_arviz() {
        let cases = [
            ((4, 501, 0.9, 0.0), [1.020311313785, 125.608428926210, 124.826788281400]),
            ((3, 40, 0.0, 2.0), [1.328815038737, 9.192044742355, 9.103522144059]),
            ((2, 9, -0.5, 0.0), [1.217194427661, 19.265919722495, 19.265919722495]),
        ];
        for ((chains, draws, autocorrelation, shift), expected) in cases {
            let mut state = 1u64;
            let mut values = Vec::new();
            for chain in 0..chains {
                let mut value = 0.0;
                for _ in 0..draws {
                    state = state * 48_271 % 2_147_483_647;
                    value = autocorrelation * value + (state % 7) as f64 - 3.0;
                    values.push(value + shift * chain as f64);
                }
            }
            let halves = SplitChains::of(&values, chains).unwrap();
            let (rhat, bulk) = halves.rank_normalized();
            let found = [rhat, bulk.effective_size().size, halves.effective_size().size];
            assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9), "{found:?}");
        }
    }
}
