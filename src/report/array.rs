//! An array of a step. Its elements are produced as they are written, so a large one is never copied.

use std::io::{self, Write};

use crate::formats::npy;

pub struct Array<'r> {
    /// Its file is `NAME.npy`.
    pub name: String,
    pub shape: Vec<usize>,
    pub elements: Elements<'r>,
}

type Iter<'r, T> = Box<dyn Iterator<Item = T> + 'r>;

/// In row-major order.
pub enum Elements<'r> {
    I8(Iter<'r, i8>),
    I16(Iter<'r, i16>),
    I32(Iter<'r, i32>),
    I64(Iter<'r, i64>),
    F32(Iter<'r, f32>),
    F64(Iter<'r, f64>),
}

impl<'r> Array<'r> {
    pub fn new(name: &str, shape: &[usize], elements: Elements<'r>) -> Self {
        Self { name: name.into(), shape: shape.into(), elements }
    }

    pub fn of_f64(name: &str, shape: &[usize], values: impl Iterator<Item = f64> + 'r) -> Self {
        Self::new(name, shape, Elements::F64(Box::new(values)))
    }

    pub fn write_npy(self, out: &mut dyn Write) -> io::Result<()> {
        match self.elements {
            Elements::I8(values) => npy::write(out, &self.shape, values),
            Elements::I16(values) => npy::write(out, &self.shape, values),
            Elements::I32(values) => npy::write(out, &self.shape, values),
            Elements::I64(values) => npy::write(out, &self.shape, values),
            Elements::F32(values) => npy::write(out, &self.shape, values),
            Elements::F64(values) => npy::write(out, &self.shape, values),
        }
    }
}
