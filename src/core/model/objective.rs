//! The energy as solvers take it: Σ value x_i x_j + Σ value x_i + constant, to be minimised, over units of one type.

use super::{PairModel, Recoding};
use crate::data::{EdgeList, Vartype};
use crate::graph::UnitKind;

impl PairModel {
    /// The QUBO or Ising coefficients and the constant, for a model of spins and bits.
    /// Every unit has an entry on the diagonal.
    pub fn objective(&self, vartype: Vartype) -> EdgeList {
        let wanted = UnitKind::from(vartype);
        let recodings: Vec<Recoding> = self.graph.kinds().map(|kind| Recoding::new(kind, wanted)).collect();
        let shifts: Vec<f64> = recodings.iter().map(|recoding| recoding.shift).collect();
        // Adding to 0.0, here and below, turns -0 into 0.
        let linear =
            self.fields(&shifts).into_iter().zip(&recodings).map(|(field, recoding)| 0.0 - field * recoding.slope);
        let mut list = EdgeList {
            nodes: recodings.len(),
            vartype: Some(vartype),
            diagonal: (0..).zip(linear).collect(),
            constant: self.energy_of(&shifts) + 0.0,
            ..EdgeList::default()
        };
        self.for_each_edge(|i, j, weight| {
            if weight != 0.0 {
                let pair = [i.min(j) as u32, i.max(j) as u32];
                list.push(pair, -weight * recodings[i].slope * recodings[j].slope);
            }
        });
        if list.pairs.is_sorted_by(|a, b| a < b) {
            return list;
        }
        let mut edges: Vec<_> =
            std::mem::take(&mut list.pairs).into_iter().zip(std::mem::take(&mut list.values)).collect();
        edges.sort_by_key(|&(pair, _)| pair);
        for same in edges.chunk_by(|a, b| a.0 == b.0) {
            let sum: f64 = same.iter().map(|(_, value)| value).sum();
            if sum != 0.0 {
                list.push(same[0].0, sum);
            }
        }
        list
    }
}
