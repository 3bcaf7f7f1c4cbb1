//! A model as a Potts model: E = -Σ J_ij [c_i = c_j] + Σ h_i(c_i). A spin or a bit has the classes off and on.

use ebmc_core::graph::UnitKind;
use ebmc_core::model::{PairModel, Recoding};

#[derive(Clone, Copy)]
pub(super) struct Bond {
    /// The lower unit first.
    pub ends: [u32; 2],
    /// An index into the couplings.
    pub coupling: u32,
}

pub struct Bonds {
    pub(super) units: usize,
    pub(super) classes: usize,
    /// In the order of their higher units.
    pub(super) bonds: Vec<Bond>,
    /// The distinct values of J.
    pub(super) couplings: Vec<f64>,
    /// units x classes. It is empty if every h is 0.
    pub(super) fields: Vec<f64>,
}

type Edges = Vec<([u32; 2], f64)>;

impl Bonds {
    /// The units are all two-valued, or all categorical with one number of classes. `None` if the weights between two
    /// categorical units are not one J for equal classes, and 0 for the others.
    pub fn of(model: &PairModel) -> Option<Self> {
        let (classes, (mut edges, mut fields)) = match model.graph.layers[0].kind {
            UnitKind::Categorical(classes) => (classes.into(), of_categorical(model, classes.into())?),
            _ => (2, of_two_valued(model)),
        };
        edges.retain(|&(_, coupling)| coupling != 0.0);
        edges.sort_by_key(|&([low, high], _)| (high, low));
        let mut couplings: Vec<f64> = edges.iter().map(|&(_, coupling)| coupling).collect();
        couplings.sort_unstable_by(f64::total_cmp);
        couplings.dedup();
        let bond = |(ends, own)| Bond { ends, coupling: couplings.partition_point(|&other| other < own) as u32 };
        if fields.iter().all(|&field| field == 0.0) {
            fields.clear();
        }
        Some(Self { units: model.units(), classes, bonds: edges.into_iter().map(bond).collect(), couplings, fields })
    }
}

fn ordered(i: usize, j: usize) -> [u32; 2] {
    [i.min(j) as u32, i.max(j) as u32]
}

/// With x = slope σ + shift for σ = ±1, and σ_i σ_j = 2 [σ_i = σ_j] - 1.
fn of_two_valued(model: &PairModel) -> (Edges, Vec<f64>) {
    let recodings: Vec<Recoding> = model.graph.kinds().map(|kind| Recoding::new(kind, UnitKind::Spin)).collect();
    let slope = |unit: usize| recodings[unit].slope;
    let mut edges = Vec::new();
    model.for_each_edge(|i, j, weight| edges.push((ordered(i, j), 2.0 * weight * slope(i) * slope(j))));
    let fields = model.fields_by(|unit| recodings[unit].shift).into_iter().enumerate();
    (edges, fields.flat_map(|(unit, field)| [field * slope(unit), -field * slope(unit)]).collect())
}

fn of_categorical(model: &PairModel, classes: usize) -> Option<(Edges, Vec<f64>)> {
    let mut weights = Vec::new();
    let mut is_diagonal = true;
    model.for_each_edge(|i, j, weight| {
        is_diagonal &= weight == 0.0 || i % classes == j % classes;
        if weight != 0.0 && is_diagonal {
            weights.push((ordered(i / classes, j / classes), i % classes, weight));
        }
    });
    if !is_diagonal {
        return None;
    }
    weights.sort_by_key(|&(ends, ..)| ends);
    let edges = weights.chunk_by(|a, b| a.0 == b.0).map(|weights| {
        let mut by_class = vec![0.0; classes];
        for &(_, class, weight) in weights {
            by_class[class] += weight;
        }
        by_class.iter().all(|&weight| weight == by_class[0]).then_some((weights[0].0, by_class[0]))
    });
    Some((edges.collect::<Option<_>>()?, model.bias.iter().map(|bias| -bias).collect()))
}
