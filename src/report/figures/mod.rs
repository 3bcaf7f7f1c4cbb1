//! Drawing: charts, diagrams and images of layers.

mod axes;
pub mod components;
pub mod confusion;
pub mod declared;
pub mod diagram;
mod figure;
pub mod frequencies;
pub mod grid;
pub mod landscape;
mod legend;
pub mod network;
pub mod plot;
pub mod tiles;
pub mod weights;

pub use figure::Figure;
