//! Finds an order for variable elimination that keeps the tables small.

use std::collections::BTreeSet;

use ebmc_core::model::{Adjacency, PairModel};

/// A table may have as many entries as one over `MAX_WIDTH` bits.
const MAX_TABLE_ENTRIES: f64 = (1u64 << MAX_WIDTH) as f64;
pub const MAX_WIDTH: usize = 27;

pub struct EliminationOrder {
    pub units: Vec<u32>,
    /// For each bucket (a position in the order), the later buckets whose units are its unit's neighbours once the
    /// earlier ones are eliminated. They are in ascending order.
    pub scopes: Vec<Vec<u32>>,
    /// The number of entries in all the tables together.
    pub entries: f64,
    /// The number of entries in the largest table.
    pub largest: f64,
}

impl EliminationOrder {
    /// The best of a few heuristic orders, if any keeps every table within the limit. `has_edge` says which weights
    /// count as edges.
    pub fn find(model: &PairModel, has_edge: impl Fn(f64) -> bool) -> Option<Self> {
        /// A subgraph of this many units is tried first. That is quick, and if it is too wide then so is the whole.
        const SUBGRAPH_UNITS: usize = 4096;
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
        let interactions = InteractionGraph {
            neighbours: Adjacency::new(model.units(), edges, |unit, _| unit),
            states: graph.finite_domains().map(|domain| domain.states() as f64).collect(),
        };
        if model.units() > SUBGRAPH_UNITS {
            interactions.subgraph(&interactions.breadth_first()[..SUBGRAPH_UNITS]).best_order()?;
        }
        interactions.best_order()
    }

    /// The induced width: the size of the largest scope.
    pub fn width(&self) -> usize {
        self.scopes.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// The memory for the conditionals that the backward pass needs, and for the messages in flight.
    pub fn bytes(&self) -> f64 {
        9.0 * self.entries + 72.0 * self.largest + 250.0 * self.units.len() as f64
    }
}

struct InteractionGraph {
    neighbours: Adjacency<u32>,
    /// The number of states of each unit.
    states: Vec<f64>,
}

impl InteractionGraph {
    /// Tries index order, which suits a lattice, breadth-first order, which suits a strip that lies the other way, and
    /// min-fill, which suits most other graphs.
    fn best_order(&self) -> Option<EliminationOrder> {
        let size = self.states.len();
        let mut found: Vec<EliminationOrder> = [(0..size as u32).collect(), self.breadth_first()]
            .into_iter()
            .filter_map(|units| self.with_scopes(units))
            .collect();
        if found.iter().all(|ordering| ordering.entries > 16.0 * size as f64) {
            found.extend(self.min_fill().and_then(|units| self.with_scopes(units)));
        }
        found.into_iter().min_by(|a, b| a.entries.total_cmp(&b.entries))
    }

    fn buckets(&self, units: &[u32]) -> Vec<u32> {
        let mut buckets = vec![u32::MAX; self.states.len()];
        for (&unit, bucket) in units.iter().zip(0..) {
            buckets[unit as usize] = bucket;
        }
        buckets
    }

    fn subgraph(&self, units: &[u32]) -> Self {
        let buckets = self.buckets(units);
        let edges = |visit: &mut dyn FnMut(usize, usize, f64)| {
            for (bucket, &unit) in units.iter().enumerate() {
                let others = self.neighbours.row(unit as usize).iter().map(|&other| buckets[other as usize] as usize);
                for other in others.filter(|&other| other < bucket) {
                    visit(bucket, other, 1.0);
                }
            }
        };
        let states = units.iter().map(|&unit| self.states[unit as usize]).collect();
        Self { neighbours: Adjacency::new(units.len(), edges, |unit, _| unit), states }
    }

    /// Finds the scopes of an order, unless a table would be too large. Eliminating a unit leaves a message over its
    /// scope, which goes to the first bucket in that scope.
    fn with_scopes(&self, units: Vec<u32>) -> Option<EliminationOrder> {
        let buckets = self.buckets(&units);
        let mut scopes = vec![Vec::new(); units.len()];
        let mut entries = 0.0;
        let mut largest = 0f64;
        for (bucket, &unit) in units.iter().enumerate() {
            let (scope, later) = scopes[bucket..].split_first_mut()?;
            let neighbours = self.neighbours.row(unit as usize).iter().map(|&other| buckets[other as usize]);
            scope.extend(neighbours.filter(|&other| other as usize > bucket));
            scope.sort_unstable();
            scope.dedup();
            let others: f64 = scope.iter().map(|&other| self.states[units[other as usize] as usize]).product();
            let table = others * self.states[unit as usize];
            if table > MAX_TABLE_ENTRIES {
                return None;
            }
            entries += table;
            largest = largest.max(table);
            if let Some((&parent, rest)) = scope.split_first() {
                later[parent as usize - bucket - 1].extend(rest);
            }
        }
        Some(EliminationOrder { units, scopes, entries, largest })
    }

    fn breadth_first(&self) -> Vec<u32> {
        let mut order = Vec::new();
        let mut is_visited = vec![false; self.states.len()];
        for root in 0..is_visited.len() as u32 {
            let mut next = order.len();
            let mut found = std::slice::from_ref(&root);
            loop {
                order.extend(found.iter().filter(|&&unit| !std::mem::replace(&mut is_visited[unit as usize], true)));
                let Some(&unit) = order.get(next) else { break };
                next += 1;
                found = self.neighbours.row(unit as usize);
            }
        }
        order
    }

    /// The min-fill heuristic: always eliminate the unit that adds the fewest edges among its neighbours. After each,
    /// only its neighbours are counted again.
    fn min_fill(&self) -> Option<Vec<u32>> {
        let size = self.states.len();
        let mut adjacent: Vec<BTreeSet<u32>> =
            (0..size).map(|unit| self.neighbours.row(unit).iter().copied().collect()).collect();
        let rank = |adjacent: &[BTreeSet<u32>], unit: u32| {
            let neighbours = &adjacent[unit as usize];
            let missing_edges = |&a: &u32| neighbours.range(..a).filter(|b| !adjacent[a as usize].contains(b)).count();
            (
                if neighbours.len() < MAX_WIDTH { neighbours.iter().map(missing_edges).sum() } else { usize::MAX },
                neighbours.len(),
                unit,
            )
        };
        let mut ranks: Vec<_> = (0..size as u32).map(|unit| rank(&adjacent, unit)).collect();
        let mut queue: BTreeSet<_> = ranks.iter().copied().collect();
        let mut order = Vec::new();
        while let Some((fill, _, unit)) = queue.pop_first() {
            if fill == usize::MAX {
                return None;
            }
            order.push(unit);
            let neighbours = std::mem::take(&mut adjacent[unit as usize]);
            for &a in &neighbours {
                adjacent[a as usize].remove(&unit);
                adjacent[a as usize].extend(neighbours.iter().filter(|&&b| b != a));
            }
            for &a in &neighbours {
                queue.remove(&std::mem::replace(&mut ranks[a as usize], rank(&adjacent, a)));
                queue.insert(ranks[a as usize]);
            }
        }
        Some(order)
    }
}
