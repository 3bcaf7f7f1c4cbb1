//! Dense matrix products and what goes with them, for batches of f32 states in learning and AIS.
//!
//! Work is split among threads by rows, or by strips of 64 columns. Each sum adds its terms in the same order on any
//! number of threads.

mod activate;
mod bits;
mod classes;
mod columns;
mod draw;
mod lateral;
mod matrix;
mod normalise;
mod optimizer;
mod product;
mod sparse;
mod transpose;

use std::ops::Range;

use rayon::prelude::*;

pub use activate::Activation;
pub use classes::ClassBatch;
pub use draw::{RowRngs, draw_unit};
pub use lateral::LateralFields;
pub use matrix::Matrix;
pub use optimizer::{OptimizerState, StepSettings};
pub use sparse::SparseMatrix;

use super::SimdLevel;

/// The least work, in CPU cycles, that pays for waking another thread.
const MIN_PARALLEL_CYCLES: usize = 40_000;

#[derive(Clone, Copy, Debug)]
pub struct BatchContext {
    pub simd: SimdLevel,
    /// False where the caller already keeps every thread busy.
    pub is_threaded: bool,
}

impl BatchContext {
    pub fn single_threaded(self) -> Self {
        Self { is_threaded: false, ..self }
    }

    fn threads(self) -> usize {
        if self.is_threaded { rayon::current_num_threads() } else { 1 }
    }

    /// Splits each batch, given by its number of rows, into one range for each thread that is worth using.
    pub fn split_rows<const N: usize>(self, batches: [usize; N], row_cycles: f64) -> Vec<[Range<usize>; N]> {
        const MIN_ROWS: usize = 8;
        let rows = batches.into_iter().min().unwrap_or(0);
        let max_threads = ((rows as f64 * row_cycles) as usize / MIN_PARALLEL_CYCLES).min(rows / MIN_ROWS).max(1);
        let count = self.threads().min(max_threads);
        (0..count).map(|part| batches.map(|rows| part * rows / count..(part + 1) * rows / count)).collect()
    }

    /// `cycles` is the rough cost of all the parts together.
    fn for_each<T: Send>(self, cycles: usize, parts: impl Iterator<Item = T>, work: impl Fn(T) + Sync + Send) {
        if cycles > MIN_PARALLEL_CYCLES && self.threads() > 1 {
            parts.collect::<Vec<T>>().into_par_iter().with_max_len(1).for_each(work);
        } else {
            parts.for_each(work);
        }
    }
}

#[cfg(test)]
mod tests {
    use ebmc_core::graph::UnitKind;
    use ebmc_core::random::Key;
    use rand::RngExt;

    use super::*;
    use crate::Vector;

    fn every_level() -> impl Iterator<Item = BatchContext> {
        SimdLevel::available().into_iter().map(|simd| BatchContext { simd, is_threaded: true })
    }

    /// Entries are -1, 0 or 1, so that every sum is exact.
    fn small_integers(rows: usize, columns: usize, index: usize) -> Matrix {
        let mut stream = Key::from_seed(1).stream(index);
        Matrix::from_values(rows, columns, (0..rows * columns).map(|_| stream.random_range(-1..=1) as f32))
    }

    #[test]
    fn products_match_plain_sums_at_every_size() {
        for (context, (rows, inner, columns)) in every_level()
            .flat_map(|context| [(1, 1, 1), (17, 65, 63), (70, 15, 129), (33, 130, 200)].map(|shape| (context, shape)))
        {
            let a = small_integers(rows, inner, 0);
            let b = small_integers(inner, columns, 1);
            let expected = |row, column| (0..inner).map(|k| a.get(row, k) * b.get(k, column)).sum::<f32>();
            let mut product = Matrix::zeros(rows, columns);
            context.add_product(&context.to_sparse(&a), &b, &mut product);
            assert!((0..rows).all(|row| (0..columns).all(|column| product.get(row, column) == expected(row, column))));

            let mut transposed = Matrix::zeros(inner, rows);
            let mut again = Matrix::zeros(rows, columns);
            context.transpose(&a, &mut transposed);
            context.add_product(&context.to_sparse(&transposed).transposed(-2.0), &b, &mut again);
            assert!(again.values().zip(product.values()).all(|(again, product)| again == -2.0 * product));

            let squares = |row| (0..inner).map(|k| f64::from(a.get(row, k).powi(2))).sum::<f64>();
            assert_eq!(context.row_dots(&a, &a), (0..rows).map(squares).collect::<Vec<_>>());
        }
    }

    #[test]
    fn columns_survive_the_lanes_and_have_plain_dot_products() {
        for context in every_level() {
            for (rows, columns) in [(1, 2), (17, 65), (70, 15), (130, 130)] {
                let parts = [small_integers(rows, columns, 0), small_integers(3, columns, 1)];
                let matrix = Matrix::stacked(&[&parts[0], &parts[1]]);
                assert!(matrix.values().eq(parts.iter().flat_map(Matrix::values)));

                let mut blocks = vec![vec![Vector::ZERO]; matrix.rows().div_ceil(16)];
                context.append_columns(&matrix, &mut blocks);
                assert_eq!(blocks[rows / 16][columns].0[rows % 16], matrix.get(rows, columns - 1));
                let mut again = Matrix::zeros(matrix.rows(), columns);
                context.set_columns(&mut again, &blocks, 1);
                assert!(again.values().eq(matrix.values()));

                let pairs: Vec<[usize; 2]> = (0..columns).map(|i| [i, (3 * i + 1) % columns]).collect();
                let mut dots = Matrix::zeros(1, columns);
                context.add_column_dots(-2.0, &matrix, &pairs, &mut dots);
                let plain = |&[i, j]: &[usize; 2]| -> f32 {
                    (0..matrix.rows()).map(|row| -2.0 * matrix.get(row, i) * matrix.get(row, j)).sum()
                };
                assert!(dots.values().eq(pairs.iter().map(plain)));
            }
        }
    }

    /// A mean is at most 1 in size and takes a few f32 operations, each rounded by up to 1.2e-7.
    #[test]
    fn means_are_within_a_millionth() {
        let fields = Matrix::from_values(1, 4001, (-2000..=2000).map(|step| step as f32 * 0.0503));
        for (context, kind) in
            every_level().flat_map(|context| [(context, UnitKind::Spin), (context, UnitKind::Binary)])
        {
            let mut means = fields.clone();
            context.activate(Activation::of_kind(kind), &mut means);
            let exact = |field: f32| kind.low() + kind.span() / (1.0 + (-kind.span() * f64::from(field)).exp());
            assert!(
                means.values().zip(fields.values()).all(|(mean, field)| (f64::from(mean) - exact(field)).abs() < 1e-6)
            );
        }
    }
}
