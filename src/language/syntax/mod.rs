//! Text to syntax tree, and the formatter. This is the only user of pest.

mod build;
mod errors;
mod format;
mod grammar;
mod keywords;
mod parser;
mod spacing;
mod split;
mod tokens;
mod tree;

pub use format::format;
pub use keywords::{KEYWORDS, Keyword};
pub use parser::{parse, parse_value};
pub use spacing::without_layout;
pub use split::statement_at;
pub use tokens::{Token, TokenKind, tokens};
pub use tree::*;
