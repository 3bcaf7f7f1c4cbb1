//! Syntax tree to graph and steps. No later stage sees syntax.
//!
//! A check that fails records a diagnostic and returns `None`. Whatever depends on it also returns `None`, without a
//! diagnostic of its own. So one mistake gives one message, and the rest of the spec is still checked.

mod arguments;
mod binding;
mod builtins;
mod caching;
mod coerce;
mod context;
mod declared;
mod definitions;
mod diagnostics;
mod driver;
mod energy;
mod formula;
mod given;
mod graph_builder;
mod idle_units;
mod interpreter;
mod loader;
mod overrides;
mod params;
mod rows;
mod schedules;
mod scope;
mod signature;
mod step_names;
mod step_warnings;
mod steps;
mod storage;
mod term_warnings;
mod value;
mod views;
mod weights;

pub use builtins::{Entry, FORMULA_FUNCTIONS, Function, Position, Reduction, without_links};
pub use context::{Context, Selection, WeightsMetadata};
pub use definitions::Definition;
pub use driver::{Checked, check, check_and_describe};
pub use overrides::{Override, ParamValue, Setting};
pub use params::{Param, has_param};
pub use signature::{Parameter, Type, ValueKind};
