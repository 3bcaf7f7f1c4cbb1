//! The front end: it reads a spec and its files, and checks them into a graph.

pub mod check;
pub mod formats;
pub mod syntax;
