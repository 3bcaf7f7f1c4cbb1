//! Sums over every state of a model with categorical or gaussian units.
//!
//! Given the other units, the gaussians lie about the point of lowest energy, with a covariance that only T changes. So
//! each state of the others weighs exp(-lowest / T) times one constant.

use rayon::prelude::*;

use super::enumerate::Sums;
use super::{Exact, Split, Walk, Wiring};
use crate::graph::UnitKind;
use crate::model::Model;
use crate::observer::{Interrupted, Observer};

/// The most states that are listed.
const MOST_LISTED: f64 = 64.0;

/// The most units that are visited, which takes about a minute.
pub const MOST_MIXED_WORK: f64 = 2e10;

pub fn enumerate(model: &Model, temperature: f64, observer: &dyn Observer) -> Result<Exact, Interrupted> {
    let wiring = Wiring::new(model);
    let (walk, origin) =
        (Walk::new(&wiring, Split::of_every_state(&model.graph)), wiring.walker(&vec![0.0; model.slots()]));
    let state = |index: u64| {
        let mut found = (0.0, Vec::new());
        walk.for_each(&origin, index..index + 1, |log_weight, values| found = (log_weight, values.to_vec()));
        found
    };
    let (first_weight, first) = state(0);
    let log_volume = first_weight + model.energy_of(&first);
    observer.begin("exact", walk.split.states as u64);
    let parts = walk.parts().into_par_iter().map(|states| {
        let (mut sums, mut numbers) = (Sums::none(model.slots()), states.clone());
        walk.for_each(&origin, states.clone(), |log_weight, values| {
            sums.add(log_volume - log_weight, numbers.next().unwrap_or_default(), values, temperature);
        });
        observer.advance(states.end - states.start).map(|()| sums)
    });
    let parts: Result<Vec<Sums>, _> = parts.collect();
    observer.end();
    let sums = parts?.into_iter().reduce(|all, part| all.plus(part, temperature)).expect("there is a state");
    let gaussians = model.graph.kinds().filter(|&kind| kind == UnitKind::Gaussian).count() as f64;
    let [log_spread, spread_energy] =
        [temperature.ln(), temperature].map(|x| if gaussians > 0.0 { gaussians * x / 2.0 } else { 0.0 });
    let ground = state(sums.ground_state).1;
    Ok(Exact {
        temperature,
        log_z: sums.weight.ln() - sums.ground_energy / temperature + log_volume + log_spread,
        mean_energy: sums.energy / sums.weight + spread_energy,
        marginals: sums.on.iter().map(|sum| sum / sums.weight).collect(),
        ground_energy: model.energy_of(&ground),
        ground_state: model.graph.by_unit(&ground),
        relative_z: sums.weight,
    })
}

/// Each state of a model that has few, with its energy, in the order of a truth table: the last unit changes fastest.
pub fn listed_states(model: &Model) -> Vec<(Vec<f64>, f64)> {
    let (split, mut listed) = (Split::of_every_state(&model.graph), Vec::new());
    if split.states <= MOST_LISTED && split.summed.is_empty() {
        let (wiring, states) = (Wiring::new(model), split.states as u64);
        Walk::new(&wiring, split).for_each(&wiring.walker(&vec![0.0; model.slots()]), 0..states, |_, values| {
            listed.push((model.graph.by_unit(values), model.energy_of(values)));
        });
    }
    listed.sort_by(|a, b| a.0.partial_cmp(&b.0).expect("states are whole numbers"));
    listed
}
