//! Arrays and weights, to and from NumPy.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ebmc::{Array, Elements};
use numpy::{Element, IntoPyArray, PyArrayMethods, PyReadonlyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::errors::raised;

pub type NumpyArrays<'py> = BTreeMap<String, Bound<'py, PyAny>>;

/// NumPy takes over each array's memory, so nothing is copied.
pub fn to_numpy(py: Python<'_>, arrays: BTreeMap<String, Array>) -> PyResult<NumpyArrays<'_>> {
    fn moved<T: Element>(py: Python<'_>, values: Vec<T>, shape: Vec<usize>) -> PyResult<Bound<'_, PyAny>> {
        Ok(values.into_pyarray(py).reshape(shape)?.into_any())
    }
    let array = |Array { shape, elements }| match elements {
        Elements::I8(values) => moved(py, values, shape),
        Elements::I16(values) => moved(py, values, shape),
        Elements::I32(values) => moved(py, values, shape),
        Elements::I64(values) => moved(py, values, shape),
        Elements::F32(values) => moved(py, values, shape),
        Elements::F64(values) => moved(py, values, shape),
        _ => Err(PyTypeError::new_err("an array has a type that this package does not know")),
    };
    arrays.into_iter().map(|(name, values)| Ok((name, array(values)?))).collect()
}

#[derive(FromPyObject)]
pub enum Flat<'py> {
    Indices(PyReadonlyArray1<'py, i32>),
    Reals(PyReadonlyArray1<'py, f64>),
}

/// Each array's shape and elements, and the metadata.
#[derive(FromPyObject)]
pub struct GivenWeights<'py>(BTreeMap<String, (Vec<usize>, Flat<'py>)>, String);

impl GivenWeights<'_> {
    pub fn into_weights(self) -> PyResult<ebmc::Weights> {
        let array = |(name, (shape, flat))| {
            let elements = match flat {
                Flat::Indices(values) => Elements::I32(values.as_slice()?.into()),
                Flat::Reals(values) => Elements::F64(values.as_slice()?.into()),
            };
            Ok((name, Array { shape, elements }))
        };
        let mut weights = ebmc::Weights::default();
        weights.arrays = self.0.into_iter().map(array).collect::<PyResult<_>>()?;
        weights.metadata = self.1;
        Ok(weights)
    }
}

pub fn weights_to_numpy(py: Python<'_>, weights: ebmc::Weights) -> PyResult<(NumpyArrays<'_>, String)> {
    Ok((to_numpy(py, weights.arrays)?, weights.metadata))
}

#[pyfunction]
pub fn load_weights(py: Python<'_>, path: PathBuf) -> PyResult<(NumpyArrays<'_>, String)> {
    weights_to_numpy(py, py.detach(|| ebmc::Weights::open(path)).map_err(raised)?)
}

#[pyfunction]
pub fn save_weights(py: Python, weights: GivenWeights, path: PathBuf) -> PyResult<()> {
    let weights = weights.into_weights()?;
    py.detach(|| weights.save(path)).map_err(raised)
}
