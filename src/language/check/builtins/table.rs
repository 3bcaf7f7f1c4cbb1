//! The types that the tables of built-ins are made of. Each table's file imports all of this module.

pub use std::rc::Rc;
pub use std::sync::Arc;

pub use ebmc_core::diagnostic::Code;
use ebmc_core::graph::Graph;
pub use ebmc_core::graph::LayerId;
use ebmc_core::random::Key;

pub use super::examples::*;
pub(super) use super::takes;
pub use crate::check::arguments::{Always, Arguments, Maybe};
use crate::check::diagnostics::Diagnostics;
pub use crate::check::loader::LazyData;
use crate::check::loader::Loader;
pub use crate::check::signature::Presence::*;
use crate::check::signature::Signature;
pub use crate::check::signature::{Choices, Parameter, Type, parameter};
pub use crate::check::value::{Located, Text, Value};

pub struct BuiltinTable<L: 'static> {
    pub category: Category,
    pub entries: &'static [Builtin<L>],
}

pub struct Category {
    /// The heading on the reference page.
    pub title: &'static str,
    /// What messages call one of its built-ins.
    pub noun: &'static str,
}

pub struct Builtin<L> {
    pub signature: Signature,
    /// What a call becomes: a function of the arguments or, for a step, a variant of an enum with a `lower` method.
    pub lowering: L,
}

/// The lowering of a built-in that is called in an expression.
pub type LowerValue = fn(&Arguments, &mut Env) -> Option<Value>;

/// What a call in an expression has access to.
pub struct Env<'a> {
    /// The layers and connections declared so far.
    pub graph: &'a Graph,
    pub loader: Loader<'a>,
    pub diagnostics: &'a Diagnostics,
    /// The random key of the current statement or argument, and the number of keys taken from it.
    pub key: Key,
    pub draws: usize,
}

impl Env<'_> {
    pub fn next_key(&mut self) -> Key {
        self.draws += 1;
        self.key.child(&self.draws.to_string())
    }
}

pub const fn table<L>(title: &'static str, noun: &'static str, entries: &'static [Builtin<L>]) -> BuiltinTable<L> {
    BuiltinTable { category: Category { title, noun }, entries }
}

pub const fn builtin<L>(
    name: &'static str,
    lowering: L,
    doc: &'static str,
    parameters: &'static [Parameter],
    example: &'static [&'static str],
) -> Builtin<L> {
    Builtin { signature: Signature { name, doc, parameters, example }, lowering }
}

impl<L> BuiltinTable<L> {
    pub fn find(&self, name: &str) -> Option<&'static Builtin<L>> {
        self.entries.iter().find(|builtin| builtin.signature.name == name)
    }
}

/// Each line is a [`Declared`](crate::check::arguments::Declared): its name in a spec, type, presence and meaning.
macro_rules! declare {
    ($($visibility:vis $constant:ident: $type:ty = ($($part:expr),*);)*) => {
        $($visibility const $constant: $type = <$type>::new($($part),*);)*
    };
}

/// The parameters of a signature, from their declarations.
macro_rules! parameters {
    ($($declared:expr),* $(,)?) => {
        &[$($declared.parameter),*]
    };
}

pub(super) use {declare, parameters};

declare! {
    pub LAYER: Always<LayerId> = ("layer", takes::LAYER, Required, "the layer");
    pub DATA: Always<Rc<LazyData>> = ("data", takes::DATA, Required, "the rows");
}
