//! The mean of Markov chains, with its Monte Carlo standard error (MCSE) and confidence interval.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::Estimate;
use super::split_chains::{SplitChains, mean_and_variance};

/// From this many chains on, the spread of their means gives the error to within about an eighth.
pub const MANY_CHAINS: usize = 32;

/// With fewer draws in each chain, the autocorrelation gives too small an error.
const LONG_CHAIN: usize = 100;

#[derive(Clone, Copy, Debug)]
pub struct ChainMean {
    pub estimate: Estimate,
    /// The degrees of freedom of the standard error.
    freedom: f64,
}

impl ChainMean {
    /// `values` holds one chain after another.
    ///
    /// The means of independent chains give an unbiased error at any length, but a noisy one if they are few. So for
    /// few or long chains that outlast their autocorrelation, the error comes from that.
    pub fn of(values: &[f64], chains: usize) -> Self {
        let (mean, variance) = mean_and_variance(values);
        let is_few_or_long = chains < MANY_CHAINS || values.len() / chains >= LONG_CHAIN;
        let halves = if is_few_or_long { SplitChains::of(values, chains) } else { None };
        if let Some(effective) = halves.as_ref().map(SplitChains::effective_size)
            && let Some(lags) = effective.lags
        {
            // A sum over 2M + 1 lags has n / (2M + 1) degrees of freedom (Priestley 1981).
            let freedom = (values.len() - 1) as f64 / (2 * lags + 1) as f64;
            return Self { estimate: Estimate { mean, stderr: (variance / effective.size).sqrt() }, freedom };
        }
        let means = match halves {
            Some(halves) if chains == 1 => halves.half_means(),
            _ => values.chunks(values.len() / chains).map(|chain| mean_and_variance(chain).0).collect(),
        };
        let stderr = (mean_and_variance(&means).1 / means.len() as f64).sqrt();
        Self { estimate: Estimate { mean, stderr }, freedom: (means.len() - 1) as f64 }
    }

    /// The mean of independent means, with the degrees of freedom of Welch and Satterthwaite.
    pub fn pooled(parts: impl ExactSizeIterator<Item = Self> + Clone) -> Self {
        let largest = parts.clone().map(|part| part.estimate.stderr).fold(f64::MIN_POSITIVE, f64::max);
        let variances = parts.clone().map(|part| ((part.estimate.stderr / largest).powi(2), part.freedom));
        let total: f64 = variances.clone().map(|(variance, _)| variance).sum();
        let freedom = total * total / variances.map(|(variance, freedom)| variance * variance / freedom).sum::<f64>();
        Self { estimate: Estimate::pooled(parts.map(|part| part.estimate)), freedom }
    }

    /// The 95% confidence interval, from Student's t. `None` if there is no standard error.
    pub fn interval(self) -> Option<[f64; 2]> {
        let Estimate { mean, stderr } = self.estimate;
        // It is NaN if nothing varied. The quantile has reached the normal one by 10^5.
        let freedom = if self.freedom.is_nan() { 1.0 } else { self.freedom.clamp(1.0, 1e5) };
        let t = StudentsT::new(0.0, 1.0, freedom).expect("it is positive").inverse_cdf(0.975);
        (!stderr.is_nan()).then_some([mean - t * stderr, mean + t * stderr])
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::random::Key;

    /// Stationary AR(1) chains have the mean 0. Over 2,000 tries a coverage of 95% has a standard deviation of 0.5%.
    #[test]
    fn intervals_cover_the_true_mean_for_any_number_and_length_of_chains() {
        const TRIES: usize = 2000;
        let mut rng = Key::from_seed(1).stream(0);
        for (chains, draws, correlation) in [
            (1, 400, 0.5),
            (1, 50, 0.3),
            (4, 8, 0.5),
            (4, 100, 0.8),
            (16, 8, 0.5),
            (64, 1, 0.0),
            (200, 8, 0.3),
            (40, 8, 0.9),
            (32, 100, 0.9),
        ] {
            let mut covers = || {
                let mut values: Vec<f64> = (0..chains * draws).map(|_| rng.sample(StandardNormal)).collect();
                for index in (0..values.len()).filter(|index| index % draws > 0) {
                    values[index] =
                        correlation * values[index - 1] + f64::sqrt(1.0 - correlation * correlation) * values[index];
                }
                ChainMean::of(&values, chains).interval().is_some_and(|[low, high]| low < 0.0 && 0.0 < high)
            };
            let coverage = (0..TRIES).filter(|_| covers()).count() as f64 / TRIES as f64;
            assert!((0.92..0.98).contains(&coverage), "{chains} x {draws} at {correlation}: {coverage}");
        }
    }
}
