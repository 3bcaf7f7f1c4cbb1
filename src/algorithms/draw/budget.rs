//! The work that a draw may still do.

use std::time::Instant;

/// A guess, until some work has been timed.
const CYCLES_PER_SECOND: f64 = 2e9;

/// Without `seconds` it counts estimated cycles, so that the result does not depend on the machine.
pub struct Budget {
    cycles: f64,
    seconds: Option<f64>,
    began: Instant,
    spent: f64,
}

impl Budget {
    pub fn new(cycles: f64, seconds: Option<f64>) -> Self {
        Self { cycles, seconds, began: Instant::now(), spent: 0.0 }
    }

    pub fn spend(&mut self, cycles: f64) {
        self.spent += cycles;
    }

    /// In cycles.
    pub fn left(&self) -> f64 {
        let Some(seconds) = self.seconds else { return self.cycles - self.spent };
        let elapsed = self.began.elapsed().as_secs_f64();
        (seconds - elapsed) * if self.spent > 0.0 { self.spent / elapsed } else { CYCLES_PER_SECOND }
    }
}
