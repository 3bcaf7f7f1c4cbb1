//! The runs of a scan as tables, CSV, JSON and plots.

mod crossings;
mod figures;
mod ladders;
mod runs;
mod table;

pub use figures::figures;
pub use runs::ScanRun;
pub use table::{TABLES, record, tables, text};
