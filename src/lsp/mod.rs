//! `ebmc lsp`: a language server on standard input and output.
//!
//! Checks run on a thread of their own. Requests are answered at once, from the tokens of the text and the last check.

mod checker;
mod completion;
mod cursor;
mod document;
mod hover;
mod loops;
mod server;
mod symbol;
mod transport;
mod workspace;

pub use server::serve;
