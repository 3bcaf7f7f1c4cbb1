//! Whether Markov chains have mixed.

use super::Estimate;
use super::chain_mean::{ChainMean, MANY_CHAINS};
use super::split_chains::{SplitChains, mean_and_variance};

#[derive(Clone, Copy, Debug)]
pub struct Mixing {
    /// NaN if the quantity never changed.
    pub rhat: f64,
    pub effective_size: f64,
    /// How far the mean moved from the chains' first halves to their second, in standard errors. With many chains, a
    /// move that is too small for R-hat to see can be far larger than the error of the mean. It is 0 for few chains.
    pub drift: f64,
}

impl Mixing {
    pub fn of(values: &[f64], chains: usize) -> Option<Self> {
        let (rhat, scores) = SplitChains::of(values, chains).filter(|_| !values[0].is_nan())?.rank_normalized();
        let draws = scores.values().len() as f64;
        let variance = mean_and_variance(scores.values()).1;
        let stderr = ChainMean::of(scores.values(), chains).estimate.stderr;
        let effective_size =
            if variance == 0.0 { draws } else { (variance / stderr.powi(2)).min(draws * draws.log10()) };
        let moves: Vec<f64> = scores.half_means().chunks(2).map(|halves| halves[1] - halves[0]).collect();
        let Estimate { mean, stderr } = Estimate::of(&moves);
        Some(Self {
            rhat,
            effective_size,
            drift: if chains >= MANY_CHAINS && stderr > 0.0 { mean / stderr } else { 0.0 },
        })
    }

    /// R-hat is pooled as a root mean square, since the largest of many would be large by chance.
    pub fn pooled(parts: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let parts: Vec<Self> = parts.collect::<Option<_>>()?;
        let squares: Vec<f64> = parts.iter().map(|part| part.rhat.powi(2)).filter(|square| !square.is_nan()).collect();
        Some(Self {
            rhat: (squares.iter().sum::<f64>() / squares.len() as f64).sqrt(),
            effective_size: parts.iter().map(|part| part.effective_size).sum(),
            drift: parts.iter().map(|part| part.drift).sum::<f64>() / (parts.len() as f64).sqrt(),
        })
    }
}
