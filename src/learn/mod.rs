//! Rules that change a model's weights.

mod ascent;
mod course;
mod gradient;
mod hebbian;
mod trainer;

pub use course::{Checkpoint, Course, Halt, Trained, Vault};
#[cfg(test)]
pub use gradient::{Gradient, infer};
pub use hebbian::store_hebbian;
pub use trainer::{Epoch, Snapshot};
