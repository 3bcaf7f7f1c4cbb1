//! What the command and the library both do with a spec: compile it for a task, run it, and deliver the results.

mod axis;
mod claim;
mod grid;
mod invocation;
mod listener;
mod meaning;
mod request;
mod single;

pub use axis::Axis;
pub use grid::{Grid, Point};
pub use invocation::Invocation;
pub use listener::Listener;
pub use request::{Request, Task, parse_temperature};
