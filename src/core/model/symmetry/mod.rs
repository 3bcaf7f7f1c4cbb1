//! What every symmetry of a model leaves unchanged.
//!
//! A *literal* is one state of one unit, and a symmetry permutes the literals. The model becomes a hypergraph of them,
//! whose colours are then refined. Literals that a symmetry exchanges always keep one colour, so the number of a colour's
//! literals that hold is the same in a state and in its image. Work that is left undone only leaves fewer colours.

mod formulas;
mod hypergraph;
mod invariants;
mod pairs;
mod refine;
mod sums;
mod tables;

pub use invariants::{Invariant, Invariants};

use self::hypergraph::Hypergraph;
use super::{Form, Model};

/// A distribution whose symmetries are wanted.
pub struct Distribution<'d> {
    pub model: &'d Model,
    /// For each unit, the value at which it is clamped.
    pub clamp: &'d [Option<f64>],
    /// Energies that differ by a millionth of this count as equal.
    pub temperature: f64,
    /// Some of its states, each with a value for every unit.
    pub states: &'d [Vec<f64>],
}

impl Distribution<'_> {
    /// Takes about `cycles` at most, beside one pass over the weights.
    pub fn invariants(&self, cycles: f64) -> Invariants {
        let graph = self.model.graph();
        // Symmetries are of states, and these units have too many.
        if graph.layers.iter().any(|layer| layer.kind.moves_by_steps()) {
            return Invariants::default();
        }
        let mut hypergraph = Hypergraph::new(graph, self.clamp);
        match self.model.form() {
            Form::Pairs(model) => pairs::add(&mut hypergraph, model, self.temperature, cycles),
            Form::Formula(model) => formulas::add(&mut hypergraph, model, self.temperature, self.states, cycles),
            Form::Hebbian(model) => pairs::add_hebbian(&mut hypergraph, model),
        }
        refine::refine(&mut hypergraph, cycles);
        Invariants::of(&hypergraph)
    }
}
