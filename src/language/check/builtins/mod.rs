//! The built-ins, with one file and one table for each category.
//!
//! An entry of a table holds a built-in's name, lowering, documentation, parameters and example. Each parameter is
//! declared once, with its type, beside the code that reads it. The tables drive the checker, its suggestions,
//! `ebmc help`, the language server and `docs/reference.md`.

mod connectivity;
mod data;
mod distributions;
mod evaluate;
mod examples;
mod files;
mod fit;
mod formulas;
mod free_energy;
mod functions;
mod gradient;
mod learn;
mod order;
mod reference;
mod registry;
mod reshape;
mod samples;
mod schedules;
mod simulate;
mod stacks;
mod table;
mod takes;
mod terms;
mod units;

pub use evaluate::{EVALUATE_RULES, EvaluateRule};
pub use formulas::{FORMULA_FUNCTIONS, Function, Reduction};
pub use learn::{LEARN_RULES, LearnRule};
pub use reference::without_links;
pub use registry::{Entry, Position, values};
pub use simulate::{CORRELATIONS, SIMULATE_RULES, START, SimulateRule};
pub use table::{Builtin, BuiltinTable, Env};
pub use units::UNIT_TYPES;
