//! Adds up the means and the covariances of the statistics, over one run of the chains.

use ebmc_core::graph::formula::WeightId;
use ebmc_engine::formula::{Evaluator, Lanes, Statistics};
use ebmc_engine::{VALUE_LANES, Vector};

use crate::learn::formulas::{Covariance, LinearEnergy};

/// The most blocks that a kernel runs at once.
const OPEN_BLOCKS: usize = 4;

pub struct Tally<'t> {
    pub parameters: usize,
    pub statistics: &'t Statistics<'t>,
    /// Each block's share of its condition's weight.
    pub weights: Vec<f64>,
    /// The draws of each chain.
    pub count: usize,
    /// One draw in this many goes into the covariances.
    pub stride: Option<usize>,
}

pub struct Totals {
    evaluator: Evaluator,
    statistics: Vec<Lanes>,
    /// Σ w ⟨f⟩ in each lane.
    pub means: Vec<Lanes>,
    /// For the conditions of positive weight, and for the others.
    pub covariances: [Option<Covariance>; 2],
    /// For each block that is running: the statistics of its first state, and the sum of the differences from those.
    open: [Vec<[f64; 2]>; OPEN_BLOCKS],
    differences: Vec<(WeightId, f64)>,
}

impl Tally<'_> {
    pub fn zeros(&self, evaluator: Evaluator) -> Totals {
        Totals {
            evaluator,
            statistics: vec![Lanes::ZERO; self.parameters + LinearEnergy::EXTRA],
            means: vec![Lanes::ZERO; self.parameters],
            covariances: [None, None],
            open: Default::default(),
            differences: Vec::new(),
        }
    }

    pub fn add(&self, totals: &mut Totals, [draw, block]: [usize; 2], values: &[Vector]) {
        let Totals { evaluator, statistics, means, covariances, open, differences } = totals;
        let weight = self.weights[block];
        evaluator.statistics(self.statistics, values, statistics);
        for (mean, &statistic) in means.iter_mut().zip(statistics.iter()) {
            *mean += statistic * (weight / self.count as f64);
        }
        let Some(stride) = self.stride.filter(|&stride| draw.is_multiple_of(stride)) else { return };
        let covariance = covariances[usize::from(weight < 0.0)].get_or_insert_with(|| Covariance::zeros(means.len()));
        let open = &mut open[block % OPEN_BLOCKS];
        if draw == 0 {
            *open = statistics[..means.len()].iter().map(|lanes| [lanes.0[0], 0.0]).collect();
        }
        let states = (VALUE_LANES * self.count.div_ceil(stride)) as f64;
        for lane in 0..VALUE_LANES {
            differences.clear();
            for (([first, sum], lanes), index) in open.iter_mut().zip(statistics.iter()).zip(0..) {
                let difference = lanes.0[lane] - *first;
                if difference.abs() > 1e-12 * first.abs() {
                    *sum += difference;
                    differences.push((index, difference));
                }
            }
            covariance.add(weight.abs() / states, differences);
        }
        if draw + stride >= self.count {
            let mean = open.iter().zip(0..).map(|([_, sum], index)| (index, sum / states));
            covariance.add(-weight.abs(), &Vec::from_iter(mean.filter(|entry| entry.1 != 0.0)));
        }
    }
}
