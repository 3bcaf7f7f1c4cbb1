//! The first principal components of a layer's values, by subspace iteration on one batch after another.

use ebmc_core::random::Key;
use ebmc_engine::batch::{BatchContext, Matrix};
use nalgebra::DMatrix;
use rand::RngExt;

/// Added to every variance, so that the axes stay defined when the values span fewer.
const RIDGE: f32 = 1e-6;

pub struct PrincipalComponents {
    /// A moving average of each axis times the covariance. The rest follows from it.
    pub products: Matrix,
    /// Orthonormal rows.
    pub axes: Matrix,
    /// Along each axis. They fall, once the iteration has settled.
    pub variances: Vec<f32>,
}

impl PrincipalComponents {
    pub fn new(count: usize, width: usize) -> Self {
        let count = count.min(width);
        let mut stream = Key::from_seed(0).stream(0);
        let products = Matrix::zeros(count, width).map(|_| RIDGE * stream.random_range(-1.0..1.0));
        let mut components = Self { axes: products.clone(), products, variances: Vec::new() };
        components.find_axes();
        components
    }

    /// Takes one step of the iteration, in which these rows have this share. They are deviations from the mean.
    pub fn add(&mut self, deviations: &Matrix, share: f32, context: BatchContext) {
        let projections = self.project(deviations, context);
        let mut products = Matrix::zeros(self.axes.rows(), self.axes.columns());
        context.add_product(&context.to_sparse(&projections), deviations, &mut products);
        context.scale_rows(&mut products, &[(deviations.rows() as f32).recip()]);
        context.add_scaled(&mut products, RIDGE, &self.axes);
        context.blend(&mut self.products, share, &products);
        self.find_axes();
    }

    /// axes x rows
    pub fn project(&self, rows: &Matrix, context: BatchContext) -> Matrix {
        let mut projections = Matrix::zeros(self.axes.rows(), rows.rows());
        context.add_product(&context.to_sparse(&self.axes), &context.transposed(rows), &mut projections);
        projections
    }

    /// By Gram-Schmidt, which keeps the sign of each axis. Must be called whenever the products have changed.
    pub fn find_axes(&mut self) {
        let count = self.products.rows();
        let width = self.products.columns();
        let mut axes = DMatrix::from_iterator(width, count, self.products.values().map(f64::from));
        self.variances.clear();
        for index in 0..count {
            let (earlier, mut axis) = axes.columns_range_pair_mut(..index, index);
            for other in earlier.column_iter() {
                axis.axpy(-axis.dot(&other), &other, 1.0);
            }
            self.variances.push(axis.try_normalize_mut(0.0).unwrap_or(0.0) as f32);
        }
        self.axes = Matrix::from_values(count, width, axes.iter().map(|&value| value as f32));
    }
}
