//! The library's errors as Python's.

use pyo3::PyErr;

pyo3::import_exception!(ebmc._errors, Error);

pub fn raised(error: ebmc::Error) -> PyErr {
    Error::new_err(error.to_string())
}
