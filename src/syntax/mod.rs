//! Text to syntax tree. This is the only user of pest.

mod build;
mod errors;
mod grammar;
mod layout;
mod parser;
mod split;
mod tree;

pub use layout::without_layout;
pub use parser::{parse, parse_value};
pub use tree::*;
