//! Evaluates indices, comparisons, loops and functions, whose results may depend on the units.
//!
//! An expression is first compiled, which resolves its names once, and then run. Running it unrolls its loops into
//! the nodes of one [`Formula`](ebmc_core::graph::formula::Formula) that all the statements share.

mod calls;
mod code;
mod compile;
mod draft;
mod finish;
mod host;
mod index;
mod item;
mod loops;
mod machine;
mod operators;
mod progress;
mod reach;
mod run;
mod slips;
mod statements;

pub use code::{Function, Reduction};
pub use draft::Draft;
pub use finish::{Needs, finish};
pub use host::Host;
pub use operators::combine;
pub use statements::{add_family, evaluate};
