//! Each unit's row of weights, and the sum that turns it into the unit's gap in every chain.

use ebmc_core::model::{Adjacency, BitForm};
use ebmc_core::rows::{Rows, RowsView};
use fearless_simd::{f32x16, prelude::*};

use super::chains::{GapSource, Word};
use super::weight::Weight;
use crate::scale::Scale;

pub struct WeightRows<W> {
    linear: Vec<W>,
    couplings: Couplings<Rows<(u32, W)>, Vec<W>>,
}

#[derive(Clone, Copy)]
enum Couplings<Sparse, Matrix> {
    Sparse(Sparse),
    /// units x units
    Matrix(Matrix),
}

impl<W: Weight> WeightRows<W> {
    pub fn new(form: &BitForm, is_sparse: bool, scale: &Scale) -> Self {
        let convert = |energy| W::of(scale.apply(energy));
        let units = form.units();
        let couplings = if is_sparse {
            let entry = |neighbour, coupling| (neighbour, convert(coupling));
            Couplings::Sparse(Adjacency::new(units, |visit| form.for_each_edge(visit), entry).into_rows())
        } else {
            let mut matrix = vec![W::default(); units * units];
            form.for_each_edge(|i, j, coupling| {
                matrix[i * units + j] = matrix[i * units + j].plus(convert(coupling));
                matrix[j * units + i] = matrix[i * units + j];
            });
            Couplings::Matrix(matrix)
        };
        Self { linear: form.linear.iter().map(|&linear| convert(linear)).collect(), couplings }
    }

    /// `rows` lists each unit's neighbours. They become a matrix if that is nearly full.
    pub fn of_rows(linear: Vec<W>, rows: Rows<(u32, W)>) -> Self {
        let units = linear.len();
        if 5 * rows.entries().len() < 4 * units * units {
            return Self { linear, couplings: Couplings::Sparse(rows) };
        }
        let mut matrix = vec![W::default(); units * units];
        for (unit, weights) in matrix.chunks_mut(units).enumerate() {
            for &(neighbour, weight) in rows.row(unit) {
                weights[neighbour as usize] = weights[neighbour as usize].plus(weight);
            }
        }
        Self { linear, couplings: Couplings::Matrix(matrix) }
    }

    #[inline(always)]
    pub fn view(&self) -> WeightRowsView<'_, W> {
        let couplings = match &self.couplings {
            Couplings::Sparse(rows) => Couplings::Sparse(rows.view()),
            Couplings::Matrix(matrix) => Couplings::Matrix(matrix.as_slice()),
        };
        WeightRowsView { linear: &self.linear, couplings }
    }
}

/// A borrowed [`WeightRows`], which a hot loop can keep in registers.
#[derive(Clone, Copy)]
pub struct WeightRowsView<'t, W> {
    linear: &'t [W],
    couplings: Couplings<RowsView<'t, (u32, W)>, &'t [W]>,
}

impl<W: Weight, const V: usize> GapSource<V> for WeightRowsView<'_, W> {
    #[inline(always)]
    fn gaps<S: Simd>(&mut self, simd: S, unit: usize, states: &[Word<V>]) -> [f32x16<S>; V] {
        W::gaps(simd, self.sums(simd, unit, states))
    }
}

impl<W: Weight> WeightRowsView<'_, W> {
    #[inline(always)]
    pub fn sums<S: Simd, const V: usize>(self, simd: S, unit: usize, states: &[Word<V>]) -> W::GapSums<S, V> {
        let mut sums = self.linear[unit].start::<S, V>(simd);
        self.for_each(
            unit,
            states,
            #[inline(always)]
            |coupling, on| coupling.add_to(simd, &mut sums, on),
        );
        sums
    }

    /// Visits a unit's neighbours, with the coupling to each and its state.
    #[inline(always)]
    fn for_each<T>(self, unit: usize, states: &[T], mut visit: impl FnMut(W, &T)) {
        match self.couplings {
            Couplings::Sparse(rows) => {
                for &(neighbour, coupling) in rows.row(unit) {
                    visit(coupling, &states[neighbour as usize]);
                }
            }
            Couplings::Matrix(matrix) => {
                for (&coupling, state) in matrix[unit * states.len()..][..states.len()].iter().zip(states) {
                    visit(coupling, state);
                }
            }
        }
    }
}
