//! An array in memory.

use crate::report::array::{LazyArray, LazyElements};

/// An array of any number of axes.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub shape: Vec<usize>,
    pub elements: Elements,
}

/// An array's elements, in row-major order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Elements {
    I8(Vec<i8>),
    I16(Vec<i16>),
    I32(Vec<i32>),
    I64(Vec<i64>),
    F32(Vec<f32>),
    F64(Vec<f64>),
}

impl Array {
    pub(super) fn collect(LazyArray { shape, elements, .. }: LazyArray) -> Self {
        fn exactly<T>(count: usize, values: impl Iterator<Item = T>) -> Vec<T> {
            let mut all = Vec::with_capacity(count);
            all.extend(values);
            all
        }
        let count = shape.iter().product();
        let elements = match elements {
            LazyElements::I8(values) => Elements::I8(exactly(count, values)),
            LazyElements::I16(values) => Elements::I16(exactly(count, values)),
            LazyElements::I32(values) => Elements::I32(exactly(count, values)),
            LazyElements::I64(values) => Elements::I64(exactly(count, values)),
            LazyElements::F32(values) => Elements::F32(exactly(count, values)),
            LazyElements::F64(values) => Elements::F64(exactly(count, values)),
        };
        Self { shape, elements }
    }

    pub(super) fn to_f64(&self) -> Vec<f64> {
        fn widened<T: Copy + Into<f64>>(values: &[T]) -> Vec<f64> {
            values.iter().map(|&value| value.into()).collect()
        }
        match &self.elements {
            Elements::I8(values) => widened(values),
            Elements::I16(values) => widened(values),
            Elements::I32(values) => widened(values),
            Elements::I64(values) => values.iter().map(|&value| value as f64).collect(),
            Elements::F32(values) => widened(values),
            Elements::F64(values) => values.clone(),
        }
    }
}
