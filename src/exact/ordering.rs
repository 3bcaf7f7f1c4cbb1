//! An order in which to sum the units out, one at a time, that keeps the tables small.

use std::collections::BTreeSet;

use crate::model::{Adjacency, PairModel};

/// The most entries in one table, and so the most units that it may be over.
const LARGEST_TABLE: f64 = (1u64 << WIDEST) as f64;
pub const WIDEST: usize = 27;

pub struct Ordering {
    pub units: Vec<u32>,
    /// For each place in the order, the later places that its unit is tied to once the earlier ones are gone, ascending.
    pub scopes: Vec<Vec<u32>>,
    /// Of all the tables, and of the largest.
    pub entries: f64,
    pub largest: f64,
}

impl Ordering {
    /// The best of a few, if any keeps every table within the limit. `has_edge` says which weights tie two units.
    pub fn find(model: &PairModel, has_edge: impl Fn(f64) -> bool) -> Option<Self> {
        /// No part of a graph is wider than the whole, and a part this small is judged at once.
        const SAMPLE: usize = 4096;
        let graph = &model.graph;
        let unit_of: Vec<usize> =
            graph.kinds().enumerate().flat_map(|(unit, kind)| std::iter::repeat_n(unit, kind.slots())).collect();
        let edges = |visit: &mut dyn FnMut(usize, usize, f64)| {
            model.for_each_edge(|i, j, weight| {
                if has_edge(weight) {
                    visit(unit_of[i], unit_of[j], weight)
                }
            });
        };
        let ties = Ties {
            neighbours: Adjacency::new(model.units(), edges, |unit, _| unit),
            states: graph.kinds().map(|kind| kind.states() as f64).collect(),
        };
        if model.units() > SAMPLE {
            ties.among(&ties.breadth_first()[..SAMPLE]).best()?;
        }
        ties.best()
    }

    /// The most units that a table is over.
    pub fn width(&self) -> usize {
        self.scopes.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// The chances and choices that are kept for the way back, and the tables in hand.
    pub fn bytes(&self) -> f64 {
        9.0 * self.entries + 60.0 * self.largest + 250.0 * self.units.len() as f64
    }
}

struct Ties {
    neighbours: Adjacency<u32>,
    /// Of each unit.
    states: Vec<f64>,
}

impl Ties {
    /// Unit order suits a lattice, a breadth-first one a strip that lies the other way, and least fill most else.
    fn best(&self) -> Option<Ordering> {
        let size = self.states.len();
        let mut found: Vec<Ordering> = [(0..size as u32).collect(), self.breadth_first()]
            .into_iter()
            .filter_map(|units| self.judge(units))
            .collect();
        if found.iter().all(|ordering| ordering.entries > 16.0 * size as f64) {
            found.extend(self.least_fill().and_then(|units| self.judge(units)));
        }
        found.into_iter().min_by(|a, b| a.entries.total_cmp(&b.entries))
    }

    fn places(&self, units: &[u32]) -> Vec<u32> {
        let mut places = vec![u32::MAX; self.states.len()];
        units.iter().zip(0..).for_each(|(&unit, place)| places[unit as usize] = place);
        places
    }

    fn among(&self, units: &[u32]) -> Self {
        let places = self.places(units);
        let edges = |visit: &mut dyn FnMut(usize, usize, f64)| {
            for (place, &unit) in units.iter().enumerate() {
                let others = self.neighbours.row(unit as usize).iter().map(|&other| places[other as usize] as usize);
                others.filter(|&other| other < place).for_each(|other| visit(place, other, 1.0));
            }
        };
        let states = units.iter().map(|&unit| self.states[unit as usize]).collect();
        Self { neighbours: Adjacency::new(units.len(), edges, |unit, _| unit), states }
    }

    /// Summing a unit out leaves a table over its scope, which the first unit of that scope inherits.
    fn judge(&self, units: Vec<u32>) -> Option<Ordering> {
        let (places, mut scopes) = (self.places(&units), vec![Vec::new(); units.len()]);
        let (mut entries, mut largest) = (0.0, 0f64);
        for (place, &unit) in units.iter().enumerate() {
            let (scope, later) = scopes[place..].split_first_mut()?;
            let neighbours = self.neighbours.row(unit as usize).iter().map(|&other| places[other as usize]);
            scope.extend(neighbours.filter(|&other| other as usize > place));
            scope.sort_unstable();
            scope.dedup();
            let others: f64 = scope.iter().map(|&other| self.states[units[other as usize] as usize]).product();
            let table = Some(others * self.states[unit as usize]).filter(|&table| table <= LARGEST_TABLE)?;
            (entries, largest) = (entries + table, largest.max(table));
            if let Some((&heir, rest)) = scope.split_first() {
                later[heir as usize - place - 1].extend(rest);
            }
        }
        Some(Ordering { units, scopes, entries, largest })
    }

    fn breadth_first(&self) -> Vec<u32> {
        let (mut order, mut is_seen) = (Vec::new(), vec![false; self.states.len()]);
        for root in 0..is_seen.len() as u32 {
            let (mut next, mut found) = (order.len(), std::slice::from_ref(&root));
            loop {
                order.extend(found.iter().filter(|&&unit| !std::mem::replace(&mut is_seen[unit as usize], true)));
                let Some(&unit) = order.get(next) else { break };
                (next, found) = (next + 1, self.neighbours.row(unit as usize));
            }
        }
        order
    }

    /// Each time, takes the unit whose going ties the fewest new pairs, as last counted.
    fn least_fill(&self) -> Option<Vec<u32>> {
        let size = self.states.len();
        let mut tied: Vec<BTreeSet<u32>> =
            (0..size).map(|unit| self.neighbours.row(unit).iter().copied().collect()).collect();
        let rank = |tied: &[BTreeSet<u32>], unit: u32| {
            let own = &tied[unit as usize];
            let strangers = |&a: &u32| own.range(..a).filter(|b| !tied[a as usize].contains(b)).count();
            (if own.len() < WIDEST { own.iter().map(strangers).sum() } else { usize::MAX }, own.len(), unit)
        };
        let mut ranks: Vec<_> = (0..size as u32).map(|unit| rank(&tied, unit)).collect();
        let (mut queue, mut order): (BTreeSet<_>, _) = (ranks.iter().copied().collect(), Vec::new());
        while let Some((fill, _, unit)) = queue.pop_first() {
            order.push(Some(unit).filter(|_| fill < usize::MAX)?);
            let own = std::mem::take(&mut tied[unit as usize]);
            for &a in &own {
                tied[a as usize].remove(&unit);
                tied[a as usize].extend(own.iter().filter(|&&b| b != a));
            }
            for &a in &own {
                queue.remove(&std::mem::replace(&mut ranks[a as usize], rank(&tied, a)));
                queue.insert(ranks[a as usize]);
            }
        }
        Some(order)
    }
}
