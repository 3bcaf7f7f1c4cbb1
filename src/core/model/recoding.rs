//! Writes a spin in terms of a bit, or a bit in terms of a spin.

use crate::graph::UnitKind;

/// x = slope y + shift, for two units that are on together.
#[derive(Clone, Copy)]
pub struct Recoding {
    pub slope: f64,
    pub shift: f64,
}

impl Recoding {
    /// Given the types of x and y.
    #[inline]
    pub fn new(x: UnitKind, y: UnitKind) -> Self {
        let slope = x.span() / y.span();
        Self { slope, shift: 1.0 - slope }
    }
}
