//! The energy as solvers take it: Σ value x_i x_j + Σ value x_i + constant, to be minimised, over units of one type.

use super::PairModel;
use crate::data::{EdgeList, Vartype};
use crate::graph::UnitKind;

impl PairModel {
    /// The QUBO or Ising coefficients and the constant, for a model of spins and bits.
    /// Every unit has an entry on the diagonal.
    pub fn objective(&self, vartype: Vartype) -> EdgeList {
        // Each unit is slope y + shift, where y is of the type wanted.
        let wanted = UnitKind::from(vartype);
        let slope = |kind: UnitKind| kind.span() / wanted.span();
        let affine: Vec<[f64; 2]> = self.graph.kinds().map(|kind| [slope(kind), 1.0 - slope(kind)]).collect();
        let shifts: Vec<f64> = affine.iter().map(|[_, shift]| *shift).collect();
        // Adding to 0.0, here and below, turns -0 into 0.
        let linear = self.fields(&shifts).into_iter().zip(&affine).map(|(field, [slope, _])| 0.0 - field * slope);
        let mut list = EdgeList {
            nodes: affine.len(),
            vartype: Some(vartype),
            diagonal: (0..).zip(linear).collect(),
            constant: self.energy_of(&shifts) + 0.0,
            ..EdgeList::default()
        };
        self.for_each_edge(|i, j, weight| {
            if weight != 0.0 {
                list.push([i.min(j), i.max(j)].map(|unit| unit as u32), -weight * affine[i][0] * affine[j][0]);
            }
        });
        if list.pairs.is_sorted_by(|a, b| a < b) {
            return list;
        }
        let mut edges: Vec<_> =
            std::mem::take(&mut list.pairs).into_iter().zip(std::mem::take(&mut list.values)).collect();
        edges.sort_by_key(|&(pair, _)| pair);
        let sums = edges
            .chunk_by(|a, b| a.0 == b.0)
            .map(|terms| (terms[0].0, terms.iter().map(|(_, value)| value).sum::<f64>()));
        sums.filter(|&(_, value)| value != 0.0).for_each(|(pair, value)| list.push(pair, value));
        list
    }
}
