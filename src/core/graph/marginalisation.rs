//! Which free layers are summed in closed form, and which are enumerated.

use super::{Examples, Graph, LayerId, UnitKind};

#[derive(Clone, Debug)]
pub struct Marginalisation {
    pub summed: Vec<LayerId>,
    pub enumerated: Vec<LayerId>,
    /// Whether some of the summed gaussians are coupled to one another.
    pub has_coupled_gaussians: bool,
    /// The number of states of the enumerated layers.
    pub states: f64,
    work_per_state: f64,
    setup_work: f64,
}

impl Marginalisation {
    /// Sums out the gaussians, which cannot be enumerated, and then the largest layers that it can.
    pub fn new(graph: &Graph, mut free: Vec<LayerId>) -> Self {
        let bits = |layer| log2_states(graph, layer);
        free.sort_by(|&a, &b| graph.layers[b].copies.cmp(&graph.layers[a].copies).then(bits(b).total_cmp(&bits(a))));
        let mut split = Self::summing_gaussians(graph, free);
        for layer in std::mem::take(&mut split.enumerated) {
            let is_coupled = split.summed.iter().chain([&layer]).any(|&other| graph.are_coupled(layer, other));
            if is_coupled {
                split.enumerated.push(layer);
            } else {
                split.summed.push(layer);
            }
        }
        split.with_state_count(graph)
    }

    pub fn of_every_state(graph: &Graph) -> Self {
        Self::summing_gaussians(graph, (0..graph.layers.len()).collect())
    }

    fn summing_gaussians(graph: &Graph, free: Vec<LayerId>) -> Self {
        let slots = |layers: &[LayerId]| layers.iter().map(|&layer| graph.layers[layer].width() as f64).sum::<f64>();
        let (summed, enumerated): (Vec<_>, _) =
            free.iter().partition(|&&layer| graph.layers[layer].kind == UnitKind::Gaussian);
        let has_coupled_gaussians =
            graph.formulas.has_squares() || summed.iter().any(|&a| summed.iter().any(|&b| graph.are_coupled(a, b)));
        let covariance_size = if has_coupled_gaussians { slots(&summed) } else { 0.0 };
        // A multiplication by an entry of the covariance costs much less than a unit's exponential.
        let work_per_state = slots(&free) + covariance_size.powi(2) / 16.0;
        let setup_work = covariance_size.powi(3) / 8.0;
        Self { summed, enumerated, has_coupled_gaussians, states: 0.0, work_per_state, setup_work }
            .with_state_count(graph)
    }

    /// The same split, except that summed layers which are not in `summed` stay at 0.
    pub fn summing_only(&self, summed: Vec<LayerId>) -> Self {
        Self { summed, ..self.clone() }
    }

    fn with_state_count(self, graph: &Graph) -> Self {
        let layers = self.enumerated.iter().map(|&layer| &graph.layers[layer]);
        let states =
            layers.map(|layer| (layer.kind.expect_finite().states() as f64).powf(layer.size() as f64)).product();
        Self { states, ..self }
    }

    /// The sum that gives Z, which is over all the layers but the inputs.
    pub fn of_model(graph: &Graph) -> Self {
        Self::new(graph, graph.modelled_layers())
    }

    /// The sum over the layers that the data does not fill. Its work includes that of any unknown cells.
    pub fn of_rows(graph: &Graph, data: &Examples) -> Self {
        let mut split = Self::new(graph, (0..graph.layers.len()).filter(|&layer| !data.fills(layer)).collect());
        if data.has_unknown {
            split.work_per_state = data.completions(graph) * graph.slots() as f64;
        }
        split
    }

    /// Whether this many sums would take more than `work`, and are not in closed form.
    pub fn exceeds_work(&self, sums: usize, work: f64) -> bool {
        (!self.enumerated.is_empty() || self.has_coupled_gaussians) && self.work(sums) > work
    }

    /// The units visited in this many sums.
    pub fn work(&self, sums: usize) -> f64 {
        self.setup_work + sums as f64 * self.states * self.work_per_state
    }

    /// The units visited in finding Z for some rows. With inputs, each has its own.
    pub fn normalising_work(graph: &Graph, rows: usize) -> f64 {
        Self::of_model(graph).work(if graph.is_conditional() { rows } else { 1 })
    }

    /// How many states there are, for a message.
    pub fn describe(&self, graph: &Graph) -> String {
        let bits: f64 = self.enumerated.iter().map(|&layer| log2_states(graph, layer)).sum();
        format!("2^{} states{}", bits.round(), if self.has_coupled_gaussians { " and a covariance matrix" } else { "" })
    }
}

fn log2_states(graph: &Graph, layer: LayerId) -> f64 {
    let layer = &graph.layers[layer];
    // A gaussian counts as one bit. It is never enumerated, so that only sorts such layers by size.
    let bits = layer.kind.finite().map_or(1.0, |domain| (domain.states() as f64).log2());
    layer.size() as f64 * bits
}
