//! Kernels for batches of real-valued states, whose weights change between calls: learning and annealed sampling.
//!
//! Threads share out rows, or strips of 64 columns. Each sum takes its terms in one order however they are shared.

mod activate;
mod draw;
mod matrix;
mod nonzero;
mod optimise;
mod product;
mod transpose;

use std::ops::Range;

use rayon::prelude::*;

pub use activate::Activation;
pub use draw::{RowRngs, draw_unit};
pub use matrix::Matrix;
pub use nonzero::Nonzero;
pub use optimise::{Moments, Stride};

use super::SimdLevel;

/// The cycles of work that pay for waking another thread.
const WORTH_SHARING: usize = 40_000;

#[derive(Clone, Copy, Debug)]
pub struct Kernels {
    pub simd: SimdLevel,
    /// False where the caller already keeps every thread busy.
    pub is_threaded: bool,
}

impl Kernels {
    pub fn alone(self) -> Self {
        Self { is_threaded: false, ..self }
    }

    /// Cuts each of some batches into a run of rows for each thread, where `cycles` for each row make that worth while.
    pub fn shares<const N: usize>(self, batches: [usize; N], cycles: f64) -> Vec<[Range<usize>; N]> {
        const FEWEST_ROWS: usize = 8;
        let rows = batches.into_iter().min().unwrap_or(0);
        let most = ((rows as f64 * cycles) as usize / WORTH_SHARING).min(rows / FEWEST_ROWS).max(1);
        let count = if self.is_threaded { rayon::current_num_threads().min(most) } else { 1 };
        (0..count).map(|share| batches.map(|rows| share * rows / count..(share + 1) * rows / count)).collect()
    }

    /// `cycles` is roughly what all the parts cost together.
    fn for_each<T: Send>(self, cycles: usize, parts: impl Iterator<Item = T>, work: impl Fn(T) + Sync + Send) {
        if self.is_threaded && cycles > WORTH_SHARING && rayon::current_num_threads() > 1 {
            parts.collect::<Vec<T>>().into_par_iter().with_max_len(1).for_each(work);
        } else {
            parts.for_each(work);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::graph::UnitKind;
    use crate::random::Key;

    fn every_level() -> impl Iterator<Item = Kernels> {
        SimdLevel::available().into_iter().map(|simd| Kernels { simd, is_threaded: true })
    }

    /// Small whole numbers, a third of them zero, so that every sum is exact.
    fn whole(rows: usize, columns: usize, index: usize) -> Matrix {
        let mut stream = Key::from_seed(1).stream(index);
        Matrix::from_values(rows, columns, (0..rows * columns).map(|_| stream.random_range(-1..=1) as f32))
    }

    #[test]
    fn products_match_plain_sums_at_every_size() {
        for (kernels, (rows, inner, columns)) in every_level()
            .flat_map(|kernels| [(1, 1, 1), (17, 65, 63), (70, 15, 129), (33, 130, 200)].map(|shape| (kernels, shape)))
        {
            let (a, b) = (whole(rows, inner, 0), whole(inner, columns, 1));
            let plain = |row, column| (0..inner).map(|k| a.get(row, k) * b.get(k, column)).sum::<f32>();
            let mut product = Matrix::zeros(rows, columns);
            kernels.add_product(&kernels.nonzero(&a), &b, &mut product);
            assert!((0..rows).all(|row| (0..columns).all(|column| product.get(row, column) == plain(row, column))));

            let (mut turned, mut again) = (Matrix::zeros(inner, rows), Matrix::zeros(rows, columns));
            kernels.transpose(&a, &mut turned);
            kernels.add_product(&kernels.nonzero(&turned).transposed(-2.0), &b, &mut again);
            assert!(again.values().zip(product.values()).all(|(again, product)| again == -2.0 * product));

            let squares = |row| (0..inner).map(|k| f64::from(a.get(row, k).powi(2))).sum::<f64>();
            assert_eq!(kernels.row_dots(&a, &a), (0..rows).map(squares).collect::<Vec<_>>());
        }
    }

    #[test]
    fn means_are_within_a_millionth() {
        let fields = Matrix::from_values(1, 4001, (-2000..=2000).map(|step| step as f32 * 0.0503));
        for (kernels, kind) in
            every_level().flat_map(|kernels| [(kernels, UnitKind::Spin), (kernels, UnitKind::Binary)])
        {
            let mut means = fields.clone();
            kernels.activate(Activation::plain(kind), &mut means);
            let exact = |field: f32| kind.low() + kind.span() / (1.0 + (-kind.span() * f64::from(field)).exp());
            assert!(
                means.values().zip(fields.values()).all(|(mean, field)| (f64::from(mean) - exact(field)).abs() < 1e-6)
            );
        }
    }
}
