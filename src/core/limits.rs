//! The limits on input. Each is far above real use, and is listed in `docs/command.md`.

use crate::diagnostic::{Code, Diagnostic, Span};
use crate::wording::bytes;

pub const SPEC_BYTES: usize = 4_000_000;
pub const FILE_BYTES: usize = 2_000_000_000;
pub const BRACKET_DEPTH: usize = 64;
/// The longest chain of calls that derive data from data.
pub const DATA_DEPTH: usize = 200;
pub const LAYERS: usize = 1000;
pub const UNITS: usize = 2_000_000_000;
/// The numbers in all the `weight` statements.
pub const DECLARED_WEIGHTS: usize = 50_000_000;
/// The entries in one graph file.
pub const GRAPH_ENTRIES: usize = 500_000_000;
/// The pixels in one picture, or in all those of a folder.
pub const PIXELS: usize = 250_000_000;
/// The turns of all the loops in one expression.
pub const LOOP_TURNS: f64 = 1e9;
/// The `for` and `if` clauses of one loop.
pub const LOOP_CLAUSES: usize = 64;
pub const COUNT: f64 = 1e12;
/// The size of a weight, a bias or the constant. Sums and squares of such numbers stay finite.
pub const MAGNITUDE: f64 = 1e100;
/// The size of a gaussian unit's value. Its square, summed over a layer, stays finite in f32.
pub const GAUSSIAN_VALUE: f64 = 1e12;
/// The size of an integer unit's value. Up to here, each has an encoding in an f32.
pub const INTEGER_VALUE: f64 = 1e9;
/// Which integers have a list of their values, for messages.
pub const LISTED_INTEGERS: &str = "an integer has one if it has up to 10,000 values, within ±32,767";
/// The size of a real unit's value. One that passes it has run off to infinity.
pub const REAL_VALUE: f64 = 1e15;
pub const CLASSES: usize = 10_000;
/// The weight of a row.
pub const ROW_WEIGHT: f64 = 1e15;
/// `reweight` compares every two rows.
pub const REWEIGHTED_ROWS: usize = 300_000;
pub const STORKEY_REPEATS: usize = 100_000;
pub const RESTARTS: usize = 10_000;
pub const PATH_BYTES: usize = 4096;
pub const REPLICAS: usize = 10_000;
/// The `keep` of `minimize`.
pub const KEPT_STATES: usize = 10_000;
pub const SCAN_POINTS: usize = 100_000;
pub const THREADS: usize = 1024;

/// The bytes that a run may take.
#[derive(Clone, Copy, Debug)]
pub struct Memory(pub f64);

impl Memory {
    pub fn require(self, needed: f64, what: &str, span: impl Into<Option<Span>>, help: &str) -> Result<(), Diagnostic> {
        if needed <= self.0 {
            return Ok(());
        }
        let message = format!("{what} needs about {} of memory, and {} is available", bytes(needed), bytes(self.0));
        Err(Diagnostic::new(Code::Memory, span, message, help))
    }
}
