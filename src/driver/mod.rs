//! Carries out a request, for the command and the library alike: a single run or a scan, with its text and files.

mod driving;
mod listener;
mod points;
mod scan;
mod single;

pub use driving::Driver;
pub use listener::Listener;
pub use points::{Point, ScanPoints};
pub use single::Finished;
