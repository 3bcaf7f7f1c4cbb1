//! The runs of a scan as tables, CSV, JSON and plots.

mod figures;
mod runs;
mod table;

pub use figures::figures;
pub use runs::{ScanRun, record};
pub use table::{tables, text};
