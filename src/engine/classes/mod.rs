//! Categorical units that hold their class, and not a one-hot vector. Simulation and learning both use these kernels.

mod draw;
mod table;

pub use draw::draw_classes;
pub use table::{ClassTable, Classes, UnitTable};
