//! The units of a layer that has one for each pair of some things.

/// The pairs are in the order of their cells in a table: all but its diagonal, or else its upper triangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PairIndex {
    pub things: usize,
    pub is_ordered: bool,
}

impl PairIndex {
    pub fn count(self) -> f64 {
        let ordered = self.things as f64 * (self.things - 1) as f64;
        if self.is_ordered { ordered } else { ordered / 2.0 }
    }

    /// The unit of a pair, numbered within the layer. `None` for a thing and itself.
    #[inline]
    pub fn unit(self, i: usize, j: usize) -> Option<usize> {
        if i == j {
            None
        } else if self.is_ordered {
            Some(i * (self.things - 1) + j - usize::from(j > i))
        } else {
            let (i, j) = (i.min(j), i.max(j));
            Some(i * (2 * self.things - i - 1) / 2 + j - i - 1)
        }
    }

    /// The pair of each unit, in order.
    pub fn pairs(self) -> impl Iterator<Item = [usize; 2]> + Clone {
        let cells = (0..self.things).flat_map(move |i| (0..self.things).map(move |j| [i, j]));
        cells.filter(move |[i, j]| if self.is_ordered { i != j } else { i < j })
    }
}
