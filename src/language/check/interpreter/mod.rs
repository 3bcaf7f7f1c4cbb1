//! Evaluates every expression: a `param`, an argument, the energy, a constraint or a measure.
//!
//! An expression is first compiled, which resolves its names once, and then run. Running it unrolls its loops into
//! the nodes of the statements' shared formula.
//!
//! A *formula* is whatever stands within an index, a comparison, a logical operator, a loop or a function such as
//! `sum`. There `true` is 1, a distribution is a draw, and an energy term is written out. Elsewhere each keeps its type.

mod arithmetic;
mod blocks;
mod calls;
mod code;
mod compile;
mod elements;
mod entries;
mod families;
mod file_terms;
mod functions;
mod index;
mod loops;
mod progress;
mod run;
mod slips;
mod state;
mod terms;

pub use state::Interpreter;
