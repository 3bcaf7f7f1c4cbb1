//! `ebmc._native`: the public Rust library, for the Python package beside this crate. `_native.pyi` gives its types.

mod arrays;
mod data;
mod errors;
mod program;
mod wait;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{
        arrays::{load_weights, save_weights},
        data::Data,
        program::{Program, Run},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
        py.detach(|| ebmc::run_command_line_with(arguments))
    }
}
