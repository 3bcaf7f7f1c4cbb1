//! A model whose couplings are small multiples of one size, so that a gap is a count of votes.
//!
//! A neighbour casts a vote when it is on or, across a negative coupling, when it is off. A unit's gap is then
//! size x (votes - bar / 2), for a whole number `bar` of its own.

use super::{BitForm, Coupling, Model};

/// Votes less half the bar stay within this.
const WIDEST_MARGIN: i32 = 63;

/// The most votes for each coupling, on average.
const MOST_REPEATS: f64 = 3.0;

pub struct Votes {
    pub size: f64,
    pub bars: Vec<i32>,
    /// Of all the units.
    pub count: usize,
}

impl Votes {
    /// A quick test, which allows for the factor of up to 4 between the couplings of spins and of bits.
    pub fn are_possible(model: &Model) -> bool {
        let sizes =
            model.couplings.iter().flat_map(Coupling::values).map(|weight| weight.abs()).filter(|&size| size > 0.0);
        let (least, sum, count) = sizes
            .fold((f64::INFINITY, 0.0, 0.0), |(least, sum, count), size| (size.min(least), sum + size, count + 1.0));
        sum <= 4.0 * MOST_REPEATS * least * count
    }

    pub fn of(form: &BitForm) -> Option<Self> {
        let (mut size, mut edges) = (f64::INFINITY, 0.0);
        form.for_each_edge(|_, _, coupling| (size, edges) = (size.min(coupling.abs()), edges + 1.0));
        // For each unit: its votes, and those of them that are cast by a neighbour that is off.
        let (mut tallies, mut is_whole) = (vec![[0.0; 2]; form.units()], edges > 0.0);
        form.for_each_edge(|i, j, coupling| {
            let repeats = (coupling.abs() / size).round();
            is_whole &= (coupling.abs() - repeats * size).abs() <= 1e-15 * coupling.abs();
            for unit in [i, j] {
                tallies[unit][0] += repeats;
                tallies[unit][1] += if coupling < 0.0 { repeats } else { 0.0 };
            }
        });
        let count: f64 = tallies.iter().map(|[votes, _]| votes).sum();
        let bar = |([votes, negative], linear): ([f64; 2], &f64)| {
            let exact = 2.0 * (negative - linear / size);
            let is_narrow = exact.abs().max((2.0 * votes - exact).abs()) < f64::from(2 * WIDEST_MARGIN);
            (is_narrow && (exact - exact.round()).abs() <= 1e-15 * (1.0 + votes).powi(2)).then(|| exact.round() as i32)
        };
        let bars = tallies.into_iter().zip(&form.linear).map(bar).collect::<Option<_>>()?;
        (is_whole && count <= 2.0 * MOST_REPEATS * edges).then_some(Self { size, bars, count: count as usize })
    }

    /// Visits each pair of units once for each vote between them, and says whether their coupling is negative.
    pub fn for_each(&self, form: &BitForm, mut visit: impl FnMut(usize, usize, bool)) {
        form.for_each_edge(|i, j, coupling| {
            (0..(coupling.abs() / self.size + 0.5) as usize).for_each(|_| visit(i, j, coupling < 0.0));
        });
    }
}
