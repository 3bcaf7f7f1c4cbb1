//! A model of spins as a list of bonds: E = -Σ J s_i s_j, up to a constant and a positive factor. A field is a bond to
//! one more spin, the *anchor*, which is always +1.

use std::sync::Arc;

use ebmc_core::graph::formula::{Formulas, Lowered, PairBlock, PairTerms};
use ebmc_core::graph::{Finite, Graph, Layer, Role, UnitKind};
use ebmc_core::model::{Adjacency, Model, PairModel};
use ebmc_core::random::Key;

/// A sum within this fraction of its terms' sizes from 0, or from a whole number of quarters, is taken to be that.
pub const ROUNDING: f64 = 16.0 * f64::EPSILON;

pub struct SpinGlass {
    /// Not counting the anchor, which comes last.
    pub spins: usize,
    /// For each spin and the anchor, its neighbours with J. No neighbour is listed twice, and no J is 0.
    pub bonds: Adjacency<(u32, f64)>,
}

impl SpinGlass {
    /// Clamped units join the anchor, and keep no bond. The weakest coupling becomes 1, so the model's own scale has no effect.
    pub fn of(model: &PairModel, clamped: &[Option<u16>]) -> Self {
        // Each unit is slope s + shift.
        let affine = |(domain, clamped): (Finite, &Option<u16>)| match clamped {
            Some(state) => [0.0, domain.value_of((*state).into())],
            None => [domain.step() / 2.0, 1.0 - domain.step() / 2.0],
        };
        let units: Vec<[f64; 2]> = model.graph.finite_domains().zip(clamped).map(affine).collect();
        let mut fields: Vec<[f64; 2]> = model.bias.iter().map(|&bias| [bias, bias.abs()]).collect();
        let mut bonds = Vec::new();
        let mut weakest = f64::INFINITY;
        model.for_each_edge(|i, j, weight| {
            for (own, other) in [(i, j), (j, i)] {
                fields[own] =
                    [fields[own][0] + weight * units[other][1], fields[own][1] + (weight * units[other][1]).abs()];
            }
            let coupling = weight * units[i][0] * units[j][0];
            if coupling != 0.0 {
                bonds.push((i as u32, j as u32, coupling));
                weakest = weakest.min(coupling.abs());
            }
        });
        let unit = if weakest.is_finite() && weakest > 1e-100 { weakest } else { 1.0 };
        for (.., coupling) in &mut bonds {
            *coupling = snapped(*coupling / unit, coupling.abs() / unit);
        }
        for ((spin, [field, size]), [slope, _]) in (0..).zip(fields).zip(&units) {
            bonds.push((spin, units.len() as u32, snapped(field * slope / unit, size / unit)));
        }
        Self::new(units.len(), &bonds)
    }

    /// Adds up the bonds that join the same spins.
    pub fn new(spins: usize, bonds: &[(u32, u32, f64)]) -> Self {
        let edges = |visit: &mut dyn FnMut(usize, usize, f64)| {
            for &(i, j, coupling) in bonds.iter().filter(|bond| bond.2 != 0.0) {
                visit(i as usize, j as usize, coupling);
            }
        };
        let mut bonds = Adjacency::new(spins + 1, edges, |neighbour, coupling| (neighbour, coupling));
        bonds.rewrite_rows(|row, merged| {
            row.sort_by_key(|&(neighbour, _)| neighbour);
            for same in row.chunk_by(|a, b| a.0 == b.0) {
                let (sum, size) =
                    same.iter().fold((0.0, 0.0), |(sum, size), (_, coupling)| (sum + coupling, size + coupling.abs()));
                if sum.abs() > ROUNDING * size {
                    merged.push((same[0].0, sum));
                }
            }
        });
        Self { spins, bonds }
    }

    /// Each bond once, from its lower end.
    pub fn list(&self) -> impl Iterator<Item = (u32, u32, f64)> {
        let of_spin = move |spin: u32| {
            self.bonds
                .row(spin as usize)
                .iter()
                .filter(move |bond| bond.0 > spin)
                .map(move |&(other, coupling)| (spin, other, coupling))
        };
        (0..self.spins as u32).flat_map(of_spin)
    }

    pub fn has_fields(&self) -> bool {
        !self.bonds.row(self.spins).is_empty()
    }

    /// The same for the kernels. It must have a spin.
    pub fn model(&self) -> Model {
        let mut block = PairBlock { layers: [0, 0], pairs: Vec::new(), weights: Vec::new(), edges: 0 };
        let mut bias = vec![0.0; self.spins];
        for (spin, other, coupling) in self.list() {
            if other as usize == self.spins {
                bias[spin as usize] = coupling;
            } else {
                block.pairs.push([spin, other]);
                block.weights.push(coupling);
                block.edges += 1;
            }
        }
        let lowered = Lowered::Pairs(PairTerms { blocks: vec![block], bias, ..PairTerms::default() });
        let mut graph = Graph { formulas: Arc::new(Formulas { lowered, ..Formulas::default() }), ..Graph::default() };
        let kind = UnitKind::Spin;
        let shape = vec![self.spins];
        graph.add_layer(Layer {
            name: "s".into(),
            role: Role::Visible,
            kind,
            shape,
            pairs: None,
            start: 0,
            first_slot: 0,
            copies: 1,
            has_learned_variance: false,
        });
        Model::lower(Arc::new(graph), Key::from_seed(0))
    }
}

fn snapped(value: f64, size: f64) -> f64 {
    let quarters = (4.0 * value).round() / 4.0;
    if (value - quarters).abs() <= ROUNDING * size { quarters } else { value }
}
