//! Categorical units that hold their class, and not a one-hot vector. Simulation and learning both use these kernels.

mod draw;
mod one_hot;
mod potts;
mod table;

pub use draw::{class_probabilities, draw_classes};
pub use one_hot::OneHot;
pub use potts::PottsRows;
pub use table::{ClassTable, Classes};
