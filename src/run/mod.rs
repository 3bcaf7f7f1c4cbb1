//! A request on a spec, and the stages in order: read, check, plan, lower, and each step.

mod axis;
#[cfg(target_os = "linux")]
mod cgroup;
mod checkpointer;
mod compile;
mod compiled;
mod continuing;
mod editing;
mod error;
mod exact;
mod frequencies;
mod machine;
mod replay;
mod request;
mod results;
mod run_file;
mod spec;
mod steps;
mod verify;
pub mod weights;

pub use axis::ScanAxis;
pub use checkpointer::{Checkpointer, NoCheckpoints, StoredChoices};
pub use compile::compile;
pub use compiled::{Compiled, PlannedStep};
pub use editing::{CheckResult, Editing};
pub use error::{RunError, file_error, pairs};
pub use frequencies::{Frequencies, Frequency, SamplingRun};
pub use machine::Machine;
pub use request::{Request, Shard, Task, parse_temperature};
pub use results::{Output, Simulated, StepResult};
pub use run_file::RunFile;
pub use spec::Spec;
