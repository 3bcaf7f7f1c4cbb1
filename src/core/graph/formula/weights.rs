//! The declared weights of a written formula: taking them out as factors, or putting their values in.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::bounds::Bounds;
use super::nodes::{Dependence, Formula, Op, Operand};
use super::operators::Binary;
use crate::data::Dataset;

/// The term θ[position] x statistic. Neither operand depends on a weight.
#[derive(Clone, Copy, Debug)]
pub struct WeightedTerm {
    pub position: Operand,
    pub statistic: Operand,
}

impl Formula {
    /// Splits what is linear in the weights into a part without any, and a term for each use of one.
    ///
    /// A weight's statistic is the derivative by it, so this is differentiation in reverse mode.
    pub fn split(&mut self, root: Operand) -> (Operand, Vec<WeightedTerm>) {
        if !self.is_weighted(root) {
            return (root, Vec::new());
        }
        assert!(self.dependence(root) == Dependence::Linear, "the checker refuses any other energy");
        let mut fixed = Vec::new();
        let mut terms = Vec::new();
        let mut derivatives = BTreeMap::from([(root.node, vec![Operand::constant(root.factor)])]);
        while let Some((node, parts)) = derivatives.pop_last() {
            let derivative = self.sum(&parts);
            let (weighted, mut others): (Vec<Operand>, Vec<Operand>) =
                self.inputs(node).iter().partition(|&&input| self.is_weighted(input));
            let factor = match self.op(node) {
                Op::Weight => {
                    terms.push(WeightedTerm { position: others[0], statistic: derivative });
                    continue;
                }
                Op::Sum => {
                    fixed.extend(others.into_iter().map(|other| self.product(&[derivative, other])));
                    derivative
                }
                Op::Product => {
                    others.push(derivative);
                    self.product(&others)
                }
                _ => self.binary(Binary::Divide, derivative, others[0]),
            };
            for input in weighted {
                derivatives.entry(input.node).or_default().push(factor.scaled(input.factor));
            }
        }
        (self.sum(&fixed), terms)
    }

    /// A copy in which the weights are these numbers. The roots are renumbered to refer to it.
    pub fn with_weights(&self, weights: &[f64], roots: &mut [Operand]) -> Self {
        let table = Arc::new(Dataset::new(weights.iter().copied().collect(), weights.len()));
        let mut copy = Self::default();
        let mut images = vec![Operand::constant(1.0)];
        let image = |operand: &Operand, images: &[Operand]| images[operand.node as usize].scaled(operand.factor);
        for node in self.ids().skip(1) {
            let inputs: Vec<Operand> = self.inputs(node).iter().map(|input| image(input, &images)).collect();
            images.push(match self.op(node) {
                op if !self.is_weighted(Operand::of(node)) => {
                    copy.push(op.clone(), inputs, self.bounds(Operand::of(node)))
                }
                Op::Weight => copy.cell_in_reach(&table, Operand::constant(0.0), inputs[0]),
                Op::Cell(data) => copy.cell_in_reach(data, inputs[0], inputs[1]),
                Op::Sum => copy.sum(&inputs),
                Op::Product => copy.product(&inputs),
                Op::Unary(function) => copy.unary(*function, inputs[0]),
                Op::Binary(function) => copy.binary(*function, inputs[0], inputs[1]),
                Op::Compare(relation, _) => copy.compare(*relation, inputs[0], inputs[1]),
                op @ (Op::LogSumExp | Op::One | Op::Unit(..)) => copy.push(op.clone(), inputs, Bounds::ANY),
            });
        }
        for root in roots {
            *root = image(root, &images);
        }
        copy
    }

    /// A cell at indices that are sure to be in range.
    pub(super) fn cell_in_reach(&mut self, data: &Arc<Dataset>, row: Operand, column: Operand) -> Operand {
        if let Some((row, column)) = row.as_constant().zip(column.as_constant()) {
            return Operand::constant(data.cell(row as usize, column as usize));
        }
        let [rows, columns] = [row, column].map(|index| self.bounds(index).indices());
        let cells = rows.flat_map(|row| columns.clone().map(move |column| data.cell(row, column)));
        let bounds = Bounds::covering(cells, false);
        self.cell(data.clone(), row, column, bounds)
    }
}
