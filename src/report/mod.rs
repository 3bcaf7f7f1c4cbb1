//! Results as text, JSON, CSV, arrays and a page of figures. Nothing here writes to a terminal or a file.

pub mod array;
mod body;
pub mod diagnostics;
pub mod explain;
mod figures;
mod file;
mod metric;
pub mod page;
mod quantities;
mod record;
mod results;
pub mod scan;
mod step;
mod summary;
mod text;

pub use figures::Figure;
pub use figures::declared::drawn_weights;
pub use record::JsonRecord;
pub use results::{ExactReport, Export, ExportFormat, LandscapeReport, Report, Verification};
pub use step::StepReport;
pub use summary::{Analysis, RunSummary};
pub use text::{headline, weight_table};
