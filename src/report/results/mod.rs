//! One module for each kind of result. It holds that result's text, JSON keys, warnings, arrays and figures.

mod exact;
mod export;
mod measures;
mod minimization;
mod objective;
mod report;
mod scores;
mod simulation;
mod stability;
mod storage;
pub mod training;
mod verification;

pub use exact::{ExactReport, ExactSummary};
pub use export::{Export, ExportFormat};
pub use minimization::MinimizationReport;
pub use report::{Metric, Report};
pub use scores::ScoresReport;
pub use simulation::SimulationReport;
pub use storage::StorageReport;
pub use training::{LayerwiseReport, TrainingReport};
pub use verification::{Verification, VerificationSummary};
