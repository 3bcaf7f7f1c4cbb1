//! The descents between the states of a tiny model, and the basins that they form.

use ebmc_core::model::Model;

use super::state_list::StateList;

pub struct Landscape {
    pub list: StateList,
    /// For each state, its neighbours of lower energy. The first is the steepest descent, and the earliest on a tie.
    pub descents: Vec<Vec<usize>>,
    pub basins: Vec<Basin>,
}

pub struct Basin {
    /// A state with no lower neighbour.
    pub minimum: usize,
    /// The number of states from which steepest descent ends there.
    pub size: usize,
    pub is_ground: bool,
    /// Whether moves that keep the energy lead from the minimum to a state that can descend.
    pub is_plateau: bool,
}

impl Landscape {
    /// `None` unless the states can be listed, and some state can descend. The lowest basin comes first.
    pub fn of(model: &Model) -> Option<Self> {
        let list = StateList::of(model)?;
        let energies = &list.energies;
        let [lowest, highest] = list.energy_range();
        let tolerance = model.ties().at(lowest).max(model.ties().at(highest));
        let mut descents = Vec::new();
        let mut ties = Vec::new();
        for (state, energy) in list.states.iter().zip(energies) {
            let neighbours = list.neighbours(model.graph(), state).into_iter();
            let (mut lower, level): (Vec<usize>, _) = neighbours
                .filter(|&other| energies[other] <= energy + tolerance)
                .partition(|&other| energies[other] < energy - tolerance);
            let least = lower.iter().map(|&other| energies[other]).fold(f64::INFINITY, f64::min);
            if let Some(steepest) = lower.iter().position(|&other| energies[other] <= least + tolerance) {
                lower.swap(0, steepest);
            }
            descents.push(lower);
            ties.push(level);
        }
        let can_descend = can_descend(&descents, &ties);
        let basin = |(minimum, size): (usize, usize)| Basin {
            minimum,
            size,
            is_ground: energies[minimum] <= lowest + tolerance,
            is_plateau: can_descend[minimum],
        };
        let sizes = basin_sizes(&descents).into_iter().enumerate();
        let mut basins: Vec<Basin> = sizes.filter(|&(_, size)| size > 0).map(basin).collect();
        basins.sort_by(|a, b| energies[a.minimum].total_cmp(&energies[b.minimum]));
        (basins.len() < descents.len()).then_some(Self { list, descents, basins })
    }
}

/// For each state, the number of steepest descents that end there.
fn basin_sizes(descents: &[Vec<usize>]) -> Vec<usize> {
    let mut sizes = vec![0; descents.len()];
    for mut state in 0..descents.len() {
        while let Some(&lower) = descents[state].first() {
            state = lower;
        }
        sizes[state] += 1;
    }
    sizes
}

/// Whether each state has a descent, or reaches one through `ties`, its neighbours of equal energy.
fn can_descend(descents: &[Vec<usize>], ties: &[Vec<usize>]) -> Vec<bool> {
    let mut is_reached: Vec<bool> = descents.iter().map(|lower| !lower.is_empty()).collect();
    let mut pending: Vec<usize> = (0..descents.len()).filter(|&state| is_reached[state]).collect();
    while let Some(state) = pending.pop() {
        pending.extend(ties[state].iter().filter(|&&other| !std::mem::replace(&mut is_reached[other], true)));
    }
    is_reached
}
