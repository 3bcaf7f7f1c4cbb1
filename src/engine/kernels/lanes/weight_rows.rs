//! Each unit's row of weights, and the sum that turns it into the unit's gap in every chain.

use ebmc_core::model::{Adjacency, BitForm};
use ebmc_core::rows::RowsView;
use fearless_simd::{f32x16, prelude::*};

use super::chains::{GapSource, Word};
use super::weight::Weight;

pub struct WeightRows<W> {
    linear: Vec<W>,
    couplings: Couplings<Adjacency<(u32, W)>, Vec<W>>,
}

#[derive(Clone, Copy)]
enum Couplings<Sparse, Matrix> {
    Sparse(Sparse),
    /// units x units
    Matrix(Matrix),
}

impl<W: Copy + Default> WeightRows<W> {
    pub fn new(form: &BitForm, is_sparse: bool, convert: impl Fn(f64) -> W, add: fn(W, W) -> W) -> Self {
        let units = form.units();
        let couplings = if is_sparse {
            let entry = |neighbour, coupling| (neighbour, convert(coupling));
            Couplings::Sparse(Adjacency::new(units, |visit| form.for_each_edge(visit), entry))
        } else {
            let mut matrix = vec![W::default(); units * units];
            form.for_each_edge(|i, j, coupling| {
                matrix[i * units + j] = add(matrix[i * units + j], convert(coupling));
                matrix[j * units + i] = matrix[i * units + j];
            });
            Couplings::Matrix(matrix)
        };
        Self { linear: form.linear.iter().map(|&linear| convert(linear)).collect(), couplings }
    }

    #[inline(always)]
    pub fn view(&self) -> WeightRowsView<'_, W> {
        let couplings = match &self.couplings {
            Couplings::Sparse(rows) => Couplings::Sparse(rows.rows()),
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
        let mut sums = self.linear[unit].start::<S, V>(simd);
        self.for_each(
            unit,
            states,
            #[inline(always)]
            |coupling, on| coupling.add_to(simd, &mut sums, on),
        );
        W::gaps(simd, sums)
    }
}

impl<W: Copy> WeightRowsView<'_, W> {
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
