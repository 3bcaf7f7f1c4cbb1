//! The runs of a scan as tables, CSV, JSON and plots.

mod crossings;
mod figures;
mod findings;
mod heat_maps;
mod ladders;
mod runs;
mod table;

pub use figures::figures;
pub use findings::{findings, warnings};
pub use runs::ScanRun;
pub use table::{TABLES, body, record, tables, text, title};
