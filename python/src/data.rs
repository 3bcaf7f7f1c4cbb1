//! Rows and graphs from NumPy.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::errors::raised;

#[pyclass(frozen, module = "ebmc._native")]
pub struct Data(pub ebmc::Data);

#[pymethods]
impl Data {
    /// `chunks` gives the cells in row-major order, a few at a time, so that a large array is not copied whole as f64.
    #[staticmethod]
    fn rows(
        shape: Vec<usize>,
        chunks: Bound<PyIterator>,
        columns: Option<Vec<String>>,
        labels: Option<Vec<String>>,
    ) -> PyResult<Self> {
        let py = chunks.py();
        let mut failure = None;
        let read = |chunk: PyResult<Bound<PyAny>>| -> PyResult<Vec<f64>> {
            py.check_signals()?;
            Ok(chunk?.extract::<PyReadonlyArray1<f64>>()?.as_slice()?.into())
        };
        let values = chunks.map_while(|chunk| read(chunk).map_err(|error| failure = Some(error)).ok()).flatten();
        let rows = ebmc::Data::rows(&shape, values);
        if let Some(failure) = failure {
            return Err(failure);
        }
        let mut rows = rows.map_err(raised)?;
        if let Some(columns) = columns {
            rows = rows.columns(&columns).map_err(raised)?;
        }
        if let Some(labels) = labels {
            rows = rows.labels(&labels).map_err(raised)?;
        }
        Ok(Self(rows))
    }

    #[staticmethod]
    fn graph(
        nodes: usize,
        i: PyReadonlyArray1<usize>,
        j: PyReadonlyArray1<usize>,
        values: PyReadonlyArray1<f64>,
        is_matrix: bool,
    ) -> PyResult<Self> {
        let ends = i.as_slice()?.iter().zip(j.as_slice()?);
        let entries = ends.zip(values.as_slice()?).map(|((&i, &j), &value)| (i, j, value));
        let graph = if is_matrix { ebmc::Data::matrix(nodes, entries) } else { ebmc::Data::graph(nodes, entries) };
        graph.map(Self).map_err(raised)
    }

    fn values<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_iter(py, self.0.values())
    }
}
