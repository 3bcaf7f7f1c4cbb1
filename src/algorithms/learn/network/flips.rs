//! Gibbs sweeps of layers of spins or bits, which keep the fields and add only the weights of the units that flip. In a
//! trained model, those are far fewer than the units that are on.

use ebmc_core::bits::BitRows;
use ebmc_core::graph::LayerId;
use ebmc_engine::batch::{Matrix, RowRngs, SparseMatrix};

use super::parameters::Network;
use super::particles::Particles;

/// Fewer do not repay the first sweep, which finds the fields.
const MIN_SWEEPS: usize = 4;
/// With fewer, a whole product costs less than listing the flips.
const MIN_WEIGHTS: f64 = 1000.0;

struct LayerState {
    fields: Matrix,
    bits: BitRows,
    /// Its last update's changes, which the other layers have yet to add to their fields.
    changes: Vec<SparseMatrix>,
}

pub fn suits(network: &Network, layers: &[LayerId], sweeps: usize) -> bool {
    let is_plain = |&id: &LayerId| {
        let layer = &network.graph.layers[id];
        layer.kind.is_two_valued() && layer.copies == 1 && network.lateral_blocks(id).is_empty()
    };
    sweeps >= MIN_SWEEPS && network.graph.weights() >= MIN_WEIGHTS && layers.iter().all(is_plain)
}

/// The means of the last sweep are left in the particles' scratch.
pub fn sweep(network: &Network, particles: &mut Particles, layers: &[LayerId], sweeps: usize, rngs: &mut RowRngs) {
    let context = particles.context;
    let mut states: Vec<LayerState> = Vec::new();
    for (position, &layer) in layers.iter().enumerate() {
        particles.set_fields(network, layer, &network.biases[layer], |_| true);
        let fields = particles.scratch[layer].clone();
        let was_read = network.neighbours(layer).any(|(other, ..)| layers[..position].contains(&other));
        let old = was_read.then(|| particles.values(layer).clone());
        particles.draw(network, layer, network.activation(layer), rngs);
        let changes = old.map(|mut changes| {
            context.scale_rows(&mut changes, &[-1.0]);
            context.add_scaled(&mut changes, 1.0, particles.values(layer));
            context.to_sparse(&changes)
        });
        states.push(LayerState {
            fields,
            bits: context.to_bits(particles.values(layer)),
            changes: Vec::from_iter(changes),
        });
    }
    for sweep in 1..sweeps {
        for (position, &layer) in layers.iter().enumerate() {
            let mut fields = std::mem::replace(&mut states[position].fields, Matrix::zeros(0, 0));
            let mut terms = Vec::new();
            for (other, _, weights) in network.neighbours(layer) {
                if let Some(source) = layers.iter().position(|&swept| swept == other) {
                    terms.extend(states[source].changes.iter().map(|changes| (changes, weights)));
                }
            }
            context.products(None, &terms, &mut fields);
            let kind = network.graph.layers[layer].kind;
            let bits = if sweep + 1 < sweeps {
                context.draw_bits(kind, &fields, rngs)
            } else {
                particles.scratch[layer].clone_from(&fields);
                particles.draw(network, layer, network.activation(layer), rngs);
                context.to_bits(particles.values(layer))
            };
            let changes = context.flips(kind, &states[position].bits, &bits).into();
            states[position] = LayerState { fields, bits, changes };
        }
    }
}
