//! Projects the work of a whole loop from its turns so far, so that one which is too large is refused early.

/// The turns taken, and the nodes and items held.
pub type Work = [f64; 2];

pub struct Progress {
    pub turn: usize,
    turns: usize,
    start: Work,
    /// The turns of inner loops that had been taken by each of the last three powers of two among its own turns.
    marks: [f64; 3],
}

impl Progress {
    pub fn new(turns: usize, start: Work) -> Self {
        Self { turn: 0, turns, start, marks: [0.0; 3] }
    }

    /// `taken` counts the turns of all the loops.
    #[inline]
    pub fn begin(&mut self, turn: usize, taken: usize) {
        self.turn = turn;
        if turn.is_power_of_two() {
            self.marks = [self.marks[1], self.marks[2], taken as f64 - self.start[0]];
        }
    }

    /// Leaves out some work that only one turn does.
    pub fn exclude(&mut self, before: Work, after: Work) {
        self.start = [0, 1].map(|index| self.start[index] + after[index] - before[index]);
    }

    /// The work by the end of the loop, given that by the end of this turn.
    pub fn project(&self, work: Work) -> Work {
        // In `for i in range(n) for j in range(i)`, the work grows as a power of the turn.
        let [earlier, later] = [0, 1].map(|index| (self.marks[index + 1] / self.marks[index]).log2());
        let exponent = if (earlier - later).abs() < 0.1 { later.max(1.0) } else { 1.0 };
        let growth = (self.turns as f64 / (self.turn + 1) as f64).powf(exponent);
        [0, 1].map(|index| self.start[index] + growth * (work[index] - self.start[index]))
    }
}
