//! An array of a step. Its elements are produced as they are written, so a large one is never copied.

use std::io::{self, Write};

use ebmc_core::graph::Graph;
use ebmc_language::formats::npy;

pub struct LazyArray<'r> {
    /// Its file is `NAME.npy`.
    pub name: String,
    pub shape: Vec<usize>,
    pub elements: LazyElements<'r>,
}

type Iter<'r, T> = Box<dyn Iterator<Item = T> + 'r>;

/// In row-major order.
pub enum LazyElements<'r> {
    I8(Iter<'r, i8>),
    I16(Iter<'r, i16>),
    I32(Iter<'r, i32>),
    I64(Iter<'r, i64>),
    F32(Iter<'r, f32>),
    F64(Iter<'r, f64>),
}

impl<'r> LazyArray<'r> {
    pub fn new(name: &str, shape: &[usize], elements: LazyElements<'r>) -> Self {
        Self { name: name.into(), shape: shape.into(), elements }
    }

    pub fn of_f64(name: &str, shape: &[usize], values: impl Iterator<Item = f64> + 'r) -> Self {
        Self::new(name, shape, LazyElements::F64(Box::new(values)))
    }

    /// Whole values of units, in the narrowest type that holds every one that they could take.
    pub fn of_states(name: &str, shape: &[usize], graph: &Graph, values: impl Iterator<Item = f64> + 'r) -> Self {
        let elements = match graph.value_bytes() {
            1 => LazyElements::I8(Box::new(values.map(|value| value as i8))),
            2 => LazyElements::I16(Box::new(values.map(|value| value as i16))),
            _ => LazyElements::I32(Box::new(values.map(|value| value as i32))),
        };
        Self::new(name, shape, elements)
    }

    pub fn write_npy(self, out: &mut dyn Write) -> io::Result<()> {
        match self.elements {
            LazyElements::I8(values) => npy::write(out, &self.shape, values),
            LazyElements::I16(values) => npy::write(out, &self.shape, values),
            LazyElements::I32(values) => npy::write(out, &self.shape, values),
            LazyElements::I64(values) => npy::write(out, &self.shape, values),
            LazyElements::F32(values) => npy::write(out, &self.shape, values),
            LazyElements::F64(values) => npy::write(out, &self.shape, values),
        }
    }
}
