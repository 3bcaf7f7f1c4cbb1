//! Compares the means of the units between chains, from their snapshots.
//!
//! A *history* is one chain's values of something that is true or false, with a bit for each snapshot.

use ebmc_core::bits::{BitRows, low_bits};
use ebmc_core::graph::Graph;
use ebmc_core::model::{Invariant, Invariants};
use ebmc_core::statistics::{HalfSums, ManyRhats};

use super::watch::indicators_of;

/// The overlap with the first chain is taken over at most this many histories.
const MAX_OVERLAPPED: usize = 2048;

/// The snapshots of the chains of one distribution.
pub struct UnitMeans<'s> {
    chains: &'s [BitRows],
    /// The snapshots in half a chain. The last ones are used.
    length: usize,
    /// The distributions that the step compares, each of which may raise a false alarm.
    distributions: usize,
}

impl<'s> UnitMeans<'s> {
    /// `None` if there are under four snapshots.
    pub fn new(chains: &'s [BitRows], distributions: usize) -> Option<Self> {
        let length = chains.iter().map(BitRows::rows).min()? / 2;
        (length >= 2).then_some(Self { chains, length, distributions })
    }

    /// The highest R-hat of any unit.
    pub fn rhat(&self) -> f64 {
        let mut tally = HistorySums::new(self.chains[0].width(), self.length);
        for chain in self.chains {
            tally.add(&self.histories(chain));
        }
        self.highest(&tally, &[])
    }

    /// The highest R-hat of what every symmetry leaves unchanged.
    pub fn rhat_of_invariants(&self, graph: &Graph, invariants: &Invariants) -> f64 {
        let (exclusive, counted): (Vec<&Invariant>, Vec<_>) = invariants.all.iter().partition(|one| one.is_exclusive);
        let mut tally = HistorySums::new(exclusive.len(), self.length);
        let mut counts = vec![SnapshotCounts::default(); counted.len()];
        if invariants.all.is_empty() {
            return self.highest(&tally, &counts);
        }
        for chain in self.chains {
            let literals = self.of_literals(graph, &self.histories(chain));
            let product =
                |index| invariants.products.row(index).iter().fold(!0, |all, &at| all & literals[at as usize]);
            let any = |invariant: &&Invariant| invariant.products.clone().map(product).fold(0, |any, one| any | one);
            tally.add(&exclusive.iter().map(any).collect::<Vec<_>>());
            for (counts, invariant) in counts.iter_mut().zip(&counted) {
                counts.add(invariant.products.clone().map(product), self.length);
            }
        }
        self.highest(&tally, &counts)
    }

    /// That of each indicator.
    fn histories(&self, chain: &BitRows) -> Vec<u32> {
        let skipped = chain.rows() - 2 * self.length;
        chain.to_lanes().into_iter().map(|history| (history >> skipped) as u32).collect()
    }

    /// A unit with one indicator has two literals.
    fn of_literals(&self, graph: &Graph, mut indicators: &[u32]) -> Vec<u32> {
        let mut literals = Vec::with_capacity(2 * indicators.len());
        for layer in &graph.layers {
            let (own, later) = indicators.split_at(layer.size() * indicators_of(layer));
            match indicators_of(layer) {
                1 => literals.extend(own.iter().flat_map(|&on| [on ^ low_bits(2 * self.length) as u32, on])),
                _ => literals.extend(own),
            }
            indicators = later;
        }
        literals
    }

    fn highest(&self, tally: &HistorySums, counts: &[SnapshotCounts]) -> f64 {
        let quantities = self.distributions * (tally.totals.len() + counts.len());
        let rhats = ManyRhats::new(quantities, 2 * self.chains.len(), self.length);
        let highest = tally
            .sums()
            .chain(counts.iter().map(SnapshotCounts::sums))
            .map(|sums| rhats.rhat(sums))
            .fold(1.0, f64::max);
        let Some(overlap) = tally.overlap_with_first_chain() else { return highest };
        highest.max(ManyRhats::new(10 * self.distributions, 2 * (self.chains.len() - 1), self.length).rhat(overlap))
    }
}

/// The sums of many histories over the chains.
struct HistorySums {
    length: usize,
    /// For each, the sum over the halves of how often it held, and of the square of that.
    totals: Vec<u32>,
    squared_totals: Vec<u32>,
    /// For each chain, every `stride`th history.
    sampled: Vec<Vec<u32>>,
    stride: usize,
}

impl HistorySums {
    fn new(histories: usize, length: usize) -> Self {
        // It is odd, so that it does not keep to one sublattice.
        let stride = histories.div_ceil(MAX_OVERLAPPED) | 1;
        Self { length, totals: vec![0; histories], squared_totals: vec![0; histories], sampled: Vec::new(), stride }
    }

    fn add(&mut self, histories: &[u32]) {
        let first_half = low_bits(self.length) as u32;
        for ((total, squared), history) in self.totals.iter_mut().zip(&mut self.squared_totals).zip(histories) {
            let [first, second] = [history & first_half, history & !first_half].map(u32::count_ones);
            *total += first + second;
            *squared += first * first + second * second;
        }
        self.sampled.push(histories.iter().copied().step_by(self.stride).collect());
    }

    fn sums(&self) -> impl Iterator<Item = HalfSums> {
        self.totals.iter().zip(&self.squared_totals).map(|(&total, &squared)| HalfSums {
            total: total.into(),
            squared_totals: squared.into(),
            squares: total.into(),
            range: 1.0,
        })
    }

    /// Modes may differ only a little in each of many units. The way in which the first chain differs from the mean of
    /// all then parts the other chains.
    fn overlap_with_first_chain(&self) -> Option<HalfSums> {
        let (first, others) = self.sampled.split_first().filter(|(_, others)| !others.is_empty())?;
        let totals = self.totals.iter().step_by(self.stride);
        let is_below = |(history, &total): (&u32, &u32)| history.count_ones() * (self.sampled.len() as u32) < total;
        let inversions: Vec<u32> = first.iter().zip(totals).map(|pair| if is_below(pair) { !0 } else { 0 }).collect();
        let mut counts = SnapshotCounts::default();
        for chain in others {
            counts.add(chain.iter().zip(&inversions).map(|(history, inversion)| history ^ inversion), self.length);
        }
        Some(counts.sums())
    }
}

/// The sums over the chains of how many of some histories hold in a snapshot.
#[derive(Clone)]
struct SnapshotCounts {
    sums: HalfSums,
    /// The first count. Sums are taken about it, so that they stay exact.
    origin: Option<u32>,
    lowest: u32,
    highest: u32,
}

impl Default for SnapshotCounts {
    fn default() -> Self {
        Self { sums: HalfSums::default(), origin: None, lowest: u32::MAX, highest: 0 }
    }
}

impl SnapshotCounts {
    fn add(&mut self, histories: impl Iterator<Item = u32>, length: usize) {
        let mut counts = [0u32; 32];
        for history in histories {
            for (snapshot, count) in counts.iter_mut().enumerate() {
                *count += u32::from(history & 1 << snapshot != 0);
            }
        }
        let origin = f64::from(*self.origin.get_or_insert(counts[0]));
        for half in counts[..2 * length].chunks(length) {
            let mut total = 0.0;
            for &count in half {
                total += f64::from(count) - origin;
                self.sums.squares += (f64::from(count) - origin).powi(2);
                self.lowest = self.lowest.min(count);
                self.highest = self.highest.max(count);
            }
            self.sums.total += total;
            self.sums.squared_totals += total * total;
        }
    }

    fn sums(&self) -> HalfSums {
        HalfSums { range: self.highest.saturating_sub(self.lowest).into(), ..self.sums }
    }
}
