//! Text to syntax tree. This is the only user of pest.

mod build;
mod errors;
mod grammar;
mod parser;
mod split;
mod tree;

pub use parser::{parse, parse_value};
pub use tree::*;
