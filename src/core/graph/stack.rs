//! A model read from the data upwards, one hidden layer after another.

use super::{Connection, Energy, Graph, Initializer, Layer, LayerId, Role, Term, TermKind, Topology};

#[derive(Clone, Debug)]
pub struct Stack {
    /// The layers that a row fills, without the label.
    pub bottom: Vec<LayerId>,
    /// Each is coupled to the one before, and the first to the bottom.
    pub hidden: Vec<LayerId>,
}

impl Stack {
    /// The error says why the model is not a stack.
    pub fn of(graph: &Graph) -> Result<Self, String> {
        let label = graph.label_layer();
        let name = |layer: LayerId| &graph.layers[layer].name;
        let mut stack = Self { bottom: graph.observed_layers(), hidden: Vec::new() };
        stack.bottom.retain(|&layer| Some(layer) != label);
        if stack.bottom.is_empty() {
            return Err("no layer takes the rows".into());
        }
        let mut unplaced = graph.hidden_layers();
        while let Some(&first_unplaced) = unplaced.first() {
            let below = stack.below(stack.hidden.len());
            let is_next = |layer: &mut LayerId| below.iter().any(|&other| graph.are_coupled(other, *layer));
            match unplaced.extract_if(.., is_next).collect::<Vec<_>>()[..] {
                [next] => stack.hidden.push(next),
                [a, b, ..] => return Err(format!("`{}` and `{}` lie side by side", name(a), name(b))),
                [] => return Err(format!("`{}` is not joined to the layers below it", name(first_unplaced))),
            }
        }
        let is_allowed = |a: LayerId, b: LayerId| match stack.hidden.iter().position(|&layer| layer == b) {
            Some(level) => stack.below(level).contains(&a) || Some(a) == label,
            None => Some(b) == label,
        };
        match graph.coupled_layers().into_iter().find(|&(a, b)| !is_allowed(a, b) && !is_allowed(b, a)) {
            Some((a, b)) if a == b => Err(format!("the units of `{}` are coupled to one another", name(a))),
            Some((a, b)) => Err(format!("`{}` is coupled to `{}`, which is not the next layer", name(a), name(b))),
            None => Ok(stack),
        }
    }

    /// The layers that feed hidden layer number `level`, or the output if there is no such layer.
    pub fn below(&self, level: usize) -> Vec<LayerId> {
        if level == 0 { self.bottom.clone() } else { vec![self.hidden[level - 1]] }
    }

    /// The RBM of one hidden layer and the layers below it. Also gives the ids of its layers in `graph`, hidden last.
    ///
    /// In a DBM a middle layer has input from both sides, and in pretraining from only one. The bottom and top layers
    /// are doubled to make up for that (Salakhutdinov and Hinton 2009).
    pub fn rbm(&self, graph: &Graph, level: usize, is_dbm: bool) -> (Graph, Vec<LayerId>) {
        let hidden = self.hidden[level];
        let top = self.hidden.len() - 1;
        let mut layers = self.below(level);
        layers.extend(graph.label_layer());
        layers.retain(|&layer| graph.are_coupled(layer, hidden));
        layers.push(hidden);
        let columns = if level == 0 { graph.columns.clone() } else { Default::default() };
        let mut rbm = Graph { columns, ..Graph::default() };
        let mut terms = Vec::new();
        for &id in &layers {
            let is_end = if id == hidden { level == top } else { level == 0 };
            let layer = rbm.add_layer(Layer {
                role: if id == hidden { Role::Hidden } else { Role::Visible },
                copies: 1 + u8::from(is_dbm && top > 0 && is_end),
                ..graph.layers[id].clone()
            });
            if graph.has_bias(id) {
                terms.push(TermKind::Bias(layer));
            }
            if id != hidden {
                let topology = Topology::Bipartite(layer, layers.len() - 1);
                rbm.connections.push(Connection { name: graph.layers[id].name.clone(), topology });
                terms.push(TermKind::Coupling(layer));
            }
        }
        let terms = terms.into_iter().map(|kind| Term {
            factor: -1.0,
            kind,
            values: Initializer::Unset,
            awaits_learning: true,
        });
        rbm.energy = Energy { terms: terms.collect(), constant: 0.0 };
        (rbm, layers)
    }
}
