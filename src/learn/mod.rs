//! Rules that change a model's weights.

mod hebbian;

pub use hebbian::store_hebbian;
