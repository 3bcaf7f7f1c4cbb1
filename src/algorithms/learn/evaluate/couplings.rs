//! One score for each pair of units, for the strength of their coupling.

use ebmc_core::graph::CouplingRanking;
use ebmc_core::model::{PairModel, in_zero_sum_gauge};
use nalgebra::DMatrix;

pub struct CouplingScores {
    /// units x units, and symmetric.
    pub values: DMatrix<f64>,
    /// The pairs that have an edge and are far enough apart, strongest first.
    pub ranked: Vec<[usize; 2]>,
}

impl CouplingScores {
    /// Where a unit is categorical, the score is the Frobenius norm F of the pair's weights in the zero-sum gauge, less
    /// the average product correction F_i· F_·j / F_·· (Dunn, Wahl and Gloor 2008; Ekeberg and others 2013).
    pub fn of(model: &PairModel, ranking: CouplingRanking) -> Self {
        let graph = &model.graph;
        let (weights, _) = in_zero_sum_gauge(model);
        let slots: Vec<_> =
            graph.layers.iter().flat_map(|layer| layer.units().map(|unit| layer.slots_of(unit))).collect();
        let unit_of: Vec<usize> =
            slots.iter().enumerate().flat_map(|(unit, slots)| slots.clone().map(move |_| unit)).collect();
        let mut is_coupled = DMatrix::repeat(slots.len(), slots.len(), false);
        model.for_each_edge(|i, j, _| is_coupled[(unit_of[i.min(j)], unit_of[i.max(j)])] = true);
        let pairs = (0..slots.len()).flat_map(|i| (i + 1..slots.len()).map(move |j| [i, j]));
        let mut ranked: Vec<[usize; 2]> = pairs.filter(|&[i, j]| is_coupled[(i, j)]).collect();
        let is_norm = |[i, j]: [usize; 2]| slots[i].len() * slots[j].len() > 1;
        let mut values = DMatrix::zeros(slots.len(), slots.len());
        let mut norms = vec![(0.0, 0.0); slots.len()];
        for &[i, j] in &ranked {
            let block = weights.view_range(slots[i].clone(), slots[j].clone());
            if !is_norm([i, j]) {
                values[(i, j)] = block[0];
                continue;
            }
            values[(i, j)] = block.norm();
            for unit in [i, j] {
                norms[unit] = (norms[unit].0 + values[(i, j)], norms[unit].1 + 1.0);
            }
        }
        let mean = |(sum, count): (f64, f64)| sum / count;
        let overall = mean(norms.iter().fold((0.0, 0.0), |total, unit| (total.0 + unit.0, total.1 + unit.1)));
        for &[i, j] in ranked.iter().filter(|&&pair| is_norm(pair) && overall > 0.0) {
            values[(i, j)] -= mean(norms[i]) * mean(norms[j]) / overall;
        }
        values.fill_lower_triangle_with_upper_triangle();
        // A negative weight is as strong as a positive one. A negative corrected norm is weak.
        let strength = |[i, j]: [usize; 2]| if is_norm([i, j]) { values[(i, j)] } else { f64::abs(values[(i, j)]) };
        ranked.retain(|&[i, j]| j - i >= ranking.separation || graph.layer_of(i) != graph.layer_of(j));
        ranked.sort_by(|&a, &b| strength(b).total_cmp(&strength(a)));
        Self { values, ranked }
    }
}
