//! A compiler and simulator for energy-based models: Hopfield networks, Boltzmann machines, RBMs and DBMs.
//!
//! Compile a spec, run it, and read the results:
//!
//! ```
//! use ebmc::{Options, Program};
//!
//! let spec = "
//!     units x: spin[4]
//!     connect w = full(x)
//!     learn hebbian on [[1, -1, 1, -1]]
//!     simulate recall = hopfield(start = [[1, -1, 1, 1]])
//! ";
//! let results = Program::compile(spec, &Options::default().seed(7))?.simulate()?;
//! assert_eq!(results.states("recall"), Some(vec![vec![1, -1, 1, -1]]));
//! # Ok::<(), ebmc::Error>(())
//! ```
//!
//! [`Options`] gives a spec its [`Data`] and [`Weights`] from memory. A [`Run`] is any of the other commands, and a
//! [`Monitor`] follows or cancels it.

// Only the command uses some parts, such as an export.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "cli")]
mod cli;
mod driver;
mod facade;
#[cfg(feature = "cli")]
mod lsp;
mod out;
// These two are public only for the laws in `tests`.
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod run;

#[cfg(feature = "cli")]
pub use cli::main as run_command_line;
// For the Python package's command alone.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main_with as run_command_line_with;
pub use facade::{Array, Data, Elements, Error, Monitor, Options, Program, Results, Run, Scan, Weights};
