//! Drawing: charts, diagrams and images of layers.

pub mod confusion;
pub mod diagram;
mod figure;
pub mod plot;
pub mod tiles;
pub mod weights;

pub use figure::Figure;
