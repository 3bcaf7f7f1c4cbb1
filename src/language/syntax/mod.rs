//! Text to syntax tree, and the formatter. This is the only user of pest.

mod build;
mod errors;
mod format;
mod grammar;
mod keywords;
mod layout;
mod parser;
mod split;
mod tokens;
mod tree;

pub use format::format;
pub use keywords::{KEYWORDS, Keyword};
pub use layout::without_layout;
pub use parser::{parse, parse_value};
pub use split::statement_at;
pub use tokens::{Token, TokenKind, tokens};
pub use tree::*;
