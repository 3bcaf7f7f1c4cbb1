//! The last descent, and a look at the neighbours of the states that are kept.

use std::collections::HashSet;

use ebmc_core::model::Failure;
use ebmc_engine::incremental::{Chain, Change, SearchLayout};

use super::neighbourhood::Neighbourhood;
use crate::minimize::best_states::BestStates;
use crate::minimize::search::SearchMethod;

/// It may take this many cycles, even after a search that took fewer.
const MIN_CYCLES: f64 = 2e7;

/// Takes the kept states in turn, best first. Unless `cycles` run out, no change of one unit or exchange within a group
/// then leads from any of them to a feasible state that deserves to be kept and is not.
pub fn polish(
    layout: &SearchLayout,
    neighbourhood: &Neighbourhood,
    best_states: &mut BestStates,
    cycles: f64,
) -> Result<(), Failure> {
    let mut left = cycles.max(MIN_CYCLES) as usize;
    let mut visited = HashSet::new();
    while let Some((energy, state)) =
        best_states.kept.iter().find(|(_, state)| left > 0 && !visited.contains(state)).cloned()
    {
        let mut chain = Chain::new(layout, &state);
        let mut neighbours = Vec::new();
        let end = chain.cycles + left;
        let wanted = best_states.threshold().map_or(f64::INFINITY, |threshold| (threshold - energy).value());
        let tie = layout.resolution.tie(chain.energy().unwrap_or(0.0));
        // Moves that go downhill from the best state are made at once, so that a long descent is one pass.
        let is_best = best_states.kept[0].1 == state;
        for_each_feasible_move(&mut chain, neighbourhood, end, |chain, changes, delta_energy| {
            if is_best && delta_energy < -tie && chain.energy().is_some() {
                chain.make(&changes);
            } else if delta_energy < wanted {
                neighbours.push((delta_energy, changes));
            }
        });
        left = end.saturating_sub(chain.cycles + chain.states().len() * best_states.kept.len());
        if chain.states() == state {
            neighbours.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (_, changes) in neighbours.into_iter().take(best_states.problem.keep) {
                let mut neighbour = state.clone();
                for &(unit, new) in &changes {
                    neighbour[unit] = new;
                }
                best_states.offer(&neighbour, SearchMethod::Descent)?;
            }
        } else {
            best_states.offer(&chain.states().into(), SearchMethod::Descent)?;
            // It is no longer the best, so it comes round again for its neighbours.
            if best_states.kept[0].1 != state {
                continue;
            }
        }
        visited.insert(state);
    }
    Ok(())
}

/// The chain is feasible, and stays so. It stops once the chain's cycles reach `end`.
fn for_each_feasible_move(
    chain: &mut Chain,
    neighbourhood: &Neighbourhood,
    end: usize,
    mut visit: impl FnMut(&mut Chain, Vec<Change>, f64),
) {
    // No broken constraint adds less than this to the penalty, and no rounding adds as much.
    const MIN_PENALTY: f64 = 1e-9;
    for unit in neighbourhood.free.iter().map(|&unit| unit as usize) {
        for state in 0..neighbourhood.choices[unit] {
            if state != chain.states()[unit]
                && let effect = chain.try_change((unit, state))
                && effect.penalty < MIN_PENALTY
            {
                visit(chain, vec![(unit, state)], effect.energy);
            }
        }
    }
    for group in &neighbourhood.moves.groups {
        for (index, unit) in group.iter().map(|&unit| unit as usize).enumerate() {
            for other in group[..index].iter().map(|&other| other as usize) {
                let [own, others] = [chain.states()[unit], chain.states()[other]];
                chain.cycles += 4;
                if own != others
                    && let effect = chain.try_exchange(unit, other)
                    && effect.penalty < MIN_PENALTY
                {
                    visit(chain, vec![(unit, others), (other, own)], effect.energy);
                }
            }
            if chain.cycles >= end {
                return;
            }
        }
    }
}
