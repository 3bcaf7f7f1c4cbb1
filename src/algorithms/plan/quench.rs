//! Finds a few local minima, to learn how the energy changes near low states.

use ebmc_core::graph::Finite;
use ebmc_core::model::PairModel;
use ebmc_core::random::Key;
use rand::RngExt;

const QUENCHES: usize = 4;
/// Nearly every quench has come to rest by then.
const MAX_SWEEPS: usize = 100;

pub struct LocalMinima {
    pub energies: Vec<f64>,
    /// The ΔE of every change of one unit that raises the energy, in all the minima together.
    pub excitations: Vec<f64>,
    /// Whether large terms cancel, as they do under a penalty: for most units, |ΔE| is under half of what it is in a
    /// random state. In a spin glass it is larger.
    pub has_cancellation: bool,
}

impl LocalMinima {
    /// Descends from random states, which are the same for every seed. Gaussian units stay at 0, and a ΔE within
    /// `tie` of zero counts as none.
    pub fn find(model: &PairModel, tie: f64) -> Self {
        let rows = model.local_fields();
        let mut rng = Key::from_seed(0).child("quench").stream(0);
        let layers = model.graph.layers.iter().filter_map(|layer| Some((layer, layer.kind.finite()?)));
        let units = layers.flat_map(|(layer, domain)| layer.units().map(move |unit| (domain, layer.slots_of(unit))));
        let mut minima = Self { energies: Vec::new(), excitations: Vec::new(), has_cancellation: false };
        // For each unit, Σ |ΔE| in the minima, less half of that in the random states.
        let mut balances = vec![0.0; units.clone().count()];
        let mut add_to_balances = |factor: f64, fields: &[f64], states: &[usize]| {
            for (((domain, slots), &state), balance) in units.clone().zip(states).zip(&mut balances) {
                *balance += factor * delta_energies(domain, &fields[slots], state).map(f64::abs).sum::<f64>();
            }
        };
        for _ in 0..QUENCHES {
            let mut states: Vec<usize> =
                units.clone().map(|(domain, _)| rng.random_range(0..domain.states())).collect();
            let mut values = vec![0.0; model.slots()];
            for ((domain, slots), &state) in units.clone().zip(&states) {
                domain.write(state, &mut values[slots]);
            }
            // Bytes stay in the cache of a large graph.
            let bytes: Vec<i8> = values.iter().map(|&value| value as i8).collect();
            let mut fields = model.fields_by(|slot| bytes[slot].into());
            add_to_balances(-0.5, &fields, &states);
            for _ in 0..MAX_SWEEPS {
                let mut has_moved = false;
                for ((domain, slots), state) in units.clone().zip(&mut states) {
                    let changes = delta_energies(domain, &fields[slots.clone()], *state).enumerate();
                    let downhill = changes.filter(|&(_, delta_energy)| delta_energy < -tie);
                    let Some((lowest, _)) = downhill.min_by(|a, b| a.1.total_cmp(&b.1)) else { continue };
                    for slot in slots.clone() {
                        let change = domain.slot_value(lowest, slot, &slots) - values[slot];
                        if change != 0.0 {
                            values[slot] += change;
                            rows.for_each_neighbour(slot, |neighbour, weight| fields[neighbour] += weight * change);
                        }
                    }
                    *state = lowest;
                    has_moved = true;
                }
                if !has_moved {
                    break;
                }
            }
            add_to_balances(1.0, &fields, &states);
            // E = constant - Σ x_i (h_i + b_i) / 2
            let terms =
                values.iter().zip(&fields).zip(&model.bias).map(|((value, field), bias)| value * (field + bias));
            minima.energies.push(model.constant - terms.sum::<f64>() / 2.0);
            let changes = units
                .clone()
                .zip(&states)
                .flat_map(|((domain, slots), &state)| delta_energies(domain, &fields[slots], state));
            minima.excitations.extend(changes.filter(|&delta_energy| delta_energy > tie));
        }
        minima.has_cancellation = 2 * balances.iter().filter(|&&balance| balance < 0.0).count() > balances.len();
        minima
    }
}

/// For each state of a unit, the change in energy on moving to it from `state`.
fn delta_energies(domain: Finite, fields: &[f64], state: usize) -> impl Iterator<Item = f64> {
    let own = domain.energies(fields).nth(state).unwrap_or_default();
    domain.energies(fields).map(move |energy| energy - own)
}
